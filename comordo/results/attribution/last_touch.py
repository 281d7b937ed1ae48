"""The attribution rules: converts one customer's interactions to deltas of the daily metrics."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from comordo.results.attribution.sales import DAY, InteractionRecord, RecordInterpreter, compute_net_sales
from comordo.results.deltas import ALL_PRODUCTS, MetricDelta, sum_deltas
from comordo.results.models import ALL_PLACEMENTS, MONEY_UNITS
from comordo.results.recommendation_ids import Impression, RecommendationIdSigner
from comordo.shop.models import Interaction

CLICK = Interaction.Type.CLICK.value
TOUCH_TYPES = (Interaction.Type.VIEW.value, CLICK, Interaction.Type.CART.value)
MAX_SALE_REVENUE = 1e11  # A larger amount is a data error, and a few of them would overflow the revenue column.

Touch = tuple[int, str]  # time and placement


@dataclass(frozen=True)
class LastTouchAttributor:
    """Credits each purchase to the last list in which the customer viewed, clicked or carted the product."""

    signer: RecommendationIdSigner
    window_days: int
    interpreter: RecordInterpreter
    merged_products: Mapping[int, list[int]]  # by product key, the keys of the products merged into it

    def compute_deltas(self, records: list[InteractionRecord], *, is_single_customer: bool = True) -> list[MetricDelta]:
        """Return the clicks, orders and revenue that `records` add to the daily metrics.

        Pass `is_single_customer=False` for guests, so that one guest's click is not matched to another's purchase.
        """
        deltas: list[MetricDelta] = []
        touches_by_product: dict[int, list[Touch]] = defaultdict(list)
        counted_clicks = set()
        for record in sorted(records, key=lambda record: record.time):
            if record.type in TOUCH_TYPES and (impression := self._verify_impression(record)):
                if is_single_customer:
                    touches_by_product[record.product].append((record.time, impression.placement))
                if record.type == CLICK and (impression, record.product) not in counted_clicks:
                    counted_clicks.add((impression, record.product))
                    deltas += [
                        MetricDelta(self._get_iso_day(record), *metric_key, click_count=1)
                        for metric_key in _list_metric_keys(impression.placement, record.product)
                    ]

        days_by_order: dict[int, str] = {}
        counted_orders = set()
        for sale in compute_net_sales(records, self.interpreter, is_single_customer=is_single_customer):
            purchase = sale.purchase
            if placement := self._find_credited_placement(purchase, touches_by_product[purchase.product]):
                order = -purchase.order_key or purchase.time  # Purchases without an order id are grouped by time.
                day = days_by_order.setdefault(order, self._get_iso_day(purchase))
                is_priced = purchase.price is not None and abs(sale.revenue) < MAX_SALE_REVENUE
                revenue = round(sale.revenue * MONEY_UNITS) if is_priced else 0
                for metric_key in _list_metric_keys(placement, purchase.product):
                    deltas.append(
                        MetricDelta(
                            day,
                            *metric_key,
                            order_count=(order, metric_key) not in counted_orders,
                            revenue=revenue,
                            unpriced_count=not is_priced,
                            priced_count=is_priced,
                            currency=purchase.currency,
                        )
                    )
                    counted_orders.add((order, metric_key))
        return sum_deltas(deltas)

    def _find_credited_placement(self, purchase: InteractionRecord, touches: list[Touch]) -> str | None:
        """Return the placement of the purchase's own recommendation id, or else of the last touch in the window."""
        min_time = purchase.time - self.window_days * DAY
        if (impression := self._verify_impression(purchase)) and impression.time >= min_time:
            return impression.placement
        max_time = self.interpreter.get_latest_time(purchase)
        return next((placement for time, placement in reversed(touches) if min_time <= time <= max_time), None)

    def _verify_impression(self, record: InteractionRecord) -> Impression | None:
        """Return the impression that `record` refers to, if its id is valid and the list contained the product."""
        impression = self.signer.verify_id(record.recommendation_id) if record.recommendation_id else None
        products = record.product, *self.merged_products.get(record.product, ())
        return impression if impression and any(map(impression.has_product, products)) else None

    def _get_iso_day(self, record: InteractionRecord) -> str:
        return self.interpreter.get_day(record).isoformat()


def _list_metric_keys(placement: str, product: int) -> list[tuple[str, int]]:
    """Return the (placement, product) keys of the three metrics rows that one event counts in."""
    return [(ALL_PLACEMENTS, ALL_PRODUCTS), (placement, ALL_PRODUCTS), (placement, product)]
