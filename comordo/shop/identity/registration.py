"""Finds or creates the identities of incoming events."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from comordo.shop import sql, times
from comordo.shop.identity.graph import FIRST_UNSAVED_KEY, AliasNode, IdentityGraph, IdentityNode
from comordo.shop.identity.identifiers import VISITOR, VISITOR_SLOT, Identifier, Identifiers
from comordo.shop.identity.resolution import IdentityResolver
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.write_context import WriteContext

# Past this many identities of one customer id or address, further visitor ids are left off its events.
MAX_IDENTITIES_PER_ALIAS = 10_000

IS_PUBLIC_GUEST = f"customer_id = {NO_CUSTOMER} AND " + " AND ".join(f"{name} IS NULL" for name in ALIAS_COLUMNS)


class IdentityObservation(NamedTuple):
    """A combination of identifiers, and the time of its earliest event in a file or batch."""

    identifiers: Identifiers  # at least one is not None
    time: int


def register_identities(
    context: WriteContext, observations: Sequence[IdentityObservation], *, is_public: bool = False
) -> list[int]:
    """Return the key of an identity for each of `observations`. Call it inside a transaction.

    Changes to the customers of stored rows are recorded in `context.identity_changes`. New visitors expire if
    `is_public` is set.
    """
    graph = IdentityGraph(context)
    identifiers = dict.fromkeys(
        filter(None, (identifier for observation in observations for identifier in observation.identifiers))
    )
    aliases = graph.find_aliases(identifiers)
    # These were resolved with identities that this context cannot see.
    uncommitted_keys = {alias.pk for alias in aliases.values() if alias.insert_import_id > context.visible_import_id}
    _detach_aliases(context, [alias for alias in aliases.values() if context.must_detach(alias.insert_import_id)])
    aliases |= {identifier: graph.add_alias(identifier) for identifier in identifiers if identifier not in aliases}
    _update_visitor_expiry(context, aliases, is_public)

    combinations = [
        tuple([identifier and aliases[identifier].pk for identifier in observation.identifiers])
        for observation in observations
    ]
    graph.load_identities(alias for alias in aliases.values() if not alias.is_placeholder)
    if any(graph.get_first_alias(alias_keys) is None for alias_keys in combinations):
        graph.load_guest_identities()
    # An API write must outlive the undoing of an import, so it reuses none of that import's identities.
    reusable: dict[tuple[int | None, ...], list[IdentityNode]] = {}
    for identity in sorted(graph.identities.values(), key=lambda identity: identity.pk):
        if not context.must_detach(identity.insert_import_id):
            reusable.setdefault(identity.alias_keys, []).append(identity)

    identities = [
        _find_or_add_identity(graph, reusable, alias_keys, observation.time)
        for alias_keys, observation in zip(combinations, observations, strict=True)
    ]
    linked_keys = {
        key for identity in identities if identity.pk >= FIRST_UNSAVED_KEY for key in identity.alias_keys if key
    }
    for alias in aliases.values():
        if alias.pk >= FIRST_UNSAVED_KEY and alias.pk not in linked_keys:
            del graph.aliases[alias.pk]  # a visitor past the limit
    resolver = IdentityResolver(graph)
    resolver.resolve_aliases([graph.aliases[key] for key in linked_keys | uncommitted_keys], recheck=uncommitted_keys)
    resolver.save_nodes()
    context.identity_changes.placeholders |= {alias.identifier for alias in aliases.values() if alias.is_placeholder}
    return [identity.pk for identity in identities]


def get_public_guest_identity(client_id: int) -> int:
    """Return the identity of the public key's events that have no usable identifier, which lets them expire."""
    query = f"SELECT id FROM shop_customeridentity WHERE {IS_PUBLIC_GUEST} AND client_id + 0 = %s"
    if rows := sql.fetch_rows(query, client_id):
        return rows[0][0]
    columns = ["customer_id", "first_seen"]
    return sql.insert_rows(
        "shop_customeridentity", columns, [(NO_CUSTOMER, 0)], client_id=client_id, insert_import_id=0
    )[0]


def detach_identities(context: WriteContext, identity_keys: Collection[int]) -> None:
    """Keep these identities, with their aliases, if the import that created them is undone."""
    query = f"""SELECT id, insert_import_id, {", ".join(ALIAS_COLUMNS)} FROM shop_customeridentity
        WHERE id {sql.IN_ARRAY} AND {context.client_filter}"""
    rows = [row for row in sql.fetch_rows(query, sql.encode_array(identity_keys)) if context.must_detach(row[1])]
    context.detach_from_import("shop_customeridentity", [row[0] for row in rows])
    graph = IdentityGraph(context)
    graph.load_aliases(key for row in rows for key in row[2:])
    _detach_aliases(context, list(graph.aliases.values()))


def _find_or_add_identity(
    graph: IdentityGraph,
    reusable: dict[tuple[int | None, ...], list[IdentityNode]],
    alias_keys: tuple[int | None, ...],
    time: int,
) -> IdentityNode:
    if alias_keys[VISITOR_SLOT] and alias_keys not in reusable:
        owner = graph.get_first_alias(alias_keys[:VISITOR_SLOT])
        if owner and len(graph.get_identities(owner)) >= MAX_IDENTITIES_PER_ALIAS:
            alias_keys = (*alias_keys[:VISITOR_SLOT], None)
    # `first_seen` selects among the owners of an address or a phone number. An earlier observation is a new row
    # rather than an update, so that undoing its import restores the earlier result.
    ignores_time = alias_keys[:VISITOR_SLOT].count(None) >= 2
    candidates = reusable.setdefault(alias_keys, [])
    for identity in candidates:
        if ignores_time or identity.first_seen <= time:
            return identity
    candidates.append(graph.add_identity(alias_keys, time))
    return candidates[-1]


def _detach_aliases(context: WriteContext, aliases: Collection[AliasNode]) -> None:
    context.detach_from_import("shop_customeralias", [alias.pk for alias in aliases])
    context.detach_from_import("shop_customer", [alias.customer for alias in aliases if alias.is_primary])


def _update_visitor_expiry(context: WriteContext, aliases: dict[Identifier, AliasNode], is_public: bool) -> None:
    """Restart the expiry period of visitors that only the public key has reported, or end it for a trusted source."""
    last_public_event = times.get_current_time() if is_public else None
    stored_keys = []
    for alias in aliases.values():
        if alias.kind == VISITOR and alias.pk >= FIRST_UNSAVED_KEY:
            alias.last_public_event = last_public_event
        elif alias.last_public_event is not None:
            stored_keys.append(alias.pk)
    if stored_keys:
        statement = f"""UPDATE shop_customeralias SET last_public_event = %s
            WHERE id {sql.IN_ARRAY} AND {context.client_filter}"""
        sql.execute_sql(statement, last_public_event, sql.encode_array(stored_keys))
