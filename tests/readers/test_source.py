"""`open_file`: archives, batches, size limits and error messages."""

import gzip
import io
import random
import zipfile

import pytest

from readers import ReadError, limits, open_file

ORDERS = "user_id,item_id\n" + "".join(f"{number},a\n" for number in range(100))


def build_zip(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_archive_gives_a_source_for_each_member(write_file, sample_directory):
    feed = gzip.compress((sample_directory / "merchant-feed.xml").read_bytes())
    contents = open_file(
        write_file(build_zip(orders=ORDERS, feed=feed, manual="%PDF-1.7", **{"__MACOSX/._orders": "x"}))
    )
    assert [(source.name, source.reader, source.preview(500).lines.height) for source in contents.sources] == [
        ("orders", "table", 100),
        ("feed", "merchant-feed", 2),
    ]
    assert [warning.split(".")[0] for warning in contents.warnings] == ["Left out manual: The file is a PDF"]


def test_batches_are_ordered_and_report_progress(write_file, small_blocks):
    (source,) = open_file(write_file(ORDERS)).sources
    batches = list(source.batches())
    progress = [batch.progress for batch in batches]
    assert 0 < progress[0] < progress[1] < progress[-1] == 1
    assert [line for batch in batches for line in batch.events["line"]] == list(range(2, 102))


def test_preview_does_not_read_the_whole_file(write_file, small_blocks):
    (source,) = open_file(write_file(("user_id,item_id\n1,å\n" + "1,a\n" * 500).encode() + b"\xff")).sources
    assert source.preview(3).events.height == 3
    with pytest.raises(ReadError, match="Set encoding"):
        list(source.batches())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gzip.compress(b"\n"), "is empty"),
        (build_zip(), "archive is empty"),
        (b"%PDF-1.7\n1,2\n", "is a PDF"),
        (b"<!DOCTYPE html><html>", "is a web page"),
        (random.Random(0).randbytes(2000), "is not text"),
        (b"Dear Ann\nHow are you?\n", "not a table"),
        (gzip.compress(ORDERS.encode())[:-20], "cut short"),
        (build_zip(orders=ORDERS)[:-30], "cut short"),
        (b"PAR1" + bytes(100), "cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "not a workbook"),
        (b"user_id,item_id" + b",x" * 6000 + b"\n", "5,000 columns"),
        (b"user_id,item_id,note\n1,a," + b"x" * 2**21, "line 2 is longer than the limit of 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_raises_read_error(read_file, content, message):
    with pytest.raises(ReadError, match=rf"^\d+-file\.csv: .*{message}"):
        read_file(content)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_FILE_BYTES", ORDERS),
        ("MAX_UNPACKED_BYTES", gzip.compress(ORDERS.encode())),
        ("MAX_UNPACKED_BYTES", build_zip(orders=ORDERS)),
        ("MAX_ROW_BYTES", ORDERS + "x" * 500),
        ("MAX_ROW_BYTES", 'user_id,item_id\n1,"a\n' + "1,a\n" * 200),
    ],
    ids=["size", "gzip", "zip", "line", "quote"],
)
def test_limits_are_enforced(read_file, monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 400)
    with pytest.raises(ReadError, match="limit of"):
        read_file(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reader": "nope"}, "no reader named nope. Choose from .*shopify"),
        ({"reader": "shopify"}, "No column was recognised as"),
        ({"colour": "red"}, "no option colour"),
        ({"date_order": "x"}, "date_order is wrong: .*day-first"),
        ({"encoding": "x"}, "not a known encoding"),
        ({"columns": ["user_id"]}, "KEY=VALUE"),
        ({"columns": {"usr": "email"}}, "no column named usr"),
        ({"columns": {"user_id": "buyer"}, "content": "interactions"}, "mapped to buyer, which is none of"),
    ],
)
def test_invalid_options_raise_read_error(read_file, options, message):
    with pytest.raises(ReadError, match=message):
        read_file(ORDERS, **options)
