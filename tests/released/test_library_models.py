"""Models that the released library saved."""

import shutil

import pytest

from recommender import Events, Interactions, algorithms
from recommender.tasks import ModelSet, Task
from tests.released.assertions import assert_matches_recorded
from tests.released.installation import EXPECTED, FIXTURE_DIRECTORY

pytestmark = pytest.mark.xdist_group("released")

LIBRARY = EXPECTED["library"]


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("library-models")
    shutil.unpack_archive(FIXTURE_DIRECTORY / "library-models.zip", directory)
    return directory


@pytest.fixture
def histories():
    return Interactions.from_events(Events(**LIBRARY["events"]), *LIBRARY["shape"])


@pytest.mark.parametrize("algorithm", LIBRARY["algorithms"])
def test_saved_model_returns_the_recorded_scores_items_and_reasons(algorithm, model_directory, histories):
    model = algorithms.load(model_directory / algorithm)
    top_items = model.top(histories, n=3).items
    outputs = {
        "scores": model.scores(histories).tolist(),
        "top_items": top_items.tolist(),
        "reasons": model.reasons(histories, top_items).tolist(),
    }
    assert_matches_recorded(outputs, LIBRARY["algorithms"][algorithm])


def test_saved_model_set_returns_the_recorded_items_for_every_task(model_directory, histories):
    model_set = ModelSet.load(model_directory / "model-set")
    top_items = {task: model_set[Task(task)].top(histories, n=3).items.tolist() for task in LIBRARY["model_set"]}
    assert top_items == LIBRARY["model_set"]
