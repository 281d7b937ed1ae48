"""Decodes the JSON objects that the API receives, and passes them to the row normalizer."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from math import isfinite
from typing import Any
from zoneinfo import ZoneInfo

import orjson
import polars as pl

from readers.fields import EVENT_FIELDS, PRODUCT_FIELDS, TIME, Access, Field, Fields, FieldType
from readers.normalizer.rows import INPUT_EVENTS, INPUT_PRODUCTS, InputContext, normalize_events, normalize_products
from readers.normalizer.values import NESTING_MESSAGE, InvalidValueError
from readers.parsing.times import YEAR_RANGE

EPOCH = datetime.fromtimestamp(0, UTC)
MAX_REPORTED_NAME_LENGTH = 50
UNSTORABLE_MESSAGE = "has a character that cannot be stored"
TIME_MESSAGE = "must be a time in ISO 8601, or in Unix seconds"

Row = dict[str, Any]


def normalize_json_events(objects: Sequence[object], zone: str, *, is_public: bool = False) -> pl.DataFrame:
    """Return one row of EVENTS for each of `objects`. `is_public` applies the length limits of a public key."""
    rows = [_decode_object(value, EVENT_FIELDS, zone, is_public) for value in objects]
    for row in rows:
        if row.get("cancelled") and not (row.get("order_id") or row.get("order_alias") or "").strip():
            row["rejected"] = "a cancellation needs an order_id"
    return normalize_events(_build_frame(rows, INPUT_EVENTS), InputContext(zone))


def normalize_json_products(objects: Sequence[object], zone: str) -> pl.DataFrame:
    """Return one row of PRODUCTS for each of `objects`."""
    rows = [_decode_object(value, PRODUCT_FIELDS, zone, is_public=False) for value in objects]
    for value, row in zip(objects, rows, strict=True):
        if isinstance(value, Mapping) and "sale_ends_at" in row:
            row["sale_end_is_date"] = _is_date(value["sale_ends_at"])
    return normalize_products(_build_frame(rows, INPUT_PRODUCTS), InputContext(zone))


def _build_frame(rows: Sequence[Row], schema: pl.Schema) -> pl.DataFrame:
    names = {"line"}.union(*rows)
    return pl.DataFrame([_build_column(name, [row.get(name) for row in rows], schema[name]) for name in names])


def _build_column(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    # Times are decoded to integers, from which polars builds a column much faster than from datetimes.
    return pl.Series(name, values, pl.Int64).cast(dtype) if dtype == TIME else pl.Series(name, values, dtype)


def _decode_object(value: object, fields: Fields, zone: str, is_public: bool) -> Row:
    if not isinstance(value, Mapping):
        return {"rejected": "not an object"}
    row = {}
    for name, member in value.items():
        try:
            if name not in fields or fields[name].access is Access.READER:
                raise InvalidValueError("is not a known field")
            if member is not None:
                row[name] = _decode_member(member, fields[name], zone, is_public)
            elif fields[name].null_value is not None:
                row[name] = fields[name].null_value
        except InvalidValueError as error:
            return {"rejected": f"{str(name)[:MAX_REPORTED_NAME_LENGTH]} {error}"}
    return row


def _decode_member(member: object, field: Field, zone: str, is_public: bool) -> Any:
    if field.type is FieldType.TIME:
        return _decode_time(member, zone)
    decoded = DECODERS[field.type](member)
    if field.choices and (decoded := decoded.strip()) not in field.choices:
        raise InvalidValueError(f"must be one of {', '.join(field.choices)}")
    if is_public and field.max_public_bytes and len(decoded.encode()) > field.max_public_bytes:
        raise InvalidValueError(f"is longer than {field.max_public_bytes} bytes, the limit with a public key")
    return decoded


def _decode_text(value: object) -> str:
    if type(value) is int:
        return str(value)
    if not isinstance(value, str):
        raise InvalidValueError("must be text")
    try:
        if b"\0" not in value.encode():
            return value
    except UnicodeEncodeError:  # a lone surrogate
        pass
    raise InvalidValueError(UNSTORABLE_MESSAGE)


def _decode_texts(value: object) -> list[str]:
    if not isinstance(value, list):
        raise InvalidValueError("must be a list of texts")
    return list(map(_decode_text, value))


def _decode_number(value: Any) -> float:
    try:
        if not isinstance(value, bool) and isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InvalidValueError("must be a number")


def _decode_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidValueError("must be true or false")
    return value


def _decode_time(value: Any, zone: str) -> int | None:
    """Return microseconds since the Unix epoch, or None for 0, which means no time."""
    try:
        if type(value) in (int, float):
            if value == 0:
                return None
            time = datetime.fromtimestamp(value, UTC)
        else:
            time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
        if YEAR_RANGE[0] <= time.year <= YEAR_RANGE[1]:
            aware_time = time if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))
            return (aware_time - EPOCH) // timedelta(microseconds=1)
    except (TypeError, ValueError, OverflowError, OSError):
        pass
    raise InvalidValueError(TIME_MESSAGE)


def _is_date(value: Any) -> bool:
    try:
        date.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True


def _encode_json_object(value: object) -> str:
    if not isinstance(value, dict):
        raise InvalidValueError("must be a JSON object")
    try:
        text = orjson.dumps(value).decode()
    except orjson.JSONEncodeError as error:
        raise InvalidValueError(NESTING_MESSAGE if "Recursion" in str(error) else "must be a JSON object") from None
    if "\\u0000" in text.replace("\\\\", ""):
        raise InvalidValueError(UNSTORABLE_MESSAGE)
    return text


DECODERS: Mapping[FieldType, Callable[[Any], Any]] = {
    FieldType.ID: _decode_text,
    FieldType.TEXT: _decode_text,
    FieldType.NUMBER: _decode_number,
    FieldType.AMOUNT: _decode_number,
    FieldType.BOOLEAN: _decode_boolean,
    FieldType.ID_LIST: _decode_texts,
    FieldType.TEXT_LIST: _decode_texts,
    FieldType.JSON_OBJECT: _encode_json_object,
}
