"""Credit-default scoring with an exact quadratic SVM.

The names in ``__all__`` are the whole public Python surface; every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from svmscore.core.errors import SvmscoreError
    from svmscore.estimator.estimators import SVMRegressor, SVMScorer, SvmscoreWarning, load

__version__ = "3.0.0"
__all__ = ["SVMRegressor", "SVMScorer", "SvmscoreError", "SvmscoreWarning", "__version__", "load"]


def __getattr__(name: str) -> object:
    # Lazy, because the command line must start without scikit-learn.
    if name in __all__:
        return getattr(import_module("svmscore.estimator.estimators"), name)
    raise AttributeError(f"module 'svmscore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
