"""Model selection: `tune` searches one algorithm's parameters, `choose` selects a plan, and `assess` evaluates one."""

from recommender.evaluation.metrics import METRICS
from recommender.tuning import strategies
from recommender.tuning.assessment import Assessment, Quality, assess
from recommender.tuning.automatic import Outcome, choose
from recommender.tuning.search import SearchResult, tune
from recommender.tuning.trials import Trial

__all__ = [
    "METRICS",
    "Assessment",
    "Outcome",
    "Quality",
    "SearchResult",
    "Trial",
    "assess",
    "choose",
    "strategies",
    "tune",
]
