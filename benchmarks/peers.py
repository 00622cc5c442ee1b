"""One adapter for each rival solver. Each returns its seconds and the objective that it reached."""

import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.svm.losses import Hinge
from svmscore.svm.problem import Problem

GAMMA, COEF0 = 0.5, 1.0  # the degree-2 polynomial kernel nearest to the quadratic map
CACHE_MB = 8000

Outcome = tuple[float, float]
LinearPeer = Callable[[Problem, int, float], Outcome]  # (problem, iterations, the intercept's scale)


def objective(problem: Problem, theta: Floats) -> float:
    return theta[:-1] @ theta[:-1] / 2 + Hinge().primal(problem.cost, problem.violations(theta))


def libsvm(problem: Problem) -> Outcome:
    from sklearn.svm import SVC

    return _kernel_fit(SVC, problem)


def intelex(problem: Problem) -> Outcome:
    from sklearnex.svm import SVC

    return _kernel_fit(SVC, problem)


def _kernel_fit(svc: Any, problem: Problem) -> Outcome:
    rows = np.ascontiguousarray(problem.x.T)
    costs = {sign: problem.cost[problem.sign == sign][0] for sign in (-1, 1)}
    weights = {-1: 1.0, 1: costs[1] / costs[-1]}
    machine = svc(
        C=costs[-1], class_weight=weights, kernel="poly", degree=2, gamma=GAMMA, coef0=COEF0, cache_size=CACHE_MB
    )
    began = perf_counter()
    machine.fit(rows, problem.sign.astype(int))
    seconds = perf_counter() - began
    w = problem.map.combine(problem.x[:, machine.support_], np.ravel(machine.dual_coef_))
    return seconds, objective(problem, np.append(w, machine.intercept_[0]))


def liblinear(problem: Problem, iterations: int, intercept_scale: float) -> Outcome:
    from sklearn.svm import LinearSVC

    def fit(phi: Floats) -> Floats:
        machine = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-9, max_iter=iterations, random_state=0)
        return machine.fit(phi, problem.sign, problem.cost).coef_[0]

    return _linear_fit(fit, problem, intercept_scale)


def rehline(problem: Problem, iterations: int, intercept_scale: float) -> Outcome:
    from rehline import ReHLine_solver

    def fit(phi: Floats) -> Floats:
        slopes = (-problem.cost * problem.sign)[None]
        offsets = problem.cost[None]
        return np.array(ReHLine_solver(X=phi, U=slopes, V=offsets, max_iter=iterations, tol=1e-9, verbose=0).beta)

    return _linear_fit(fit, problem, intercept_scale)


def _linear_fit(fit: Callable[[Floats], Floats], problem: Problem, intercept_scale: float) -> Outcome:
    """Both penalise the intercept; scaling its column makes that penalty small. Building phi is timed too."""
    began = perf_counter()
    phi = np.empty((len(problem), problem.map.terms + 1))
    for start in range(0, len(problem), 512):
        block = problem.x[:, start : start + 512]
        phi[start : start + 512] = problem.map.monomials(block, np.ones(block.shape[1])).T
    phi[:, -1] = intercept_scale
    with warnings.catch_warnings(action="ignore"):
        theta = fit(phi)
    seconds = perf_counter() - began
    return seconds, objective(problem, np.append(theta[:-1], theta[-1] * intercept_scale))
