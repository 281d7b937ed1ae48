"""The endpoints that start a training and list model versions."""

from datetime import datetime
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response

from comordo.api.base import Endpoint
from comordo.api.errors import ApiError
from comordo.api.jobs import Job, build_accepted_response
from comordo.api.pagination import PageQuery, create_page_model
from comordo.api.schema import build_query_parameters
from comordo.api.serialization import RequestModel
from comordo.jobs import queue
from comordo.training.models import ModelVersion
from comordo.workflows import training
from recommender.errors import ParameterError


class Training(RequestModel):
    """The options of a training."""

    algorithm: str | None = Field(None, description="Publish this one. By default Comordo chooses and tunes.")
    parameters: dict[str, Any] = Field({}, description="The algorithm's.")
    retune: bool = Field(False, description="Tune again, rather than reuse the tuned parameters.")
    force: bool = Field(False, description="Publish even a version that is clearly worse than the live one.")


class Version(BaseModel):
    """A model version."""

    model: str = Field(validation_alias="label", description="As lists name it.")
    status: str = Field(description="`live`, `retired`, or `held` back as worse than the one before.")
    algorithm: str
    customers: int
    products: int
    interactions: int
    created_at: datetime
    published_at: datetime | None


class TrainingEndpoint(Endpoint):
    """`POST training`."""

    @extend_schema(operation_id="train", summary="Train", tags=["Jobs"], request=Training, responses={202: Job})
    def post(self, request: Request) -> Response:
        """Start a training job. The live model serves until the new version is published."""
        body = self.parse_body(Training)
        try:
            job = training.request_training(self.client, self.principal.key, **dict(body))
        except ParameterError as error:
            raise ApiError(409, "conflict", str(error)) from error
        return build_accepted_response(queue.dispatch_job(job))


class ModelVersionsEndpoint(Endpoint):
    """`GET models`."""

    @extend_schema(
        operation_id="list_models",
        summary="List model versions",
        tags=["Jobs"],
        parameters=build_query_parameters(PageQuery),
        responses=create_page_model(Version),
    )
    def get(self, request: Request) -> Response:
        """List the finished model versions, latest first."""
        versions = self.client.versions.exclude(status=ModelVersion.Status.BUILDING)
        return self.parse_query(PageQuery).paginate_queryset(
            versions, lambda version: Version.model_validate(version, from_attributes=True)
        )
