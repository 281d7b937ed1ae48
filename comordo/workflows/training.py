"""Requesting trainings and switching model versions. The job functions are in `fitting`, which is slow to import."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from django.utils import timezone

from comordo.clients.models import Client
from comordo.core import artifacts
from comordo.jobs import kinds, queue
from comordo.jobs.models import Job
from comordo.jobs.registry import Actor
from comordo.training import schedule, versions
from comordo.training.models import ModelVersion

logger = logging.getLogger(__name__)


def create_training_job(
    client: Client,
    actor: Actor = None,
    *,
    algorithm: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    retune: bool = False,
    force: bool = False,
) -> Job:
    """Return a queued training job, without dispatching it. `force` publishes despite a metric regression."""
    title = f"Train {algorithm}" if algorithm else "Tune and train" if retune else "Train"
    arguments = kinds.TrainArguments(algorithm, dict(parameters or {}), retune, force)
    return kinds.TRAIN.get_or_create_job(client, arguments, title=title, actor=actor)


def request_training(
    client: Client,
    actor: Actor = None,
    *,
    algorithm: str | None,
    parameters: dict[str, Any],
    retune: bool,
    force: bool,
) -> Job:
    """Return `create_training_job` for a caller's options. A named `algorithm` is published whatever its metrics.

    Raises `ParameterError`, before any job exists, if `parameters` are not valid for `algorithm`.
    """
    from recommender import algorithms
    from recommender.errors import ParameterError

    if algorithm is not None:
        algorithms.get_class(algorithm).Params.parse_values(parameters)
    elif parameters:
        raise ParameterError("Say with `algorithm` whose parameters these are.")
    force = force or algorithm is not None
    return create_training_job(client, actor, algorithm=algorithm, parameters=parameters, retune=retune, force=force)


def enqueue_due_trainings() -> None:
    """Enqueue a training for each client whose schedule makes one due."""
    for client in Client.objects.all():
        if due_action := schedule.get_due_action(client):
            queue.dispatch_job(create_training_job(client, retune=due_action is schedule.DueAction.RETUNE))


def activate_version(version: ModelVersion, actor: Actor = None) -> Job:
    """Make a retired or held `version` live now. Requests are scored live until the returned job has cached them."""
    kinds.CACHE_CANDIDATES.check_permission(version.client, actor)
    versions.publish_version(version)
    title = f"Store the lists of version {version.number}"
    return kinds.CACHE_CANDIDATES.enqueue(version.client, title=title, actor=actor)


def request_override_models(client: Client, algorithm_names: Iterable[str], actor: Actor = None) -> Job | None:
    """Enqueue and return a job that fits those of `algorithm_names` that the live version lacks, if there are any."""
    from comordo.serving.context import get_serving_context

    bundle = get_serving_context(client.pk).model_bundle
    missing_names = sorted(set(algorithm_names) - bundle.override_models.keys()) if bundle else []
    if not missing_names:
        return None
    title = f"Fit {', '.join(missing_names)}"
    return kinds.FIT_OVERRIDES.enqueue(client, kinds.FitOverridesArguments(missing_names), title=title, actor=actor)


def retrain_corrupt_versions() -> None:
    """Enqueue a training for each live version with corrupt files. Meanwhile, the last intact version is served."""
    for version in ModelVersion.across_clients.filter(status=ModelVersion.Status.LIVE).select_related("client"):
        try:
            artifacts.fetch_artifact(version.directory)
        except artifacts.StorageUnavailableError:
            return
        except OSError:
            _enqueue_replacement_training(version)


def _enqueue_replacement_training(version: ModelVersion) -> None:
    """Enqueue a training, unless the client has an unfinished job or a recent attempt did not replace `version`."""
    client = version.client
    interval_start = max(version.created_at, timezone.now() - kinds.TRAIN.interval)
    recent_attempts = client.jobs.filter(kind=kinds.TRAIN.name, created_at__gt=interval_start)
    if not recent_attempts.exists() and not client.jobs.filter(status__in=Job.UNFINISHED).exists():
        logger.error("%s of %s is damaged, and is being replaced", version, client.slug)
        queue.dispatch_job(create_training_job(client, force=True))
