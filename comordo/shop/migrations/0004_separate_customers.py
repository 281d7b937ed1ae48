"""Turns aliases and links into identities, separates the customers who were merged wrongly, and dates the orders.

Each alias gets an identity with its own key, so no interaction is rewritten. The rules of `comordo.shop.identity` are
repeated here as they were at this migration, for links of two aliases.
"""

import re
import unicodedata
from collections import defaultdict
from typing import Any, NamedTuple

from django.core.management.color import no_style
from django.db import migrations

ID, EMAIL, VISITOR, ERASED = 0, 1, 2, 9
PURCHASE = 3
ANALYTICS, RECEIVED, STATED = 1, 2, 3

RESERVED_TEXT = re.compile(r"guest|gäst|gast|anonymous|anonym|unknown|undefined|null|none|n/a|-1|\(not set\)")
RESERVED_EMAIL = re.compile(r"(no[-_.]?(e?-?mail|reply)|do[-_.]?not[-_.]?reply|none|unknown)@.*")

IDENTITY_COLUMNS = "client_id, since, customer_id, first_seen, id_alias, email_alias, visitor_alias"
FIRST_ALIAS = "COALESCE(d.id_alias, d.email_alias, d.phone_alias, d.visitor_alias)"
ORDER_LINES = f"""FROM shop_interaction i WHERE i.client_id = shop_order.client_id AND i.type = {PURCHASE}
    AND i.identity_id = shop_order.identity_id AND i.basket = COALESCE(shop_order.first, shop_order.id)"""

CREATE_ALIAS_IDENTITIES = f"""INSERT INTO shop_customeridentity (id, {IDENTITY_COLUMNS})
    SELECT id, client_id, since, customer_id, 0, CASE WHEN kind IN ({ID}, {ERASED}) THEN id END,
        CASE WHEN kind = {EMAIL} THEN id END, CASE WHEN kind = {VISITOR} THEN id END
    FROM shop_customeralias"""
CREATE_LINK_IDENTITIES = f"""INSERT INTO shop_customeridentity ({IDENTITY_COLUMNS})
    SELECT l.client_id, l.since, s.customer_id,
        COALESCE((SELECT MIN(NULLIF(time, 0)) FROM shop_interaction
            WHERE client_id = l.client_id AND identity_id = s.id AND w.kind = {EMAIL}), 0),
        CASE WHEN s.kind = {ID} OR w.kind = {EMAIL} THEN s.id END,
        CASE WHEN w.kind = {EMAIL} THEN w.id WHEN s.kind = {EMAIL} THEN s.id END,
        CASE WHEN w.kind = {VISITOR} THEN w.id END
    FROM shop_customerlink l JOIN shop_customeralias s ON s.id = l.stronger_id AND s.kind IN ({ID}, {EMAIL})
    JOIN shop_customeralias w ON w.id = l.alias_id AND w.kind IN ({EMAIL}, {VISITOR}) ORDER BY l.id"""
OTHER_STATEMENTS = [
    """UPDATE shop_customeralias SET is_primary = TRUE WHERE id = (SELECT a.id FROM shop_customer c
        JOIN shop_customeralias a ON a.customer_id = c.id AND a.client_id = c.client_id AND a.text = c.customer_id
        WHERE c.id = shop_customeralias.customer_id ORDER BY a.kind LIMIT 1)""",
    f"""UPDATE shop_customer SET is_visitor = TRUE
        WHERE id IN (SELECT customer_id FROM shop_customeralias WHERE is_primary AND kind = {VISITOR})""",
    # The API gave a line without a timestamp the time of its batch.
    f"""UPDATE shop_order SET time = COALESCE((SELECT MIN(time) {ORDER_LINES}), 0),
        evidence = COALESCE((SELECT MAX(CASE WHEN time = as_of THEN {RECEIVED} ELSE {STATED} END) {ORDER_LINES}), 0)""",
    # A name had several orders only if they had proved to be one.
    """UPDATE shop_order SET merged_key = (SELECT MAX(COALESCE(o.first, o.id)) FROM shop_order o
        WHERE o.client_id = shop_order.client_id AND o.name = shop_order.name
        AND COALESCE(o.first, o.id) > shop_order.first) WHERE first IS NOT NULL""",
    "UPDATE shop_ledger SET last_gross_import = horizon, stale = stale + 1",
]

REVERSE_STATEMENTS = [
    *(
        f"""INSERT INTO shop_customerlink (client_id, since, alias_id, stronger_id)
        SELECT d.client_id, d.since, w.id, s.id FROM shop_customeridentity d
        JOIN shop_customeralias w ON w.id = d.{column} JOIN shop_customeralias s ON s.id = {FIRST_ALIAS}
        WHERE s.id <> w.id AND s.customer_id = w.customer_id AND s.customer_id <> 0 ORDER BY d.id"""
        for column in ("email_alias", "phone_alias", "visitor_alias")
    ),
    *(
        f"""UPDATE {table} SET identity_id = COALESCE((SELECT a.id FROM shop_customeridentity d
        JOIN shop_customeralias a ON a.id IN (d.id_alias, d.email_alias, d.phone_alias, d.visitor_alias)
        WHERE d.id = {table}.identity_id AND a.customer_id = d.customer_id ORDER BY a.kind, a.id LIMIT 1), 0)
        WHERE identity_id <> 0"""
        for table in ("shop_interaction", "shop_order", "shop_customerattributes")
    ),
    "DELETE FROM shop_customeridentity",
]


class Alias(NamedTuple):
    pk: int
    kind: int
    text: str
    since: int
    is_primary: bool

    @property
    def is_reserved(self) -> bool:
        return bool((RESERVED_EMAIL if self.kind == EMAIL else RESERVED_TEXT).fullmatch(self.text.lower()))

    @property
    def is_zero_id(self) -> bool:
        return (self.kind, self.text) == (ID, "0")


def create_identities(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    with connection.cursor() as cursor:
        cursor.execute(CREATE_ALIAS_IDENTITIES)
        for statement in connection.ops.sequence_reset_sql(no_style(), [apps.get_model("shop", "CustomerIdentity")]):
            cursor.execute(statement)
        for statement in (CREATE_LINK_IDENTITIES, "DELETE FROM shop_customerlink", *OTHER_STATEMENTS):
            cursor.execute(statement)
        for pk, report in apps.get_model("shop", "Import")._base_manager.values_list("pk", "report"):
            if {file.get("reader") for file in report.get("files", ())} == {"ga4"}:
                cursor.execute(f"UPDATE shop_order SET evidence = {ANALYTICS} WHERE since = %s AND evidence > 0", [pk])
        for customer in find_suspect_customers(cursor):
            separate_customer(apps, cursor, customer)
    compose_aliases(apps)


def compose_aliases(apps: Any) -> None:
    """Store in Unicode NFC the identifiers that the API took in another form, unless that text is taken."""
    aliases = apps.get_model("shop", "CustomerAlias")._base_manager
    for pk in [
        pk for pk, text in aliases.values_list("pk", "text").iterator() if not unicodedata.is_normalized("NFC", text)
    ]:
        alias = aliases.get(pk=pk)
        text = unicodedata.normalize("NFC", alias.text)
        if not aliases.filter(client_id=alias.client_id, kind=alias.kind, text=text).exists():
            aliases.filter(pk=pk).update(text=text)
            if alias.is_primary:
                apps.get_model("shop", "Customer")._base_manager.filter(pk=alias.customer_id).update(customer_id=text)


def find_suspect_customers(cursor: Any) -> set[int]:
    """Return the customers who have several ids, several addresses, or a value that may be a placeholder."""
    cursor.execute(
        f"SELECT customer_id FROM shop_customeralias WHERE kind < {VISITOR} GROUP BY customer_id, kind HAVING COUNT(*) > 1"
    )
    customers = {customer for (customer,) in cursor.fetchall()}
    cursor.execute("SELECT customer_id, id, kind, text, since, is_primary FROM shop_customeralias")
    while rows := cursor.fetchmany(10_000):
        customers.update(row[0] for row in rows if (alias := Alias(*row[1:])).is_reserved or alias.is_zero_id)
    return customers - {0}


def separate_customer(apps: Any, cursor: Any, customer: int) -> None:
    is_visible = "customer_id = %s AND since <= (SELECT horizon FROM shop_ledger WHERE client_id = t.client_id)"
    cursor.execute(f"SELECT id, kind, text, since, is_primary FROM shop_customeralias t WHERE {is_visible}", [customer])
    aliases = {row[0]: Alias(*row) for row in cursor.fetchall() if row[1] != ERASED}
    columns = "id, first_seen, id_alias, email_alias, visitor_alias"
    cursor.execute(f"SELECT {columns} FROM shop_customeridentity t WHERE {is_visible} ORDER BY id", [customer])
    identities = [(pk, time, [aliases[key] for key in keys if key in aliases]) for pk, time, *keys in cursor.fetchall()]
    roots = find_primary_aliases(list(aliases.values()), [identity for identity in identities if len(identity[2]) == 2])
    if all(alias in roots and roots[alias].is_primary for alias in aliases.values()):
        return

    customers = apps.get_model("shop", "Customer")._base_manager
    client_id = customers.get(pk=customer).client_id
    keys = {
        root: customer
        if root.is_primary
        else customers.create(
            client_id=client_id, customer_id=root.text, since=root.since, is_visitor=root.kind == VISITOR
        ).pk
        for root in sorted(set(roots.values()))
    }
    owners = {alias: keys[root] for alias, root in roots.items()}
    cursor.executemany(
        "UPDATE shop_customeralias SET customer_id = %s, is_primary = %s WHERE id = %s",
        [(owners.get(alias, 0), alias in keys, alias.pk) for alias in aliases.values()],
    )
    cursor.executemany(
        "UPDATE shop_customeridentity SET customer_id = %s WHERE id = %s",
        [(next((owners[alias] for alias in members if alias in owners), 0), pk) for pk, _, members in identities],
    )
    if customer not in keys.values():
        cursor.execute("DELETE FROM shop_customer WHERE id = %s", [customer])
    # This invalidates the stored lists and results, which were computed from the merged history.
    cursor.execute(
        "UPDATE shop_ledger SET generation = generation + 1, revision = revision + 1 WHERE client_id = %s", [client_id]
    )


def find_primary_aliases(aliases: list[Alias], links: list[tuple[int, int, list[Alias]]]) -> dict[Alias, Alias]:
    """Return the primary alias of each of `aliases` that is not a placeholder. `links` are in the order of their keys."""
    stronger: dict[Alias, dict[Alias, tuple[int, int]]] = defaultdict(dict)
    weaker: dict[Alias, set[Alias]] = defaultdict(set)
    for pk, first_seen, (first, second) in links:
        stronger[second].setdefault(first, (first_seen, pk))
        weaker[first].add(second)

    def is_placeholder(alias: Alias) -> bool:
        email_count = sum(other.kind == EMAIL for other in weaker[alias])
        if alias.is_zero_id:
            return email_count > 0 or len(weaker[alias]) > 4
        id_count = sum(not (other.is_reserved or other.is_zero_id) for other in stronger[alias])
        return alias.is_reserved or email_count > 4 or id_count > 3

    def is_shop_id(alias: Alias) -> bool:
        return alias.kind == ID or any(other.kind == EMAIL for other in weaker[alias])

    roots: dict[Alias, Alias] = {}
    for alias in sorted(aliases, key=lambda alias: (alias.kind, not is_shop_id(alias))):
        if not is_placeholder(alias):
            parents = [
                other for other in stronger[alias] if other in roots and (other.kind == ID or not is_shop_id(alias))
            ]
            select = min if alias.kind == VISITOR else max
            roots[alias] = roots[select(parents, key=stronger[alias].__getitem__)] if parents else alias
    return roots


def create_links(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        for statement in REVERSE_STATEMENTS:
            cursor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("shop", "0003_identities")]

    operations = [migrations.RunPython(create_identities, create_links)]
