"""Parsing of allowed origins."""

import pytest

from comordo.clients.origins import parse_origins
from comordo.core.errors import ApplicationError


@pytest.mark.parametrize(
    ("entry", "expected_origin"),
    [
        ("shop.example", "https://shop.example"),
        ("HTTPS://Shop.Example/products/1?a=b", "https://shop.example"),
        ("https://shop.example:443/", "https://shop.example"),
        ("http://shop.example:80", "http://shop.example"),
        ("shop.example:8443", "https://shop.example:8443"),
        ("localhost:3000", "http://localhost:3000"),
        ("[::1]:3000", "http://[::1]:3000"),
        ("räksmörgås.example", "https://xn--rksmrgs-5wao1o.example"),
    ],
)
def test_origin_is_normalized_to_the_browser_format(entry, expected_origin):
    assert parse_origins(entry) == [expected_origin]


def test_duplicate_origins_are_removed_and_order_is_kept():
    assert parse_origins(" b.example,\r\na.example https://b.example/\n") == ["https://b.example", "https://a.example"]


@pytest.mark.parametrize(
    "entry",
    ["*", "*.a.example", "ftp://a.example", "https://", "a.example:port", "me@a.example", "a..example", "<b>", "[::1"],
)
def test_invalid_origin_error_names_the_entry(entry):
    with pytest.raises(ApplicationError) as error_info:
        parse_origins(f"shop.example {entry}")
    assert f"“{entry}”" in str(error_info.value)
