"""The base class of readers whose files are tables with named columns."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import polars as pl

from readers.errors import ReadError
from readers.formats.detection import TableOptions, open_raw_table
from readers.formats.raw_table import ERROR_COLUMN, LINE_COLUMN, RawTable, normalize_column_name
from readers.parsing.numbers import parse_numbers_by_decimal_mark
from readers.parsing.strings import build_json_object, cast_to_text, map_distinct
from readers.reader import Options, Reader
from readers.tables import Batch

ColumnNames = Mapping[str, str]  # for each field, its comma-separated column names in order of precedence
IGNORE = "ignore"
ATTRIBUTE = "attribute"


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of file that a reader accepts, such as a platform's order export."""

    column_names: ColumnNames
    required: Collection[str]  # field names
    marker_columns: str = ""  # comma-separated names that are specific to the format; a file needs one of them


class TableReader(Reader):
    """Detects the header of a `RawTable`, maps its columns to fields, and passes the rows to `convert`."""

    options_model: ClassVar[type[Options]] = TableOptions
    layouts: ClassVar[Sequence[Layout]]
    # For a product's list fields, the fields that they are built from. If the file has a column for one of those,
    # an empty cell clears the stored list. A file without such a column leaves the list unchanged.
    list_source_fields: ClassVar[Mapping[str, Collection[str]]] = {}

    def convert(self, rows: pl.DataFrame) -> Batch:
        """Return the batch for `rows`, which has `line`, `rejected` and a text column for each field."""
        raise NotImplementedError

    def recognises(self) -> bool:
        markers = parse_column_names(self.layout.marker_columns)
        has_marker = not markers or any(normalize_column_name(column) in markers for column in self.columns)
        return has_marker and set(self.layout.required) <= set(self.mapping.values())

    def read(self) -> Iterator[Batch]:
        if missing := [field for field in self.layout.required if field not in self.mapping.values()]:
            raise self.build_mapping_error(f"No column was recognised as {' or '.join(missing)}.", missing[0])
        return self.convert_chunks(self.iter_text_chunks())

    @property
    def decimal_mark(self) -> str | None:
        return "point" if self.is_verbatim else self.raw_table.decimal_mark

    @cached_property
    def raw_table(self) -> RawTable:
        """The file as a table of unparsed cells."""
        return open_raw_table(self.file, self.known_names, self.options)

    @cached_property
    def known_names(self) -> set[str]:
        """The normalized column names of all layouts and of the user's mapping."""
        spellings = [names for layout in self.layouts for names in layout.column_names.values()]
        return {*parse_column_names(",".join(spellings)), *self.user_mapping}

    @cached_property
    def layout(self) -> Layout:
        """The layout that best matches the file's columns."""
        return max(self.layouts, key=self.score_layout)

    def score_layout(self, layout: Layout) -> tuple[bool, int]:
        """Return whether the file has the layout's required fields, and how many of its fields it has."""
        fields = set(self.match_columns(layout.column_names).values())
        return set(layout.required) <= fields, len(fields)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.raw_table.columns

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.layout.column_names, ATTRIBUTE, IGNORE)

    @cached_property
    def mapping(self) -> Mapping[str, str]:
        return self.match_columns(self.layout.column_names)

    @cached_property
    def user_mapping(self) -> dict[str, str]:
        """The option `columns`, keyed by normalized column name."""
        return {normalize_column_name(column): field or IGNORE for column, field in self.options.columns.items()}

    def read_first_rows(self, columns: Sequence[str]) -> pl.DataFrame:
        return next(iter(self.raw_table.iter_chunks(list(columns))), pl.DataFrame())

    def match_columns(self, names_by_field: ColumnNames) -> dict[str, str]:
        """Return the field of each column: by the user's mapping, or else by precedence in `names_by_field`."""
        normalized_names = {column: normalize_column_name(column) for column in self.columns}
        mapping = {
            column: self.user_mapping[name] for column, name in normalized_names.items() if name in self.user_mapping
        }
        unmapped_columns = {
            name: column for column, name in reversed(normalized_names.items()) if column not in mapping
        }
        for field, names in names_by_field.items():
            matches = [name for name in parse_column_names(names) if name in unmapped_columns]
            if field != ATTRIBUTE:
                matches = [] if field in mapping.values() else matches[:1]
            mapping |= {unmapped_columns.pop(name): field for name in dict.fromkeys(matches)}
        return {column: mapping[column] for column in self.columns if mapping.get(column, IGNORE) != IGNORE}

    def convert_chunks(self, chunks: Iterable[pl.DataFrame]) -> Iterator[Batch]:
        """Yield the result of `convert` for each of `chunks`, with `list_source_fields` applied to its products."""
        for batch in map(self.convert, chunks):
            yield replace(batch, products=self._fill_empty_lists(batch.products))

    def _fill_empty_lists(self, products: pl.DataFrame) -> pl.DataFrame:
        """Return `products` with [] in place of null in each list field for which the file has a source column."""
        return products.with_columns(
            pl.col(name).fill_null([])
            if products[name].dtype == pl.List
            else cast_to_text(products[name]).fill_null("[]")
            for name, source_fields in self.list_source_fields.items()
            if not self.is_verbatim and any(field in source_fields for field in self.mapping.values())
        )

    def parse_numbers(self, cells: pl.Series) -> pl.Series:
        """Return `cells` as floats, for a plugin that must compute with them. Unreadable cells become null."""
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64)

        def parse_distinct(text: pl.Series) -> pl.Series:
            numbers_by_mark = parse_numbers_by_decimal_mark(text)
            return numbers_by_mark[self.options.decimal_mark or "point"].fill_null(numbers_by_mark["comma"])

        return map_distinct(cast_to_text(cells), parse_distinct)

    def build_mapping_error(self, problem: str, field: str) -> ReadError:
        """Return a `ReadError` that states `problem` and asks the user to map a column to `field`."""
        advice = f"Map it with the option columns, as COLUMN={field}. The columns are: {', '.join(self.columns[:80])}."
        return ReadError(problem, advice=advice, option="columns", columns=self.columns, choices=self.fields)

    def iter_text_chunks(self) -> Iterator[pl.DataFrame]:
        """Yield the input of `convert`: the chunks of `iter_field_chunks`, with every field as text."""
        for rows in self.iter_field_chunks():
            yield rows.with_columns(cast_to_text(cells) for cells in rows.drop("line") if cells.dtype != pl.String)

    def iter_field_chunks(self) -> Iterator[pl.DataFrame]:
        """Yield chunks with a column for each field. Unmapped fields are null, and attributes are one JSON object."""
        columns_by_field: dict[str, list[str]] = {field: [] for field in self.fields if field != IGNORE}
        for column, field in self.mapping.items():
            if field not in columns_by_field:
                message = f"The column {column} is mapped to {field}, which is none of {', '.join(self.fields)}."
                raise ReadError(message, option="columns", columns=self.columns, choices=self.fields)
            columns_by_field[field].append(column)
        for cells in self.raw_table.iter_chunks(list(self.mapping)):
            fields = (
                _build_field_expression(cells, field, columns).alias(field)
                for field, columns in columns_by_field.items()
            )
            rows = cells.select(*fields, line=LINE_COLUMN, rejected=ERROR_COLUMN)
            if columns_by_field.get("parent_id") and not self.is_verbatim:  # databases write 0 for no parent
                has_parent = ~cast_to_text(rows["parent_id"]).str.contains(r"^(id:\s*)?0([.,]0+)?$")
                rows = rows.with_columns(pl.when(has_parent).then("parent_id"))
            yield rows


def _build_field_expression(cells: pl.DataFrame, field: str, columns: list[str]) -> pl.Expr:
    """Return the first non-null of `columns` in `cells`, or a JSON object of all of them if `field` is `ATTRIBUTE`."""
    if not columns:
        return pl.lit(None, pl.String)
    if field != ATTRIBUTE and len(columns) == 1:
        return pl.col(columns[0])
    texts = [pl.lit(cast_to_text(cells[column])) for column in columns]
    return (
        build_json_object(zip(map(pl.lit, columns), texts, strict=True)) if field == ATTRIBUTE else pl.coalesce(texts)
    )


def parse_column_names(names: str) -> list[str]:
    """Return the comma-separated `names`, normalized."""
    return [normalize_column_name(name) for name in names.split(",") if name.strip()]
