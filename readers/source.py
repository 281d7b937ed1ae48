"""Opens a path: lists its files, selects a reader for each, and yields their normalized rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from readers.errors import ReadError
from readers.formats.detection import describe_unreadable_file
from readers.formats.files import File, list_files
from readers.formats.raw_table import normalize_column_name
from readers.normalizer.file_input import FileNormalizer
from readers.parsing.strings import cast_to_text
from readers.reader import Options, Reader
from readers.registry import Registry, find_readers
from readers.summary import ReadSummary
from readers.tables import Batch

EXAMPLE_ROWS = 50
MAX_PREVIEW_READ_ROWS = 10_000


class Source:
    """One file and its reader.

    A `ReadError` that needs the user's input, such as a column mapping, is raised by `preview` and `batches` and not on
    construction, so that a page can show the source beside the question.
    """

    def __init__(self, reader: Reader, zone: str) -> None:
        self._reader = reader
        self._zone = zone
        self.name = reader.file.name
        self.reader = reader.name
        self.title = reader.title or reader.name
        self.options: Options = reader.options
        with _translate_errors(self.name):
            self.columns = reader.columns
            self.mapping = dict(reader.mapping)
            self.fields = reader.fields
            self.unread_columns = reader.unread_columns
        self.summary = ReadSummary(self.unread_columns)

    @property
    def is_truncated(self) -> bool:
        """Whether there is evidence that the end of the file is missing. Valid once `batches` is exhausted."""
        return self._reader.is_truncated

    def with_options(self, options: Mapping[str, Any]) -> "Source":
        """Return a source for the same file with `options` overridden. Unknown options and columns are ignored."""
        with _translate_errors(self.name):
            merged_options = {**self.options.model_dump(exclude_unset=True), **options}
            reader = _create_reader(type(self._reader), self._reader.file, merged_options)
        return Source(reader, self._zone)

    def preview(self, rows: int = 20) -> Batch:
        """Return the first `rows` normalized rows. Afterwards `summary` describes the start of the file."""
        head, row_count = Batch(), 0
        for batch in self.batches():
            events, products = pl.concat([head.events, batch.events]), pl.concat([head.products, batch.products])
            head = Batch(events.head(rows), products.head(rows), batch.progress)
            row_count += batch.lines.height
            # A file that has been read to its end may still have batches, which complete the summary.
            if row_count >= rows and (batch.progress < 1 or row_count >= MAX_PREVIEW_READ_ROWS):
                break
        return head

    def get_example_values(self, columns: Sequence[str]) -> dict[str, list[str]]:
        """Return up to three distinct values from the start of each of `columns`."""
        examples: dict[str, list[str]] = {column: [] for column in columns}
        with suppress(ReadError), _translate_errors(self.name):
            for cells in self._reader.read_first_rows(columns).head(EXAMPLE_ROWS):
                if cells.name in examples:
                    examples[cells.name] = (
                        cast_to_text(cells).drop_nulls().unique(maintain_order=True)[:3].str.head(40).to_list()
                    )
        return examples

    def batches(self) -> Iterator[Batch]:
        """Yield the normalized rows. If a `ReadError` follows some batches, the caller must discard the whole file."""
        self.summary = summary = ReadSummary(self.unread_columns)
        with _translate_errors(self.name):
            for batch in FileNormalizer(self._reader, self._zone).read_batches():
                summary.add_batch(batch)
                yield batch
        summary.is_complete = True

    def get_warnings(self) -> list[str]:
        """Return warnings, naming the file, about rows without a customer, date or price. Consume `batches` first."""
        return [f"{self.name}: {warning}" for warning in self.summary.get_warnings()]


@dataclass(frozen=True)
class Contents:
    """The readable files of one path."""

    sources: list[Source]
    warnings: list[str]  # about skipped archive members and failed plugins


def open_file(
    path: Path | str,
    *,
    reader: str | None = None,
    options: Mapping[str, Any] | None = None,
    zone: str = "UTC",
    plugin_folders: Iterable[Path] = (),
    name: str | None = None,
    corrections: Mapping[str, Mapping[str, Any]] | None = None,
    shared: bool = False,
) -> Contents:
    """Return a `Source` for each readable file in `path`.

    `zone` applies to times without an offset, and `name` replaces the file's name in messages. `corrections` maps a
    file name to options for that file only, which may include `reader`. With `shared`, `options` also apply to other
    paths and need not suit this one: the caller then passes all sources to `check_options_used`.
    """
    path = Path(path)
    name = name or path.name
    options = options or {}
    registry = find_readers(plugin_folders)
    with _translate_errors(name):
        files = list_files(path, name)
    sources, errors = [], []
    for file in files:
        file_options = (corrections or {}).get(file.name, {})
        reader_name = file_options.get("reader") or reader
        skip_detection = bool(file_options.get("reader") or (reader and len(files) == 1))
        try:
            with _translate_errors(file.name):
                candidates = (
                    [_get_reader_class(reader_name, registry)] if reader_name else list(registry.readers.values())
                )
                selected_reader = _select_reader(
                    file, candidates, {**options, **file_options}, registry, skip_detection
                )
            sources.append(Source(selected_reader, zone))
        except ReadError as error:
            errors.append(error)
    if len(sources) > 1 and any(source.mapping for source in sources):
        unmapped_sources = [source for source in sources if source.fields and not source.mapping]
        errors += [ReadError(f"{source.name}: None of its columns was recognised.") for source in unmapped_sources]
        sources = [source for source in sources if source not in unmapped_sources]
    if not sources:
        raise errors[0]
    if not shared:
        check_options_used(options, sources)
    plugin_warnings = [
        f"The plugin {plugin} is broken: {message}" for plugin, message in registry.plugin_errors.items()
    ]
    return Contents(sources, [f"Left out {error}" for error in errors] + plugin_warnings)


def _get_reader_class(name: str, registry: Registry) -> type[Reader]:
    if name not in registry.readers:
        plugin_errors = "".join(
            f" The plugin {plugin} is broken: {error}" for plugin, error in registry.plugin_errors.items()
        )
        message = f"There is no reader named {name}. Choose from {', '.join(registry.readers)}.{plugin_errors}"
        raise ReadError(message, option="reader", choices=registry.readers)
    return registry.readers[name]


def _select_reader(
    file: File, candidates: list[type[Reader]], options: Mapping[str, Any], registry: Registry, skip_detection: bool
) -> Reader:
    """Return the candidate with the highest priority that recognises `file`. `skip_detection` accepts the first."""
    if not file.head.strip():
        raise ReadError("The file is empty.")
    last_error = None  # from the reader with the lowest priority, which is the most general
    for candidate in sorted(candidates, key=lambda reader: -reader.priority):
        reader = _create_reader(candidate, file, options)
        try:
            if skip_detection or reader.recognises():
                return reader
            last_error = None
        except ReadError as error:
            last_error = error
        except Exception as error:
            registry.plugin_errors[candidate.name] = f"{type(error).__name__}: {error}"
    raise last_error or ReadError(describe_unreadable_file(file))


def _create_reader(reader_class: type[Reader], file: File, options: Mapping[str, Any]) -> Reader:
    """Return a reader for `file`, configured with those of `options` that `reader_class` declares."""
    declared_options = {
        name: value for name, value in options.items() if name in reader_class.options_model.model_fields
    }
    try:
        return reader_class(file, reader_class.options_model(**declared_options))
    except ValidationError as error:
        first_error = error.errors()[0]
        option = str(first_error["loc"][0])
        raise ReadError(f"The option {option} is wrong: {first_error['msg']}.", option=option) from error


def check_options_used(options: Mapping[str, Any], sources: list[Source]) -> None:
    """Raise `ReadError` if `options` names an option or a column that none of `sources` has."""
    declared_options = {name for source in sources for name in type(source.options).model_fields}
    if unknown_options := sorted(options.keys() - declared_options):
        raise ReadError(
            f"The reader {sources[0].reader} has no option {unknown_options[0]}.", option=unknown_options[0]
        )
    columns = [column for source in sources for column in source.columns]
    normalized_columns = {normalize_column_name(column) for column in columns}
    for source in sources:
        for column in getattr(source.options, "columns", ()) if "columns" in options else ():
            if normalize_column_name(column) not in normalized_columns:
                message = f"{source.name}: There is no column named {column}. The columns are {', '.join(columns)}."
                raise ReadError(message, option="columns", columns=columns, choices=source.fields)


@contextmanager
def _translate_errors(file_name: str) -> Iterator[None]:
    """Convert any exception to a `ReadError` whose message starts with `file_name`."""
    try:
        yield
    except ReadError as error:
        error.args, error.file = (f"{file_name}: {error}",), file_name
        raise
    except OSError as error:
        raise ReadError(f"{file_name}: The file cannot be read: {error.strerror or 'it is damaged'}.") from error
    except (Exception, pl.exceptions.PanicException) as error:
        # The original message is omitted, since it may quote a row with personal data.
        raise ReadError(f"{file_name}: The reader failed on this file ({type(error).__name__}).") from error
