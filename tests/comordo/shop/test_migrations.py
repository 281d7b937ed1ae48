"""The migration that renames the shop's tables, columns, indexes and JSON keys."""

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from comordo.shop import sql
from tests.support.ingestion import ORDER_HEADER, IngestionDriver

PREVIOUS_MIGRATION = ("shop", "0005_remove_customer_links")
LARGE_RELATIONS = {"shop_interaction", "shop_order", "shop_customer", "interactions_by_identity", "customers_by_spend"}


@pytest.fixture
def migrate_backwards(transactional_db):
    """A function that reverses the migration and returns the historical models. The fixture applies it again."""
    yield lambda: MigrationExecutor(connection).migrate([PREVIOUS_MIGRATION]).apps
    migrate_forwards()


def migrate_forwards():
    call_command("migrate", verbosity=0, skip_checks=True)


def get_storage_locations():
    """Return the root page or file of each of LARGE_RELATIONS, which changes when the relation is rebuilt."""
    is_postgres = connection.vendor == "postgresql"
    query = "SELECT relname, relfilenode FROM pg_class" if is_postgres else "SELECT name, rootpage FROM sqlite_master"
    locations = dict(sql.fetch_rows(query))
    return {name: locations[name] for name in LARGE_RELATIONS}


def test_renaming_is_reversible_and_rebuilds_no_large_table_or_index(migrate_backwards, shop, tmp_path):
    driver = IngestionDriver(shop, tmp_path)
    driver.import_files(
        ORDER_HEADER + "1,ann,mug,2,5,1772359200,\n2,,mug,1,5,1772445600,\n", "product_id,name\nmug,Mug\n"
    )
    expected_snapshot, expected_locations = driver.snapshot, get_storage_locations()

    totals = migrate_backwards().get_model("shop", "Ledger")._base_manager.get().totals
    assert totals.keys() == {"counts", "revenue", "currency", "first", "last"}
    assert (totals["first"], totals["last"], totals["counts"]["guests"]) == (1772359200e6, 1772445600e6, 1)

    assert get_storage_locations() == expected_locations

    migrate_forwards()
    assert (driver.snapshot, get_storage_locations()) == (expected_snapshot, expected_locations)
    driver.import_files(ORDER_HEADER + "3,bo,tea,1,5,1772532000,\n", "product_id,name\ntea,Tea\n")
    assert driver.purchased_units == {("ann", "mug"): 2, (None, "mug"): 1, ("bo", "tea"): 1}


def test_database_has_the_indexes_that_the_models_declare(db):
    with connection.cursor() as cursor:
        for model in apps.get_app_config("shop").get_models():
            stored_indexes = connection.introspection.get_constraints(cursor, model._meta.db_table)
            for index in model._meta.indexes:
                expected = [model._meta.get_field(name).column for name in index.fields]
                assert stored_indexes[index.name]["columns"] == expected
