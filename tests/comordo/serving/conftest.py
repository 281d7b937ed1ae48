"""Fixtures that call the recommendation pipeline for the first shop."""

import io

import polars as pl
import pytest

from comordo.serving.context import get_serving_context
from comordo.serving.exports.export import create_export
from comordo.serving.pipeline import recommend_products
from comordo.serving.placements import PlacementSettings
from comordo.serving.request import RecommendationRequest


@pytest.fixture
def recommend_items(shop):
    """Return a function that returns the serialized items of an unsaved placement with `kind` and `rules`."""

    def serve_request(kind="for-you", *rules, settings=None, **request_fields):
        context = get_serving_context(shop.pk)
        placement = context.compile_placement(PlacementSettings(name="test", kind=kind, rules=rules, **settings or {}))
        return recommend_products(context, placement, RecommendationRequest(**request_fields)).serialize_items()

    return serve_request


@pytest.fixture
def recommend_ids(recommend_items):
    """Return a function like `recommend_items` that returns only the product ids."""
    return lambda *arguments, **keywords: [item["product_id"] for item in recommend_items(*arguments, **keywords)]


@pytest.fixture
def export_bytes(shop):
    """Return a function that returns the content of an export of `subject`."""
    return lambda subject, **values: b"".join(create_export(shop, {"subject": subject, **values}).chunks)


@pytest.fixture
def export_table(export_bytes):
    """Return a function that returns an export of `subject` as a data frame."""
    return lambda subject, **values: pl.read_parquet(io.BytesIO(export_bytes(subject, format="parquet", **values)))
