"""Starts and ends experiments."""

import secrets

from django.utils import timezone

from comordo.clients.models import Client
from comordo.clients.updates import bump_revision
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.results.currencies import get_storable_currency
from comordo.results.models import Experiment
from comordo.serving.models import Kind
from comordo.serving.placements import PlacementSettings, save_placement
from comordo.shop.write_context import get_dataset_state

TREATMENT_PERCENT_RANGE = range(10, 91)
MODEL_BASED_KINDS = frozenset({Kind.FOR_YOU, Kind.RELATED, Kind.BOUGHT_TOGETHER, Kind.CART})
NO_MODEL_MESSAGE = "{placement} shows the same products with any model."


def start_experiment(
    client: Client,
    treatment: PlacementSettings,
    title: str,
    treatment_percent: int = 50,
    goal: str = Experiment.Goal.REVENUE,
) -> Experiment:
    """Serve `treatment` to `treatment_percent` of the customers of the placement `treatment.name`.

    A treatment equal to the control is allowed, as an A/A test.
    """
    if treatment_percent not in TREATMENT_PERCENT_RANGE:
        raise ApplicationError(
            f"The challenger's share must be from {TREATMENT_PERCENT_RANGE[0]}% to {TREATMENT_PERCENT_RANGE[-1]}%."
        )
    if goal not in Experiment.Goal.values:
        raise ApplicationError(f"The goal must be {' or '.join(Experiment.Goal.values)}.")
    with write_transaction(client.pk):
        bump_revision(client)
        placement = client.placements.filter(name=treatment.name).first()
        if placement is None:
            raise ApplicationError(f"There is no placement named {treatment.name}.")
        if client.experiments.filter(placement=placement.name, ended_at=None).exists():
            raise ApplicationError(f"An experiment is already running in {placement.name}. End that one first.")
        control = PlacementSettings.from_placement(placement)
        if _differs_only_in_algorithm(control, treatment) and not uses_model(control):
            raise ApplicationError(NO_MODEL_MESSAGE.format(placement=control.name))
        return client.experiments.create(
            placement=placement.name,
            title=title,
            control=control.model_dump(mode="json"),
            treatment=treatment.model_dump(mode="json"),
            treatment_percent=treatment_percent,
            goal=goal,
            currency=get_storable_currency(client, get_dataset_state(client)),
            salt=secrets.token_hex(16),
            started_at=timezone.now(),
        )


def uses_model(settings: PlacementSettings) -> bool:
    """Return whether any kind in `settings` scores with a model. If none does, comparing models is pointless."""
    return not MODEL_BASED_KINDS.isdisjoint(settings.kinds)


def end_experiment(experiment: Experiment, *, adopt: bool = False) -> None:
    """End `experiment` if it is running. With `adopt`, also save the treatment as the placement's settings.

    A treatment is adopted at most once, so that a repeated call does not overwrite later edits of the placement.
    """
    client = experiment.client
    experiment_row = client.experiments.filter(pk=experiment.pk)
    with write_transaction(client.pk):
        experiment_row.filter(ended_at=None).update(ended_at=timezone.now())
        bump_revision(client)
        if adopt and experiment_row.filter(adopted=False).exists():
            if not client.placements.filter(name=experiment.placement).exists():
                raise ApplicationError(f"The placement {experiment.placement} has been deleted.")
            if client.experiments.filter(placement=experiment.placement, ended_at=None).exists():
                raise ApplicationError(f"Another experiment is running in {experiment.placement}. End that one first.")
            save_placement(client, experiment.treatment_settings)
            experiment_row.update(adopted=True)
    experiment.refresh_from_db()


def get_treatment_algorithms(client: Client) -> set[str]:
    """Return the names of the override algorithms that the treatments of running experiments score with."""
    treatments = client.experiments.filter(ended_at=None, simulated=False).values_list("treatment", flat=True)
    return {treatment["algorithm"] for treatment in treatments if treatment.get("algorithm")}


def _differs_only_in_algorithm(control: PlacementSettings, treatment: PlacementSettings) -> bool:
    is_otherwise_equal = all(
        getattr(control, name) == getattr(treatment, name) for name in ("kinds", "length", "rules")
    )
    return is_otherwise_equal and control.algorithm != treatment.algorithm
