"""BLAS runs on one thread: numpy's and scipy's pools otherwise fight, and sums would depend on the core count."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Takes effect at once; leaving the context restores the caller's thread count."""
    return _controller().limit(limits=1, user_api="blas")
