"""The job functions for `training`: from a client's data to a live model version and its candidate cache."""

from collections.abc import Iterable
from typing import Any

from comordo.clients.models import Client
from comordo.clients.updates import bump_revision
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs.context import JobContext
from comordo.jobs.kinds import FitOverridesArguments, TrainArguments
from comordo.results.experiments import lifecycle
from comordo.serving import audience, candidate_cache, pipeline, placements
from comordo.shop.queries.dataset import Dataset, read_dataset
from comordo.training import building, planning, versions
from comordo.training.bundle import ModelBundle
from comordo.training.data import build_interactions, build_interactions_for_bundle
from comordo.training.models import ModelVersion
from comordo.training.serialization import deserialize_assessment, deserialize_plan
from comordo.workflows import analysis
from recommender import Interactions


def run_training(job_context: JobContext, arguments: TrainArguments) -> dict[str, Any]:
    """Select a plan and build a model version. Return its number, and whether it was published or why it is held."""
    client = job_context.client
    job_context.start_stage("Reading the shop's history", 0, 0.08)
    dataset = read_dataset(client)
    data = build_interactions(client, dataset)
    job_context.write_log(
        f"Interactions: {len(dataset.events):,}. Customers: {data.n_users:,}. Products: {data.n_items:,}."
    )
    on_progress = job_context.start_stage("Choosing the model", 0.08, 0.7)
    decision = planning.decide_plan(
        job_context, data, on_progress, arguments.algorithm, arguments.parameters, arguments.retune
    )
    version, hold_reason = _build_and_publish_version(job_context, dataset, data, decision, arguments.force)
    analysis.enqueue_analysis_if_stale(client)
    return {"version": version.number, "published": not hold_reason, "held_back": hold_reason or None}


def refit_live_plan(job_context: JobContext) -> ModelVersion | None:
    """Fit the live version's plan on the current data and publish it. Return the new version, or None if impossible."""
    client = job_context.client
    live_version, dataset = versions.get_live_version(client), read_dataset(client)
    if live_version is None or not len(dataset.events):
        return None
    plan, assessment = deserialize_plan(live_version.plan), deserialize_assessment(live_version.assessment)
    decision = planning.PlanDecision(plan, assessment, live_version.notes)
    data = build_interactions(client, dataset)
    version, hold_reason = _build_and_publish_version(job_context, dataset, data, decision, force=True)
    return None if hold_reason else version


def run_candidate_caching(job_context: JobContext) -> None:
    """Fit the live version's missing override models, and rebuild its candidate cache."""
    if loaded := _load_live_bundle_and_data(job_context):
        bundle, dataset, data = loaded
        _add_override_models(job_context, bundle, data, _get_override_algorithms(job_context.client))
        on_progress = job_context.start_stage("Storing the lists", 0.3, 1)
        pipeline.precompute_candidates(bundle, dataset, data, on_progress)
        candidate_cache.delete_stale_entries(job_context.client)


def run_override_fitting(job_context: JobContext, arguments: FitOverridesArguments) -> None:
    """Add override models to the live version. Raise an ApplicationError that names any that cannot be fitted."""
    if loaded := _load_live_bundle_and_data(job_context):
        bundle, _, data = loaded
        if errors := _add_override_models(job_context, bundle, data, arguments.algorithm_names):
            raise ApplicationError(" ".join(f"{name} cannot be fitted. {error}" for name, error in errors.items()))


def _build_and_publish_version(
    job_context: JobContext, dataset: Dataset, data: Interactions, decision: planning.PlanDecision, force: bool
) -> tuple[ModelVersion, str]:
    """Return the new version, and the reason why it is held or "" if published. `force` ignores a metric regression."""
    client = job_context.client
    on_progress = job_context.start_stage("Fitting it on all the data", 0.7, 0.82)
    bundle = building.build_version(job_context, dataset, data, decision, on_progress)
    audience.save_audience_index(bundle, dataset, data)
    version = bundle.version
    hold_reason = version.validation_error or ("" if force else version.regression_reason)
    if not hold_reason:
        building.fit_override_models(job_context, bundle, data, _get_override_algorithms(client))
        on_progress = job_context.start_stage("Storing everyone's recommendations", 0.82, 0.98)
        pipeline.precompute_candidates(bundle, dataset, data, on_progress)
    with job_context.commit_result():
        (versions.hold_version if hold_reason else versions.publish_version)(version)
    job_context.write_log(f"{version} is held back. {hold_reason}" if hold_reason else f"{version} is live")
    job_context.start_stage("Tidying up", 0.98, 1)
    candidate_cache.delete_stale_entries(client)
    versions.prune_versions(client)
    return version, hold_reason


def _add_override_models(
    job_context: JobContext, live_bundle: ModelBundle, data: Interactions, algorithm_names: Iterable[str]
) -> dict[str, str]:
    """Fit the algorithms and make the servers load them. Return an error message for each that cannot be fitted."""
    errors = building.fit_override_models(job_context, live_bundle, data, algorithm_names)
    with write_transaction(job_context.client.pk):
        bump_revision(job_context.client)
    return errors


def _get_override_algorithms(client: Client) -> set[str]:
    return placements.get_algorithms_in_use(client) | lifecycle.get_treatment_algorithms(client)


def _load_live_bundle_and_data(job_context: JobContext) -> tuple[ModelBundle, Dataset, Interactions] | None:
    if (version := versions.get_live_version(job_context.client)) is None:
        return None
    job_context.start_stage("Reading the shop's history", 0, 0.3)
    bundle, dataset = ModelBundle.load(version), read_dataset(job_context.client)
    return bundle, dataset, build_interactions_for_bundle(bundle, dataset)
