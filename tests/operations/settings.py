"""The product's settings, with jobs that can be paused, and without the slow analysis that follows each training."""

from comordo.settings import *  # noqa: F403
from comordo.settings import JOB_KIND_MODULES

JOB_KIND_MODULES = [*JOB_KIND_MODULES, "tests.operations.job_kinds"]
