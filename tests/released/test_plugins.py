"""The reader and the export format from the released manual, installed in the released home directory."""

from xml.etree import ElementTree

import pytest

from tests.released.installation import SOURCE_DIRECTORY

pytestmark = pytest.mark.xdist_group("released")


def test_reader_plugin_loads_its_file(upgraded_installation):
    report = upgraded_installation.run_command("load", "visitors", SOURCE_DIRECTORY / "till.csv", "--staff-card=99")
    assert (report["stored"], report["skipped_because"]) == (1, {"bought by staff": 1})
    (event,) = upgraded_installation.create_api_client("visitors").get("customers/history", customer="17")["items"]
    assert (event["product_id"], event["quantity"], event["price"]) == ("0042", 2, 19.5)


def test_exporter_plugin_writes_its_format(upgraded_installation):
    api = upgraded_installation.create_api_client("visitors")
    response = api.send_request("GET", "exports", subject="products", format="xml", element="product")
    (product,) = ElementTree.fromstring(response.getvalue())
    assert (product.tag, product.get("name")) == ("product", "Green tea")
