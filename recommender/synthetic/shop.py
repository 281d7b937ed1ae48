"""A generated shop, as the event and product tables that a real shop would export."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from scipy import sparse

from recommender.synthetic.catalogue import COLLECTION_SIZE, SyntheticCatalogue
from recommender.synthetic.orders import SECONDS_PER_DAY, OrderLines, add_reorders, sample_order_lines

# The counts of customers, products and interactions of the two shops in Hietala (2015) whose data is not public.
THESIS_DATASET_SIZES = {"alpha": (100_002, 219_767, 904_201), "alpha2": (75_007, 345_674, 1_945_115)}

# More lines are sampled than requested, since duplicates within an order are dropped.
OVERSAMPLING_FACTOR = 1.3


@dataclass(frozen=True)
class Shop:
    """The tables of a generated shop, and the ground truth that they were sampled from."""

    events: pl.DataFrame
    products: pl.DataFrame
    customer_ids: pl.Series
    customer_groups: np.ndarray  # the primary taste group of each of `customer_ids`
    product_groups: np.ndarray  # the taste group of each row of `products`
    lines: OrderLines  # the purchases, as indices

    def matrix(self) -> sparse.csr_array:
        """Return the binary purchase matrix, `customer_ids` × `products`, without guests."""
        lines = self.lines[self.lines.customer >= 0]
        shape = len(self.customer_ids), len(self.products)
        counts = sparse.csr_array((np.ones(len(lines.order), np.float32), (lines.customer, lines.product)), shape)
        return counts.sign()


def generate(
    customers: int = 2_000,
    products: int = 400,
    purchases: int = 30_000,
    *,
    seed: int = 0,
    group_count: int = 8,
    days: int = 548,
    end: date = date(2025, 11, 30),
    guest_share: float = 0.12,
    reorder_share: float = 0.2,
    return_share: float = 0.015,
    all_sold: bool = False,
) -> Shop:
    """Return a shop with `group_count` taste groups and `days` days of orders, up to and including `end`.

    `purchases` counts order lines; a catalogue too small to fill the orders gives fewer. `guest_share` is the share of
    orders without a customer, `reorder_share` the share of lines that reorder a consumable (at 0, no customer buys a
    product twice) and `return_share` the share that are returned. With `all_sold`, every product sells at least once.
    """
    if min(customers, products, purchases, group_count, days) < 1:
        raise ValueError("customers, products, purchases, group_count and days must each be at least 1.")
    rng = np.random.default_rng(seed)
    group_count = min(group_count, -(-products // COLLECTION_SIZE))
    opening_date = np.datetime64(end) - np.timedelta64(days - 1, "D")
    dates = opening_date + np.arange(days).astype("timedelta64[D]")
    month_by_day = 0.5 + (dates - dates.astype("datetime64[Y]")).astype(int) / 30.5
    catalogue = SyntheticCatalogue.sample_products(products, group_count, days, rng)
    customer_tastes = rng.integers(0, group_count, (customers, 2))
    line_count = int(purchases * OVERSAMPLING_FACTOR) + 20
    lines = sample_order_lines(line_count, customer_tastes, catalogue, month_by_day, guest_share, rng)
    add_reorders(lines, catalogue.is_consumable, reorder_share, rng)
    if all_sold:
        _assign_lines_to_unsold_products(lines, catalogue, rng)
    lines = _subsample_lines(lines, purchases, reorder_share > 0, rng)
    product_table = catalogue.build_product_table(opening_date, rng)
    customer_ids = pl.select(customer_id=pl.format("C{}", pl.int_range(customers) + 10_001)).to_series()
    event_table = _build_event_table(lines, customer_ids, product_table, opening_date, days, return_share, rng)
    return Shop(event_table, product_table, customer_ids, customer_tastes[:, 0], catalogue.group, lines)


def generate_thesis_shop(name: str, seed: int = 0) -> Shop:
    """Return a shop of exactly the size of the thesis's dataset `name`: "alpha" or "alpha2"."""
    sizes = THESIS_DATASET_SIZES[name]
    return generate(*sizes, seed=seed, group_count=200, guest_share=0, reorder_share=0, return_share=0, all_sold=True)


def _is_first_occurrence(values: np.ndarray) -> np.ndarray:
    return pl.Series(values).is_first_distinct().to_numpy()


def _assign_lines_to_unsold_products(
    lines: OrderLines, catalogue: SyntheticCatalogue, rng: np.random.Generator
) -> None:
    """In place, give each unsold product a line of a product that has several, and move its launch before that line."""
    unsold = np.flatnonzero(np.bincount(lines.product, minlength=len(catalogue.launch_day)) == 0)
    repeat_rows = np.flatnonzero(~_is_first_occurrence(lines.product))
    rows = np.sort(rng.permutation(repeat_rows)[: len(unsold)])
    unsold = rng.permutation(unsold)[: len(rows)]
    unsold = unsold[np.argsort(catalogue.launch_day[unsold], kind="stable")]
    lines.product[rows] = unsold
    catalogue.launch_day[unsold] = np.minimum(catalogue.launch_day[unsold], lines.time[rows] // SECONDS_PER_DAY)


def _subsample_lines(lines: OrderLines, line_count: int, allow_reorders: bool, rng: np.random.Generator) -> OrderLines:
    """Return at most `line_count` of `lines`, preferring the first line of each customer and product.

    Duplicate products are dropped within each order or, unless `allow_reorders`, within each customer.
    """
    scopes = lines.order if allow_reorders else np.where(lines.customer < 0, -1 - lines.order, lines.customer)
    lines = lines[_is_first_occurrence((scopes.astype(np.int64) << 32) + lines.product)]
    if len(lines.order) <= line_count:
        return lines
    is_preferred = _is_first_occurrence(lines.customer) | _is_first_occurrence(lines.product)
    sort_keys = rng.random(len(lines.order)) - is_preferred
    return lines[sort_keys < np.partition(sort_keys, line_count)[line_count]]


def _build_event_table(
    lines: OrderLines,
    customer_ids: pl.Series,
    products: pl.DataFrame,
    opening_date: np.datetime64,
    day_count: int,
    return_share: float,
    rng: np.random.Generator,
) -> pl.DataFrame:
    """Return a purchase event for each of `lines` and a return for about `return_share` of them, sorted by time."""
    line_count = len(lines.order)
    returned_rows = np.flatnonzero(rng.random(line_count) < return_share)
    return_delays = rng.integers(2 * SECONDS_PER_DAY, 14 * SECONDS_PER_DAY, len(returned_rows))
    return_times = lines.time[returned_rows] + return_delays
    is_before_end = return_times < day_count * SECONDS_PER_DAY
    times = np.append(lines.time, return_times[is_before_end])
    time_order = np.argsort(times, kind="stable")
    source_rows = np.append(np.arange(line_count), returned_rows[is_before_end])[time_order]
    event_lines = lines[source_rows]
    return pl.DataFrame(
        {
            "type": pl.Series(["purchase", "return"])[(time_order >= line_count).astype(np.uint32)],
            "customer_id": customer_ids.gather(pl.Series(event_lines.customer).replace(-1, None)),
            "product_id": products["product_id"][event_lines.product],
            "order_id": pl.Series(event_lines.order + 100_001).cast(pl.String),
            "quantity": rng.geometric(0.75, line_count)[source_rows].astype(float),
            "price": products["price"][event_lines.product],
            "currency": products["currency"][event_lines.product],
            "timestamp": (opening_date + times[time_order].astype("timedelta64[s]")).astype("datetime64[us]"),
        }
    ).with_columns(pl.col("timestamp").dt.replace_time_zone("UTC"))
