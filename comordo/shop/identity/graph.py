"""The part of a client's aliases and identities that one write needs, loaded on demand."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count

from comordo.shop import sql
from comordo.shop.identity.identifiers import (
    EMAIL,
    EMAIL_SLOT,
    ERASED,
    ID,
    ID_SLOT,
    PHONE,
    PHONE_SLOT,
    VISITOR,
    VISITOR_SLOT,
    Identifier,
)
from comordo.shop.models.customers import ALIAS_COLUMNS, NO_CUSTOMER
from comordo.shop.write_context import WriteContext

# Unsaved rows have keys from here on. They sort after all stored rows, as their real keys will.
FIRST_UNSAVED_KEY = 1 << 60
UNRESOLVED = -1

_SLOTS_BY_KIND = {
    ID: [ID_SLOT],
    EMAIL: [ID_SLOT, EMAIL_SLOT],
    PHONE: [PHONE_SLOT],
    VISITOR: [VISITOR_SLOT],
    ERASED: [],
}
_SELECT_ALIASES = (
    "SELECT id, kind, text, customer_id, is_primary, insert_import_id, last_public_event FROM shop_customeralias"
)
_SELECT_IDENTITIES = (
    f"SELECT id, customer_id, first_seen, insert_import_id, {', '.join(ALIAS_COLUMNS)} FROM shop_customeridentity"
)


@dataclass(slots=True, eq=False)
class AliasNode:
    pk: int
    kind: int
    text: str
    customer: int  # NO_CUSTOMER for a placeholder
    is_primary: bool
    insert_import_id: int
    last_public_event: int | None = None

    @property
    def identifier(self) -> Identifier:
        return self.kind, self.text

    @property
    def is_placeholder(self) -> bool:
        return self.customer == NO_CUSTOMER


@dataclass(slots=True, eq=False)
class IdentityNode:
    pk: int
    customer: int
    first_seen: int
    insert_import_id: int
    alias_keys: tuple[int | None, ...]  # by slot


class IdentityGraph:
    """Caches rows as `context` sees them, with its uncommitted changes applied. Use it within one transaction."""

    def __init__(self, context: WriteContext) -> None:
        self.context = context
        self.aliases: dict[int, AliasNode] = {}
        self.identities: dict[int, IdentityNode] = {}
        self.unsaved_keys = count(FIRST_UNSAVED_KEY)
        self._identities_by_alias: dict[int, list[IdentityNode]] = defaultdict(list)
        self._aliases_with_identities: set[int] = set()

    def find_aliases(self, identifiers: Collection[Identifier]) -> dict[Identifier, AliasNode]:
        """Return the stored aliases among `identifiers`, including those of an uncommitted import."""
        texts = sql.encode_array(text for _, text in identifiers)
        rows = sql.fetch_rows(
            f"{_SELECT_ALIASES} WHERE client_id = %s AND text {sql.IN_ARRAY}", self.context.client_id, texts
        )
        return {row[1:3]: self._cache_alias(row) for row in rows if row[1:3] in identifiers}

    def load_aliases(self, keys: Iterable[int | None]) -> None:
        if missing_keys := {key for key in keys if key and key not in self.aliases}:
            query = f"{_SELECT_ALIASES} WHERE id {sql.IN_ARRAY} AND {self.context.client_filter}"
            for row in sql.fetch_rows(query, sql.encode_array(missing_keys)):
                self._cache_alias(row)

    def load_identities(self, aliases: Iterable[AliasNode]) -> None:
        """Load every identity that contains one of `aliases`."""
        keys_by_slot = defaultdict(list)
        for alias in aliases:
            if alias.pk < FIRST_UNSAVED_KEY and alias.pk not in self._aliases_with_identities:
                self._aliases_with_identities.add(alias.pk)
                for slot in _SLOTS_BY_KIND[alias.kind]:
                    keys_by_slot[slot].append(alias.pk)
        for slot, keys in keys_by_slot.items():
            self._query_identities(f"{ALIAS_COLUMNS[slot]} {sql.IN_ARRAY}", sql.encode_array(keys))

    def load_guest_identities(self) -> None:
        """Load the identities that contain nothing but placeholders."""
        self._query_identities(f"customer_id = {NO_CUSTOMER}")

    def get_identities(self, alias: AliasNode) -> list[IdentityNode]:
        """Return the loaded and unsaved identities that contain `alias`."""
        return self._identities_by_alias[alias.pk]

    def get_first_alias(self, alias_keys: Iterable[int | None]) -> AliasNode | None:
        """Return the first of the loaded aliases `alias_keys` that is not a placeholder."""
        for key in alias_keys:
            if key and (alias := self.aliases[key]).customer != NO_CUSTOMER:
                return alias
        return None

    def add_alias(self, identifier: Identifier) -> AliasNode:
        alias = AliasNode(next(self.unsaved_keys), *identifier, UNRESOLVED, False, self.context.import_id)
        self.aliases[alias.pk] = alias
        return alias

    def add_identity(self, alias_keys: tuple[int | None, ...], first_seen: int) -> IdentityNode:
        identity = IdentityNode(next(self.unsaved_keys), UNRESOLVED, first_seen, self.context.import_id, alias_keys)
        self._cache_identity(identity)
        return identity

    def _query_identities(self, condition: str, *parameters: object) -> None:
        changed_customers = self.context.identity_changes.identities
        query = f"{_SELECT_IDENTITIES} WHERE {condition} AND insert_import_id <= %s AND {self.context.client_filter}"
        for row in sql.fetch_rows(query, *parameters, self.context.visible_import_id):
            if row[0] not in self.identities:
                customer = changed_customers.get(row[0], row[1])
                self._cache_identity(IdentityNode(row[0], customer, row[2], row[3], row[4:]))

    def _cache_identity(self, identity: IdentityNode) -> None:
        self.identities[identity.pk] = identity
        for key in identity.alias_keys:
            if key:
                self._identities_by_alias[key].append(identity)

    def _cache_alias(self, row: tuple) -> AliasNode:
        alias = self.aliases.setdefault(row[0], AliasNode(*row))
        alias.customer, alias.is_primary = self.context.identity_changes.aliases.get(alias.pk, row[3:5])
        return alias
