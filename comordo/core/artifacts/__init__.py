"""Artifacts: checksummed directories, such as model versions and uploads, that every machine can read.

They are always read from COMORDO_HOME. With a shared storage, that directory is only this machine's cache.
"""

from comordo.core.artifacts.directories import (
    CorruptArtifactError,
    delete_artifact,
    delete_client_artifacts,
    fetch_artifact,
    list_subdirectories,
    publish_artifact,
    read_manifest,
)
from comordo.core.artifacts.shared_storage import StorageUnavailableError

__all__ = [
    "CorruptArtifactError",
    "StorageUnavailableError",
    "delete_artifact",
    "delete_client_artifacts",
    "fetch_artifact",
    "list_subdirectories",
    "publish_artifact",
    "read_manifest",
]
