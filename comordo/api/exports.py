"""The endpoint that streams recommendations and data as files."""

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import ConfigDict
from rest_framework.request import Request

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError, Error
from comordo.api.schema import build_query_parameters
from comordo.core.errors import ApplicationError
from comordo.core.http import create_download_response
from comordo.serving.exports.export import (
    ExportLimitError,
    ExportRequest,
    InvalidExportError,
    create_export,
    find_formats,
)


class ExportQuery(ExportRequest):
    """An export request. Extra parameters are the format's options."""

    model_config = ConfigDict(extra="allow")


_exporters = find_formats().exporters


def _build_parameters() -> list[OpenApiParameter]:
    """Return the query parameters of `ExportQuery` and of all formats, without duplicates."""
    format_options = [
        parameter for exporter in _exporters.values() for parameter in build_query_parameters(exporter.options_model)
    ]
    format_parameter = OpenApiParameter(
        "format", str, enum=list(_exporters), default=ExportQuery.model_fields["format"].default
    )
    return list(
        {
            parameter.name: parameter
            for parameter in (*format_options, *build_query_parameters(ExportQuery), format_parameter)
        }.values()
    )


class ExportsEndpoint(Endpoint):
    """`GET exports`."""

    @extend_schema(
        operation_id="export",
        summary="Export recommendations, interactions or products",
        tags=["Data"],
        parameters=_build_parameters(),
        responses={
            **{(200, exporter.content_type.partition(";")[0]): bytes for exporter in _exporters.values()},
            (409, "application/json"): Error,
        },
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Stream the file. Incompatible parameters, such as a `placement` for the subject `products`, give a 409."""
        values = self.parse_query(ExportQuery).model_dump()
        try:
            export_file = create_export(self.client, values)
        except InvalidExportError:
            raise
        except ExportLimitError as error:
            raise ApiError(429, "busy", str(error)) from error
        except ApplicationError as error:
            raise ApiError(409, "conflict", str(error)) from error
        return create_download_response(export_file.filename, export_file.content_type, export_file.chunks)
