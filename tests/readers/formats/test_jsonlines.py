"""JSON Lines and JSON arrays."""

import json

import pytest

from readers import ReadError

OBJECTS = [{"user_id": 12345678901234567890, "item_id": "a"}, {"item_id": 7, "user_id": "0042", "price": 1.125}]


@pytest.mark.parametrize(
    "text", ["\n\n".join(map(json.dumps, OBJECTS)), json.dumps(OBJECTS), json.dumps(OBJECTS, indent=8)]
)
def test_json_lines_and_arrays_give_the_same_rows(read_file, small_blocks, text):
    assert read_file(text).events.select("customer_id", "product_id", "price").rows() == [
        ("12345678901234567890", "a", None),
        ("0042", "7", 1.125),
    ]


def test_invalid_line_rejects_only_its_row(read_file):
    valid_line = json.dumps(OBJECTS[0])
    events = read_file("\n".join(["# exported today", valid_line, valid_line[:-5], "[1]", valid_line])).events
    assert events.filter(events["rejected"].is_null())["line"].to_list() == [2, 5]
    assert events["rejected"].drop_nulls().to_list() == ["not a JSON object"] * 3


def test_key_after_the_first_block_is_read(read_file, small_blocks):
    text = '{"user_id": 1, "item_id": 2}\n' * 30 + '{"user_id": 1, "item_id": 2, "Unit_Price": 5}\n'
    assert read_file(text).events["price"][-1] == 5


def test_truncated_array_raises_read_error(read_file):
    with pytest.raises(ReadError, match="cut short or broken in the object that starts on line 6"):
        read_file(json.dumps(OBJECTS, indent=1)[:-9])
