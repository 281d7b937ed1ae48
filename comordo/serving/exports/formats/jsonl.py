"""The JSON Lines export format."""

from collections.abc import Iterator

import polars as pl

from comordo.serving.exports import Exporter


class JsonLinesExporter(Exporter):
    """Writes one JSON object for each row."""

    name = "jsonl"
    title = "JSON Lines"
    description = "One object on each line, for scripts."
    content_type = "application/x-ndjson"

    def write(self, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        return (table.write_ndjson().encode() for table in tables)
