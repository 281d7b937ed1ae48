"""An append-only table that spills to temporary Parquet files when it is too large for memory."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import polars as pl
from django.conf import settings

MAX_IN_MEMORY_ROWS = 1_500_000
FILES_PER_PARTITION = 8


class Spool:
    """Frames of one schema. Nothing is written to disk until there are more than MAX_IN_MEMORY_ROWS rows."""

    def __init__(self, client_id: int, *, is_in_job: bool = True) -> None:
        """With `is_in_job`, use the directory that the client's next job purges, in case this job is killed."""
        self.row_count = 0
        self._parent_directory = get_spool_directory(client_id) if is_in_job else Path(tempfile.gettempdir())
        self._directory: Path | None = None
        self._buffered_frames: list[pl.DataFrame] = []
        self._paths: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._directory:
            shutil.rmtree(self._directory, ignore_errors=True)

    def append_frame(self, frame: pl.DataFrame) -> None:
        self.row_count += frame.height
        self._buffered_frames.append(frame)
        rows_per_file = MAX_IN_MEMORY_ROWS // FILES_PER_PARTITION
        if self.row_count > MAX_IN_MEMORY_ROWS and sum(map(len, self._buffered_frames)) >= rows_per_file:
            self._flush_buffer()

    def scan_rows(self) -> pl.LazyFrame:
        """Return all rows as a lazy frame."""
        self._flush_buffer()
        return pl.scan_parquet(self._paths, glob=False) if self._paths else pl.concat(self._buffered_frames).lazy()

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        """Yield all rows in their original order, in frames that fit in memory."""
        self._flush_buffer()
        if not self._paths:
            yield pl.concat(self._buffered_frames)
        file_count = FILES_PER_PARTITION // 2
        for start in range(0, len(self._paths), file_count):
            yield pl.read_parquet(self._paths[start : start + file_count], glob=False)

    def iter_partitions(self, key: pl.Expr) -> Iterator[pl.DataFrame]:
        """Yield all rows, about MAX_IN_MEMORY_ROWS at a time. Rows with the same integer `key` are in one frame."""
        self._flush_buffer()
        if not self._paths:
            yield pl.concat(self._buffered_frames)
            return
        partition_count = self.row_count // MAX_IN_MEMORY_ROWS + 1
        for index in range(partition_count):
            yield self.scan_rows().filter(key % partition_count == index).collect(engine="streaming")

    def _flush_buffer(self) -> None:
        if self.row_count <= MAX_IN_MEMORY_ROWS or not self._buffered_frames:
            return
        if not self._directory:
            self._parent_directory.mkdir(parents=True, exist_ok=True)
            self._directory = Path(tempfile.mkdtemp(dir=self._parent_directory))
        self._paths.append(self._directory / f"{len(self._paths)}.parquet")
        pl.concat(self._buffered_frames).write_parquet(self._paths[-1], compression="lz4", statistics=False)
        self._buffered_frames.clear()


def get_spool_directory(client_id: int) -> Path:
    """Return the directory that holds the spools of the jobs of `client_id`."""
    return settings.UPLOADS_DIR / str(client_id) / "spool"
