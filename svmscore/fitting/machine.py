"""From the model settings to the solver that serves them, and from its answer to a decision function."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Settings, Svm
from svmscore.model.decision import Decision, Expansion, Polynomial
from svmscore.svm.hard_margin import solve_hard
from svmscore.svm.kernels import Kernel, nystroem
from svmscore.svm.libsvm import fit_libsvm
from svmscore.svm.losses import LOSSES
from svmscore.svm.problem import Certificate, Problem, Start
from svmscore.svm.quadratic import QuadraticMap
from svmscore.svm.soft_margin import solve

WARM_WIDTH = 0.125


@dataclass(frozen=True)
class Solved:
    decision: Decision
    scores: Floats
    multipliers: Floats  # signed: w is their sum with phi(x)
    certificate: Certificate
    squared_norm: float
    seconds: float
    start: Start | None  # for a nearby problem on the same features

    def start_on(self, rows: Indices) -> Start | None:
        return self.start and Start(self.start.theta, np.asarray(self.start.saturation)[rows], self.start.width)


class Machine:
    """One feature matrix, ready to be solved at any costs."""

    def __init__(self, x: Floats, plain: int, outcomes: Floats, weights: Floats, settings: Settings) -> None:
        self.model = model = settings.model
        self.epsilon = model.epsilon if settings.regression else None
        self.y = outcomes if settings.regression else 2 * outcomes - 1
        self.x, gamma = x, _gamma(model, x, weights)
        if model.explicit:
            self.map = _explicit_map(model, len(x), plain, gamma)
            return
        self.kernel = Kernel.model_validate(
            {"name": model.kernel, "gamma": gamma, "coef0": model.coef0, "degree": model.degree}
        )
        if model.landmarks:
            self.landmarks, self.projection = nystroem(self.kernel, x, weights, model.landmarks)
            self.x = self.kernel.apply(self.landmarks, self.projection, x)
            self.map = QuadraticMap(len(self.x), curved=0)

    def solve(self, cost: Floats, start: Start | None = None) -> Solved:
        return self._by_libsvm(cost) if self.model.uses_libsvm else self._by_newton(cost, start)

    def _by_newton(self, cost: Floats, start: Start | None) -> Solved:
        began, model = perf_counter(), self.model
        if self.epsilon is None:
            problem = Problem.classification(self.map, self.x, self.y, cost)
        else:
            problem = Problem.regression(self.map, self.x, self.y, self.epsilon, cost)
        if model.margin == "hard":
            solution = solve_hard(problem, model.tol)
        else:
            solution = solve(problem, LOSSES[model.loss], model.tol, start)
        seconds = perf_counter() - began
        w, intercept = solution.theta[:-1], float(solution.theta[-1])
        decision: Decision
        if model.explicit:
            decision = Polynomial.of(intercept, *self.map.coefficients(w))
        else:
            decision = Expansion.of(intercept, self.kernel, w @ self.projection, self.landmarks)
        signed = (solution.multipliers * problem.sign).reshape(-1, len(self.y)).sum(axis=0)
        warm = Start(solution.theta, solution.multipliers / problem.cost, WARM_WIDTH) if self.epsilon is None else None
        scores = self.map.scores(self.x, w) + intercept
        return Solved(decision, scores, signed, solution.certificate, float(w @ w), seconds, warm)

    def _by_libsvm(self, cost: Floats) -> Solved:
        began, model = perf_counter(), self.model
        signed, intercept, raw, certificate = fit_libsvm(
            self.kernel, self.x, self.y, cost, self.epsilon, model.tol, model.max_seconds
        )
        support = np.flatnonzero(signed)
        decision = Expansion.of(intercept, self.kernel, signed[support], self.x[:, support])
        return Solved(decision, raw + intercept, signed, certificate, float(signed @ raw), perf_counter() - began, None)


def _gamma(model: Svm, x: Floats, weights: Floats) -> float:
    """`scale` and `auto` mean what they do in scikit-learn."""
    if not isinstance(model.gamma, str):
        return model.gamma
    if model.gamma == "auto" or model.kernel in ("quadratic", "linear"):
        return 1 / len(x)
    shares = weights / weights.sum()
    variance = ((x - (x @ shares).mean()) ** 2 @ shares).mean()
    return float(1 / (len(x) * variance)) if variance > 0 else 1.0


def _explicit_map(model: Svm, features: int, plain: int, gamma: float) -> QuadraticMap:
    if model.kernel == "poly":  # (gamma x.z + coef0)^2, less the constant, which the free intercept absorbs
        return QuadraticMap(features, plain, float(np.sqrt(2 * gamma * model.coef0)), gamma, float(np.sqrt(2) * gamma))
    if model.kernel == "linear" or model.interaction == 0:
        return QuadraticMap(features, curved=0)
    return QuadraticMap(features, plain, square=model.interaction, cross=model.interaction)
