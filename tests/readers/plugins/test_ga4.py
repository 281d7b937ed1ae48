"""The reader of Google Analytics 4 events."""

import json
from datetime import UTC, datetime

import pytest

from readers import ReadError
from readers.tables import DUPLICATE


def format_event(name, second, *quantities):
    items = [{"item_id": "a", "quantity": quantity} for quantity in quantities]
    fields = {"event_name": name, "event_timestamp": f"{1772442000 + second}000000", "user_pseudo_id": "1.2"}
    return json.dumps(fields | {"ecommerce": {"transaction_id": "T"}, "items": items}) + "\n"


def test_each_item_of_an_event_is_a_row(read_file, sample_directory):
    events = read_file(sample_directory / "ga4-events.jsonl", expected_reader="ga4").events
    assert events["skipped"].to_list() == [
        "an event without a product",
        None,
        None,
        "the event begin_checkout",
        None,
        None,
    ]
    usable = events.filter(events["skipped"].is_null())
    assert usable.select("type", "customer_id", "order_id", "product_id", "title", "quantity", "currency").rows() == [
        ("view", None, None, "0042", None, None, None),
        ("cart", None, None, "0042", None, 2, None),
        ("purchase", "7", "T-1", "0042", None, 2, "SEK"),
        ("purchase", "7", "T-1", None, "Wool Socks", 1, "SEK"),
    ]
    assert usable.select("visitor_id", "timestamp").row(-1) == ("111.222", datetime(2026, 3, 2, 9, 3, 0, 1, UTC))


def test_only_the_earliest_purchase_event_of_a_transaction_counts(read_file, small_blocks):
    events = read_file(
        format_event("purchase", 9, 5) + format_event("purchase", 1, 1, 1) + format_event("purchase", 2, 5)
    ).events
    assert events.select("quantity", "skipped").rows() == [(5, DUPLICATE), (1, None), (1, None), (5, DUPLICATE)]


def test_refund_returns_its_items_or_cancels_the_order(read_file):
    events = read_file(format_event("refund", 1, 2) + format_event("refund", 2)).events
    assert events.select("type", "order_id", "cancelled").rows() == [("return", "T", False), ("return", "T", True)]


def test_custom_event_with_items_requires_a_mapping(read_file):
    text = format_event("quick_look", 1, 1) + format_event("add_to_wishlist", 2, 1)
    with pytest.raises(ReadError, match="unknown: quick_look\\."):
        read_file(text)
    events = read_file(text, event_types={"quick_look": "view", "add_to_wishlist": "click"}).events
    assert events.select("type", "skipped").rows() == [("view", None), ("click", None)]


def test_replay_with_other_items_is_a_duplicate(read_file, sample_directory):
    text = (sample_directory / "ga4-replayed-purchase.jsonl").read_text().replace('"kettle"', '"teapot"', 1)
    events = read_file(text).events
    assert events.select("customer_id", "skipped", "is_analytics").rows() == [
        ("buyer", None, True),
        (None, DUPLICATE, True),
    ]


def test_multiple_refunds_keep_their_timestamps(read_file):
    events = read_file(
        format_event("purchase", 0, 3) + format_event("refund", 1, 1) + format_event("refund", 2, 1)
    ).events
    assert events.select("type", "skipped").rows()[1:] == [("return", None)] * 2
    assert events["timestamp"].n_unique() == 3


@pytest.mark.parametrize(
    ("item_id", "variant", "expected"),
    [
        ("shopify_SE_7001_4001", None, "Shirt"),
        ("shopify_SE_7001_4001", "Default Title", "Shirt"),
        ("shopify_SE_7001_4001", "Blue / S", "Shirt - Blue / S"),
        ("45", "S", "Shirt - S"),
        ("45", "(not set)", None),
    ],
)
def test_title_is_set_for_variants_and_shopify_item_ids(read_file, item_id, variant, expected):
    items = [{"item_id": item_id, "item_name": "Shirt", "item_variant": variant}]
    events = read_file(json.dumps({"event_name": "view_item", "items": items})).events
    assert events.select("product_id", "title").rows() == [(item_id, expected)]
