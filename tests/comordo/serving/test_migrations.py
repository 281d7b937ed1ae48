"""The migrations of the serving app, backwards and forwards, with data."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from comordo.serving.placements import get_serving_settings, save_reason_templates
from comordo.serving.reasons import Reason


def read_cache_rows(entries, key_field, consumed_field):
    rows = entries.order_by("pk").values_list("scope", key_field, "candidates", consumed_field)
    return [(scope, key, bytes(candidates), bytes(consumed)) for scope, key, candidates, consumed in rows]


def test_renames_keep_cache_entries_and_templates_in_both_directions(trained_shop):
    save_reason_templates(trained_shop, {Reason.NEW: "Just in"})
    expected_rows = read_cache_rows(trained_shop.candidate_cache_entries, "entity_key", "consumed_items")
    assert len(expected_rows) == 40 + 20 + 1
    try:
        apps = MigrationExecutor(connection).migrate([("serving", "0001_initial")]).apps
        assert apps.get_model("serving", "Policy").across_clients.get().wording == {"new": "Just in"}
        released_entries = apps.get_model("serving", "Recommendation").across_clients
        assert read_cache_rows(released_entries, "subject", "bought") == expected_rows
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
    assert get_serving_settings(trained_shop).reason_templates == {"new": "Just in"}
    assert read_cache_rows(trained_shop.candidate_cache_entries, "entity_key", "consumed_items") == expected_rows
