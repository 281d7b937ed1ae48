"""Pins the stored formats of the training app.

If a test here fails, existing rows need a data migration. Without one, an upgrade would ignore tuned and pinned
parameters, or make every client retrain.
"""

from dataclasses import fields

import pytest

from comordo.clients.updates import update_client
from comordo.training import serialization
from comordo.training.bundle import ModelBundle
from comordo.training.models import TuningRun
from comordo.training.parameters import save_parameter_set
from comordo.training.planning import compute_data_signature
from comordo.training.studies.config import StudyConfig, deserialize_study_config, serialize_study_config
from comordo.training.studies.context import summarize_data
from comordo.training.studies.measurements import Measurement, load_measurements, serialize_measurement
from comordo.training.versions import compute_input_fingerprint, get_live_version
from recommender import Interactions, TypeWeights, algorithms
from recommender.algorithms.model_cache import AlgorithmConfig
from recommender.evaluation import Metrics
from recommender.tasks import Task, TrainingPlan
from recommender.tuning import METRICS, Assessment, Quality

STORED_PARAMETER_NAMES = {
    "blend": (
        "ease recent_ease item_knn order_ease order_knn katz_eig link_analysis content cold popularity staples loyalty "
        "trend surge burst season discount smoothing half_life max_items neighbours k gamma eta"
    ),
    "buy-again": "half_life recency frequency due popularity trend loyalty",
    "content": "form half_life similarity h text_weight",
    "ease": "form half_life regularization max_items",
    "item-knn": "form half_life similarity k shrink alpha beta",
    "katz-eig": "form half_life k beta iterations",
    "link-analysis": "form half_life gamma eta iterations",
    "new": "",
    "popular": "half_life",
    "trending": "half_life smoothing min_buyers",
    "user-knn": "form half_life similarity k h weighting round_ratings center",
}
STORED_TASK_NAMES = ["personal", "short", "bought-together", "cart", "buy-again", "popular", "trending", "new"]

CONFIG = AlgorithmConfig.from_params("popular", on_orders=True, half_life=9)
STORED_CONFIG = {"algorithm": "popular", "params": {"half_life": 9}, "on_orders": True}


@pytest.mark.parametrize("algorithm", STORED_PARAMETER_NAMES)
def test_stored_parameter_names_are_still_declared(algorithm):
    assert set(STORED_PARAMETER_NAMES[algorithm].split()) <= algorithms.get_class(algorithm).Params.model_fields.keys()


def test_config_format():
    assert serialization.serialize_config(CONFIG) == STORED_CONFIG
    assert serialization.deserialize_config_if_valid(STORED_CONFIG) == CONFIG


def test_plan_format():
    plan, stored = TrainingPlan(choices=dict.fromkeys(Task, CONFIG)), dict.fromkeys(STORED_TASK_NAMES, STORED_CONFIG)
    assert serialization.serialize_plan(plan) == {"choices": stored}
    assert serialization.deserialize_plan_if_valid({"choices": stored}) == plan


@pytest.mark.parametrize(
    "stored", [{}, {"algorithm": "removed"}, {"algorithm": "ease", "params": {"removed": 1}}], ids=str
)
def test_invalid_config_deserializes_to_none(stored):
    assert serialization.deserialize_config_if_valid(stored) is None
    assert serialization.deserialize_plan_if_valid({"choices": {"personal": stored}}) is None


def test_assessment_format():
    quality = Quality(cases=50, ndcg=0.1, error=0.2, best_sellers=0.3, lift_error=0.4, live=0.5, live_error=0.6)
    stored_quality = {
        "cases": 50,
        "ndcg": 0.1,
        "error": 0.2,
        "best_sellers": 0.3,
        "lift_error": 0.4,
        "live": 0.5,
        "live_error": 0.6,
    }
    assessment, stored = (
        Assessment(days=28, tasks={Task.CART: quality}),
        {"days": 28, "tasks": {"cart": stored_quality}},
    )
    assert serialization.serialize_assessment(assessment) == stored
    assert serialization.deserialize_assessment(stored) == assessment


def test_trial_metric_names():
    expected = "precision recall f1 ndcg hit_rate rank_score accuracy coverage diversity novelty mse rmse"
    assert list(METRICS) == [field.name for field in fields(Metrics)] == expected.split()


def test_study_config_format():
    stored = {
        "kind": "strategies",
        "algorithm": "katz-eig",
        "compared_methods": ["grid", "hill"],
        "strategy": "random",
        "metric": "f1",
        "task": "short",
        "base_parameters": {"beta": 0.5},
        "axes": {"k": {"low": 1, "high": 9, "step": 2, "log": False}},
        "trials": 4,
        "seconds": 5,
        "repeats": 6,
        "iterations": 7,
        "list_length": 8,
        "pin": True,
        "split": "time",
        "validation_share": 20,
        "test_share": 25,
        "seed": 9,
        "filters": {"max_users": 1, "max_items": 2, "min_items_per_user": 3, "min_users_per_item": 4},
    }
    config = deserialize_study_config(stored)
    assert config.model_fields_set == StudyConfig.model_fields.keys()
    assert serialize_study_config(config) == stored


def test_measurement_format():
    measurement = Measurement("ease", {"ndcg": 0.2}, {"ndcg": 0.1}, {"max_items": 9}, "Failed.")
    stored = {
        "name": "ease",
        "values": {"ndcg": 0.2},
        "deviations": {"ndcg": 0.1},
        "parameters": {"max_items": 9},
        "error": "Failed.",
    }
    assert serialize_measurement(measurement) == stored
    assert load_measurements(TuningRun(measurements=[stored])) == [measurement]


def test_data_signature_and_summary_formats():
    weights = TypeWeights(view=0.1, click=0.2, cart=0.3, purchase=0.4, returned=0.5, rating=0.6)
    data = Interactions.from_columns([0, 0, 1, 1], [0, 1, 1, 2], times=[1, 2, 3, 4], type_weights=weights)
    assert summarize_data(data) == {"customers": 2, "products": 3, "pairs": 4}
    assert compute_data_signature(data) == {
        "event_count": 4,
        "properties": [True, False, False, False, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]],
    }


def test_input_fingerprint_format(shop):
    update_client(shop, event_weights={"view": 0.2, "cart": 0.5})
    pinned_set = save_parameter_set(shop, Task.CART, CONFIG, "", pinned=True)
    assert compute_input_fingerprint(shop, 6) == f"6 [('cart', 0.5), ('view', 0.2)] [{pinned_set.pk}]"


def test_version_directory_layout(trained_shop):
    version = get_live_version(trained_shop)
    bundle = ModelBundle.load(version)
    bundle.save_override_model(bundle.models[Task.POPULAR])
    for path in ("models/model.json", "products.npy", "vectors.npy", "alternative-popular/model.json"):
        assert (version.directory / path).is_file()
