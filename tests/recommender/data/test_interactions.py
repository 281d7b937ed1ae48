"""`Interactions`: constructors, matrix values, time handling and subsets."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from recommender import DataError, Events, EventType, Interactions, TypeWeights
from recommender.data.events import SECONDS_PER_DAY, find_end_time

VIEW, CLICK, CART, PURCHASE, RETURN, RATING = EventType


def build_history(items, **columns):
    return Interactions.from_events(Events(0, items, **columns), 1, 6)


def generate_events(seed, event_count=400):
    rng = np.random.default_rng(seed)
    column_ranges = (-1, 12), (-1, 9), (0, 6), (0, 100 * SECONDS_PER_DAY), (-1, 30), (1, 3), (1, 6)
    return Events(*(rng.integers(low, high, event_count) for low, high in column_ranges))


def to_dense(data, *args):
    return data.matrix(*args).toarray()


@pytest.mark.parametrize("seed", range(3))
def test_matrices_equal_a_reference_sum_over_the_events(seed):
    events, weights = generate_events(seed), TypeWeights(view=0.2, cart=0.7)
    data = Interactions.from_events(events, 12, 9, type_weights=weights, now=90 * SECONDS_PER_DAY)
    expected_sums, expected_weighted, orders = np.zeros((12, 9)), np.zeros((12, 9)), defaultdict(set)
    for row in np.flatnonzero((events.user >= 0) & (events.item >= 0)):
        pair, event_type = (events.user[row], events.item[row]), events.type[row]
        weight = weights[event_type] * 0.5 ** (max(90 - events.time[row] / SECONDS_PER_DAY, 0) / 20)
        expected_sums[pair] += weight
        expected_weighted[pair] += weight * (1 if event_type == RATING else events.value[row])
        if event_type == PURCHASE:
            orders[pair].add(events.order[row] if events.order[row] >= 0 else f"no order {row}")
    assert_allclose(to_dense(data, "binary", 20), np.minimum(expected_sums, 1), rtol=1e-5)
    assert_allclose(to_dense(data, "weighted", 20), expected_weighted, rtol=1e-5)
    assert_allclose(to_dense(data, "log", 20), np.log2(1 + expected_weighted), rtol=1e-5)
    assert data.order_counts().tolist() == [
        len(orders[pair]) for pair in zip(data.pair_users, data.indices, strict=True)
    ]


def test_all_events_add_weight_but_only_purchases_and_ratings_are_hidden():
    data = build_history([0, 0, 1, 2, 3, 4], type=[VIEW, VIEW, CLICK, CART, PURCHASE, RATING])
    assert_allclose(data.to_csr().values, [0.2, 0.15, 0.4, 1, 1])
    assert data.hidden.tolist() == [False, False, False, True, True]


def test_pair_is_returned_only_if_all_units_were_returned():
    types = [PURCHASE, RETURN, PURCHASE, RETURN, RETURN, PURCHASE, RETURN, VIEW]
    data = build_history([0, 0, 1, 1, 2, 3, 3, 4], type=types, quantity=[2, 2, 2, 1, 1, np.nan, np.nan, 1])
    assert data.returned.tolist() == [True, False, True, True, False]


def test_ratings_form_uses_the_latest_rating_or_the_mean_for_a_purchase():
    types = [RATING, RATING, PURCHASE, RATING, PURCHASE, VIEW]
    data = build_history(
        [0, 0, 0, 1, 2, 3], type=types, time=[2, 1, 3, np.nan, 1, 1], value=[2, 5, 9, 5, np.nan, np.nan]
    )
    assert to_dense(data, "ratings").tolist() == [[2, 5, 4, 0, 0, 0]]


def test_events_after_the_reference_time_or_without_a_time_are_not_decayed():
    data = build_history([0, 1, 2, 3], time=[0, 1e12, np.nan, -1e12])
    assert data.to_csr(half_life=1, now=SECONDS_PER_DAY).values.tolist() == [0.5, 1, 1, 2**-30]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([*range(100)], 99),
        ([*range(100), 30_000], 99),
        ([*range(100), *[5000] * 4, 30_000], 99),
        ([-20_000, *range(100), 900], 99),
        ([1, 2, 3, 4, 9000], 4),
        ([*range(100), 115], 115),
        ([*range(100), *range(400, 420)], 419),
        ([7], 7),
    ],
)
def test_end_time_ignores_outliers(days, expected):
    assert find_end_time(np.array(days) * SECONDS_PER_DAY) == expected * SECONDS_PER_DAY


def test_has_times_requires_two_distinct_times():
    assert build_history([0, 1]).now is None
    assert not build_history([0, 1]).has_times
    assert not build_history([0, 1], time=0).has_times
    assert build_history([0, 1], time=[0, 1]).has_times


def test_baskets_group_user_and_guest_purchases_by_order():
    events = Events([0, 0, -1, -1, 1, 1], [0, 1, 1, 2, 0, 2], [PURCHASE] * 5 + [RETURN], order=[7, 7, 3, 3, -1, 9])
    assert to_dense(Interactions.from_events(events, 2, 3).baskets()).tolist() == [[0, 1, 1], [1, 1, 0]]


def test_time_filters_select_events_and_measure_age_from_the_cutoff():
    events = Events([0, 0, 0, -1, -1], [0, 1, 2, 3, 4], time=np.array([0, 2, np.nan, 1, 3]) * SECONDS_PER_DAY)
    data = Interactions.from_events(events, 1, 5)
    assert data.before(2 * SECONDS_PER_DAY).popularity(half_life=1).tolist() == [0.25, 0, 1, 0.5, 0]
    assert data.between(SECONDS_PER_DAY, 3 * SECONDS_PER_DAY).popularity().tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("users", [[5, 2, 2, 11], [], range(3, 8)])
def test_user_subset_preserves_weights_and_reference_time(users):
    data = Interactions.from_events(generate_events(0), 12, 9)
    subset = data.slice_users(3, 8) if isinstance(users, range) else data.select(users)
    assert_array_equal(to_dense(subset, "weighted", 9), to_dense(data, "weighted", 9)[list(users)])
    assert_array_equal(subset.pair_users, subset.to_csr().row_indices)


def test_from_lists_hides_all_items_and_drops_unknown_ones():
    data = Interactions.from_lists([[2, -1, 0, 2], []], 3)
    assert to_dense(data).tolist() == [[1, 0, 1], [0, 0, 0]]
    assert data.hidden.all()


def test_from_matrix_accepts_explicit_zeros_and_duplicates_without_modifying_its_input():
    matrix = sparse.coo_matrix(([2.0, 0, 3, 1], ([1, 0, 1, 0], [1, 0, 1, 2])), shape=(2, 3))
    data = Interactions.from_matrix(matrix)
    assert to_dense(data, "weighted").tolist() == [[0, 0, 1], [0, 5, 0]]
    assert data.n_pairs == 2
    assert matrix.data.tolist() == [2, 0, 3, 1]


def test_from_columns_sorts_ids_and_keeps_them_as_strings():
    times = np.array(["1970-01-02", "NaT", "1970-01-01", "1970-01-01"], "datetime64[us]")
    types = ["view", "purchase", None, "cart"]
    data = Interactions.from_columns(["42", "0042", None, "42"], ["b", "a", "b", None], types=types, times=times)
    assert (data.user_ids.tolist(), data.item_ids.tolist()) == (["0042", "42"], ["a", "b"])
    assert_allclose(to_dense(data), [[1, 0], [0, 0.1]])
    assert_array_equal(data.last_event_times, [np.nan, SECONDS_PER_DAY])
    assert data.guests.item.tolist() == [1]


@pytest.mark.parametrize(
    ("build_data", "message"),
    [
        (lambda: build_history([6]), "outside"),
        (lambda: build_history([0], type=9), "not an EventType"),
        (lambda: build_history([0, 1], time=[1]), "differ in length"),
        (lambda: Interactions.from_matrix([[np.nan, 1]]), "finite"),
        (lambda: Interactions.from_columns(["a"], ["b"], types=["like"]), "Unknown event type 'like'"),
        (lambda: Interactions.from_columns(["a", 1], ["b", "c"]), "all text or all numbers"),
        (lambda: Interactions.from_columns(["a"], ["b"], times=["yesterday"]), "Unix seconds"),
    ],
)
def test_malformed_data_raises_data_error(build_data, message):
    with pytest.raises(DataError, match=message):
        build_data()


def test_deriving_matrices_and_subsets_does_not_modify_the_events():
    events = generate_events(1)
    original_events = replace(events[np.arange(len(events))])
    data = Interactions.from_events(events, 12, 9)
    first_results = data.popularity(5), data.baskets(), data.slice_users(2, 5), data.to_csr()
    assert_array_equal(data.popularity(5), first_results[0])
    assert_array_equal(events.user, original_events.user)
    assert (data.guests.user == -1).all()
