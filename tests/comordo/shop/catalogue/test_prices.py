"""Sale periods, variant prices and currencies."""

from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from comordo.clients import updates
from comordo.serving.context import clear_process_cache, get_serving_context, read_revisions
from comordo.shop import times
from comordo.shop.catalogue.offers import Offer, compute_lowest_prices
from comordo.shop.queries import export_frames

START = datetime.now(UTC).replace(microsecond=0) + timedelta(days=10)
END = START + timedelta(days=3)
SALE_DATES = {"sale_starts_at": START.isoformat(), "sale_ends_at": END.isoformat()}
SALE = {"product_id": "mug", "price": 100, "sale_price": 40, **SALE_DATES}
VARIANTS = "product_id,parent_id,name,price,in_stock\n"


def get_price(driver, product_id="mug"):
    """Return the served price, after checking that pages show the same one."""
    catalogue = get_serving_context(driver.client.pk).catalogue
    summary = catalogue.get_summary(catalogue.find_items([product_id])[product_id])
    assert driver.client.products.get(product_id=product_id).current_price[:2] == (
        summary["price"],
        summary["regular_price"],
    )
    return summary["price"], summary["regular_price"]


@pytest.fixture(autouse=True)
def clear_serving_cache():
    yield
    clear_process_cache()


@pytest.fixture
def set_time(monkeypatch):
    return lambda moment: monkeypatch.setattr(times.time, "time_ns", lambda: times.to_microseconds(moment) * 1000)


def test_sale_starts_and_ends_without_a_write(driver, set_time):
    driver.patch_products(SALE, {"product_id": "cup", "price": 50})
    for moment, expected in [(START - times.MICROSECOND, 100), (START, 40), (END - times.MICROSECOND, 40), (END, 100)]:
        set_time(moment)
        assert get_price(driver) == (expected, 100)
        assert get_serving_context(driver.client.pk).catalogue.on_sale.tolist() == [False, expected == 40]


def test_large_catalogue_is_reloaded_only_when_a_price_changes(
    driver, set_time, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr("comordo.serving.context.MAX_LIVE_SALES_PRODUCTS", 0)
    driver.patch_products(SALE, {"product_id": "cup", "price": 50})
    for moment, expected in [(START - timedelta(1), 100), (START, 40), (END, 100)]:
        set_time(moment)
        catalogue, revisions = get_serving_context(driver.client.pk).catalogue, read_revisions(driver.client.pk)
        assert catalogue.prices[catalogue.find_items(["mug"])["mug"]] == expected
        with django_assert_num_queries(0):
            assert get_serving_context(driver.client.pk, revisions).catalogue is catalogue


def test_sale_changes_which_available_variant_is_cheapest(driver, set_time):
    driver.patch_products(
        SALE | {"product_id": "large", "parent_id": "mug"},
        {"product_id": "small", "parent_id": "mug", "price": 60},
        {"product_id": "sold-out", "parent_id": "mug", "price": 60, "sale_price": 1, "available": False},
    )
    assert get_price(driver) == (60, 60)
    set_time(START)
    assert get_price(driver) == (40, 100)


def test_sale_price_without_dates_clears_the_old_dates(driver):
    driver.patch_products(SALE)
    assert driver.patch_products({"product_id": "mug", "sale_price": 40}) == ["stored"]
    assert get_price(driver) == (40, 100)
    assert driver.patch_products({"product_id": "mug", "sale_price": 40}) == ["duplicate"]


def test_patching_only_a_sale_date_updates_the_stored_sale(driver, set_time):
    driver.patch_products(SALE)
    driver.patch_products({"product_id": "mug", "sale_ends_at": (END + timedelta(1)).isoformat()})
    assert get_price(driver) == (100, 100)
    set_time(END)
    assert get_price(driver) == (40, 100)


offers = st.builds(
    lambda regular_price, sale_price, starts_at, duration: Offer(
        regular_price, "", sale_price, "", starts_at, duration and starts_at + duration, True, True
    ),
    *(st.none() | st.integers(5, 9), st.none() | st.integers(1, 4), st.integers(0, 5), st.integers(0, 5)),
)


@given(st.lists(offers, max_size=5), st.integers(0, 11))
def test_lowest_price_equals_the_minimum_of_all_offers_at_any_time(offers, time):
    amounts = [
        offer.sale_price
        if offer.sale_price and offer.sale_starts_at <= time < (offer.sale_ends_at or 99)
        else offer.regular_price
        for offer in offers
    ]
    price = [price for start, price in compute_lowest_prices(offers) if start <= time][-1]
    assert (price and price.amount) == min(filter(None, amounts), default=None)


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_export_round_trip_preserves_sale_dates(driver, other_driver, set_time, tmp_path, extension):
    driver.patch_products(SALE, SALE | {"product_id": "cap-s", "parent_id": "cap"}, {"product_id": "cup", "price": 5})
    call_command("export", "north", "products", "-o", path := tmp_path / f"products.{extension}")
    other_driver.import_files(path)
    for moment, expected in [(START - times.MICROSECOND, 100), (START, 40), (END - times.MICROSECOND, 40), (END, 100)]:
        set_time(moment)
        assert [get_price(other_driver, key)[0] for key in ("mug", "cap", "cup")] == [expected, expected, 5]


def test_sale_ends_only_when_a_source_clears_the_sale_price(driver):
    running_sale = {"product_id": "mug", "price": 100, "sale_price": 40}
    driver.patch_products(running_sale)
    driver.import_files("product_id,price\nmug,110\n")
    assert get_price(driver) == (40, 110)
    driver.patch_products({"product_id": "mug", "sale_price": None})
    assert get_price(driver) == (110, 110)
    driver.patch_products(running_sale)
    driver.import_files("product_id,price,sale_price\nmug,100,\n")
    assert get_price(driver) == (100, 100)


@pytest.mark.parametrize(
    ("remaining_rows", "is_available"),
    [("mug,,Mug,100,no\n", False), ("mug,,Mug,100,yes\n", True), ("large,mug,Mug,100,no\n", False)],
)
def test_dropped_variant_does_not_set_the_price(driver, remaining_rows, is_available):
    driver.import_files(VARIANTS + "small,mug,Mug,50,yes\n")
    driver.import_files(VARIANTS + remaining_rows, complete=True)
    assert (get_price(driver), driver.products["mug"]["available"]) == ((100, 100), is_available)
    driver.patch_products({"product_id": "mug", "available": True})
    assert get_price(driver) == (100, 100)


def test_change_of_currency_applies_only_to_new_prices(driver):
    updates.update_client(driver.client, currency="SEK")
    driver.import_files("product_id,price,sale_price\nold,100,\nby-file,100,\nby-api,100,8\nsale,100,\n")
    updates.update_client(driver.client, currency="EUR")
    driver.import_files("product_id,price\nby-file,9\n")
    driver.patch_products({"product_id": "by-api", "price": 10}, {"product_id": "sale", "sale_price": 7})
    driver.patch_products({"product_id": "old", "available": True})
    expected = {"old": (100, "SEK"), "by-file": (9, "EUR"), "by-api": (10, "EUR"), "sale": (7, "EUR")}
    assert {key: (row["price"], row["currency"]) for key, row in driver.products.items()} == expected
    assert driver.products["sale"]["regular_price"] == 7
    [exported] = export_frames.iter_product_frames(driver.client)
    assert dict(exported.select("product_id", "currency").rows()) == {key: price[1] for key, price in expected.items()}
    updates.update_client(driver.client, currency="SEK")
    driver.patch_products({"product_id": "by-api", "price": 99})
    assert (driver.products["by-api"]["currency"], driver.products["by-file"]["currency"]) == ("SEK", "EUR")


def test_sale_dates_of_a_feed_and_of_woocommerce_apply(driver, set_time):
    driver.import_files("feed-sale.xml", "woo-products.csv")
    assert [get_price(driver, key)[0] for key in ("past", "future", "1001")] == [100, 100, 100]
    set_time(datetime(2099, 11, 28, tzinfo=UTC))
    assert [get_price(driver, key)[0] for key in ("past", "future", "1001")] == [100, 40, 40]
