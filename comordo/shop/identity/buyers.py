"""Compares the buyers of two versions of an order."""

from collections.abc import Iterable
from typing import NamedTuple

from comordo.shop import sql
from comordo.shop.identity.graph import IdentityGraph
from comordo.shop.identity.identifiers import ID_SLOT, VISITOR_SLOT, Identifier, Identifiers
from comordo.shop.identity.placeholders import is_reserved
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.write_context import WriteContext

UNKNOWN_CUSTOMER = -1


class Buyer(NamedTuple):
    customer: int
    identifiers: Identifiers  # with None in place of each placeholder

    @property
    def first_slot(self) -> int:
        return next((slot for slot, identifier in enumerate(self.identifiers) if identifier), len(self.identifiers))

    def is_same_customer(self, other: "Buyer") -> bool:
        return self.customer == other.customer > NO_CUSTOMER

    def conflicts_with(self, other: "Buyer") -> bool:
        """Return whether the identifiers show two different people. An id and an address alone do not."""
        if self.is_same_customer(other):
            return False
        for slot in range(ID_SLOT, VISITOR_SLOT):
            if self.identifiers[slot] and other.identifiers[slot]:
                return self.identifiers[slot] != other.identifiers[slot]
        return False

    def replaces_buyer(self, older: "Buyer") -> bool:
        """Return whether this buyer takes an order over from `older`: it contradicts or extends that one."""
        if self.conflicts_with(older):
            return True
        return self.first_slot <= older.first_slot and not set(self.identifiers) <= {None, *older.identifiers}


GUEST = Buyer(NO_CUSTOMER, (None,) * len(ALIAS_COLUMNS))


class BuyerCache:
    """Loads buyers as `context` sees them. Use it within one transaction."""

    def __init__(self, context: WriteContext) -> None:
        self._graph = IdentityGraph(context)
        self._buyers = {0: GUEST}

    def load_buyers(self, identity_keys: Iterable[int]) -> None:
        if missing_keys := set(identity_keys) - self._buyers.keys():
            query = f"""SELECT id, {", ".join(ALIAS_COLUMNS)} FROM shop_customeridentity
                WHERE id {sql.IN_ARRAY} AND {self._graph.context.client_filter}"""
            rows = sql.fetch_rows(query, sql.encode_array(missing_keys))
            self._graph.load_aliases(key for row in rows for key in row[1:])
            self._buyers |= dict.fromkeys(missing_keys, GUEST)
            for identity_key, *alias_keys in rows:
                aliases = [self._graph.aliases.get(key) for key in alias_keys]
                self._buyers[identity_key] = _create_buyer(
                    [(alias.identifier, alias.customer) if alias else None for alias in aliases]
                )

    def get_buyer(self, identity_key: int) -> Buyer:
        if identity_key not in self._buyers:
            self.load_buyers([identity_key])
        return self._buyers[identity_key]

    def combine_buyers(self, buyer: Buyer, other: Buyer) -> Identifiers | None:
        """Return the identifiers of two buyers of one order together, if that links two customers into one."""
        buyer, other = sorted((buyer, other), key=lambda candidate: candidate.first_slot)
        if buyer.first_slot == other.first_slot or other.customer in (NO_CUSTOMER, buyer.customer):
            return None
        identifier = other.identifiers[other.first_slot]
        if buyer.conflicts_with(other) or identifier is None or buyer.identifiers[other.first_slot]:
            return None
        if not self._graph.find_aliases([identifier])[identifier].is_primary:
            return None  # it belongs to a third customer
        return tuple(first or second for first, second in zip(buyer.identifiers, other.identifiers, strict=True))

    def find_buyer(self, identifiers: Identifiers) -> Buyer:
        """Return the buyer for `identifiers` without registering them."""
        usable = {identifier for identifier in identifiers if identifier and not is_reserved(identifier)}
        customers = dict.fromkeys(usable, UNKNOWN_CUSTOMER)
        customers |= {identifier: alias.customer for identifier, alias in self._graph.find_aliases(usable).items()}
        return _create_buyer(
            [
                (identifier, customers[identifier]) if identifier and identifier in usable else None
                for identifier in identifiers
            ]
        )


def _create_buyer(slots: list[tuple[Identifier, int] | None]) -> Buyer:
    slots = [slot if slot and slot[1] != NO_CUSTOMER else None for slot in slots]
    customer = next((slot[1] for slot in slots if slot), NO_CUSTOMER)
    return Buyer(customer, tuple(slot[0] if slot else None for slot in slots))
