"""Stored digests must never change, or older files would restore erased customers."""

import pytest

from comordo.shop.identity.identifiers import EMAIL, compute_phone_digests
from comordo.shop.privacy.tombstones import ORDER_NAME, compute_digests

CLIENT_ID = 7


@pytest.fixture(autouse=True)
def fixed_secret_key(settings):
    settings.SECRET_KEY = "test-secret"


def test_tombstone_digests_equal_the_known_values():
    expected = {
        "6b599f1381fadda13554a8f1461a6c0f": (EMAIL, "ann@example.com"),
        "1fad586680bc74536bda01cbbddbbb51": (ORDER_NAME, "1001"),
    }
    assert compute_digests(CLIENT_ID, expected.values()) == expected


def test_phone_digest_equals_the_known_value():
    assert compute_phone_digests(CLIENT_ID, ["46701740605"]) == ["phone:cdc9ad3fc5c43ff7290e"]
