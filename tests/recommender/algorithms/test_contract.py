"""The contract of every algorithm. A new algorithm is covered as soon as its module exists."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from recommender import Catalogue, DataError, Events, EventType, Interactions, RecommenderError, algorithms
from recommender.data.events import SECONDS_PER_DAY
from recommender.parameters import Search

USER_COUNT, ITEM_COUNT, START_TIME = 80, 70, 1.6e9
VARIANTS = {
    "content minkowski": {"similarity": "minkowski", "h": 1},
    "content ratings": {"form": "ratings"},
    "ease head": {"max_items": 50, "regularization": 5, "half_life": 30},
    "ease ratings": {"form": "ratings"},
    "item-knn rp3beta": {"similarity": "rp3beta", "k": 5, "form": "log"},
    "katz-eig weighted": {"k": 4, "form": "weighted", "half_life": 30},
    "link-analysis negative": {"gamma": -10, "eta": -3, "half_life": 30},
    "popular recent": {"half_life": 10},
    "user-knn jaccard": {"similarity": "jaccard", "k": 7, "round_ratings": True},
    "user-knn minkowski": {"similarity": "minkowski", "k": 7},
    "user-knn pearson": {"similarity": "pearson", "k": 7},
    "user-knn ratings": {"similarity": "pearson", "form": "ratings"},
}
ALL_CASES = [*algorithms.list_names(), *VARIANTS]
# These list only qualifying items: those that are rising, that have a date, or that the user has bought.
FILTERING_CASES = {"trending", "new", "buy-again"}
FULL_LIST_CASES = [case for case in ALL_CASES if case not in FILTERING_CASES]
PERSONALIZED_CASES = [case for case in FULL_LIST_CASES if not case.startswith("popular")]
ADDITIVE_CASES = [case for case in PERSONALIZED_CASES if case not in ("blend", "content minkowski", "user-knn ratings")]


def create_model(case):
    return algorithms.create(case.split()[0], **VARIANTS.get(case, {}))


def build_catalogue(item_count):
    halves = [item * 2 // item_count for item in range(item_count)]
    labels = [[f"half:{half}", f"subgroup:{half}-{item % 5}"] for item, half in enumerate(halves)]
    return Catalogue(labels=labels)


@cache
def generate_events():
    """Return events of even users on the first half of the items, and odd users on the second. The last has none."""
    rng, event_count = np.random.default_rng(0), 1500
    order = rng.integers(0, 400, event_count)
    user = order % USER_COUNT
    item = (user % 2 ^ (rng.random(event_count) < 0.03)) * 35 + (rng.random(event_count) ** 1.5 * 34).astype(int)
    types = rng.choice(list(EventType), event_count, p=[0.1, 0.03, 0.05, 0.5, 0.02, 0.3])
    ratings = np.where(types == EventType.RATING, rng.integers(1, 6, event_count), np.nan)
    return Events(
        np.where(order < 20, -1, user), item, types, START_TIME + order * SECONDS_PER_DAY / 4, order, 1, ratings
    )


def build_interactions(events):
    return Interactions.from_events(events, USER_COUNT, ITEM_COUNT, catalogue=build_catalogue(ITEM_COUNT))


@cache
def get_training_data():
    return build_interactions(generate_events())


@cache
def get_fitted_model(case):
    return create_model(case).fit(get_training_data())


def build_hidden_mask(data):
    mask = np.zeros(data.shape, bool)
    mask[data.pair_users, data.indices] = data.hidden
    return mask


@pytest.mark.parametrize("case", FULL_LIST_CASES)
@pytest.mark.parametrize(
    ("n", "eligible_share", "repeats"), [(10, 1, False), (10, 0.15, False), (200, 0.8, False), (5, 1, True)]
)
def test_top_returns_the_best_eligible_items_with_ties_by_index(case, n, eligible_share, repeats):
    eligible, exclude = np.random.default_rng(1).random(ITEM_COUNT) < eligible_share, [0, 36]
    lists = get_fitted_model(case).top(get_training_data(), n, eligible=eligible, exclude=exclude, repeats=repeats)
    scores = get_fitted_model(case).scores(get_training_data())
    assert np.isfinite(scores).all()
    for row, hidden in enumerate(build_hidden_mask(get_training_data())):
        candidates = [
            item
            for item in range(ITEM_COUNT)
            if eligible[item] and item not in exclude and (repeats or not hidden[item])
        ]
        expected_items = sorted(candidates, key=lambda item, row=row: -scores[row, item])[:n]
        assert lists.items[row].tolist() == expected_items + [-1] * (n - len(expected_items))
        assert lists.scores[row].tolist() == scores[row, expected_items].tolist() + [0] * (n - len(expected_items))


@pytest.mark.parametrize("case", sorted(FILTERING_CASES))
def test_filtering_algorithm_lists_no_duplicate_or_excluded_items(case):
    lists = get_fitted_model(case).top(get_training_data(), 30, exclude=range(10))
    assert np.isfinite(lists.scores).all()
    for items in lists.items:
        assert len(set(items[items >= 0])) == (items >= 0).sum()
        assert not set(items) & set(range(10))


@pytest.mark.parametrize("case", FULL_LIST_CASES)
def test_empty_and_unknown_histories_get_full_non_personal_lists(case):
    lists = get_fitted_model(case).top(Interactions.from_lists([[], [-1], [3]], ITEM_COUNT))
    assert (lists.items >= 0).all()
    assert np.isfinite(lists.scores).all()
    assert not lists.personal[:2].any()
    assert 3 not in lists.items[2]


@pytest.mark.parametrize("case", [case for case in PERSONALIZED_CASES if case != "user-knn ratings"])
def test_single_item_history_gets_a_personal_list(case):
    assert get_fitted_model(case).top(Interactions.from_lists([[3]], ITEM_COUNT)).personal.all()


@pytest.mark.parametrize("case", ["ease", "item-knn", "katz-eig", "link-analysis", "user-knn"])
def test_history_of_an_item_without_interactions_is_not_personal(case):
    assert not get_fitted_model(case).top(Interactions.from_lists([[ITEM_COUNT - 1]], ITEM_COUNT)).personal.any()


@pytest.mark.parametrize("case", FULL_LIST_CASES)
def test_history_with_all_items_gets_an_empty_list(case):
    assert (get_fitted_model(case).top(Interactions.from_lists([range(ITEM_COUNT)], ITEM_COUNT)).items == -1).all()


@pytest.mark.parametrize("case", FULL_LIST_CASES)
@pytest.mark.parametrize("matrix", [[[5, 0, 3], [4, 4, 0], [0, 1, 0]], [[4]], [[3, 3], [3, 3]], [[0, 0], [0, 5]]])
def test_tiny_data_works_with_any_rank_or_neighbour_count(case, matrix):
    data = Interactions.from_matrix(matrix, ratings=True, catalogue=build_catalogue(len(matrix)))
    params = VARIANTS.get(case, {}) | ({"k": 50} if "k" in create_model(case).Params.model_fields else {})
    model = algorithms.create(case.split()[0], **params).fit(data)
    lists = model.top(data, 5)
    assert_array_equal((lists.items >= 0).sum(axis=1), (np.array(matrix) == 0).sum(axis=1))
    assert np.isfinite(model.scores(data)).all()
    assert np.isfinite(model.contributions(data, lists.items)).all()


@pytest.mark.parametrize("case", algorithms.list_names())
def test_empty_training_data_and_empty_batch_are_supported(case):
    model = create_model(case).fit(Interactions.from_events(Events([], []), 0, 4, catalogue=build_catalogue(4)))
    assert np.isfinite(model.top(Interactions.from_lists([[1]], 4)).scores).all()
    empty_batch = Interactions.from_lists([], 4)
    assert model.reasons(empty_batch, model.top(empty_batch).items).shape == (0, 10)


@pytest.mark.parametrize("case", ALL_CASES)
def test_scores_are_invariant_to_event_and_user_order(case):
    rng = np.random.default_rng(2)
    shuffled_events, user_permutation = (
        generate_events()[rng.permutation(len(generate_events()))],
        rng.permutation(USER_COUNT),
    )
    shuffled = build_interactions(
        replace(shuffled_events, user=np.where(shuffled_events.user < 0, -1, user_permutation[shuffled_events.user]))
    )
    expected = get_fitted_model(case).scores(get_training_data())
    actual = create_model(case).fit(shuffled).scores(shuffled)[user_permutation]
    assert_allclose(actual, expected, atol=1e-4 * np.abs(expected[np.isfinite(expected)]).max(initial=0))


@pytest.mark.parametrize("case", ALL_CASES)
def test_lists_are_invariant_to_a_ten_year_time_shift(case):
    shifted = build_interactions(replace(generate_events(), time=generate_events().time + 3652 * SECONDS_PER_DAY))
    assert_array_equal(
        create_model(case).fit(shifted).top(shifted).items, get_fitted_model(case).top(get_training_data()).items
    )


@pytest.mark.parametrize(
    "case", [case for case in PERSONALIZED_CASES if case not in ("content ratings", "user-knn ratings")]
)
def test_two_taste_groups_get_items_from_their_own_halves(case):
    is_second_half = get_fitted_model(case).top(get_training_data(), 3).items >= 35
    assert is_second_half[1::2].mean() - is_second_half[::2].mean() > (0.2 if case == "link-analysis negative" else 0.6)


@pytest.mark.parametrize("case", ALL_CASES)
def test_single_history_gets_exactly_the_batch_result(case):
    model = get_fitted_model(case)
    batch = model.top(get_training_data())
    reasons = model.reasons(get_training_data(), batch.items)
    for user in (0, 33, USER_COUNT - 1):
        live_history = Interactions.from_events(
            replace(generate_events()[generate_events().user == user], user=0), 1, ITEM_COUNT
        )
        lists = model.top(live_history)
        assert_array_equal(lists.items[0], batch.items[user])
        assert_array_equal(lists.scores[0], batch.scores[user])
        assert_array_equal(model.reasons(live_history, lists.items)[0], reasons[user])


@pytest.mark.parametrize("case", ALL_CASES)
def test_threaded_blocks_give_the_same_result_as_one_block(case, monkeypatch):
    model = get_fitted_model(case)
    expected_lists = model.top(get_training_data())
    scores, contributions = (
        model.scores(get_training_data()),
        model.contributions(get_training_data(), expected_lists.items),
    )
    for method in ("_get_score_block_size", "_get_top_block_size", "_get_contribution_block_size"):
        monkeypatch.setattr(type(model), method, lambda *_: 30)
    progress_calls = []
    assert_array_equal(
        model.top(get_training_data(), progress=lambda *arguments: progress_calls.append(arguments)).items,
        expected_lists.items,
    )
    assert progress_calls == [(30, USER_COUNT), (60, USER_COUNT), (USER_COUNT, USER_COUNT)]
    assert_array_equal(model.scores(get_training_data()), scores)
    assert_allclose(model.contributions(get_training_data(), expected_lists.items), contributions, rtol=1e-5)


@pytest.mark.parametrize("case", ALL_CASES)
def test_saved_model_gives_the_same_scores_and_reasons(case, tmp_path):
    get_fitted_model(case).save(tmp_path)
    loaded, lists = algorithms.load(tmp_path), get_fitted_model(case).top(get_training_data())
    assert {file.suffix for file in tmp_path.iterdir()} <= {".json", ".npy"}
    assert loaded.params == get_fitted_model(case).params
    assert_array_equal(loaded.top(get_training_data()).scores, lists.scores)
    assert_array_equal(
        loaded.reasons(get_training_data(), lists.items),
        get_fitted_model(case).reasons(get_training_data(), lists.items),
    )


@pytest.mark.parametrize("case", ADDITIVE_CASES)
def test_contributions_sum_to_the_score(case):
    lists = get_fitted_model(case).top(get_training_data(), 75, repeats=True)
    totals = np.zeros(lists.scores.shape)
    np.add.at(
        totals, get_training_data().pair_users, get_fitted_model(case).contributions(get_training_data(), lists.items)
    )
    if case in ("user-knn minkowski", "user-knn pearson"):  # A neighbour without shared items contributes to no pair.
        assert (totals <= lists.scores + 1e-4).all()
        assert np.isclose(totals, lists.scores, atol=1e-4).mean() > 0.5
    else:
        assert_allclose(totals, lists.scores, atol=1e-4 * np.abs(lists.scores).max())


@pytest.mark.parametrize("case", [case for case in PERSONALIZED_CASES if case != "blend"])
def test_reason_is_the_unreturned_item_with_the_largest_contribution(case):
    data, model = get_training_data(), get_fitted_model(case)
    items = model.top(data).items
    contributions, reasons = model.contributions(data, items), model.reasons(data, items)
    contributions[data.returned[:, None] | (data.indices[:, None] == items[data.pair_users])] = 0
    assert data.returned.any()
    assert (reasons >= 0).any()
    for user in range(USER_COUNT):
        pairs = slice(data.indptr[user], data.indptr[user + 1])
        top_contributors = data.indices[pairs][contributions[pairs].argmax(axis=0)]
        assert_array_equal(reasons[user], np.where(contributions[pairs].max(axis=0) > 0, top_contributors, -1))


@pytest.mark.parametrize("name", algorithms.list_names())
def test_parameters_have_descriptions_and_a_valid_search_space(name):
    params_class = algorithms.get_class(name).Params
    assert all(field.description for field in params_class.model_fields.values())
    for key, search_range in params_class.get_search_space().items():
        for value in (search_range.low, search_range.high) if isinstance(search_range, Search) else search_range.values:
            assert getattr(algorithms.create(name, **{key: value}).params, key) == value


@pytest.mark.parametrize("name", algorithms.list_names())
def test_unfitted_model_and_mismatched_inputs_raise_descriptive_errors(name):
    with pytest.raises(RecommenderError, match="not been fitted"):
        create_model(name).top(get_training_data())
    with pytest.raises(DataError, match="fitted on 70 items"):
        get_fitted_model(name).top(Interactions.from_lists([[1]], 5))
    with pytest.raises(DataError, match="one entry for each"):
        get_fitted_model(name).top(get_training_data(), eligible=np.ones(3, bool))
    with pytest.raises(DataError, match="indices under 70"):
        get_fitted_model(name).reasons(get_training_data(), np.full((USER_COUNT, 1), ITEM_COUNT))
