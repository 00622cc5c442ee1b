"""Semismooth Newton steps on one smoothed problem, whose loss is piecewise quadratic."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.svm.hessian import NewtonSystem
from svmscore.svm.problem import Problem

MAX_STEPS = 60


@dataclass
class Smoothed:
    """The iterate of a smoothed problem. Row i's multiplier is clip(pull_i, 0, cap_i); unclipped, it is in the band.

    The gradient is carried along, not recomputed, so a subset of the rows is a problem of the same
    kind, in which the rows set aside keep their multipliers.
    """

    problem: Problem
    rows: Indices  # positions in the whole problem
    stiffness: float
    cap: Floats
    pull: Floats
    shortfalls: Floats
    multipliers: Floats
    theta: Floats
    gradient: Floats

    def take(self, near: Indices) -> "Smoothed":
        per_row = self.cap[near], self.pull[near], self.shortfalls[near], self.multipliers[near]
        return Smoothed(self.problem.take(near), self.rows[near], self.stiffness, *per_row, self.theta, self.gradient)

    @property
    def band(self) -> Indices:
        return self.rows[np.flatnonzero((self.pull > 0) & (self.pull < self.cap))]

    def resmooth(self, smoothing: tuple[Floats, float, Floats]) -> None:
        offset, self.stiffness, self.cap = smoothing
        self.pull = offset + self.stiffness * self.problem.cost * self.shortfalls
        self._follow_pull()

    def _follow_pull(self) -> None:
        multipliers = _clip(self.pull, self.cap)
        self.gradient = self.gradient - self.problem.force(multipliers - self.multipliers)
        self.multipliers = multipliers

    def advance(self, step: Floats) -> None:
        """Move to the minimum along `step`."""
        shift = self.problem.scores(step)
        shift *= -self.problem.sign
        tug = shift * self.problem.cost
        tug *= self.stiffness
        length = self._line_search(step, shift, tug)
        if length != 1:
            shift *= length
            tug *= length
        self.pull += tug
        self.shortfalls += shift
        self._follow_pull()
        self.gradient[:-1] += length * step[:-1]
        self.theta = self.theta + length * step

    def _line_search(self, step: Floats, shift: Floats, tug: Floats) -> float:
        """The root of the derivative along the step, which is piecewise linear and rising."""
        initial, curvature = self.gradient @ step, step[:-1] @ step[:-1]
        pull, cap, before = self.pull, self.cap, self.multipliers
        low, high, length = 0.0, np.inf, 1.0
        for _ in range(120):
            moved = pull + length * tug
            after = _clip(moved, cap)
            change = after - before
            slope = initial + length * curvature + shift @ change
            if abs(slope) <= -0.01 * initial or (slope < 0 and length >= 64) or high - low <= 1e-15 * length:
                return length
            second = curvature + (shift * (after == moved)) @ tug
            if slope > 0:  # a row that has not changed by here changes at no shorter step
                live = np.flatnonzero(change != 0)
                pull, cap, before, shift, tug = pull[live], cap[live], before[live], shift[live], tug[live]
            low, high = (low, length) if slope > 0 else (length, high)
            guess = length - slope / second if second > 0 else np.inf
            length = guess if low < guess < min(high, 4 * length) else min((low + high) / 2, 4 * length)
        return low


def _clip(pull: Floats, cap: Floats) -> Floats:
    clipped = np.minimum(pull, cap)
    return clipped.clip(0, np.inf, out=clipped)


def smooth(problem: Problem, theta: Floats, smoothing: tuple[Floats, float, Floats]) -> Smoothed:
    """The smoothed problem at theta, computed from scratch."""
    idle = np.zeros(len(problem))
    rows, gradient = np.arange(len(problem)), np.append(theta[:-1], 0.0)
    state = Smoothed(problem, rows, 0.0, idle, idle, problem.shortfalls(theta), idle, theta, gradient)
    state.resmooth(smoothing)
    return state


Stop = Callable[[Floats, float], bool]  # (gradient, Newton decrement) -> near enough?


def minimise(state: Smoothed, system: NewtonSystem, stop_rule: Callable[[Smoothed], Stop]) -> bool:
    """Take steps until `stop_rule`, which is given all the rows, is met; False if it never was.

    Where few rows are near the band, the steps are taken on those alone. Their sum is then only a
    direction: the line search over all rows keeps a wrong choice of rows harmless.
    """
    for _ in range(MAX_STEPS):
        stop = stop_rule(state)
        near = _near_band(state, system.leverage)
        if near is None:
            if _step(state, system, stop):
                return True
            continue
        subset = state.take(near)
        for _ in range(MAX_STEPS // 3):
            if _step(subset, system, stop):
                break
        if not state.gradient @ (subset.theta - state.theta) < 0:
            return True
        state.advance(subset.theta - state.theta)
        if stop(state.gradient, np.inf):
            return True
    return False


def _step(state: Smoothed, system: NewtonSystem, stop: Stop) -> bool:
    """One Newton step, unless none is needed. True when no more are."""
    if stop(state.gradient, np.inf):
        return True
    step = system.step(state.band, state.stiffness, state.gradient)
    decrement = -float(state.gradient @ step)
    if not decrement > 0 or stop(state.gradient, decrement):
        return True
    state.advance(step)
    return False


def _near_band(state: Smoothed, leverage: Floats) -> Indices | None:
    """The rows most likely to be in the band at the minimum; None if that is too many to save time."""
    outside = np.maximum(-state.pull, state.pull - state.cap)
    count = 3 * np.count_nonzero(outside < 0) + 5 * min(state.problem.map.terms, 400)
    if count > len(outside) / 2:
        return None
    outside /= leverage
    return np.flatnonzero(outside <= np.partition(outside, count)[count])
