"""Transactions and bulk writes with the same behaviour on SQLite and PostgreSQL."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import Any

from django.db import connection, transaction
from django.db.models import Model, QuerySet

from comordo.core.locks import acquire_file_lock

IS_POSTGRES = connection.vendor == "postgresql"
NO_CLIENT = 0  # the `client_id` of a write transaction whose rows belong to no client

BULK_BATCH_SIZE = 5_000
WRITE_BATCH_SIZE = 500 if IS_POSTGRES else 2_000  # rows in one transaction of an import, which can block the API
# An import's batches must reach this size, or its tables are never analyzed. API writes mostly stay below it.
MIN_ROWS_TO_ANALYZE = WRITE_BATCH_SIZE // 2

# PostgreSQL advisory lock ids. A client's lock id is its primary key.
_GLOBAL_LOCK_ID, _MIGRATION_LOCK_ID = -1, -2

_client_scope: ContextVar[tuple[int, Callable[[], None]] | None] = ContextVar("client_scope", default=None)
_holds_write_lock: ContextVar[bool] = ContextVar("holds_write_lock", default=False)
_copied_row_counts: Counter[str] = Counter()  # by table, in this process


@contextmanager
def write_transaction(client_id: int | None = None) -> Iterator[None]:
    """Open a transaction that is serialized with other writers, so that the rows it reads cannot change.

    Pass `client_id` if it touches only that client's rows: on PostgreSQL, different clients then write concurrently.
    Without it, the transaction excludes all other writers. A nested call relies on the outermost call's lock.
    """
    with ExitStack() as stack:
        if not IS_POSTGRES and not connection.in_atomic_block:
            # SQLite's write lock is unfair: a job that writes batch after batch would starve the API. The next writer
            # therefore waits while holding the turnstile lock, which the current writer needs before it writes again.
            with acquire_file_lock("turnstile"):
                stack.enter_context(acquire_file_lock("write"))
        stack.enter_context(transaction.atomic())
        if not _holds_write_lock.get():
            client_id, check_precondition = _client_scope.get() or (client_id, None)
            if IS_POSTGRES:
                _acquire_advisory_lock(client_id)
            if check_precondition:
                check_precondition()
            stack.callback(_holds_write_lock.reset, _holds_write_lock.set(True))
        yield


@contextmanager
def scope_to_client(client_id: int, check_precondition: Callable[[], None]) -> Iterator[None]:
    """Make every `write_transaction` in the block lock `client_id` and begin by calling `check_precondition`."""
    token = _client_scope.set((client_id, check_precondition))
    try:
        yield
    finally:
        _client_scope.reset(token)


def _acquire_advisory_lock(client_id: int | None) -> None:
    """Lock `client_id`, or all clients if it is None, until the transaction ends."""
    lock_calls = f"pg_advisory_xact_lock({_GLOBAL_LOCK_ID})"
    if client_id is not None:
        lock_calls = f"pg_advisory_xact_lock_shared({_GLOBAL_LOCK_ID}), pg_advisory_xact_lock({client_id:d})"
    with connection.cursor() as cursor:
        # The timeout releases the lock if the machine that holds it becomes unreachable.
        cursor.execute(f"SELECT set_config('idle_in_transaction_session_timeout', '2min', true), {lock_calls}")


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Read from one consistent snapshot of the database without blocking writers. The block must not write."""
    connection.ensure_connection()
    if connection.in_atomic_block if IS_POSTGRES else connection.connection.in_transaction:
        yield
    elif IS_POSTGRES:
        with transaction.atomic():
            execute_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    else:
        execute_sql("BEGIN DEFERRED")
        try:
            yield
        finally:
            execute_sql("ROLLBACK")


@contextmanager
def lock_migrations() -> Iterator[None]:
    """Hold the migration lock, so that processes that start together migrate one at a time."""
    if IS_POSTGRES:
        execute_sql("SELECT pg_advisory_lock(%s)", _MIGRATION_LOCK_ID)
        try:
            yield
        finally:
            execute_sql("SELECT pg_advisory_unlock(%s)", _MIGRATION_LOCK_ID)
    else:
        with acquire_file_lock("migrate"):
            yield


def truncate_wal() -> None:
    """Remove deleted rows from SQLite's write-ahead log, unless a reader needs them. Call it outside a transaction."""
    if not IS_POSTGRES:
        # The timeout is short because writers are blocked while the checkpoint waits for readers.
        execute_sql("PRAGMA busy_timeout=200")
        with acquire_file_lock("turnstile"), acquire_file_lock("write"):
            execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        execute_sql(f"PRAGMA busy_timeout={connection.settings_dict['OPTIONS']['timeout'] * 1000}")


def execute_sql(statement: str, *parameters: Any) -> None:
    """Execute `statement` with `parameters`, and discard any result."""
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


def bulk_insert(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert `rows` of database values into `columns` of `table`, in the caller's transaction."""
    quote_name = connection.ops.quote_name
    target = f"{quote_name(table)} ({', '.join(map(quote_name, columns))})"
    with connection.cursor() as cursor:
        if not IS_POSTGRES:
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    _analyze_if_grown(table, len(rows))


def _analyze_if_grown(table: str, added_row_count: int) -> None:
    """Run ANALYZE on `table` each time the number of rows copied into it has quadrupled.

    An import queries the tables that it is filling, and autovacuum would update their statistics too late.
    """
    previous_count = _copied_row_counts[table]
    _copied_row_counts[table] += added_row_count
    has_quadrupled = _copied_row_counts[table].bit_length() // 2 > previous_count.bit_length() // 2
    if added_row_count >= MIN_ROWS_TO_ANALYZE and has_quadrupled:
        transaction.on_commit(partial(execute_sql, f"ANALYZE (SKIP_LOCKED) {connection.ops.quote_name(table)}"))


def insert_in_batches(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows` of database values for `model`, one transaction per batch. Rows in index order are fastest."""
    row_iterator = iter(rows)
    while batch := list(islice(row_iterator, BULK_BATCH_SIZE)):
        with write_transaction():
            bulk_insert(model._meta.db_table, columns, batch)


def delete_in_batches(queryset: QuerySet[Any]) -> None:
    """Delete the rows of `queryset`, one transaction per batch. No foreign key may refer to them."""
    batch = queryset.model._base_manager.filter(pk__in=queryset.order_by().values("pk")[:BULK_BATCH_SIZE])
    while True:
        with write_transaction():
            deleted_count, _ = batch.delete()
        if not deleted_count:
            return
