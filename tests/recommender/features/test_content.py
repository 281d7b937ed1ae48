"""Content features: labels and TF-IDF."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer

from recommender import Catalogue, Interactions, algorithms
from recommender.features.content import build_content_features


@pytest.mark.parametrize("seed", range(5))
def test_text_similarities_equal_those_of_tfidf_vectorizer(seed):
    rng = np.random.default_rng(seed)
    words = ["Red", "red,", "tea-pot", "tea", "Blå", "a", "12", "x_y", "抹茶", "mug", "(mug)"]
    texts = [" ".join(rng.choice(words, rng.integers(7))) for _ in range(30)]
    actual = build_content_features(Catalogue(texts=texts), len(texts))
    expected = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    assert_allclose((actual @ actual.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)


def test_features_are_binary_labels_followed_by_sublinear_smoothed_tf_idf():
    catalogue = Catalogue(labels=[["Tag:B", "Tag:B"], ["Tag:A"]], texts=["mug mug red", "Mug"])
    tf_idf = np.array([1 + np.log(2), 1 + np.log(3 / 2)])
    expected = [[1, 0, *(2 * tf_idf / np.linalg.norm(tf_idf))], [0, 1, 2, 0]]
    assert_allclose(build_content_features(catalogue, 2, text_weight=2).toarray(), expected, rtol=1e-6)


def test_vocabulary_limit_keeps_frequent_terms_and_breaks_ties_by_first_occurrence(monkeypatch):
    monkeypatch.setattr("recommender.features.content.MAX_VOCABULARY_SIZE", 2)
    features = build_content_features(Catalogue(texts=["vase", "bowl", "mug", "mug"]), 4)
    assert_array_equal(features.toarray(), [[0, 1], [0, 0], [1, 0], [1, 0]])


def test_empty_labels_and_texts_without_words_add_no_features():
    assert build_content_features(Catalogue(labels=[[], [], []], texts=["", "?", "a"]), 3).shape == (3, 0)


def test_loading_and_scoring_a_model_with_content_does_not_import_scikit_learn(tmp_path):
    data = Interactions.from_matrix([[1, 0], [0, 1]], catalogue=Catalogue(texts=["red mug", "blue mug"]))
    algorithms.create("blend", content=1).fit(data).save(tmp_path)
    code = (
        "import sys; from recommender import Interactions, algorithms, diversity; "
        "model, history = algorithms.load(sys.argv[1]), Interactions.from_lists([[0]], 2); "
        "model.reasons(history, model.top(history).items); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "False\n"
