"""Pages for listing, creating, copying, pinning and deleting a client's parameter sets."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from comordo.clients.models import Client
from comordo.training import parameters
from comordo.training.labels import TASK_LABELS
from comordo.training.models import AUTOMATIC, ParameterSet
from comordo.training.serialization import deserialize_config_if_valid
from dashboards.access import DashboardRequest, require_staff
from dashboards.audit import report_change
from dashboards.research.forms.parameters import ParameterUsageForm, ParameterValuesForm
from dashboards.research.forms.studies import DEFAULT_ALGORITHM
from recommender import algorithms
from recommender.tasks import AlgorithmConfig, Task


@dataclass(frozen=True)
class ParameterSource:
    """The initial values of the parameter form. `origin` describes where they came from."""

    task: Task
    algorithm_config: AlgorithmConfig
    origin: str


@require_staff
def list_parameter_sets(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the plan that the next training uses, and the client's parameter sets."""
    plan, pinned_configs = parameters.get_routine_plan(client), parameters.get_pinned_configs(client)
    parameter_sets = client.parameter_sets.exclude(algorithm=AUTOMATIC).order_by("-pinned", "-pk")
    current_sets = {
        (parameter_set.algorithm, parameter_set.task): parameter_set for parameter_set in reversed(parameter_sets)
    }.values()
    context = {
        "tuned_set": parameters.get_tuned_parameter_set(client),
        "plan_rows": [(task.value, TASK_LABELS[task], plan[task], task in pinned_configs) for task in Task],
        "set_rows": [
            (
                parameter_set,
                TASK_LABELS[Task(parameter_set.task)],
                parameter_set in current_sets,
                deserialize_config_if_valid(parameter_set.values),
            )
            for parameter_set in parameter_sets
        ],
    }
    return render(request, "research/parameters.html", context)


@require_staff
def create_parameter_set(request: DashboardRequest, client: Client) -> HttpResponse:
    """Render the parameter form, prefilled from the source in the query string, and save it when it is valid."""
    source, data = _resolve_source(request, client), request.POST if request.method == "POST" else None
    algorithm = source.algorithm_config.algorithm
    values_form = ParameterValuesForm(algorithm, data, source.algorithm_config.params)
    usage_form = ParameterUsageForm(source.task, source.algorithm_config, data)
    if values_form.is_valid() and usage_form.is_valid():
        task, pinned = Task(usage_form.cleaned_data["task"]), usage_form.cleaned_data["pinned"]
        config = AlgorithmConfig.from_params(
            algorithm, on_orders=usage_form.cleaned_data.get("on_orders", False), **values_form.value.model_dump()
        )
        origin = (
            source.origin
            if source.origin and config.params == source.algorithm_config.params
            else f"Typed by {request.user}"
        )
        parameters.save_parameter_set(client, task, config, origin, pinned=pinned)
        report_change(
            request, f"Saved {'and pinned ' if pinned else ''}parameters of {algorithm} for “{TASK_LABELS[task]}”."
        )
        return redirect("parameters", client.slug)
    context = {
        "source": source,
        "values_form": values_form,
        "usage_form": usage_form,
        "algorithms": algorithms.list_names(),
        "algorithm_description": algorithms.get_class(algorithm).__doc__,
        "clients": Client.objects.exclude(pk=client.pk).only("slug", "name"),
    }
    return render(request, "research/parameters_new.html", context)


@require_staff
@require_POST
def pin_parameter_set(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Pin the parameter set `pk`, or unpin it if `release` is posted."""
    parameter_set = get_object_or_404(client.parameter_sets, pk=pk)
    parameters.set_pinned(parameter_set, "release" not in request.POST)
    report_change(
        request, f"{'Pinned' if parameter_set.pinned else 'Unpinned'} {_describe_parameter_set(parameter_set)}."
    )
    return redirect("parameters", client.slug)


@require_staff
@require_POST
def delete_parameter_set(request: DashboardRequest, client: Client, pk: int) -> HttpResponse:
    """Delete the parameter set `pk`."""
    parameter_set = get_object_or_404(client.parameter_sets.exclude(algorithm=AUTOMATIC), pk=pk)
    parameters.delete_parameter_set(parameter_set)
    report_change(request, f"Deleted {_describe_parameter_set(parameter_set)}.")
    return redirect("parameters", client.slug)


def _resolve_source(request: DashboardRequest, client: Client) -> ParameterSource:
    """Return the source in the query string: a trial, a set, a task's current config, or a client's best config."""
    query = request.GET
    if pk := _parse_primary_key(query.get("trial")):
        trial = get_object_or_404(client.trials, pk=pk)
        task = Task(trial.task)
        on_orders = task in (Task.TOGETHER, Task.CART) and parameters.supports_on_orders(trial.algorithm)
        config = _validate_config_or_404(trial.stored_config | {"on_orders": on_orders})
        return ParameterSource(task, config, f"Trial {trial.number} of “{trial.run}”")
    if pk := _parse_primary_key(query.get("set")):
        parameter_set = get_object_or_404(client.parameter_sets.exclude(algorithm=AUTOMATIC), pk=pk)
        return ParameterSource(Task(parameter_set.task), _validate_config_or_404(parameter_set.values), "")
    task = Task(query["task"]) if query.get("task") in list(Task) else Task.PERSONAL
    algorithm = query.get("algorithm", "")
    if "task" in query and not algorithm:
        return ParameterSource(task, parameters.get_routine_plan(client)[task], "")
    algorithm = algorithm if algorithm in algorithms.list_names() else DEFAULT_ALGORITHM
    task = task if task in parameters.get_supported_tasks(algorithm) else parameters.get_supported_tasks(algorithm)[0]
    source_client = Client.objects.filter(slug=query.get("client", "").replace("\0", "")).first()
    config = parameters.get_best_config(source_client or client, algorithm, task)
    if source_client and config == AlgorithmConfig.from_params(algorithm):
        return ParameterSource(task, config, f"The defaults: {source_client.name} has nothing else for {algorithm}")
    return ParameterSource(task, config, f"Copied from {source_client.name}" if source_client else "")


def _validate_config_or_404(values: dict[str, Any]) -> AlgorithmConfig:
    if config := deserialize_config_if_valid(values):
        return config
    raise Http404("These parameters are no longer valid.")


def _parse_primary_key(text: str | None) -> int:
    """Return `text` as an integer that fits in 64 bits, or 0 if it is not a number."""
    return int(text[:18]) if text and text.isdecimal() else 0


def _describe_parameter_set(parameter_set: ParameterSet) -> str:
    if parameter_set.algorithm == AUTOMATIC:
        return "the result of automatic tuning"
    return f"parameters of {parameter_set.algorithm} for “{TASK_LABELS[Task(parameter_set.task)]}”"
