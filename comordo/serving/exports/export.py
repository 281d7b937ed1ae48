"""Creation of an export, for the command, the dashboard and the API."""

import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl
from django.conf import settings
from pydantic import Field, ValidationError

from comordo.clients.models import Client
from comordo.core.declarations import FieldDeclaration, format_validation_error, list_declared_fields
from comordo.core.errors import ApplicationError
from comordo.serving.exports import Exporter, Options, Subject, formats, recommendations
from comordo.serving.rules import MAX_LIST_LENGTH
from comordo.shop.queries import export_frames
from readers.registry import find_plugins
from recommender import RecommenderError

DEFAULT_FORMAT = "csv"
MAX_CONCURRENT_EXPORTS = 2  # per process. Each occupies a request thread, and recommendations need the others.
DATA_STREAMS = {
    Subject.INTERACTIONS: export_frames.iter_interaction_frames,
    Subject.PRODUCTS: export_frames.iter_product_frames,
}

_export_semaphore = threading.BoundedSemaphore(MAX_CONCURRENT_EXPORTS)


class InvalidExportError(ApplicationError):
    """A parameter name or value that no export accepts. Incompatible parameters raise `ApplicationError`."""


class ExportLimitError(ApplicationError):
    """The process is already streaming `MAX_CONCURRENT_EXPORTS` exports."""


class ExportRequest(Options):
    """The parameters of an export that do not depend on its format."""

    subject: Subject = Field(description="What to export.")
    format: str = Field(DEFAULT_FORMAT, description="csv, jsonl, parquet, mat, or a plugin's name.")
    placement: str | None = Field(None, description="Whose kind and rules make the lists.")
    n: int | None = Field(
        None, ge=1, le=MAX_LIST_LENGTH, description="Products in a list; by default, as the placement."
    )


@dataclass(frozen=True)
class FormatRegistry:
    """The available exporters by name, and the plugins that failed to load."""

    exporters: dict[str, type[Exporter]]
    plugin_errors: dict[str, str]  # error message by the plugin's file name

    @property
    def options(self) -> list[FieldDeclaration]:
        """The options of all formats, without duplicate names."""
        declarations = (
            declaration
            for exporter in self.exporters.values()
            for declaration in list_declared_fields(exporter.options_model)
        )
        return list({declaration.name: declaration for declaration in declarations}.values())


@dataclass(frozen=True)
class ExportFile:
    """A file whose content is produced as `chunks` is consumed."""

    filename: str
    content_type: str
    chunks: Iterator[bytes]


def find_formats() -> FormatRegistry:
    """Return the built-in exporters and those in the plugin directory."""
    return FormatRegistry(*find_plugins(Exporter, formats, [settings.PLUGINS_DIR / "exporters"]))


def create_export(client: Client, values: Mapping[str, Any]) -> ExportFile:
    """Return the export for `values`: the fields of `ExportRequest` and the format's options, typed or as text.

    The first chunk is produced before this returns, so errors are raised before a response starts.
    """
    try:
        request = ExportRequest(**{name: value for name, value in values.items() if name in ExportRequest.model_fields})
        option_values = {name: value for name, value in values.items() if name not in ExportRequest.model_fields}
        exporter = _select_exporter(request, option_values)
        options = exporter.options_model(**option_values)
    except ValidationError as error:
        raise InvalidExportError(format_validation_error(error)) from None
    if request.subject not in DATA_STREAMS:
        tables = recommendations.generate_tables(client, request.subject, request.placement, request.n)
    elif request.placement or request.n:
        raise ApplicationError(f"A placement and a length are for recommendations, not for {request.subject}.")
    else:
        tables = DATA_STREAMS[request.subject](client)
    try:
        chunks = _prefetch_first_chunk(_write_with_semaphore(exporter(client, options), tables))
    except RecommenderError as error:
        raise ApplicationError(str(error)) from error
    stem = "-".join(filter(None, [client.slug, request.subject, request.placement]))
    return ExportFile(f"{stem}-{datetime.now(client.zone):%Y-%m-%d}.{exporter.name}", exporter.content_type, chunks)


def _select_exporter(request: ExportRequest, option_names: Collection[str]) -> type[Exporter]:
    """Return the exporter of `request.format`. Raise if it lacks one of `option_names` or the request's subject."""
    registry = find_formats()
    if request.format not in registry.exporters:
        plugin_notes = "".join(f" The plugin {name} is broken." for name in registry.plugin_errors)
        raise InvalidExportError(
            f"There is no format called {request.format!r}. Choose {', '.join(registry.exporters)}.{plugin_notes}"
        )
    exporter = registry.exporters[request.format]
    for name in option_names:
        if name not in exporter.options_model.model_fields:
            error_class = (
                ApplicationError
                if any(declaration.name == name for declaration in registry.options)
                else InvalidExportError
            )
            raise error_class(f"The format {exporter.name} has no option called {name!r}.")
    if request.subject not in exporter.subjects:
        raise ApplicationError(f"The format {exporter.name} is only for {' and '.join(exporter.subjects)}.")
    return exporter


def _write_with_semaphore(exporter: Exporter, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    """Yield the exporter's chunks while holding one of the process's export slots."""
    if not _export_semaphore.acquire(blocking=False):
        raise ExportLimitError("Other exports are being downloaded. Try again when one of them is done.")
    try:
        yield from exporter.write(tables)
    finally:
        _export_semaphore.release()


def _prefetch_first_chunk(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Return an iterator over `chunks`, after running it to its first chunk."""

    def iter_chunks(first_chunk: bytes) -> Iterator[bytes]:
        yield first_chunk
        yield from chunks

    return iter_chunks(next(chunks, b""))
