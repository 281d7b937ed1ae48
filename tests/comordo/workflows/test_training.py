"""Publishing, holding, rolling back and pruning model versions."""

import pytest

from comordo.core.errors import ApplicationError
from comordo.jobs.foreground import run_in_foreground
from comordo.serving import candidate_cache
from comordo.serving.context import get_serving_context
from comordo.serving.pipeline import recommend_products
from comordo.serving.placements import PlacementSettings, save_placement
from comordo.serving.request import RecommendationRequest
from comordo.shop.ingestion.api_writes import write_events, write_products
from comordo.training.versions import MAX_VERSIONS_BY_STATUS, Status
from comordo.workflows import training
from recommender.tasks import ModelSet
from tests.support import shops


def get_served_model_and_products(client):
    serving_context = get_serving_context(client.pk)
    result = recommend_products(
        serving_context, serving_context.get_placement("for-you"), RecommendationRequest(customer="c0")
    )
    return result.model_label, [item["product_id"] for item in result.serialize_items()]


def test_training_without_orders_fails_with_instructions(shop):
    with pytest.raises(ApplicationError, match="Load a file"):
        shops.train_model(shop)


def test_failed_or_invalid_training_keeps_the_live_version(trained_shop, monkeypatch):
    initial_response = get_served_model_and_products(trained_shop)
    with monkeypatch.context() as patch:
        patch.setattr(candidate_cache, "insert_in_batches", lambda *_: 1 / 0)
        with pytest.raises(ApplicationError):
            shops.train_model(trained_shop, "popular")
    monkeypatch.setattr(ModelSet, "find_validation_error", lambda *_: "It recommends nothing.")
    invalid_version = shops.train_model(trained_shop, "popular")
    assert invalid_version.status == Status.HELD
    with pytest.raises(ApplicationError, match="recommends nothing"):
        training.activate_version(invalid_version)
    assert get_served_model_and_products(trained_shop) == initial_response


def test_version_with_a_metric_regression_is_held(shop):
    write_events(shop, shops.build_orders(customers=1500))
    shops.train_model(shop)
    regressed_version = shops.train_model(shop, "popular", force=False)
    assert (
        regressed_version.status,
        bool(regressed_version.regression_reason),
        get_served_model_and_products(shop)[0],
    ) == (Status.HELD, True, "v1")


def test_rollback_restores_earlier_recommendations_after_the_catalogue_grows(trained_shop):
    initial_response = get_served_model_and_products(trained_shop)
    write_products(trained_shop, [{"product_id": "a-first-by-name", "available": False}])
    shops.train_model(trained_shop, "popular")
    assert get_served_model_and_products(trained_shop)[1] != initial_response[1]
    job = training.activate_version(trained_shop.versions.get(number=1))
    assert get_served_model_and_products(trained_shop) == initial_response
    run_in_foreground(job)
    assert set(trained_shop.candidate_cache_entries.values_list("version__number", flat=True)) == {1}
    assert get_served_model_and_products(trained_shop) == initial_response


def test_training_prunes_old_versions_and_refits_override_models(trained_shop, settings):
    save_placement(trained_shop, PlacementSettings(name="own", kind="for-you", algorithm="ease"))
    for _ in range(MAX_VERSIONS_BY_STATUS[Status.RETIRED] + 1):
        shops.train_model(trained_shop, "popular")
    assert (
        trained_shop.versions.count()
        == len(list(settings.MODELS_DIR.glob("*/*")))
        == MAX_VERSIONS_BY_STATUS[Status.RETIRED] + 1
    )
    assert list(get_serving_context(trained_shop.pk).model_bundle.override_models) == ["ease"]
