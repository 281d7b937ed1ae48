"""Fits a new model version, and the override models that placements and experiments add to a version."""

from collections.abc import Iterable

from django.db.models import Max

from comordo.core.db import write_transaction
from comordo.jobs.context import JobContext
from comordo.shop.queries.dataset import Dataset
from comordo.training.bundle import ModelBundle
from comordo.training.models import ModelVersion
from comordo.training.parameters import get_best_config
from comordo.training.planning import PlanDecision
from comordo.training.serialization import serialize_assessment, serialize_plan
from comordo.training.versions import compute_input_fingerprint
from recommender import Interactions, RecommenderError
from recommender.algorithms.model_cache import FittedModelCache
from recommender.diversity import item_vectors
from recommender.resources import ProgressCallback
from recommender.tasks import ModelSet, Task


def build_version(
    job_context: JobContext, dataset: Dataset, data: Interactions, decision: PlanDecision, progress: ProgressCallback
) -> ModelBundle:
    """Fit `decision.plan` on `data`, and save it as an unpublished version.

    Return the bundle as reloaded from its files, so that it equals what the server will load.
    """
    client = job_context.client
    models = ModelSet.fit(decision.plan, data, progress)
    validation_error, vectors = models.find_validation_error(data), item_vectors(data)
    with write_transaction(client.pk):
        version: ModelVersion = client.versions.create(
            number=(client.versions.aggregate(max_number=Max("number"))["max_number"] or 0) + 1,
            algorithm=decision.plan[Task.PERSONAL].algorithm,
            plan=serialize_plan(decision.plan),
            assessment=serialize_assessment(decision.assessment),
            notes=decision.notes,
            validation_error=validation_error or "",
            regression_reason=decision.assessment.regression_reason or "",
            input_fingerprint=compute_input_fingerprint(client, dataset.revision),
            customers=data.n_users,
            products=data.n_items,
            interactions=len(dataset.events),
            job=job_context.job,
        )
    ModelBundle(version, models, dataset.products["pk"].to_numpy(), vectors).save()
    return ModelBundle.load(version)


def fit_override_models(
    job_context: JobContext, bundle: ModelBundle, data: Interactions, algorithm_names: Iterable[str]
) -> dict[str, str]:
    """Fit and save those of `algorithm_names` that `bundle` lacks. Return the error messages, by algorithm name."""
    model_cache, error_messages = FittedModelCache(data), {}
    for name in sorted(set(algorithm_names) - bundle.override_models.keys()):
        job_context.write_log(f"Fitting {name}")
        try:
            bundle.save_override_model(model_cache.get_or_fit(get_best_config(job_context.client, name)))
        except RecommenderError as error:
            error_messages[name] = str(error)
            job_context.write_log(f"{name} cannot be fitted, so the live model answers in its place. {error}")
    return error_messages
