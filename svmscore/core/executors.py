"""Where tasks run: in this process, in a pool of processes, or on a Dask cluster.

All three map one function over the same tasks and return results in task order, so the choice
changes only the time taken. What the tasks share goes to each worker once.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from svmscore.core.errors import InputError, quoted

Shared = TypeVar("Shared")
Shared_co = TypeVar("Shared_co", covariant=True)
Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol[Shared_co]):
    """A function that runs `task(shared, item)` for each item, and yields the results in the items' order."""

    def __call__(self, task: Callable[[Shared_co, Item], Result], items: Iterable[Item]) -> Iterator[Result]: ...


CONNECT_SECONDS = 5
WORKER_SECONDS = 30

_shared: Any = None  # in a pool's worker


def executor(shared: Shared, jobs: int, scheduler: str | None) -> AbstractContextManager[Mapper[Shared]]:
    """Open a `Mapper` on the Dask cluster at `scheduler`, or else on `jobs` processes. One job runs in this process."""
    if scheduler:
        return _cluster(shared, scheduler)
    return _pool(shared, jobs) if jobs > 1 else _this_process(shared)


@contextmanager
def _this_process(shared: Shared) -> Iterator[Mapper[Shared]]:
    def run(task: Callable[[Shared, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return map(partial(task, shared), items)

    yield run


@contextmanager
def _pool(shared: Shared, jobs: int) -> Iterator[Mapper[Shared]]:
    if os.name == "nt":
        jobs = min(jobs, 61)  # the most that it can wait for
    before = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker, (shared,))

    def run(task: Callable[[Shared, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        with _interrupts_held():  # workers start here, and inherit the mask, so Ctrl-C reaches only this process
            futures = [pool.submit(_run_in_worker, task, item) for item in items]
        return (future.result() for future in futures)

    try:
        yield run
    except BrokenProcessPool:
        raise InputError("a worker process was killed, most likely for want of memory.\nUse fewer --jobs.") from None
    finally:
        for worker in set(multiprocessing.active_children()) - before:
            worker.kill()
        pool.shutdown()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C until the block ends.

    The signal mask covers only this thread, and another may take the signal, so the handler is replaced too.
    """
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        signal.raise_signal(signal.SIGINT)


def _start_worker(shared: object) -> None:
    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(task: Callable[[Shared, Item], Result], item: Item) -> Result:
    return task(_shared, item)


@contextmanager
def _cluster(shared: Shared, address: str) -> Iterator[Mapper[Shared]]:
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs Dask.\nIn the svmscore checkout, run: pip install ".[cluster]"') from None
    logging.disable()  # Dask and asyncio would log tracebacks beside our message; only the command line comes here
    where = f"the scheduler at {quoted(address)}"
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{where} does not answer.\nCheck the address and that `dask scheduler` is running, or use --jobs."
        ) from None
    with client:

        def result(future: distributed.Future) -> Any:
            last_had_workers = time.monotonic()
            while not future.done():
                with suppress(TimeoutError):
                    return future.result(timeout=1)
                with suppress(OSError, RuntimeError):  # a scheduler that has gone cancels the future
                    if client.nthreads():
                        last_had_workers = time.monotonic()
                if time.monotonic() - last_had_workers > WORKER_SECONDS:
                    raise InputError(f"{where} has no workers.\nStart some: dask worker {address}")
            return future.result()

        with warnings.catch_warnings(action="ignore"):  # Dask warns of a large task
            # As a task's result, not scattered: the scheduler can then supply it again if its holders die.
            shared_future = client.submit(partial(_itself, shared), pure=False)

        def run(task: Callable[[Shared, Item], Result], items: Iterable[Item]) -> Iterator[Result]:
            futures = [client.submit(partial(_apply, task, item), shared_future, pure=False) for item in items]
            return map(result, futures)

        try:
            yield run
        except (distributed.KilledWorker, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            raise InputError(f"{where} lost the job ({type(error).__name__}).\nCheck its log, and run again.") from None


def _itself(value: Shared) -> Shared:
    return value


def _apply(task: Callable[[Shared, Item], Result], item: Item, shared: Shared) -> Result:
    return task(shared, item)
