"""The declaration of a job kind, and the registry of all kinds. `kinds` holds the built-in declarations."""

import dataclasses
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from importlib import import_module
from typing import Any, Generic, Self, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from comordo.clients.models import ApiKey, Client, Role
from comordo.core.db import write_transaction
from comordo.core.errors import ApplicationError
from comordo.jobs import queue
from comordo.jobs.context import JobContext
from comordo.jobs.models import Job

# Who requests a job. A Job requests its follow-up on behalf of its own user; None is a command or a periodic task.
Actor = User | ApiKey | Job | None


class JobPermissionError(ApplicationError):
    """The actor lacks the permission that the job's kind requires."""


class Permission(Enum):
    """Who may start, retry and cancel jobs of a kind. The values are used in error messages."""

    EDITOR = "an editor"
    OWNER = "an owner"
    STAFF = "staff"


class JobQueue(Enum):
    """Each worker reserves one slot for the URGENT queue, whose jobs a user is waiting for."""

    DEFAULT = auto()
    URGENT = auto()


def stored_as(key: str, **field_options: Any) -> Any:
    """Declare a field of `JobArguments` that is stored under `key`. `field_options` go to `dataclasses.field`."""
    return dataclasses.field(metadata={"key": key}, **field_options)


@dataclass(frozen=True)
class JobArguments:
    """Base class of a kind's arguments. Each field names its key in `Job.arguments`, so the field can be renamed."""

    @classmethod
    def from_json(cls, stored_arguments: dict[str, Any]) -> Self:
        """Build the arguments from `Job.arguments`. A key that an earlier release did not store takes its default."""
        names_by_key = {field.metadata["key"]: field.name for field in dataclasses.fields(cls)}
        return cls(**{names_by_key[key]: value for key, value in stored_arguments.items()})

    def to_json(self) -> dict[str, Any]:
        """Return the value for `Job.arguments`."""
        return {field.metadata["key"]: getattr(self, field.name) for field in dataclasses.fields(self)}


ArgumentsT = TypeVar("ArgumentsT", bound=JobArguments)


@dataclass(frozen=True, kw_only=True)
class JobKind(Generic[ArgumentsT]):
    """Everything that differs between kinds of job.

    Attributes:
        name: Stored in `Job.kind`. It also selects the template `jobs/outcomes/<name>.html`.
        function: Dotted path, imported only when a job runs. It is called with a `JobContext`, followed by the
            arguments if there is an `arguments_type`, and returns `Job.result` or None.
        arguments_type: The `JobArguments` subclass, or None if the function takes no arguments.
        title: The default for `Job.title`.
        permission: Who may start, retry and cancel a job.
        queue: Which worker slots may run a job.
        uses_dask: Whether the job connects to the Dask cluster, if one is configured.
        reuses_last_job_only: Whether a queued job counts as a duplicate only while no other job follows it.
        schedulers: Dotted paths of functions that are called once a minute to enqueue the jobs that are due.
        interval: The minimum time between two attempts by a scheduler for one client.
    """

    name: str
    function: str
    arguments_type: type[ArgumentsT] | None = None
    title: str = ""
    permission: Permission = Permission.EDITOR
    queue: JobQueue = JobQueue.DEFAULT
    uses_dask: bool = False
    reuses_last_job_only: bool = False
    schedulers: tuple[str, ...] = ()
    interval: timedelta = timedelta(0)

    def is_permitted(self, client: Client, actor: Actor) -> bool:
        """Return whether `actor` may start, retry and cancel these jobs of `client`. A secret key acts as an owner."""
        if actor is None or isinstance(actor, Job):
            return True
        if isinstance(actor, ApiKey):
            return actor.kind == ApiKey.Kind.SECRET and self.permission != Permission.STAFF
        if actor.is_staff or self.permission == Permission.STAFF:
            return actor.is_staff
        min_role = Role.OWNER if self.permission == Permission.OWNER else Role.EDITOR
        return client.memberships.filter(user=actor, role__gte=min_role).exists()

    def check_permission(self, client: Client, actor: Actor, action: str = "start this job") -> None:
        """Raise JobPermissionError, whose message names `action`, unless `actor` is permitted for `client`."""
        if not self.is_permitted(client, actor):
            raise JobPermissionError(f"Only {self.permission.value} can {action}.")

    def create_job(
        self, client: Client, arguments: ArgumentsT | None = None, *, title: str = "", actor: Actor = None
    ) -> Job:
        """Return a new queued job, without waking a worker. Pass it to `dispatch_job` or `run_in_foreground`."""
        self.check_permission(client, actor)
        user = actor.created_by if isinstance(actor, Job) else actor if isinstance(actor, User) else None
        stored_arguments = arguments.to_json() if arguments else {}
        with write_transaction(client.pk):
            return queue.create_job(client, self.name, title or self.title, stored_arguments, user)

    def get_or_create_job(
        self, client: Client, arguments: ArgumentsT | None = None, *, title: str = "", actor: Actor = None
    ) -> Job:
        """Like `create_job`, but return the newest queued job of this kind if it has the same `arguments`."""
        with write_transaction(client.pk):
            queued_job = self._find_queued_job(client, arguments, actor)
            return queued_job or self.create_job(client, arguments, title=title, actor=actor)

    def enqueue(
        self, client: Client, arguments: ArgumentsT | None = None, *, title: str = "", actor: Actor = None
    ) -> Job:
        """Create a job, wake a worker for it, and return it."""
        return queue.dispatch_job(self.create_job(client, arguments, title=title, actor=actor))

    def enqueue_once(
        self, client: Client, arguments: ArgumentsT | None = None, *, title: str = "", actor: Actor = None
    ) -> Job:
        """Like `enqueue`, but return the newest queued job of this kind if it has the same `arguments`."""
        with write_transaction(client.pk):
            queued_job = self._find_queued_job(client, arguments, actor)
            return queued_job or self.enqueue(client, arguments, title=title, actor=actor)

    def get_clients_past_interval(self) -> QuerySet[Client]:
        """Return the clients that have no job of this kind that is unfinished or was created within `interval`."""
        is_recent = Q(status__in=Job.UNFINISHED) | Q(created_at__gt=timezone.now() - self.interval)
        recent_jobs = Job.across_clients.filter(is_recent, client=OuterRef("pk"), kind=self.name)
        return Client.objects.exclude(Exists(recent_jobs))

    def call_function(self, job_context: JobContext) -> Any:
        """Call `function` with `job_context` and the arguments of its job, and return the result."""
        function = import_string(self.function)
        if self.arguments_type is None:
            return function(job_context)
        return function(job_context, self.arguments_type.from_json(job_context.job.arguments))

    def _find_queued_job(self, client: Client, arguments: ArgumentsT | None, actor: Actor) -> Job | None:
        """Return the queued job that makes a new one redundant. Reusing it takes the same permission as creating it.

        Only the newest one qualifies, since a later job with other arguments would overwrite an older one's result.
        """
        self.check_permission(client, actor)
        jobs = client.jobs.all()
        job = (jobs if self.reuses_last_job_only else jobs.filter(kind=self.name, status=Job.Status.QUEUED)).first()
        expected = (self.name, Job.Status.QUEUED, arguments.to_json() if arguments else {})
        return job if job and (job.kind, job.status, job.arguments) == expected else None


_job_kinds: dict[str, JobKind[Any]] = {}


def register_job_kind(kind: JobKind[ArgumentsT]) -> JobKind[ArgumentsT]:
    """Add `kind` to the registry, replacing any kind of the same name, and return it."""
    _job_kinds[kind.name] = kind
    return kind


def get_job_kinds() -> dict[str, JobKind[Any]]:
    """Return all kinds by name, in the order of registration, after importing `settings.JOB_KIND_MODULES`."""
    for module_path in settings.JOB_KIND_MODULES:
        import_module(module_path)
    return _job_kinds


def get_job_kind(job: Job) -> JobKind[Any]:
    """Return the declaration of the kind of `job`, or raise ApplicationError if it is not registered."""
    if (kind := get_job_kinds().get(job.kind)) is None:
        raise ApplicationError(f"The job kind {job.kind!r} is not registered.")
    return kind
