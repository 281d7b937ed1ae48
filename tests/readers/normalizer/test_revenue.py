"""Revenue per line after discounts, tax and refunds, for each platform's amounts."""

import json
import random

import polars as pl
import pytest

from readers import ReadError

SHOPIFY_HEADER = (
    "Name,Financial Status,Subtotal,Shipping,Taxes,Total,Discount Amount,Refunded Amount,"
    "Lineitem quantity,Lineitem name,Lineitem price,Lineitem discount"
)


def compute_line_revenues(events):
    usable = events.filter(pl.col("skipped").is_null(), pl.col("rejected").is_null())
    return pytest.approx((usable["quantity"].fill_null(1) * usable["price"]).to_list(), abs=1e-3)


def generate_shopify_order(generator, number):
    """Return an order's CSV rows and the expected revenue of each, computed independently of the reader."""
    lines = [(generator.randint(1, 4), generator.randint(500, 9000) / 100) for _ in range(generator.randint(1, 4))]
    line_discounts = [generator.choice([0, 0.25]) * quantity * price for quantity, price in lines]
    values = [quantity * price - discount for (quantity, price), discount in zip(lines, line_discounts, strict=True)]
    order_discount = generator.choice([0, 0.1, 0.3]) * sum(values)
    shipping, tip = generator.choice([0, 4.9, 15]), generator.choice([0, 0, 3])
    shipping_discount = generator.choice([0, shipping])
    tax_rate, is_tax_included = generator.choice([0, 0.08, 0.25]), generator.random() < 0.5
    refunded_share = generator.choice([0, 0, 0.2, 0.9])

    subtotal = sum(values) - order_discount
    taxed = subtotal + shipping - shipping_discount
    tax = taxed * tax_rate / (1 + tax_rate) if is_tax_included else taxed * tax_rate
    total = taxed + tip + (0 if is_tax_included else tax)
    expected = [
        (value - order_discount * value / sum(values)) / (1 + tax_rate * is_tax_included) * (1 - refunded_share)
        for value in values
    ]

    discount = sum(line_discounts) + order_discount + shipping_discount
    amounts = ",".join(f"{amount:.6f}" for amount in (subtotal, shipping, tax, total, discount, total * refunded_share))
    items = [
        f"{quantity},Mug,{price},{line_discount:.6f}"
        for (quantity, price), line_discount in zip(lines, line_discounts, strict=True)
    ]
    items += [f"1,Tip,{tip},0"] * bool(tip)
    rows = [f"#{number},paid,{amounts},{items[0]}", *(f"#{number},,,,,,,,{item}" for item in items[1:])]
    return rows, expected + [0] * bool(tip)


@pytest.mark.parametrize(("seed", "order_count", "has_small_batches"), [(1, 400, False), (2, 12, True)])
def test_random_shopify_orders_follow_the_formula(read_file, request, seed, order_count, has_small_batches):
    if has_small_batches:
        request.getfixturevalue("small_blocks")
    generator = random.Random(seed)
    orders = [generate_shopify_order(generator, number) for number in range(order_count)]
    events = read_file("\n".join([SHOPIFY_HEADER, *(row for rows, _ in orders for row in rows), ""])).events
    assert compute_line_revenues(events) == [revenue for _, expected in orders for revenue in expected]


@pytest.mark.parametrize("is_tax_included", [True, False])
def test_random_table_orders_follow_the_formula(read_file, is_tax_included):
    generator, rows, expected = random.Random(3), ["order_id,sku,qty,price,line_discount,tax,order_discount"], []
    for number in range(100):
        order_share = generator.choice([0, 0.2])
        lines = [(generator.randint(1, 3), generator.randint(10, 99), generator.choice([0, 4])) for _ in range(3)]
        order_discount = order_share * sum(quantity * price - discount for quantity, price, discount in lines)
        for quantity, price, discount in lines:
            value = (quantity * price - discount) * (1 - order_share)
            tax = value * 0.19 / 1.19 if is_tax_included else value * 0.19
            rows.append(f"{number},a,{quantity},{price},{discount},{tax:.6f},{order_discount:.6f}")
            expected.append(value - tax * is_tax_included)
    assert compute_line_revenues(read_file("\n".join(rows)).events) == expected


def test_shopify_discount_is_subtracted_once_and_tip_has_no_revenue(read_file, sample_directory):
    events = read_file(sample_directory / "shopify-discounts-and-tip.csv").events
    assert events.select("quantity", "price", "list_price", "skipped").rows() == [
        (2, 30, 50, None),
        (1, 10, None, None),
        (1, 0, 3, None),
    ]
    assert compute_line_revenues(read_file(sample_directory / "shopify-orders-phone.csv").events) == [100, 80, 200]


SHOPIFY_ORDERS = {
    "partial refund": (["#1,partially_refunded,1100,0,0,1100,0,1000,1,Sofa,1100,0"], [100]),
    "refund of a removed line": (["#1,partially_refunded,100,0,0,100,0,40,1,A,60,0", "#1,,,,,,,,0,B,40,0"], [60]),
    "edited totals": (["#1,partially_refunded,60,0,0,60,0,40,1,A,60,0", "#1,,,,,,,,1,B,40,0"], [36, 24]),
    "fee in the subtotal": (["#1,paid,92,0,0,92,10,0,1,A,100,0", "#1,,,,,,,,1,Shipping Protection,2,0"], [90, 0]),
    "no subtotal": (["#1,paid,,,,,30,,1,A,110,10", "#1,,,,,,,,1,B,100,0"], [90, 90]),
    "free order": (["#1,paid,0,0,0,0,50,0,1,A,50,0"], [0]),
    "free goods": (["#1,paid,0,5,1,5,0,0,1,A,0,0"], [0]),
}


@pytest.mark.parametrize("case", SHOPIFY_ORDERS)
def test_shopify_order_amounts(read_file, case):
    rows, expected = SHOPIFY_ORDERS[case]
    assert compute_line_revenues(read_file("\n".join([SHOPIFY_HEADER, *rows, ""])).events) == expected


def test_included_tax_is_allocated_to_taxable_lines(read_file):
    header = f"{SHOPIFY_HEADER},Lineitem taxable,Tax 1 Name\n"
    text = header + "#1,paid,175,49,25,224,0,0,1,A,125,0,true,MOMS 25%\n#1,,,,,,,,1,B,50,0,false,\n"
    assert compute_line_revenues(read_file(text).events) == [100, 50]


ORDER_COLUMNS = "Order Number,Item Name,Order Shipping Amount,Order Total Tax Amount,Order Total Amount"
WOOCOMMERCE_ORDERS = {
    "total is net": (
        "order_id,discount_total,tax_total,order_total,line_item_1\n1,20,20,100,sku:a|quantity:2|total:80|sub_total:100",
        [80],
    ),
    "only a subtotal": ("order_id,discount_total,order_total,line_item_1\n1,20,80,sku:a|subtotal:100", [80]),
    "order refund": (
        "order_id,shipping_total,tax_total,order_total,refunded_total,line_item_1\n1,20,30,150,75,sku:a|total:100",
        [50],
    ),
    "line refund": (
        "order_id,order_total,refunded_total,line_item_1,line_item_2\n1,150,30,sku:a|total:100|refunded:30,sku:b|total:50",
        [70, 50],
    ),
    "item cost is net": (f"{ORDER_COLUMNS},Cart Discount Amount,Quantity,Item Cost\n1,A,10,20,110,20,2,40", [80]),
    "net quantity": (f"{ORDER_COLUMNS},Order Refund Amount,Quantity (- Refund),Item Cost\n1,A,10,0,130,40,2,40", [80]),
    "refund without units": (
        f"{ORDER_COLUMNS},Order Refund Amount,Quantity (- Refund),Item Cost\n1,A,20,0,100,50,2,40",
        [40],
    ),
    "both quantities": (f"{ORDER_COLUMNS},Quantity,Quantity (- Refund),Order Line Total\n1,A,0,0,90,3,2,90", [60]),
}


@pytest.mark.parametrize("case", WOOCOMMERCE_ORDERS)
def test_woocommerce_order_amounts(read_file, case):
    text, expected = WOOCOMMERCE_ORDERS[case]
    assert compute_line_revenues(read_file(text, expected_reader="woocommerce").events) == expected


TABLES = {
    "total has precedence": ("price,line_total\n1,a,2,50,90", [90]),
    "total is net of the discount": ("price,discount,line_total\n1,a,2,50,10,90", [90]),
    "total precedes the discount": ("price,discount_amount,row_total\n1,a,2,50,10,100", [90]),
    "total without a price": ("discount,sales_value,retail_disc\n1,a,2,10,90,5", [90]),
    "total with added tax": ("price,discount,tax,total\n1,a,2,50,10,18,108", [90]),
    "net total": ("tax,net_amount\n1,a,2,25,100", [100]),
    "total that stands alone includes tax": ("tax,line_total\n1,a,2,25,125", [100]),
    "sales tax": ("price,tax\n1,a,2,50,8.25", [100]),
    "Swedish tax": ("pris,moms\n1,a,2,125,50", [200]),
    "tax rate": ("Pris inkl. moms,Moms %\n1,a,2,125,25", [200]),
    "price without tax": ("Pris exkl. moms,Momssats\n1,a,2,100,25", [200]),
    "percent in the name": ("price,Discount %\n1,a,2,50,10", [90]),
    "percent in the cell": ("price,discount\n1,a,2,50,10%\n2,a,1,50,5", [90, 45]),
    "fraction": ("price,discount_rate\n1,a,2,50,0.15", [85]),
    "small amount by name": ("price,discount_amount\n1,a,1,4,0.50", [3.5]),
    "small amount beside a larger one": ("price,discount\n1,a,1,4,0.50\n2,a,1,4,2", [3.5, 2]),
    "small percentage": ("price,discount\n1,a,2,50,0.5%", [99.5]),
    "small amount by the line total": ("price,discount,line_total\n1,a,1,4,0.50,3.50", [3.5]),
    "fraction by the line total": ("price,discount,line_total\n1,a,1,4,0.50,2", [2]),
    "small amount by the order total": ("price,discount,shipping,order_total\n1,a,1,4,0.50,5,8.50", [3.5]),
    "fraction by the order total": ("price,discount,order_total\n1,a,1,4,0.5,11\n1,b,1,10,0.1,11", [2, 9]),
    "fraction without a price": ("discount,sales\n1,a,1,0.2,8", [8]),
    "negative discount": ("price,discount\n1,a,2,50,-10", [90]),
    "coupon code": ("price,discount\n1,a,2,50,SUMMER", [100]),
    "repeated order discount": ("price,discount\n1,a,1,75,20\n1,b,1,25,20", [60, 20]),
    "order discount in the totals": ("price,order_discount,line_total\n1,a,1,75,20,60\n1,b,1,25,20,20", [60, 20]),
    "order discount in the prices": ("price,order_discount,order_total\n1,a,1,60,20,80\n1,b,1,20,20,80", [60, 20]),
    "order total": ("price,shipping,total\n1,a,1,75,9,109\n1,b,1,25,9,109", [75, 25]),
    "reused order number": ("price,order_discount,date\n1,a,1,50,10,2025-01-05\n1,a,1,50,5,2026-01-05", [40, 45]),
    "return": ("price,discount\n1,a,-2,50,-10", [90]),
}


@pytest.mark.parametrize("case", TABLES)
def test_table_amounts(read_file, case):
    text, expected = TABLES[case]
    assert (
        compute_line_revenues(read_file(f"order_id,sku,quantity,{text}\n", expected_reader="table").events) == expected
    )


def test_sales_column_is_the_line_total(read_file, sample_directory):
    assert compute_line_revenues(read_file(sample_directory / "sales-column.csv").events) == [60, 7.5, 30]


@pytest.mark.parametrize(("value", "expected"), [(None, 40), (80, 40), (95, 40), (60, 30), (0, 40)])
def test_ga4_price_is_net_of_discount_and_capped_by_order_value(read_file, value, expected):
    item = {"item_id": "a", "price": 40, "discount": 10, "quantity": "2", "item_revenue": 80}
    parameters = [{"key": "value", "value": {"double_value": value}}]
    events = read_file(
        json.dumps({"event_name": "purchase", "event_params": parameters, "items": [item]}), expected_reader="ga4"
    ).events
    assert events.select("price", "list_price").rows() == [(expected, 50)]


def test_only_exact_fee_names_have_no_revenue(read_file):
    fees = ["Tip", "DOTCOM POSTAGE", "Next Day Carriage", "Shipping & Handling", "Bank Charges", "Frakt", "COD fee"]
    goods = ["Carriage clock", "Felt tip", "Entry fee", "Shipping box", "Discount", "Tip Top"]
    events = read_file("order_id,product_name,price\n" + "".join(f"1,{name},5\n" for name in fees + goods)).events
    assert events.select("price", "list_price").rows() == [(0, 5)] * len(fees) + [(5, None)] * len(goods)


@pytest.mark.parametrize(
    "columns", ["discount\n1,a,4,0.50", "discount\n1,a,4,-0.50", "discount,line_total\n1,a,4,0.50,4"]
)
def test_ambiguous_discount_requires_discount_type(read_file, columns):
    text = f"order_id,sku,price,{columns}\n"
    with pytest.raises(ReadError, match="Set the option discount_type to amount or rate") as error_info:
        read_file(text)
    revenues = [
        compute_line_revenues(read_file(text, discount_type=choice).events) for choice in error_info.value.choices
    ]
    assert revenues == [[3.5], [2]]


def test_discounts_after_the_sampled_rows_are_checked(read_file, monkeypatch):
    monkeypatch.setattr("readers.plugins.table.SAMPLE_ROWS", 2)
    text = "order_id,sku,price,discount\n1,A,10,0\n2,A,10,\n3,A,10,0.20\n"
    with pytest.raises(ReadError, match="Set the option discount_type to amount or rate"):
        read_file(text)
    assert compute_line_revenues(read_file(text, discount_type="rate").events) == [10, 10, 8]
    assert compute_line_revenues(read_file(text + "4,A,10,3\n").events) == [10, 10, 9.8, 7]
