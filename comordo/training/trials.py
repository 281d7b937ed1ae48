"""Saves a search's trials while it runs, so that a page can show its progress."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from comordo.core.db import write_transaction
from comordo.training.models import Trial, TuningRun
from recommender import tuning
from recommender.tuning.trials import TrialCallback

FLUSH_INTERVAL_SECONDS = 0.5


@contextmanager
def record_trials(tuning_run: TuningRun, series: str = "") -> Iterator[TrialCallback]:
    """Yield a callback that saves trials under `tuning_run` and `series`, in batches. The rest are saved on exit."""
    unsaved_trials: list[Trial] = []
    flushed_at = time.monotonic()

    def flush_trials() -> None:
        nonlocal flushed_at
        with write_transaction(tuning_run.client_id):
            Trial.across_clients.bulk_create(unsaved_trials)
        unsaved_trials.clear()
        flushed_at = time.monotonic()

    def add_trial(trial: tuning.Trial) -> None:
        unsaved_trials.append(
            Trial(
                client_id=tuning_run.client_id,
                run=tuning_run,
                series=series,
                number=trial.number,
                task=trial.task,
                algorithm=trial.algorithm,
                parameters=trial.params,
                metrics=trial.metrics,
                seconds=trial.seconds,
            )
        )
        if time.monotonic() - flushed_at > FLUSH_INTERVAL_SECONDS:
            flush_trials()

    try:
        yield add_trial
    finally:
        flush_trials()
