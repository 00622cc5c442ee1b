"""The machine's cores and memory. Results keep their order, so none depends on the number of cores."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import pyarrow as pa
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
FEWEST_SHARED_ROWS = 10_000
# A new thread starts from the default, so work on a thread never starts more threads.
_threads: ContextVar[int] = ContextVar("threads", default=1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs() -> int:
    """Processes, for `tune`. Each holds its own copy of the data."""
    return min(cores(), 4)


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """With no `count`, one for each core."""
    token = _threads.set(count or min(cores(), MOST_THREADS))
    try:
        yield
    finally:
        _threads.reset(token)


def threads_for(rows: int) -> AbstractContextManager[None]:
    """One thread for a short table, however wide: its steps are so brief that threads only queue for Python's lock."""
    return using_threads(thread_count() if rows >= FEWEST_SHARED_ROWS else 1)


def thread_count() -> int:
    return _threads.get()


def on_threads(work: Callable[[Item], Result], items: Iterable[Item], most: int = MOST_THREADS) -> list[Result]:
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
    """The limit is the whole process's, so overlapping fits share it, and the last to leave lifts it."""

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


def one_thread() -> AbstractContextManager[None]:
    """BLAS on one thread: numpy's and scipy's pools otherwise fight, and sums would depend on the core count."""
    return _BLAS_LIMIT.held()


def release_freed() -> None:
    """An allocator keeps freed blocks for the thread that had them, so the next stage's would come on top."""
    pa.default_memory_pool().release_unused()


def machine_memory() -> float:
    """The least of the physical memory, the container's limit and the process's, where they can be read."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    if sys.platform == "win32":
        kilobytes = ctypes.c_ulonglong()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        limits.append(kilobytes.value * 1024)
    with suppress(ValueError, OSError), open("/sys/fs/cgroup/memory.max") as file:
        limits.append(int(file.read()))
    with suppress(ImportError):
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
