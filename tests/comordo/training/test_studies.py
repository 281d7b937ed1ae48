"""The stored results of studies, compared with independent evaluations of the same data."""

from statistics import fmean, pstdev

import pytest

from comordo.core.errors import ApplicationError
from comordo.jobs import queue
from comordo.jobs.context import JobCancelled, JobContext
from comordo.jobs.foreground import run_in_foreground
from comordo.shop.queries.dataset import read_dataset
from comordo.training import parameters, trials
from comordo.training.data import build_interactions
from comordo.training.studies import retention
from comordo.training.studies.config import StudyConfig
from comordo.training.studies.measurements import load_measurements
from comordo.workflows.tuning import create_tuning_job
from recommender import TooLargeError
from recommender.algorithms.ease import Ease
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.evaluation import Filters, evaluate
from recommender.tasks import Task
from tests.support import shops

K_AXIS = {"k": {"low": 1, "high": 6, "step": 1}}


@pytest.fixture
def data(shop):
    """Seed `shop`, and return its interactions."""
    return build_interactions(shop, read_dataset(shops.seed_shop(shop)))


def run_study(client, **options):
    """Run a study with the StudyConfig fields `options`, and return its TuningRun."""
    return client.tuning_runs.get(job=run_in_foreground(create_tuning_job(client, StudyConfig.parse_values(options))))


def test_surface_stores_every_grid_point_with_the_metrics_of_an_independent_evaluation(shop, data):
    axes = {"eta": {"low": -3, "high": 3, "step": 2}, "gamma": {"low": 1, "high": 3, "step": 1}}
    options = {"split": "random", "seed": 3, "filters": Filters(max_users=30)}
    shares = {"validation_share": 30, "test_share": 10}
    study = run_study(shop, kind="surface", algorithm="link-analysis", axes=axes, strategy="hill", **options, **shares)
    grid_trials = list(study.trials.filter(series="grid"))
    points = [(trial.parameters["gamma"], trial.parameters["eta"]) for trial in grid_trials]
    assert points == [(gamma, eta) for gamma in (1, 2, 3) for eta in (-3, -1, 1, 3)]
    for trial in grid_trials:
        expected = evaluate(data, "link-analysis", trial.parameters, part="validation", ratios=(60, 30, 10), **options)
        assert trial.metrics["ndcg"] == pytest.approx(expected.metrics.ndcg, abs=1e-4)
    assert study.trials.filter(series="hill").exists()
    assert study.data_summary["customers"] == 30
    assert not shop.parameter_sets.exists()


def test_training_curve_is_measured_on_the_test_part(shop, data):
    base_parameters = {"k": 3, "beta": 0.5}
    study = run_study(shop, kind="training-curve", algorithm="katz-eig", base_parameters=base_parameters, iterations=3)
    for iterations, point in zip((1, 2, 3), load_measurements(study), strict=True):
        ndcg = evaluate(data, "katz-eig", base_parameters | {"iterations": iterations}).metrics.ndcg
        assert point.values == pytest.approx({"iterations": iterations, "ndcg": ndcg, "last_term": 0.5**iterations})


def test_learning_curve_has_deviations_and_ends_at_the_full_evaluation(shop, data):
    study = run_study(shop, kind="learning-curve", compared_methods=["item-knn"], split="random")
    first, *_, last = load_measurements(study)
    expected = evaluate(data, "item-knn", split="random")
    assert first.deviations["ndcg"] > 0
    assert (last.values["pairs"], last.values["ndcg"]) == (expected.train_pairs, pytest.approx(expected.metrics.ndcg))


def test_strategies_select_on_validation_and_are_compared_on_test(shop, data):
    options = {"algorithm": "katz-eig", "axes": K_AXIS, "compared_methods": ["grid", "random"], "trials": 2}
    grid, random = load_measurements(run_study(shop, kind="strategies", split="random", repeats=2, **options))
    validation_ndcg = {
        k: evaluate(data, "katz-eig", {"k": k}, split="random", part="validation").metrics.ndcg for k in range(1, 7)
    }
    best_k = max(validation_ndcg, key=validation_ndcg.get)
    assert (grid.parameters, grid.values["trials"], random.values["trials"]) == ({"k": best_k}, 6, 2)
    assert grid.values["ndcg"] == pytest.approx(evaluate(data, "katz-eig", {"k": best_k}, split="random").metrics.ndcg)
    assert random.values["validation"] <= grid.values["validation"]


def test_gamma_only_strategy_changes_only_the_sign_of_eta(shop, data):
    axes, methods = dict.fromkeys(["gamma", "eta"]), ["adaptive-hill-gamma"]
    run_study(shop, kind="strategies", algorithm="link-analysis", axes=axes, compared_methods=methods, repeats=1)
    gammas, etas = ({trial.parameters[name] for trial in shop.trials.all()} for name in axes)
    assert len(gammas) > 3
    assert etas == {1, -1}


def test_algorithm_comparison_averages_repeats_and_records_a_failing_algorithm(shop, data, monkeypatch):
    def raise_too_large(self, data):
        raise TooLargeError("Too many items.")

    monkeypatch.setattr(Ease, "fit", raise_too_large)
    study = run_study(shop, kind="algorithms", compared_methods=["ease", "popular"], list_length=3, split="random")
    ease, popular = load_measurements(study)
    f1_scores = [evaluate(data, "popular", n=3, split="random", seed=seed).metrics.f1 for seed in range(3)]
    assert (popular.values["f1"], popular.deviations["f1"]) == pytest.approx((fmean(f1_scores), pstdev(f1_scores)))
    assert ease.error == "Too many items."


def test_cancelled_search_saves_no_parameters_and_keeps_its_trials_when_retried(shop, data, monkeypatch):
    job = create_tuning_job(shop, StudyConfig(kind="search", algorithm="katz-eig", strategy="grid", axes=K_AXIS))
    stored_trial_counts = []

    def cancel_after_three_trials(self, fraction):
        stored_trial_counts.append(shop.trials.count())
        if stored_trial_counts[-1] == 3:
            raise JobCancelled

    with monkeypatch.context() as patch:
        patch.setattr(trials, "FLUSH_INTERVAL_SECONDS", 0)
        patch.setattr(JobContext, "report_progress", cancel_after_three_trials)
        with pytest.raises(ApplicationError, match="cancelled"):
            run_in_foreground(job)
    assert stored_trial_counts[-3:] == [1, 2, 3]
    assert (shop.trials.count(), shop.tuning_runs.get().seconds, shop.parameter_sets.count()) == (3, None, 0)
    job.refresh_from_db()
    retried_job = run_in_foreground(queue.retry_job(job))
    assert [(study.job, study.trials.count()) for study in shop.tuning_runs.all()] == [(retried_job, 6), (job, 3)]
    assert shop.parameter_sets.get().run_id == retried_job.result["study"]


def test_replacing_pinned_parameters_is_logged(shop, data, staff):
    parameters.save_parameter_set(shop, Task.PERSONAL, AlgorithmConfig.from_params("item-knn"), "Typed", pinned=True)
    config = StudyConfig(kind="search", algorithm="katz-eig", strategy="grid", axes=K_AXIS, pin=True)
    run_in_foreground(create_tuning_job(shop, config, staff))
    log_entry = shop.audit_log_entries.get()
    assert log_entry.actor == "staff"
    assert log_entry.text.endswith("in place of the pinned “item-knn personal”.")


def test_pruning_deletes_old_studies_but_not_their_parameter_sets(shop, data, monkeypatch):
    monkeypatch.setattr(retention, "MAX_STUDIES", 2)
    run_study(shop, kind="search", algorithm="katz-eig", strategy="grid", axes=K_AXIS)
    newer_studies = [run_study(shop, kind="slices", algorithm="katz-eig", axes=K_AXIS) for _ in range(3)]
    assert list(shop.tuning_runs.all()) == [newer_studies[2], newer_studies[1]]
    assert (shop.trials.count(), shop.parameter_sets.count()) == (12, 1)


def test_filters_that_remove_all_data_raise_an_error(shop, data):
    with pytest.raises(ApplicationError, match="filters leave nothing"):
        run_study(shop, kind="slices", algorithm="katz-eig", axes=K_AXIS, filters={"min_items_per_user": 99})
