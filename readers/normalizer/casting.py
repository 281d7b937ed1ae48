"""Parses the text columns that a plugin yields into their declared types, and repairs ids written as floats."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import polars as pl

from readers.fields import EVENT_FIELDS, PRODUCT_FIELDS, TEXTS, TIME, Fields, FieldType
from readers.formats import workbook
from readers.formats.raw_table import check_cell_lengths
from readers.normalizer.rules import Rule
from readers.parsing import strings
from readers.parsing.currencies import extract_currencies
from readers.parsing.inference import FormatInference
from readers.parsing.numbers import nullify_non_finite, parse_numbers_by_decimal_mark
from readers.parsing.times import NO_TIME, convert_to_utc, parse_times_by_date_order
from readers.reader import Reader
from readers.tables import Batch, build_schema

ALL_FIELDS = (*EVENT_FIELDS.values(), *PRODUCT_FIELDS.values())
AMOUNT_NAMES = {field.name for field in ALL_FIELDS if field.type is FieldType.AMOUNT}
NUMBER_NAMES = {field.name for field in ALL_FIELDS if field.dtype == pl.Float64}
TIME_NAMES = {field.name for field in ALL_FIELDS if field.type is FieldType.TIME}

# A clock, Unix time, or a fraction of a spreadsheet's day.
TIME_OF_DAY = r":|[0-9]{9}|[0-9]T[0-9]|\s[0-9]{1,2}\.[0-9]{2}(\.[0-9]{2})?$|^[0-9]{5}\.[0-9]*[1-9]"
WORKBOOK_MIDNIGHT = " 00:00:00"  # a workbook's date cell is read with this suffix


class Caster:
    """Holds what has been inferred about one file's numbers and dates while it is read."""

    def __init__(self, reader: Reader, zone: str, reread: Callable[[], Iterator[Batch]]) -> None:
        def scan_columns(names: Collection[str]) -> Iterator[pl.Series]:
            for raw in reread():
                columns = (*raw.events, *raw.products)
                yield from (cells for cells in columns if cells.name in names and cells.dtype == pl.String)

        self.zone = zone
        self.is_workbook = reader.file.head.startswith(workbook.MAGIC)
        self.number_inference = FormatInference(
            "decimal_mark",
            "number",
            lambda text: parse_numbers_by_decimal_mark(_strip_nul(text)),
            partial(scan_columns, NUMBER_NAMES),
            user_format=getattr(reader.options, "decimal_mark", None),
            default_format=reader.decimal_mark,
        )
        self.time_inference = FormatInference(
            "date_order",
            "date",
            lambda text: parse_times_by_date_order(_strip_nul(text), zone),
            partial(scan_columns, TIME_NAMES),
            user_format=getattr(reader.options, "date_order", None),
        )

    def cast_columns(self, raw: pl.DataFrame, fields: Fields) -> tuple[pl.DataFrame, list[Rule]]:
        """Return the non-empty columns of `raw`, typed, and rules that reject unreadable numbers and dates."""
        schema = build_schema(fields.values())
        raw = raw.select(name for name in schema if name in raw and raw[name].count())
        check_cell_lengths(raw, raw["line"])
        rows = pl.DataFrame([self._cast_column(cells, schema[cells.name], raw["line"]) for cells in raw])
        for amounts in raw:
            if amounts.name in AMOUNT_NAMES and amounts.dtype == pl.String and amounts.str.contains("[A-Z€£]").any():
                currencies = strings.map_distinct(amounts, extract_currencies)
                rows = rows.with_columns(currency=rows.get_column("currency", default=currencies).fill_null(currencies))
        if "sale_ends_at" in raw and "sale_end_is_date" not in raw:
            rows = rows.with_columns(sale_end_is_date=self._match_dates(raw["sale_ends_at"]))
        parsed = [cells for cells in rows if cells.name in NUMBER_NAMES | TIME_NAMES and cells.name in raw]
        return rows, [
            _build_parse_rule(raw[cells.name], cells) for cells in parsed if cells.count() < raw[cells.name].count()
        ]

    def _cast_column(self, cells: pl.Series, dtype: pl.DataType, lines: pl.Series) -> pl.Series:
        if dtype == pl.Float64:
            if cells.dtype.is_numeric():
                return nullify_non_finite(cells.cast(dtype))
            return self.number_inference.parse_cells(strings.cast_to_text(cells), lines)
        if dtype == TIME:
            if cells.dtype in (pl.Datetime, pl.Date):
                return convert_to_utc(cells, self.zone)
            return self.time_inference.parse_cells(strings.cast_to_text(cells), lines)
        if dtype == TEXTS:
            return strings.parse_lists(cells, "|,;" if cells.name == "tags" else "|")
        if dtype == pl.Boolean:
            return strings.parse_booleans(cells)
        return strings.cast_to_text(cells) if dtype == pl.String else cells.cast(dtype)

    def _match_dates(self, cells: pl.Series) -> pl.Series:
        """Return whether each cell is written without a time of day."""
        text = strings.cast_to_text(cells)
        return ~(text.str.strip_suffix(WORKBOOK_MIDNIGHT) if self.is_workbook else text).str.contains(TIME_OF_DAY)


def _strip_nul(text: pl.Series) -> pl.Series:
    """Return `text` without the NUL padding of fixed-width exports."""
    return text.str.strip_chars("\0 ")


def _build_parse_rule(raw: pl.Series, parsed: pl.Series) -> Rule:
    text = _strip_nul(strings.cast_to_text(raw))
    has_failed = parsed.is_null() & (text != "") & ~text.str.contains(strings.NULL_PLACEHOLDER)
    if raw.name in TIME_NAMES:
        return Rule(pl.lit(has_failed & ~text.str.contains(NO_TIME)), "must be a date", raw.name)
    return Rule(pl.lit(has_failed), "must be a number", raw.name)


# Repairs id columns that a data frame has written as floats, such as 17850.0.

ID_NAMES = ("customer_id", "product_id", "parent_id", "order_id")
FLOAT_ID = r"^\d+\.0$"


class IdNormalizer:
    """Repairs id columns that a data frame has written as floats, such as 17850.0."""

    def __init__(self, reread: Callable[[], Iterator[Batch]]) -> None:
        self.reread = reread
        self.is_float_by_name: dict[str, bool] = {}

    def repair_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` without the suffix `.0` in the id columns where every value of the file has it."""
        names = [name for name in ID_NAMES if name in rows and self._is_float_column(rows[name])]
        return rows.with_columns(pl.col(names).str.strip_suffix(".0")) if names else rows

    def _is_float_column(self, ids: pl.Series) -> bool:
        if ids.name not in self.is_float_by_name and ids.count():
            self.is_float_by_name[ids.name] = _has_only_floats(ids) and all(
                _has_only_floats(raw.lines[ids.name]) for raw in self.reread() if ids.name in raw.lines
            )
        return self.is_float_by_name.get(ids.name, False)


def _has_only_floats(ids: pl.Series) -> bool:
    return ids.dtype == pl.String and ids.str.contains(FLOAT_ID).all()
