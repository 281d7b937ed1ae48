"""Fixtures that normalize the same objects through a CSV file and through the API's decoder."""

import csv
import io
import json

import pytest

from readers.normalizer.json_input import normalize_json_events, normalize_json_products

ZONE = "Europe/Stockholm"


def format_csv(objects, column_names):
    """Return CSV with an extra column, which keeps it from being read verbatim as one of Comordo's own exports."""
    output = io.StringIO()
    writer = csv.DictWriter(output, [*column_names, "remark"])
    writer.writerow(column_names | {"remark": "remark"})
    for row in objects:
        writer.writerow(
            {name: json.dumps(value) if isinstance(value, list | dict) else value for name, value in row.items()}
        )
    return output.getvalue()


@pytest.fixture(scope="session")
def normalize_file(read_file):
    """Return a function that normalizes API objects by way of a CSV file."""

    def normalize(content, objects):
        # The API's `tax` is included in the price. A file says so in the column's name.
        column_names = {name: "tax included" if name == "tax" else name for row in objects for name in row}
        columns = {column: name for name, column in column_names.items()}
        return read_file(
            format_csv(objects, column_names), zone=ZONE, reader="table", content=content, columns=columns
        ).lines

    return normalize


@pytest.fixture(scope="session")
def normalize_json():
    def normalize(content, objects):
        return (normalize_json_products if content == "products" else normalize_json_events)(objects, ZONE)

    return normalize


@pytest.fixture(params=["normalize_file", "normalize_json"])
def normalize(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def normalize_events(normalize):
    default = {"type": "purchase", "customer_id": "c", "product_id": "p"}
    return lambda *objects: normalize("interactions", [default | row for row in objects])


@pytest.fixture
def normalize_products(normalize):
    return lambda *objects: normalize("products", [{"product_id": "p", "name": "Pot"} | row for row in objects])
