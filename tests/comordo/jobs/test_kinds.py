"""The declarations of job kinds: stored keys, permissions and deduplication."""

import dataclasses
import inspect

import pytest
from django.utils.module_loading import import_string

from comordo.clients.credentials import find_api_key
from comordo.core.errors import ApplicationError
from comordo.jobs import control, kinds, queue
from comordo.jobs.registry import JobKind, JobPermissionError
from comordo.workflows import privacy

BUILT_IN_KINDS = [value for value in vars(kinds).values() if isinstance(value, JobKind)]
STORED_ARGUMENT_KEYS = {
    "import": "paths upload reader options corrections exported complete dry_run train confirm",
    "undo-import": "source",
    "recount": "",
    "erase": "",
    "expire": "",
    "expire-visitors": "",
    "train": "algorithm parameters retune force",
    "store-lists": "",
    "alternatives": "names",
    "tune": "pk",
    "study": "pk",
    "analyse": "clusters routine",
}


@pytest.mark.parametrize(("kind_name", "keys"), STORED_ARGUMENT_KEYS.items())
def test_stored_kind_names_and_argument_keys_round_trip(kind_name, keys):
    [kind] = [kind for kind in BUILT_IN_KINDS if kind.name == kind_name]
    stored_arguments = {key: f"value of {key}" for key in keys.split()}
    assert (
        kind.arguments_type.from_json(stored_arguments).to_json() if kind.arguments_type else {}
    ) == stored_arguments


@pytest.mark.parametrize("kind", BUILT_IN_KINDS, ids=lambda kind: kind.name)
def test_declared_functions_exist_and_accept_their_arguments(kind):
    _, *parameters = inspect.signature(import_string(kind.function)).parameters.values()
    expected_types = [kind.arguments_type] if kind.arguments_type else []
    assert [parameter.annotation for parameter in parameters] == expected_types
    for scheduler_path in kind.schedulers:
        assert not inspect.signature(import_string(scheduler_path)).parameters


@pytest.mark.parametrize(
    ("kind", "permitted_actors"),
    [
        (kinds.TRAIN, {"command", "staff", "owner", "secret key", "editor"}),
        (kinds.ERASE, {"command", "staff", "owner", "secret key"}),
        (kinds.STUDY, {"command", "staff"}),
    ],
    ids=["editor", "owner", "staff"],
)
def test_starting_a_job_requires_the_permission_of_its_kind(
    shop, staff, owner, editor, viewer, outsider, kind, permitted_actors
):
    actors = {"command": None, "staff": staff, "owner": owner, "editor": editor, "viewer": viewer, "outsider": outsider}
    actors |= {"secret key": find_api_key(shop.keys.secret_key), "public key": find_api_key(shop.keys.public_key)}
    for name, actor in actors.items():
        for start_job in (kind.enqueue, kind.enqueue_once):
            if name in permitted_actors:
                assert start_job(shop, actor=actor).kind == kind.name
            else:
                with pytest.raises(JobPermissionError):
                    start_job(shop, actor=actor)
    assert shop.jobs.count() == len(permitted_actors)


def test_editor_cannot_erase_or_set_retention_through_the_workflows(shop, editor):
    with pytest.raises(JobPermissionError):
        privacy.erase_customer_by_identifier(shop, "ann", editor)
    with pytest.raises(JobPermissionError):
        privacy.set_retention_period(shop, 30, editor)
    shop.refresh_from_db()
    assert (shop.retention_days, shop.erasure_tombstones.count(), shop.jobs.count()) == (None, 0, 0)


def test_followup_job_inherits_a_user_who_has_since_left_the_team(shop, editor):
    parent_job = kinds.RECOUNT.create_job(shop, actor=editor)
    shop.memberships.all().delete()
    assert kinds.TRAIN.create_job(shop, kinds.TrainArguments(), actor=parent_job).created_by == editor


def test_enqueue_once_reuses_only_a_queued_job_with_equal_arguments(shop, other_shop):
    arguments = kinds.AnalysisArguments(cluster_count=3, is_routine=False)
    job = kinds.ANALYSE.enqueue_once(shop, arguments)
    kinds.RECOUNT.enqueue(shop)
    assert kinds.ANALYSE.enqueue_once(shop, arguments) == job
    assert kinds.ANALYSE.enqueue_once(other_shop, arguments) != job
    queue.claim_job(job)
    second_job = kinds.ANALYSE.enqueue_once(shop, arguments)
    assert second_job != job
    assert kinds.ANALYSE.enqueue_once(shop, dataclasses.replace(arguments, cluster_count=4)) != second_job


def test_queued_training_is_not_reused_once_another_job_follows_it(shop):
    job = kinds.TRAIN.enqueue_once(shop, kinds.TrainArguments())
    assert kinds.TRAIN.enqueue_once(shop, kinds.TrainArguments()) == job
    kinds.RECOUNT.enqueue(shop)
    assert kinds.TRAIN.enqueue_once(shop, kinds.TrainArguments()) != job


def test_job_of_an_unregistered_kind_is_shown_but_cannot_be_controlled(shop, owner, client):
    job = queue.create_job(shop, "removed-kind", "An old job", {})
    client.force_login(owner)

    assert "An old job" in client.get(f"/clients/north/jobs/{job.pk}/").text
    assert not control.can_control_job(job, owner)
    with pytest.raises(ApplicationError, match="'removed-kind' is not registered"):
        control.cancel_job(job, owner)
