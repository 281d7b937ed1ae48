"""Reads shops' files into typed tables of events and products.

for source in open_file(path, zone="Europe/Stockholm").sources:
    for batch in source.batches():
        batch.events, batch.products, batch.progress
"""

from readers.errors import ReadError
from readers.formats import text
from readers.formats.detection import TableOptions
from readers.reader import Options, Reader, TextOptions
from readers.registry import Registry, find_readers
from readers.source import Contents, Source, open_file
from readers.tables import Batch
from readers.tabular.reader import Layout, TableReader

__all__ = [
    "Batch",
    "Contents",
    "Layout",
    "Options",
    "ReadError",
    "Reader",
    "Registry",
    "Source",
    "TableOptions",
    "TableReader",
    "TextOptions",
    "find_readers",
    "open_file",
    "text",
]
