"""Django's PostgreSQL backend, with SQLite's text semantics and reconnection after a server restart."""

import select
from typing import Any

from django.db.backends.postgresql import base
from psycopg.abc import Buffer
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

TEXT_FIELD_TYPES = ("CharField", "SlugField", "TextField")


class _NulReplacingDumper(StrDumperUnknown):
    """Replaces NUL characters. PostgreSQL rejects them even in a search term, which should just match no rows."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class DatabaseWrapper(base.DatabaseWrapper):
    # Forms validate lengths; the columns have no limit.
    data_types = base.DatabaseWrapper.data_types | dict.fromkeys(TEXT_FIELD_TYPES, "text")
    # Ids sort by code point, as in Python, whatever the server's locale. Prefix searches rely on this.
    data_types_suffix = base.DatabaseWrapper.data_types_suffix | dict.fromkeys(TEXT_FIELD_TYPES, 'COLLATE "C"')

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.adapters.register_dumper(str, _NulReplacingDumper)
        return connection

    def close_if_health_check_failed(self) -> None:
        """Django calls this before each query. Its own check costs a round trip, and runs only once per request."""
        if self.connection is not None and not self.in_atomic_block and self._is_disconnected():
            self.close()

    def _is_disconnected(self) -> bool:
        if self.connection.closed:
            return True
        # The only message that a server sends to an idle connection is its termination notice.
        poller = select.poll()
        poller.register(self.connection.fileno(), select.POLLIN)
        return self.connection.pgconn.transaction_status == TransactionStatus.IDLE and bool(poller.poll(0))
