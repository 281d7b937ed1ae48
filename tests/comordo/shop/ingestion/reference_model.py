"""A reference implementation of the rules for customers, orders and revenue. It shares no code with the product.

The state is a function of a log of batches and erasures, so undoing an import is deleting its entry.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    type: str  # "purchase", "return" or "cancel"
    number: str
    day: int  # a number's orders are at least ten days apart, and an order's returns follow within nine
    buyer: tuple[str | None, str | None]  # the customer id and the e-mail address
    sku: str
    quantity: int = 1
    price: int | None = None


class Batch(NamedTuple):
    rows: list[Row]
    exported_at: int  # a sequence number


class Erasure(NamedTuple):
    buyers: set
    identifiers: set
    orders: set


class Line(NamedTuple):
    buyer: tuple
    quantity: int
    price: int | None
    exported_at: int


@dataclass
class ReferenceShop:
    first_days: dict = field(default_factory=dict)  # by buyer, in order of arrival
    orders: dict = field(default_factory=lambda: defaultdict(dict))  # (number, day) → SKU → Line
    returns: dict = field(default_factory=dict)  # (number, day, SKU) → Line
    cancelled: set = field(default_factory=set)
    erased_identifiers: set = field(default_factory=set)
    erased_orders: set = field(default_factory=set)
    placeholders: set = field(default_factory=set)

    def find_customer(self, buyer):
        """Return the customer's strongest identifier, or None for a guest."""
        shop_id, email = (None if text in self.placeholders else text for text in buyer)
        if shop_id or not email:
            return shop_id
        ids = [
            (day, index, other[0]) for index, (other, day) in enumerate(self.first_days.items()) if other[1] == email
        ]
        return max((entry for entry in ids if entry[2] not in (None, *self.placeholders)), default=(0, 0, email))[2]

    def add_batch(self, rows, exported_at):
        placeholders = self.placeholders | find_placeholders({row.buyer for row in rows})
        rows = [row for row in rows if not self.is_erased(row, placeholders)]
        for row in rows:
            if row.type == "cancel":
                self.cancelled.add((row.number, row.day))
            else:
                self.first_days[row.buyer] = min(row.day, self.first_days.get(row.buyer, row.day))
        self.placeholders |= find_placeholders(self.first_days)
        purchases, returns = defaultdict(Counter), Counter()
        for row in rows:
            if row.type == "purchase":
                purchases[row.number, row.day, row.buyer][row.sku, row.price] += row.quantity
            elif row.type == "return":
                returns[row._replace(quantity=0)] += row.quantity
        for (number, day, buyer), quantities in purchases.items():
            self.update_order(self.orders[number, day], buyer, quantities, exported_at)
        for row, quantity in returns.items():
            self.returns[row.number, row.day, row.sku] = Line(row.buyer, quantity, row.price, exported_at)

    def is_erased(self, row, placeholders):
        identifier = next((text for text in row.buyer if text and text not in placeholders), None)
        return identifier in self.erased_identifiers or (row.number, row.day // 10 * 10) in self.erased_orders

    def update_order(self, lines, buyer, quantities, exported_at):
        newest = max(
            (line for line in lines.values() if line.quantity), key=lambda line: line.exported_at, default=None
        )
        if newest and newest.exported_at > exported_at:
            buyer = newest.buyer
        for (sku, price), quantity in quantities.items():
            if sku not in lines or lines[sku].exported_at <= exported_at:
                lines[sku] = Line(buyer, quantity, price, exported_at)
        lines.update({sku: line._replace(buyer=buyer) for sku, line in lines.items()})

    def plan_erasure(self, customer):
        buyers = {buyer for buyer in self.first_days if self.find_customer(buyer) == customer}
        texts = {text for buyer in buyers for text in buyer if text}
        identifiers = {text for text in texts if customer in (text, self.find_customer((None, text)))}
        orders = {key for key, lines in self.orders.items() if any(line.buyer in buyers for line in lines.values())}
        return Erasure(buyers, identifiers, orders)

    def erase_customer(self, erasure):
        self.erased_identifiers |= erasure.identifiers
        self.erased_orders |= erasure.orders
        self.returns = {
            key: line for key, line in self.returns.items() if self.link_return(key, line).buyer not in erasure.buyers
        }
        self.first_days = {buyer: day for buyer, day in self.first_days.items() if buyer not in erasure.buyers}
        for lines in self.orders.values():
            for sku in [sku for sku, line in lines.items() if line.buyer in erasure.buyers]:
                del lines[sku]

    def list_purchases(self):
        for key, lines in self.orders.items():
            yield from ((key, sku, line) for sku, line in lines.items() if line.quantity and key not in self.cancelled)

    def link_return(self, key, line):
        """Return `line` with the buyer of its order."""
        number, day, _ = key
        buyers = [purchase.buyer for order, _, purchase in self.list_purchases() if order == (number, day // 10 * 10)]
        return line._replace(buyer=buyers[0]) if buyers else line

    def list_returns(self):
        for key, line in self.returns.items():
            if (key[0], key[1] // 10 * 10) not in self.cancelled:
                yield key, key[2], self.link_return(key, line)


def find_placeholders(buyers):
    emails, ids = defaultdict(set), defaultdict(set)
    for shop_id, email in buyers:
        if shop_id and email:
            emails[shop_id].add(email)
            ids[email] |= {shop_id} - {"0"}
    shared_ids = {shop_id for shop_id in emails if shop_id == "0" or len(emails[shop_id]) > 4}
    return shared_ids | {email for email in ids if len(ids[email]) > 3}


def replay_log(log):
    shop = ReferenceShop()
    for entry in log:
        if isinstance(entry, Erasure):
            shop.erase_customer(entry)
        else:
            shop.add_batch(*entry)
    return shop
