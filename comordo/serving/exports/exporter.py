"""The plugin interface of export formats."""

import tempfile
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from typing import IO, Any, ClassVar

import polars as pl

from comordo.clients.models import Client
from readers.reader import Options

CHUNK_BYTES = 1 << 20


class Subject(StrEnum):
    """The data to export."""

    PERSONAL = "personal"
    RELATED = "related"
    GENERAL = "general"
    INTERACTIONS = "interactions"
    PRODUCTS = "products"


class Exporter:
    """One file format. A plugin is a module with a subclass that sets `name`, which is also the file extension."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    description: ClassVar[str] = ""
    content_type: ClassVar[str] = "application/octet-stream"
    subjects: ClassVar[tuple[Subject, ...]] = tuple(Subject)
    options_model: ClassVar[type[Options]] = Options
    do_not_call_in_templates = True

    def __init__(self, client: Client, options: Any) -> None:
        self.client = client
        self.options = options

    def write(self, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        """Return the file in chunks. There is at least one table, possibly empty, and all have the same columns."""
        raise NotImplementedError


def stream_via_temporary_file(write_file: Callable[[IO[bytes]], object]) -> Iterator[bytes]:
    """Yield in chunks what `write_file` writes to a temporary file, for a format that cannot be streamed."""
    with tempfile.TemporaryFile() as file:
        write_file(file)
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
