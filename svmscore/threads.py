"""Independent pieces of work on several cores. Results keep their order, so none depends on the number of cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8
# A new thread starts from the default, so work on a thread never starts more threads.
_threads: ContextVar[int] = ContextVar("threads", default=1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """With no `count`, one for each core."""
    token = _threads.set(count or min(cores(), MOST_THREADS))
    try:
        yield
    finally:
        _threads.reset(token)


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


@contextmanager
def alongside(work: Callable[[], object]) -> Iterator[None]:
    """Does work that will be wanted later on one of the threads, if one can be spared. Its errors can wait too."""
    if thread_count() <= 1:
        yield
        return
    pool = ThreadPoolExecutor(1)
    pending = pool.submit(work)
    pool.shutdown(wait=False)
    with using_threads(thread_count() - 1):
        yield
    pending.exception()
