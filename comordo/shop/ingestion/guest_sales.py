"""Distinguishes repeated sales from additional ones, where a sale has no customer, no order and no time of day.

Two such rows for one product and day may be one sale in two exports, or two sales in two locations. The rows of a
further source are stored a microsecond later than those of the previous one, which gives them separate duplicate keys.
"""

from collections import Counter, defaultdict
from typing import Literal

import polars as pl

from comordo.core.errors import ApplicationError
from comordo.shop import sql
from comordo.shop.ingestion.duplicate_key import IS_KEYED_BY_TIME
from comordo.shop.ingestion.rows import IS_VISIBLE, PURCHASE, RETURN, get_customer_identities, get_reference_products
from comordo.shop.times import MAX_ZONE_DIFFERENCE, SECOND, LocalTimes
from comordo.shop.write_context import WriteContext

GuestSalesOption = Literal["repeated", "additional"] | None
GUEST_SALES_ANSWERS = ("repeated", "additional")
Sales = Counter[tuple[int, int, float]]  # one day's rows by type, product and quantity

# A file overlaps a stored export if this many rows match, and nearly all of the smaller side on their common days.
MIN_MATCHED_ROWS = 10
MIN_MATCHED_SHARE = 0.9

col = pl.col


class AmbiguousGuestSalesError(ApplicationError):
    """`match_count` rows of the file `file_name` may or may not be stored already."""

    def __init__(self, file_name: str, match_count: int) -> None:
        self.file_name = file_name
        self.explanation = (
            f"{file_name} has sales with no customer, order number or time of day, and {match_count:,} of them "
            + (
                "matches the product and day of a sale that is"
                if match_count == 1
                else "match the product and day of sales that are"
            )
            + " already stored."
        )
        super().__init__(
            f"{self.explanation} Set the option guest_sales to repeated or additional: repeated if the file has the "
            "same sales again, and additional if it has further ones, such as another till's."
        )


def build_guest_sale_filter(time_zone: str) -> pl.Expr:
    """Return a condition for the rows, in the columns of InteractionRow, that this module is about."""
    local_time = col("time").cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(time_zone).dt.time()
    is_anonymous = (col("customer") == 0) & IS_KEYED_BY_TIME
    return is_anonymous & col("type").is_in([PURCHASE, RETURN]) & (col("time") != 0) & (local_time == pl.time())


def compute_time_offsets(
    context: WriteContext,
    local_times: LocalTimes,
    sales: pl.DataFrame,
    file_name: str,
    option: GuestSalesOption,
) -> dict[int, int]:
    """Return the microseconds to add to each day's `sales`. Raises AmbiguousGuestSalesError."""
    incoming: dict[int, Sales] = defaultdict(Counter)
    for day, *sale, count in sales.group_by("time", "type", "product", "quantity").len().iter_rows():
        incoming[day][tuple(sale)] = count
    stored = _select_stored_sales(context, local_times, min(incoming), max(incoming))
    days = sorted(incoming.keys() & stored.keys())
    stored_products = {(day, sale[:2]) for day in days for source in stored[day].values() for sale in source}
    match_count = sum(
        count for day in days for sale, count in incoming[day].items() if (day, sale[:2]) in stored_products
    )
    if not match_count:
        return {}

    def rank_source(day: int, offset: int) -> tuple[bool, int, int]:
        return incoming[day] == stored[day][offset], (incoming[day] & stored[day][offset]).total(), -offset

    best_offsets = {day: max(stored[day], key=lambda offset: rank_source(day, offset)) for day in days}
    pairs = [(incoming[day], stored[day][offset]) for day, offset in best_offsets.items()]
    if option == "repeated" or (option is None and _is_overlap(pairs)):
        return best_offsets
    if option == "additional":
        return {day: max(stored[day]) + 1 for day in days}
    raise AmbiguousGuestSalesError(file_name, match_count)


def _is_overlap(pairs: list[tuple[Sales, Sales]]) -> bool:
    """Return whether the (incoming, stored) sales of consecutive days match closely enough to be the same sales."""
    matched_count = sum((incoming & stored).total() for incoming, stored in pairs)
    # Either export may hold only a part of the first or the last day that they share.
    sizes = [sorted((incoming.total(), stored.total())) for incoming, stored in pairs]
    expected_count = sum(size[0 if index in (0, len(sizes) - 1) else 1] for index, size in enumerate(sizes))
    return matched_count >= max(MIN_MATCHED_ROWS, MIN_MATCHED_SHARE * expected_count)


def _select_stored_sales(
    context: WriteContext, local_times: LocalTimes, first_day: int, last_day: int
) -> dict[int, dict[int, Sales]]:
    """Return the guests' stored sales without an order, by their time in whole seconds and by the remainder."""
    rows = sql.fetch_rows(
        f"""SELECT time, insert_import_id, as_of, type, reference_id, quantity, COUNT(*) FROM shop_interaction i
        WHERE client_id = %s AND identity_id {sql.IN_ARRAY} AND order_key = 0 AND time BETWEEN %s AND %s
        AND type IN ({PURCHASE}, {RETURN}) AND event_id IS NULL AND {IS_VISIBLE} GROUP BY 1, 2, 3, 4, 5, 6""",
        *(context.client_id, sql.encode_array(get_customer_identities(context, {0}))),
        *(
            first_day - MAX_ZONE_DIFFERENCE,
            last_day + MAX_ZONE_DIFFERENCE,
            context.visible_import_id,
            context.visible_import_id,
        ),
    )
    products = get_reference_products(context, {row[4] for row in rows})
    sales: dict[int, dict[int, Sales]] = defaultdict(lambda: defaultdict(Counter))
    for time, import_id, as_of, event_type, reference_key, quantity, count in rows:
        time = local_times.reinterpret_time(time, import_id, as_of)
        sales[time - time % SECOND][time % SECOND][event_type, products[reference_key], quantity] += count
    return sales
