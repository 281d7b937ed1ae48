"""Deletes studies. Automatic tuning runs are deleted by `versions.prune_versions` instead."""

from comordo.clients.models import Client
from comordo.core.db import delete_in_batches, write_transaction
from comordo.core.errors import ApplicationError
from comordo.training.models import AUTOMATIC, TuningRun

MAX_STUDIES = 40


def delete_study(study: TuningRun) -> None:
    """Delete the finished `study` and its trials. The parameter set that it produced is retained."""
    if study.kind == AUTOMATIC:
        raise ApplicationError("An automatic tuning is kept until newer ones take its place.")
    if study.job and not study.job.finished:
        raise ApplicationError("The study is still running. Stop it first.")
    delete_in_batches(study.trials.all())
    with write_transaction(study.client_id):
        study.delete()


def prune_studies(client: Client) -> None:
    """Delete the finished studies of `client` that are not among the latest MAX_STUDIES."""
    for study in client.tuning_runs.exclude(kind=AUTOMATIC)[MAX_STUDIES:]:
        if not study.job or study.job.finished:
            delete_study(study)
