"""Deriving products from catalogues and order lines, and merging them manually."""

from datetime import UTC, datetime

import pytest

from comordo.core.errors import ApplicationError
from comordo.shop.catalogue import merging
from comordo.shop.queries import browse
from tests.support.ingestion import ORDER_HEADER

MARCH = datetime(2026, 3, 20, tzinfo=UTC)
STOCK_HEADER = "product_id,name,price,in_stock\n"


def test_parent_has_the_availability_and_lowest_price_of_its_variants(driver):
    driver.import_files(
        "product_id,parent_id,name,price,sale_price,in_stock\ns,tee,Tee,10,,no\nm,tee,Tee,20,15,yes\nl,tee,Tee,30,,yes\n"
    )

    def get_offer():
        [tee] = driver.products.values()
        return tee["product_id"], tee["available"], tee["price"], tee["regular_price"]

    assert get_offer() == ("tee", True, 15, 20)
    driver.patch_products({"product_id": "m", "available": False})
    assert get_offer() == ("tee", True, 30, 30)
    driver.patch_products({"product_id": "l", "available": False})
    assert get_offer() == ("tee", False, 10, 10)


def test_former_title_still_identifies_the_product(driver):
    driver.import_files(STOCK_HEADER + "mug,Old Mug,5,yes\n")
    driver.import_files(STOCK_HEADER + "mug,New Mug,5,yes\n")
    driver.import_files("order_id,customer_id,title\n1,a,old  mug\n2,a,New Mug\n")
    assert (driver.purchased_units, driver.products["mug"]["name"]) == ({("a", "mug"): 2}, "New Mug")


def test_old_export_does_not_override_a_newer_api_stock_update(driver):
    driver.import_files(STOCK_HEADER + "x,X,5,yes\n", exported_at=MARCH)
    driver.patch_products({"product_id": "x", "available": False})
    driver.import_files(STOCK_HEADER + "x,X,6,yes\n", exported_at=MARCH.replace(day=21))
    assert (driver.recommendable_ids, driver.products["x"]["price"]) == (set(), 6)
    driver.import_files(STOCK_HEADER + "x,X,6,yes\n")
    assert driver.recommendable_ids == {"x"}


def test_complete_catalogue_makes_omitted_products_unavailable(driver):
    driver.import_files(STOCK_HEADER + "x,X,5,yes\ny,Y,5,yes\nz,Z,5,yes\n")
    driver.import_files(STOCK_HEADER + "x,X,5,yes\n")
    assert driver.recommendable_ids == {"x", "y", "z"}
    driver.import_files(STOCK_HEADER + "x,X,5,yes\nz,Z,cheap,yes\n", complete=True)
    assert driver.recommendable_ids == {"x", "z"}
    driver.patch_products({"product_id": "y", "price": 4})
    assert driver.recommendable_ids == {"x", "z"}
    driver.undo_last_import()
    assert (driver.recommendable_ids, driver.products["y"]["price"]) == ({"x", "y", "z"}, 4)
    with pytest.raises(ApplicationError, match="Only a catalogue"):
        driver.import_files(ORDER_HEADER + "1,a,x,1,5,2026-03-01,\n", complete=True)


def test_gift_cards_and_products_outside_a_full_catalogue_are_not_recommendable(driver):
    driver.import_files("customer_id,product_id\na,x\nb,x\nc,x\nc,card\nc,old\n")
    assert driver.recommendable_ids == {"x", "card", "old"}
    report = driver.import_files("product_id,name,gift_card\nx,X,no\ncard,Card,yes\n")
    assert driver.recommendable_ids == {"x"}
    assert report["warnings"] == ["1 product that was bought is not in the catalogue, and will not be recommended."]


def test_catalogue_with_low_coverage_warns_and_excludes_nothing(driver):
    report = driver.import_files("customer_id,product_id\na,1\nb,2\nc,3\nc,x\n", STOCK_HEADER + "x,X,5,yes\n")
    assert "barely match: only 25%" in report["warnings"][-1]
    assert driver.recommendable_ids == {"1", "2", "3", "x"}


def test_order_lines_supply_the_most_common_name_and_flag_fees(driver):
    lines = ["1,Lantern,1", "1,Lantern,1", "1,damaged,1", *["1,lost,-1"] * 3, "POST,POSTAGE,1", "2,Carriage clock,1"]
    driver.import_files(
        "order_id,product_id,description,quantity\n" + "".join(f"{index},{line}\n" for index, line in enumerate(lines))
    )
    assert driver.products["1"]["name"] == "Lantern"
    assert [product.product_id for product in browse.list_suspected_fees(driver.client)] == ["POST"]


def test_manual_merge_applies_to_past_and_future_lines_and_can_be_undone(driver):
    driver.import_files(
        STOCK_HEADER + "mug,Blue Mug,5,yes\ncap,Cap,5,yes\n", ORDER_HEADER + "1,a,Mug (blue),1,5,2026-03-01,\n"
    )
    [unmatched_product] = merging.list_unmatched_products(driver.client)
    [target] = merging.suggest_merge_targets(unmatched_product, 5)
    with pytest.raises(ApplicationError):
        merging.merge_products(target, unmatched_product)
    merging.merge_products(unmatched_product, target)
    driver.post_events({"order_id": "2", "customer_id": "b", "product_id": "Mug (blue)"})
    assert driver.post_events({"order_id": "1", "customer_id": "a", "product_id": "mug"}) == ["duplicate"]
    assert driver.purchased_units == {("a", "mug"): 1, ("b", "mug"): 1}
    assert not merging.list_unmatched_products(driver.client).exists()
    driver.assert_aggregates_match_recount()
    merging.undo_merge(merging.list_merged_references(driver.client).first())
    driver.run_recount_jobs()
    assert driver.purchased_units["b", "Mug (blue)"] == 1


@pytest.mark.parametrize("channel", ["file", "api"])
def test_lines_are_deduplicated_when_their_products_merge(driver, channel):
    driver.post_events({"order_id": "1", "customer_id": "a", "product_id": "SKU-1"})
    driver.import_files(ORDER_HEADER + "1,a,mug,1,5,2026-03-01,\n")
    if channel == "file":
        driver.import_files("product_id,sku,name\nmug,SKU-1,Mug\n")
    else:
        driver.patch_products({"product_id": "mug", "sku": "SKU-1"})
    assert (driver.purchased_units, driver.stats.purchases, driver.stats.products) == ({("a", "mug"): 1}, 1, 1)


def test_title_matching_ignores_case_and_typographic_punctuation(driver):
    driver.patch_products({"product_id": "tv", "name": "Anna's 32\" TV - Black"})
    driver.post_events({"customer_id": "a", "title": "ANNA’S 32” TV – Black"})
    assert driver.purchased_units == {("a", "tv"): 1}


def test_gift_card_is_detected_by_name_unless_the_field_is_set(driver):
    names = ["Gift Card - $25.00", "Presentkort 500 kr", "Shop Gift Voucher £20", "Gift card holder", "Gift bag"]
    driver.post_events(*({"product_id": str(number), "name": name} for number, name in enumerate(names)))
    driver.patch_products({"product_id": "5", "name": "Birthday gift card", "gift_card": False})
    assert driver.recommendable_ids == {"3", "4", "5"}


def test_nul_characters_are_removed_from_every_text(driver):
    driver.import_files('{"id": "x\\u0000", "name": "A\\u0000", "tags": ["t\\u0000"], "color": "re\\u0000d"}\n')
    assert list(driver.client.products.values_list("product_id", "name", "tags", "attributes")) == [
        ("x", "A", ["t"], {"color": "red"})
    ]


def test_variant_tags_apply_until_a_later_file_clears_them(driver):
    header = "product_id,parent_id,name,price,tags\n"
    driver.import_files(header + "cap-s,cap,Cap,15,\ncap-m,cap,Cap,15,sale\n")
    assert driver.client.products.get().tags == ["sale"]
    driver.import_files(header + "cap-s,cap,Cap,15,\ncap-m,cap,Cap,15,\n")
    assert driver.client.products.get().tags == []
