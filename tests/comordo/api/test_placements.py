"""The endpoints for placements, shop-wide rules and reason templates."""

from comordo.results.experiments import lifecycle
from comordo.serving.placements import PlacementSettings
from tests.support import shops


def test_placements_rules_and_templates_apply_from_the_next_list(shop, api):
    shops.seed_shop(shop)
    rules = [{"action": "include", "tags": ["gift"], "starts": "2020-01-01"}, {"action": "pin", "product": "tool-2"}]
    saved_placement = api.put("placements/gifts", {"kind": "popular", "length": 3, "rules": rules})
    assert saved_placement == api.get("placements/gifts") == api.put("placements/gifts", saved_placement)
    product_ids = api.get_recommended_ids("gifts")
    assert product_ids[0] == "tool-2"
    assert set(product_ids) < {"tea-1", "tea-2", "tool-1", "tool-2"}

    assert api.put("rules", {"rules": [{"action": "exclude", "categories": ["Workshop"]}]}) == api.get("rules")
    assert api.put("wording", {"wording": {"popular": "Loved"}})["wording"]["new"] == "New in the shop"
    items = api.get("recommendations/gifts")["items"]
    assert {(item["product_id"], item["reason"]) for item in items} == {("tea-1", "Loved"), ("tea-2", "Loved")}

    api.delete("placements/gifts", status=204)
    api.get("recommendations/gifts", status=404)
    assert shop.audit_log_entries.first().actor.startswith(f"API key {shop.keys.secret_key[:9]}")


def test_invalid_settings_return_an_error_and_change_nothing(shop, api):
    placements_before = api.get("placements")
    reversed_dates_rule = {"action": "allow-repeats", "starts": "2025-02-01", "ends": "2025-01-01"}
    assert (
        "ends before it starts"
        in api.put("placements/new", {"kind": "new", "rules": [reversed_dates_rule]}, status=409)["detail"]
    )
    assert "rules.0" in api.put("rules", {"rules": [{"action": "shout"}]}, status=400)["detail"]
    api.put("placements/Loud", {"kind": "new"}, status=400)
    api.put("placements/new", {"kind": "new", "algorithm": "magic"}, status=409)
    api.put("wording", {"wording": {"whim": "x"}}, status=400)
    api.delete("placements/new", status=409)
    assert api.get("placements") == placements_before


def test_placement_with_a_running_experiment_cannot_be_deleted(shop, api):
    api.put("placements/gifts", {"kind": "popular"})
    experiment = lifecycle.start_experiment(shop, PlacementSettings(name="gifts", kind="new"), "New products")
    assert "experiment is running" in api.delete("placements/gifts", status=409)["detail"]
    lifecycle.end_experiment(experiment)
    api.delete("placements/gifts", status=204)


def test_template_with_an_unsupported_placeholder_is_rejected(api):
    assert "{product} cannot" in api.put("wording", {"wording": {"popular": "Like {product}"}}, status=409)["detail"]
