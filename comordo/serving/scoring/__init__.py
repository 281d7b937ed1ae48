"""Stage 2, scoring: the scorers, and the choice of those that serve a placement.

To add a scorer, add a module to this package with a subclass of `Scorer` that sets `kinds`.
"""

from collections.abc import Iterable
from typing import Any

from comordo.serving.discovery import find_subclasses
from comordo.serving.models import Kind
from comordo.serving.scoring.base import Scorer
from comordo.training.bundle import ModelBundle

SCORER_CLASSES: list[type[Scorer[Any]]] = sorted(
    find_subclasses(__name__, Scorer, "kinds"), key=lambda scorer_class: scorer_class.priority
)


def select_scorers(
    kinds: Iterable[Kind], model_bundle: ModelBundle | None, algorithm: str | None = None, allow_repeats: bool = False
) -> list[Scorer[Any]]:
    """Return the scorers that fill a list of `kinds`, in order, each bound to its model and candidate cache.

    If `model_bundle` has an override model for `algorithm`, that model scores and the cache is not read.
    Without a bundle, only the scorers that need no model are returned.
    """
    model_bundle = model_bundle.with_override(algorithm) if model_bundle else None
    return [
        scorer_class(kind, model_bundle, allow_repeats)
        for kind in kinds
        for scorer_class in SCORER_CLASSES
        if kind in scorer_class.kinds and (model_bundle or not scorer_class.requires_model)
    ]
