"""Fixtures that write a file and read it through `open_file`."""

from pathlib import Path

import polars as pl
import pytest

from readers import Batch, limits, open_file

SAMPLE_DIRECTORY = Path(__file__).parent.parent / "samples"


@pytest.fixture(scope="session")
def sample_directory():
    return SAMPLE_DIRECTORY


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """Return a function that writes text or bytes to a new file and returns its path. A path is returned unchanged."""
    directory = tmp_path_factory.mktemp("files")
    paths = []

    def write_file(content, name="file.csv"):
        if isinstance(content, Path):
            return content
        path = directory / f"{len(paths)}-{name}"
        paths.append(path)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def read_file(write_file):
    """Return a function that reads a whole file as one batch, and asserts any `expected_reader`."""

    def read_file(file, expected_reader=None, zone="UTC", reader=None, **options):
        (source,) = open_file(write_file(file), reader=reader, options=options, zone=zone).sources
        assert expected_reader in (None, source.reader)
        batches = [Batch(), *source.batches()]
        return Batch(pl.concat(batch.events for batch in batches), pl.concat(batch.products for batch in batches))

    return read_file


@pytest.fixture
def small_blocks(monkeypatch):
    """Reduce the block sizes, so that a file of a few lines is read in several batches."""
    monkeypatch.setattr(limits, "HEAD_BYTES", 200)
    monkeypatch.setattr(limits, "BLOCK_BYTES", 100)
    monkeypatch.setattr(limits, "BLOCK_ROWS", 2)
