"""Infers the meaning of a generic table's amount columns from their values, where their names are ambiguous.

`Discount`, `Tax` and `Total` may be the line's or the order's, an amount or a rate, and prices may include tax.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from readers.normalizer.revenue import HALF_CENT

# A line's field, the order's field, and the names that may be either.
AMBIGUOUS_NAMES = {
    ("total", "order_total"): "total, total_price, total_amount, amount, sales, revenue, summa, belopp, totalt, "
    "totalpris, totalbelopp",
    ("discount", "order_discount"): "discount_amount, discount, discounts, discount_value, rabattbelopp, rabatt",
    ("tax", "order_tax"): "tax_amount, vat_amount, tax, taxes, vat, sales_tax, gst, momsbelopp, varav moms, moms",
    ("refunded_amount", "order_refund"): "refunded_amount, refund_amount, amount_refunded, återbetalt belopp",
}
RATE_FIELDS = {"discount": "discount_percent", "tax": "tax_percent"}
OPTIONAL_FIELDS = {
    *("discount", "discount_percent", "tax", "tax_percent", "refunded_amount", "subtotal", "list_price"),
    *("order_discount", "order_tax", "order_shipping", "order_refund", "order_total"),
}
SAMPLED_FIELDS = (
    *("order_id", "timestamp", "quantity", "price", "total", "discount", "tax"),
    *("order_discount", "order_shipping", "order_total"),
)
VAT_RATES = (
    0.05,
    0.055,
    0.06,
    0.07,
    0.081,
    0.09,
    0.1,
    0.12,
    0.14,
    0.15,
    *(rate / 100 for rate in range(17, 28)),
    0.255,
)
SWEDISH_VAT_PERCENTS = (0, 6, 12, 25)
AMOUNT_NAME = re.compile("(?i)amount|belopp|value|varav")

DiscountType = Literal["amount", "rate"]

col = pl.col


@dataclass(frozen=True)
class AmountSample:
    """The first rows of a file, as text, and the fields that their columns have by name."""

    cells: pl.DataFrame
    mapping: Mapping[str, str]
    parse_numbers: Callable[[pl.Series], pl.Series]
    discount_type: DiscountType | None = None  # the user's option

    def is_numeric(self, column: str) -> bool:
        """Return whether most values in `column` are numbers, and not coupon codes or yes and no."""
        return self._parse_column(column).count() * 2 >= self.cells[column].count()

    def infer_field(self, column: str, line_field: str, order_field: str) -> str | None:
        """Return the field for `column`, whose name is in `AMBIGUOUS_NAMES`, or None if it is not to be read."""
        if not self.is_numeric(column):
            return None
        if line_field in RATE_FIELDS and self._is_rate(column, line_field):
            return RATE_FIELDS[line_field]
        lines = self._build_order_lines().with_columns(value=self._parse_column(column))
        value = col("value")
        lines_by_order = lines.drop_nulls("order_id").group_by("order_id")
        orders = lines_by_order.agg(
            line_count=pl.len(),
            is_stated=(value != 0).any(),
            is_uniform=value.drop_nulls().n_unique() == 1,
            is_repeated=(value.null_count() == 0) & (col("gross").n_unique() > 1),
            is_on_first_row=(value.count() == 1) & (value.is_null() == col("is_continuation")).all(),
        ).filter(col("line_count") > 1, "is_stated")
        fields = set(self.mapping.values())
        if line_field == "total":
            has_quantity = "quantity" in fields
            if not orders["is_uniform"].all():
                return line_field if has_quantity or "price" not in fields else None
            if orders.is_empty() and has_quantity and "order_shipping" not in fields:
                return line_field
            return order_field if "order_id" in fields else None
        is_of_order = orders.select(col("is_uniform") & (col("is_repeated") | col("is_on_first_row"))).to_series()
        return order_field if orders.height and is_of_order.all() else line_field

    def infer_discount_type(self, column: str) -> DiscountType | None:
        """Return whether `column` holds amounts or rates, or None if both fit and give different revenues."""
        if stated_type := self._get_stated_discount_type(column):
            return stated_type
        values = self._parse_column(column).abs()
        if self.lacks_discount_evidence(column) or (values > 1).any():
            return "amount"
        if self._find_column("discount") or not self._find_column("price"):
            return "rate"  # the revenue does not depend on this column
        return self._match_discount_to_totals(values)

    def lacks_discount_evidence(self, column: str) -> bool:
        """Return whether nothing states the type of `column`, and the sample has no discount to infer it from."""
        return not (self._get_stated_discount_type(column) or (self._parse_column(column) != 0).any())

    def is_fraction(self, field: str) -> bool:
        """Return whether the rates of `field` are written as 0.25 and not as 25."""
        column = self._find_column(field)
        if column is None or "%" in column or self.cells[column].str.contains("%", literal=True).any():
            return False
        return bool((self._parse_column(column).abs() <= 1).all())

    def is_tax_included(self) -> bool:
        """Return whether the line totals, or else the prices, include the tax that the file states."""
        tax_column = self._find_column("tax") or self._find_column("tax_percent") or self._find_column("order_tax")
        amount_column = self._find_column("total") or self._find_column("price")
        if tax_column is None or amount_column is None:
            return False
        if re.search(r"(?i)ex[ck]l|\bex\b|net|before|without", amount_column.replace("_", " ")):
            return False
        if re.search(r"(?i)in[ck]l|\binc\b|gross|brutto|varav", f"{amount_column} {tax_column}".replace("_", " ")):
            return True
        lines = self._build_order_lines().filter(col("tax") != 0, col("order_discount").fill_null(0) == 0)
        tax, amount = col("tax").abs(), col("amount").abs()
        included_count, added_count = (
            lines.filter(pl.any_horizontal((tax - amount * share).abs() <= HALF_CENT for share in shares)).height
            for shares in ([rate / (1 + rate) for rate in VAT_RATES], VAT_RATES)
        )
        if max(included_count, added_count) * 2 > lines.height and included_count != added_count:
            return included_count > added_count
        # 25% included equals 20% added. Swedish prices include tax, as does a total that stands without a price.
        return "moms" in tax_column.lower() or self._find_column("price") is None

    def _get_stated_discount_type(self, column: str) -> DiscountType | None:
        """Return the type that follows from column names or percent signs, or else the user's option."""
        has_percent_sign = self.cells[column].filter(self._parse_column(column) != 0).str.ends_with("%")
        if "%" in column or (has_percent_sign.len() and has_percent_sign.all()):
            return "rate"
        if AMOUNT_NAME.search(column) or has_percent_sign.any() or self._find_column("discount_percent"):
            return "amount"
        return self.discount_type

    def _is_rate(self, column: str, line_field: str) -> bool:
        if line_field == "discount":
            return self.infer_discount_type(column) == "rate"
        if "%" in column:
            return True
        values = self._parse_column(column).drop_nulls()
        if AMOUNT_NAME.search(column) or not (values != 0).any():
            return False
        # An amount of tax varies with the line's value.
        is_constant = self._build_order_lines()["amount"].n_unique() > 2 * values.n_unique()
        return is_constant and bool(values.is_in(list(map(float, SWEDISH_VAT_PERCENTS))).all())

    def _match_discount_to_totals(self, discounts: pl.Series) -> DiscountType | None:
        """Return the type under which `discounts` reproduce most line totals, or else order totals, or None."""
        lines = self._build_order_lines().with_columns(value=discounts.fill_null(0))
        gross, value = col("gross").abs(), col("value")
        lines = lines.with_columns(amount=gross - value, rate=gross * (1 - value))
        if not self._find_column("total"):
            total = col("order_total").max() - col("order_shipping").max().fill_null(0)
            lines = lines.group_by("order_id").agg(col("amount", "rate").sum(), total=total)
        amount_fits, rate_fits = (
            (col(name) - col("total").abs()).abs() <= 2 * HALF_CENT for name in ("amount", "rate")
        )
        lines = lines.filter((col("amount") - col("rate")).abs() > HALF_CENT)
        if lines.filter(rate_fits & ~amount_fits).height * 2 > lines.height:
            return "rate"
        return "amount" if lines.filter(amount_fits & ~rate_fits).height * 2 > lines.height else None

    def _build_order_lines(self) -> pl.DataFrame:
        blank = pl.Series(dtype=pl.String).clear(self.cells.height)
        texts = {
            field: self.cells[column] if (column := self._find_column(field)) else blank for field in SAMPLED_FIELDS
        }
        order_id, timestamp = texts.pop("order_id"), texts.pop("timestamp")
        lines = pl.DataFrame({field: self.parse_numbers(cells) for field, cells in texts.items()})
        gross = col("price") * col("quantity").fill_null(1)
        return lines.with_columns(
            order_id=order_id.forward_fill(),
            is_continuation=order_id.is_null() | (timestamp.is_null() & (timestamp.count() > 0)),
            gross=pl.coalesce(gross, "total"),
            amount=pl.coalesce("total", gross - col("discount").abs().fill_null(0)),
        )

    def _parse_column(self, column: str) -> pl.Series:
        return self.parse_numbers(self.cells[column].str.strip_chars_end("% "))

    def _find_column(self, field: str) -> str | None:
        return next((column for column, mapped in self.mapping.items() if mapped == field), None)
