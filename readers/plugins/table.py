"""Any table of interactions or products, with its columns under common English or Swedish names."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Literal, get_args

import polars as pl
from pydantic import Field

from readers import Batch, Layout, TableOptions, TableReader
from readers.errors import ReadError
from readers.fields import CUSTOMER_IDENTIFIER_FIELDS
from readers.formats.detection import open_raw_table
from readers.formats.raw_table import RawTable, normalize_column_name
from readers.normalizer.file_input import FOOTER
from readers.parsing import vocabulary
from readers.parsing.availability import combine_published, parse_availability
from readers.parsing.strings import (
    cast_to_text,
    filter_json_objects,
    map_distinct,
    normalize_keywords,
    parse_booleans,
    parse_lists,
    strip_html,
)
from readers.reader import EventOptions, FixedEventTypeOptions
from readers.tables import EVENTS, PRODUCTS
from readers.tabular.amounts import AMBIGUOUS_NAMES, OPTIONAL_FIELDS, RATE_FIELDS, AmountSample, DiscountType
from readers.tabular.column_names import EVENT_NAMES, PRODUCT_DETAIL_NAMES, PRODUCT_NAMES
from readers.tabular.groups import fill_order_fields, iter_complete_groups, sum_stock_over_locations
from readers.tabular.reader import ATTRIBUTE, IGNORE, parse_column_names

# Names that mean different things in different files. The column's values, or its neighbours, decide.
AMBIGUOUS_CUSTOMER_NAMES = "customer, user, kund, client, buyer, användare, köpare"  # an id, or a person's name
AMBIGUOUS_TYPE_NAMES = "type, typ"  # of the event, or of the product
AMBIGUOUS_WEIGHT_NAMES = "value, weight, count"  # of the interaction, or in money or kilograms
PERSON_NAME = r"^\pL[\pL.'’-]*,?( \pL[\pL.'’-]*)+$"

INTERACTION_FIELDS = {"customer_id", "email", "visitor_id", "order_id"}
ORDER_FIELDS = {"order_id", "quantity", "price", "total"}
CATALOGUE_ONLY_FIELDS = {"tags", "url", "image_url", "available", "hidden", "parent_id"}
PRODUCT_DETAIL_FIELDS = PRODUCT_DETAIL_NAMES.keys() | (PRODUCT_NAMES.keys() - EVENT_NAMES.keys() - {ATTRIBUTE})
CUSTOMER_AND_TIME_FIELDS = (*CUSTOMER_IDENTIFIER_FIELDS, "timestamp", "time_of_day")
SAMPLE_ROWS = 20_000
CATEGORY_LEVELS = ("department", "categories", "subcategory")

Content = Literal["interactions", "products"]


class Options(TableOptions, EventOptions, FixedEventTypeOptions):
    content: Content | None = Field(None, description="What the rows are, where the columns do not show it.")
    discount_type: DiscountType | None = Field(
        None, description="Whether a discount such as 0.50 is an amount of money or a rate (50%)."
    )
    guest_sales: Literal["repeated", "additional"] | None = Field(
        None,
        description="What guests' sales without an order number or time of day are, where they match stored ones: "
        "the same sales again, or further sales.",
    )


class GenericTableReader(TableReader):
    """Reads any table that no platform's reader recognises, inferring its content and mapping from its columns."""

    name = "table"
    title = "Table of interactions or products"
    options_model = Options
    layouts = (Layout(EVENT_NAMES, ["product_id"]), Layout(PRODUCT_NAMES, ["product_id"]))
    priority = -10
    list_source_fields = {"categories": CATEGORY_LEVELS, "tags": ("tags",)}
    # These are set by `event_mapping`, which must not raise.
    ambiguous_discount_column: str | None = None
    unsampled_discount_column: str | None = None  # it has no discount in the sampled rows

    def recognises(self) -> bool:
        """Accept any table, but not prose such as a README, which has a single column or sentences as column names."""
        return bool(self.mapping) or (len(self.columns) > 1 and all(len(column) < 60 for column in self.columns))

    @cached_property
    def raw_table(self) -> RawTable:
        return open_raw_table(
            self.file,
            self.known_names | set(parse_column_names(AMBIGUOUS_CUSTOMER_NAMES)),
            self.options,
            allow_json=True,
        )

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*EVENT_NAMES, *PRODUCT_NAMES, ATTRIBUTE, IGNORE]))

    @property
    def is_verbatim(self) -> bool:
        """Whether the file is one of Comordo's exports, which have the columns of the typed tables."""
        columns = set(self.columns)
        return ({"type", "recommendation_id"} <= columns <= set(EVENTS)) or (
            {"product_id", "other_ids"} <= columns <= set(PRODUCTS)
        )

    @cached_property
    def mapping(self) -> Mapping[str, str]:
        if self.is_verbatim:
            return self.match_columns({column: column for column in self.columns if column in self.fields})
        return self.product_mapping if self.content == "products" else self.event_mapping

    @cached_property
    def product_mapping(self) -> dict[str, str]:
        """The field of each column, if the rows are products."""
        mapping = self.match_columns(PRODUCT_NAMES)
        # `Available` and `In stock` hold a count in some files.
        if "available" in mapping.values() and "stock" not in mapping.values():
            cells = self._sample_columns(count=PRODUCT_NAMES["available"])["count"].drop_nulls()
            counts = self.parse_numbers(cells)
            if not counts.has_nulls() and (counts > 1).any():
                return self.match_columns({**PRODUCT_NAMES, "available": "", "stock": PRODUCT_NAMES["available"]})
        return mapping

    @cached_property
    def event_mapping(self) -> dict[str, str]:
        """The field of each column, if the rows are interactions."""
        names = dict(EVENT_NAMES)
        if not self._sample_columns(customer=AMBIGUOUS_CUSTOMER_NAMES)["customer"].str.contains(PERSON_NAME).any():
            names["customer_id"] += f", {AMBIGUOUS_CUSTOMER_NAMES}"
        type_words = " ".join(vocabulary.EVENT_TYPES.values()).split()
        if (
            self.options.event_types
            or normalize_keywords(self._sample_columns(event_type=AMBIGUOUS_TYPE_NAMES)["event_type"])
            .is_in(type_words)
            .any()
        ):
            names["type"] += f", {AMBIGUOUS_TYPE_NAMES}"
        mapped_fields = set(self.match_columns(names).values())
        amounts = self._map_amounts(self.match_columns(names))
        mapped_fields |= set(amounts.values())
        if "type" not in mapped_fields and not self.options.event_type:
            names["rating"] = "" if mapped_fields & ORDER_FIELDS else names["rating"].removesuffix(", value")
            names["value"] = "" if mapped_fields & ORDER_FIELDS else AMBIGUOUS_WEIGHT_NAMES
        mapping = self.match_columns(names) | amounts
        return {column: mapping[column] for column in self.columns if mapping.get(column, IGNORE) != IGNORE}

    def _map_amounts(self, mapping: Mapping[str, str]) -> dict[str, str]:
        """Return the fields of the amount columns whose meaning is inferred from their values."""
        columns = [column for column in self.columns if normalize_column_name(column) not in self.user_mapping]
        amounts = {
            column: IGNORE
            for column in columns
            if mapping.get(column) in OPTIONAL_FIELDS and not self._sample_amounts(mapping).is_numeric(column)
        }
        for fields, spellings in AMBIGUOUS_NAMES.items():
            for column in (
                column
                for name in parse_column_names(spellings)
                for column in columns
                if normalize_column_name(column) == name
            ):
                current_mapping = {**mapping, **amounts}
                sample = self._sample_amounts(current_mapping)
                field = sample.infer_field(column, *fields)
                if field and field not in current_mapping.values():
                    amounts[column] = field
                    if "discount" in fields and not sample.infer_discount_type(column):
                        self.ambiguous_discount_column = column
                    elif "discount" in fields and sample.lacks_discount_evidence(column):
                        self.unsampled_discount_column = column
        return amounts

    def _sample_amounts(self, mapping: Mapping[str, str]) -> AmountSample:
        return AmountSample(self.sample_cells, mapping, self.parse_numbers, self.options.discount_type)

    @cached_property
    def sample_cells(self) -> pl.DataFrame:
        """The first rows of the columns with known names, as text."""
        names = self.known_names.union(*map(parse_column_names, AMBIGUOUS_NAMES.values()))
        columns = [column for column in self.columns if normalize_column_name(column) in names]
        chunks = [
            pl.DataFrame([cast_to_text(rows[column]) for column in columns])
            for rows in islice(self.raw_table.iter_chunks(columns), 2)
        ]
        return pl.concat([pl.DataFrame(schema=dict.fromkeys(columns, pl.String)), *chunks]).head(SAMPLE_ROWS)

    @cached_property
    def content(self) -> str | None:
        """`interactions`, `products`, or None if the columns do not determine which."""
        if self.options.content:
            return str(self.options.content)
        if self.is_verbatim:
            return "interactions" if "type" in self.columns else "products"
        event_fields = set(self.event_mapping.values())
        product_fields = set(self.match_columns(PRODUCT_NAMES).values()) - {"product_id", "sku"}
        if event_fields & INTERACTION_FIELDS:
            return "interactions"
        if product_fields & CATALOGUE_ONLY_FIELDS or self.columns[:1] == ("ITEM_ID",):
            return "products"
        if "phone" in event_fields:
            return "interactions"
        if {"location", "stock"} <= product_fields and not event_fields & {"timestamp", "type", "total", "price"}:
            return "products"
        # With a quantity, time or type, the rows may be orders whose customer column is not recognised.
        return (
            "products"
            if product_fields - {"location"} and not event_fields & {"quantity", "timestamp", "type"}
            else None
        )

    def read(self) -> Iterator[Batch]:
        mapped_fields = set(self.mapping.values())
        if not mapped_fields & {"product_id", "sku", *(() if self.content == "products" else ("title", "name"))}:
            raise self.build_mapping_error("No column was recognised as the product.", "product_id")
        if self.content is None:
            problem = "No column was recognised as the customer or the order. Are the rows guests' sales, or products?"
            advice = (
                "Set the option content to interactions or products. If a column does hold the customer: "
                + str(self.build_mapping_error("", "customer_id")).strip()
            )
            raise ReadError(problem, advice=advice, option="content", columns=self.columns, choices=get_args(Content))
        if self.content == "products":
            chunks = (
                self._sum_locations()
                if "location" in mapped_fields and mapped_fields & {"stock", "available"}
                else self.iter_field_chunks()
            )
            return self.convert_chunks(chunks)
        if column := self.ambiguous_discount_column:
            raise _build_discount_error(column)
        return self._read_interactions(mapped_fields)

    def convert(self, rows: pl.DataFrame) -> Batch:
        """Return the catalogue `rows` as products. Interactions need state across chunks, and do not pass here."""
        return Batch(products=self._convert_products(rows))

    def _check_late_discounts(self, chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield `chunks`, and raise ReadError if all discounts come after the sampled rows and may be rates."""
        column, max_discount = self.unsampled_discount_column, 0.0
        for rows in chunks:
            if column and max_discount <= 1:
                max_discount = max(
                    [max_discount, *self.parse_numbers(rows[self.mapping[column]]).abs().drop_nulls().top_k(1)]
                )
            yield rows
        if column and 0 < max_discount <= 1:
            raise _build_discount_error(column)

    def _sum_locations(self) -> Iterator[pl.DataFrame]:
        """Yield the product rows with their stock and availability combined over all locations."""

        def read_locations() -> Iterator[pl.DataFrame]:
            for rows in self.iter_field_chunks():
                yield rows.with_columns(
                    stock_text=cast_to_text(rows["stock"]),
                    stock=self.parse_numbers(rows["stock"]),
                    is_in_stock=map_distinct(cast_to_text(rows["available"]), parse_availability),
                )

        # Cells that could not be read stay as text, for the normalizer to validate.
        for rows in sum_stock_over_locations(read_locations):
            yield rows.with_columns(
                stock=pl.coalesce(pl.lit(cast_to_text(rows["stock"])), "stock_text"),
                available=pl.when("is_in_stock").then(pl.lit("true")).otherwise(cast_to_text(rows["available"])),
            )

    def _read_interactions(self, mapped_fields: set[str]) -> Iterator[Batch]:
        """Yield the events and, if the rows have product details, each product at its first occurrence."""
        seen_product_keys: set[str] = set()
        has_orders = "order_id" in mapped_fields and not self.is_verbatim
        chunks = self._check_late_discounts(self.iter_field_chunks())
        for rows in map(_fill_orders, iter_complete_groups(chunks, "order_id")) if has_orders else chunks:
            events = self._convert_events(rows, mapped_fields)
            if not mapped_fields & PRODUCT_DETAIL_FIELDS:
                yield Batch(events)
                continue
            products = rows.with_columns(key=cast_to_text(rows["product_id"]).fill_null(cast_to_text(rows["sku"])))
            products = (
                products.filter(pl.col("rejected").is_null())
                .drop_nulls("key")
                .unique("key", keep="first", maintain_order=True)
            )
            products = products.filter(
                pl.Series([key not in seen_product_keys for key in products["key"]], dtype=pl.Boolean)
            )
            seen_product_keys.update(products["key"])
            # What one customer paid is not the product's price, and the attributes are the customer's.
            products = products.with_columns(
                pl.lit(None, pl.String).alias(name) for name in ("price", "currency", ATTRIBUTE)
            )
            yield Batch(events, self._convert_products(products))

    def _convert_events(self, rows: pl.DataFrame, mapped_fields: set[str]) -> pl.DataFrame:
        """Return `rows` with their event type, percentage rates, full timestamp and product title filled in."""
        attributes = filter_json_objects(rows["customer_attributes"]).fill_null(rows[ATTRIBUTE])
        rows = rows.with_columns(customer_attributes=attributes)
        if "type" not in mapped_fields:
            event_type = self.options.event_type or (
                "rating" if "rating" in mapped_fields and not mapped_fields & ORDER_FIELDS else None
            )
            rows = rows.with_columns(type=pl.lit(event_type)) if event_type else rows.drop("type")
        if mapped_fields & OPTIONAL_FIELDS and not self.is_verbatim:
            rows = self._convert_rates(rows)
        if "time_of_day" in mapped_fields:
            date = cast_to_text(rows["timestamp"]).str.replace(r" 00:00:00(\.0+)?$", "")
            time_of_day = cast_to_text(rows["time_of_day"]).str.extract(r"(\d{1,2}[:.]\d\d.*)")
            rows = rows.with_columns(
                timestamp=pl.coalesce(pl.when(~date.str.contains(":")).then(date + " " + time_of_day), date)
            )
        if not mapped_fields & {"product_id", "sku", "title"}:
            rows = rows.with_columns(title="name")
        return rows

    def _convert_rates(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` with numeric percentages, also for a cell such as `10%` in a column of amounts."""
        for amount_field, rate_field in RATE_FIELDS.items():
            amounts = cast_to_text(rows[amount_field])
            is_rate = amounts.str.ends_with("%").fill_null(False)
            rates = self.parse_numbers(
                amounts.zip_with(is_rate, cast_to_text(rows[rate_field])).str.strip_chars_end("% ")
            )
            rows = rows.with_columns(
                pl.when(~is_rate).then(amount_field), (rates * self.rate_scales[rate_field]).alias(rate_field)
            )
        return rows.with_columns(is_tax_included=self.is_tax_included)

    @cached_property
    def rate_scales(self) -> dict[str, int]:
        """For each rate field, the factor that converts its values to percentages."""
        sample = self._sample_amounts(self.mapping)
        return {field: 100 if sample.is_fraction(field) else 1 for field in RATE_FIELDS.values()}

    @cached_property
    def is_tax_included(self) -> bool:
        """Whether the file's amounts include the stated tax."""
        return self._sample_amounts(self.mapping).is_tax_included()

    def _convert_products(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(attributes=filter_json_objects(rows["attributes"]).fill_null(rows[ATTRIBUTE]))
        if self.is_verbatim:
            return rows
        is_visible = (~parse_booleans(rows["hidden"])).cast(pl.String).fill_null(cast_to_text(rows["hidden"]))
        return rows.with_columns(
            categories=_build_categories(rows),
            description=strip_html(cast_to_text(rows["description"])),
            published=combine_published(rows["published"], is_visible),
        )

    def _sample_columns(self, **names_by_field: str) -> pl.DataFrame:
        """Return the first rows of the best column for each field, or no rows if a field has no column."""
        column_by_field = {
            field: column for column, field in self.match_columns(names_by_field).items() if field in names_by_field
        }
        chunks = (
            islice(self.raw_table.iter_chunks(list(column_by_field.values())), 2)
            if len(column_by_field) == len(names_by_field)
            else ()
        )
        samples = [
            pl.DataFrame({field: cast_to_text(rows[column_by_field[field]]) for field in names_by_field})
            for rows in chunks
        ]
        return pl.concat([pl.DataFrame(schema=dict.fromkeys(names_by_field, pl.String)), *samples])


def _build_discount_error(column: str) -> ReadError:
    problem = (
        f"The column {column} has no value above 1, so it may hold amounts of money or rates. "
        "Does a value such as 0.50 mean 0.50 off, or 50% off?"
    )
    advice = "Set the option discount_type to amount or rate."
    return ReadError(problem, advice=advice, option="discount_type", choices=get_args(DiscountType))


def _fill_orders(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in order fields. A row with a product but no order, customer, time or status continues the order above."""
    product = pl.coalesce(pl.lit(cast_to_text(rows[field])) for field in ("product_id", "sku", "title", "name"))
    is_blank = pl.all_horizontal(pl.col(*CUSTOMER_AND_TIME_FIELDS, "status", "type").is_null())
    fields = [*CUSTOMER_AND_TIME_FIELDS, "status", "type", "currency", "order_alias"]
    if not rows["cancelled"].filter(rows["order_id"].is_null()).count() and rows["order_id"].has_nulls():
        fields.append("cancelled")  # otherwise an empty cell means that the line is not cancelled
    return fill_order_fields(rows, fields, is_blank & ~product.str.contains(FOOTER))


def _build_categories(rows: pl.DataFrame) -> pl.Expr:
    """Join the category levels into a path if none has several values. Otherwise list them, as nesting is unknown."""
    if not rows["department"].count() and not rows["subcategory"].count():
        return pl.lit(parse_lists(rows["categories"]))
    levels = [pl.lit(parse_lists(rows[level])).fill_null([]) for level in CATEGORY_LEVELS]
    names = pl.concat_list(levels)
    is_path = pl.max_horizontal(level.list.len() for level in levels) == 1
    return pl.when(is_path).then(pl.concat_list(names.list.join(" > "))).when(names.list.len() > 0).then(names)
