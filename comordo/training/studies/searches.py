"""Studies of one algorithm's parameters: a search, a surface and slices (Hietala 2015, 6.3 and 6.4)."""

import time

from comordo.training.studies.context import StudyContext
from recommender.tuning import SearchResult

GRID_STRATEGY = "grid"


def run_search(context: StudyContext) -> SearchResult:
    """Search the configured axes with the configured strategy, and return the result."""
    config = context.config
    progress, started_at = context.start_step(f"Searching with {config.strategy}", 0, 1), time.perf_counter()

    def report_progress(done_count: float, total_count: float = 1) -> None:
        time_fraction = (time.perf_counter() - started_at) / config.seconds if config.seconds else 0
        progress(max(done_count / total_count, time_fraction))

    # Without timestamps, half_life has no effect.
    axes = config.axes and {
        name: domain for name, domain in config.axes.items() if name != "half_life" or context.data.has_times
    }
    result = context.run_search(config.strategy, config.strategy, report_progress, axes=axes, seconds=config.seconds)
    context.save_case_count(result.case_count)
    return result


def run_surface(context: StudyContext) -> None:
    """Evaluate the whole grid of the two configured axes, and then the path of the configured strategy, if any."""
    config = context.config
    grid_step_count = 4  # The grid's part of the progress bar, against one step for the strategy.
    step_count = grid_step_count + bool(config.strategy)
    progress = context.start_step("Trying every point", 0, 1)

    def report_progress(done_count: float, total_count: float = 1) -> None:
        progress(done_count * grid_step_count, total_count * step_count)

    result = context.run_search(GRID_STRATEGY, GRID_STRATEGY, report_progress, trials=config.build_space().grid_size)
    context.save_case_count(result.case_count)
    if config.strategy:
        strategy_progress = context.start_step(f"Following {config.strategy}", grid_step_count, step_count)
        context.run_search(config.strategy, config.strategy, strategy_progress)


def run_slices(context: StudyContext) -> None:
    """Evaluate the grid of each configured axis in turn, with all other parameters at their base values."""
    axes = context.config.axes or {}
    for axis_index, (name, domain) in enumerate(axes.items()):
        progress = context.start_step(f"Varying {name}", axis_index, len(axes))
        trial_count = context.config.build_space(name).grid_size
        result = context.run_search(name, GRID_STRATEGY, progress, axes={name: domain}, trials=trial_count)
        context.save_case_count(result.case_count)
