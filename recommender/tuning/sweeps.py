"""Generates rankings for many parameter combinations of one algorithm, computing their shared work once."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, repeat
from typing import Any, NamedTuple, cast

import numpy as np

from recommender import algorithms
from recommender.algorithms.base import Algorithm
from recommender.algorithms.ease import Ease
from recommender.algorithms.katz_eig import KatzEig
from recommender.algorithms.link_analysis import BLOCK_SIZE, LinkAnalysis
from recommender.algorithms.model_cache import AlgorithmConfig, CompositeAlgorithm, FittedModelCache
from recommender.data.interactions import Interactions
from recommender.evaluation.backtest import LIST_LENGTH
from recommender.resources import map_blocks

MAX_CACHE_BYTES = 2**29  # for link-analysis's cached walks, or for one batch of katz-eig variants
MAX_VARIANTS_PER_BATCH = 16  # of katz-eig
PROJECTION_BLOCK_ROWS = 256

# The parameters that can change without repeating the expensive part of the fit.
CHEAP_PARAMETERS = {"katz-eig": ("k", "beta", "iterations"), "link-analysis": ("eta",), "ease": ("regularization",)}

Params = dict[str, Any]


class SweepResult(NamedTuple):
    """The fitted model and its rankings for one parameter combination."""

    model: Algorithm
    rankings: np.ndarray
    seconds: float  # Shared work is divided evenly among the trials that share it.


class ParameterSweep:
    """Ranks `histories` with the algorithm of `config`, for each parameter combination that it is called with.

    `max_params` holds the highest values that will be requested: one SVD at the highest k serves every lower k.
    """

    def __init__(
        self, model_cache: FittedModelCache, histories: Interactions, config: AlgorithmConfig, max_params: Params
    ) -> None:
        self.model_cache, self.histories, self.config, self.max_params = model_cache, histories, config, max_params
        self._cached_params: Params | None = None
        self._cached_model: Algorithm | None = None
        self._cached_walks: dict[int, np.ndarray] = {}  # by the first row of the block

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the data without any cached models or walks."""
        empty_cache = FittedModelCache(self.model_cache.data)
        return vars(ParameterSweep(empty_cache, self.histories, self.config, self.max_params))

    def group_trials(self, batch: Sequence[Params]) -> list[list[Params]]:
        """Split `batch` into groups of consecutive trials that share their expensive parameters."""
        return [list(group) for _, group in groupby(batch, self._get_expensive_params)]

    def __call__(self, batch: Sequence[Params]) -> Iterator[SweepResult]:
        """Yield a result for each parameter combination in `batch`, in order."""
        sweep_methods = {"katz-eig": self._sweep_katz_eig, "link-analysis": self._sweep_link_analysis}
        sweep_group = sweep_methods.get(self.config.algorithm, self._sweep_sequentially)
        for expensive_params, group in groupby(batch, self._get_expensive_params):
            if expensive_params != self._cached_params:
                self._cached_params, self._cached_model, self._cached_walks = expensive_params, None, {}
            yield from sweep_group(list(group))

    def _get_expensive_params(self, params: Params) -> Params:
        cheap_names = CHEAP_PARAMETERS.get(self.config.algorithm, ())
        return {name: value for name, value in params.items() if name not in cheap_names}

    @property
    def _train_data(self) -> Interactions:
        return self.model_cache.order_data if self.config.on_orders else self.model_cache.data

    def _sweep_sequentially(self, group: list[Params]) -> Iterator[SweepResult]:
        started_at = time.perf_counter()
        for model in self._fit_models(group):
            yield SweepResult(model, model.top(self.histories, LIST_LENGTH).items, time.perf_counter() - started_at)
            started_at = time.perf_counter()

    def _fit_models(self, group: list[Params]) -> Iterator[Algorithm]:
        """Yield a fitted model for each trial in `group`. EASE models share one Gram matrix."""
        if self.config.algorithm == "ease":
            regularizations = [params["regularization"] for params in group]
            shared_params = self._get_expensive_params(group[0])
            yield from Ease.fit_regularization_path(self._train_data, regularizations, **shared_params)
            return
        for params in group:
            model = algorithms.create(self.config.algorithm, **params)
            if isinstance(model, CompositeAlgorithm):
                yield model.fit_from_cache(self.model_cache)
            else:
                yield model.fit(self._train_data)

    def _sweep_katz_eig(self, group: list[Params]) -> Iterator[SweepResult]:
        """Share one SVD between all trials in `group`, and one projection of the histories within each batch."""
        started_at = time.perf_counter()
        if self._cached_model is None:
            shared_params = self._get_expensive_params(group[0])
            self._cached_model = KatzEig(**shared_params, k=self.max_params["k"]).fit(self._train_data)
        base_model = cast(KatzEig, self._cached_model)
        batch_size = min(MAX_VARIANTS_PER_BATCH, MAX_CACHE_BYTES // (2 * base_model.factors.nbytes + 1) + 1)
        for start in range(0, len(group), batch_size):
            variants = [
                base_model.derive_variant(**{name: params[name] for name in CHEAP_PARAMETERS["katz-eig"]})
                for params in group[start : start + batch_size]
            ]
            rank_block = partial(_rank_with_variants, base_model, variants)
            yield from self._rank_in_blocks(variants, rank_block, PROJECTION_BLOCK_ROWS, started_at)
            started_at = time.perf_counter()

    def _sweep_link_analysis(self, group: list[Params]) -> Iterator[SweepResult]:
        """Share the walks between all trials in `group`: they depend on γ, and η only sets their coefficients."""
        started_at, histories = time.perf_counter(), self.histories
        if self._cached_model is None:
            self._cached_model = LinkAnalysis(**group[0]).fit(self._train_data)
        model = cast(LinkAnalysis, self._cached_model)
        etas = [params["eta"] for params in group]
        fits_in_cache = 4 * model.params.iterations * histories.n_users * histories.n_items < MAX_CACHE_BYTES

        def rank_block(block: Interactions, start: int) -> np.ndarray:
            walks = self._cached_walks[start] if start in self._cached_walks else model.compute_walks(block)
            if fits_in_cache and len(group) <= 2:
                self._cached_walks[start] = walks
            return _rank_walk_mixtures(walks, model.compute_walk_coefficients(block, etas), block)

        return self._rank_in_blocks([model] * len(group), rank_block, BLOCK_SIZE, started_at)

    def _rank_in_blocks(
        self,
        models: Sequence[Algorithm],
        rank_block: Callable[[Interactions, int], np.ndarray],
        block_size: int,
        started_at: float,
    ) -> Iterator[SweepResult]:
        """Return a result for each of `models`. `rank_block(histories, first_row)` returns models × rows × 10 items."""
        histories = self.histories
        blocks = map_blocks(
            lambda start, stop: rank_block(histories.slice_users(start, stop), start), histories.n_users, block_size
        )
        seconds_per_model = (time.perf_counter() - started_at) / len(models)
        return map(SweepResult, models, np.concatenate(blocks, axis=1), repeat(seconds_per_model))


def _rank_with_variants(base_model: KatzEig, variants: list[KatzEig], histories: Interactions, _: int) -> np.ndarray:
    """Return variants × rows × 10 items, from one projection of `histories` by `base_model`."""
    projections, eligible = base_model.project_histories(histories), np.ones(histories.n_items, bool)
    arguments = projections, histories, LIST_LENGTH, eligible, histories.hidden
    return np.stack([variant.select_top_from_projections(*arguments).items for variant in variants])


def _rank_walk_mixtures(walks: np.ndarray, coefficients: np.ndarray, histories: Interactions) -> np.ndarray:
    """Return mixtures × rows × 10 items, where each mixture combines `walks` with one set of `coefficients`."""
    from recommender.kernels.blending import select_top_from_mixtures

    rankings = np.empty((len(coefficients), histories.n_users, LIST_LENGTH), np.int32)
    base_scores, item_scores = np.empty(histories.n_items, np.float32), np.empty(histories.n_items, np.float32)
    buffers = base_scores, item_scores, np.empty(LIST_LENGTH, np.float32)
    select_top_from_mixtures(
        walks, coefficients, histories.indptr, histories.indices, histories.hidden, *buffers, rankings
    )
    return rankings
