"""Exports of recommendations. `test_parity.py` compares their lists with those of live requests."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from comordo.core.errors import ApplicationError
from comordo.serving.scoring.model import ModelScorer
from comordo.shop.ingestion.api_writes import write_events
from tests.support import shops


def test_exports_have_the_documented_columns_and_batch_their_queries_and_scoring(
    trained_shop, export_table, monkeypatch
):
    scored_depths, score_items = [], ModelScorer.score_items

    def record_scoring(scorer, histories, item_mask, depth):
        scored_depths.append(depth)
        return score_items(scorer, histories, item_mask, depth)

    monkeypatch.setattr(ModelScorer, "score_items", record_scoring)
    personal = export_table("personal")
    assert personal.columns == ["customer_id", "rank", "product_id", "score"]
    assert personal.height == 40 * 10
    assert export_table("related").columns == ["product_id", "rank", "related_product_id", "score"]
    assert export_table("general", n=3).select("rank").rows() == [(1,), (2,), (3,)]
    for subject, placement in [("personal", "buy-again"), ("personal", "trending"), ("related", "cart")]:
        scored_depths.clear()
        with CaptureQueriesContext(connection) as queries:
            export_table(subject, placement=placement)
        assert len(queries) < 10
        assert 0 < len(scored_depths) <= 3


def test_untrained_shop_exports_best_sellers_and_empty_shop_only_the_header(
    shop, other_shop, export_bytes, export_table
):
    shops.seed_shop(other_shop)
    assert export_bytes("personal") == b"customer_id,rank,product_id,score\n"
    assert [export_table(subject).height for subject in ("related", "general", "interactions", "products")] == [0] * 4
    write_events(shop, [shops.build_purchase(*pair) for pair in ("ax", "bx", "by", "cz")])
    assert export_table("personal", n=1).select("customer_id", "product_id").rows() == [
        ("a", "y"),
        ("b", "z"),
        ("c", "x"),
    ]


@pytest.mark.parametrize(
    ("subject", "values", "message"),
    [
        ("personal", {"placement": "cart"}, "Choose for-you, buy-again"),
        ("related", {"placement": "nowhere"}, "Choose related, bought-together"),
        ("general", {"n": 0}, "n: "),
        ("products", {"n": 3}, "are for recommendations"),
        ("products", {"format": "mat"}, "only for interactions"),
        ("products", {"format": "pdf"}, "Choose csv, jsonl, mat, parquet"),
        ("products", {"seed": 1}, "csv has no option called 'seed'"),
        ("interactions", {"format": "mat"}, "has no orders"),
    ],
)
def test_invalid_export_error_names_the_problem(export_bytes, subject, values, message):
    with pytest.raises(ApplicationError, match=message):
        export_bytes(subject, **values)
