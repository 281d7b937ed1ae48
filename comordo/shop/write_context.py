"""The row versions that a write can see. An import's rows are invisible until it commits; the API's never are."""

from dataclasses import dataclass, field

from comordo.clients.models import Client
from comordo.shop import sql
from comordo.shop.models import DatasetState


@dataclass
class IdentityChanges:
    """Pending changes to the customers of stored aliases and identities, by primary key."""

    aliases: dict[int, tuple[int, bool]] = field(default_factory=dict)  # the customer, and whether it is primary
    identities: dict[int, int] = field(default_factory=dict)  # the customer
    obsolete_customers: set[int] = field(default_factory=set)
    placeholders: set[tuple[int, str]] = field(default_factory=set)  # the placeholders among the written events


@dataclass
class WriteContext:
    """The view of one import or API write on a client's data. Without an `import_id` it also serves for reads."""

    client_id: int
    committed_import_id: int  # the dataset state's value when the write began
    import_id: int = 0  # 0 for the API
    # Changes to visible rows, which an import defers until its commit. Its own reads must apply them already.
    identity_changes: IdentityChanges = field(default_factory=IdentityChanges)
    moved_references: dict[int, int] = field(default_factory=dict)  # reference → its new product

    @property
    def is_api_write(self) -> bool:
        return not self.import_id

    @property
    def visible_import_id(self) -> int:
        """The value that `DatasetState.committed_import_id` will have after this write."""
        return self.import_id or self.committed_import_id

    @property
    def client_filter(self) -> str:
        """The SQL condition of `sql.match_client` for this client."""
        return sql.match_client(self.client_id)

    def must_detach(self, insert_import_id: int) -> bool:
        """Return whether this is an API write, and a row of `insert_import_id` may yet be deleted with its import."""
        return self.is_api_write and insert_import_id >= max(self.committed_import_id, 1)

    def detach_from_import(self, table: str, pks: list[int]) -> None:
        """Detach the rows `pks` of `table` from their import, so that undoing the import keeps this API write."""
        if pks:
            statement = f"UPDATE {table} SET insert_import_id = 0 WHERE id {sql.IN_ARRAY} AND {self.client_filter}"
            sql.execute_sql(statement, sql.encode_array(pks))


def get_dataset_state(client: Client) -> DatasetState:
    """Return the current state of `client`, or an unsaved empty one if nothing has been written."""
    return DatasetState.across_clients.filter(client=client).first() or DatasetState(client_id=client.pk)


def get_or_create_dataset_state(client: Client) -> DatasetState:
    """Return the saved state of `client`. Call it inside a write transaction."""
    return DatasetState.across_clients.get_or_create(client=client)[0]
