"""Migrating the released home directory, and restoring the released backup."""

import json
import shutil
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tests.released.assertions import assert_matches_recorded, assert_recorded_outputs
from tests.released.installation import (
    EXPECTED,
    FIXTURE_DIRECTORY,
    UpgradedInstallation,
    clone_database,
    restore_backup,
    set_upgrade_time,
    use_database,
    use_home,
)
from tests.support.installation import Installation

pytestmark = pytest.mark.xdist_group("released")

RELEASED_APPS = {"clients", "insights", "jobs", "results", "serving", "shop", "training"}
# The released tables, and their JSON columns whose keys are migrated.
MIGRATED_JSON_COLUMNS = {
    "training_tuningrun": ("options", "facts", "rows"),
    "training_parameterset": ("values", "tuned_on"),
    "insights_analysis": ("counts", "compactness", "connectivity"),
}


@pytest.fixture
def empty_database(transactional_db):
    if connection.vendor != "sqlite":
        pytest.skip("On PostgreSQL, upgraded_installation is the restored backup.")
    with clone_database(connection.settings_dict["NAME"], "empty") as database_name, use_database(database_name):
        yield


def read_json_columns(cursor):
    """Return the decoded values of MIGRATED_JSON_COLUMNS in a database with the released schema."""
    values = {}
    for table, columns in MIGRATED_JSON_COLUMNS.items():
        for column in columns:
            cursor.execute(f'SELECT CAST("{column}" AS text) FROM {table} ORDER BY id')
            values[table, column] = [json.loads(text) for (text,) in cursor.fetchall()]
    return values


def describe_schema():
    """Return each table's columns and constraints, without their order and the names that Django generates."""
    introspection, schema = connection.introspection, {}
    with connection.cursor() as cursor:
        for table in introspection.table_names(cursor):
            columns = introspection.get_table_description(cursor, table)
            constraints = introspection.get_constraints(cursor, table).values()
            schema[table] = (
                {
                    column.name: (column.type_code, column.null_ok, column.default, column.collation)
                    for column in columns
                },
                sorted(str(sorted(constraint.items())) for constraint in constraints),
            )
    return schema


def test_upgraded_installation_returns_the_recorded_outputs(upgraded_installation):
    assert_recorded_outputs(upgraded_installation)


def test_backup_restored_on_sqlite_returns_the_recorded_outputs(empty_database, home, tmp_path):
    with set_upgrade_time() as clock:
        restore_backup(tmp_path)
        with use_home(tmp_path):
            assert_recorded_outputs(UpgradedInstallation(clock))


def test_first_command_migrates_the_released_home(tmp_path):
    shutil.unpack_archive(FIXTURE_DIRECTORY / "home.zip", tmp_path)
    assert_matches_recorded(Installation(tmp_path).run_json_command("stats", "garden"), EXPECTED["garden"]["stats"])


def test_migrations_reverse_to_the_released_json_and_apply_again(upgraded_installation, tmp_path):
    with ZipFile(FIXTURE_DIRECTORY / "home.zip") as archive:
        database_path = archive.extract("comordo.sqlite3", tmp_path / "released")
    with closing(sqlite3.connect(database_path)) as released_database:
        expected_json = read_json_columns(released_database.cursor())
    executor = MigrationExecutor(connection)
    project_apps = {app.label for app in apps.get_app_configs() if app.name.startswith("comordo.")}
    project_apps &= executor.loader.migrated_apps
    executor.migrate([(label, "0001_initial" if label in RELEASED_APPS else None) for label in sorted(project_apps)])
    applied_migrations = {key for key in executor.recorder.applied_migrations() if key[0] in project_apps}
    assert applied_migrations == {(label, "0001_initial") for label in RELEASED_APPS}
    with connection.cursor() as cursor:
        assert read_json_columns(cursor) == expected_json
    call_command("migrate", verbosity=0, skip_checks=True)
    assert_recorded_outputs(upgraded_installation)


def test_new_and_upgraded_databases_have_the_same_schema(upgraded_template, transactional_db):
    expected = describe_schema()
    with use_database(upgraded_template[0]):
        assert describe_schema() == expected


def test_models_have_no_changes_without_a_migration(transactional_db):
    call_command("makemigrations", "--check", "--dry-run", skip_checks=True)
