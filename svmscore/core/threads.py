"""How the machine's cores are used. Results keep their order, so none depends on the number of cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
FEWEST_SHARED_ROWS = 10_000
# A new thread starts from the default, so work on a thread never starts more threads.
_threads: ContextVar[int] = ContextVar("threads", default=1)


def cores() -> int:
    """The number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs() -> int:
    """How many processes `tune` uses by default. They are few, as each holds its own copy of the data."""
    return min(cores(), 4)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let `on_threads` use `count` threads inside the block; by default one for each core, up to MOST_THREADS."""
    token = _threads.set(count or min(cores(), MOST_THREADS))
    try:
        yield
    finally:
        _threads.reset(token)


def threads_for(rows: int) -> AbstractContextManager[None]:
    """Keep to one thread inside the block if the table is short, however wide it is.

    A short table's steps are so brief that threads would only queue for Python's lock.
    """
    return using_threads(thread_count() if rows >= FEWEST_SHARED_ROWS else 1)


def thread_count() -> int:
    """How many threads work may use here: 1, unless `using_threads` has set more."""
    return _threads.get()


def on_threads(work: Callable[[Item], Result], items: Iterable[Item], most: int = MOST_THREADS) -> list[Result]:
    """Apply `work` to each item, on up to `thread_count()` threads, and return the results in order."""
    items = list(items)
    count = min(thread_count(), len(items), most)
    if count <= 1:
        return list(map(work, items))
    pool = ThreadPoolExecutor(count)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C need not wait


class _BlasLimit:
    """Holds BLAS to one thread while any caller needs that.

    The limit is the whole process's, so overlapping fits share it, and the last to leave lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limits.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


_BLAS_LIMIT = _BlasLimit()


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[None]:
    """Keep BLAS on one thread inside the block.

    Otherwise numpy's and scipy's pools fight, and sums would depend on the number of cores.
    """
    return _BLAS_LIMIT.held()
