"""Automatic model selection: select a model for every task, and explain the selection to the shop's owner."""

from collections.abc import Iterator
from dataclasses import dataclass

from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.data.interactions import Interactions
from recommender.evaluation.backtest import generate_folds
from recommender.features.demand import SEASON_WINDOW_DAYS, YEAR_DAYS
from recommender.resources import ProgressCallback
from recommender.tasks import Task, TrainingPlan
from recommender.tuning.assessment import MIN_RELIABLE_CASES, Assessment, assess_on_fold
from recommender.tuning.blend_selection import BlendSelector
from recommender.tuning.profile import DatasetProfile
from recommender.tuning.selection import BuyAgainSelector, ModelSelector
from recommender.tuning.trials import Trial, TrialCallback, TrialRecorder

FOLD_COUNT = 3
MAX_CACHED_FOLD_EVENTS = 3_000_000  # Above this, the latest fold's models are refitted instead of kept in memory.
BLEND_TASKS = (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART)
CANDIDATE_HALF_LIVES = {Task.POPULAR: (None, 90, 7), Task.TRENDING: (3, 14)}  # days, in addition to the defaults
MIN_TREND_DAYS = 28
LOW_TREND_FACTOR = 0.5


@dataclass(frozen=True)
class Outcome:
    """The result of `choose`."""

    plan: TrainingPlan
    trials: list[Trial]
    notes: list[str]  # user-facing
    assessment: Assessment  # on users who were excluded from the selection


def choose(
    data: Interactions,
    progress: ProgressCallback | None = None,
    on_trial: TrialCallback | None = None,
    *,
    live: TrainingPlan | None = None,
) -> Outcome:
    """Select a model for each task by backtesting on `data`, and assess the plan, against `live` if that is given."""
    profile, recorder = DatasetProfile.from_interactions(data), TrialRecorder(on_trial)
    member_params = profile.get_member_params()
    blend_selectors = {task: BlendSelector(task, recorder, profile, member_params) for task in BLEND_TASKS}
    selectors: list[ModelSelector] = [*blend_selectors.values(), BuyAgainSelector(recorder)]
    if profile.has_times:
        for task, half_lives in CANDIDATE_HALF_LIVES.items():
            challengers = [AlgorithmConfig.from_params(task.value, half_life=days) for days in half_lives]
            selectors.append(ModelSelector(task, recorder, challengers))

    done_count, step_count = 0, (FOLD_COUNT if profile.has_times else 1) * len(selectors) + 1
    latest_fold = None
    for fold_index, fold in enumerate(generate_folds(data, FOLD_COUNT)):
        if fold_index == 0 and len(data.events) <= MAX_CACHED_FOLD_EVENTS:
            latest_fold = fold
        for selector in selectors:
            selector.add_fold(fold, is_latest=fold_index == 0)
            if progress:
                progress(done_count := done_count + 1, step_count)

    del fold  # When pydantic first builds `TrainingPlan`, it keeps a reference to the caller's local variables.
    plan = TrainingPlan(choices={selector.task: selector.select_config() for selector in selectors})
    assessment = assess_on_fold(latest_fold or next(generate_folds(data, 1)), plan, live)
    if progress:
        progress(step_count, step_count)
    personal_selector = blend_selectors[Task.PERSONAL]
    notes = generate_notes(profile, plan[Task.PERSONAL], personal_selector.case_count, personal_selector.trend_factor)
    return Outcome(plan, recorder.trials, list(notes), assessment)


def generate_notes(
    profile: DatasetProfile, personal_config: AlgorithmConfig, case_count: int, trend_factor: float
) -> Iterator[str]:
    """Yield user-facing notes on the selection and on what more data would enable.

    `case_count` and `trend_factor` are those of the personal task's selector.
    """
    if not profile.user_count:
        yield "No order names its customer, so lists follow the product or cart at hand. With ids they get personal."
    elif case_count < MIN_RELIABLE_CASES:
        yield (
            "Too few customers have come back to tune the personal lists, so they use settings that suit most shops. "
            "From a few hundred orders by returning customers, they are tuned to yours."
        )
    elif personal_config.algorithm == "popular":
        yield "No personal model beat best-sellers at foreseeing purchases, so customers get best-sellers for now."
    elif profile.has_times and trend_factor < LOW_TREND_FACTOR:
        yield "Recent sales were an uneven guide to the next, as with short promotions, so trends count for little."

    if not profile.has_times:
        yield "The data has no dates. With them, lists would follow what is selling now, and show what is trending."
    elif profile.span_days < MIN_TREND_DAYS:
        yield "The data covers under four weeks. With two or three months, trends can be told from chance."
    elif YEAR_DAYS / 2 < profile.span_days < YEAR_DAYS + SEASON_WINDOW_DAYS:
        yield "With thirteen months of orders, lists would also follow last year's seasons."
    if not profile.has_multi_item_orders:
        yield "No order has several products, so what goes together is learned from customers' whole histories."
    if not profile.has_item_descriptions:
        yield "With the products' names and categories, those that have few or no sales could be recommended too."
    if not profile.supports_link_analysis:
        yield "link-analysis was not tried: at this size it would be too slow to serve."
