"""The extension examples of docs/contributing.md, each installed as a module of its package."""

import importlib
import re
import sys
from datetime import date
from pathlib import Path

import pytest

from comordo.jobs import kinds, registry
from comordo.serving.compiled_placement import compile_placement
from comordo.serving.context import get_serving_context
from comordo.serving.discovery import find_subclasses
from comordo.serving.placements import PlacementSettings
from comordo.serving.rules import BaseRule
from comordo.shop.ingestion.api_writes import write_products
from readers import open_file
from recommender import Interactions, algorithms
from tests.support.ingestion import run_job_inline

MANUAL = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text(encoding="utf-8")
SOURCE_BY_PATH = dict(re.findall(r"```python\n# (\S+\.py)\n(.*?)```", MANUAL, re.S))


@pytest.fixture
def import_example(tmp_path, monkeypatch):
    """A function that writes the example at a documented path to `tmp_path`, and imports it from its package."""
    module_names = []

    def import_module(path):
        module_names.append(path.removesuffix(".py").replace("/", "."))
        package = importlib.import_module(module_names[-1].rpartition(".")[0])
        (tmp_path / Path(path).name).write_text(SOURCE_BY_PATH[path], encoding="utf-8")
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        return importlib.import_module(module_names[-1])

    yield import_module
    for module_name in module_names:
        del sys.modules[module_name]


def test_algorithm_example_is_discovered_and_ranks_items(import_example, monkeypatch):
    import_example("recommender/algorithms/long_tail.py")
    monkeypatch.setattr(algorithms, "_list_module_names", algorithms._list_module_names.__wrapped__)  # uncached
    data = Interactions.from_lists([[0, 1, 2], [0, 1], [0], [0], []], n_items=3)  # 4, 2 and 1 buyers

    model = algorithms.create("long-tail", target=2).fit(data)

    assert model.top(data, n=3).items[-1].tolist() == [1, 2, 0]


def test_reader_example_reads_its_columns(tmp_path):
    (tmp_path / "kiosk.py").write_text(SOURCE_BY_PATH["readers/plugins/kiosk.py"], encoding="utf-8")
    (tmp_path / "sales.csv").write_text("Badge,Shelf code\n17,A4\n")

    (source,) = open_file(tmp_path / "sales.csv", plugin_folders=[tmp_path]).sources

    assert source.reader == "kiosk"
    assert source.preview().events.select("customer_id", "product_id").rows() == [("17", "A4")]


def test_rule_example_is_discovered_and_filters_products(import_example, shop):
    rule_class = import_example("comordo/serving/rules/unbranded.py").HideUnbranded
    write_products(shop, [{"product_id": "mug", "name": "Mug", "brand": "Acme"}, {"product_id": "pot", "name": "Pot"}])
    catalogue = get_serving_context(shop.pk).catalogue
    settings, rules = PlacementSettings(name="popular", kind="popular"), [rule_class(action="hide-unbranded")]

    placement = compile_placement(catalogue, None, settings, rules, date(2026, 1, 1))

    assert rule_class in find_subclasses("comordo.serving.rules", BaseRule, "label")
    assert catalogue.recommendable.sum() == 2
    assert placement.effects.eligible.nonzero()[0].tolist() == [catalogue.find_items(["mug"])["mug"]]


def test_job_kind_example_is_enqueued_once_and_runs(import_example, shop, editor, monkeypatch):
    monkeypatch.setattr(registry, "_job_kinds", dict(registry.get_job_kinds()))
    declarations = dict(vars(kinds))
    exec(SOURCE_BY_PATH["comordo/jobs/kinds.py"], declarations)
    monkeypatch.setattr(kinds, "CountArguments", declarations["CountArguments"], raising=False)
    import_example("comordo/workflows/counting.py")
    write_products(shop, [{"product_id": "mug", "name": "Mug", "brand": "Acme"}, {"product_id": "pot", "name": "Pot"}])
    kind, arguments = declarations["COUNT_PRODUCTS"], kinds.CountArguments("Acme")

    job = kind.enqueue_once(shop, arguments, actor=editor)

    assert kind.enqueue_once(shop, arguments, actor=editor) == job
    assert run_job_inline(job) == {"products": 1}
