"""The migrations of the results app, forwards and backwards, on the historical models."""

from datetime import date

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from comordo.clients.updates import update_client

BEFORE_CURRENCY_LABELS, AFTER_CURRENCY_LABELS = "0002_currencies", "0003_label_currencies"
BEFORE_RENAMES, AFTER_RENAMES = "0005_remove_return_checkpoint", "0006_standard_names"

FINAL_DAY, MUTABLE_DAY = date(2026, 1, 1), date(2026, 6, 1)
STORED_DELTA = [MUTABLE_DAY.isoformat(), "", 0, 0, 1, 1, 500, 0]

# Each renamed column, as (old name, new name, value).
METRIC_COLUMNS = [
    ("lists", "impression_count", 9),
    ("clicks", "click_count", 7),
    ("orders", "order_count", 5),
    ("unpriced", "unpriced_count", 2),
    ("priced", "priced_count", 3),
]
RENAMED_COLUMNS = {
    ("Account", "AttributionState"): [
        ("open_from", "first_mutable_date", MUTABLE_DAY),
        ("basis", "settings_fingerprint", "7 EUR EUR"),
        ("epoch", "settings_version", 2),
        ("revision", "dataset_revision", 3),
        ("rows", "row_count", 4),
    ],
    ("DayTally", "DailyPlacementMetrics"): METRIC_COLUMNS,
    ("ProductTally", "DailyProductMetrics"): METRIC_COLUMNS,
    ("Trail", "CustomerAttribution"): [("stamp", "source_version", 6), ("entries", "metric_deltas", [STORED_DELTA])],
    ("Experiment", "Experiment"): [
        ("original", "control", {"kind": "new"}),
        ("challenger", "treatment", {"kind": "popular"}),
        ("share", "treatment_percent", 25),
        ("looks", "daily_statistics", {"2026-06-01": [[2, 1, 5, 25], [1, 0, 0, 0]]}),
        ("final", "is_finalized", False),
        ("pending", "needs_refresh", True),
    ],
    ("Participant", "ExperimentAssignment"): [
        ("text", "identifier", "ann"),
        ("kind", "identifier_kind", 1),
        ("entered", "exposure_time", 123),
        ("stamp", "source_version", 8),
        ("counted", "is_counted", False),
        ("bought", "has_purchased", True),
    ],
}


@pytest.fixture
def migrate_to(shop):
    """Return a function that migrates the results app, and returns a lookup of its historical managers by model."""

    def run_migrations(migration_name):
        apps = MigrationExecutor(connection).migrate([("results", migration_name)]).apps
        return lambda model_name: apps.get_model("results", model_name).across_clients

    yield run_migrations
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


@pytest.mark.parametrize(("client_currency", "expected_currency"), [("", "EUR"), ("EUR", "")])
def test_final_days_are_labelled_if_currency_came_from_orders(shop, migrate_to, client_currency, expected_currency):
    update_client(shop, currency=client_currency)
    get_manager = migrate_to(BEFORE_CURRENCY_LABELS)
    get_manager("Account").create(client_id=shop.pk, basis="7 UTC EUR", open_from=MUTABLE_DAY)
    for day in (FINAL_DAY, MUTABLE_DAY):
        get_manager("DayTally").create(client_id=shop.pk, day=day, revenue=500)
    get_manager("Trail").create(client_id=shop.pk, customer=1, stamp=0, entries=[STORED_DELTA])

    get_manager = migrate_to(AFTER_CURRENCY_LABELS)

    currencies = dict(get_manager("DayTally").values_list("day", "currency"))
    assert currencies == {FINAL_DAY: expected_currency, MUTABLE_DAY: ""}
    assert get_manager("Trail").get().entries == [[*STORED_DELTA, 0, ""]]


def test_reverse_migration_merges_rows_without_summing_currencies(shop, migrate_to):
    update_client(shop, currency="SEK")
    get_manager = migrate_to(AFTER_CURRENCY_LABELS)
    for currency in ("SEK", "EUR"):
        get_manager("DayTally").create(
            client_id=shop.pk, day=MUTABLE_DAY, currency=currency, orders=1, revenue=500, priced=1
        )
    deltas = [[*STORED_DELTA, 1, "SEK"], [*STORED_DELTA, 1, "EUR"]]
    get_manager("Trail").create(client_id=shop.pk, customer=1, stamp=0, entries=deltas)

    get_manager = migrate_to(BEFORE_CURRENCY_LABELS)

    assert list(get_manager("DayTally").values_list("currency", "orders", "revenue", "unpriced")) == [("", 2, 500, 1)]
    assert get_manager("Trail").get().entries == [STORED_DELTA, [*STORED_DELTA[:6], 0, 1]]


def test_renames_preserve_every_value_in_both_directions(shop, migrate_to):
    required_values = {
        "DayTally": {"day": MUTABLE_DAY},
        "ProductTally": {"day": MUTABLE_DAY, "product": 1},
        "Trail": {"customer": 1},
        "Experiment": {"pk": 1, "started_at": timezone.now()},
        "Participant": {"experiment_id": 1, "variant": 1},
    }
    get_manager = migrate_to(BEFORE_RENAMES)
    for (old_model, _), columns in RENAMED_COLUMNS.items():
        values = {old_name: value for old_name, _, value in columns} | required_values.get(old_model, {})
        get_manager(old_model).create(client_id=shop.pk, **values)

    get_manager = migrate_to(AFTER_RENAMES)
    for (_, new_model), columns in RENAMED_COLUMNS.items():
        expected = {new_name: value for _, new_name, value in columns}
        assert get_manager(new_model).values(*expected).get() == expected

    get_manager = migrate_to(BEFORE_RENAMES)
    for (old_model, _), columns in RENAMED_COLUMNS.items():
        expected = {old_name: value for old_name, _, value in columns}
        assert get_manager(old_model).values(*expected).get() == expected
