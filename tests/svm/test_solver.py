"""The SVM solver reaches the optimum that Clarabel and LIBSVM find, and its certificate holds."""

import numpy as np
import pytest
from sklearn.svm import SVC

from svmscore.core.errors import ConstantScores, NotSeparable
from svmscore.svm import hessian
from svmscore.svm.hard_margin import solve_hard
from svmscore.svm.losses import Hinge, SquaredHinge
from svmscore.svm.problem import Problem
from svmscore.svm.quadratic import QuadraticMap
from svmscore.svm.soft_margin import solve
from tests.support import clarabel_optimum, phi


def random_problem(seed, rows=None, features=None, C=None):
    """With weights, duplicate rows and, often, a constant column."""
    random = np.random.default_rng(seed)
    rows, features = rows or random.integers(20, 120), features or random.integers(1, 6)
    x = random.standard_normal((rows, features))
    x[: rows // 5] = x[-(rows // 5) :]
    if features > 1 and seed % 2:
        x[:, -1] = seed % 3
    sign = np.where(x[:, 0] + 0.5 * x[:, 0] ** 2 + random.standard_normal(rows) > 1, 1.0, -1.0)
    sign[:2] = 1, -1
    weights = random.integers(1, 4, rows)
    delta = weights[sign < 0].sum() / weights[sign > 0].sum() * random.uniform(0.7, 1.3)
    cost = (C or 10 ** random.uniform(-6, 2)) * weights * np.where(sign > 0, delta, 1)
    return x, Problem.classification(QuadraticMap(features, features), x.T.copy(), sign, cost)


def close_in_w(solution, w, objective, accuracy):
    """The objective is 1-strongly convex in w, so an objective within e puts w within sqrt(2 e)."""
    return np.linalg.norm(solution.theta[:-1] - w) <= np.sqrt(2 * accuracy * objective)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("loss", [Hinge(), SquaredHinge()], ids=["hinge", "squared"])
def test_agrees_with_clarabel(seed, loss):
    x, problem = random_problem(seed)
    objective, w, _ = clarabel_optimum(
        phi(x), problem.sign, problem.margin, problem.cost, isinstance(loss, SquaredHinge)
    )
    solution = solve(problem, loss, 1e-9)
    assert solution.certificate.primal == pytest.approx(objective, rel=1e-7)
    assert solution.certificate.dual <= objective * (1 + 1e-8)
    assert close_in_w(solution, w, objective, 1e-8)


@pytest.mark.parametrize("seed", range(25))
def test_agrees_with_libsvm(seed):
    x, problem = random_problem(seed)
    terms = phi(x)
    oracle = SVC(kernel="precomputed", tol=1e-8).fit(terms @ terms.T, problem.sign, problem.cost)
    w = oracle.dual_coef_[0] @ terms[oracle.support_]
    dual = np.abs(oracle.dual_coef_).sum() - w @ w / 2
    solution = solve(problem, Hinge(), 1e-9)
    assert solution.certificate.primal == pytest.approx(dual, rel=2e-5)
    assert close_in_w(solution, w, dual, 2e-5)


def test_an_intercept_that_is_not_unique_is_the_midpoint():
    x, problem = random_problem(2, rows=60, features=2)
    sign = problem.sign
    cost = 1e-4 * np.where(sign > 0, (sign < 0).sum() / (sign > 0).sum(), 1)
    solution = solve(Problem.classification(problem.map, problem.x, sign, cost), Hinge(), 1e-9)
    raw = phi(x) @ solution.theta[:-1]
    assert solution.theta[-1] == pytest.approx(((1 - raw[sign > 0]).min() + (-1 - raw[sign < 0]).max()) / 2, abs=1e-9)


@pytest.mark.parametrize(("rows", "features", "largest"), [(30_000, 3, 8000), (700, 36, 8000), (400, 12, 10)])
def test_the_certificate_holds_on_tall_wide_and_iterative_paths(rows, features, largest, monkeypatch):
    monkeypatch.setattr(hessian, "LARGEST_FACTORISATION", largest)
    x, problem = random_problem(4, rows, features, C=5 / rows)
    solution = solve(problem, Hinge(), 1e-6)
    terms, w, a = phi(x), solution.theta[:-1], solution.multipliers
    primal = w @ w / 2 + problem.cost @ np.maximum(0, 1 - problem.sign * (terms @ w + solution.theta[-1]))
    dual = a.sum() - np.linalg.norm(terms.T @ (a * problem.sign)) ** 2 / 2
    assert (a >= 0).all() and (a <= problem.cost).all() and abs(a @ problem.sign) < 1e-10
    assert 0 <= primal - dual <= 1e-6 * primal


def test_too_light_a_class_gives_constant_scores():
    random = np.random.default_rng(0)
    sign = np.where(random.random(400) < 0.1, 1.0, -1.0)
    x = random.standard_normal((400, 2))
    assert np.abs(clarabel_optimum(phi(x), sign, np.ones(400), np.ones(400))[1]).max() < 1e-6
    with pytest.raises(ConstantScores):
        solve(Problem.classification(QuadraticMap(2, 2), x.T.copy(), sign, np.ones(400)), Hinge(), 1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_hard_margin_agrees_with_clarabel(seed):
    random = np.random.default_rng(seed)
    x = random.standard_normal((40, 3))
    sign = np.where(x[:, 0] * x[:, 1] + x[:, 2] + (seed % 3) * 0.4 * random.standard_normal(40) > 0, 1.0, -1.0)
    curved = 3 if seed % 4 else 0
    problem = Problem.classification(QuadraticMap(3, curved), x.T.copy(), sign, np.ones(40))
    expected = clarabel_optimum(phi(x) if curved else x, sign, np.ones(40))
    if expected is None:
        with pytest.raises(NotSeparable):
            solve_hard(problem, 1e-8)
        return
    solution = solve_hard(problem, 1e-8)
    assert solution.certificate.primal == pytest.approx(expected[0], rel=1e-6)
    assert (sign * problem.scores(solution.theta)).min() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("hard", [False, True])
def test_regression_agrees_with_clarabel(seed, hard):
    random = np.random.default_rng(seed)
    x, scale = random.standard_normal((50, 2)), 10.0 ** (seed % 4 - 1)
    y = scale * (3 + x[:, 0] + x[:, 1] ** 2 + random.uniform(-0.3, 0.3, 50))
    epsilon = scale * (0, 0.1, 0.5)[seed % 3]
    problem = Problem.regression(QuadraticMap(2, 2), x.T.copy(), y, epsilon, np.full(50, 10 ** random.uniform(-2, 2)))
    sign, margin = np.repeat([1.0, -1.0], 50), np.concatenate([y - epsilon, -y - epsilon])
    expected = clarabel_optimum(np.vstack([phi(x)] * 2), sign, margin, None if hard else problem.cost)
    if expected is None:
        with pytest.raises(NotSeparable):
            solve_hard(problem, 1e-8)
        return
    solution = solve_hard(problem, 1e-8) if hard else solve(problem, Hinge(), 1e-8)
    assert solution.certificate.primal == pytest.approx(expected[0], rel=1e-6)


def test_the_map_is_its_written_out_terms():
    random = np.random.default_rng(0)
    x, quadratic = random.standard_normal((30, 5)), QuadraticMap(5, 3, square=0.3, cross=0.3)
    terms = np.hstack([x, phi(x[:, :3], 0.3)[:, 3:]])
    w, a = random.standard_normal(quadratic.terms), random.standard_normal(30)
    assert quadratic.scores(x.T, w) == pytest.approx(terms @ w)
    assert quadratic.combine(x.T, a) == pytest.approx(terms.T @ a)
    assert quadratic.kernel(x.T) == pytest.approx(terms @ terms.T)
    assert quadratic.squared_norms(x.T) == pytest.approx((terms**2).sum(axis=1))
