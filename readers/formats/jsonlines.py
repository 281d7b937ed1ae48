"""JSON Lines, JSON arrays of objects, and objects that span several lines."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import orjson
import polars as pl

from readers import limits
from readers.errors import ReadError
from readers.formats import text
from readers.formats.files import File
from readers.formats.raw_table import (
    ERROR_COLUMN,
    LINE_COLUMN,
    RawTable,
    deduplicate_column_names,
    normalize_column_name,
    trim_cells,
)

BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


class JsonLinesTable(RawTable):
    """JSON objects as rows, with a column for each top-level key."""

    decimal_mark = "point"

    def __init__(self, file: File, known_names: Collection[str], encoding: str | None) -> None:
        self.file = file
        self.encoding = encoding
        cache_key = f"keys {encoding} {sorted(known_names)}"
        if cache_key not in file.cache:
            file.cache[cache_key] = _collect_keys(file, known_names, encoding)
        keys = file.cache[cache_key]
        self.columns = deduplicate_column_names(keys)
        self.keys = dict(zip(self.columns, keys, strict=True))

    def iter_chunks(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema = {self.keys[column]: pl.String() for column in columns}
        for lines in iter_json_objects(self.file, self.encoding):
            rows = decode_json_objects(lines, schema)
            cells = [
                _reencode_nested_values(rows[self.keys[column]], lines["text"]).alias(column) for column in columns
            ]
            yield rows.select(LINE_COLUMN, ERROR_COLUMN, *cells).with_columns(
                trim_cells(pl.col(name)).alias(name) for name in columns
            )


def is_json(head: str) -> bool:
    """Return whether one of the first three lines of `head` starts a JSON object."""
    return bool(re.match(r'\s*(.*\n){0,2}\s*(\[\s*)?\{\s*"[^"]', head[:2000]))


def iter_json_objects(file: File, encoding: str | None) -> Iterator[pl.DataFrame]:
    """Yield frames with each object's `text`, on one line, and the `line` where it starts."""
    is_multiline = re.match(r"\s*(\[|\{ *\n|.*\}, *\n)", text.head(file, encoding))
    return (
        lines for lines in (_iter_multiline_objects if is_multiline else _iter_lines)(file, encoding) if lines.height
    )


def decode_json_objects(lines: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Return the keys in `schema` of each object in `lines`, with `LINE_COLUMN` and `ERROR_COLUMN`."""

    def read_ndjson(texts: pl.Series) -> pl.DataFrame:
        return pl.read_ndjson(texts.str.join("\n").item().encode(), schema=schema)

    is_valid = lines["text"].str.contains(r"^\s*\{")
    try:
        rows = read_ndjson(lines["text"].set(~is_valid, "{}"))
    except pl.exceptions.PolarsError:
        is_valid = pl.Series([_parse_object(line) is not None for line in lines["text"]])
        try:
            rows = read_ndjson(lines["text"].set(~is_valid, "{}"))
        except pl.exceptions.PolarsError as error:
            raise ReadError(f"An object from line {lines['line'][0]} on does not have the expected shape.") from error
    return rows.with_columns(
        lines["line"].alias(LINE_COLUMN), pl.when(~is_valid).then(pl.lit("not a JSON object")).alias(ERROR_COLUMN)
    )


def _iter_lines(file: File, encoding: str | None) -> Iterator[pl.DataFrame]:
    last_line = ""
    for lines in text.lines(file, encoding):
        last_line = lines["text"][-1] if lines.height else last_line
        yield lines
    file.is_truncated = last_line.lstrip().startswith("{") and _parse_object(last_line) is None


def _iter_multiline_objects(file: File, encoding: str | None) -> Iterator[pl.DataFrame]:
    decoder, buffer, line, array_depth = json.JSONDecoder(), "", 1, 0
    for chunk in text.iter_decoded_chunks(file, encoding):
        buffer, objects, offset = buffer + text.normalize_text(chunk), [], 0
        while separator := BETWEEN_OBJECTS.match(buffer, offset):
            line += separator[0].count("\n")
            array_depth += separator[0].count("[") - separator[0].count("]")
            offset = separator.end()
            try:
                object_text = buffer[offset : decoder.raw_decode(buffer, offset)[1]]
            except (ValueError, RecursionError):
                break
            objects.append((line, object_text.replace("\n", " ").replace("\r", " ")))
            line += object_text.count("\n")
            offset += len(object_text)
        buffer = buffer[offset:]
        yield pl.DataFrame(objects, schema={"line": pl.Int64, "text": pl.String}, orient="row")
        if len(buffer) > limits.MAX_ROW_BYTES:
            break
    if buffer:
        raise ReadError(f"The JSON is cut short or broken in the object that starts on line {line}.")
    file.is_truncated = array_depth > 0


def _collect_keys(file: File, known_names: Collection[str], encoding: str | None) -> list[str]:
    """Return all keys in the first block of `file`, and the keys of later objects that have one of `known_names`."""
    keys: dict[str, None] = {}
    for lines in iter_json_objects(file, encoding):
        sample = (
            _select_lines_with_keys(lines["text"], set(known_names) - set(map(normalize_column_name, keys)))
            if keys
            else lines["text"]
        )
        keys |= {key: None for line in sample for key in _parse_object(line) or ()}
    return list(keys)


def _select_lines_with_keys(lines: pl.Series, names: Collection[str]) -> pl.Series:
    """Return the first of `lines` that has each of the normalized `names` as a key."""
    keys = [f'"{name}":' for name in names]
    matches = lines.str.replace_all("_", "", literal=True).str.extract_many(keys, ascii_case_insensitive=True)
    return pl.DataFrame({"key": matches, "text": lines}).explode("key").drop_nulls().unique("key", keep="first")["text"]


def _reencode_nested_values(cells: pl.Series, lines: pl.Series) -> pl.Series:
    """Return `cells` with nested values as valid JSON.

    polars returns a nested value as text but escapes it incompletely, so `lines` with a backslash are parsed again.
    """
    nested_indices = (cells.str.starts_with("[") | cells.str.starts_with("{")).arg_true()
    nested_indices = nested_indices.filter(lines.gather(nested_indices).str.contains("\\", literal=True))
    values = [(_parse_object(line) or {}).get(cells.name) for line in lines.gather(nested_indices)]
    texts = [value if isinstance(value, str) else orjson.dumps(value).decode() for value in values]
    return cells.scatter(nested_indices, texts) if texts else cells


def _parse_object(line: str) -> dict[str, Any] | None:
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None
