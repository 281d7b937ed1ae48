"""Fixtures of the API tests."""

import pytest

from tests.support.api import ApiClient


@pytest.fixture
def api(shop):
    """Return an API client with the first shop's secret key."""
    return ApiClient(shop.keys.secret_key)
