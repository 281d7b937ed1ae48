"""Parallel execution in blocks, on threads or on a remote executor, and memory limits."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import Context, ContextVar
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from recommender.errors import TooLargeError

ProgressCallback = Callable[[int, int], None]
"""Called with the completed count and the total, on the caller's thread. An exception from it cancels the work."""

T = TypeVar("T")

MAX_UNCHECKED_BYTES = 2**26  # Smaller allocations are not worth the cost of querying the available memory.


class RemoteExecutor(NamedTuple):
    """An executor whose tasks may run in other processes, and the number of histories in each task."""

    executor: Executor
    rows_per_task: int

    def map_tasks(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[T]:
        """Yield `function(*task)` for each of `tasks`, in order. Closing the iterator cancels the pending tasks."""
        futures = [self.executor.submit(_run_in_empty_context, function, *task) for task in tasks]
        try:
            for future in futures:
                yield future.result()
        finally:
            for future in futures:
                future.cancel()

    def map_blocks(
        self,
        function: Callable[..., T],
        get_arguments: Callable[[int, int], tuple[Any, ...]],
        total: int,
        progress: ProgressCallback | None,
    ) -> list[T]:
        """Return `function(*get_arguments(start, stop))` for each block of `rows_per_task` in `range(total)`."""
        block_size = self.rows_per_task
        tasks = [get_arguments(start, min(start + block_size, total)) for start in range(0, total, block_size)]
        return _collect_results(self.map_tasks(function, tasks), total, block_size, progress)


current_remote_executor: ContextVar[RemoteExecutor | None] = ContextVar("current_remote_executor", default=None)


@contextmanager
def using(executor: Executor, rows: int = 2500) -> Iterator[None]:
    """Within the block, run tuning trials on `executor`, and also lists and reasons, in tasks of `rows` histories.

    Tasks and results are pickled, and share no state. The results equal those of local execution. Work that would make
    only one task runs locally.
    """
    token = current_remote_executor.set(RemoteExecutor(executor, rows))
    try:
        yield
    finally:
        current_remote_executor.reset(token)


def _run_in_empty_context(function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` without `current_remote_executor`, which a forked worker inherits and must not submit to."""
    return Context().run(function, *arguments)


def count_cores() -> int:
    """Return the number of CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_blocks(
    function: Callable[[int, int], T], total: int, block_size: int, progress: ProgressCallback | None = None
) -> list[T]:
    """Return `function(start, stop)` for each block of `block_size` in `range(total)`, in order.

    The blocks run on a thread pool, unless there is only one.
    """
    if total <= block_size:
        return _collect_results([function(0, total)], total, block_size, progress)

    pool = ThreadPoolExecutor(count_cores())
    try:
        results = pool.map(lambda start: function(start, min(start + block_size, total)), range(0, total, block_size))
        return _collect_results(results, total, block_size, progress)
    finally:
        pool.shutdown(cancel_futures=True)


def _collect_results(results: Iterable[T], total: int, block_size: int, progress: ProgressCallback | None) -> list[T]:
    collected = []
    for result in results:
        collected.append(result)
        if progress:
            progress(min(len(collected) * block_size, total), total)
    return collected


def limit_blas_threads() -> AbstractContextManager:
    """Return a context manager that limits BLAS to one thread.

    BLAS threads busy-wait, which makes them many times slower on a machine that also serves requests.
    """
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def get_available_memory() -> int:
    """Return the machine's available memory in bytes, or the container's limit if that is lower."""
    import psutil

    available_bytes = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # There is no container, or its limit is "max".
        return min(available_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available_bytes


def require_memory(required_bytes: float, operation: str, advice: str) -> None:
    """Raise a `TooLargeError` that names `operation` and gives `advice`, unless `required_bytes` are available."""
    if required_bytes > MAX_UNCHECKED_BYTES and required_bytes > (available_bytes := get_available_memory()):
        raise TooLargeError(
            f"{operation} needs about {required_bytes / 1e9:,.1f} GB of memory, "
            f"and {available_bytes / 1e9:,.1f} GB is free. {advice}"
        )
