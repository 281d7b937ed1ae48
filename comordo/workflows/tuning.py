"""Tuning and study jobs. A tuning saves a parameter set for the client; a study only records measurements."""

import time
from typing import Any

from comordo.clients.audit import write_audit_log
from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import kinds
from comordo.jobs.context import JobContext
from comordo.jobs.kinds import TuningArguments
from comordo.jobs.models import Job
from comordo.jobs.registry import Actor
from comordo.shop.aggregates.stats import get_stats
from comordo.training import parameters, planning, versions
from comordo.training.models import AUTOMATIC, TuningRun
from comordo.training.studies import comparisons, curves, retention, searches
from comordo.training.studies.config import StudyConfig, StudyKind, deserialize_study_config, serialize_study_config
from comordo.training.studies.context import READ_PROGRESS_FRACTION, StudyContext
from recommender import Interactions

STUDY_FUNCTIONS = {
    StudyKind.SURFACE: searches.run_surface,
    StudyKind.SLICES: searches.run_slices,
    StudyKind.TRAINING: curves.run_training_curve,
    StudyKind.LEARNING: curves.run_learning_curves,
    StudyKind.STRATEGIES: comparisons.compare_strategies,
    StudyKind.ALGORITHMS: comparisons.compare_algorithms,
}


def create_tuning_job(client: Client, config: StudyConfig, actor: Actor = None) -> Job:
    """Create a TuningRun for `config`, which pages can show at once, and return its job without dispatching it."""
    config.check_consistency()
    if not get_stats(client).interactions:
        raise ApplicationError(f"{client.name} has no orders or other interactions yet. Load a file of them first.")
    job_kind = kinds.STUDY if config.kind in STUDY_FUNCTIONS else kinds.TUNE
    with write_transaction(client.pk):
        tuning_run = client.tuning_runs.create(
            kind=config.kind,
            title=config.title,
            algorithm=AUTOMATIC if config.kind == StudyKind.AUTOMATIC else config.algorithm,
            metric=config.metric,
            options=serialize_study_config(config),
        )
        job = job_kind.create_job(client, TuningArguments(tuning_run.pk), title=config.title, actor=actor)
        tuning_run.job = job
        tuning_run.save(update_fields=["job"])
    return job


def run_tuning(job_context: JobContext, arguments: TuningArguments) -> dict[str, Any]:
    """Run automatic model selection or a parameter search, save its parameter set, and return a summary."""
    tuning_run, data = _load_tuning_run_and_data(job_context, arguments.tuning_run_id)
    if tuning_run.kind == StudyKind.AUTOMATIC:
        return _run_automatic_tuning(job_context, tuning_run, data)
    return _run_parameter_search(job_context, tuning_run, data)


def _run_automatic_tuning(job_context: JobContext, tuning_run: TuningRun, data: Interactions) -> dict[str, Any]:
    on_progress = job_context.start_stage("Choosing a model for each task", READ_PROGRESS_FRACTION, 1)
    parameter_set, _ = planning.tune_automatically(job_context, tuning_run, data, on_progress)
    if deserialize_study_config(tuning_run.options).pin:
        with write_transaction(job_context.client.pk):
            _log_pin(job_context, tuning_run, parameter_set.task)
            parameters.set_pinned(parameter_set)
    versions.prune_versions(job_context.client)
    return {"study": tuning_run.pk, "trials": tuning_run.trials.count()}


def _run_parameter_search(job_context: JobContext, tuning_run: TuningRun, data: Interactions) -> dict[str, Any]:
    study_context = StudyContext(job_context, tuning_run, data)
    config, result = study_context.config, searches.run_search(study_context)
    best_value, trial_count = result.best.metrics[config.metric], len(result.trials)
    origin = f"Tuned with {config.strategy}: {config.metric} {best_value:.4f}, the best of {trial_count:,}"
    with job_context.commit_result():
        if config.pin:
            _log_pin(job_context, tuning_run, config.task)
        parameters.save_parameter_set(
            job_context.client, config.task, result.config, origin, run=tuning_run, pinned=config.pin
        )
        _save_duration(tuning_run, result.seconds)
    return {"study": tuning_run.pk, "trials": trial_count, "metric": config.metric, "value": best_value}


def run_study(job_context: JobContext, arguments: TuningArguments) -> dict[str, Any]:
    """Run the study that `arguments` names, and return the id of the TuningRun that holds its measurements."""
    tuning_run, data = _load_tuning_run_and_data(job_context, arguments.tuning_run_id)
    start_time = time.perf_counter()
    STUDY_FUNCTIONS[StudyKind(tuning_run.kind)](StudyContext(job_context, tuning_run, data))
    with job_context.commit_result():
        _save_duration(tuning_run, time.perf_counter() - start_time)
    return {"study": tuning_run.pk}


def _load_tuning_run_and_data(job_context: JobContext, tuning_run_id: int) -> tuple[TuningRun, Interactions]:
    """Return the TuningRun and its data. A retried job gets a copy, so that the original keeps its trials."""
    from comordo.shop.queries.dataset import read_dataset
    from comordo.training.data import build_interactions

    client = job_context.client
    tuning_run = client.tuning_runs.filter(pk=tuning_run_id).first()
    if tuning_run is None:
        raise ApplicationError("This study has been deleted. Start a new one.")
    if tuning_run.job_id != job_context.job.pk:
        fields = {name: getattr(tuning_run, name) for name in ("kind", "title", "algorithm", "metric", "options")}
        with write_transaction(client.pk):
            tuning_run = client.tuning_runs.create(job=job_context.job, **fields)
    retention.prune_studies(client)
    job_context.start_stage("Reading the shop's history", 0, READ_PROGRESS_FRACTION)
    return tuning_run, build_interactions(client, read_dataset(client))


def _log_pin(job_context: JobContext, tuning_run: TuningRun, task: str) -> None:
    """Log that the result of `tuning_run` is about to be pinned for `task`, and which pin it replaces."""
    previous_pin = job_context.client.parameter_sets.filter(task=task, pinned=True).first()
    suffix = f", in place of the pinned “{previous_pin}”" if previous_pin else ""
    write_audit_log(job_context.client, job_context.job.created_by, f"Pinned the result of “{tuning_run}”{suffix}.")


def _save_duration(tuning_run: TuningRun, seconds: float) -> None:
    tuning_run.seconds = seconds
    tuning_run.save(update_fields=["seconds"])
