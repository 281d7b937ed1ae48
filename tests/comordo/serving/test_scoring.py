"""The choice of scorers for a placement, and the interface that a new scorer implements."""

import numpy as np

from comordo.serving import scoring
from comordo.serving.context import get_serving_context
from comordo.serving.models import Kind
from comordo.serving.reasons import Reason
from comordo.serving.request import RecommendationRequest, resolve_user
from comordo.serving.scoring.catalogue import CatalogueScorer

EXPECTED_SCORERS = {
    Kind.FOR_YOU: ["PersonalScorer", "RelatedScorer"],
    Kind.RELATED: ["RelatedScorer", "SameCategoryScorer"],
    Kind.BOUGHT_TOGETHER: ["BoughtTogetherScorer"],
    Kind.CART: ["CartScorer"],
    Kind.BUY_AGAIN: ["BuyAgainScorer"],
    Kind.POPULAR: ["PopularScorer", "SalesCountScorer", "WholeCatalogueScorer"],
    Kind.TRENDING: ["TrendingScorer"],
    Kind.NEW: ["AddedProductsScorer", "NewScorer"],
}


def test_each_kind_selects_its_scorers_in_order_of_priority(trained_shop):
    model_bundle = get_serving_context(trained_shop.pk).model_bundle
    scorers_by_kind = {kind: scoring.select_scorers([kind], model_bundle) for kind in Kind}
    assert {kind: [type(scorer).__name__ for scorer in scorers] for kind, scorers in scorers_by_kind.items()} == (
        EXPECTED_SCORERS
    )


def test_every_scorer_ranks_a_subset_of_items_in_the_order_of_its_full_ranking(trained_shop):
    context = get_serving_context(trained_shop.pk)
    request = RecommendationRequest(customer="c0", products=["tea-1"])
    user, _ = resolve_user(context.catalogue, context.model_version, request)
    all_items = np.ones(context.catalogue.size, bool)
    even_items = np.arange(context.catalogue.size) % 2 == 0
    for scorer in scoring.select_scorers(Kind, context.model_bundle):
        histories = scorer.load_histories([user])
        full_ranking, subset_ranking = (
            scorer.score_items(histories, item_mask, 100)[0]["item"].tolist() for item_mask in (all_items, even_items)
        )
        assert full_ranking[-1] == subset_ranking[-1] == -1
        expected_items = [item for item in full_ranking if item >= 0 and even_items[item]]
        assert [item for item in subset_ranking if item >= 0] == expected_items, scorer


def test_new_scorer_class_serves_its_kind_under_the_rules(trained_shop, recommend_items, monkeypatch):
    class MostExpensiveScorer(CatalogueScorer):
        kinds = (Kind.TRENDING,)
        priority = 0
        source = "price"
        default_reason = Reason.OTHER

        def get_item_order(self, user):
            return np.argsort(-user.catalogue.prices, kind="stable")

    monkeypatch.setattr(scoring, "SCORER_CLASSES", [MostExpensiveScorer, *scoring.SCORER_CLASSES])
    items = recommend_items("trending", {"action": "exclude", "products": ["tea-9"]}, n=2)
    assert [(item["product_id"], item["source"]) for item in items] == [("tool-9", "price"), ("tea-8", "price")]
