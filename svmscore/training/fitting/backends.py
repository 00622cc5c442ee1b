"""The classic method's three back ends. Each holds one feature matrix, ready to be solved at any costs."""

from abc import ABC, abstractmethod
from time import perf_counter

import numpy as np

from svmscore.config.schema import Settings, Svm
from svmscore.core.arrays import Floats
from svmscore.features.terms import Term
from svmscore.model.history import SolverName
from svmscore.model.score_function import Expansion, Polynomial, ScoreFunction
from svmscore.svm.hard_margin import solve_hard
from svmscore.svm.kernels import Kernel, nystroem
from svmscore.svm.libsvm import fit_libsvm
from svmscore.svm.losses import LOSSES
from svmscore.svm.problem import Problem, Start
from svmscore.svm.quadratic import QuadraticMap
from svmscore.svm.soft_margin import solve
from svmscore.svm.starts import from_solution
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.results import Solved


class Backend(ABC):
    """A way to solve the classic SVM on `x`, which is features x rows."""

    def __init__(self, x: Floats, terms: list[Term], sample: Sample, settings: Settings) -> None:
        self.x = x
        self.model = settings.model
        self.interaction = settings.interaction
        self.tube = settings.task_traits.tube(settings.model.epsilon, sample.outcomes, sample.weights)
        self.y = settings.task_traits.targets(sample.outcomes)
        self.gamma = _gamma(settings.model, x, sample.weights)

    @abstractmethod
    def solve(self, cost: Floats, start: Start | None) -> Solved:
        """Solves at a `cost` for each row, from a warm `start` if the back end can use one."""

    @property
    def kernel(self) -> Kernel:
        model = self.model
        return Kernel.model_validate(
            {"name": model.kernel, "gamma": self.gamma, "coef0": model.coef0, "degree": model.degree}
        )


class _Newton(Backend):
    """Our own solver, on a map that a subclass chooses."""

    name: SolverName
    map: QuadraticMap

    @abstractmethod
    def decision(self, w: Floats, intercept: float) -> ScoreFunction: ...

    def solve(self, cost: Floats, start: Start | None) -> Solved:
        began = perf_counter()
        model = self.model
        if self.tube is None:
            problem = Problem.classification(self.map, self.x, self.y, cost)
        else:
            problem = Problem.regression(self.map, self.x, self.y, self.tube, cost)
        if model.margin == "hard":
            solution = solve_hard(problem, model.tol)
        else:
            solution = solve(problem, LOSSES[model.loss], model.tol, start)
        seconds = perf_counter() - began
        w = solution.theta[:-1]
        intercept = float(solution.theta[-1])
        return Solved(
            solver=self.name,
            decision=self.decision(w, intercept),
            scores=self.map.scores(self.x, w) + intercept,
            multipliers=(solution.multipliers * problem.sign).reshape(-1, len(self.y)).sum(axis=0),
            certificate=solution.certificate,
            squared_norm=float(w @ w),
            seconds=seconds,
            start=from_solution(problem, solution) if len(problem) == len(self.y) else None,
        )


class ExplicitMap(_Newton):
    """The quadratic, linear and degree-2 poly models, each of which is one formula."""

    name = "newton"

    def __init__(self, x: Floats, terms: list[Term], sample: Sample, settings: Settings) -> None:
        super().__init__(x, terms, sample, settings)
        model = self.model
        gamma = self.gamma
        curved = curved_terms(terms, self.model)
        if model.kernel == "poly":  # (gamma x.z + coef0)^2, less the constant, which the free intercept absorbs
            linear = float(np.sqrt(2 * gamma * model.coef0))
            cross = float(np.sqrt(2) * gamma)
            self.map = QuadraticMap(len(x), curved, linear, gamma, cross)
        else:
            self.map = QuadraticMap(len(x), curved, square=self.interaction, cross=self.interaction)

    def decision(self, w: Floats, intercept: float) -> ScoreFunction:
        return Polynomial.of(intercept, *self.map.coefficients(w))


class Landmarks(_Newton):
    """A linear model on Nystroem features."""

    name = "landmarks"

    def __init__(self, x: Floats, terms: list[Term], sample: Sample, settings: Settings) -> None:
        super().__init__(x, terms, sample, settings)
        self.landmarks, self.projection = nystroem(self.kernel, x, sample.weights, self.model.landmarks or 0)
        self.x = self.kernel.apply(self.landmarks, self.projection, x)
        self.map = QuadraticMap(len(self.x), curved=0)

    def decision(self, w: Floats, intercept: float) -> ScoreFunction:
        return Expansion.of(intercept, self.kernel, w @ self.projection, self.landmarks)


class Libsvm(Backend):
    """The exact fit of any other kernel, by libsvm."""

    def solve(self, cost: Floats, start: Start | None) -> Solved:
        began = perf_counter()
        model = self.model
        signed, intercept, raw, certificate = fit_libsvm(
            self.kernel, self.x, self.y, cost, self.tube, model.tol, model.max_seconds
        )
        support = np.flatnonzero(signed)
        decision = Expansion.of(intercept, self.kernel, signed[support], self.x[:, support])
        seconds = perf_counter() - began
        return Solved("libsvm", decision, raw + intercept, signed, certificate, float(signed @ raw), seconds, None)


def backend_for(model: Svm) -> type[Backend]:
    """The back end that solves this model."""
    if model.explicit:
        return ExplicitMap
    return Landmarks if model.landmarks else Libsvm


def curved_terms(terms: list[Term], model: Svm) -> int:
    """How many terms are squared and multiplied."""
    quadratic = model.explicit and model.kernel != "linear" and model.interaction != 0
    return sum(term.curved for term in terms) if quadratic else 0


def _gamma(model: Svm, x: Floats, weights: Floats) -> float:
    """The kernel's gamma as a number. `scale` and `auto` mean what they do in scikit-learn."""
    if not isinstance(model.gamma, str):
        return model.gamma
    if model.gamma == "auto" or model.kernel in ("quadratic", "linear"):
        return 1 / len(x)
    shares = weights / weights.sum()
    variance = ((x - (x @ shares).mean()) ** 2 @ shares).mean()
    return float(1 / (len(x) * variance)) if variance > 0 else 1.0
