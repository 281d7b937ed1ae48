"""Saving a placement, and fitting the model that it names."""

from comordo.clients.models import Client
from comordo.jobs.registry import Actor
from comordo.serving.models import Placement
from comordo.serving.placements import PlacementSettings, get_algorithms_in_use, save_placement
from comordo.workflows.training import request_override_models


def publish_placement(client: Client, settings: PlacementSettings, actor: Actor = None) -> Placement:
    """Save the placement, enqueue the fitting of any override model that a placement lacks, and return the row."""
    placement = save_placement(client, settings)
    request_override_models(client, get_algorithms_in_use(client), actor)
    return placement
