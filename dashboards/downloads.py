"""Streamed CSV downloads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.http import StreamingHttpResponse

from comordo.core.http import create_download_response

if TYPE_CHECKING:
    import polars as pl

BATCH_ROW_COUNT = 10_000


def stream_rows_as_csv(filename: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> StreamingHttpResponse:
    """Return a download of `rows` as Excel-compatible CSV, in which text that looks like a formula is escaped."""
    return stream_frames_as_csv(filename, _iter_frames(columns, iter(rows)))


def stream_frames_as_csv(filename: str, frames: Iterable["pl.DataFrame"]) -> StreamingHttpResponse:
    """Return a download of `frames` as Excel-compatible CSV. There must be at least one frame, for the header."""
    from comordo.serving.exports.formats.csv import CsvExporter, CsvOptions, encode_csv

    return create_download_response(filename, CsvExporter.content_type, encode_csv(frames, CsvOptions(excel=True)))


def _iter_frames(columns: Sequence[str], rows: Iterator[Sequence[Any]]) -> Iterator["pl.DataFrame"]:
    """Yield an empty frame for the header, and then `rows` in batches."""
    import polars as pl

    yield pl.DataFrame(schema=list(columns))
    while batch := list(islice(rows, BATCH_ROW_COUNT)):
        yield pl.DataFrame(batch, list(columns), orient="row", strict=False, infer_schema_length=None)
