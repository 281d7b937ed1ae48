"""A client's parameter sets: tuned, entered or copied, and optionally pinned. Their values are immutable."""

from comordo.clients.models import Client
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.training.models import AUTOMATIC, ParameterSet, TuningRun
from comordo.training.serialization import (
    deserialize_config_if_valid,
    deserialize_plan,
    deserialize_plan_if_valid,
    serialize_config,
)
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.tasks import Task, TrainingPlan

MAX_UNPINNED_SETS = 3  # for each algorithm and task
HISTORY_TASKS = (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART)


def get_supported_tasks(algorithm: str) -> tuple[Task, ...]:
    """Return the tasks that `algorithm` can serve, the default first. Some algorithms have a task of the same name."""
    if algorithm == Task.POPULAR:
        return (*HISTORY_TASKS, Task.POPULAR)
    return (Task(algorithm),) if algorithm in list(Task) else HISTORY_TASKS


def supports_on_orders(algorithm: str) -> bool:
    """Return whether `algorithm` can be fitted on orders in place of customers. A blend decides that per member."""
    return algorithm != "blend" and Task.CART in get_supported_tasks(algorithm)


def validate_task(algorithm: str, task: Task) -> None:
    """Raise ApplicationError unless `algorithm` can serve `task`."""
    supported_tasks = get_supported_tasks(algorithm)
    if task not in supported_tasks:
        raise ApplicationError(f"{algorithm} cannot serve the task {task}. It can serve: {', '.join(supported_tasks)}.")


def save_parameter_set(
    client: Client,
    task: Task,
    config: AlgorithmConfig,
    origin: str,
    *,
    run: TuningRun | None = None,
    pinned: bool = False,
) -> ParameterSet:
    """Store `config` for `task`, and delete the algorithm's unpinned sets that are duplicates or too old."""
    validate_task(config.algorithm, task)
    if config.on_orders and not supports_on_orders(config.algorithm):
        raise ApplicationError(f"{config.algorithm} cannot learn from orders.")
    with write_transaction(client.pk):
        new_set: ParameterSet = client.parameter_sets.create(
            algorithm=config.algorithm, task=task, values=serialize_config(config), origin=origin[:200], run=run
        )
        if pinned:
            set_pinned(new_set)
        unpinned_sets = client.parameter_sets.filter(algorithm=config.algorithm, task=task, pinned=False)
        distinct_pks = [row.pk for row in unpinned_sets if row == new_set or row.values != new_set.values]
        unpinned_sets.exclude(pk__in=distinct_pks[:MAX_UNPINNED_SETS]).delete()
    return new_set


def set_pinned(parameter_set: ParameterSet, pinned: bool = True) -> None:
    """Pin or unpin `parameter_set`. Pinning unpins any other set of the same task."""
    parameter_set.pinned = pinned
    with write_transaction(parameter_set.client_id):
        if pinned:
            parameter_set.client.parameter_sets.filter(task=parameter_set.task, pinned=True).update(pinned=False)
        parameter_set.save(update_fields=["pinned"])


def delete_parameter_set(parameter_set: ParameterSet) -> None:
    """Delete `parameter_set`. The result of automatic tuning can only be replaced by a later one."""
    if parameter_set.algorithm == AUTOMATIC:
        raise ApplicationError("The result of automatic tuning cannot be deleted.")
    with write_transaction(parameter_set.client_id):
        parameter_set.delete()


def get_tuned_parameter_set(client: Client) -> ParameterSet | None:
    """Return the pinned result of automatic tuning, or else the latest one. Invalid results are skipped."""
    tuned_sets = client.parameter_sets.filter(algorithm=AUTOMATIC).order_by("-pinned", "-pk")
    return next((row for row in tuned_sets if deserialize_plan_if_valid(row.values)), None)


def get_pinned_configs(client: Client) -> dict[Task, AlgorithmConfig]:
    """Return the valid pinned configurations of `client`, by task."""
    pinned_sets = client.parameter_sets.filter(pinned=True).exclude(task="")
    return {Task(row.task): config for row in pinned_sets if (config := deserialize_config_if_valid(row.values))}


def get_routine_plan(client: Client) -> TrainingPlan:
    """Return the plan of a training that does not tune: the tuned plan, overridden by the pinned configurations."""
    tuned_set = get_tuned_parameter_set(client)
    tuned_configs = deserialize_plan(tuned_set.values).choices if tuned_set else {}
    return TrainingPlan(choices=tuned_configs | get_pinned_configs(client))


def get_best_config(client: Client, algorithm: str, task: Task = Task.PERSONAL) -> AlgorithmConfig:
    """Return the saved configuration of `algorithm`, or else the best from automatic tuning, or else the defaults."""
    if saved_config := get_saved_config(client, algorithm, task):
        return saved_config
    if tuned_set := get_tuned_parameter_set(client):
        if (tuned_config := deserialize_plan(tuned_set.values)[task]).algorithm == algorithm:
            return tuned_config
        if trials := client.trials.filter(run=tuned_set.run_id, algorithm=algorithm, task=task):
            best_trial = max(trials, key=lambda trial: trial.metrics.get("ndcg", 0))
            if trial_config := deserialize_config_if_valid(best_trial.stored_config):
                return trial_config
    return AlgorithmConfig.from_params(algorithm)


def get_saved_config(client: Client, algorithm: str, task: Task) -> AlgorithmConfig | None:
    """Return the pinned or latest valid configuration of `algorithm` for `task`, or else for the personal task."""
    parameter_sets = client.parameter_sets.filter(algorithm=algorithm, task__in=[task, Task.PERSONAL])
    by_priority = sorted(parameter_sets, key=lambda row: (row.task == task, row.pinned, row.pk), reverse=True)
    return next(filter(None, (deserialize_config_if_valid(row.values) for row in by_priority)), None)
