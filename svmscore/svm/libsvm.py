"""Exact kernel fits through scikit-learn's libsvm, with a time bound and a measured duality gap."""

import warnings
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.errors import ConstantScores, NotConverged
from svmscore.svm.kernels import Kernel
from svmscore.svm.problem import Certificate

MAX_ITERATIONS = 20_000_000  # ends a fit that was abandoned at the time bound


def fit_libsvm(
    kernel: Kernel, x: Floats, y: Floats, cost: Floats, epsilon: float | None, tol: float, seconds: float
) -> tuple[Floats, float, Floats, Certificate]:
    """Fit a kernel SVM with libsvm, within so many seconds. With an `epsilon` it is a regression.

    `x` is features x rows. Returns each row's signed multiplier, the intercept, each row's score less the intercept,
    and both objectives.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC, SVR

    options = {"kernel": kernel.name, "gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}
    options |= {"C": 1.0, "tol": tol, "cache_size": 1000, "max_iter": MAX_ITERATIONS}
    machine = SVC(**options) if epsilon is None else SVR(epsilon=epsilon, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            _within(seconds, lambda: machine.fit(np.ascontiguousarray(x.T), y, sample_weight=cost))
        except TimeoutError:
            raise NotConverged(f"libsvm had not finished after model.max_seconds = {seconds:g}") from None
        except ValueError:
            raise NotConverged("libsvm's arithmetic overflowed") from None
    if machine.fit_status_:
        raise NotConverged(f"libsvm had not finished after {MAX_ITERATIONS:,} iterations")
    if not len(machine.support_):
        raise ConstantScores("one constant fits every row")
    signed = np.zeros(len(y))
    intercept = float(machine.intercept_[0])
    signed[machine.support_] = machine.dual_coef_[0]
    raw = kernel.apply(x[:, machine.support_], signed[machine.support_], x)
    _require_variation(kernel, raw, signed, 1.0 if epsilon is None else y.std())
    misses = y - raw - intercept
    losses = np.maximum(y * misses if epsilon is None else np.abs(misses) - epsilon, 0)
    half_norm = signed @ raw / 2
    dual = signed @ y - (epsilon or 0) * np.abs(signed).sum() - half_norm
    return signed, intercept, raw, Certificate(float(half_norm + cost @ losses), float(dual))


def _require_variation(kernel: Kernel, raw: Floats, signed: Floats, unit: float) -> None:
    """Raise ConstantScores if the fit would give all new borrowers much the same score."""
    if raw.std() < 1e-5 * unit:
        raise ConstantScores("the optimum gives every row the same score")
    # K(x, x) = 1 for RBF, so raw - signed is what a row would score if it were not in the training set.
    if kernel.name == "rbf" and np.quantile(np.abs(raw - signed), 0.75) < 0.01 * min(np.abs(signed).max(), unit):
        raise ConstantScores("each training row influences only itself, so new borrowers all get the same score")


def _within(seconds: float, work: Callable[[], object]) -> None:
    """Run `work`, and raise TimeoutError if it takes longer than `seconds`.

    libsvm can't be interrupted, so it runs on a thread that a time-out or Ctrl-C can leave behind.
    """
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    outcome.result(seconds)
