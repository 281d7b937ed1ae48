"""Flags sold items that are probably postage, fees or discounts. The owner decides whether to exclude them."""

import polars as pl

from comordo.clients.models import Client
from comordo.shop import sql

# A name that consists of only these words indicates a fee. Containing one is not enough: "Carriage clock".
FEE_WORDS = """postage shipping delivery freight carriage handling fee fees charge charges surcharge commission discount
    coupon voucher tip donation deposit tax vat insurance adjust adjustment manual samples misc miscellaneous rounding
    frakt fraktkostnad porto leverans avgift fakturaavgift expeditionsavgift rabatt presentkort dricks pant
    öresavrundning""".split()  # noqa: SIM905
FILLER_WORDS = """and of for the next day express standard free flat rate extra international packing packaging bank
    card credit gift service payment cost costs protection order och""".split()  # noqa: SIM905
MIN_NUMERIC_ID_SHARE = 0.95
MIN_DISTINCT_PRICES = 10

col = pl.col


def flag_suspected_fees(client: Client, sales: pl.DataFrame) -> None:
    """Update `suspected_fee_reason` of each product in `sales`.

    `sales` has the columns `id`, `purchase_count` and `distinct_price_count`.
    """
    schema = {"id": pl.Int64, "product_id": pl.String, "name": pl.String, "suspected_fee_reason": pl.String}
    query = f"SELECT {', '.join(schema)} FROM shop_product WHERE client_id = %s AND NOT is_retired"
    products = sql.fetch_frame(schema, query, client.pk).join(sales, on="id")
    changed_products = products.with_columns(new_reason=_build_fee_reason_expression()).filter(
        col("new_reason") != col("suspected_fee_reason")
    )
    sql.execute_many(
        f"UPDATE shop_product SET suspected_fee_reason = %s WHERE id = %s AND {sql.match_client(client.pk)}",
        changed_products.select("new_reason", "id").rows(),
    )


def _build_fee_reason_expression() -> pl.Expr:
    """Return an expression for the reason why a product may be a fee, which is empty if there is none."""
    label = pl.when(col("name") != "").then("name").otherwise("product_id")
    words = label.str.to_lowercase().str.extract_all(r"\p{L}{2,}")
    has_fee_word = words.list.eval(pl.element().is_in(FEE_WORDS)).list.any()
    has_only_fee_words = words.list.eval(pl.element().is_in(FEE_WORDS + FILLER_WORDS)).list.all()
    is_numeric_id = col("product_id").str.contains(r"^\d")
    is_unusual_id = ~is_numeric_id & (is_numeric_id.mean() >= MIN_NUMERIC_ID_SHARE)
    has_varying_price = (col("distinct_price_count") >= MIN_DISTINCT_PRICES) & (
        col("distinct_price_count") * 3 > col("purchase_count")
    )
    return (
        pl.when(has_fee_word & has_only_fee_words)
        .then(pl.lit("Its name is that of a fee."))
        .when(is_unusual_id & has_fee_word)
        .then(pl.lit("Its id is unlike the others, and its name mentions a fee."))
        .when(is_unusual_id & has_varying_price)
        .then(pl.lit("Its id is unlike the others, and its price is seldom the same twice."))
        .otherwise(pl.lit(""))
    )
