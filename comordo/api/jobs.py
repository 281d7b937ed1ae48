"""The endpoints that report and cancel background jobs."""

from datetime import datetime
from typing import Any, Self

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.jobs import control, models


class Job(BaseModel):
    """A background job, such as an import or a training."""

    number: int = Field(validation_alias="pk")
    kind: str = Field(description="Such as `import` or `train`.")
    title: str
    status: models.Job.Status
    finished: bool
    progress: float = Field(description="From 0 to 1.")
    stage: str
    error: str = Field(description="Why it failed; otherwise empty.")
    result: dict[str, Any] = Field(description="An import's report, or a training's version.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def from_job(cls, job: models.Job) -> Self:
        """Return the API representation of `job`."""
        return cls.model_validate(job, from_attributes=True)


def build_accepted_response(job: models.Job) -> Response:
    """Return a 202 response with `job`, and its URL in the Location header."""
    return Response(Job.from_job(job), 202, headers={"Location": f"/api/v1/jobs/{job.pk}"})


class JobListEndpoint(Endpoint):
    """`GET jobs`."""

    @extend_schema(
        operation_id="list_jobs",
        summary="List jobs",
        tags=["Jobs"],
        parameters=build_query_parameters(PageQuery),
        responses=create_page_model(Job),
    )
    def get(self, request: Request) -> Response:
        """List the jobs, latest first. A shop's jobs run one at a time, in order."""
        return self.parse_query(PageQuery).paginate_queryset(self.client.jobs.defer("log"), Job.from_job)


class JobDetailEndpoint(Endpoint):
    """`GET jobs/{number}`."""

    @extend_schema(operation_id="get_job", summary="See how a job is doing", tags=["Jobs"], responses=Job)
    def get(self, request: Request, number: int) -> Response:
        """Return the job's status, progress and result."""
        return Response(Job.from_job(self.client.jobs.defer("log").get(pk=number)))


class JobCancelEndpoint(Endpoint):
    """`POST jobs/{number}/cancel`."""

    @extend_schema(operation_id="cancel_job", summary="Cancel a job", tags=["Jobs"], request=None, responses={202: Job})
    def post(self, request: Request, number: int) -> Response:
        """Cancel the job. A running job stops shortly and changes nothing, and a finished job is unaffected.

        Only staff can cancel a tuning or a study, in the dashboard.
        """
        job = self.client.jobs.get(pk=number)
        try:
            control.cancel_job(job, self.principal.key)
        except control.JobPermissionError as error:
            raise ApiError(403, "staff_required", str(error)) from error
        job.refresh_from_db()
        return build_accepted_response(job)
