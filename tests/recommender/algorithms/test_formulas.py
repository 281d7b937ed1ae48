"""The algorithms against the papers' worked examples, and against the reference formulas on random matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from recommender import Catalogue, DataError, Events, Interactions, ParameterError, algorithms
from recommender.algorithms.ease import Ease
from recommender.data.events import SECONDS_PER_DAY
from tests.recommender import formulas

THESIS_MATRIX = [[0, 1, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0]]
LECTURE_RATINGS = [[4, 0, 0, 5, 1, 0, 0], [5, 5, 4, 0, 0, 0, 0], [0, 0, 0, 2, 4, 5, 0], [0, 3, 0, 0, 0, 0, 3]]
LECTURE_CATALOGUE = Catalogue(labels=[["Evans"], ["Johansson", "Evans", "Downey"], ["Johansson", "Downey"]])


def generate_matrix(user_count, item_count, form="weighted", density=0.2, seed=0):
    """Return a random dense matrix with at least one entry in every row and column."""
    rng = np.random.default_rng(seed)
    is_nonzero = rng.random((user_count, item_count)) < density
    is_nonzero[np.arange(user_count), rng.integers(0, item_count, user_count)] = True
    is_nonzero[rng.integers(0, user_count, item_count), np.arange(item_count)] = True
    return is_nonzero * (
        1.0 if form == "binary" else rng.uniform(1, 5, (user_count, item_count)).astype(np.float32).astype(float)
    )


def fit_and_score(matrix, name, catalogue=None, **params):
    data = Interactions.from_matrix(matrix, ratings=params.get("form") == "ratings", catalogue=catalogue)
    return algorithms.create(name, **params).fit(data).scores(data)


def assert_rows_close(actual, expected, tolerance=2e-5):
    """Compare `actual` with `expected` within `tolerance`, relative to the largest expected score of each row."""
    scale = np.abs(expected).max(axis=1, keepdims=True) + 1e-30
    assert_allclose(actual / scale, expected / scale, atol=tolerance)


def test_katz_eig_matches_the_thesis_example():
    expected = [[-0.0266, 0.1181, 0.0286, 0.1181], [0.0276, 0.1324, 0.1048, 0.1324], [0.1028, 0.0010, 0.1305, 0.0010]]
    assert_allclose(fit_and_score(THESIS_MATRIX, "katz-eig", k=2, beta=0.21889, iterations=3), expected, atol=6e-5)


@pytest.mark.parametrize("form", ["binary", "weighted", "ratings"])
@pytest.mark.parametrize(("users", "items", "k"), [(30, 20, 5), (20, 30, 20), (260, 230, 17), (230, 260, 70)])
def test_katz_eig_equals_the_series_on_a_full_svd(users, items, k, form):
    matrix = generate_matrix(users, items, form)
    assert_rows_close(
        fit_and_score(matrix, "katz-eig", k=k, beta=0.8, iterations=6, form=form),
        formulas.score_katz_eig(matrix, k, 0.8, 6),
    )


@pytest.mark.parametrize(("beta", "term_count"), [(0.005, 1), (0.3, 4), (1, 10)])
def test_katz_eig_series_stops_at_a_term_below_one_percent_or_after_ten_terms(beta, term_count):
    assert_rows_close(
        fit_and_score(THESIS_MATRIX, "katz-eig", k=2, beta=beta),
        formulas.score_katz_eig(np.array(THESIS_MATRIX), 2, beta, term_count),
    )


def test_katz_eig_reduces_k_to_the_matrix_rank_on_large_data():
    matrix = np.kron(np.eye(3), np.ones((90, 80)))
    model = algorithms.create("katz-eig", k=30).fit(Interactions.from_matrix(matrix))
    assert_allclose(model.singular_values, [np.sqrt(90 * 80)] * 3)


def test_katz_eig_variant_reuses_the_svd_for_a_smaller_rank_and_another_beta():
    matrix = generate_matrix(40, 30, "binary")
    data = Interactions.from_matrix(matrix)
    model = algorithms.create("katz-eig", k=12).fit(data)
    assert_rows_close(
        model.derive_variant(k=4, beta=0.9, iterations=3).scores(data), formulas.score_katz_eig(matrix, 4, 0.9, 3)
    )
    with pytest.raises(ParameterError, match="up to 12"):
        model.derive_variant(k=13)


def test_katz_eig_norm_pruning_returns_the_exact_top_items_on_long_tail_data():
    rng = np.random.default_rng(0)
    data = Interactions.from_matrix(rng.random((300, 900)) < 3 / (6 + np.arange(900)))
    model = algorithms.create("katz-eig", k=8).fit(data)
    assert_array_equal(model.top(data, repeats=True).items, np.argsort(-model.scores(data), kind="stable")[:, :10])


def test_link_analysis_matches_the_thesis_example():
    expected = [[0.0548, 1.9452, 0.4646, 1.9452], [0.1997, 1.8003, 1.6006, 1.8003], [1.6233, 0.3767, 1.9142, 0.3767]]
    assert_allclose(fit_and_score(THESIS_MATRIX, "link-analysis", gamma=0.9, eta=1), expected, atol=6e-5)


@pytest.mark.parametrize("form", ["binary", "weighted", "ratings"])
@pytest.mark.parametrize(
    ("gamma", "eta", "iterations"), [(1, 1, 1), (0, 2.5, 2), (1, -3, 3), (10, 0.5, 3), (-10, -10, 3), (0.5, 1, 8)]
)
def test_link_analysis_equals_the_thesis_iteration(gamma, eta, iterations, form):
    matrix = generate_matrix(90, 40, form)
    actual = fit_and_score(matrix, "link-analysis", gamma=gamma, eta=eta, iterations=iterations, form=form)
    assert_rows_close(actual, formulas.score_link_analysis(matrix, gamma, eta, iterations), 1e-4)


@pytest.mark.parametrize("gamma", [-10, 10])
def test_link_analysis_handles_degree_powers_outside_the_float32_range(gamma):
    matrix = np.zeros((4, 20_003))
    matrix[0, :20_000] = matrix[1, 10:20_000] = matrix[2, -3:-1] = matrix[3, -2:] = 1
    assert_rows_close(
        fit_and_score(matrix, "link-analysis", gamma=gamma), formulas.score_link_analysis(matrix, gamma, 1), 1e-3
    )


def test_link_analysis_scores_are_zero_for_zero_eta_or_a_zero_normalizer():
    assert not fit_and_score(THESIS_MATRIX, "link-analysis", eta=0).any()
    assert not fit_and_score([[1, 1]], "link-analysis", eta=-1).any()  # x₂ = a − a


def test_link_analysis_walks_are_reusable_for_any_eta():
    matrix = generate_matrix(30, 20, "binary")
    data = Interactions.from_matrix(matrix)
    model = algorithms.create("link-analysis", gamma=2, iterations=4).fit(data)
    for eta in (-4, 0.5):
        actual = np.einsum("rt,tri->ri", model.compute_walk_coefficients(data, [1, eta])[1], model.compute_walks(data))
        assert_rows_close(actual, formulas.score_link_analysis(matrix, 2, eta, 4), 1e-4)


@pytest.mark.parametrize(("items", "regularization"), [(30, 0.01), (30, 50), (600, 1), (600, 300)])
@pytest.mark.parametrize("form", ["binary", "weighted"])
def test_ease_equals_the_closed_form(items, regularization, form):
    matrix = generate_matrix(100, items, form)
    assert_rows_close(
        fit_and_score(matrix, "ease", regularization=regularization, form=form),
        formulas.score_ease(matrix, regularization),
        1e-3,
    )


def test_ease_fits_only_the_max_items_most_popular_items():
    matrix = generate_matrix(60, 40)
    head_items = np.sort(np.argsort(-matrix.sum(axis=0))[:15])
    expected = np.zeros(matrix.shape)
    expected[:, head_items] = formulas.score_ease(matrix[:, head_items], 20)
    assert_rows_close(fit_and_score(matrix, "ease", regularization=20, max_items=15, form="weighted"), expected)


def test_ease_scores_are_finite_for_huge_weights_and_duplicate_items():
    matrix = np.repeat(generate_matrix(20, 10), 2, axis=1) * 1e12
    assert np.isfinite(fit_and_score(matrix, "ease", regularization=0.001, form="weighted")).all()


def test_ease_regularization_path_equals_the_closed_form():
    matrix = generate_matrix(40, 30, "binary")
    data = Interactions.from_matrix(matrix)
    for regularization, model in zip((3, 90), Ease.fit_regularization_path(data, (3, 90)), strict=True):
        assert_rows_close(model.scores(data), formulas.score_ease(matrix, regularization))


@pytest.mark.parametrize(
    "params", [{"similarity": "cosine", "shrink": 7}, {"similarity": "rp3beta", "alpha": 0.7, "beta": 0.4}]
)
def test_item_knn_equals_its_formula(params):
    matrix = generate_matrix(60, 300)
    assert_rows_close(
        fit_and_score(matrix, "item-knn", k=6, form="weighted", **params), formulas.score_item_knn(matrix, 6, **params)
    )


def test_popular_counts_buyers_and_guest_orders_with_time_decay():
    events = Events(
        [0, 0, 1, -1, -1, -1],
        [0, 0, 1, 1, 1, 2],
        time=np.array([0, 0, 9, 10, 10, 10]) * SECONDS_PER_DAY,
        order=[1, 2, 3, 4, 4, 4],
    )
    data = Interactions.from_events(events, 2, 3)
    assert algorithms.create("popular").fit(data).scores(data)[0].tolist() == [1, 2, 1]
    assert algorithms.create("popular", half_life=1).fit(data).scores(data)[0].tolist() == [2 / 1024, 1.5, 1]


def test_content_matches_the_lecture_example():
    assert_allclose(fit_and_score([[0, 0, 1]], "content", LECTURE_CATALOGUE), [[0, 0.8165, 1]], atol=5e-5)


@pytest.mark.parametrize("form", ["binary", "weighted", "ratings"])
@pytest.mark.parametrize("h", [None, 1, 2, 3.5])
def test_content_ranks_by_similarity_to_the_mean_profile(form, h):
    matrix, features = generate_matrix(30, 20, form, density=0.1), generate_matrix(20, 8, "binary", seed=1)
    matrix[0] = (matrix[1] > 0) * (1 if form == "binary" else 4)  # equal ratings
    profiles = np.array([formulas.compute_content_profile(history, features, form == "ratings") for history in matrix])
    catalogue = Catalogue(labels=[[str(feature) for feature in np.flatnonzero(row)] for row in features])
    if h is None:
        expected = profiles @ features.T / np.outer(np.linalg.norm(profiles, axis=1), np.linalg.norm(features, axis=1))
        assert_rows_close(fit_and_score(matrix, "content", catalogue, form=form), expected)
    else:
        expected = 1 / (1 + np.linalg.norm(profiles[:, None] - features, h, axis=2))
        assert_rows_close(
            fit_and_score(matrix, "content", catalogue, form=form, similarity="minkowski", h=h), expected, 1e-4
        )


def test_content_recommends_an_unsold_item_by_its_rarer_words():
    texts = ["Blue linen shirt", "Blue mug", "Linen trousers", "Blue lamp", "Blue vase", ""]
    data = Interactions.from_matrix([[1, 0, 0, 0, 0, 0]], catalogue=Catalogue(texts=texts))
    assert algorithms.create("content").fit(data).top(data, 1).items.tolist() == [[2]]


def test_content_requires_a_catalogue_with_an_entry_per_item():
    with pytest.raises(DataError, match="needs a catalogue"):
        fit_and_score(THESIS_MATRIX, "content")
    with pytest.raises(DataError, match="each of the 4 items"):
        fit_and_score(THESIS_MATRIX, "content", LECTURE_CATALOGUE)
    assert not fit_and_score([[1, 0]], "content", Catalogue(texts=["?", "!"])).any()


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"similarity": "jaccard"}, [0.2, 0.5]),
        ({"similarity": "jaccard", "round_ratings": True}, [0.25, 0]),
        ({"similarity": "cosine"}, [0.3799, 0.3220]),
        ({"similarity": "pearson"}, [1.0, -0.7295]),
        ({"similarity": "cosine", "center": True}, [0.0925, -0.5591]),
    ],
)
def test_user_knn_matches_the_lecture_similarities(params, expected):
    data = Interactions.from_matrix(LECTURE_RATINGS, ratings=True)
    model = algorithms.create("user-knn", form="ratings", **params).fit(data)
    assert_allclose(model.compute_similarities(data)[0, 1:3], expected, atol=6e-5)


@pytest.mark.parametrize("form", ["weighted", "ratings"])
@pytest.mark.parametrize(
    ("similarity", "k", "options"),
    [
        ("cosine", 4, {}),
        ("jaccard", 99, {}),
        ("pearson", 99, {}),
        ("minkowski", 4, {"h": 1}),
        ("minkowski", 4, {"h": 2}),
        ("minkowski", 4, {"h": 3, "weighting": "distance"}),
    ],
)
def test_user_knn_equals_the_lecture_formula(similarity, k, options, form):
    matrix = generate_matrix(16, 14, density=0.4)
    equal_weights = similarity == "minkowski" and "weighting" not in options
    expected = formulas.score_user_knn(matrix, k, similarity, form == "ratings", equal_weights, h=options.get("h"))
    assert_rows_close(
        fit_and_score(matrix, "user-knn", similarity=similarity, k=k, form=form, **options), expected, 1e-4
    )


@pytest.mark.parametrize("similarity", ["cosine", "minkowski"])
def test_user_knn_compares_centred_ratings(similarity):
    matrix = generate_matrix(16, 14, density=0.5)
    expected = formulas.score_user_knn(
        matrix, 5, similarity, True, equal_weights=similarity == "minkowski", center=True
    )
    assert_rows_close(
        fit_and_score(matrix, "user-knn", similarity=similarity, k=5, form="ratings", center=True), expected, 1e-4
    )


def test_user_knn_predicts_the_mean_where_no_neighbour_rated():
    data = Interactions.from_matrix([*LECTURE_RATINGS, [0] * 7], ratings=True)
    model = algorithms.create("user-knn", form="ratings", similarity="pearson").fit(data)
    requested_pairs = Interactions.from_lists([[1, 5, 6], [], [], [], [0]], 7)
    assert_allclose(
        model.predict_ratings(data, requested_pairs), [10 / 3 + 1 / 3, 10 / 3 - 4 / 3, 10 / 3, 41 / 11], rtol=1e-6
    )


def test_user_knn_excludes_the_user_but_not_a_user_with_an_identical_history():
    assert_allclose(
        fit_and_score([[1, 1, 0], [1, 1, 0], [0, 0, 1]], "user-knn"), [[1, 1, 0], [1, 1, 0], [0, 0, 0]], rtol=1e-6
    )
