"""Reads and writes interactions as the write path handles them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from comordo.shop import sql
from comordo.shop.models import Interaction
from comordo.shop.write_context import WriteContext

PURCHASE, RETURN = Interaction.Type.PURCHASE.value, Interaction.Type.RETURN.value

# The `delete_import_id` of a line with a quantity of 0: never visible, it keeps older files from restoring the line.
REMOVAL = 0

# A condition for the visible interactions `i`. It takes the committed import's id twice.
IS_VISIBLE = "i.insert_import_id <= %s AND (i.delete_import_id IS NULL OR i.delete_import_id > %s)"

# A FROM clause for the interactions `i` of some orders. It takes the orders' keys twice, and then the client.
ORDER_ROWS = f"""(SELECT DISTINCT identity_id, COALESCE(canonical_order_id, id) AS order_key FROM shop_order
    WHERE id {sql.IN_ARRAY} OR canonical_order_id {sql.IN_ARRAY}) o
    {sql.ORDERED_JOIN} shop_interaction i
    ON i.client_id = %s AND i.identity_id = o.identity_id AND i.order_key = o.order_key"""
# A FROM clause for the interactions `i` of some customers. It takes the customers' keys, and then the client.
CUSTOMER_ROWS = f"""(SELECT id, customer_id FROM shop_customeridentity WHERE customer_id {sql.IN_ARRAY}) d
    {sql.ORDERED_JOIN} shop_interaction i ON i.client_id = %s AND i.identity_id = d.id"""


class InteractionRow(NamedTuple):
    """An incoming or stored interaction, with its resolved customer and product."""

    type: int
    identity_id: int
    reference_id: int  # 0 on an incoming row that only cancels its order
    order_key: int
    time: int
    quantity: float
    price: float | None
    list_price: float | None
    currency: str | None
    value: float | None
    event_id: str | None
    recommendation_id: str | None
    stated_identity_id: int | None
    has_inherited_price: bool | None
    is_analytics: bool | None
    delete_import_id: int | None
    as_of: int
    insert_import_id: int
    key: int  # the primary key of a stored row, or the index of an incoming row in its file or batch
    customer: int
    product: int

    def is_visible(self, context: WriteContext) -> bool:
        return self.insert_import_id <= context.visible_import_id and (
            self.delete_import_id is None or self.delete_import_id > context.visible_import_id
        )

    def copy_with_buyer(self, other: "InteractionRow") -> "InteractionRow":
        """Return this row with the identity and customer of `other`."""
        return self._replace(identity_id=other.identity_id, customer=other.customer)

    def strip_inherited_values(self) -> "InteractionRow":
        """Return a return as its source stated it. `customer` is left as it is."""
        row = (
            self._replace(price=self.list_price, list_price=None, has_inherited_price=None)
            if self.has_inherited_price
            else self
        )
        if row.stated_identity_id is None:
            return row
        return row._replace(identity_id=row.stated_identity_id, stated_identity_id=None)


STORED_COLUMNS = InteractionRow._fields[: InteractionRow._fields.index("key")]


@dataclass
class RowChanges:
    """Interactions to insert and to delete."""

    added: list[InteractionRow] = field(default_factory=list)
    removed: dict[int, InteractionRow] = field(default_factory=dict)  # by primary key

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def rewrite_row(self, context: WriteContext, old_row: InteractionRow, new_row: InteractionRow) -> None:
        """Replace `old_row` by `new_row`. An import sets its own `insert_import_id`; an API write keeps the row's."""
        self.removed[old_row.key] = old_row
        self.added.append(new_row if context.is_api_write else new_row._replace(insert_import_id=context.import_id))

    def list_visible_changes(self, context: WriteContext) -> list[tuple[int, InteractionRow]]:
        """Return each visible row with -1 if it was removed, or 1 if it was added."""
        changes = [(-1, row) for row in self.removed.values()] + [(1, row) for row in self.added]
        return [change for change in changes if change[1].is_visible(context)]

    def save_changes(self, context: WriteContext) -> None:
        """Write the changes in the caller's transaction. An import hides rows, so that it can be undone."""
        if self.removed and context.is_api_write:
            statement = f"DELETE FROM shop_interaction WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
            sql.execute_sql(statement, sql.encode_array(self.removed))
        elif self.removed:
            statement = f"""UPDATE shop_interaction SET delete_import_id = %s
                WHERE id {sql.IN_ARRAY} AND delete_import_id IS NULL AND {context.client_filter}"""
            sql.execute_sql(statement, context.import_id, sql.encode_array(self.removed))
        values = [row[: len(STORED_COLUMNS)] for row in self.added]
        sql.insert_rows("shop_interaction", STORED_COLUMNS, values, client_id=context.client_id)


def select_rows(context: WriteContext, source: str, condition: str, *parameters: Any) -> list[InteractionRow]:
    """Return the interactions `i` of the FROM clause `source`, visible or not, as `context` resolves them."""
    columns = ", ".join(f"i.{name}" for name in STORED_COLUMNS)
    values = sql.fetch_rows(f"SELECT {columns}, i.id FROM {source} WHERE {condition}", *parameters)
    if not values:
        return []
    customers = get_identity_customers(context, {row[1] for row in values})
    products = get_reference_products(context, {row[2] for row in values})
    return [InteractionRow._make((*row, customers.get(row[1], 0), products[row[2]])) for row in values]


def select_customer_rows(context: WriteContext, customer_keys: Collection[int]) -> list[InteractionRow]:
    """Return the visible interactions of these customers."""
    rows = select_rows(context, CUSTOMER_ROWS, "TRUE", sql.encode_array(customer_keys), context.client_id)
    return [row for row in rows if row.is_visible(context)]


def select_rows_by_key(context: WriteContext, keys: Sequence[int]) -> list[InteractionRow]:
    """Return the visible interactions among the primary keys `keys`."""
    condition = f"i.id {sql.IN_ARRAY} AND {context.client_filter}"
    rows = select_rows(context, "shop_interaction i", condition, sql.encode_array(keys))
    return [row for row in rows if row.is_visible(context)]


def get_identity_customers(context: WriteContext, identity_keys: Collection[int]) -> dict[int, int]:
    """Return the customer of each of `identity_keys`, as `context` sees it."""
    changed_customers = context.identity_changes.identities
    query = f"SELECT id, customer_id FROM shop_customeridentity WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
    return {
        key: changed_customers.get(key, customer)
        for key, customer in sql.fetch_rows(query, sql.encode_array(identity_keys))
    }


def get_customer_identities(context: WriteContext, customer_keys: Collection[int]) -> list[int]:
    """Return the identities of these customers as `context` sees them. Customer 0 stands for all guests."""
    changed_customers = context.identity_changes.identities
    query = f"SELECT id FROM shop_customeridentity WHERE customer_id {sql.IN_ARRAY} AND client_id + 0 = %s"
    keys = [
        key
        for (key,) in sql.fetch_rows(query, sql.encode_array(customer_keys), context.client_id)
        if key not in changed_customers
    ]
    keys += [key for key, customer in changed_customers.items() if customer in customer_keys]
    return [*keys, 0] if 0 in customer_keys else keys


def get_reference_products(context: WriteContext, reference_keys: Collection[int]) -> dict[int, int]:
    """Return the product of each of `reference_keys`, as `context` sees it."""
    query = f"SELECT id, product_id FROM shop_productreference WHERE id {sql.IN_ARRAY} AND {context.client_filter}"
    return {
        key: context.moved_references.get(key, product)
        for key, product in sql.fetch_rows(query, sql.encode_array(reference_keys))
    }
