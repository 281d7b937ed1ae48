"""The reader of Google Merchant Center feeds."""

from datetime import UTC, datetime

import pytest

from readers import ReadError


def format_rss_feed(items, prolog=""):
    return f'{prolog}<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{items}</channel></rss>'


@pytest.mark.parametrize("name", ["merchant-feed.xml", "merchant-feed.tsv"])
def test_rss_and_tsv_feeds_give_the_same_products(read_file, sample_directory, name):
    products = read_file(sample_directory / name, expected_reader="merchant-feed").products
    assert products.select(
        "product_id", "parent_id", "name", "price", "currency", "available", "categories"
    ).rows() == [
        ("TV/32", None, '32" TV & stand', 2490, "SEK", True, ["Electronics > TV"]),
        ("0042", "cable", "Cable, 2 m", 79, "SEK", False, []),
    ]


def test_atom_feed_is_read(read_file):
    text = (
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>tag:1</id><g:id>a</g:id><title>Caf&eacute;</title>'
        '<link href="https://example.com/a"/><summary>One<br/>two</summary>'
        "<g:product_type>A</g:product_type><g:product_type>B, C</g:product_type></entry></feed>"
    )
    assert read_file(text).products.select("product_id", "name", "url", "description", "categories").rows() == [
        ("a", "Café", "https://example.com/a", "One two", ["A", "B, C"])
    ]


def test_element_after_the_first_block_is_read(read_file, small_blocks):
    items = "<item><g:id>a</g:id><title>A</title></item>\n" * 20 + "<item><g:id>b</g:id><g:brand>B</g:brand></item>"
    assert read_file(format_rss_feed(items)).products.select("line", "brand").row(-1) == (21, "B")


def test_declared_encoding_is_used(read_file):
    text = format_rss_feed(
        "<item><g:id>a</g:id><title>Łódź</title></item>", '<?xml version="1.0" encoding="ISO-8859-2"?>'
    )
    assert read_file(text.encode("iso-8859-2")).products["name"].to_list() == ["Łódź"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_rss_feed("<item><g:id>&a;</g:id></item>", '<!DOCTYPE rss [<!ENTITY a "b">]>'), "declares entities"),
        (format_rss_feed("\n<item><g:id>a & b</g:id></item>"), "not valid on line 2"),
        (format_rss_feed("<item><g:id>a</g:id><title>A</title></item>")[:-9], "cut short"),
        (format_rss_feed("<item>" + "<a>" * 200), "nested deeper"),
    ],
)
def test_invalid_xml_raises_read_error(read_file, text, message):
    with pytest.raises(ReadError, match=message):
        read_file(text)


def test_effective_dates_limit_the_sale(read_file, sample_directory):
    products = read_file(sample_directory / "feed-sale.xml").products
    assert products.select("price", "sale_price", "sale_starts_at", "sale_ends_at").rows() == [
        (100, 50, datetime(2020, 2, 24, 12, tzinfo=UTC), datetime(2020, 2, 29, 14, 30, tzinfo=UTC)),
        (100, 40, datetime(2099, 11, 26, 23, tzinfo=UTC), datetime(2099, 11, 30, 23, tzinfo=UTC)),
    ]
