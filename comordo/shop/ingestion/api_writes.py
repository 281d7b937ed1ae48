"""The entry points for the API's batches of events and product patches. Sending a batch again changes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import polars as pl

from comordo.clients.models import Client
from comordo.core.errors import ApplicationError
from comordo.shop.catalogue.limits import TOO_MANY_ALIASES, TOO_MANY_VARIANTS
from comordo.shop.catalogue.patches import apply_patches
from comordo.shop.ingestion.api_events import store_api_events
from readers.normalizer.json_input import normalize_json_events, normalize_json_products
from readers.tables import DUPLICATE

MAX_ROWS = 10_000
# Keeps a browser from taking an event id that the shop's server is about to use.
PUBLIC_EVENT_ID_PREFIX = "browser:"


class RowResult(NamedTuple):
    """The outcome of one row of a batch."""

    status: Literal["stored", "duplicate", "skipped", "rejected"]
    reason: str | None = None


def write_events(client: Client, events: Sequence[Mapping[str, Any]], *, trusted: bool = True) -> list[RowResult]:
    """Store events with the keys of `readers.fields.EVENT_FIELDS`, and return a result for each.

    Events that are not `trusted` come from a browser: they neither create products nor merge known customers.
    """
    _check_size(events)
    rows = normalize_json_events(events, client.time_zone, is_public=not trusted)
    if not trusted and rows["event_id"].count():
        rows = rows.with_columns(event_id=PUBLIC_EVENT_ID_PREFIX + pl.col("event_id"))
    return _build_results(rows, store_api_events(client, rows, trusted=trusted))


def write_products(client: Client, patches: Sequence[Mapping[str, Any]]) -> list[RowResult]:
    """Create or update products and variants from `readers.fields.PRODUCT_FIELDS`, and return a result for each.

    None leaves a field unchanged, except that a `sale_price` of None ends the sale.
    """
    _check_size(patches)
    rows = normalize_json_products(patches, client.time_zone)
    valid_rows = {index: row for index, row in enumerate(rows.to_dicts()) if not row["rejected"]}
    reasons = apply_patches(client, list(valid_rows.values()))
    return _build_results(rows, dict(zip(valid_rows, reasons, strict=True)))


def _check_size(rows: Sequence[object]) -> None:
    if len(rows) > MAX_ROWS:
        raise ApplicationError(f"A batch may have at most {MAX_ROWS:,} rows. Send these {len(rows):,} in several.")


def _build_results(rows: pl.DataFrame, reason_by_index: Mapping[int, str | None]) -> list[RowResult]:
    return [
        RowResult("rejected", rejected) if rejected else _build_result(skipped or reason_by_index.get(index))
        for index, (skipped, rejected) in enumerate(zip(rows["skipped"], rows["rejected"], strict=True))
    ]


def _build_result(reason: str | None) -> RowResult:
    if reason == DUPLICATE:
        return RowResult("duplicate")
    if reason in (TOO_MANY_VARIANTS, TOO_MANY_ALIASES):
        return RowResult("rejected", reason)
    return RowResult("skipped", reason) if reason else RowResult("stored")
