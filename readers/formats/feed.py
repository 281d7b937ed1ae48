"""An RSS or Atom feed as a table: a row for each item, and a column for each kind of element in it."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from xml.parsers import expat

import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats import text
from readers.formats.files import File
from readers.formats.raw_table import ERROR_COLUMN, LINE_COLUMN, RawTable, trim_cells

ITEM_TAGS = ("item", "entry")
REPEATED_VALUE_SEPARATOR = "\n"  # between the values of an element that an item has several of
MAX_XML_DEPTH = 100


class FeedTable(RawTable):
    """The items of an RSS or Atom feed. `expected_columns` are offered too if the first block is not the whole file."""

    def __init__(self, file: File, expected_columns: Sequence[str], encoding: str | None) -> None:
        self.file = file
        declaration = re.match(
            r"""\s*<\?xml[^>]*encoding=["']((?i:iso-8859|windows)-\d+)""", file.head[:200].decode("latin-1")
        )
        self.encoding = encoding or (declaration[1] if declaration else None)
        first_items = next(self._iter_item_batches(), [])
        unseen_columns = expected_columns if len(file.head) >= limits.HEAD_BYTES else ()  # later items may have them
        self.seen_columns = tuple(dict.fromkeys(name for _, item in first_items for name in item))
        self.columns = tuple(dict.fromkeys([*self.seen_columns, *unseen_columns]))

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for items in self._iter_item_batches():
            cells = pl.DataFrame([item for _, item in items], schema=dict.fromkeys(columns, pl.String))
            yield cells.select(trim_cells(pl.all().str.normalize("NFC")).name.keep()).with_columns(
                pl.Series(LINE_COLUMN, [line for line, _ in items]), pl.lit(None, pl.String).alias(ERROR_COLUMN)
            )

    def _iter_item_batches(self) -> Iterator[list[tuple[int, dict[str, str]]]]:
        chunks = text.iter_decoded_chunks(self.file, self.encoding)
        first_chunk = next(chunks, "")
        stripped_chunk = first_chunk.lstrip("\ufeff \t\r\n")
        parser = ItemParser(first_line=1 + first_chunk[: len(first_chunk) - len(stripped_chunk)].count("\n"))
        for chunk in chain([stripped_chunk], chunks, [None]):
            if items := parser.parse_chunk(chunk):
                yield items


class ItemParser:
    """An incremental XML parser that collects each item's start line and the text of its child elements."""

    def __init__(self, first_line: int) -> None:
        self.line_offset = first_line - 1
        self.completed_items: list[tuple[int, dict[str, str]]] = []
        self.item: dict[str, str] = {}
        self.line = 0
        self.depth = 0
        self.item_depth = 0  # 0 between items
        self.pending_length = 0  # the characters parsed since the last completed item
        self.characters: list[str] = []
        self.expat = expat.ParserCreate("utf-8")
        self.expat.buffer_text = True
        self.expat.StartElementHandler = self._start_element
        self.expat.EndElementHandler = self._end_element
        self.expat.CharacterDataHandler = self.characters.append
        self.expat.EntityDeclHandler = self._reject_entity
        # Shops leave HTML's &nbsp; and &ouml; in their feeds, which are undefined in XML.
        self.expat.UseForeignDTD(True)
        self.expat.SkippedEntityHandler = lambda name, _: self.characters.append(html.unescape(f"&{name};"))

    def parse_chunk(self, chunk: str | None) -> list[tuple[int, dict[str, str]]]:
        """Return the items that `chunk` completes. A `chunk` of None ends the document."""
        try:
            self.expat.Parse(chunk or "", chunk is None)
        except expat.ExpatError as error:
            line = error.lineno + self.line_offset
            problem = "cut short" if chunk is None else f"not valid on line {line}: {expat.ErrorString(error.code)}"
            raise ReadError(f"The XML is {problem}.") from error
        items, self.completed_items = self.completed_items, []
        self.pending_length = 0 if items else self.pending_length + len(chunk or "")
        if self.pending_length > limits.MAX_ROW_BYTES:
            raise ReadError(f"An item is longer than the limit of {limits.format_size(limits.MAX_ROW_BYTES)}.")
        return items

    def _start_element(self, name: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth == self.item_depth + 1:
            self.characters.clear()
            if "href" in attributes:  # Atom's link
                self.characters.append(attributes["href"])
        elif not self.item_depth and name in ITEM_TAGS:
            self.item, self.item_depth, self.line = {}, self.depth, self.expat.CurrentLineNumber + self.line_offset
        elif self.depth > MAX_XML_DEPTH:
            raise ReadError(f"The XML is nested deeper than the limit of {MAX_XML_DEPTH} levels.")
        else:
            self.characters.append(" ")

    def _end_element(self, name: str) -> None:
        self.depth -= 1
        if self.depth == self.item_depth > 0:
            prefix, _, name = name.rpartition(":")
            value = "".join(self.characters)
            if name == "product_type" and name in self.item:
                self.item[name] += REPEATED_VALUE_SEPARATOR + value
            elif name not in self.item or (prefix == "g" and value.strip()):  # g:id overrides Atom's id
                self.item[name] = value
        elif self.depth < self.item_depth:
            self.completed_items.append((self.line, self.item))
            self.item_depth = 0

    def _reject_entity(self, *_: object) -> None:
        raise ReadError("The XML declares entities, which are not expanded. Export the feed without them.")
