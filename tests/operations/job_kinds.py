"""Replaces each built-in job kind with one that a test can pause, and skips the analysis. Only servers import it."""

from comordo.jobs import kinds
from comordo.jobs.registry import JobKind, register_job_kind
from tests.operations.pauses import pause_if_requested


class PausableJobKind(JobKind):
    def call_function(self, job_context):
        if self.name == kinds.ANALYSE.name:
            return None
        with pause_if_requested(job_context.client):
            return super().call_function(job_context)


for declaration in vars(kinds).values():
    if isinstance(declaration, JobKind):
        register_job_kind(PausableJobKind(**vars(declaration)))
