"""The migration of the parameters, studies, analyses and personas that the release stored."""

import pytest

from comordo.clients.models import Client
from comordo.insights import serialization
from comordo.insights.models import get_current_analysis
from comordo.insights.persona_members import get_member_chunks
from comordo.insights.sales import get_sales_series
from comordo.shop.queries.dataset import read_dataset
from comordo.training.data import build_interactions
from comordo.training.parameters import get_pinned_configs, get_tuned_parameter_set
from comordo.training.planning import compute_data_signature
from comordo.training.serialization import (
    deserialize_assessment,
    deserialize_plan,
    serialize_assessment,
    serialize_plan,
)
from comordo.training.studies.config import deserialize_study_config, serialize_study_config
from comordo.training.studies.measurements import load_measurements
from comordo.training.versions import compute_input_fingerprint, get_live_version
from recommender.tasks import Task

pytestmark = pytest.mark.xdist_group("released")


@pytest.fixture
def garden(upgraded_installation):
    return Client.objects.get(slug="garden")


def test_tuned_and_pinned_parameters_stay_valid_without_retuning(garden):
    assert get_pinned_configs(garden)[Task.TOGETHER].algorithm == "item-knn"
    stored_signature = get_tuned_parameter_set(garden).data_signature
    current_signature = compute_data_signature(build_interactions(garden, read_dataset(garden)))
    assert stored_signature["properties"] == current_signature["properties"]
    assert stored_signature["event_count"] == pytest.approx(current_signature["event_count"], rel=0.1)


def test_live_version_keeps_its_plan_assessment_and_input_fingerprint(garden):
    version = get_live_version(garden)
    assert serialize_plan(deserialize_plan(version.plan)) == version.plan
    assert serialize_assessment(deserialize_assessment(version.assessment)) == version.assessment
    data_revision = int(version.input_fingerprint.split()[0])
    assert compute_input_fingerprint(garden, data_revision) == version.input_fingerprint


def test_study_keeps_its_config_and_measurements(garden):
    study = garden.tuning_runs.get(kind="algorithms")
    config = deserialize_study_config(study.options)
    assert config.compared_methods == ["popular", "item-knn"]
    assert serialize_study_config(config) == study.options
    assert [(row.name, row.error) for row in load_measurements(study)] == [("popular", ""), ("item-knn", "")]


def test_analysis_keeps_its_results_personas_and_sales(garden):
    analysis = get_current_analysis(garden)
    assert serialization.deserialize_counts(analysis.counts).users.count == analysis.customer_count
    assert len(serialization.deserialize_compactness(analysis.compactness).clusters) == analysis.cluster_count
    assert len(serialization.deserialize_connectivity(analysis.connectivity).clusters) == analysis.cluster_count
    assert [len(get_member_chunks(persona)) for persona in analysis.personas.all()] == [1, 1, 1]
    assert get_sales_series(garden, garden.products.get(product_id="pot-1")).has_revenue
