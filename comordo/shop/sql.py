"""Primitives for raw SQL on the large tables. They hide the differences between SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import orjson
from django.db import connection

from comordo.core.db import IS_POSTGRES, WRITE_BATCH_SIZE, bulk_insert, write_transaction
from comordo.core.db import execute_sql as execute_sql
from comordo.core.db import read_snapshot as read_snapshot

if TYPE_CHECKING:
    import polars as pl

Item = TypeVar("Item")

BATCH_SIZE = WRITE_BATCH_SIZE  # rows per write transaction, for which the API may have to wait
ROWS_PER_STATEMENT = 50
ROWS_PER_FRAME = 50_000

# Write `column {IN_ARRAY}` and pass `encode_array(values)`, which is one parameter for any number of values.
IN_ARRAY = "= ANY(%s)" if IS_POSTGRES else "IN (SELECT value FROM json_each(%s))"
# A join, with ON, that SQLite's query planner may not reorder. It has no statistics for a table that was just filled.
ORDERED_JOIN = "JOIN" if IS_POSTGRES else "CROSS JOIN"


def encode_array(values: Iterable[int | str]) -> str:
    """Return `values` as the parameter of an IN_ARRAY condition."""
    if not IS_POSTGRES:
        return orjson.dumps(list(values)).decode()
    # An array literal takes the type of the column, which a Python list would not.
    texts = (str(value).replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "{" + ",".join(f'"{text}"' for text in texts) + "}"


def match_client(client_id: int, table_alias: str = "") -> str:
    """Return a condition that restricts a query by some other key to the rows of `client_id`.

    The addition keeps the query planner from preferring an index on the client, which would read all of its rows.
    """
    return f"{table_alias}{'.' if table_alias else ''}client_id + 0 = {client_id:d}"


def fetch_rows(query: str, *parameters: Any) -> list[Any]:
    """Return the result of `query` as tuples."""
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchall()


def iter_frames(schema: Mapping[str, Any], query: str, *parameters: Any) -> Iterator["pl.DataFrame"]:
    """Yield the result of `query` as at least one frame with `schema`, each of at most ROWS_PER_FRAME rows."""
    import polars as pl

    with connection.chunked_cursor() as cursor:
        cursor.execute(query, parameters)
        while True:
            rows = cursor.fetchmany(ROWS_PER_FRAME)
            yield pl.DataFrame(rows, schema=schema, orient="row")
            if len(rows) < ROWS_PER_FRAME:
                return


def fetch_frame(schema: Mapping[str, Any], query: str, *parameters: Any) -> "pl.DataFrame":
    """Return the result of `query` as one frame with `schema`."""
    import polars as pl

    return pl.concat(iter_frames(schema, query, *parameters))


def insert_rows(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], **constants: int) -> Sequence[int]:
    """Insert `rows` in the caller's transaction, and return their primary keys.

    `constants` are further columns that have the same value in every row.
    """
    if not rows:
        return []
    if IS_POSTGRES:
        # The sequence of a renamed table keeps its former name.
        sequence = f"(SELECT pg_get_serial_sequence('{table}', 'id')::regclass)"
        pks = [pk for (pk,) in fetch_rows(f"SELECT nextval({sequence}) FROM generate_series(1, %s)", len(rows))]
        rows_with_pks = [(pk, *row, *constants.values()) for pk, row in zip(pks, rows, strict=True)]
        bulk_insert(table, ["id", *columns, *constants], rows_with_pks)
        return pks
    column_list = ", ".join(f'"{name}"' for name in [*columns, *constants])
    row_template = "(" + ", ".join(["%s"] * len(columns) + [f"{value:d}" for value in constants.values()]) + ")"
    split_index = len(rows) - len(rows) % ROWS_PER_STATEMENT
    with connection.cursor() as cursor:
        # Multi-row statements save a third of the time.
        for row_count, batch in ((ROWS_PER_STATEMENT, rows[:split_index]), (1, rows[split_index:])):
            if batch:
                statement = f"INSERT INTO {table} ({column_list}) VALUES {', '.join([row_template] * row_count)}"
                parameters = [tuple(chain.from_iterable(group)) for group in iter_batches(batch, row_count)]
                cursor.executemany(statement, parameters)
        cursor.execute("SELECT last_insert_rowid()")
        [last_pk] = cursor.fetchone()
    return range(last_pk - len(rows) + 1, last_pk + 1)


def execute_many(statement: str, parameter_rows: Sequence[Sequence[Any]]) -> None:
    """Execute `statement` for each of `parameter_rows`. Outside a transaction, each batch is committed separately."""
    for batch in iter_batches(parameter_rows):
        with write_transaction(), connection.cursor() as cursor:
            cursor.executemany(statement, batch)


def iter_batches(items: Sequence[Item], size: int = BATCH_SIZE) -> Iterator[Sequence[Item]]:
    """Yield consecutive slices of `items`, each of at most `size` items."""
    return (items[start : start + size] for start in range(0, len(items), size))
