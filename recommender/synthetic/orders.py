"""The generated orders: their customers, times and products."""

from dataclasses import dataclass

import numpy as np

from recommender.synthetic.catalogue import COLLECTION_SIZE, DEMAND_PERIOD_DAYS, SyntheticCatalogue

SECONDS_PER_DAY = 86_400  # An integer, unlike that of `data.events`, since line times are integers.
MEAN_ORDER_SIZE = 3.2
# The probability that a line comes from the customer's first taste group, and from the second.
PRIMARY_TASTE_SHARE, SECONDARY_TASTE_SHARE = 0.65, 0.2
SAME_COLLECTION_SHARE = 0.45  # The probability that a line comes from the collection of its order's first line.


@dataclass(frozen=True)
class OrderLines:
    """Columns of order lines, sorted by time, with indices for orders, customers and products."""

    order: np.ndarray
    customer: np.ndarray  # -1 for a guest
    product: np.ndarray
    time: np.ndarray  # seconds since the shop opened

    def __getitem__(self, rows: np.ndarray) -> "OrderLines":
        return OrderLines(self.order[rows], self.customer[rows], self.product[rows], self.time[rows])


def sample_order_lines(
    line_count: int,
    customer_tastes: np.ndarray,
    catalogue: SyntheticCatalogue,
    month_by_day: np.ndarray,
    guest_share: float,
    rng: np.random.Generator,
) -> OrderLines:
    """Return about `line_count` lines.

    `customer_tastes` is customers × 2 taste groups, and `month_by_day` holds the fractional month of each day.
    """
    order_count = max(1, round(line_count / MEAN_ORDER_SIZE))
    customers, times = _sample_orders(order_count, len(customer_tastes), month_by_day, guest_share, rng)
    order_sizes = rng.geometric(1 / MEAN_ORDER_SIZE, order_count)
    line_orders = np.repeat(np.arange(order_count, dtype=np.int32), order_sizes)
    guest_tastes = rng.integers(0, catalogue.group.max() + 1, (order_count, 2))
    order_tastes = np.where(customers[:, None] < 0, guest_tastes, customer_tastes[customers])
    taste_draws = rng.random(len(line_orders), dtype=np.float32)
    taste_groups = order_tastes[line_orders, (taste_draws > PRIMARY_TASTE_SHARE).view(np.int8)]
    line_groups = np.where(taste_draws < PRIMARY_TASTE_SHARE + SECONDARY_TASTE_SHARE, taste_groups, -1)
    products = _sample_products(line_groups, times[line_orders] // SECONDS_PER_DAY, catalogue, month_by_day, rng)

    first_products = products[(np.cumsum(order_sizes) - order_sizes)[line_orders]]
    collection_starts = first_products - first_products % COLLECTION_SIZE
    complements = collection_starts + rng.integers(0, COLLECTION_SIZE, len(line_orders), dtype=np.int32)
    use_complement = rng.random(len(line_orders)) < SAME_COLLECTION_SHARE
    use_complement &= (products != first_products) & (complements < len(catalogue.group))
    products = np.where(use_complement, complements, products)
    return OrderLines(line_orders, customers[line_orders], products, times[line_orders])


def add_reorders(lines: OrderLines, is_consumable: np.ndarray, reorder_share: float, rng: np.random.Generator) -> None:
    """In place, change about `reorder_share` of `lines` to a consumable that the customer has bought earlier."""
    customer_order = np.argsort(lines.customer, kind="stable")
    customers, products = lines.customer[customer_order], lines.product[customer_order]
    is_consumable_line = is_consumable[products]
    # A line's candidates are the consumable lines from `starts` up to `stops`: the earlier ones of its customer.
    stops = np.cumsum(is_consumable_line) - is_consumable_line
    starts = np.maximum.accumulate(np.where(np.diff(customers, prepend=-2) != 0, stops, 0))
    rows = np.flatnonzero((stops > starts) & (customers >= 0) & (rng.random(len(customers)) < reorder_share))
    lines.product[customer_order[rows]] = products[is_consumable_line][rng.integers(starts[rows], stops[rows])]


def _sample_orders(
    order_count: int, customer_count: int, month_by_day: np.ndarray, guest_share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each order's customer and time. Traffic grows linearly, and peaks before Christmas."""
    days = np.arange(len(month_by_day))
    traffic = (1 + days / 700) * (1 + 0.7 * np.exp(6 * (np.cos((month_by_day - 11.8) * np.pi / 6) - 1)))
    order_days = np.repeat(days, rng.multinomial(order_count, traffic / traffic.sum()))
    times = np.sort(order_days * SECONDS_PER_DAY + (rng.triangular(6, 19, 24, order_count) * 3600).astype(np.int64))
    # Customers are numbered by their first order. Any other order comes from an existing customer, by activity level.
    is_guest = rng.random(order_count) < guest_share
    customer_orders = np.flatnonzero(~is_guest)
    count = len(customer_orders)
    is_first_order = np.zeros(count, bool)
    is_first_order[np.argsort(rng.random(count) * np.linspace(0.25, 1, count))[:customer_count]] = True
    is_first_order[:1] = True
    newest_customers = np.minimum(np.cumsum(is_first_order), customer_count) - 1
    cumulative_activity = np.cumsum(rng.lognormal(0, 1.0, customer_count))
    repeat_customers = np.searchsorted(cumulative_activity, rng.random(count) * cumulative_activity[newest_customers])
    customers = np.full(order_count, -1, np.int32)
    customers[customer_orders] = np.where(is_first_order, newest_customers, repeat_customers)
    return customers, times


def _sample_products(
    line_groups: np.ndarray,
    line_days: np.ndarray,
    catalogue: SyntheticCatalogue,
    month_by_day: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a product for each line, in proportion to that week's demand within its taste group (-1: all groups)."""
    products_by_group = np.argsort(catalogue.group, kind="stable")
    group_offsets = np.searchsorted(catalogue.group[products_by_group], np.arange(catalogue.group.max() + 2))
    starts, stops = np.append(group_offsets[:-1], 0), np.append(group_offsets[1:], len(products_by_group))
    products = np.empty(len(line_groups), np.int32)
    for day in range(0, len(month_by_day), DEMAND_PERIOD_DAYS):
        rows = slice(*np.searchsorted(line_days, [day, day + DEMAND_PERIOD_DAYS]))
        demand = catalogue.compute_demand(day, month_by_day[day])
        cumulative_demand = np.append(0, np.cumsum(demand[products_by_group]))
        draws = rng.uniform(cumulative_demand[starts[line_groups[rows]]], cumulative_demand[stops[line_groups[rows]]])
        products[rows] = products_by_group[np.searchsorted(cumulative_demand, draws, side="right") - 1]
    return products
