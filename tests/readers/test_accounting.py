"""Every line item becomes exactly one row, which is usable, skipped or rejected."""

import random
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from readers import ReadError, limits
from readers.tables import EVENT_TYPES, EVENTS, PRODUCTS

SAMPLE_PATHS = sorted((Path(__file__).parent.parent / "samples").iterdir())
LINE = st.tuples(
    st.sampled_from(["a", '"b,\nc"', '32" TV', ""]),
    st.sampled_from(["1", "2.5", "-1", "0", "many", ""]),
    st.sampled_from(["paid", "cancelled", ""]),
)


def get_expected_outcome(product, quantity, status):
    if status == "cancelled":
        return "skipped"
    if not product or quantity == "many":
        return "rejected"
    return {"0": "skipped", "-1": "return"}.get(quantity, "purchase")


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(LINE | st.none(), max_size=25), st.sampled_from([120, 10_000]))
def test_every_line_item_has_one_outcome(read_file, lines, block_bytes):
    rows = (",".join([str(number), *line]) if line else ",,," for number, line in enumerate(lines))
    with patch.multiple(limits, HEAD_BYTES=block_bytes, BLOCK_BYTES=block_bytes):
        events = read_file("Orders\norder_id,sku,qty,status\n" + "\n".join(rows)).events
    outcomes = [
        "rejected" if rejected else "skipped" if skipped else type
        for type, skipped, rejected in events.select("type", "skipped", "rejected").rows()
    ]
    assert outcomes == [get_expected_outcome(*line) for line in lines if line]


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=3), max_size=8))
def test_single_row_order_gives_a_line_for_each_item(read_file, orders):
    rows = (f"{number}," + ",".join("sku:a" * has_item for has_item in order) for number, order in enumerate(orders))
    events = read_file("order_id,line_item_1,line_item_2,line_item_3\n" + "\n".join(rows)).events
    assert Counter(events["line"]) == {number + 2: max(sum(order), 1) for number, order in enumerate(orders)}


@pytest.mark.parametrize("sample", SAMPLE_PATHS, ids=lambda path: path.name)
def test_corrupted_file_gives_valid_rows_or_read_error(read_file, sample):
    generator = random.Random(sample.name)
    for _ in range(3):
        content = bytearray(sample.read_bytes())
        for _ in range(3):
            offset = generator.randrange(len(content))
            content[offset : offset + generator.randrange(4)] = generator.choice(
                [b"", b'"', b",", b"\n", b"\xe5", b"{", b"-", b"<"]
            )
        try:
            batch = read_file(bytes(content))
        except ReadError as error:
            assert "reader failed" not in str(error)  # noqa: PT017
            continue
        assert (batch.events.schema, batch.products.schema) == (EVENTS, PRODUCTS)
        for row in batch.lines.iter_rows(named=True):
            assert not (row["skipped"] and row["rejected"])
            if not (row["skipped"] or row["rejected"]):
                assert row["product_id"] or row["sku"] or row.get("title")
                assert row.get("type", "view") in EVENT_TYPES
