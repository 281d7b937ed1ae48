"""Diversity re-ranking."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recommender import Catalogue, Interactions, Lists, ParameterError
from recommender.diversity import diversify, item_vectors

ITEM_CATEGORIES = np.arange(12) // 4
CANDIDATES = Lists(np.arange(12)[None], np.linspace(3, 2, 12, dtype=np.float32)[None], np.array([True]))


def build_data_with_sales():
    return Interactions.from_matrix(np.eye(3)[:, ITEM_CATEGORIES].repeat(5, axis=0))


def build_data_with_catalogue():
    return Interactions.from_matrix(
        np.zeros((1, 12)), catalogue=Catalogue(labels=[[str(category)] for category in ITEM_CATEGORIES])
    )


@pytest.mark.parametrize("build_data", [build_data_with_sales, build_data_with_catalogue])
def test_strength_ranges_from_the_original_order_to_one_item_per_category(build_data):
    vectors = item_vectors(build_data())
    lists = [diversify(CANDIDATES, vectors, strength, 3).items[0].tolist() for strength in (0, 0.4, 1)]
    assert lists == [[0, 1, 2], [0, 4, 1], [0, 4, 8]]


def test_reranking_preserves_scores_and_padding():
    short_candidates = Lists(np.array([[0, 1, 40, -1]]), np.array([[3, 2.5, 2, 0]]), np.array([False]))
    lists = diversify(short_candidates, item_vectors(build_data_with_sales()), 1, 5)
    assert_array_equal(lists.items, [[0, 40, 1, -1, -1]])
    assert_array_equal(lists.scores, [[3, 2, 2.5, 0, 0]])
    assert not lists.personal[0]


def test_vectors_from_empty_data_leave_the_order_unchanged():
    vectors = item_vectors(Interactions.from_lists([], 12))
    assert_array_equal(diversify(CANDIDATES, vectors, 1, 12).items, CANDIDATES.items)


def test_strength_above_one_is_rejected():
    with pytest.raises(ParameterError, match="from 0 to 1"):
        diversify(CANDIDATES, item_vectors(build_data_with_sales()), 2)
