"""Parses the rows that a plugin yields, and passes them to the row normalizer."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from readers.fields import CUSTOMER_IDENTIFIER_FIELDS, EVENT_FIELDS, PRODUCT_FIELDS, Fields
from readers.normalizer.casting import Caster, IdNormalizer
from readers.normalizer.rows import NO_PRODUCT, InputContext, normalize_events, normalize_products
from readers.normalizer.rules import Rule
from readers.normalizer.word_mappings import IN_STOCK, PUBLISHED, SKIP, WORD_OPTIONS, WordMapper
from readers.reader import Reader
from readers.tables import Batch

FOOTER = r"(?i)^((grand |sub)?(totals?|totalt|sum|summa|totalsumma):?|```)$"
SALE_FIELDS = ("sale_price", "compare_at")
# The field whose column a plugin reads in place of an unmapped one.
FALLBACK_FIELDS = {"title": "name", "titles": "name", "attributes": "attribute", "customer_attributes": "attribute"}


def _build_footer_rule(product: pl.Expr, *other_names: str) -> Rule:
    """Return a rule that rejects a row of totals, whose label is in the product's column."""
    has_no_other_cells = pl.all_horizontal(pl.col(other_names).is_null())
    return Rule(pl.when(has_no_other_cells).then(product).str.contains(FOOTER), NO_PRODUCT)


EVENT_FOOTER_RULE = _build_footer_rule(
    pl.coalesce("product_id", "sku", "title"), *CUSTOMER_IDENTIFIER_FIELDS, "order_id", "timestamp"
)
PRODUCT_FOOTER_RULE = _build_footer_rule(pl.coalesce("product_id", "sku"), "name")


class FileNormalizer:
    """Holds the state that spans the batches of one file."""

    def __init__(self, reader: Reader, zone: str) -> None:
        self.reader = reader
        self.caster = Caster(reader, zone, self._reread_file)
        self.id_normalizer = IdNormalizer(self._reread_file)
        self.word_mappers = [WordMapper(option, reader.options, self._reread_file) for option in WORD_OPTIONS]
        self.event_type_mapper, self.stock_mapper, self.published_mapper = self.word_mappers
        names = {field: column for column, field in reversed(list(reader.mapping.items()))}
        fallbacks = {field: names[fallback] for field, fallback in FALLBACK_FIELDS.items() if fallback in names}
        self.context = InputContext(zone, fallbacks | names, reader.is_verbatim)

    def read_batches(self) -> Iterator[Batch]:
        """Yield the file's rows as EVENTS and PRODUCTS."""
        file = self.reader.file
        for raw in _prefetch_batches(replace(raw, progress=min(file.progress, 1.0)) for raw in self.reader.read()):
            batch = Batch(progress=raw.progress)
            if raw.events.height:
                batch = replace(batch, events=self._normalize_events(raw.events))
            if raw.products.height:
                batch = replace(batch, products=self._normalize_products(raw.products))
            for mapper in self.word_mappers:
                mapper.check_words(raw)
            if batch.lines.height:
                yield batch

    def _normalize_events(self, raw: pl.DataFrame) -> pl.DataFrame:
        rows, parse_rules = self._cast_columns(raw.drop("type", strict=False), EVENT_FIELDS)
        if "type" not in raw:
            rows = rows.with_columns(type=pl.lit("purchase"))
        else:
            types = self.event_type_mapper.translate_words(raw["type"])
            skipped = pl.when(types == SKIP).then(pl.lit("event type mapped to skip"))
            rows = rows.with_columns(type=types.replace(SKIP, None), skipped=pl.coalesce(pl.col("^skipped$"), skipped))
        return normalize_events(rows, self.context, [EVENT_FOOTER_RULE, *parse_rules])

    def _normalize_products(self, raw: pl.DataFrame) -> pl.DataFrame:
        rows, parse_rules = self._cast_columns(raw.drop("available", "published", strict=False), PRODUCT_FIELDS)
        stock_words = [raw["available"]] if "available" in raw else []
        if "stock" in rows:  # a cell that is no number is a stock word
            stock_words.append(raw["stock"].set(rows["stock"].is_not_null(), None))
            parse_rules = [rule for rule in parse_rules if rule.field_name != "stock"]
        if stock_words:
            rows = rows.with_columns(
                available=pl.coalesce(map(self.stock_mapper.translate_words, stock_words)) == IN_STOCK
            )
        if "published" in raw:
            rows = rows.with_columns(self.published_mapper.translate_words(raw["published"]) == PUBLISHED)
        # A TableReader yields a column for each of its fields, also for those that the file lacks.
        unmapped_fields = set(self.reader.fields) - set(self.reader.mapping.values())
        has_sale_column = any(
            name in raw and (name not in unmapped_fields or raw[name].count()) for name in SALE_FIELDS
        )
        context = replace(self.context, has_sale_column=has_sale_column)
        return normalize_products(rows, context, [PRODUCT_FOOTER_RULE, *parse_rules])

    def _cast_columns(self, raw: pl.DataFrame, fields: Fields) -> tuple[pl.DataFrame, list[Rule]]:
        rows, parse_rules = self.caster.cast_columns(raw, fields)
        return rows if self.context.is_verbatim else self.id_normalizer.repair_ids(rows), parse_rules

    def _reread_file(self) -> Iterator[Batch]:
        """Return a second pass over the file, which leaves the position of the first unchanged."""
        return type(self.reader)(replace(self.reader.file), self.reader.options).read()


def _prefetch_batches(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Yield `batches`, reading each on another thread while the previous one is in use."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, batches, None)
        while batch := future.result():
            future = executor.submit(next, batches, None)
            yield batch
