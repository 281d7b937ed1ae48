"""Fixtures for the shop's tests."""

import re

import pytest
from django.db import connection

from tests.support.ingestion import IngestionDriver

RAW_TABLE_PATTERN = re.compile(r"\b(FROM|JOIN|UPDATE|INTO) shop_")  # the ORM quotes table names


def assert_query_names_client(execute, query, *arguments):
    assert "client_id" in query or not RAW_TABLE_PATTERN.search(query), f"The query names no client_id: {query}"
    return execute(query, *arguments)


@pytest.fixture
def home(db, settings, tmp_path):
    """The home directory. Jobs run inline without a heartbeat thread, so the cheap `db` fixture suffices."""
    settings.UPLOADS_DIR = tmp_path / "uploads"
    return settings.HOME


@pytest.fixture
def driver(shop, tmp_path):
    """An IngestionDriver for `shop`. While it is in use, raw SQL on the shop's tables must mention the client."""
    with connection.execute_wrapper(assert_query_names_client):
        yield IngestionDriver(shop, tmp_path)


@pytest.fixture
def other_driver(other_shop, tmp_path):
    return IngestionDriver(other_shop, tmp_path)
