"""Training curves and learning curves (Hietala 2015, 6.1 and 6.2)."""

from comordo.training.parameters import get_best_config
from comordo.training.studies.context import StudyContext
from comordo.training.studies.measurements import Measurement
from recommender import RecommenderError
from recommender.evaluation import learning_curve, training_curve

LEARNING_CURVE_SHARES = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)  # of the training data


def run_training_curve(context: StudyContext) -> None:
    """Store the test metric for each iteration count from 1 to `context.config.iterations`."""
    config = context.config
    progress = context.start_step("Iterating", 0, 1)
    parameters = config.build_space().base_params.model_dump(mode="json", exclude={"iterations"})
    points = training_curve(
        context.test_holdout,
        config.algorithm,
        parameters,
        iterations=range(1, config.iterations + 1),
        metric=config.metric,
        progress=progress,
    )
    for point in points:
        values = {"iterations": point.iterations, config.metric: point.value}
        if point.last_term is not None:
            values["last_term"] = point.last_term
        context.add_measurement(Measurement(config.algorithm, values, parameters=parameters))


def run_learning_curves(context: StudyContext) -> None:
    """Store each compared algorithm's test metric and run time at each share of the data, or its error."""
    config, holdout = context.config, context.test_holdout
    step_count = len(config.compared_methods) * len(LEARNING_CURVE_SHARES)
    for method_index, algorithm in enumerate(config.compared_methods):
        parameters = get_best_config(context.job_context.client, algorithm).params
        context.warm_up_algorithm(algorithm, parameters)
        try:
            for step_index, share in enumerate(LEARNING_CURVE_SHARES, method_index * len(LEARNING_CURVE_SHARES)):
                (point,) = learning_curve(
                    holdout,
                    algorithm,
                    parameters,
                    shares=[share],
                    repeats=config.repeats,
                    seed=config.seed,
                    metric=config.metric,
                    progress=context.start_step(f"{algorithm} on {share:.0%}", step_index, step_count),
                )
                values = {"share": share, "pairs": point.pairs, config.metric: point.mean, "seconds": point.seconds}
                deviations = {config.metric: point.deviation, "seconds": point.seconds_deviation}
                context.add_measurement(Measurement(algorithm, values, deviations, parameters))
        except RecommenderError as error:
            context.add_measurement(Measurement(algorithm, error=str(error)))
