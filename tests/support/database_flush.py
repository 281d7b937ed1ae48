"""Empties the database between tests with DELETE. Django's flush is slower: it truncates and recreates permissions."""

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase

MIGRATION_POPULATED_TABLES = {"auth_permission", "django_content_type"}


def delete_all_rows(test_case):
    tables = set(connection.introspection.django_table_names(include_views=False)) - MIGRATION_POPULATED_TABLES
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f'DELETE FROM "{table}"')


@pytest.fixture(scope="session", autouse=True)
def fast_database_flush():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", delete_all_rows)
        yield
