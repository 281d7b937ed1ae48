"""Model serialization: `model.json` and one `.npy` file per array, which processes memory-map and share. No pickle.

The stored names of the built-in algorithms are literals, so that renaming a class or an attribute does not change the
format: an attribute declares its key with `Stored`, and a named tuple gets its tag from `register_record`. To change a
key, raise `FORMAT_VERSION` and migrate the earlier formats on load.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from recommender.data.events import TypeWeights
from recommender.errors import DataError
from recommender.linalg.csr import CsrArrays
from recommender.parameters import Parameters

FORMAT_VERSION = 2
READABLE_FORMAT_VERSIONS = (1, FORMAT_VERSION)
MIN_MAPPED_BYTES = 2**16  # Smaller arrays are read into memory, since each mapping holds a file descriptor.

# For each algorithm, the state keys of format 1 that format 2 renamed.
FORMAT_1_KEY_RENAMES = {
    "blend": {
        "dense": "dense_terms",
        "sparse": "neighbour_terms",
        "likeness": "content_term",
        "stand_in": "fallback_term",
        "front": "dense_items",
        "slots": "dense_columns",
        "staples": "excess_popularity",
        "usual_length": "mean_history_length",
        "prior": "prior_scores",
        "best_sellers": "fallback_scores",
        "pull": "prior_lift",
        "rising": "is_trending",
    },
    "buy-again": {"item_signals": "item_features", "cycles": "reorder_intervals"},
    "content": {"by_item": "item_features", "by_feature": "feature_items", "powers": "power_sums"},
    "ease": {"head": "head_items", "places": "item_to_column"},
    "katz-eig": {
        "gains": "factor_weights",
        "order": "items_by_norm",
        "norms": "sorted_norms",
        "columns": "sorted_factors",
    },
    "link-analysis": {"by_user": "user_items", "by_item": "item_users", "reach": "normalizer_vectors"},
    "popular": {"order": "ranked_items"},
    "user-knn": {
        "users": "neighbour_users",
        "keys": "hash_weights",
        "by_user": "user_items",
        "by_item": "comparison_columns",
        "sums": "comparison_sums",
        "powers": "comparison_power_sums",
    },
}

_record_types: dict[str, type] = {"Rows": CsrArrays, "TypeWeights": TypeWeights}


@dataclass(frozen=True)
class Stored:
    """The key of a fitted attribute in `model.json`, declared as `weights: Annotated[np.ndarray, Stored("weights")]`.

    A public attribute without this annotation is stored under its own name, which third-party algorithms rely on.
    """

    key: str


def register_record(tag: str, record_type: type) -> None:
    """Store the named tuple `record_type` under `tag`. Its fields are stored by position, so never reorder them."""
    _record_types[tag] = record_type


def get_state_keys(algorithm_class: type) -> dict[str, str]:
    """Return the stored key of each attribute that `algorithm_class` or a base class annotates with `Stored`."""
    return {
        attribute: metadata.key
        for base in reversed(algorithm_class.__mro__)
        for attribute, annotation in inspect.get_annotations(base).items()
        for metadata in getattr(annotation, "__metadata__", ())
        if isinstance(metadata, Stored)
    }


def write_model(model: Any, directory: Path) -> None:
    """Write `model`, a fitted algorithm or a nested list of them, to `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    record_tags = {record_type: tag for tag, record_type in _record_types.items()}
    file_names: dict[int, str] = {}  # By `id`, so that an array that several models share is written once.

    def encode_value(value: Any, file_stem: str) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in file_names:
                path = directory / f"{file_stem}.npy"
                path.unlink(missing_ok=True)  # A running process may have the old file mapped.
                np.save(path, value, allow_pickle=False)
                file_names[id(value)] = path.name
            return {"array": file_names[id(value)]}
        if isinstance(value, list | tuple):
            elements = [encode_value(element, f"{file_stem}.{index}") for index, element in enumerate(value)]
            return {"record": tag, "fields": elements} if (tag := record_tags.get(type(value))) else elements
        if isinstance(getattr(value, "params", None), Parameters):
            state = {key: encode_value(entry, f"{file_stem}.{key}") for key, entry in _get_state(value).items()}
            return {"algorithm": value.name, "params": value.params.model_dump(mode="json"), "state": state}
        return value.item() if isinstance(value, np.generic) else value

    document = {"format": FORMAT_VERSION, "model": encode_value(model, "model")}
    (directory / "model.json").write_text(json.dumps(document, indent=1))


def read_model(directory: Path, create_algorithm: Callable[..., Any]) -> Any:
    """Return the model in `directory`, migrated if its format is older. Raise a `DataError` if it is unreadable.

    `create_algorithm(name, **params)` returns an unfitted algorithm.
    """

    @cache
    def load_array(file_name: str) -> np.ndarray:
        # Copy-on-write pages are shared like read-only ones, for which numba would compile the kernels again.
        is_large = (directory / file_name).stat().st_size >= MIN_MAPPED_BYTES
        return np.asarray(np.load(directory / file_name, mmap_mode="c" if is_large else None, allow_pickle=False))

    def decode_value(value: Any) -> Any:
        match value:
            case {"array": file_name}:
                return load_array(file_name)
            case {"record": tag, "fields": fields}:
                return _record_types[tag](*decode_value(fields))
            case {"algorithm": name, "params": params, "state": state}:
                model = create_algorithm(name, **params)
                if format_version == 1:
                    state = _migrate_format_1_state(type(model), state)
                _set_state(model, {key: decode_value(entry) for key, entry in state.items()})
                return model
            case list():
                return [decode_value(element) for element in value]
        return value

    try:
        document = json.loads((directory / "model.json").read_text())
        format_version = document["format"]
        if format_version in READABLE_FORMAT_VERSIONS:
            return decode_value(document["model"])
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise DataError(f"The model in {directory} cannot be read ({error}). Train it again.") from error
    raise DataError(
        f"The model in {directory} has format {format_version}, and this version reads up to {FORMAT_VERSION}. "
        "Train it again."
    )


def _get_state(model: Any) -> dict[str, Any]:
    """Return the public attributes of `model` other than `params`, by stored key."""
    keys = get_state_keys(type(model))
    return {
        keys.get(attribute, attribute): value
        for attribute, value in vars(model).items()
        if attribute != "params" and not attribute.startswith("_")
    }


def _set_state(model: Any, state: dict[str, Any]) -> None:
    """Set the attributes of `model` from `state`, which is by stored key."""
    attributes = {key: attribute for attribute, key in get_state_keys(type(model)).items()}
    vars(model).update({attributes.get(key, key): value for key, value in state.items()})


def _migrate_format_1_state(algorithm_class: type, state: dict[str, Any]) -> dict[str, Any]:
    """Return `state` with the keys of format 2. A subclass of a built-in algorithm inherits its renames."""
    renames: dict[str, str] = {}
    for base in algorithm_class.__mro__:
        renames |= FORMAT_1_KEY_RENAMES.get(getattr(base, "name", ""), {})
    return {renames.get(key, key): value for key, value in state.items()}
