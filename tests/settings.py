"""The product's settings, with a temporary home directory."""

import atexit
import os
import shutil
import tempfile

# Only DATABASE_URL is read from the environment: the tests must not write to an installation's storage.
for name in ("STORAGE_URL", "REDIS_URL", "DASK_SCHEDULER"):
    os.environ.pop(name, None)
os.environ["COMORDO_HOME"] = tempfile.mkdtemp(prefix="comordo-test-")
atexit.register(shutil.rmtree, os.environ["COMORDO_HOME"], ignore_errors=True)

from comordo.settings import *  # noqa: F403
from comordo.settings import DATABASES, HOME

if not os.environ.get("DATABASE_URL"):
    # A file, since jobs write their heartbeat from a second connection.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
ALLOWED_HOSTS = ["testserver", "127.0.0.1", "localhost"]
