"""A speed-up can't change the optimum, so each is pinned by the work that it saves, or by its own algebra."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from svmscore.svm import hessian, newton, soft_margin, starts
from svmscore.svm.losses import Hinge
from svmscore.svm.problem import Work
from svmscore.svm.soft_margin import solve
from tests.support import phi
from tests.svm.test_solver import random_problem


@pytest.fixture(scope="module")
def tall():
    return random_problem(4, 60_000, 5, C=5 / 60_000)[1]


def visits(problem, start=None):
    return solve(problem, Hinge(), 1e-6, start).history[-1].rows_visited


@pytest.mark.parametrize(("module", "name"), [(newton, "_working_set"), (soft_margin, "thinned")])
def test_the_working_set_and_the_cold_start_save_visits(module, name, tall, monkeypatch):
    with_it = visits(tall)
    monkeypatch.setattr(module, name, lambda *arguments: None)
    assert with_it < 0.75 * visits(tall)


def test_a_warm_start_saves_steps(tall):
    solution, nearby = solve(tall, Hinge(), 1e-6), replace(tall, cost=tall.cost * 1.05)
    warm, cold = (
        solve(nearby, Hinge(), 1e-6, start).history[-1] for start in (starts.from_solution(tall, solution), None)
    )
    assert warm.steps < cold.steps


def test_gradient_steps_thin_the_first_band_of_a_wide_problem():
    problem = random_problem(4, 700, 36, C=5 / 700)[1]

    def band(start):
        smoothing = Hinge().smoothing(problem.cost, start.cost_share * problem.cost, start.width)
        return len(newton.smooth(problem, start.theta, smoothing).band)

    assert band(soft_margin._cold_start(problem, Hinge(), Work())) < 0.6 * band(starts.from_zero(problem))


def test_the_history(tall):
    solution = solve(tall, Hinge(), 1e-6)
    rounds, gaps, steps, rows = np.array([astuple(solver_round) for solver_round in solution.history]).T
    assert rounds.tolist() == list(range(1, len(rounds) + 1)) and len(rounds) < 8
    assert (
        gaps[0] > 1e-5
        and gaps[-1] < 2e-6
        and (np.diff(steps) >= 0).all()
        and steps[-1] < 40
        and rows[-1] < 8 * len(tall)
    )


@pytest.mark.parametrize("form", ["_solve_in_rows", "_solve_in_terms"])
def test_each_form_of_the_newton_system_is_the_dense_solve(form):
    x, problem = random_problem(2, 80, 5, C=0.1)
    system, gradient = hessian.NewtonSystem(problem, Work()), np.random.default_rng(0).standard_normal(21)
    for band in (np.arange(9), np.arange(2, 12)):  # the second updates the first's Gram matrix
        terms = np.column_stack([phi(x), np.ones(80)])[band]
        dense = np.diag([1.0] * 20 + [0]) + 3 * terms.T * problem.cost[band] @ terms
        assert getattr(system, form)(band, 3.0, gradient) == pytest.approx(np.linalg.solve(dense, -gradient), abs=1e-3)
