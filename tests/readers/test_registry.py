"""Discovery of reader plugins, and their documentation."""

import re
from pathlib import Path

import pytest

from readers import ReadError, find_readers, open_file

DOCS = (Path(__file__).parents[2] / "docs" / "files.md").read_text()
BUILT_IN_READERS = {
    "table",
    "eswc",
    "movielens",
    "matlab",
    "shopify",
    "woocommerce",
    "woocommerce-rest",
    "merchant-feed",
    "ga4",
}
FAILING_PLUGIN = """
from readers import Reader

class Failing(Reader):
    name = "failing"

    def recognises(self):
        raise KeyError("oops")
"""


def test_documented_plugin_reads_its_file(tmp_path):
    (tmp_path / "till.py").write_text(re.search(r"```python\n(import polars.*?)```", DOCS, re.S)[1])
    (tmp_path / "till.csv").write_text(re.search(r"```csv\n(.*?)```", DOCS, re.S)[1])
    (source,) = open_file(tmp_path / "till.csv", plugin_folders=[tmp_path], options={"staff_card": "99"}).sources
    assert source.reader == "till"
    assert source.preview().events.select("customer_id", "product_id", "quantity", "price", "skipped").rows() == [
        ("17", "0042", 2, 19.5, None),
        ("99", "0042", 1, 19.5, "bought by staff"),
    ]


def test_failing_plugins_are_reported_and_others_still_load(tmp_path, sample_directory):
    (tmp_path / "syntax.py").write_text("def (")
    (tmp_path / "exits.py").write_text("raise SystemExit")
    (tmp_path / "empty.py").write_text("")
    (tmp_path / "duplicate.py").write_text(FAILING_PLUGIN.replace('"failing"', '"table"'))
    (tmp_path / "failing.py").write_text(FAILING_PLUGIN)
    registry = find_readers([tmp_path, tmp_path / "missing"])
    assert registry.readers.keys() == BUILT_IN_READERS | {"failing"}
    assert registry.plugin_errors.keys() == {"syntax.py", "exits.py", "empty.py", "duplicate.py"}

    contents = open_file(sample_directory / "swedish-excel.csv", plugin_folders=[tmp_path])
    assert contents.sources[0].preview().events.height == 6
    assert "The plugin failing is broken: KeyError: 'oops'" in contents.warnings
    with pytest.raises(ReadError, match="reader failed"):
        open_file(sample_directory / "swedish-excel.csv", plugin_folders=[tmp_path], reader="failing").sources[
            0
        ].preview()


def test_every_option_has_a_description_a_default_and_documentation():
    for name, reader in find_readers().readers.items():
        assert f"`{name}`" in DOCS
        for option, field in reader.options_model.model_fields.items():
            assert field.description
            assert not field.is_required()
            assert f"`{option}`" in DOCS
