"""Derives the customer of each alias and identity.

Each alias has at most one parent, which has a higher precedence and shared an event with it. An alias without a parent
is the primary alias of a customer. A shop id has no parent, so two shop ids are never one customer.
"""

from collections.abc import Collection, Iterable

from comordo.shop import sql
from comordo.shop.identity import placeholders
from comordo.shop.identity.graph import FIRST_UNSAVED_KEY, AliasNode, IdentityGraph, IdentityNode
from comordo.shop.identity.identifiers import EMAIL, ERASED, ID, PHONE, VISITOR
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER

# The `insert_import_id` of a customer that is created for a stored alias, which hides it until the changes are applied.
UNCOMMITTED = 1 << 62

_KINDS_BY_PRECEDENCE = (ID, EMAIL, PHONE, VISITOR)


class IdentityResolver:
    """Updates the nodes of `graph`. `save_nodes` inserts the new rows, and records other changes in the context."""

    def __init__(self, graph: IdentityGraph) -> None:
        self.graph = graph
        self._changed_aliases: set[AliasNode] = set()
        self._affected_identities: set[IdentityNode] = set()
        self._new_customers: dict[int, AliasNode] = {}

    def resolve_aliases(self, aliases: Iterable[AliasNode], recheck: Collection[int] = ()) -> None:
        """Resolve `aliases`, and then every alias whose parent has changed.

        A placeholder stays one without a look at its identities, which may be many, unless its key is in `recheck`.
        The dependants of a rechecked alias are resolved even if its own state is unchanged.
        """
        pending: dict[int, set[AliasNode]] = {kind: set() for kind in (*_KINDS_BY_PRECEDENCE, ERASED)}
        for alias in aliases:
            pending[alias.kind].add(alias)
        recheck = set(recheck)
        while kinds := [kind for kind in _KINDS_BY_PRECEDENCE if pending[kind]]:
            batch = [alias for alias in pending[kinds[0]] if not alias.is_placeholder or alias.pk in recheck]
            pending[kinds[0]] = set()
            for dependant in self._resolve_batch(batch, recheck):
                pending[dependant.kind].add(dependant)
            recheck -= {alias.pk for alias in batch}

    def save_nodes(self) -> None:
        """Insert the unsaved nodes, and give them their real keys."""
        graph, changes = self.graph, self.graph.context.identity_changes
        new_identities = [identity for identity in graph.identities.values() if identity.pk >= FIRST_UNSAVED_KEY]
        new_aliases = [alias for alias in graph.aliases.values() if alias.pk >= FIRST_UNSAVED_KEY]
        customer_keys = self._insert_customers()
        for alias in self._changed_aliases:
            alias.customer = customer_keys.get(alias.customer, alias.customer)
            if alias.pk < FIRST_UNSAVED_KEY:
                changes.aliases[alias.pk] = alias.customer, alias.is_primary
        for identity in self._affected_identities.union(new_identities):
            owner = graph.get_first_alias(identity.alias_keys)
            customer = owner.customer if owner else NO_CUSTOMER
            if customer != identity.customer and identity.pk < FIRST_UNSAVED_KEY:
                changes.identities[identity.pk] = customer
            identity.customer = customer

        constants = {"client_id": graph.context.client_id, "insert_import_id": graph.context.import_id}
        columns = ["kind", "text", "customer_id", "is_primary", "last_public_event"]
        rows = [
            (alias.kind, alias.text, alias.customer, alias.is_primary, alias.last_public_event) for alias in new_aliases
        ]
        saved_keys = sql.insert_rows("shop_customeralias", columns, rows, **constants)
        alias_keys: dict[int | None, int] = {alias.pk: key for alias, key in zip(new_aliases, saved_keys, strict=True)}
        columns = ["customer_id", "first_seen", *ALIAS_COLUMNS]
        values = [
            (identity.customer, identity.first_seen, *[alias_keys.get(key, key) for key in identity.alias_keys])
            for identity in new_identities
        ]
        saved_keys = sql.insert_rows("shop_customeridentity", columns, values, **constants)
        for identity, key in zip(new_identities, saved_keys, strict=True):
            identity.pk = key

    def _resolve_batch(self, batch: list[AliasNode], recheck: Collection[int]) -> list[AliasNode]:
        """Resolve aliases of one kind, and return the aliases that depend on those that changed."""
        graph = self.graph
        graph.load_identities(batch)
        graph.load_aliases(
            key
            for alias in batch
            for identity in graph.get_identities(alias)
            for key in identity.alias_keys[: identity.alias_keys.index(alias.pk)]
        )
        dependant_keys: list[int | None] = []
        for alias in sorted(batch, key=lambda alias: (not self._is_shop_id(alias), alias.pk)):
            if self._resolve_alias(alias) or alias.pk in recheck:
                for identity in graph.get_identities(alias):
                    self._affected_identities.add(identity)
                    dependant_keys += identity.alias_keys[identity.alias_keys.index(alias.pk) + 1 :]
        graph.load_aliases(dependant_keys)
        # An address that serves as a shop id depends on no other address, so dependencies cannot form a cycle.
        resolved = {alias.pk for alias in batch}
        return [graph.aliases[key] for key in dependant_keys if key and key not in resolved]

    def _resolve_alias(self, alias: AliasNode) -> bool:
        """Set the customer of `alias`, and return whether its state changed."""
        if self._is_placeholder(alias):
            state = NO_CUSTOMER, False
        elif parent := self._select_parent(alias):
            state = parent.customer, False
        elif alias.is_primary:
            return False
        else:
            state = next(self.graph.unsaved_keys), True
            self._new_customers[state[0]] = alias
        if state == (alias.customer, alias.is_primary):
            return False
        if alias.is_primary:
            self.graph.context.identity_changes.obsolete_customers.add(alias.customer)
        alias.customer, alias.is_primary = state
        self._changed_aliases.add(alias)
        return True

    def _is_placeholder(self, alias: AliasNode) -> bool:
        combinations = (identity.alias_keys for identity in self.graph.get_identities(alias))
        return placeholders.is_placeholder(
            alias.identifier, combinations, lambda key: self.graph.aliases[key].identifier
        )

    def _is_shop_id(self, alias: AliasNode) -> bool:
        identities = self.graph.get_identities(alias)
        return alias.kind == ID or (
            alias.kind == EMAIL and any(identity.alias_keys[0] == alias.pk for identity in identities)
        )

    def _select_parent(self, alias: AliasNode) -> AliasNode | None:
        """Return a visitor's first owner, and for an address or a phone number the owner that was seen with it last."""
        if alias.kind == ID:
            return None
        is_shop_id = self._is_shop_id(alias)
        first_observations: dict[AliasNode, tuple[int, int]] = {}
        for identity in self.graph.get_identities(alias):
            owner = self.graph.get_first_alias(identity.alias_keys[: identity.alias_keys.index(alias.pk)])
            if owner and (owner.kind == ID or not is_shop_id):
                observation = (0 if alias.kind == VISITOR else identity.first_seen), identity.pk
                first_observations[owner] = min(observation, first_observations.get(owner, observation))
        select = min if alias.kind == VISITOR else max
        return select(first_observations, key=first_observations.__getitem__) if first_observations else None

    def _insert_customers(self) -> dict[int, int]:
        """Insert the new customers, and return their real keys by their unsaved keys."""
        context = self.graph.context
        customers = {key: alias for key, alias in self._new_customers.items() if alias.customer == key}
        context.identity_changes.obsolete_customers -= self._new_customers.keys()
        rows = [
            (alias.text, alias.kind == VISITOR, context.import_id if alias.pk >= FIRST_UNSAVED_KEY else UNCOMMITTED)
            for alias in customers.values()
        ]
        keys = sql.insert_rows(
            "shop_customer", ["customer_id", "is_visitor", "insert_import_id"], rows, client_id=context.client_id
        )
        return dict(zip(customers, keys, strict=True))
