"""The endpoints that import files."""

from typing import Any

from django.http.multipartparser import MultiPartParserError
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from pydantic import AwareDatetime, BaseModel, Field, Json, NaiveDatetime
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError, translate_conflicts
from comordo.api.jobs import Job, build_accepted_response
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import RequestModel
from comordo.core.errors import ApplicationError
from comordo.shop.imports.uploads import MAX_FILES
from comordo.workflows import imports
from readers import limits

FILE_SCHEMA = {"type": "string", "format": "binary"}
FORM_SCHEMA = {
    "type": "object",
    "properties": {"file": {"type": "array", "minItems": 1, "maxItems": MAX_FILES, "items": FILE_SCHEMA}},
    "required": ["file"],
}


class ImportQuery(RequestModel):
    """The options of an import."""

    reader: str | None = Field(None, pattern=r"^[\w-]{1,64}$", description="By default the format is recognised.")
    train: bool = Field(True, description="Train afterwards. The result's `training` is that job's number.")
    complete: bool = Field(False, description="Products that are missing from this catalogue are no longer for sale.")
    confirm: bool = Field(False, description="Load a complete catalogue even if it would be held for confirmation.")
    dry_run: bool = Field(False, description="Report what would be loaded, and change nothing.")
    exported_at: AwareDatetime | NaiveDatetime | None = Field(
        None, description="When the files were made; by default, now. They undo no change that is newer."
    )
    options: Json[dict[str, Any]] | None = Field(None, description="The reader's options, as a JSON object.")


class RejectedRow(BaseModel):
    """A row of a file that could not be imported."""

    file: str
    line: int | None
    reason: str


class ImportsEndpoint(Endpoint):
    """`POST imports`."""

    @extend_schema(
        operation_id="start_import",
        summary="Import files",
        tags=["Jobs"],
        parameters=build_query_parameters(ImportQuery),
        request={"multipart/form-data": FORM_SCHEMA},
        responses={202: Job},
    )
    def post(self, request: Request) -> Response:
        """Import orders, events or a catalogue, in any supported format. Importing the same rows again is safe."""
        query, client = self.parse_query(ImportQuery), self.client
        if int(request.META.get("CONTENT_LENGTH") or 0) > limits.MAX_FILE_BYTES:
            raise ApiError(413, "too_large", f"An upload may be at most {limits.format_size(limits.MAX_FILE_BYTES)}.")
        try:
            files, form_fields = request._request.FILES.getlist("file"), request._request.POST
        except MultiPartParserError as error:
            raise ApplicationError(f"The form cannot be read: {error}") from error
        if not files:
            raise ApplicationError(
                "Send the files as multipart/form-data, each in a field called `file`, with a Content-Length."
            )
        if misplaced_names := form_fields.keys() & ImportQuery.model_fields.keys():
            raise ApplicationError(f"Put `{min(misplaced_names)}` in the query, not in the form.")
        if query.exported_at and timezone.is_naive(query.exported_at):
            query.exported_at = timezone.make_aware(query.exported_at, client.zone)
        with translate_conflicts():
            return build_accepted_response(
                imports.enqueue_upload_import(client, files, actor=self.principal.key, **dict(query))
            )


class ImportConfirmationEndpoint(Endpoint):
    """`POST jobs/{number}/confirm`."""

    @extend_schema(
        operation_id="confirm_import",
        summary="Confirm an import that is held",
        tags=["Jobs"],
        request=None,
        responses={202: Job},
    )
    def post(self, request: Request, number: int) -> Response:
        """Import the files of a held job in a new job. A repeated call returns that same job.

        A complete catalogue that is truncated, or would remove many products, fails with `held` in its job's `result`.
        """
        held_job = self.client.jobs.get(pk=number)
        with translate_conflicts():
            return build_accepted_response(imports.confirm_job(held_job, self.principal.key))


class RejectedRowsEndpoint(Endpoint):
    """`GET jobs/{number}/rejected-rows`."""

    @extend_schema(
        operation_id="list_rejected_rows",
        summary="List the rows that an import rejected",
        tags=["Jobs"],
        parameters=build_query_parameters(PageQuery),
        responses=create_page_model(RejectedRow),
    )
    def get(self, request: Request, number: int) -> Response:
        """List the job's rejected rows, in the order in which they were recorded."""
        client = self.client
        rows = client.rejected_rows.filter(source__job=client.jobs.get(pk=number))
        return self.parse_query(PageQuery).paginate_queryset(
            rows, lambda row: RejectedRow.model_validate(row, from_attributes=True), newest_first=False
        )
