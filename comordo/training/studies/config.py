"""A study's configuration, which is validated in full before its job starts."""

import math
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from comordo.core.errors import ApplicationError
from comordo.training.parameters import validate_task
from recommender import algorithms
from recommender.evaluation import Filters
from recommender.evaluation.metrics import LIST_METRICS, METRICS
from recommender.parameters import Choices, Parameters, Search
from recommender.tasks import Task
from recommender.tuning.space import Space
from recommender.tuning.strategies import get_strategy

MAX_STUDY_TRIALS = 5_000
MAX_AXIS_STEPS = 100_000
DEFAULT_STRATEGY = "adaptive-hill"
# Hietala's best strategy for link-analysis: adaptive-hill over gamma, with eta only changing its sign.
GAMMA_ONLY_STRATEGY = "adaptive-hill-gamma"

# Each field of StudyConfig, and its key in `TuningRun.options`. Changing a key takes a data migration.
STORED_KEYS = {
    "kind": "kind",
    "algorithm": "algorithm",
    "compared_methods": "compared_methods",
    "strategy": "strategy",
    "metric": "metric",
    "task": "task",
    "base_parameters": "base_parameters",
    "axes": "axes",
    "trials": "trials",
    "seconds": "seconds",
    "repeats": "repeats",
    "iterations": "iterations",
    "list_length": "list_length",
    "pin": "pin",
    "split": "split",
    "validation_share": "validation_share",
    "test_share": "test_share",
    "seed": "seed",
    "filters": "filters",
}


class StudyKind(StrEnum):
    """The values of `TuningRun.kind`."""

    AUTOMATIC = "automatic"
    SEARCH = "search"
    SURFACE = "surface"
    SLICES = "slices"
    TRAINING = "training-curve"
    LEARNING = "learning-curve"
    STRATEGIES = "strategies"
    ALGORITHMS = "algorithms"


# Unless a split is set, these are evaluated on the latest backtest fold, for any task. The others need a test part.
SEARCH_KINDS = (StudyKind.SEARCH, StudyKind.SURFACE, StudyKind.SLICES)

SplitPercent = Annotated[int, Field(ge=1, le=45)]


def get_base_strategy(name: str) -> str:
    """Return the search strategy that implements the compared strategy `name`."""
    return DEFAULT_STRATEGY if name == GAMMA_ONLY_STRATEGY else name


def sort_by_declaration(algorithm: str, names: Iterable[str]) -> list[str]:
    """Return the parameter `names` in the order that `algorithm` declares. PostgreSQL does not keep JSON key order."""
    indices = {name: index for index, name in enumerate(algorithms.get_class(algorithm).Params.model_fields)}
    return sorted(names, key=lambda name: indices.get(name, len(indices)))


class StudyConfig(Parameters):
    """The options of a study. Each kind reads only the fields that apply to it."""

    kind: StudyKind
    algorithm: str = ""
    compared_methods: list[str] = []  # names of algorithms or of strategies
    strategy: str = ""  # for a surface, the search to plot on it; for compared algorithms, how each is tuned first
    metric: str = "ndcg"
    task: Task = Task.PERSONAL
    base_parameters: dict[str, Any] = {}  # the fixed values, and the starting values of the searched parameters
    axes: dict[str, Search | None] | None = None  # None means the algorithm's declared range, or its declared axes
    trials: Annotated[int, Field(ge=1, le=MAX_STUDY_TRIALS)] | None = None
    seconds: Annotated[float, Field(gt=0, le=86_400)] | None = None
    repeats: Annotated[int, Field(ge=1, le=10)] = 3
    iterations: Annotated[int, Field(ge=2, le=20)] = 10
    list_length: Annotated[int, Field(ge=1, le=100)] = 10  # for the comparison of algorithms
    pin: bool = False
    split: Literal["time", "random"] | None = None
    validation_share: SplitPercent = 15
    test_share: SplitPercent = 15
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    filters: Filters = Field(default_factory=Filters)

    @field_validator("axes")
    @classmethod
    def _sort_axes(cls, axes: dict[str, Any] | None, info: ValidationInfo) -> dict[str, Any] | None:
        """Sort `axes` by declaration: a grid's last axis varies fastest, and cheap parameters are declared last."""
        return axes and {name: axes[name] for name in sort_by_declaration(info.data.get("algorithm", ""), axes)}

    @property
    def ratios(self) -> tuple[int, int, int]:
        """The percentages of the train, validation and test parts."""
        return 100 - self.validation_share - self.test_share, self.validation_share, self.test_share

    @property
    def title(self) -> str:
        axis_names = list(self.axes or ())
        return {
            StudyKind.AUTOMATIC: "Automatic tuning",
            StudyKind.SEARCH: f"Tune {self.algorithm} with {self.strategy}",
            StudyKind.SURFACE: f"Surface of {self.algorithm}: {' × '.join(axis_names)}",
            StudyKind.SLICES: f"Slices of {self.algorithm}: {', '.join(axis_names)}",
            StudyKind.TRAINING: f"Training curve of {self.algorithm}",
            StudyKind.LEARNING: f"Learning curves of {', '.join(self.compared_methods)}",
            StudyKind.STRATEGIES: f"Strategies compared on {self.algorithm}",
            StudyKind.ALGORITHMS: "Algorithms compared",
        }[self.kind][:200]

    def build_space(self, *axis_names: str) -> Space:
        """Return the search space of `axis_names`, or of all `axes`. It has no axes if `axes` is None."""
        axes: dict[str, Search | Choices | None] = {
            name: domain for name, domain in (self.axes or {}).items() if name in axis_names or not axis_names
        }
        return Space.from_axes(algorithms.get_class(self.algorithm).Params.parse_values(self.base_parameters), axes)

    def check_consistency(self) -> None:
        """Raise ApplicationError or ParameterError if the options do not suit `kind`, or exceed MAX_STUDY_TRIALS."""
        if self.kind == StudyKind.AUTOMATIC:
            return
        supported_metrics = METRICS if self.kind in SEARCH_KINDS else LIST_METRICS
        if self.metric not in supported_metrics:
            raise ApplicationError(f"Unknown metric {self.metric!r}. The metrics are: {', '.join(supported_metrics)}.")
        if self.strategy or self.kind == StudyKind.SEARCH:
            get_strategy(self.strategy)
        if self.kind in (StudyKind.LEARNING, StudyKind.STRATEGIES, StudyKind.ALGORITHMS) and not self.compared_methods:
            raise ApplicationError("Choose at least one to compare.")
        get_method = get_strategy if self.kind == StudyKind.STRATEGIES else algorithms.get_class
        for name in self.compared_methods:
            get_method(get_base_strategy(name))
        if GAMMA_ONLY_STRATEGY in self.compared_methods and "gamma" not in (self.axes or ()):
            raise ApplicationError(f"{GAMMA_ONLY_STRATEGY} needs gamma to vary.")
        if self.kind not in (StudyKind.LEARNING, StudyKind.ALGORITHMS):
            self._check_algorithm_options()
        if (trial_count := self.count_planned_trials()) > MAX_STUDY_TRIALS:
            raise ApplicationError(
                f"That is up to {trial_count:,} trials, and a study takes {MAX_STUDY_TRIALS:,}. "
                "Use longer steps, fewer parameters, fewer repeats or a smaller budget."
            )

    def count_planned_trials(self) -> int:
        """Return the study's maximum number of trials, or 0 if that depends on the data."""
        match self.kind:
            case StudyKind.SEARCH:
                return self.get_trial_budget(self.strategy)
            case StudyKind.SURFACE:
                return self.build_space().grid_size + (self.get_trial_budget(self.strategy) if self.strategy else 0)
            case StudyKind.SLICES:
                return sum(axis.step_count + 1 for axis in self.build_space().axes)
            case StudyKind.STRATEGIES:
                return sum(self.get_trial_budget(name) * self.get_repeat_count(name) for name in self.compared_methods)
            case StudyKind.ALGORITHMS if self.strategy:
                return self.get_trial_budget(self.strategy) * self.repeats * len(self.compared_methods)
        return 0

    def get_trial_budget(self, strategy: str) -> int:
        """Return the maximum number of trials of one search with `strategy`, or 0 if that depends on the data.

        In a comparison of strategies the grid is never truncated, because it is the baseline.
        """
        default_trials = get_strategy(get_base_strategy(strategy)).default_trials
        if default_trials is None and self.kind == StudyKind.STRATEGIES:
            return self.build_space().grid_size
        if self.trials or self.seconds:
            return self.trials or MAX_STUDY_TRIALS
        return default_trials or (self.build_space().grid_size if self.axes else 0)

    def get_repeat_count(self, strategy: str) -> int:
        """Return how many times `strategy` runs in a comparison. The grid is deterministic, so it runs once."""
        return 1 if strategy == "grid" else self.repeats

    def _check_algorithm_options(self) -> None:
        """Check the axes, the parameters and the task of a study of one algorithm."""
        for name, domain in (self.axes or {}).items():
            if domain and not math.isfinite(domain.high - domain.low + (domain.step or 0)):
                raise ApplicationError(f"The range of {name} must be made of finite numbers.")
            if domain and domain.step and domain.high - domain.low > abs(domain.step) * MAX_AXIS_STEPS:
                raise ApplicationError(f"The range of {name} has more than {MAX_AXIS_STEPS:,} steps. Make them longer.")
        params_class = type(self.build_space().base_params)
        validate_task(self.algorithm, self.task)
        if self.split and self.task != Task.PERSONAL:
            raise ApplicationError(f"Only the personal task can be judged on a {self.split} split.")
        if self.kind == StudyKind.TRAINING:
            if "iterations" not in params_class.model_fields:
                raise ApplicationError(f"{self.algorithm} does not iterate, so it has no training curve.")
            params_class.parse_values(self.base_parameters | {"iterations": self.iterations})
        elif self.kind == StudyKind.SURFACE and len(self.axes or ()) != 2:
            raise ApplicationError("A surface needs exactly two parameters to vary.")
        elif not self.axes and (self.kind != StudyKind.SEARCH or self.axes is not None):
            raise ApplicationError("Choose at least one parameter to vary.")


def serialize_study_config(config: StudyConfig) -> dict[str, Any]:
    """Return `config` in the format of `TuningRun.options`."""
    return {STORED_KEYS[field_name]: value for field_name, value in config.model_dump(mode="json").items()}


def deserialize_study_config(stored: Mapping[str, Any]) -> StudyConfig:
    """Return the configuration that `serialize_study_config` stored. Missing keys take their defaults."""
    return StudyConfig.parse_values({name: stored[key] for name, key in STORED_KEYS.items() if key in stored})
