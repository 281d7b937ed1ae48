"""Revenue: what was paid for goods, by one definition for every reader and the API.

It is net of line and order discounts, of the goods' share of refunds and of stated tax, and excludes shipping, tips
and fees. `readers.fields` declares the amounts that a row may state. All rows of an order must be in one frame.
"""

import re
from functools import lru_cache

import polars as pl

LINE_ADJUSTMENTS = ("subtotal", "discount", "discount_percent", "tax", "tax_percent", "refunded", "refunded_amount")
ORDER_AMOUNTS = (
    *("order_subtotal", "order_discount", "order_total_discount"),
    *("order_shipping", "order_tax", "order_refund", "order_total"),
)
TOLERANCE = 0.0151  # amounts that were rounded to cents separately
HALF_CENT = 0.0051

# Whole names only: "Carriage clock" and "Entry fee" are goods.
TIP_NAME = r"((staff|driver|delivery) )?(tip|gratuity)|dricks|trinkgeld|pourboire|propina"
QUALIFIERS = (
    r"((next day|express|standard|free|flat rate|extra|additional|international|local|home|dotcom|route|amazon|paypal"
    r"|bank|card|credit card|payment|transaction|service|processing|convenience|invoice|small order|cod|rush) )*"
)
DELIVERY = r"(shipping|postage|delivery|freight|carriage|handling)( (and |& )?(handling|packing|packaging))?"
FEE_NAME = (
    rf"{QUALIFIERS}({DELIVERY}( (fee|charge|cost|protection|insurance)s?)?|(packing |packaging )?(fee|surcharge)s?)"
    r"|(bank|service|packing|packaging|card) charges?|package protection|route package protection|p ?& ?p"
    r"|frakt(kostnad|avgift)?(er)?|portokostnad|(faktura|expeditions|leverans|service|postförskotts)?avgift(er)?"
    r"|versand(kosten)?"
)
AMOUNT_SUFFIX = r"( ?\(.*\)|( -)? [$€£\d][$€£\d.,% ]*)?"
WHOLE_TIP_NAME = f"({TIP_NAME}){AMOUNT_SUFFIX}"
WHOLE_FEE_NAME = f"({TIP_NAME}|{FEE_NAME}){AMOUNT_SUFFIX}"
MAX_CACHED_NAMES = 20_000
SPACING = re.compile(r"[\s_]+|\b-\b")

col = pl.col

IS_RETURN = (col("type") == "return") | ((col("type") == "purchase") & (col("quantity") < 0)).fill_null(False)


def compute_revenue(rows: pl.DataFrame) -> pl.DataFrame:
    """Return `rows` with `price` as the revenue per retained unit, and `list_price` where shoppers saw another.

    `quantity` is the number of units ordered, before `refunded` is subtracted; it may be negative on a return.
    """
    stated = {
        name for name in ("price", "total", "list_price", *LINE_ADJUSTMENTS, *ORDER_AMOUNTS) if rows[name].count()
    }
    if stated.isdisjoint(["price", "total", "subtotal"]):
        return rows
    name = _get_line_names(rows)
    has_fee_name = _match_whole_names(name, WHOLE_FEE_NAME)
    if stated == {"price"} and not has_fee_name.any() and rows["price"].ge(0).all():  # a typical API request
        return rows
    signed_amounts = col(stated & {"price", "list_price", "total", "subtotal"})
    lines = rows.lazy().with_columns(
        pl.when(IS_RETURN).then(signed_amounts.abs()).otherwise(signed_amounts),
        units=col("quantity").abs().fill_null(1),
        is_fee=(col("type").is_in(["purchase", "return"]) & pl.lit(has_fee_name)).fill_null(False),
    )
    if stated.isdisjoint([*LINE_ADJUSTMENTS, *ORDER_AMOUNTS]):
        list_price = pl.coalesce("list_price", "price", col("total") / col("units").replace(0, None))
        lines = lines.with_columns(amount=pl.coalesce("total", col("price") * col("units")), list_price=list_price)
    else:
        lines = _compute_line_amounts(lines)
    if not stated.isdisjoint(ORDER_AMOUNTS):
        lines = _apply_order_amounts(lines.with_columns(is_tip=_match_whole_names(name, WHOLE_TIP_NAME)).collect())
    retained_units = col("units") - col("refunded").fill_null(0)
    # A unit price that nothing changed is returned exactly, without the rounding of a product and a quotient.
    is_unchanged = (col("amount") == col("price") * retained_units) | (retained_units <= 0)
    lines = lines.with_columns(
        pl.when(is_unchanged).then("price").otherwise((col("amount") / retained_units).round(10))
    )
    lines = lines.with_columns(price=pl.when(col("is_fee") & col("price").is_not_null()).then(0.0).otherwise("price"))
    list_price = pl.when((col("list_price") - col("price")).abs() > HALF_CENT).then("list_price")
    return rows.with_columns(lines.select("price", list_price).collect())


def _compute_line_amounts(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Add `gross` (before discounts), `charged` (after line discounts and tax) and `amount` (after line refunds)."""
    units, total, gross, discount = col("units"), col("total"), col("gross"), col("discount")
    lines = lines.with_columns(
        col("discount", "tax", "refunded_amount", "refunded").abs(), gross=pl.coalesce(col("price") * units, "subtotal")
    )
    lines = lines.with_columns(discount=pl.coalesce(discount, gross * col("discount_percent").abs() / 100, 0))
    # A line total is net of discounts, unless it equals quantity × price.
    is_discount_pending = total.is_null() | _is_close(total, gross)
    discounted = pl.when(gross < 0).then(gross).otherwise((gross - discount).clip(0))
    lines = lines.with_columns(
        discounted=discounted,
        charged=pl.when(total.is_null() | (is_discount_pending & (discount > 0))).then(discounted).otherwise(total),
    )
    charged, rate = col("charged"), col("tax_percent") / 100
    added_tax = pl.coalesce("tax", col("discounted") * rate)
    has_added_tax = _is_close(total, col("discounted") + added_tax) & (added_tax > TOLERANCE)
    is_tax_included = has_added_tax | col("is_tax_included").fill_null(True)
    tax = pl.coalesce(col("tax") * charged.sign(), charged * rate / (1 + rate), 0)
    nonzero_units = pl.when(units > 0).then(units)
    lines = lines.with_columns(
        charged=pl.when(is_tax_included).then(charged - tax).otherwise(charged),
        list_price=pl.coalesce(
            "list_price", col("subtotal") / nonzero_units, "price", (total + discount) / nonzero_units
        ),
    )
    refund = pl.coalesce(col("refunded_amount").replace(0, None), charged * col("refunded") / nonzero_units, 0)
    return lines.with_columns(amount=charged - pl.min_horizontal(refund, charged.clip(0)))


def _apply_order_amounts(lines: pl.DataFrame) -> pl.LazyFrame:
    """Scale each line's `amount` by its order's discount, included tax and refund."""
    # A number that is reused on another day is another order. A row without a number is an order of its own.
    order_key = pl.struct("order_id", col("timestamp").dt.date(), pl.when(col("order_id").is_null()).then("line"))
    lines = lines.with_columns(
        col("order_discount", "order_total_discount", "order_refund").abs(),
        order=order_key,
        is_taxable=col("is_taxable").fill_null(True),
        is_order_line=((col("type") == "purchase") & ~IS_RETURN & col("skipped").is_null()).fill_null(False),
    )
    is_goods, charged = ~col("is_fee"), col("charged")
    orders = (
        lines.filter("is_order_line")
        .group_by("order")
        .agg(
            col(*ORDER_AMOUNTS, "order_tax_percent").first(ignore_nulls=True),
            col("is_net", "is_quantity_net", "is_tax_included").any(),
            implied_discounts=(col("discounted") - col("total")).clip(0).sum(),
            goods=charged.filter(is_goods).sum(),
            taxable_goods=charged.filter(is_goods & col("is_taxable")).sum(),
            line_discounts=col("discount").filter(is_goods).sum(),
            fees=charged.filter("is_fee").sum(),
            tips=charged.filter("is_tip").sum(),
            has_line_tax=col("tax").is_not_null().any() | col("tax_percent").is_not_null().any(),
            has_line_refund=(col("amount") < charged).any(),
        )
        .lazy()
        .with_columns(col("order_shipping", "order_tax", "order_refund").fill_null(0))
    )
    factors = orders.pipe(_subtract_order_discount).pipe(_compute_included_tax).pipe(_compute_order_factors).collect()
    factor = col("paid_share") * pl.when("is_taxable").then(1 - col("tax_share")).otherwise(1)
    joined = lines.join(factors, on="order", how="left", maintain_order="left").lazy()
    return joined.with_columns(amount=col("amount") * pl.when("is_order_line").then(factor).otherwise(1))


def _subtract_order_discount(orders: pl.LazyFrame) -> pl.LazyFrame:
    """Add `ordered`, the goods' value after all discounts, and reduce `order_shipping` by its own discount."""
    goods, fees, subtotal, tax = col("goods"), col("fees"), col("order_subtotal"), col("order_tax")
    discount, total_discount = col("order_discount").fill_null(0), col("order_total_discount")
    # Shopify's total discount includes the line discounts and those on shipping.
    further_discount = (total_discount - col("line_discounts")).clip(0)

    # Shopify's subtotal includes fees that are sold as products, and excludes tips.
    surplus = subtotal - goods + further_discount.fill_null(0)
    fees_in_subtotal = pl.when(_is_close(surplus, fees)).then(fees).otherwise(surplus.clip(0, fees - col("tips")))

    # The order's total shows whether its discount has already been subtracted from the lines.
    excess = goods + fees + col("order_shipping") - col("order_total")
    is_subtracted = (_is_close(excess, 0) | _is_close(excess + tax, 0)) & ~_is_close(excess + tax, discount)
    pending_discount = (
        pl.when("is_net")
        .then((excess + tax).clip(0, discount).fill_null(0))
        .when(is_subtracted)
        .then(0)
        .otherwise(pl.coalesce(further_discount, (discount - col("implied_discounts")).clip(0)))
    )
    stated_goods = pl.when(subtotal.is_not_null()).then(pl.min_horizontal(subtotal - fees_in_subtotal, "order_total"))
    orders = orders.with_columns(ordered=pl.coalesce(stated_goods, goods - pending_discount).clip(0))
    shipping_discount = (further_discount - (goods - col("ordered")).clip(0)).clip(0, col("order_shipping"))
    return orders.with_columns(
        order_shipping=col("order_shipping") - shipping_discount.fill_null(0),
        # The value of lines that an edit removed from the totals, but that are still listed.
        removed=(goods - further_discount - col("ordered")).clip(0).fill_null(0),
    )


def _compute_included_tax(orders: pl.LazyFrame) -> pl.LazyFrame:
    """Add `tax_share`: the fraction of a taxable line's amount that is tax. It is 0 where tax was added to prices."""
    tax, rate = col("order_tax"), col("order_tax_percent") / 100
    extras = col("order_shipping") + col("fees") - col("tips")
    before_tax = col("ordered") + col("order_shipping") + col("fees")
    is_included = pl.coalesce(col("order_total") - before_tax < tax / 2, "is_tax_included")
    is_included &= ~col("is_net") & ~col("has_line_tax")
    taxable = col("ordered") * col("taxable_goods") / col("goods")
    # Shipping is taxed like the goods, unless the stated rate explains all of the tax without it.
    tax_base = pl.when(_is_close(taxable * rate / (1 + rate), tax)).then(taxable).otherwise(taxable + extras)
    return orders.with_columns(
        tax_share=pl.when(is_included & (col("goods") > 0) & (tax_base > tax)).then(tax / tax_base).otherwise(0),
        order_total=pl.coalesce("order_total", before_tax + tax),
    )


def _compute_order_factors(orders: pl.LazyFrame) -> pl.LazyFrame:
    """Return each order's `tax_share`, and its `paid_share`: the fraction of its lines' amounts that the shop kept."""
    goods, total = col("goods"), col("order_total")
    other_charges = col("order_shipping") + col("order_tax") + col("fees")
    # A refund for units that the lines no longer list must not be subtracted from the remaining ones.
    ordered = pl.when("is_quantity_net").then(pl.max_horizontal("ordered", total - other_charges)).otherwise("ordered")
    removed_with_tax = col("removed") * (1 + col("order_tax") / col("ordered")).fill_nan(1)
    refund = (col("order_refund") - pl.when(col("removed") > TOLERANCE).then(removed_with_tax).otherwise(0)).clip(0)
    refunded_share = pl.when(~col("has_line_refund") & (total > 0)).then((refund / total).clip(0, 1)).otherwise(0)
    paid = pl.min_horizontal("ordered", ordered * (1 - refunded_share))
    return orders.select(
        "order", "tax_share", paid_share=pl.when(goods > 0).then((paid / goods).clip(0, 1)).otherwise(1)
    )


def _is_close(first: pl.Expr, second: pl.Expr | float) -> pl.Expr:
    return ((first - second).abs() <= TOLERANCE).fill_null(False)


def _get_line_names(rows: pl.DataFrame) -> pl.Series:
    """Return the first of each row's name, title, product id and SKU."""
    names = rows["name"]
    for fallback in rows["title", "product_id", "sku"]:
        if names.has_nulls() and fallback.count():
            names = names.zip_with(names.is_not_null(), fallback) if names.count() else fallback
    return names


def _match_whole_names(names: pl.Series, pattern: str) -> pl.Series:
    candidates = names.filter(names >= "A").unique()  # numeric ids are no fees, and a file can have very many
    return names.is_in([name for name in candidates.to_list() if _is_whole_name(name[:200], pattern)])


@lru_cache(MAX_CACHED_NAMES)  # each batch of a file repeats most names of the previous one
def _is_whole_name(name: str, pattern: str) -> bool:
    # Python's `re` caches the compiled pattern, which polars would compile again for each API request.
    return bool(re.fullmatch(pattern, SPACING.sub(" ", name.lower()).strip(" .:")))
