"""Warnings about missing values, and unread columns."""

from readers import open_file

ORDERS = "order_id,customer_id,sku,price,date,Warehouse,status\n"


def read_source(path):
    (source,) = open_file(path, name="orders.csv").sources
    list(source.batches())
    return source


def test_usable_rows_without_customer_date_or_price_are_counted(write_file, small_blocks):
    rows = ["1,a,x,5,2026-03-02,W,", "2,,x,5,,W,", "3,,x,,2026-03-02,W,", "4,,x,,,W,cancelled", "5,,,,,W,"]
    source = read_source(write_file(ORDERS + "\n".join(rows * 10) + "\n"))
    list(source.batches())  # a second pass starts from zero
    assert source.unread_columns == ("Warehouse",)
    assert source.get_warnings() == [
        "orders.csv: 20 of 30 usable rows have no customer. Guests get no personal lists.",
        "orders.csv: 10 of 30 usable rows have no date. Trends and results need dates.",
        "orders.csv: 10 of 30 purchases have no price. Revenue needs prices.",
    ]


def test_complete_rows_views_and_catalogues_give_no_warning(write_file):
    texts = (ORDERS + "1,a,x,5,2026-03-02,W,\n", "user_id,sku,event,date\na,x,view,2026-03-02\n", "sku,name\nx,X\n")
    assert [read_source(write_file(text)).get_warnings() for text in texts] == [[], [], []]


def test_preview_warning_states_whether_it_covers_the_whole_file(write_file):
    def get_first_warning(row_count):
        (source,) = open_file(write_file(ORDERS + "1,,x,5,2026-03-02,W,\n" * row_count)).sources
        source.preview()
        return source.summary.get_warnings()[0]

    assert get_first_warning(1).startswith("The only row has no customer.")
    assert get_first_warning(50).startswith("All 50 rows have no customer.")
    assert "of the first" in get_first_warning(100_000)


def test_large_feed_reports_only_elements_that_occur(write_file, small_blocks):
    items = "<item><id>a</id><title>A</title><gtin>1</gtin></item>" * 20
    assert read_source(write_file(f"<rss><channel>{items}</channel></rss>")).unread_columns == ("gtin",)
