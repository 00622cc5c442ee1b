"""Default probabilities, learned from scores that the model did not train on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import model_validator

from svmscore.config.methods import CurveForm
from svmscore.config.schema import Probability
from svmscore.core.arrays import Floats, Indices, Mask, mean_and_sd, tally
from svmscore.core.records import Record
from svmscore.formulas import expressions as ex
from svmscore.risk.groups import assign, even_knots
from svmscore.risk.observed import Observed

LEAST_PD = 1e-12  # keeps the points finite when the floor is 0
DEFAULTS_A_STRETCH = 60
MAX_STRETCHES = 12
BEYOND_ANY_SCORE = 1e300
LEAST_RISE = 0.02  # in log-odds over a stretch of the curve: too little to move its fit
RUN_ON = 50.0  # in log-odds; enough to pass LEAST_PD at either end


class CurveSpec(NamedTuple):
    """The form that the curve from score to PD is to take."""

    form: CurveForm = "rising"
    slope: float | None = None  # of a straight line, where a card's points have fixed it


class Calibration(Record):
    """The curve from score to PD, and each group's PD with its interval.

    A borrower's log-odds of default are piecewise linear in the score, and level beyond the end knots.
    """

    knots: list[float]
    log_odds: list[float]
    floor: float
    group_pd: list[float]
    group_pd_low: list[float]
    group_pd_high: list[float]
    out_of_fold: bool

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not 0 < len(self.knots) == len(self.log_odds):
            raise ValueError("the PD curve's knots do not match its values")
        return self

    def pd(self, scores: Floats) -> Floats:
        """The PD at each score, kept between the floor and 1 - floor."""
        return _bounded(np.interp(scores, self.knots, self.log_odds), self.floor)

    def first_score_above(self, limit: float) -> float:
        """The least score whose PD is over the limit."""
        return first_score_above(self.knots, self.log_odds, self.floor, limit)

    def shift_to(self, rate: float, scores: Floats, weights: Floats) -> float:
        """What to add to the log-odds, so that these rows' mean PD is the rate."""
        rate = float(np.clip(rate, 1.001 * self.floor, 1 - 1.001 * self.floor))
        return _shift(np.interp(scores, self.knots, self.log_odds), weights, self.floor, rate)

    def shifted(self, shift: float) -> "Calibration":
        """A copy in which `shift` is added to the log-odds of every PD, the groups' included."""
        by_group = {name: getattr(self, name) for name in ("group_pd", "group_pd_low", "group_pd_high")}
        moved = {name: _bounded(_logit(np.array(pds)) + shift, self.floor).tolist() for name, pds in by_group.items()}
        return self.model_copy(update=moved | {"log_odds": [at_knot + shift for at_knot in self.log_odds]})

    def to_expression(self, score: ex.Ref) -> list[ex.Stage]:
        """The stages from the score to `pd`."""
        pd = ex.Clamp(ex.Logistic(ex.Ref("log_odds")), self.floor, 1 - self.floor)
        return [("odds", {"log_odds": ex.Interpolate(score, self.knots, self.log_odds)}), ("rated", {"pd": pd})]


def calibrate(
    held_out: Observed,
    held_groups: Indices,
    training: Floats | None,
    cuts: list[float],
    settings: Probability,
    curve: CurveSpec = CurveSpec(),  # noqa: B008
) -> Calibration:
    """Learn the PD curve and the groups' PDs from held-out scores.

    `training` are the same rows' scores under the final model; None if those are the scores given.
    """
    floor = max(settings.floor, LEAST_PD)
    weights = held_out.weights
    in_sample = held_out.scores if training is None else training
    knots, log_odds = pd_curve(held_out, in_sample, settings, curve)
    by_group = _logit(np.array(_group_rates(held_out, held_groups, len(cuts) + 1)).clip(floor, 1 - floor))
    if settings.long_run_rate is not None:
        by_group += _shift(by_group[0][assign(in_sample, cuts)], weights, floor, settings.long_run_rate)
    pd, low, high = _bounded(by_group, floor).tolist()
    return Calibration(
        knots=knots.tolist(),
        log_odds=log_odds.tolist(),
        floor=floor,
        group_pd=pd,
        group_pd_low=low,
        group_pd_high=high,
        out_of_fold=training is not None,
    )


def pd_curve(held_out: Observed, training: Floats, settings: Probability, curve: CurveSpec) -> tuple[Floats, Floats]:
    """Fit the curve from score to PD, and return its knots and the log-odds at each.

    The curve runs on at its end slopes, past any floor.
    """
    weights = held_out.weights
    if curve.form == "straight":
        slope = curve.slope or logistic_slope(held_out)
        intercept = line_intercept(slope * training, held_out, settings)
        return (np.array([-RUN_ON, RUN_ON]) - intercept) / slope, np.array([-RUN_ON, RUN_ON])
    scale = held_out.design_effect() if held_out.relative else 1  # the curve's detail follows the number of borrowers
    knots, log_odds = _curve(held_out.scores, held_out.outcomes, weights / scale)
    if len(knots) > 1:
        slopes = np.diff(log_odds) / np.diff(knots)
        knots = np.concatenate([[knots[0] - RUN_ON / slopes[0]], knots, [knots[-1] + RUN_ON / slopes[-1]]])
        log_odds = np.concatenate([[log_odds[0] - RUN_ON], log_odds, [log_odds[-1] + RUN_ON]])
    if settings.long_run_rate is not None:
        log_odds += _shift(
            np.interp(training, knots, log_odds), weights, max(settings.floor, LEAST_PD), settings.long_run_rate
        )
    return knots, log_odds


def logistic_slope(seen: Observed) -> float:
    """The slope of the log-odds of default against the score, fitted by Newton's method. It is always positive."""
    from scipy.special import expit

    mean, spread = mean_and_sd(seen.scores, seen.weights)
    terms = np.array([np.ones(len(seen.scores)), (seen.scores - mean) / (spread or 1)])
    line = np.array([float(_logit(np.array(seen.mean(seen.outcomes)))), 0.0])
    prior = np.array([0.0, 0.5])
    for _ in range(100):
        pd = expit(line @ terms)
        gradient = terms @ (seen.weights * (pd - seen.outcomes)) + prior * line
        step = np.linalg.solve((terms * (seen.weights * pd * (1 - pd))) @ terms.T + np.diag(prior + 1e-9), gradient)
        line -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return float(max(line[1], LEAST_RISE) / (spread or 1))


def line_intercept(log_odds: Floats, seen: Observed, settings: Probability) -> float:
    """What to add to these log-odds, so that the mean PD is the default rate, or the long-run one."""
    floor = max(settings.floor, LEAST_PD)
    rate = float(np.clip(settings.long_run_rate or seen.mean(seen.outcomes), 1.001 * floor, 1 - 1.001 * floor))
    distinct, mass = tally(log_odds, seen.weights)
    middle = float(np.average(distinct, weights=mass))
    return _shift(distinct - middle, mass, floor, rate) - middle


def first_score_above(
    knots: Sequence[float] | Floats, log_odds: Sequence[float] | Floats, floor: float, limit: float
) -> float:
    """The least score whose PD is over the limit."""
    return first_score(lambda scores: _bounded(np.interp(scores, knots, log_odds), max(floor, LEAST_PD)) > limit, knots)


def first_score(is_beyond: Callable[[Floats], Mask], knots: Sequence[float] | Floats) -> float:
    """The least score at which `is_beyond` holds, found by bisection between the end knots.

    It is exact to the last digit, so that a cut there agrees with the figures shown. If the test holds everywhere it is
    -BEYOND_ANY_SCORE, and if nowhere, BEYOND_ANY_SCORE.
    """
    low, high = float(knots[0]), float(knots[-1])
    if is_beyond(np.array([low]))[0]:
        return -BEYOND_ANY_SCORE
    if not is_beyond(np.array([high]))[0]:
        return BEYOND_ANY_SCORE
    while low < (middle := (low + high) / 2) < high:
        if is_beyond(np.array([middle]))[0]:
            high = middle
        else:
            low = middle
    return high


def _logit(pd: Floats) -> Floats:
    return np.log(pd / (1 - pd))


def _bounded(log_odds: Floats, floor: float) -> Floats:
    """The PDs of these log-odds, kept between the floor and 1 - floor."""
    return (1 / (1 + np.exp(-log_odds.clip(-100, 100)))).clip(floor, 1 - floor)


def _shift(log_odds: Floats, weights: Floats, floor: float, rate: float) -> float:
    """What to add to the log-odds, so that the weighted mean PD is `rate`."""
    from scipy.optimize import brentq

    return brentq(lambda shift: np.average(_bounded(log_odds + shift, floor), weights=weights) - rate, -100, 100)


def _group_rates(seen: Observed, groups: Indices, count: int) -> tuple[Floats, Floats, Floats]:
    """Each group's default rate and the two ends of its interval, with neighbours pooled until the rates rise."""
    from scipy.optimize import isotonic_regression

    from svmscore.risk.binomial import jeffreys_interval

    rows = np.bincount(groups, seen.weights, count)
    defaults = np.bincount(groups, seen.weights * seen.outcomes, count)
    filled = np.flatnonzero(rows)
    starts = isotonic_regression(defaults[filled] / rows[filled], weights=rows[filled]).blocks[:-1]
    rows = np.add.reduceat(rows[filled], starts)
    defaults = np.add.reduceat(defaults[filled], starts)
    riskier_neighbour = np.searchsorted(filled, np.arange(count)).clip(max=len(filled) - 1)
    pool = np.searchsorted(starts, riskier_neighbour, side="right") - 1
    effects = seen.design_effects(pool[groups], len(rows), seen.outcomes)
    # No default is no proof of no risk: such a pool takes Jeffreys' mean, unless a riskier one's rate is lower.
    rates = np.where(defaults > 0, defaults / rows, 0.5 / (rows / effects + 1))
    rates = np.minimum.accumulate(rates[::-1])[::-1]
    if seen.inferred is None:
        return rates[pool], *jeffreys_interval((defaults / effects)[pool], (rows / effects)[pool])
    rows, defaults = seen.real.effective_counts(pool[groups][~seen.inferred], len(rows))
    low, high = jeffreys_interval(defaults, rows)  # which the assumed part of a rate may lie outside
    return rates[pool], np.minimum(low, rates)[pool], np.maximum(high, rates)[pool]


def _curve(scores: Floats, outcomes: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Knots and their log-odds, from a logistic regression on ramps between the knots, with no falling ramp.

    More defaults earn more knots.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    total = weights.sum()
    rate = np.average(outcomes, weights=weights)
    stretches = int(np.clip(np.sqrt(total * min(rate, 1 - rate) / DEFAULTS_A_STRETCH) * 2, 2, MAX_STRETCHES))
    knots = even_knots(scores, outcomes, weights, stretches)
    # Rows are pooled in 100 cells a stretch, which makes the fit independent of their number.
    cell = np.rint(np.interp(scores, knots, np.arange(len(knots))) * 100).astype(int)
    rows = np.bincount(cell, weights)
    defaults = np.bincount(cell, weights * outcomes)
    ramps = (np.arange(len(rows))[:, None] / 100 - np.arange(-1, len(knots) - 1)).clip(0, 1)
    ramps[:, 1:] -= rows @ ramps[:, 1:] / total

    def deviance(steps: Floats) -> tuple[float, Floats]:
        log_odds = ramps @ steps
        rises = np.append(0, steps[1:])
        prior = 0.05  # keeps the rises finite when the classes do not overlap
        value = rows @ np.logaddexp(0, log_odds) - defaults @ log_odds + prior * rises @ rises / 2
        return value / total, ((rows * expit(log_odds) - defaults) @ ramps + prior * rises) / total

    start = np.append(_logit(np.array(rate)), np.full(len(knots) - 1, LEAST_RISE))
    bounds = [(None, None)] + [(LEAST_RISE, None)] * (len(knots) - 1)
    steps = minimize(
        deviance, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-14, "gtol": 1e-9}
    ).x
    return knots, ramps[0] @ steps + np.append(0, np.cumsum(steps[1:]))
