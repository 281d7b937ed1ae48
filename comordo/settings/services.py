"""Settings of the database, storage, cache, metrics and job workers."""

import socket
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

import environ
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from comordo.settings.home import create_home_directory

env = environ.Env()

HOME = create_home_directory()
LOCKS_DIR = HOME / "locks"
MODELS_DIR = HOME / "models"
PLUGINS_DIR = HOME / "plugins"
UPLOADS_DIR = HOME / "uploads"


def _build_sqlite_config() -> dict[str, Any]:
    # With synchronous=FULL, an acknowledged write survives a power failure.
    pragmas = [
        "journal_mode=WAL",
        "synchronous=FULL",
        "journal_size_limit=67108864",
        "cache_size=-32768",
        "secure_delete=ON",
    ]
    init_command = ";".join(f"PRAGMA {pragma}" for pragma in pragmas)
    options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": init_command}
    return {"ENGINE": "comordo.core.sqlite", "NAME": HOME / "comordo.sqlite3", "OPTIONS": options}


def _build_postgres_config(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL takes the form postgres://USER:PASSWORD@HOST:5432/NAME.")
    config = env.db_url_config(url, engine="comordo.core.postgres")
    # Queries on the large tables fix their join order, fetch all rows, and are too simple to gain from JIT.
    planner_options = "-c join_collapse_limit=1 -c cursor_tuple_fraction=1 -c jit=off -c random_page_cost=1.1"
    return config | {"OPTIONS": {"connect_timeout": 5, "options": planner_options} | config.get("OPTIONS", {})}


def _build_storage_config(url: str) -> dict[str, Any]:
    scheme, bucket, path, *_ = urlsplit(url)
    if scheme == "file" and path and not bucket:
        return {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": unquote(path)}}
    if scheme == "s3" and bucket:
        return {
            "BACKEND": "comordo.core.artifacts.s3.S3ArtifactStorage",
            "OPTIONS": {"bucket_name": bucket, "location": path.strip("/")},
        }
    raise ImproperlyConfigured("STORAGE_URL takes the form s3://BUCKET/FOLDER or file:///FOLDER.")


_REQUIRED_MODULES = {
    "DATABASE_URL": "psycopg",
    "REDIS_URL": "redis",
    "STORAGE_URL": "storages",
    "DASK_SCHEDULER": "distributed",
}
for _variable, _module in _REQUIRED_MODULES.items():
    if env.str(_variable, default="") and not find_spec(_module):
        raise ImproperlyConfigured(f'{_variable} needs more libraries. Install them with: pip install ".[production]"')

_database_url = env.str("DATABASE_URL", default="")
DATABASES = {
    "default": (_build_postgres_config(_database_url) if _database_url else _build_sqlite_config())
    | {"CONN_MAX_AGE": None}
}

STORAGES = dict(global_settings.STORAGES)
if _storage_url := env.str("STORAGE_URL", default=""):
    STORAGES["shared"] = _build_storage_config(_storage_url)

_local_memory_cache = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
CACHES: dict[str, dict[str, Any]] = {
    "default": _local_memory_cache,
    "process": _local_memory_cache | {"LOCATION": "process"},
}
if REDIS_URL := env.str("REDIS_URL", default=""):
    CACHES["default"] = {
        "BACKEND": "comordo.core.cache.FallbackRedisCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "comordo",
        "OPTIONS": {"socket_timeout": 0.25, "socket_connect_timeout": 0.25},
    }

METRICS_TOKEN = env.str("COMORDO_METRICS_TOKEN", default="")
METRICS_DIR = env.str("PROMETHEUS_MULTIPROC_DIR", default="")

DASK_SCHEDULER = env.str("DASK_SCHEDULER", default="")
DASK_ROWS = 2_500  # user histories in each Dask task

WORKER_NAME = env.str("COMORDO_WORKER_NAME", default=socket.gethostname())[-100:]
JOB_WORKERS = max(env.int("COMORDO_JOB_WORKERS", default=2), 1)
HEARTBEAT_TIMEOUT_SECONDS = env.float("COMORDO_SILENCE_SECONDS", default=60)

# django-q2 only wakes workers; comordo.jobs owns retries, timeouts and results.
Q_CLUSTER = {
    "name": "comordo",
    "orm": "default",
    "broker_class": "comordo.jobs.broker.WorkerQueueBroker",
    "poll": 0.1,
    "cache": "process",
    # One extra process for urgent jobs, and one that is always free for heartbeats and periodic tasks.
    "workers": JOB_WORKERS + 2,
    "timeout": 24 * 3600,
    "retry": 25 * 3600,
    "ack_failures": True,
    "max_attempts": 1,
    "queue_limit": 1,
    "catch_up": False,
    "save_limit": -1,
    "log_level": "WARNING",
}
