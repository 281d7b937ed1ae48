"""Decides a training's plan. Each task gets the requested algorithm, or else its pinned or its tuned configuration."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.jobs.context import JobContext
from comordo.training.labels import TASK_LABELS
from comordo.training.models import AUTOMATIC, ParameterSet, TuningRun
from comordo.training.parameters import get_pinned_configs, get_saved_config, get_tuned_parameter_set
from comordo.training.serialization import deserialize_plan, deserialize_plan_if_valid, serialize_plan
from comordo.training.studies.context import summarize_data
from comordo.training.trials import record_trials
from comordo.training.versions import get_live_version
from recommender import Interactions, algorithms, tuning
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.resources import ProgressCallback
from recommender.tasks import Task, TrainingPlan

# Parameters are tuned again when the event count has grown or shrunk by this factor.
RETUNE_SIZE_RATIO = 1.5


@dataclass(frozen=True)
class PlanDecision:
    """The plan to train, with its holdout metrics and user-facing notes."""

    plan: TrainingPlan
    assessment: tuning.Assessment
    notes: list[str]


def decide_plan(
    job_context: JobContext,
    data: Interactions,
    progress: ProgressCallback,
    algorithm: str | None,
    parameters: Mapping[str, Any],
    retune: bool,
) -> PlanDecision:
    """Return the plan to train on `data`, assessed against the live version's plan.

    `algorithm` with `parameters` overrides the personal and short tasks. Without it, automatic tuning runs first if
    there is no tuned plan, or if that plan is unpinned and either `retune` is true or the data has changed too much.
    """
    client = job_context.client
    live_version = get_live_version(client)
    live_plan = deserialize_plan_if_valid(live_version.plan) if live_version else None
    tuned_set, outcome = get_tuned_parameter_set(client), None
    if not algorithm:
        if tuned_set is None or (not tuned_set.pinned and (retune or _needs_retuning(tuned_set, data))):
            tuning_run = client.tuning_runs.create(job=job_context.job, algorithm=AUTOMATIC)
            tuned_set, outcome = tune_automatically(job_context, tuning_run, data, progress, live_plan)
        else:
            job_context.write_log("Reusing the tuned parameters")

    tuned_plan = deserialize_plan(tuned_set.values) if tuned_set else TrainingPlan()
    overrides = get_pinned_configs(client)
    notes = [
        f"“{TASK_LABELS[task]}” uses pinned parameters of {config.algorithm}." for task, config in overrides.items()
    ]
    if client.parameter_sets.filter(pinned=True).exclude(task__in=["", *overrides]).exists():
        notes.append("Some pinned parameters are no longer valid, and were passed over.")
    if algorithm:
        for task in (Task.PERSONAL, Task.SHORT):
            overrides[task] = _build_requested_config(client, task, algorithm, parameters)
        notes = [f"{algorithm} was chosen by hand. The next routine training goes back to the tuned or pinned choice."]
    plan = TrainingPlan(choices=tuned_plan.choices | overrides)
    if tuned_set and Task.PERSONAL not in overrides:
        notes = tuned_set.notes + notes
    if outcome and plan == tuned_plan:
        return PlanDecision(plan, outcome.assessment, notes)
    return PlanDecision(plan, tuning.assess(plan, data, live_plan, progress), notes)


def tune_automatically(
    job_context: JobContext,
    tuning_run: TuningRun,
    data: Interactions,
    progress: ProgressCallback,
    live_plan: TrainingPlan | None = None,
) -> tuple[ParameterSet, tuning.Outcome]:
    """Run automatic model selection on `data`, store its trials in `tuning_run`, and save its plan."""
    job_context.write_log("Tuning the candidates on the shop's own history")
    started_at = time.perf_counter()
    with record_trials(tuning_run) as on_trial:
        outcome = tuning.choose(data, progress, on_trial, live=live_plan)
    tuning_run.data_summary, tuning_run.seconds = summarize_data(data), time.perf_counter() - started_at
    with write_transaction(tuning_run.client_id):
        tuning_run.save(update_fields=["data_summary", "seconds"])
        tuned_set = job_context.client.parameter_sets.create(
            algorithm=AUTOMATIC,
            values=serialize_plan(outcome.plan),
            run=tuning_run,
            notes=outcome.notes,
            data_signature=compute_data_signature(data),
        )
    return tuned_set, outcome


def compute_data_signature(data: Interactions) -> dict[str, Any]:
    """Return `ParameterSet.data_signature` for `data`. A change to its format would make every client retune."""
    has_content = data.catalogue is not None and bool(data.catalogue.has_content)
    weights = data.type_weights
    event_weights = [weights.view, weights.click, weights.cart, weights.purchase, weights.returned, weights.rating]
    return {
        "event_count": len(data.events) + len(data.guests),
        "properties": [data.has_times, data.has_orders, data.mean_rating is not None, has_content, event_weights],
    }


def _needs_retuning(tuned_set: ParameterSet, data: Interactions) -> bool:
    """Return whether `data` differs in its properties, or by RETUNE_SIZE_RATIO in size, from what was tuned on."""
    previous, current = tuned_set.data_signature, compute_data_signature(data)
    if previous["properties"] != current["properties"]:
        return True
    return not 1 / RETUNE_SIZE_RATIO < current["event_count"] / previous["event_count"] < RETUNE_SIZE_RATIO


def _build_requested_config(
    client: Client, task: Task, algorithm: str, parameters: Mapping[str, Any]
) -> AlgorithmConfig:
    """Return the client's saved configuration of `algorithm`, or its defaults, overridden by `parameters`."""
    saved_config = get_saved_config(client, algorithm, task)
    parsed_parameters = algorithms.get_class(algorithm).Params.parse_values(dict(parameters))
    overrides = parsed_parameters.model_dump(mode="json", exclude_unset=True)
    return AlgorithmConfig.from_params(algorithm, **(saved_config.params if saved_config else {}) | overrides)
