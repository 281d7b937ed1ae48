"""Decodes a file to text, in blocks of whole lines."""

import codecs
import io
import unicodedata
from collections.abc import Iterator
from itertools import chain

import charset_normalizer
import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats.files import File

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def head(file: File, encoding: str | None = None) -> str:
    """Return the start of `file` as text, for format detection, or an empty string if it is not text."""
    try:
        return normalize_text(next(iter_decoded_chunks(file, encoding), "")).replace("\r", "\n")
    except ReadError:
        return ""


def iter_line_blocks(file: File, encoding: str | None = None, *, terminate: bool = True) -> Iterator[str]:
    """Yield blocks of whole lines, with all line ends as line feeds. Without `terminate`, the last may lack one."""
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    remainder = ""
    for chunk in iter_decoded_chunks(file, encoding):
        text = remainder + newline_decoder.decode(chunk)
        end = text.rfind("\n") + 1
        remainder = text[end:]
        if len(remainder) > limits.MAX_ROW_BYTES:
            raise ReadError(f"A line is longer than the limit of {limits.format_size(limits.MAX_ROW_BYTES)}.")
        if end:
            yield normalize_text(text[:end])
    if remainder := remainder + newline_decoder.decode("", final=True):
        yield normalize_text(remainder.removesuffix("\n") + "\n" if terminate else remainder)


def lines(file: File, encoding: str | None = None) -> Iterator[pl.DataFrame]:
    """Yield the non-blank lines of `file` as frames with the columns `line` and `text`."""
    first_line = 1
    for block in iter_line_blocks(file, encoding):
        text = split_lines(block)
        numbered = pl.DataFrame({"line": pl.int_range(first_line, first_line + len(text), eager=True), "text": text})
        yield numbered.filter(pl.col("text").str.contains(r"\S"))
        first_line += len(text)


def split_lines(block: str) -> pl.Series:
    """Return the lines of `block`."""
    # The leading empty line keeps polars from mistaking the first bytes for a compression signature.
    return pl.read_lines(f"\n{block}".encode(), name="text")["text"][1:]


def iter_decoded_chunks(file: File, encoding: str | None = None) -> Iterator[str]:
    """Yield the text of `file` in chunks that may end within a line. Without `encoding`, it is detected."""
    blocks = file.blocks()
    for block in blocks:
        if encoding is None and block.isascii():  # the same in every encoding, so detection is deferred
            yield block.decode()
            continue
        encoding = encoding or _detect_encoding(block)
        try:
            yield from codecs.iterdecode(chain([block], blocks), encoding)
        except UnicodeError as error:
            raise ReadError(f"The file is not all {encoding} text. Set encoding.", option="encoding") from error


def _detect_encoding(sample: bytes) -> str:
    """Return the first of `ENCODINGS` that can decode `sample`."""
    # The statistical ranking is not used, since it mistakes UTF-8's minus sign for cp1252.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=10)
    if not matches:
        raise ReadError("The file is not text in UTF-8, UTF-16 or Windows-1252. Set encoding.", option="encoding")
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def normalize_text(text: str) -> str:
    """Return `text` in NFC, without byte order marks and NUL characters."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\0", ""))
