"""Parsing of query strings and JSON bodies, and rendering of JSON responses."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_origin
from urllib.parse import unquote_plus

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer

from comordo.api.errors import ApiError
from comordo.core.errors import ApplicationError
from readers.fields import MAX_TEXT_LENGTH

JSON_MEDIA_TYPE = "application/json"
MAX_BODY_BYTES, MAX_PUBLIC_BODY_BYTES = 32 * 2**20, 2**17

Model = TypeVar("Model", bound=BaseModel)
Id = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=r"^[^\x00]*$")]
# Shops' ids are often integers, which the events and products endpoints accept too.
ShopId = Annotated[
    Id, BeforeValidator(lambda value: str(value) if type(value) is int else value, json_schema_input_type=Id | int)
]


class RequestModel(BaseModel):
    """A query or a body. An unknown field is an error, so that a misspelt name is not silently ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def parse_query_string(text: str, model: type[Model]) -> Model:
    """Return the query string `text`, validated as `model`. Only a list field may be repeated."""
    list_fields = _get_list_fields(model)
    values: dict[str, Any] = {}
    # WSGI decodes the query's bytes as Latin-1.
    for pair in (text if text.isascii() else text.encode("latin-1").decode(errors="replace")).split("&"):
        name, _, value = map(unquote_plus, pair.partition("="))
        if name in list_fields:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise ApplicationError(f"{name[:50]}: Give it only once.")
        elif name:
            values[name] = value
    return model.model_validate(values)


@cache
def _get_list_fields(model: type[BaseModel]) -> set[str]:
    return {name for name, field in model.model_fields.items() if get_origin(field.annotation) in (list, tuple)}


def read_body(environ: Mapping[str, Any], max_bytes: int) -> bytes:
    """Return the request body, or raise a 413 if it exceeds `max_bytes`.

    It is read from the WSGI stream, since Django treats a chunked body as empty.
    """
    content_length = environ.get("CONTENT_LENGTH", "")
    length = int(content_length) if str(content_length).isdecimal() else 0
    is_chunked = not length and "HTTP_TRANSFER_ENCODING" in environ
    body = environ["wsgi.input"].read(max_bytes + 1 if is_chunked else length) if length <= max_bytes else b""
    if max(length, len(body)) > max_bytes:
        raise ApiError(
            413, "too_large", f"With this key a body may have {max_bytes:,} bytes. Send it in several parts."
        )
    return body


def parse_json(body: bytes) -> Any:
    """Return the decoded JSON in `body`, which may start with a byte order mark."""
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise ApplicationError(f"The body is not JSON: {error}.") from error


def parse_model(body: bytes, model: type[Model]) -> Model:
    """Return `body`, validated strictly as `model`, except that 5.0 is an integer, as it is in JSON Schema."""
    try:
        return model.model_validate_json(body, strict=True)
    except ValidationError as error:
        if not any(details["type"] == "int_type" for details in error.errors()):
            raise
    return model.model_validate_json(json.dumps(json.loads(body, parse_float=_parse_number)), strict=True)


def _parse_number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


class JsonParser(BaseParser):
    """Parses a JSON body with orjson."""

    media_type = JSON_MEDIA_TYPE

    def parse(self, stream: Any, media_type: str | None = None, parser_context: Any = None) -> Any:
        return parse_json(read_body(stream.META, MAX_BODY_BYTES))


class JsonRenderer(BaseRenderer):
    """Renders JSON with orjson, including pydantic models and NumPy values."""

    media_type, format, charset = JSON_MEDIA_TYPE, "json", None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        options = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return b"" if data is None else orjson.dumps(data, _dump_model, options)


def _dump_model(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError(type(value))


class SingleFormatNegotiation(BaseContentNegotiation):
    """Selects an endpoint's only format, regardless of the request's headers."""

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type
