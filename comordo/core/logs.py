"""Redacts exception messages from the server's log, since they can quote customer data."""

import logging
import traceback
from typing import Any

from django.db import InterfaceError, OperationalError

# Their messages describe the code or the connection, and never the data.
SAFE_ERROR_TYPES = (AttributeError, ImportError, NameError, InterfaceError, OperationalError)


class RedactingFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        return format_redacted_traceback(ei[1]) if ei[1] else ""


def format_redacted_traceback(error: BaseException) -> str:
    """Return the tracebacks of the causes of `error` and of `error` itself, without messages that may hold data."""
    tracebacks: dict[int, str] = {}  # by exception id, since the chain can have a cycle
    current: BaseException | None = error
    while current and id(current) not in tracebacks:
        frames = "".join(traceback.format_tb(current.__traceback__))
        summary = f"{type(current).__name__}{_format_safe_message(current)}"
        tracebacks[id(current)] = f"Traceback (most recent call last):\n{frames}{summary}"
        current = current.__cause__ or (None if current.__suppress_context__ else current.__context__)
    return "\n\nThat led to:\n\n".join(reversed(tracebacks.values()))


def _format_safe_message(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:  # This omits the file name, which a user may have chosen.
        return f": {error.strerror}"
    return f": {error}" if isinstance(error, SAFE_ERROR_TYPES) else ""
