"""The synthetic shop generator."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from readers import tables
from recommender import synthetic


@pytest.fixture(scope="module")
def shop():
    return synthetic.generate()


@pytest.fixture(scope="module")
def purchases(shop):
    return shop.events.filter(type="purchase")


def test_tables_match_the_reader_schemas(shop):
    assert all(tables.EVENTS[name] == dtype for name, dtype in shop.events.schema.items())
    assert all(tables.PRODUCTS[name] == dtype for name, dtype in shop.products.schema.items())


def test_shop_has_the_requested_size(shop, purchases):
    assert len(purchases) == 30_000
    assert purchases["customer_id"].drop_nulls().n_unique() == 2_000
    assert shop.products["name"].n_unique() == 400
    assert shop.events["timestamp"].max().date() == date(2025, 11, 30)


def test_output_is_determined_by_the_seed(shop):
    assert synthetic.generate().events.equals(shop.events)
    assert not synthetic.generate(seed=1).events.equals(shop.events)


def test_customers_mostly_buy_within_their_taste_group(shop):
    customers, products = shop.matrix().nonzero()
    assert np.mean(shop.customer_groups[customers] == shop.product_groups[products]) > 0.6


def test_no_product_is_sold_before_its_launch(shop, purchases):
    assert shop.products["created_at"].n_unique() > 10
    assert purchases.join(shop.products, on="product_id").filter(pl.col("timestamp") < pl.col("created_at")).is_empty()


def test_shop_has_guests_reorders_and_a_long_tail(shop, purchases):
    assert 0.1 < purchases["customer_id"].null_count() / len(purchases) < 0.14
    assert shop.matrix().nnz < 0.85 * purchases["customer_id"].count()
    assert np.sort(shop.matrix().sum(axis=0))[-80:].sum() > 0.45 * shop.matrix().nnz


def test_each_return_is_later_than_its_purchase(shop, purchases):
    returns = shop.events.filter(type="return")
    matched = returns.join(purchases, on=["order_id", "product_id"])
    assert len(matched) == len(returns) > 100
    assert (matched["timestamp"] > matched["timestamp_right"]).all()


def test_christmas_products_sell_most_in_december(shop, purchases):
    christmas_products = shop.products.filter(pl.col("categories").list.first() == "Dining > Christmas")
    months = purchases.join(christmas_products, on="product_id")["timestamp"].dt.month()
    assert (months == 12).sum() > 2 * (months == 5).sum()


def test_thesis_shop_has_exactly_the_published_size():
    matrix = synthetic.generate_thesis_shop("alpha").matrix()
    assert (*matrix.shape, matrix.nnz) == (100_002, 219_767, 904_201)
    assert min(matrix.sum(axis=0).min(), matrix.sum(axis=1).min()) == 1


@pytest.mark.parametrize("size", [(1, 1, 1), (3, 2, 50), (500, 7, 10)])
def test_tiny_shops_can_be_generated(size):
    assert 0 < len(synthetic.generate(*size, days=3).events) <= size[2]
