"""A model version's files: plain arrays that are memory-mapped, and so shared by all server processes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from comordo.core import artifacts
from comordo.training.models import ModelVersion
from recommender import algorithms
from recommender.algorithms import Algorithm
from recommender.tasks import ModelSet, Task

# The tasks that an override model replaces: those that score a history.
SCORING_TASKS = (Task.PERSONAL, Task.SHORT, Task.TOGETHER, Task.CART)

# Stored names in a version's directory. Existing versions and backups depend on them.
MODELS_DIRECTORY = "models"
PRODUCT_PKS_FILE = "products.npy"
ITEM_VECTORS_FILE = "vectors.npy"
OVERRIDE_DIRECTORY_PREFIX = "alternative-"  # followed by the algorithm's name


@dataclass(frozen=True, eq=False)
class ModelBundle:
    """The fitted models of `version`, with the arrays that serving needs."""

    version: ModelVersion
    models: ModelSet
    product_pks: np.ndarray  # by item index
    item_vectors: np.ndarray  # for diversification
    override_models: dict[str, Algorithm] = field(default_factory=dict)  # by algorithm name; same item indices
    has_cached_candidates: bool = True

    def with_override(self, algorithm: str | None) -> "ModelBundle":
        """Return a bundle whose SCORING_TASKS use the override model `algorithm`, or this one if it is not fitted."""
        if algorithm is None or algorithm not in self.override_models:
            return self
        models = ModelSet(self.models.models | dict.fromkeys(SCORING_TASKS, self.override_models[algorithm]))
        return replace(self, models=models, has_cached_candidates=False)

    def save(self) -> None:
        """Write the models and the arrays to the version's directory, and publish it as an artifact."""
        directory = self.version.directory
        self.models.save(directory / MODELS_DIRECTORY)
        np.save(directory / PRODUCT_PKS_FILE, self.product_pks)
        np.save(directory / ITEM_VECTORS_FILE, self.item_vectors)
        artifacts.publish_artifact(directory)

    def save_override_model(self, model: Algorithm) -> None:
        """Save `model` as a separate artifact, so that it appears atomically even while the version is serving."""
        directory = self.version.directory / f"{OVERRIDE_DIRECTORY_PREFIX}{model.name}"
        artifacts.delete_artifact(directory)
        model.save(directory)
        artifacts.publish_artifact(directory)

    @classmethod
    def load(cls, version: ModelVersion) -> "ModelBundle":
        """Fetch and load `version`. Raise StorageUnavailableError if a retry may succeed, else another OSError."""
        directory = version.directory
        artifacts.fetch_artifact(directory)
        product_pks = np.asarray(np.load(directory / PRODUCT_PKS_FILE, mmap_mode="c"))
        item_vectors = np.asarray(np.load(directory / ITEM_VECTORS_FILE, mmap_mode="c"))
        override_models = {}
        for override_directory in list_override_directories(version):
            # Without a readable override model, the version's own models serve.
            with suppress(FileNotFoundError, artifacts.CorruptArtifactError):
                artifacts.fetch_artifact(override_directory)
                algorithm = override_directory.name.removeprefix(OVERRIDE_DIRECTORY_PREFIX)
                override_models[algorithm] = algorithms.load(override_directory)
        return cls(version, ModelSet.load(directory / MODELS_DIRECTORY), product_pks, item_vectors, override_models)


def list_override_directories(version: ModelVersion) -> list[Path]:
    """Return the directories of the override models of `version`."""
    subdirectories = artifacts.list_subdirectories(version.directory)
    return [directory for directory in subdirectories if directory.name.startswith(OVERRIDE_DIRECTORY_PREFIX)]
