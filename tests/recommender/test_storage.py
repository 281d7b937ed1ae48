"""Saving and loading: the stored format, memory mapping, migration and third-party algorithms."""

import json
import sys
from dataclasses import replace
from typing import Annotated

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from recommender import Catalogue, DataError, Interactions, algorithms, storage
from recommender.algorithms.popular import Popular
from recommender.kernels import linalg, top_n
from recommender.storage import Stored

DATA = Interactions.from_matrix([[0, 1, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0]])
DATA_WITH_CATALOGUE = replace(DATA, catalogue=Catalogue(labels=[["a"], ["a"], ["b"], ["b"]]))

# The state keys of format 2. Changing one needs a new format version and a migration.
BASE_KEYS = "n_items now mean_rating type_weights"
STATE_KEYS = {
    "blend": "dense_terms neighbour_terms content_term fallback_term dense_items dense_columns excess_popularity "
    "mean_history_length prior_scores fallback_scores prior_lift is_trending",
    "buy-again": "item_features reorder_intervals",
    "content": "item_features feature_items inverse_norms power_sums",
    "ease": "head_items item_to_column weights",
    "item-knn": "neighbours",
    "katz-eig": "singular_values factors factor_weights items_by_norm sorted_norms sorted_factors",
    "link-analysis": "user_items item_users user_weights normalizer_vectors",
    "new": "item_scores ranked_items",
    "popular": "item_scores ranked_items",
    "trending": "item_scores ranked_items",
    "user-knn": "n_users neighbour_users hash_weights fingerprints user_items votes comparison_columns comparison_sums "
    "comparison_power_sums",
}

# An algorithm as the manual of the first release describes it, without `Stored` annotations.
THIRD_PARTY_SOURCE = """
import numpy as np

from recommender.algorithms.base import Algorithm
from recommender.parameters import Parameters


class MyMethod(Algorithm):
    name = "my-method"

    class Params(Parameters):
        scale: float = 2.0

    def _fit(self, data):
        self.order = data.popularity().astype(np.float32)
        self._unsaved = object()

    def _scores(self, data):
        return np.tile(self.order * self.params.scale, (data.n_users, 1))
"""


def read_model_json(directory):
    return json.loads((directory / "model.json").read_text())


def write_model_json(directory, document):
    (directory / "model.json").write_text(json.dumps(document))


@pytest.fixture
def third_party_algorithm(tmp_path_factory, monkeypatch):
    """Add the algorithm "my-method" to the registry, and return its name."""
    directory = tmp_path_factory.mktemp("algorithms")
    (directory / "my_method.py").write_text(THIRD_PARTY_SOURCE)
    monkeypatch.setattr(algorithms, "__path__", [*algorithms.__path__, str(directory)])
    algorithms._list_module_names.cache_clear()
    yield "my-method"
    algorithms._list_module_names.cache_clear()
    algorithms._find_class.cache_clear()
    sys.modules.pop("recommender.algorithms.my_method", None)


@pytest.mark.parametrize("name", STATE_KEYS)
def test_built_in_algorithm_stores_exactly_its_declared_keys(name, tmp_path):
    model = algorithms.create(name).fit(DATA_WITH_CATALOGUE)
    model.save(tmp_path)
    document, expected_keys = read_model_json(tmp_path), {*BASE_KEYS.split(), *STATE_KEYS[name].split()}
    assert document["format"] == 2
    assert document["model"]["state"].keys() == expected_keys
    assert set(storage.get_state_keys(type(model)).values()) == expected_keys


def test_records_are_stored_under_literal_tags(tmp_path):
    algorithms.create("blend").fit(DATA).save(tmp_path)
    state = read_model_json(tmp_path)["model"]["state"]
    neighbour_term = state["neighbour_terms"][0]
    assert state["type_weights"]["record"] == "TypeWeights"
    assert state["dense_terms"][0]["record"] == "DenseTerm"
    assert neighbour_term["record"] == "NeighbourTerm"
    assert neighbour_term["fields"][0]["state"]["neighbours"]["record"] == "Rows"


def test_renamed_attribute_is_loaded_and_saved_under_its_declared_key(tmp_path):
    class RenamedPopular(algorithms.Algorithm):
        name, Params = Popular.name, Popular.Params
        _fit, _scores = Popular._fit, Popular._scores
        buyer_counts: Annotated[np.ndarray, Stored("item_scores")]

    algorithms.create("popular").fit(DATA).save(tmp_path / "original")
    model = storage.read_model(tmp_path / "original", lambda name, **params: RenamedPopular(**params))
    assert model.buyer_counts.tolist() == [1, 2, 2, 2]
    model.save(tmp_path / "renamed")
    assert read_model_json(tmp_path / "renamed") == read_model_json(tmp_path / "original")


@pytest.mark.parametrize("format_version", [1, 2])
def test_third_party_algorithm_stores_its_public_attributes_by_name(third_party_algorithm, format_version, tmp_path):
    model = algorithms.create(third_party_algorithm, scale=3).fit(DATA)
    model.save(tmp_path)
    document = read_model_json(tmp_path)
    assert document["model"]["state"].keys() == {*BASE_KEYS.split(), "order"}
    write_model_json(tmp_path, document | {"format": format_version})
    assert_array_equal(algorithms.load(tmp_path).scores(DATA), model.scores(DATA))


def test_large_arrays_are_memory_mapped_and_need_no_recompilation(tmp_path, monkeypatch):
    def count_signatures():
        return len(linalg.multiply_sparse_dense.signatures), len(top_n.select_top_from_factors.signatures)

    monkeypatch.setattr(storage, "MIN_MAPPED_BYTES", 256)
    model = algorithms.create("katz-eig").fit(DATA)
    model.top(DATA)
    signature_counts = count_signatures()
    model.save(tmp_path)
    loaded = algorithms.load(tmp_path)
    loaded.top(DATA, eligible=np.broadcast_to(True, 4))
    assert isinstance(loaded.sorted_factors.base, np.memmap)
    assert not isinstance(loaded.factor_weights.base, np.memmap)
    assert count_signatures() == signature_counts


def test_overwriting_a_saved_model_does_not_affect_a_loaded_one(tmp_path):
    algorithms.create("ease").fit(DATA).save(tmp_path)
    loaded = algorithms.load(tmp_path)
    expected_scores = loaded.scores(DATA)
    algorithms.create("ease", regularization=1).fit(DATA).save(tmp_path)
    assert (loaded.scores(DATA) == expected_scores).all()


def test_missing_corrupt_or_newer_model_raises_data_error(tmp_path):
    with pytest.raises(DataError, match=r"cannot be read.*Train it again"):
        algorithms.load(tmp_path)
    algorithms.create("ease").fit(DATA).save(tmp_path)
    (tmp_path / "model.weights.npy").write_bytes(b"")
    with pytest.raises(DataError, match="cannot be read"):
        algorithms.load(tmp_path)
    write_model_json(tmp_path, {"format": 99})
    with pytest.raises(DataError, match="format 99"):
        algorithms.load(tmp_path)
