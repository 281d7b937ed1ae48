"""Starting an experiment and adopting its treatment, together with fitting the model that the treatment needs."""

from comordo.clients.models import Client
from comordo.jobs.registry import Actor
from comordo.results.experiments import lifecycle
from comordo.results.models import Experiment
from comordo.serving.placements import PlacementSettings
from comordo.workflows.training import request_override_models


def start_experiment(
    client: Client, treatment: PlacementSettings, title: str, treatment_percent: int, goal: str, actor: Actor = None
) -> Experiment:
    """Start and return an experiment that serves `treatment` to `treatment_percent` of the users."""
    experiment = lifecycle.start_experiment(client, treatment, title, treatment_percent, goal)
    _request_treatment_model(experiment, actor)
    return experiment


def adopt_treatment(experiment: Experiment, actor: Actor = None) -> None:
    """End `experiment`, and give its placement the treatment's settings."""
    lifecycle.end_experiment(experiment, adopt=True)
    _request_treatment_model(experiment, actor)


def _request_treatment_model(experiment: Experiment, actor: Actor) -> None:
    if algorithm := experiment.treatment_settings.algorithm:
        request_override_models(experiment.client, [algorithm], actor)
