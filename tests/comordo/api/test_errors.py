"""The format and logging of API errors."""

import pytest
from django.db import OperationalError

from comordo.api import recommendations


def test_unknown_urls_and_methods_use_the_error_format(api):
    assert api.get("nowhere", status=404)["code"] == "not_found"
    assert api.post("events/", [], status=404)["code"] == "not_found"
    assert api.get("events", status=405)["code"] == "method_not_allowed"


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError("ann@example.com"), 500), (OperationalError("disk full"), 503)]
)
def test_server_error_is_logged_without_the_key_or_customer_id(shop, api, monkeypatch, caplog, error, status):
    def raise_error(*arguments, **options):
        raise error

    monkeypatch.setattr(recommendations, "serve_recommendations", raise_error)
    assert "ann@" not in api.get("recommendations/for-you", customer="ann@example.com", status=status)["detail"]
    assert "The API" in caplog.text
    assert "ann@" not in caplog.text
    assert shop.keys.secret_key not in caplog.text
