"""`Algorithm`: the interface of every algorithm, and the hooks that a subclass implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from recommender import ranking, storage
from recommender.data.events import TypeWeights
from recommender.data.interactions import Interactions
from recommender.errors import DataError, ParameterError, RecommenderError
from recommender.linalg.csr import CsrArrays
from recommender.parameters import Parameters
from recommender.ranking import Lists
from recommender.resources import ProgressCallback, current_remote_executor, map_blocks, require_memory
from recommender.storage import Stored

BLOCK_CELLS = 2**21  # The number of array elements that a thread processes at a time.


class Algorithm(ABC):
    """An algorithm and, once fitted, its model. It scores any histories over the items that it was fitted on.

    A subclass sets `name` and `Params`, and implements `_fit`, `_scores` and, if it is personalized, `_contributions`.
    The last two receive one block of histories at a time, on several threads. `save` stores every attribute without a
    leading underscore, under the key of its `Stored` annotation or else under its name: arrays, `CsrArrays`, numbers,
    strings, other models, and lists of those.
    """

    name: ClassVar[str]
    Params: ClassVar[type[Parameters]]
    params: Any

    n_items: Annotated[int, Stored("n_items")]
    # The reference time of time decay. It is fixed by `fit`, so that live scores equal precomputed ones.
    now: Annotated[float | None, Stored("now")]
    mean_rating: Annotated[float | None, Stored("mean_rating")]
    # The weights of the training data. Build live histories with the same.
    type_weights: Annotated[TypeWeights, Stored("type_weights")]

    def __init__(self, **params: Any) -> None:
        self.params = self.Params.parse_values(params)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.params}>"

    def fit(self, data: Interactions) -> Self:
        """Fit the model on `data`, and return it."""
        self._record_data_properties(data)
        self._fit(data)
        return self

    def scores(self, data: Interactions) -> np.ndarray:
        """Return rows × items of scores, hidden items included. A history without signal has a row of zeros."""
        self._check_histories(data)
        if data.n_users <= (block_size := self._get_score_block_size()):
            return self._scores(data)
        require_memory(4 * data.n_users * data.n_items, "A table of all scores", "Use top(), or score fewer rows.")
        scores = np.empty(data.shape, np.float32)

        def score_block(start: int, stop: int) -> None:
            scores[start:stop] = self._scores(data.slice_users(start, stop))

        map_blocks(score_block, data.n_users, block_size)
        return scores

    def top(
        self,
        data: Interactions,
        n: int = 10,
        *,
        eligible: np.ndarray | None = None,
        exclude: Sequence[int] | np.ndarray = (),
        repeats: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Lists:
        """Return the top `n` items for each history of `data`, in bounded memory.

        `eligible` is a mask of the items that may be listed, and `exclude` holds further item indices to omit. Items
        that a history has bought or rated are omitted, unless `repeats`.
        """
        self._check_histories(data)
        if n < 1:
            raise ParameterError("A list needs a length of at least 1.")
        require_memory(16 * data.n_users * n, "Holding the lists", "Ask for shorter lists, or for fewer at a time.")
        item_mask = np.ones(self.n_items, bool) if eligible is None else np.array(eligible, bool)
        if item_mask.shape != (self.n_items,):
            raise DataError(f"The mask of eligible items needs one entry for each of the {self.n_items} items.")
        if len(exclude):
            excluded = np.asarray(exclude)
            item_mask[excluded[(excluded >= 0) & (excluded < self.n_items)]] = False

        if (executor := current_remote_executor.get()) and data.n_users > executor.rows_per_task:

            def get_arguments(start: int, stop: int) -> tuple[Interactions]:
                return (data.slice_users(start, stop),)

            rank_histories = partial(self.top, n=n, eligible=item_mask, repeats=repeats)
            return Lists.concatenate(executor.map_blocks(rank_histories, get_arguments, data.n_users, progress))

        def rank_block(start: int, stop: int) -> Lists:
            block = data.slice_users(start, stop)
            hidden = np.zeros(block.n_pairs, bool) if repeats else block.hidden
            return self._select_top_items(block, n, item_mask, hidden)

        return Lists.concatenate(map_blocks(rank_block, data.n_users, self._get_top_block_size(), progress))

    def contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return pairs × n: what each pair of `data` adds to the score of each of its row's `items` (rows × n).

        The pairs of row `u` are `data.indptr[u]` to `data.indptr[u + 1]`, and `data.indices` holds their items.
        """
        items = self._validate_items(data, items)

        def compute_block(start: int, stop: int) -> np.ndarray:
            return self._contributions(data.slice_users(start, stop), items[start:stop])

        block_size = self._get_contribution_block_size(data, items.shape[1])
        return np.concatenate(map_blocks(compute_block, data.n_users, block_size))

    def reasons(self, data: Interactions, items: np.ndarray, progress: ProgressCallback | None = None) -> np.ndarray:
        """Return rows × n: the history item that contributes most to each of `items`, or -1 if none contributes.

        The reason is never the recommended item itself, nor a fully returned item.
        """
        items = self._validate_items(data, items)

        def get_arguments(start: int, stop: int) -> tuple[Interactions, np.ndarray]:
            return data.slice_users(start, stop), items[start:stop]

        if (executor := current_remote_executor.get()) and data.n_users > executor.rows_per_task:
            return np.concatenate(executor.map_blocks(self.reasons, get_arguments, data.n_users, progress))

        def explain_block(start: int, stop: int) -> np.ndarray:
            block, block_items = get_arguments(start, stop)
            contributions = np.ascontiguousarray(self._contributions(block, block_items), np.float32)
            return self._select_reasons(block, block_items, contributions)

        block_size = self._get_contribution_block_size(data, items.shape[1])
        return np.concatenate(map_blocks(explain_block, data.n_users, block_size, progress))

    def predict_ratings(self, data: Interactions, pairs: Interactions) -> np.ndarray | None:
        """Return the predicted rating of each of `pairs`, given the histories `data`; None if the model has none."""
        return None

    def build_history_matrix(self, data: Interactions) -> CsrArrays:
        """Return `data` as a matrix with the model's `form` and `half_life`. `Params` must be `MatrixParameters`."""
        half_life = None if self.now is None else self.params.half_life
        return data.to_csr(self.params.form, half_life, self.now, self.mean_rating or 1.0)

    def prepare_item_subset(self, items: np.ndarray) -> Any:
        """Return the state that `score_item_subset` needs to score only `items`, which are ascending.

        Override both methods where that is cheaper than scoring every item. A blend stores the state.
        """
        return items

    def score_item_subset(self, data: Interactions, item_subset: Any) -> np.ndarray:
        """Return the scores of one block of histories, for the items of `item_subset`, from `prepare_item_subset`."""
        return self._scores(data).take(item_subset, axis=1)

    def save(self, directory: str | Path) -> None:
        """Write the fitted model to `directory`, for `algorithms.load`."""
        self._check_fitted()
        storage.write_model(self, Path(directory))

    @abstractmethod
    def _fit(self, data: Interactions) -> None:
        """Set the model's fitted attributes from `data`."""

    @abstractmethod
    def _scores(self, data: Interactions) -> np.ndarray:
        """Return a new float32 array of rows × items."""

    def _contributions(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Return `contributions` for one block. The default is all zeros, as for a non-personalized model."""
        return np.zeros((data.n_pairs, items.shape[1]), np.float32)

    def _select_reasons(self, data: Interactions, items: np.ndarray, contributions: np.ndarray) -> np.ndarray:
        """Return `reasons` for one block, from its `contributions`."""
        from recommender.kernels.contributions import find_top_contributors

        reasons = np.empty_like(items)
        find_top_contributors(data.indptr, data.indices, contributions, data.returned, items, reasons)
        return reasons

    def _select_top_items(self, data: Interactions, n: int, eligible: np.ndarray, hidden: np.ndarray) -> Lists:
        """Return `top` for one block. `hidden` is a mask of its pairs. Override it to avoid scoring every item."""
        return ranking.select_top_items(self._scores(data), data, n, eligible, hidden)

    def _get_score_block_size(self) -> int:
        """Return the number of histories that `_scores` receives at a time."""
        return max(BLOCK_CELLS // max(self.n_items, 1), 1)

    def _get_top_block_size(self) -> int:
        """Return the number of histories that `_select_top_items` receives at a time."""
        return self._get_score_block_size()

    def _get_contribution_block_size(self, data: Interactions, n: int) -> int:
        """Return the number of histories that `_contributions` receives at a time, for lists of length `n`."""
        return BLOCK_CELLS * data.n_users // (1 + data.n_pairs * n) + 1

    def _build_rating_matrix(self, data: Interactions) -> CsrArrays:
        """Return the ratings of `data` without time decay, for algorithms that compare them with the user's mean."""
        return data.to_csr("ratings", default_rating=self.mean_rating)

    def _record_data_properties(self, data: Interactions) -> None:
        if getattr(self.params, "form", None) == "ratings" and data.mean_rating is None:
            raise DataError("The data has no ratings. Use another form, or load the values as ratings.")
        self.n_items, self.now = data.n_items, data.now
        self.mean_rating, self.type_weights = data.mean_rating, data.type_weights

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_items"):
            raise RecommenderError(f"This {self.name} model has not been fitted. Call fit() first.")

    def _check_histories(self, data: Interactions) -> None:
        self._check_fitted()
        if data.n_items != self.n_items:
            raise DataError(f"The model was fitted on {self.n_items} items, and the histories are over {data.n_items}.")

    def _validate_items(self, data: Interactions, items: np.ndarray) -> np.ndarray:
        """Check that `items` has a row of item indices for each history, and return it as contiguous int32."""
        self._check_histories(data)
        items = np.array(items, np.int32, order="C")
        if items.ndim != 2 or len(items) != data.n_users or items.max(initial=-1) >= self.n_items:
            raise DataError(
                f"Give one row of item indices under {self.n_items} for each of the {data.n_users} histories."
            )
        return items
