"""The Parquet export format."""

from collections.abc import Iterator

import polars as pl

from comordo.serving.exports.exporter import Exporter, stream_via_temporary_file
from comordo.shop.spool import Spool


class ParquetExporter(Exporter):
    """Spools the tables to disk, and writes them as one Parquet file."""

    name = "parquet"
    title = "Parquet"
    description = "Small and typed, for data warehouses and data frames."
    content_type = "application/vnd.apache.parquet"

    def write(self, tables: Iterator[pl.DataFrame]) -> Iterator[bytes]:
        with Spool(self.client.pk, is_in_job=False) as spool:
            for table in tables:
                spool.append_frame(table)
            yield from stream_via_temporary_file(spool.scan_rows().sink_parquet)
