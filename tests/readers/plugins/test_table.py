"""The reader of generic tables of interactions or products."""

import io
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest

from readers import ReadError, open_file
from readers.formats.raw_table import TOO_MANY_CELLS
from readers.parsing.formulas import escape_formula
from readers.tables import EVENTS, PRODUCTS
from readers.tabular.groups import ORPHANED_LINE

IDS = ["0042", "42", "42.0", "A/B", "a/b", "å ö", "NA", "1E5", "12345678901234567890", "null"]


def build_utc_time(*parts):
    return datetime(*parts, tzinfo=UTC)


def serialize_frame(frame, format):
    buffer = io.BytesIO()
    getattr(frame, f"write_{format}")(buffer)
    return buffer.getvalue()


def test_title_and_footer_rows_are_not_events(read_file, sample_directory):
    events = read_file(sample_directory / "swedish-excel.csv", expected_reader="table", zone="Europe/Stockholm").events
    assert events.schema == EVENTS
    assert events.select("line", "customer_id", "product_id", "quantity", "price", "rejected").rows() == [
        (4, "0042", "Å-1", 2, 1249.5, None),
        (5, "0042", '32" TV', 1, 2490, None),
        (6, "42", "A/B", 1, 19.9, None),
        (7, "NA", "1E5", 1, 5, None),
        (8, None, None, None, None, "no product"),
        (10, None, None, None, None, "no product"),
    ]
    assert events["timestamp"][0] == build_utc_time(2026, 3, 1, 23)


@pytest.mark.parametrize("format", ["csv", "ndjson", "parquet", "excel"])
def test_ids_are_trimmed_and_otherwise_unchanged(read_file, format):
    frame = pl.DataFrame({"user_id": IDS, "item_id": [f" {id} " for id in IDS]})
    events = read_file(serialize_frame(frame, format)).events
    assert events["customer_id"].to_list() == events["product_id"].to_list() == IDS


def test_float_formatted_id_column_is_repaired(read_file):
    events = read_file("CustomerID,StockCode\n17850.0,1.0\n,1\n13047.0,2\n").events
    assert events.select("customer_id", "product_id").rows() == [("17850", "1.0"), (None, "1"), ("13047", "2")]


def test_emails_are_lower_cased_and_placeholders_become_null(read_file):
    events = read_file("customer_id,email,sku\nAnn@Example.com,n/a,a\nAB,Bo@Example.com,a\n").events
    assert events.select("customer_id", "email").rows() == [("ann@example.com", None), ("AB", "bo@example.com")]


def test_quantity_and_status_determine_the_row_outcome(read_file):
    lines = ["a,2,10,paid", "b,-2,-10,paid", "c,0,0,paid", "d,1,5,Makulerad", "e,1,5,on-hold", "f,many,5,paid"]
    events = read_file("order_id,sku,qty,line_total,status\n" + "\n".join(f"1,{line}" for line in lines)).events
    assert events.select("type", "quantity", "price", "cancelled", "skipped", "rejected").rows() == [
        ("purchase", 2, 5, False, None, None),
        ("return", 2, 5, False, None, None),
        ("purchase", 0, None, False, "quantity of 0", None),
        ("purchase", 1, 5, True, "cancelled order", None),
        ("purchase", 1, 5, False, None, None),
        (None, None, None, False, None, "qty must be a number"),
    ]


@pytest.mark.parametrize(("totals", "prices"), [((10, 3), [5, 3]), ((13, 13), [None, None])])
def test_total_gives_prices_only_if_it_is_a_line_total(read_file, totals, prices):
    text = "order_id,sku,quantity,total\n1,a,2,{}\n1,b,1,{}\n".format(*totals)
    assert read_file(text).events["price"].to_list() == prices


def test_order_fields_are_filled_across_batches(read_file, small_blocks):
    text = "order_id,customer_id,sku\n1,ann,a\n" + "1,,b\n" * 70 + "2,,c\n"
    assert read_file(text).events["customer_id"].to_list() == ["ann"] * 71 + [None]


def test_names_and_postal_addresses_are_not_read(read_file):
    text = (
        "Ordernummer;Kund;Namn;Adress;Telefon;Artikelnummer;Antal\n"
        "1;Anna Berg;Anna Berg;Storgatan 1;0701234567;a;1\n"
        "2;Anna Berg;Anna;Berg;Storgatan 1;0701234567;a;1\n"
        "3;Anna Berg;Storgatan 1;0701234567;a;Anna Berg;Storgatan 1\n"
    )
    events = read_file(text).events
    assert events["rejected"].to_list() == [None, "more cells than there are columns", "Antal must be a number"]
    assert not any(personal_text in str(events.rows()) for personal_text in ("Anna", "Berg", "Storgatan"))


def test_unknown_columns_require_a_mapping(write_file):
    (source,) = open_file(write_file("Who,Thing,Land\n7,a,SE\n")).sources
    with pytest.raises(ReadError, match="No column was recognised as the product") as error_info:
        source.preview()
    assert (error_info.value.option, error_info.value.columns) == ("columns", ("Who", "Thing", "Land"))
    assert "product_id" in error_info.value.choices

    mapping = {"Who": "customer_id", "Thing": "product_id", "Land": "attribute"}
    source = source.with_options({"columns": mapping | {"Another file's": "sku"}})
    assert source.mapping == mapping
    assert source.preview().events.select("customer_id", "product_id", "customer_attributes").row(0) == (
        "7",
        "a",
        '{"Land":"SE"}',
    )


def test_unknown_customer_column_requires_columns_or_content(read_file):
    text = "Shopper,sku,price,date\n7,a,5,2026-03-02\n"
    with pytest.raises(ReadError, match="customer or the order"):
        read_file(text)
    assert read_file(text, columns=["Shopper=customer_id"]).events["customer_id"].to_list() == ["7"]
    assert read_file(text, content="products").products["price"].to_list() == [5]


def test_headerless_file_keeps_its_first_row(read_file):
    events = read_file("u1,i1\nu2,i2\n", columns={"Column 1": "customer_id", "Column 2": "product_id"}).events
    assert events["customer_id"].to_list() == ["u1", "u2"]


def test_unknown_event_types_are_reported_together(read_file, small_blocks):
    text = "user_id,item_id,event\n1,a,Like\n" + "1,a,view\n" * 50 + "1,a,share\n"
    with pytest.raises(ReadError, match="event_types") as error_info:
        read_file(text)
    assert (error_info.value.option, error_info.value.values) == ("event_types", ("Like", "share"))
    events = read_file(text, event_types={"like": "click", "share": "skip"}).events
    assert (events["type"][0], events["skipped"][-1]) == ("click", "event type mapped to skip")


def test_value_is_a_weight_or_rating_except_on_order_lines(read_file):
    assert read_file("user,item,weight\n1,a,3\n").events.select("type", "value").row(0) == ("purchase", 3)
    assert read_file("user,item,rating\n1,a,4\n").events.select("type", "value").row(0) == ("rating", 4)
    assert read_file("order,item,value,weight,rating\n1,a,99,2,4\n").events["value"].to_list() == [None]


def test_separate_date_and_time_columns_are_combined(read_file):
    events = read_file("Kundnr;Artikelnr;Datum;Tid\n1;a;2026-03-02;09:15\n1;b;2026-03-03;\n").events
    assert events["timestamp"].to_list() == [build_utc_time(2026, 3, 2, 9, 15), build_utc_time(2026, 3, 3)]


def test_product_details_on_order_lines_become_products(read_file, small_blocks):
    batch = read_file("order_id,sku,product_name,category,price\n" + "1,a,Cap,Hats,5\n2,b,Mug,Kitchen,6\n" * 20)
    assert batch.lines.height == 40
    assert batch.products.select("product_id", "name", "categories", "price").rows() == [
        ("a", "Cap", ["Hats"], None),
        ("b", "Mug", ["Kitchen"], None),
    ]


def test_swedish_catalogue_is_read(read_file):
    text = (
        "Artikelnummer;Produktnamn;Beskrivning;Kategori;Pris inkl. moms;Kampanjpris;Lagersaldo;Färg\n"
        'a;Mössa;"<p>Varm &amp; skön</p>";Kläder;199 kr;0;3;Röd\nb;Mugg;;Kök;99:-;79,50;0;\n'
    )
    products = read_file(text.encode("cp1252")).products
    assert products.select("name", "description", "price", "sale_price", "available", "attributes").rows() == [
        ("Mössa", "Varm & skön", 199, 0, True, '{"Färg":"Röd"}'),
        ("Mugg", None, 99, 79.5, False, None),
    ]


@pytest.mark.parametrize("format", ["parquet", "excel"])
def test_typed_cells_are_read(read_file, format):
    frame = pl.DataFrame(
        {
            "household_id": [900.0, None],
            "basket_id": [5000000000001, 5000000000002],
            "product_id": [10, 11],
            "quantity": [2, 1],
            "sales_value": [1.25, 1.125],
            "date": [date(2026, 2, 3), date(2026, 7, 1)],
        }
    )
    events = read_file(serialize_frame(frame, format), zone="Europe/Stockholm").events
    assert events.select("customer_id", "order_id", "product_id", "price", "timestamp").rows() == [
        ("900", "5000000000001", "10", 0.625, build_utc_time(2026, 2, 2, 23)),
        (None, "5000000000002", "11", 1.125, build_utc_time(2026, 6, 30, 22)),
    ]


def test_gorse_feedback_and_items_are_read(read_file, sample_directory):
    events = read_file(sample_directory / "gorse-feedback.jsonl", expected_reader="table").events
    assert events.select("type", "customer_id", "product_id", "value", "timestamp", "rejected").rows() == [
        ("view", "u1", "0042", None, build_utc_time(2026, 3, 2, 9), None),
        ("purchase", "u1", "A/B", None, build_utc_time(2026, 3, 2, 9, 30), None),
        ("purchase", "u2", "0042", None, None, None),
    ]
    products = read_file(sample_directory / "gorse-items.jsonl", expected_reader="table").products
    assert products.select("product_id", "published", "categories", "tags", "created_at").rows() == [
        ("0042", True, ["Cables", "Sale"], ["black", "2 m"], build_utc_time(2026, 1, 5)),
        ("A/B", False, [], ["topics: audio"], None),
    ]


def test_personalize_interactions_and_items_are_read(read_file, sample_directory):
    events = read_file(
        sample_directory / "personalize-interactions.csv", expected_reader="table", zone="Asia/Tokyo"
    ).events
    assert events["type"].to_list() == ["view", "purchase", "cart"]
    assert events["timestamp"][0] == build_utc_time(2026, 3, 2, 9)
    products = read_file(sample_directory / "personalize-items.csv", expected_reader="table").products
    assert products["categories"].to_list() == [["Electronics > Cables"], ["Audio", "Sale"]]
    assert read_file("ITEM_ID,SEASON\n1,winter\n").products["product_id"].to_list() == ["1"]


SPECIAL_TEXTS = [
    "=1+1",
    "'=x",
    "-5",
    "@me",
    'a "b", c\\',
    "two\nlines",
    "<b>x</b> &amp;",
    "a|b;c",
    "[1]",
    "no\u00a0break",
]
EXPORTED_EVENTS = {
    "type": ["view", "click", "cart", "purchase", "return", "rating", *["purchase"] * 4],
    **dict.fromkeys(["customer_id", "product_id", "name", "event_id", "recommendation_id"], SPECIAL_TEXTS),
    "order_id": "1.0",
    "customer_attributes": [json.dumps({"note": text}) for text in SPECIAL_TEXTS],
    "quantity": 1.125,
    "price": 1.125,
    "currency": "SEK",
    "value": 4.125,
    "timestamp": build_utc_time(2026, 3, 2, 9, 15, 0, 123456),
}
EXPORTED_PRODUCTS = {
    **dict.fromkeys(["product_id", "sku", "name", "description", "brand"], SPECIAL_TEXTS),
    **dict.fromkeys(["other_ids", "titles", "categories", "tags"], [[text, "x"] for text in SPECIAL_TEXTS[1:]] + [[]]),
    "parent_id": "parent",
    "attributes": [json.dumps({"note": text}) for text in SPECIAL_TEXTS],
    "price": 1.125,
    "sale_price": 0.0,
    "available": False,
    "published": True,
    "gift_card": False,
    "created_at": build_utc_time(2026, 3, 2),
}


@pytest.mark.parametrize("format", ["csv", "ndjson", "parquet"])
@pytest.mark.parametrize(("values", "schema"), [(EXPORTED_EVENTS, EVENTS), (EXPORTED_PRODUCTS, PRODUCTS)])
def test_comordo_exports_round_trip(read_file, values, schema, format):
    original = pl.DataFrame(values, schema={name: schema[name] for name in values})
    export = original
    if format == "csv":
        lists = [cells for cells in original if cells.dtype == pl.List]
        export = original.with_columns(pl.Series(cells.name, map(json.dumps, cells.to_list())) for cells in lists)
        export = export.with_columns(escape_formula(pl.col(pl.String)))
    loaded = read_file(serialize_frame(export, format), expected_reader="table", zone="Asia/Tokyo").lines
    assert loaded.select(original.columns).rows() == original.rows()


def test_rows_without_order_fields_continue_the_order_above(read_file, small_blocks):
    rows = ["1,paid,ann,2026-03-02,a", ",,,,b", "2,cancelled,bo,2026-03-03,a", *[",,,,c"] * 30, ",,cy,,d", ",,,,e"]
    events = read_file("order_id,status,customer_id,date,sku\n" + "\n".join(rows)).events
    assert events.select("order_id", "customer_id", pl.col("timestamp").dt.day(), "cancelled").rows() == [
        *[("1", "ann", 2, False)] * 2,
        *[("2", "bo", 3, True)] * 31,
        (None, "cy", None, False),
        (None, None, None, False),
    ]


def test_footer_and_orphaned_lines_are_rejected(read_file):
    text = "order_id,customer_id,sku\n1,ann,a\n2,Berg,Bo,a\n,,b\n3,cy,a\n,,Total\n"
    rejections = read_file(text).events["rejected"].to_list()
    assert rejections == [None, TOO_MANY_CELLS, ORPHANED_LINE, None, "no product"]


def test_phone_column_implies_interactions(read_file):
    assert read_file("Mobil,Artikelnummer\n070-174 06 05,a\n").events["phone"].to_list() == ["0701740605"]


@pytest.mark.parametrize("stock_column", ["Stock", "Quantity", "Available"])
def test_stock_is_summed_over_locations(read_file, small_blocks, stock_column):
    rows = ["a,Store,0", "b,Store,0", *(f"c{number},Store,2" for number in range(30)), "a,Depot,4", "b,Depot,0"]
    products = read_file(f"sku,Warehouse,{stock_column}\n" + "\n".join([*rows, "a,Outlet,1"])).products
    assert products.select("product_id", "stock", "available").rows()[:2] == [("a", 5, True), ("b", 0, False)]
    assert products["skipped"].count() == 3


def test_product_is_available_if_any_location_has_stock(read_file):
    products = read_file("sku,location,availability\na,Store,Sold out\na,Depot,In stock\n").products
    assert products["available"][0]


@pytest.mark.parametrize("header", ["id,regular_price", "SKU,Regular price", "Artikelnummer,Pris"])
def test_id_and_price_columns_leave_sale_price_null(read_file, header):
    products = read_file(f"{header}\na,100\n").products
    assert products.select("product_id", "price", "sale_price").rows() == [("a", 100, None)]


def test_sale_dates_are_read_and_parent_zero_is_null(read_file):
    products = read_file("id,parent_id,price,sale_price,sale_start,sale_end\na,0,9,5,2099-11-27,2099-11-30\n").products
    assert products.select("parent_id", "sale_starts_at", "sale_ends_at").rows() == [
        (None, build_utc_time(2099, 11, 27), build_utc_time(2099, 12, 1))
    ]
