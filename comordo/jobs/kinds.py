"""The built-in job kinds. Their names and argument keys are stored in `Job` rows, so changing one takes a migration.

Schedulers run in the order of these declarations, so a training that is due includes the preceding deletions.
"""

# ruff: noqa: RUF009  (`stored_as` returns a dataclass field, not a shared default.)

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from comordo.jobs.registry import JobArguments, JobKind, JobQueue, Permission, register_job_kind, stored_as


@dataclass(frozen=True)
class ImportArguments(JobArguments):
    paths: list[str] = stored_as("paths")
    upload_id: int | None = stored_as("upload")
    reader: str | None = stored_as("reader")
    options: dict[str, Any] = stored_as("options")  # reader options for all files
    corrections: list[Any] = stored_as("corrections")  # for each path: reader options by file name
    export_time: int | None = stored_as("exported")  # microseconds since 1970
    is_complete: bool = stored_as("complete")
    dry_run: bool = stored_as("dry_run")
    should_train: bool = stored_as("train")
    is_confirmed: bool = stored_as("confirm", default=False)


IMPORT = register_job_kind(
    JobKind(
        name="import",
        function="comordo.workflows.imports.run_import",
        arguments_type=ImportArguments,
        queue=JobQueue.URGENT,
    )
)


@dataclass(frozen=True)
class UndoImportArguments(JobArguments):
    import_id: int = stored_as("source")


UNDO_IMPORT = register_job_kind(
    JobKind(
        name="undo-import",
        function="comordo.workflows.imports.run_undo",
        arguments_type=UndoImportArguments,
        queue=JobQueue.URGENT,
    )
)

RECOUNT: JobKind[JobArguments] = register_job_kind(
    JobKind(
        name="recount",
        function="comordo.workflows.imports.run_recount",
        title="Recount the totals",
        schedulers=("comordo.workflows.imports.enqueue_due_recounts",),
        interval=timedelta(hours=1),  # after a recount that did not succeed
    )
)

ERASE: JobKind[JobArguments] = register_job_kind(
    JobKind(
        name="erase",
        function="comordo.workflows.privacy.run_erasure",
        title="Finish erasing customers",
        permission=Permission.OWNER,
        queue=JobQueue.URGENT,
        schedulers=("comordo.workflows.privacy.enqueue_due_erasures",),
        interval=timedelta(hours=1),
    )
)

EXPIRE_HISTORY: JobKind[JobArguments] = register_job_kind(
    JobKind(
        name="expire",
        function="comordo.workflows.privacy.run_history_expiry",
        title="Delete old history",
        permission=Permission.OWNER,
        schedulers=("comordo.workflows.privacy.enqueue_due_history_expiries",),
        interval=timedelta(days=1),
    )
)

EXPIRE_VISITORS: JobKind[JobArguments] = register_job_kind(
    JobKind(
        name="expire-visitors",
        function="comordo.workflows.privacy.run_visitor_expiry",
        title="Delete expired visitors",
        permission=Permission.OWNER,
        schedulers=("comordo.workflows.privacy.enqueue_due_visitor_expiries",),
        interval=timedelta(days=1),
    )
)


@dataclass(frozen=True)
class TrainArguments(JobArguments):
    algorithm: str | None = stored_as("algorithm", default=None)  # None selects the models automatically
    parameters: dict[str, Any] = stored_as("parameters", default_factory=dict)
    retune: bool = stored_as("retune", default=False)
    force: bool = stored_as("force", default=False)  # publish despite a metric regression


TRAIN = register_job_kind(
    JobKind(
        name="train",
        function="comordo.workflows.fitting.run_training",
        arguments_type=TrainArguments,
        uses_dask=True,
        reuses_last_job_only=True,  # A training that is queued before an import would miss its data.
        schedulers=(
            "comordo.workflows.training.retrain_corrupt_versions",
            "comordo.workflows.training.enqueue_due_trainings",
        ),
        interval=timedelta(hours=1),  # for corrupt versions; routine training follows the client's own schedule
    )
)

CACHE_CANDIDATES: JobKind[JobArguments] = register_job_kind(
    JobKind(name="store-lists", function="comordo.workflows.fitting.run_candidate_caching", uses_dask=True)
)


@dataclass(frozen=True)
class FitOverridesArguments(JobArguments):
    algorithm_names: list[str] = stored_as("names")


FIT_OVERRIDES = register_job_kind(
    JobKind(
        name="alternatives",
        function="comordo.workflows.fitting.run_override_fitting",
        arguments_type=FitOverridesArguments,
    )
)


@dataclass(frozen=True)
class TuningArguments(JobArguments):
    tuning_run_id: int = stored_as("pk")


TUNE = register_job_kind(
    JobKind(
        name="tune",
        function="comordo.workflows.tuning.run_tuning",
        arguments_type=TuningArguments,
        permission=Permission.STAFF,
        uses_dask=True,
    )
)

STUDY = register_job_kind(
    JobKind(
        name="study",
        function="comordo.workflows.tuning.run_study",
        arguments_type=TuningArguments,
        permission=Permission.STAFF,
        uses_dask=True,
    )
)


@dataclass(frozen=True)
class AnalysisArguments(JobArguments):
    cluster_count: int | None = stored_as("clusters")  # None selects it automatically
    is_routine: bool = stored_as("routine")  # keep the clusters and personas unless they are stale


ANALYSE = register_job_kind(
    JobKind(
        name="analyse",
        function="comordo.workflows.analysis.run_analysis",
        arguments_type=AnalysisArguments,
        title="Analyse sales and customers",
    )
)
