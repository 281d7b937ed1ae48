"""The list of placements, the rule editor and its preview."""

import json

from django.urls import reverse

from comordo.results.experiments import lifecycle
from comordo.serving.placements import PlacementSettings, get_serving_settings, get_shop_rules, save_placement
from comordo.shop.ingestion.api_writes import write_products


def get_editor_url(shop, name="popular"):
    return reverse("placement", args=[shop.slug, shop.placements.get(name=name).pk])


def build_form_data(*rules, **fields):
    """Return the editor's POST data for `rules`, which are (action, field values) pairs."""
    data = {"kind": "popular", "length": 5, "rule": [f"{key}:{action}" for key, (action, _) in enumerate(rules)]}
    for key, (_, values) in enumerate(rules):
        data |= {f"rule-{key}-{name}": value for name, value in values.items()}
    return data | fields


def post_preview(client, shop, *rules, **fields):
    """Return the causes by product id for the ranked and for the removed products, and the warnings."""
    context = client.post(
        get_editor_url(shop), build_form_data(*rules, **fields), headers={"HX-Request": "true"}
    ).context
    ranked, removed = (
        {row.item["product_id"]: row.causes for row in context[key]} for key in ("ranked_rows", "removed_rows")
    )
    return ranked, removed, context["warnings"]


def test_preview_shows_why_each_product_moved_or_was_removed_and_saves_nothing(trained_shop, client, editor):
    client.force_login(editor)
    first, second, third, fourth, fifth = post_preview(client, trained_shop)[0]
    write_products(trained_shop, [{"product_id": first, "available": False}])
    ranked, removed, warnings = post_preview(
        client,
        trained_shop,
        ("exclude", {"products-chosen": json.dumps([second]), "products": "no-such"}),
        ("pin", {"product": "tea-9", "position": 2}),
        ("boost", {"products": "tool-9", "strength": 100}),
        ("bury", {"products": third, "starts": "2001-01-01"}),
        ("include", {}),
    )
    assert list(ranked)[:4] == ["tool-9", "tea-9", fourth, fifth]
    assert (ranked["tool-9"], ranked["tea-9"], ranked[fourth]) == (["Boost: Tool 9"], ["Pin at 2: Tea 9"], [])
    assert {product_id: causes[0].split(":")[0] for product_id, causes in removed.items()} == {
        first: "Out of stock",
        second: "Never show",
        third: "Bury",
    }
    assert warnings == ["The rule “Show only” is not finished, and is left out.", "No product matches “no-such”."]
    _, removed, _ = post_preview(client, trained_shop, ("limit", {"per": "category", "most": 1}))
    assert ["At most 1 per category"] in removed.values()
    assert trained_shop.placements.get(name="popular").rules == []


def test_saving_stores_all_rules_and_writes_the_audit_log(trained_shop, client, editor):
    client.force_login(editor)
    rules = ("include", {"categories": "Food, Drink", "on_sale": "False", "ends": "2030-01-31"}), ("allow-repeats", {})
    assert client.post(get_editor_url(trained_shop), build_form_data(*rules, fallback0="new")).status_code == 302
    assert PlacementSettings.from_placement(trained_shop.placements.get(name="popular")) == PlacementSettings(
        name="popular",
        kind="popular",
        length=5,
        fallbacks=["new"],
        rules=[
            {"action": "include", "categories": ["Food, Drink"], "on_sale": False, "ends": "2030-01-31"},
            {"action": "allow-repeats"},
        ],
    )
    assert "Show only: category Food, Drink, not on sale" in trained_shop.audit_log_entries.first().text
    assert 'value="2030-01-31"' in client.get(get_editor_url(trained_shop)).text
    assert "Say which products" in client.post(get_editor_url(trained_shop), build_form_data(("exclude", {}))).text


def test_concurrent_change_requires_a_second_save(shop, client, editor):
    client.force_login(editor)
    checksum = client.get(get_editor_url(shop)).context["form"]["loaded"].value()
    save_placement(shop, PlacementSettings(name="popular", kind="popular", length=7))
    conflict_response = client.post(get_editor_url(shop), build_form_data(loaded=checksum))
    assert "Someone else has changed this" in conflict_response.text
    assert (
        client.post(
            get_editor_url(shop), build_form_data(loaded=conflict_response.context["form"]["loaded"].value())
        ).status_code
        == 302
    )


def test_custom_placements_can_be_deleted_but_built_in_ones_cannot(shop, client, editor):
    client.force_login(editor)
    client.post(reverse("placements", args=[shop.slug]), {"name": "Summer Sale", "like": "cart"})
    assert shop.placements.get(name="summer-sale").kind == "cart"
    for name in ("summer-sale", "cart"):
        client.post(get_editor_url(shop, name) + "delete/")
    assert shop.placements.count() == 8


def test_shop_wide_rules_and_reason_templates_are_saved_and_terms_are_suggested(trained_shop, client, editor):
    client.force_login(editor)
    client.post(reverse("shop-rules", args=["north"]), build_form_data(("exclude", {"brands": "Acme"})))
    assert get_shop_rules(trained_shop)[0].brands == ("Acme",)
    assert ["Never show: brand Acme (shop-wide)"] in post_preview(client, trained_shop)[1].values()

    wording_url = reverse("wording", args=["north"])
    assert "{name} cannot be filled in" in client.post(wording_url, {"bought": "You got {name}"}).text
    client.post(wording_url, {"bought": "You got {product}"})
    assert get_serving_settings(trained_shop).reason_templates == {"bought": "You got {product}"}

    def get_suggestions(source, search_text):
        return client.get(reverse("placement-suggest", args=["north", source]), {"q": search_text}).json()["options"]

    assert get_suggestions("categories", "KIT") == [["Kitchen", ""], ["Kitchen > Tea", ""]]
    assert get_suggestions("products", "tool 9") == [["tool-9", "Tool 9"]]
    assert (get_suggestions("brands", "b"), get_suggestions("tags", "")) == ([["Bolt", ""]], [["gift", ""]])


def test_dated_rules_apply_only_in_previews_of_their_date_range(trained_shop, client, editor):
    client.force_login(editor)
    date_range = {"starts": "2099-03-01", "ends": "2099-03-31"}
    client.post(
        reverse("shop-rules", args=["north"]),
        build_form_data(("pin", {"product": "tool-9", "position": 2} | date_range)),
    )
    pin = "pin", {"product": "tea-9", "position": 1} | date_range
    ranked, _, warnings = post_preview(client, trained_shop, pin, day="2099-03-31")
    assert list(ranked.values())[:2] == [["Pin at 1: Tea 9"], ["Pin at 2: Tool 9 (shop-wide)"]]
    assert not warnings
    for day in ("", "2099-04-01", "soon"):
        ranked, _, warnings = post_preview(client, trained_shop, pin, day=day)
        assert not any(ranked.values())
        assert "holds from 1 Mar 2099 until 31 Mar 2099" in warnings[0]


def test_audit_log_and_placement_card_show_rule_dates(shop, client, editor):
    client.force_login(editor)
    client.post(
        get_editor_url(shop), build_form_data(("boost", {"brands": "Acme", "strength": 8, "ends": "2099-03-31"}))
    )
    assert shop.audit_log_entries.first().text.endswith(
        "It shows 5 from “Best-sellers”, with “Boost: brand Acme (strength 8, until 31 Mar 2099)”."
    )
    assert "Boost: brand Acme, until 31 Mar 2099" in client.get(reverse("placements", args=["north"])).text


def test_date_fields_come_first_among_collapsed_fields(shop, client, editor):
    client.force_login(editor)
    rule_form = client.get(reverse("placement-new-rule", args=["north", "boost"])).context["rule_form"]
    assert [field.name for field in rule_form.collapsed_fields][:2] == ["starts", "ends"]
    assert len(rule_form.primary_fields + rule_form.collapsed_fields) == len(rule_form.fields)


def test_placement_with_a_running_experiment_is_marked_and_cannot_be_deleted(shop, client, editor):
    client.force_login(editor)
    save_placement(shop, PlacementSettings(name="sale", kind="new"))
    lifecycle.start_experiment(shop, PlacementSettings(name="sale", kind="popular"), "Best-sellers")
    assert client.get(reverse("placements", args=["north"])).text.count("In an A/B test") == 1
    assert "End it before deleting" in client.post(get_editor_url(shop, "sale") + "delete/", follow=True).text
    assert shop.placements.filter(name="sale").exists()


def test_preview_of_an_empty_shop_reports_missing_products(shop, client, editor):
    client.force_login(editor)
    assert "The shop has no products yet" in client.get(get_editor_url(shop)).text
