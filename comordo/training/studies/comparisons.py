"""Comparisons of search strategies and of algorithms (Hietala 2015, 6.5).

Parameters are selected on the validation part, and the compared metrics come from the test part.
"""

import time
from dataclasses import asdict
from typing import Any

from comordo.jobs.context import ProgressCallback
from comordo.training.parameters import get_best_config
from comordo.training.studies.config import GAMMA_ONLY_STRATEGY, StudyConfig, get_base_strategy
from comordo.training.studies.context import StudyContext
from comordo.training.studies.measurements import Measurement
from recommender import RecommenderError, algorithms
from recommender.evaluation import evaluate, split_data
from recommender.parameters import Choices
from recommender.tuning.space import Axes


def compare_strategies(context: StudyContext) -> None:
    """Tune one algorithm with each compared strategy, and store each strategy's mean metrics, trials and time."""
    config = context.config
    context.save_case_count(len(context.test_holdout.users))
    context.warm_up_algorithm(config.algorithm, config.base_parameters)
    step_count = len(config.compared_methods) * config.repeats
    for method_index, strategy in enumerate(config.compared_methods):
        axes = _build_gamma_only_axes(config) if strategy == GAMMA_ONLY_STRATEGY else config.axes
        repeat_values, best_parameters = [], []
        for repeat_index in range(config.get_repeat_count(strategy)):
            series = _format_series_name(strategy, repeat_index)
            progress = context.start_step(series, method_index * config.repeats + repeat_index, step_count)
            result = context.run_search(
                series, get_base_strategy(strategy), progress, seed=config.seed + repeat_index, axes=axes
            )
            test_metrics = _compute_test_metrics(context, config.algorithm, result.best.params, config.seed)
            best_parameters.append(result.best.params)
            repeat_values.append(
                {
                    config.metric: test_metrics[config.metric],
                    "validation": result.best.metrics[config.metric],
                    "trials": len(result.trials),
                    "tuning_seconds": result.seconds,
                }
            )
        searched_parameters = {name: best_parameters[0][name] for name in axes or ()}
        context.add_measurement(Measurement.from_repeats(strategy, repeat_values, searched_parameters))


def compare_algorithms(context: StudyContext) -> None:
    """Store the mean test metrics and times of each compared algorithm, or its error if it cannot run."""
    config = context.config
    context.save_case_count(len(context.test_holdout.users))
    step_count = len(config.compared_methods) * config.repeats
    for method_index, algorithm in enumerate(config.compared_methods):
        repeat_values, repeat_parameters = [], []
        try:
            for repeat_index in range(config.repeats):
                series = _format_series_name(algorithm, repeat_index)
                progress = context.start_step(series, method_index * config.repeats + repeat_index, step_count)
                values, parameters = _measure_algorithm(context, algorithm, repeat_index, progress)
                repeat_values.append(values)
                repeat_parameters.append(parameters)
        except RecommenderError as error:
            context.add_measurement(Measurement(algorithm, error=str(error)))
        else:
            context.add_measurement(Measurement.from_repeats(algorithm, repeat_values, repeat_parameters[0]))


def _format_series_name(method: str, repeat_index: int) -> str:
    return f"{method}, repeat {repeat_index + 1}" if repeat_index else method


def _build_gamma_only_axes(config: StudyConfig) -> Axes:
    """Return axes that search gamma over its configured range, and eta only over its two signs."""
    eta = config.build_space().base_params.model_dump()["eta"]
    return {"gamma": (config.axes or {})["gamma"], "eta": Choices((eta, -eta))}


def _measure_algorithm(
    context: StudyContext, algorithm: str, repeat_index: int, progress: ProgressCallback
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return one repeat's metrics and times, and the parameters used, which are tuned first if a strategy is set.

    A repeat uses one seed for both the search and the random split, so it never tunes on its own test part.
    """
    config, seed, values = context.config, context.config.seed + repeat_index, {}
    parameters = get_best_config(context.job_context.client, algorithm).params
    context.warm_up_algorithm(algorithm, parameters)
    if config.strategy:
        holdout = split_data(context.data, config.split, config.ratios, seed).holdout("validation")
        series = _format_series_name(algorithm, repeat_index)
        result = context.run_search(series, config.strategy, progress, algorithm=algorithm, seed=seed, holdout=holdout)
        parameters, values["tuning_seconds"] = result.best.params, result.seconds
    values |= _compute_test_metrics(context, algorithm, parameters, seed)
    started_at = time.perf_counter()
    model = algorithms.create(algorithm, **parameters).fit(context.data)
    model.top(context.data, config.list_length, progress=progress)
    return values | {"seconds": time.perf_counter() - started_at}, parameters


def _compute_test_metrics(
    context: StudyContext, algorithm: str, parameters: dict[str, Any], seed: int
) -> dict[str, float]:
    config = context.config
    evaluation = evaluate(
        context.data, algorithm, parameters, split=config.split, n=config.list_length, ratios=config.ratios, seed=seed
    )
    return {name: value for name, value in asdict(evaluation.metrics).items() if value is not None}
