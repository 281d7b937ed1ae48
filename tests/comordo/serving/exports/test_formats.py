"""The export formats, exporter plugins and the export command."""

import csv
import io
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from scipy.io import loadmat

from comordo.core.errors import ApplicationError
from comordo.serving.exports.export import find_formats
from comordo.serving.exports.formats.csv import CsvExporter
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.shop.queries import export_frames
from tests.conftest import create_onboarded_client
from tests.support import shops
from tests.support.ingestion import IngestionDriver

EDGE_CASE_TEXTS = [
    "0042",
    "42",
    "NA",
    "1E5",
    "å ö",
    "A/B",
    "a/b",
    "=1+1",
    "'=x",
    "-5",
    "@home",
    'say "hi", ok',
    "17850.0",
]
EDGE_CASE_TEXTS += ["a|b", "[1]", "two\nlines", "1" * 20, "null", "x;y", "back\\slash"]


def seed_edge_case_shop(shop, seed):
    """Write products and events whose ids and texts are easily corrupted by quoting or type inference."""
    rng = random.Random(seed)
    products = [
        {
            "product_id": text,
            "name": rng.choice(EDGE_CASE_TEXTS),
            "tags": rng.sample(EDGE_CASE_TEXTS, 2),
            "price": 1234.5,
        }
        | {"categories": [f"Top > {rng.choice(EDGE_CASE_TEXTS)}"], "available": rng.random() < 0.8}
        for text in EDGE_CASE_TEXTS
    ]
    write_products(shop, [*products, {"product_id": "42-red", "parent_id": "42", "price": 9, "sale_price": 7.25}])
    events = [
        shops.build_purchase(
            rng.choice([*EDGE_CASE_TEXTS, None]), rng.choice(EDGE_CASE_TEXTS), rng.random() * 9, order_id=f"#{row}"
        )
        | {"type": rng.choice(["purchase", "purchase", "view", "return"]), "quantity": rng.choice([1, 2.5])}
        for row in range(60)
    ]
    write_events(
        shop, [*events, {"type": "rating", "email": "a@b.se", "visitor_id": "v", "product_id": "NA", "value": 4}]
    )


def read_sorted_rows(client):
    return [
        sorted(map(repr, next(stream(client)).rows()))
        for stream in (export_frames.iter_interaction_frames, export_frames.iter_product_frames)
    ]


def test_exported_data_round_trips_in_every_format(shop, export_bytes, tmp_path):
    seed_edge_case_shop(shop, seed=1)
    format_options = [
        {"format": "csv"},
        {"separator": "semicolon", "excel": True},
        {"format": "jsonl"},
        {"format": "parquet"},
    ]
    for index, values in enumerate(format_options):
        paths = [tmp_path / f"{subject}-{index}" for subject in ("interactions", "products")]
        for path in paths:
            path.write_bytes(export_bytes(path.name.partition("-")[0], **values))
        copy_driver = IngestionDriver(create_onboarded_client(f"copy-{index}"), tmp_path)
        report = copy_driver.import_files(*paths)
        assert report["stored"] == report["read"], values
        assert read_sorted_rows(copy_driver.client) == read_sorted_rows(shop), values
        assert copy_driver.snapshot == IngestionDriver(shop, tmp_path).snapshot, values


def test_data_from_platform_files_round_trips_through_csv(shop, export_bytes, tmp_path):
    driver, copy_driver = IngestionDriver(shop, tmp_path), IngestionDriver(create_onboarded_client("copy"), tmp_path)
    driver.import_files(
        "shopify-products.csv", "shopify-orders.csv", "woocommerce-products.csv", "woocommerce-orders.csv"
    )
    files = [export_bytes(subject).decode() for subject in ("products", "interactions")]
    copy_driver.import_files(*files)
    assert copy_driver.snapshot == driver.snapshot
    stats_before = driver.stats
    driver.import_files(*files)
    assert driver.stats == stats_before


def test_csv_escapes_cells_that_start_like_formulas(shop, export_bytes):
    seed_edge_case_shop(shop, seed=2)
    for subject in ("personal", "related", "general", "interactions", "products"):
        cells = [cell for row in csv.reader(io.StringIO(export_bytes(subject, excel=False).decode())) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert "\n'=1+1," in export_bytes("products").decode()
    assert "\n=1+1," in export_bytes("products", guard_formulas="false").decode()
    assert "=1+1" in [json.loads(line)["product_id"] for line in export_bytes("products", format="jsonl").splitlines()]


def test_matlab_file_has_the_filtered_matrix_in_the_requested_split(shop, export_bytes, tmp_path):
    shops.seed_shop(shop)
    purchased_pairs = {(event["customer_id"], event["product_id"]) for event in shops.build_orders()}

    def get_pairs(variables, name):
        users, items = ([cell.item() for cell in variables[ids].ravel()] for ids in ("user_ids", "item_ids"))
        return {(users[row], items[column]) for row, column in zip(*variables[name].nonzero(), strict=True)}

    file_content = export_bytes("interactions", format="mat", train="50", validation=25, test=25)
    variables = loadmat(io.BytesIO(file_content))
    parts = [get_pairs(variables, name) for name in ("train", "validation", "test")]
    assert get_pairs(variables, "A") == purchased_pairs == set().union(*parts)
    assert [len(part) for part in parts] == pytest.approx(np.array([0.5, 0.25, 0.25]) * len(purchased_pairs), abs=1)

    variables = loadmat(io.BytesIO(export_bytes("interactions", format="mat", min_items_per_user=5, max_users=7)))
    assert get_pairs(variables, "A") < purchased_pairs
    assert variables["A"].shape[0] == 7
    assert variables["A"].sum(axis=1).min() >= 5
    with pytest.raises(ApplicationError, match="Lower the minimums"):
        export_bytes("interactions", format="mat", min_items_per_user=99)

    (tmp_path / "data.mat").write_bytes(file_content)
    copy_driver = IngestionDriver(create_onboarded_client("copy"), tmp_path)
    copy_driver.import_files(tmp_path / "data.mat")
    assert copy_driver.purchased_units.keys() == purchased_pairs


def test_documented_plugin_loads_despite_a_broken_plugin(shop, settings, tmp_path):
    shops.seed_shop(shop)
    manual = (Path(__file__).parents[4] / "docs" / "exports.md").read_text()
    (plugin_directory := settings.PLUGINS_DIR / "exporters").mkdir()
    (plugin_directory / "xml.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    (plugin_directory / "broken.py").write_text("import nothing_of_the_kind")
    stderr = io.StringIO()
    call_command("export", "north", "products", "--element", "item", "-o", tmp_path / "out.xml", stderr=stderr)
    assert len(ElementTree.parse(tmp_path / "out.xml").findall("item")) == 20
    assert "broken.py is broken. ModuleNotFoundError" in stderr.getvalue()
    assert find_formats().exporters.keys() == {"csv", "jsonl", "mat", "parquet", "xml"}


def test_export_command_prints_or_replaces_the_file_atomically(shop, tmp_path, monkeypatch, capfdbinary):
    shops.seed_shop(shop)
    path = tmp_path / "lists.csv"
    call_command("export", "north", "personal", "-n", "2")
    captured = capfdbinary.readouterr()
    call_command("export", "north", "personal", "-n", "2", "-o", path)
    assert path.read_bytes() == captured.out
    assert len(captured.out.splitlines()) == 81
    assert b"no model yet" in captured.err

    def fail_with_full_disk(self, tables):
        yield b"half"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(CsvExporter, "write", fail_with_full_disk)
    with pytest.raises(CommandError, match="could not be written: No space left"):
        call_command("export", "north", "personal", "-o", path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == captured.out
