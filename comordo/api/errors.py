"""Conversion of exceptions to the API's error format, `{"code", "detail"}`."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404
from pydantic import BaseModel, Field, ValidationError
from rest_framework import exceptions
from rest_framework.response import Response

from comordo.core.artifacts import StorageUnavailableError
from comordo.core.errors import ApplicationError
from comordo.shop.identity.lookup import AmbiguousIdentifierError
from comordo.workflows.public_access import PublicAccessError

MAX_REPORTED_ERRORS = 5
HEADERS_BY_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}

logger = logging.getLogger(__name__)


class Error(BaseModel):
    """The body of every error response."""

    code: str = Field(description="For programs, such as `invalid` or `rate_limited`.")
    detail: str = Field(description="For people: the cause and, where there is one, the remedy.")


class ApiError(exceptions.APIException):
    """An error with an explicit HTTP status and code. For a plain 400, raise `ApplicationError`."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail, code)
        self.status_code = status


@contextmanager
def translate_conflicts() -> Iterator[None]:
    """Raise a 409 for input that matches the schema but fails a validator or contradicts the shop's state."""
    try:
        yield
    except StorageUnavailableError:
        raise
    except ApplicationError as error:
        raise ApiError(409, "conflict", str(error)) from error
    except ValidationError as validation_error:
        for details in validation_error.errors():
            is_whitespace = details["type"] == "string_too_short" and details["input"]
            if details["type"] != "value_error" and not is_whitespace:
                raise
        raise ApiError(409, "conflict", _format_validation_errors(validation_error)) from validation_error


def handle_exception(error: Exception, context: dict[str, Any]) -> Response:
    """Return the error response for `error`. This is Django REST framework's exception handler."""
    api_error = _to_api_error(error, context["request"].path)
    headers = HEADERS_BY_STATUS.get(api_error.status_code)
    return Response(
        {"code": api_error.get_codes(), "detail": str(api_error.detail)}, api_error.status_code, headers=headers
    )


def _to_api_error(error: Exception, path: str) -> exceptions.APIException:
    """Return `error` as an exception with a status and code. Server errors are logged, with `path`."""
    match error:
        case exceptions.APIException():
            return error
        case ValidationError():
            return ApiError(400, "invalid", _format_validation_errors(error))
        case OperationalError() | InterfaceError() | StorageUnavailableError():
            logger.error("The API could not reach its data: %s", error)
            return ApiError(503, "unavailable", "The server cannot reach its data just now. Try again shortly.")
        case PublicAccessError():
            return ApiError(403, error.code, str(error))
        case AmbiguousIdentifierError():
            return ApiError(409, "ambiguous_customer", str(error))
        case ApplicationError() | SuspiciousOperation():
            return ApiError(400, "invalid", str(error))
        case Http404() | ObjectDoesNotExist():
            return ApiError(404, "not_found", "The shop has nothing of that name or number.")
    # The exception's message could contain a key or a customer id, so only its type and traceback are logged.
    trace = "".join(traceback.format_tb(error.__traceback__))
    logger.error("The API failed at %r with %s\n%s", path, type(error).__name__, trace)
    return ApiError(500, "server_error", "The server failed. Its log says where.")


def _format_validation_errors(error: ValidationError) -> str:
    """Return the first errors in `error`, each as "location: message.", without the input values."""
    messages = []
    for details in error.errors(include_input=False, include_url=False)[:MAX_REPORTED_ERRORS]:
        message = "Not a known name" if details["type"] == "extra_forbidden" else details["msg"]
        location = ".".join(str(part)[:50] for part in details["loc"]) or "body"
        messages.append(f"{location}: {message.removeprefix('Value error, ')[:300]}.")
    return " ".join(messages)
