"""The manual's examples, import cost, parameter validation and resource limits."""

import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from recommender import DataError, Interactions, ParameterError, TooLargeError, algorithms, resources
from recommender.parameters import Search

ROOT = Path(__file__).parents[2]
DATA = Interactions.from_matrix([[0, 1, 0, 1], [0, 1, 1, 1], [1, 0, 1, 0]])


def test_library_manual_examples_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "library.md").read_text().replace("```", "")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "library.md", None, 0))
    assert result.attempted > 20
    assert not result.failed


@pytest.mark.parametrize("name", algorithms.list_names())
def test_manual_documents_every_parameter(name):
    text = (ROOT / "docs" / "algorithms.md").read_text()
    assert all(f"`{key}`" in text for key in [name, *algorithms.get_class(name).Params.model_fields])


def test_listing_algorithms_does_not_import_numba_sklearn_or_scipy():
    code = (
        "import sys, recommender; recommender.algorithms.list_names(); "
        "print({'numba', 'sklearn', 'scipy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_parameters_are_parsed_from_strings():
    params = algorithms.create("katz-eig", k="31", beta="0.5", iterations="", half_life="None").params
    assert (params.k, params.beta, params.iterations, params.half_life) == (31, 0.5, None, None)
    assert algorithms.create("ease", **{"lambda": "1e3"}).params.regularization == 1000
    assert algorithms.create("user-knn", center="true").params.form == "ratings"
    assert algorithms.create("user-knn", center="false").params.form == "binary"


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("katz", {}, "Unknown algorithm 'katz'.*katz-eig"),
        ("base", {}, "Unknown algorithm"),
        ("katz-eig", {"rank": 3}, "Unknown parameter 'rank'.*k, beta"),
        ("katz-eig", {"k": "many"}, "k=many: .*integer"),
        ("katz-eig", {"beta": 2}, "beta=2: .*less than or equal to 1"),
        ("link-analysis", {"eta": "nan"}, "eta=nan"),
        ("popular", {"half_life": "inf"}, "half_life=inf"),
        ("user-knn", {"center": "perhaps"}, "center=perhaps"),
        ("user-knn", {"center": True, "round_ratings": True}, "not both"),
        ("user-knn", {"center": True, "form": "binary"}, "need form=ratings"),
    ],
)
def test_invalid_name_or_value_is_named_in_the_error(name, params, message):
    with pytest.raises(ParameterError, match=message):
        algorithms.create(name, **params)


def test_ratings_form_requires_ratings():
    with pytest.raises(DataError, match="no ratings"):
        algorithms.create("ease", form="ratings").fit(DATA)


def test_search_space_omits_half_life_for_data_without_times():
    params_class = algorithms.get_class("link-analysis").Params
    assert params_class.get_search_space(DATA) == {"gamma": Search(-10, 10, step=1), "eta": Search(-10, 10, step=1)}
    assert "half_life" in params_class.get_search_space()


@pytest.mark.parametrize(
    ("name", "params", "advice"),
    [
        ("ease", {"max_items": 10**6}, "Lower max_items"),
        ("katz-eig", {"k": 10**5}, "Lower k"),
        ("item-knn", {"k": 10**5}, "Lower k"),
        ("link-analysis", {}, "Use item-knn"),
    ],
)
def test_fit_that_exceeds_available_memory_raises_with_advice(name, params, advice, monkeypatch):
    monkeypatch.setattr(resources, "get_available_memory", lambda: 10**8)
    data = Interactions.from_columns(np.arange(100_000), np.arange(100_000))
    with pytest.raises(TooLargeError, match=f"needs about .* GB.*{advice}"):
        algorithms.create(name, **params).fit(data)


def test_score_matrix_that_exceeds_available_memory_raises(monkeypatch):
    monkeypatch.setattr(resources, "get_available_memory", lambda: 10**8)
    data = Interactions.from_columns(np.arange(10_000), np.arange(10_000))
    with pytest.raises(TooLargeError, match="Use top"):
        algorithms.create("popular").fit(data).scores(data)


def test_exception_from_progress_callback_cancels_pending_blocks():
    started_blocks = []

    def raise_interrupt(completed, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        resources.map_blocks(lambda start, stop: started_blocks.append(sum(range(100_000))), 500, 1, raise_interrupt)
    assert len(started_blocks) < 500
