"""Applies the pending changes of a WriteContext to the customers of stored aliases and identities."""

from collections.abc import Collection

from django.db.models import Max

from comordo.core.db import write_transaction
from comordo.shop import sql
from comordo.shop.identity.graph import IdentityGraph
from comordo.shop.identity.identifiers import ERASED
from comordo.shop.identity.resolution import UNCOMMITTED, IdentityResolver
from comordo.shop.models import CustomerIdentity
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.write_context import IdentityChanges, WriteContext

_SELECT_ALIAS_KEYS = f"SELECT {', '.join(ALIAS_COLUMNS)} FROM shop_customeridentity"


def apply_identity_changes(context: WriteContext) -> set[int]:
    """Write and clear `context.identity_changes`, and return the customers to delete. Call it inside a transaction."""
    changes, context.identity_changes = context.identity_changes, IdentityChanges()
    where_pk = f"WHERE id = %s AND {context.client_filter}"
    sql.execute_many(
        f"UPDATE shop_customeralias SET customer_id = %s, is_primary = %s {where_pk} AND kind <> {ERASED}",
        [(*state, key) for key, state in changes.aliases.items()],
    )
    # The erasure job finds a customer by its erased aliases, so one that was erased meanwhile follows its merge too.
    sql.execute_many(
        f"UPDATE shop_customeralias SET customer_id = %s {where_pk} AND kind = {ERASED}",
        [(customer, key) for key, (customer, _) in changes.aliases.items() if customer != NO_CUSTOMER],
    )
    sql.execute_many(
        f"UPDATE shop_customeridentity SET customer_id = %s {where_pk}",
        [(customer, key) for key, customer in changes.identities.items()],
    )
    sql.execute_many(
        f"""UPDATE shop_customer
        SET insert_import_id = COALESCE(
            (SELECT insert_import_id FROM shop_customeralias WHERE id = %s), insert_import_id
        ) {where_pk} AND insert_import_id = {UNCOMMITTED}""",
        [(key, customer) for key, (customer, is_primary) in changes.aliases.items() if is_primary],
    )
    return changes.obsolete_customers


def delete_customers(context: WriteContext, customer_keys: Collection[int]) -> None:
    """Delete the Customer rows `customer_keys`, which no alias or identity may point at."""
    if customer_keys:
        statement = f"DELETE FROM shop_customer WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
        sql.execute_sql(statement, sql.encode_array(customer_keys))


def resolve_stored_aliases(
    context: WriteContext, alias_keys: Collection[int], known_placeholders: Collection[int] = ()
) -> None:
    """Resolve `alias_keys` from scratch, except for `known_placeholders`. Call it inside a transaction."""
    graph = IdentityGraph(context)
    graph.load_aliases(alias_keys)
    aliases = [alias for alias in graph.aliases.values() if alias.insert_import_id <= context.visible_import_id]
    resolver = IdentityResolver(graph)
    resolver.resolve_aliases(aliases, recheck={alias.pk for alias in aliases if alias.pk not in known_placeholders})
    resolver.save_nodes()


def resolve_without_later_imports(context: WriteContext) -> None:
    """Record the changes that follow from hiding the identities of the imports that `context` does not see."""
    rows = sql.fetch_rows(
        f"{_SELECT_ALIAS_KEYS} WHERE client_id = %s AND insert_import_id > %s",
        context.client_id,
        context.committed_import_id,
    )
    for slot in range(len(ALIAS_COLUMNS)):
        for alias_keys in sql.iter_batches(sorted({row[slot] for row in rows if row[slot]})):
            with write_transaction(context.client_id):
                resolve_stored_aliases(context, alias_keys)


class ConcurrentIdentities:
    """Tracks the identities that the API adds during an import or an undo, and resolves for its own view only."""

    def __init__(self, context: WriteContext) -> None:
        self.context = context
        self._last_key = self._get_last_key()
        query = f"SELECT id FROM shop_customeralias WHERE customer_id = {NO_CUSTOMER} AND {context.client_filter}"
        # An import must leave placeholder aliases as they are. An undo may make them ordinary identifiers again.
        self._placeholders = set() if context.is_api_write else {key for (key,) in sql.fetch_rows(query)}

    def resolve_new_identities(self) -> None:
        """Resolve the aliases of the API's identities since the last call, for the context's view."""
        with write_transaction(self.context.client_id):
            last_key = self._get_last_key()
        condition = f"id > %s AND id <= %s AND insert_import_id = 0 AND {self.context.client_filter}"
        rows = sql.fetch_rows(f"{_SELECT_ALIAS_KEYS} WHERE {condition}", self._last_key, last_key)
        self._last_key = last_key
        for batch in sql.iter_batches(rows):
            with write_transaction(self.context.client_id):
                resolve_stored_aliases(self.context, {key for row in batch for key in row if key}, self._placeholders)

    def commit_changes(self) -> bool:
        """Apply the context's identity changes, and return whether the API added to them. Call it in a transaction."""
        changes = self.context.identity_changes
        planned_customers = dict(changes.identities) if self._get_last_key() > self._last_key else changes.identities
        self.resolve_new_identities()
        delete_customers(self.context, apply_identity_changes(self.context))
        return planned_customers is not changes.identities and planned_customers != changes.identities

    def _get_last_key(self) -> int:
        """Return the highest identity key of any client. Identities that are created later have higher keys."""
        return CustomerIdentity._base_manager.aggregate(key=Max("pk", default=0))["key"]
