"""Settings with which a real worker runs the sample jobs on the test database."""

import os

from comordo.settings import *  # noqa: F403
from comordo.settings import DATABASES, JOB_KIND_MODULES

DATABASES["default"]["NAME"] = os.environ["TEST_DATABASE"]
JOB_KIND_MODULES = [*JOB_KIND_MODULES, "tests.comordo.jobs.sample_jobs"]
