"""Semismooth Newton steps on one smoothed problem, whose loss is piecewise quadratic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.svm.hessian import NewtonSystem
from svmscore.svm.problem import Problem, Work

MAX_STEPS = 60  # in a round; one that needs more is ended, and the next keeps its width
WORKING_SET_STEPS = 20  # between looks at all the rows
WORKING_SET_BANDS = 3  # the working set holds this many times the band's rows,
WORKING_SET_ROWS_A_TERM = 5  # and these more, as the band may be all but empty,
WORKING_SET_TERMS = 400  # counting no more terms than this
WORKING_SET_LARGEST = 0.5  # of the rows; copying more saves nothing
SLOPE_LEFT = 0.01  # of the first slope, at which a line search ends (the strong Wolfe condition)
LONGEST_STEP = 64  # Newton steps; with an empty band the step in b has no scale of its own
STEP_GROWTH = 4  # the most that one trial lengthens the step by
LINE_SEARCH_TRIALS = 120  # enough for bisection to reach the last digit


@dataclass
class Smoothed:
    """The iterate of a smoothed problem. Row i's multiplier is clip(trial_i, 0, cap_i); unclipped, it is in the band.

    The gradient is carried along, not recomputed, so a subset of the rows is a problem of the same
    kind, in which the rows set aside keep their multipliers.
    """

    problem: Problem
    rows: Indices  # positions in the whole problem
    rho: float
    cap: Floats
    trial: Floats
    violations: Floats
    multipliers: Floats
    theta: Floats
    gradient: Floats

    def take(self, near: Indices) -> "Smoothed":
        """The iterate on the rows at these positions alone."""
        per_row = self.cap[near], self.trial[near], self.violations[near], self.multipliers[near]
        return Smoothed(self.problem.take(near), self.rows[near], self.rho, *per_row, self.theta, self.gradient)

    @property
    def band(self) -> Indices:
        """The rows whose multipliers are not clipped, as positions in the whole problem."""
        return self.rows[np.flatnonzero((self.trial > 0) & (self.trial < self.cap))]

    def resmooth(self, smoothing: tuple[Floats, float, Floats]) -> None:
        """Change to another `Loss.smoothing` at the same theta, and bring the multipliers and gradient up to date."""
        offset, self.rho, self.cap = smoothing
        self.trial = offset + self.rho * self.problem.cost * self.violations
        self._project()

    def _project(self) -> None:
        multipliers = _clip(self.trial, self.cap)
        self.gradient = self.gradient - self.problem.adjoint(multipliers - self.multipliers)
        self.multipliers = multipliers

    def advance(self, step: Floats, work: Work) -> None:
        """Move to the minimum along `step`."""
        work.rows_visited += len(self.problem)
        shift = self.problem.scores(step)
        shift *= -self.problem.sign
        trial_step = shift * self.problem.cost
        trial_step *= self.rho
        length = self._line_search(step, shift, trial_step)
        if length != 1:
            shift *= length
            trial_step *= length
        self.trial += trial_step
        self.violations += shift
        self._project()
        self.gradient[:-1] += length * step[:-1]
        self.theta = self.theta + length * step

    def _line_search(self, step: Floats, shift: Floats, trial_step: Floats) -> float:
        """How far to go along the step: the root of the derivative, which is piecewise linear and rising."""
        first_slope = self.gradient @ step
        curvature = step[:-1] @ step[:-1]
        trial = self.trial
        cap = self.cap
        before = self.multipliers
        low = 0.0
        high = np.inf
        length = 1.0
        for _ in range(LINE_SEARCH_TRIALS):
            moved = trial + length * trial_step
            after = _clip(moved, cap)
            change = after - before
            slope = first_slope + length * curvature + shift @ change
            if (
                abs(slope) <= -SLOPE_LEFT * first_slope
                or (slope < 0 and length >= LONGEST_STEP)
                or high - low <= 1e-15 * length
            ):
                return length
            second_derivative = curvature + (shift * (after == moved)) @ trial_step
            if slope > 0:  # a row that has not changed by here changes at no shorter step
                live = np.flatnonzero(change != 0)
                trial = trial[live]
                cap = cap[live]
                before = before[live]
                shift = shift[live]
                trial_step = trial_step[live]
                high = length
            else:
                low = length
            guess = length - slope / second_derivative if second_derivative > 0 else np.inf
            if low < guess < min(high, STEP_GROWTH * length):
                length = guess
            else:
                length = min((low + high) / 2, STEP_GROWTH * length)
        return low


def _clip(trial: Floats, cap: Floats) -> Floats:
    clipped = np.minimum(trial, cap)
    return clipped.clip(0, np.inf, out=clipped)


def smooth(problem: Problem, theta: Floats, smoothing: tuple[Floats, float, Floats]) -> Smoothed:
    """The smoothed problem at theta, computed from scratch."""
    idle = np.zeros(len(problem))
    rows = np.arange(len(problem))
    gradient = np.append(theta[:-1], 0.0)
    state = Smoothed(problem, rows, 0.0, idle, idle, problem.violations(theta), idle, theta, gradient)
    state.resmooth(smoothing)
    return state


Stop = Callable[[Floats, float], bool]  # (gradient, Newton decrement) -> near enough?


def minimise(state: Smoothed, system: NewtonSystem, stop_rule: Callable[[Smoothed], Stop]) -> bool:
    """Take steps until `stop_rule`, which is given all the rows, is met; False if it never was.

    Where few rows are near the band, the steps are taken on that working set alone. Their sum is then only a
    direction: the line search over all rows keeps a wrong choice of rows harmless.
    """
    for _ in range(MAX_STEPS):
        stop = stop_rule(state)
        near = _working_set(state, system.sensitivity)
        if near is None:
            if _step(state, system, stop):
                return True
            continue
        subset = state.take(near)
        for _ in range(WORKING_SET_STEPS):
            if _step(subset, system, stop):
                break
        if not state.gradient @ (subset.theta - state.theta) < 0:
            return True
        state.advance(subset.theta - state.theta, system.work)
        if stop(state.gradient, np.inf):
            return True
    return False


def _step(state: Smoothed, system: NewtonSystem, stop: Stop) -> bool:
    """Take one Newton step, unless none is needed. Returns True if none was."""
    if stop(state.gradient, np.inf):
        return True
    step = system.step(state.band, state.rho, state.gradient)
    decrement = -float(state.gradient @ step)
    if not decrement > 0 or stop(state.gradient, decrement):
        return True
    state.advance(step, system.work)
    return False


def _working_set(state: Smoothed, sensitivity: Floats) -> Indices | None:
    """The rows most likely to be in the band at the minimum; None if that is too many to save time."""
    outside = np.maximum(-state.trial, state.trial - state.cap)
    count = WORKING_SET_BANDS * np.count_nonzero(outside < 0)
    count += WORKING_SET_ROWS_A_TERM * min(state.problem.map.terms, WORKING_SET_TERMS)
    if count > WORKING_SET_LARGEST * len(outside):
        return None
    outside /= sensitivity
    return np.flatnonzero(outside <= np.partition(outside, count)[count])
