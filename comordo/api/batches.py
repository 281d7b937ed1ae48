"""Batch requests. Each row gets its own result, so an invalid row does not fail the others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pydantic
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError
from comordo.api.serialization import JSON_MEDIA_TYPE
from comordo.core.errors import ApplicationError
from comordo.shop.ingestion import api_writes
from readers.fields import MAX_LIST_LENGTH, Access, Field, FieldType

MAX_PUBLIC_ROWS = 100


class RowResult(pydantic.BaseModel):
    """The outcome of one row."""

    status: Literal["stored", "duplicate", "skipped", "rejected"]
    reason: str | None = pydantic.Field(description="Why the row was skipped or rejected.")


class BatchResult(pydantic.BaseModel):
    """The number of rows with each outcome, and the outcome of each row."""

    stored: int
    duplicates: int = pydantic.Field(description="Rows that were there already.")
    skipped: int
    rejected: int
    results: list[RowResult] = pydantic.Field(description="One for each row, in order.")


def parse_rows(endpoint: Endpoint) -> list[Any]:
    """Return the JSON array in the request's body. Raise if it has more rows than the key may send."""
    rows = endpoint.parse_json_body()
    max_rows = MAX_PUBLIC_ROWS if endpoint.principal.is_public else api_writes.MAX_ROWS
    if not isinstance(rows, list):
        raise ApplicationError("The body must be a JSON array of rows, even if there is only one.")
    if len(rows) > max_rows:
        raise ApiError(400, "too_large", f"With this key a batch may have {max_rows:,} rows. Send these in several.")
    return rows


def build_batch_response(results: Sequence[api_writes.RowResult]) -> Response:
    """Return `results` in the shape of `BatchResult`."""
    counts = Counter(result.status for result in results)
    return Response(
        {
            "stored": counts["stored"],
            "duplicates": counts["duplicate"],
            "skipped": counts["skipped"],
            "rejected": counts["rejected"],
            "results": [{"status": result.status, "reason": result.reason} for result in results],
        }
    )


def build_batch_schema(title: str, fields: Iterable[Field], example: dict[str, Any]) -> dict[str, Any]:
    """Return the OpenAPI request body for an array of rows with those of `fields` that the API takes."""
    row_schema = {
        "title": title,
        "type": "object",
        "properties": {field.name: _build_field_schema(field) for field in fields if field.access is not Access.READER},
        "additionalProperties": False,
    }
    invalid_row_schema = {"description": "Any other row is answered as `rejected`, with the reason."}
    return {
        JSON_MEDIA_TYPE: {
            "type": "array",
            "maxItems": api_writes.MAX_ROWS,
            "items": {"anyOf": [row_schema, invalid_row_schema]},
            "examples": [[example]],
        }
    }


def _build_field_schema(field: Field) -> dict[str, Any]:
    """Return the JSON Schema of `field`."""
    text_schema = {"type": "string", "maxLength": field.max_length}
    schema: dict[str, Any]
    match field.type:
        case FieldType.ID:
            schema = text_schema | {"type": ["string", "integer"]}
        case FieldType.TEXT:
            schema = {"enum": list(field.choices)} if field.choices else text_schema
        case FieldType.NUMBER | FieldType.AMOUNT:
            schema = {"type": ["number", "null"] if field.null_value is not None else "number"}
        case FieldType.BOOLEAN:
            schema = {"type": "boolean"}
        case FieldType.TIME:
            schema = {"type": ["string", "number"]}
        case FieldType.ID_LIST | FieldType.TEXT_LIST:
            schema = {"type": "array", "items": text_schema, "maxItems": MAX_LIST_LENGTH}
        case FieldType.JSON_OBJECT:
            schema = {"type": "object"}
    public_limit = f" With a public key, at most {field.max_public_bytes} bytes." if field.max_public_bytes else ""
    return schema | {"description": field.description + public_limit}
