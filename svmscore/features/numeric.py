"""A column of numbers as features: its value, then indicators for missing and for each special code."""

from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from svmscore.config.schema import Features
from svmscore.core.arrays import Floats, quantiles, running_positions
from svmscore.core.errors import InputError, quoted
from svmscore.features.summary import FEWEST_TO_LEARN, NumberColumn
from svmscore.features.terms import Term
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.values import Column

RANK_CLIP = 0.001
RANK_KNOTS = 41
LEAST_GAP = 1e-300  # a slope across a narrower one overflows
INDICATOR_FROM = 0.01  # share of blanks
TAIL_KNOTS = (0.002, 0.02, 0.95, 0.98, 0.998)


class NumberFeature(NumberColumn):
    """A number's features in a model without shapes: its value or its rank, its indicators, and any ramps."""

    kind: Literal["number"] = "number"
    knots: list[float]  # the rank table; empty if the value is used as it is
    normals: list[float]
    indicated: list[float]  # the special codes that training had
    flags_missing: bool
    ramp_knots: list[float]  # on the scale of `value`

    @classmethod
    def learn(
        cls, column: str, values: Floats, weights: Floats, special: list[float], settings: Features
    ) -> "NumberFeature":
        """Learn the rank table, the indicators and the ramps from the training rows."""
        summary, distinct, mass = cls.summarise(column, values, weights, special)
        knots = np.empty(0)
        normals = np.empty(0)
        if settings.numeric in ("auto", "rank"):
            knots, normals = rank_table(distinct, mass, np.cumsum(mass))
        require_spaced(column, knots)
        ramp_knots = _ramp_knots(np.interp(distinct, knots, normals) if len(knots) else distinct, mass, settings.ramps)
        flags_missing = summary.usual["blank"] > INDICATOR_FROM
        unlearned = [code_text(code) for code in special if weights[values == code].sum() < FEWEST_TO_LEARN]
        summary = summary.model_copy(update={"unlearned": unlearned if flags_missing else ["blank", *unlearned]})
        return cls(
            **dict(summary),
            knots=knots.tolist(),
            normals=normals.tolist(),
            indicated=np.unique(values[np.isin(values, special)]).tolist(),
            flags_missing=flags_missing,
            ramp_knots=ramp_knots.tolist(),
        )

    @cached_property
    def terms(self) -> list[Term]:
        terms = [Term(self.column, "value")]
        if self.flags_missing:
            terms.append(Term(self.column, "blank"))
        terms += [Term(self.column, "special") for _ in self.indicated]
        return terms + [Term(self.column, "ramp") for _ in pairwise(self.ramp_knots)]

    @property
    def bends(self) -> list[float]:
        ramps = np.interp(self.ramp_knots, self.normals, self.knots).tolist() if self.knots else self.ramp_knots
        return [*self.knots, *ramps]

    @property
    def fill(self) -> float:
        """The value of a blank or a special code."""
        return float(np.interp(self.median, self.knots, self.normals)) if self.knots else self.median

    def encode(self, values: Column, out: list[Floats]) -> None:
        """Write the terms of these values into `out`, which has a row for each term."""
        values = np.asarray(values)
        blank = np.isnan(values)
        filled = np.where(blank | np.isin(values, self.special) if self.special else blank, self.median, values)
        out[0][:] = np.interp(filled, self.knots, self.normals) if self.knots else filled
        indicators = [blank] if self.flags_missing else []
        indicators += [values == code for code in self.indicated]
        for row, holds in zip(out[1:], indicators, strict=False):
            row[:] = holds
        for ramp, (start, end) in zip(out[1 + len(indicators) :], pairwise(self.ramp_knots), strict=True):
            np.clip((out[0] - start) / (end - start), 0, 1, out=ramp)

    def to_expression(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """An expression for each term. A ramp refers to the first term, by the name `first`."""
        absent: list[tuple[ex.Condition, ex.Expression]] = [(ex.IsBlank(source), self.fill)]
        if self.special:
            absent.append((ex.Among(source, self.special), self.fill))
        blank_flags = [ex.Case([(ex.IsBlank(source), 1.0)], 0.0)] if self.flags_missing else []
        return [
            ex.Case(absent, ex.Interpolate(source, self.knots, self.normals) if self.knots else source),
            *blank_flags,
            *(ex.indicator(source, ex.Among(source, [code])) for code in self.indicated),
            *(
                ex.rescaled(ex.Clamp(first, start, end), start, 1 / (end - start))
                for start, end in pairwise(self.ramp_knots)
            ),
        ]


def rank_table(distinct: Floats, mass: Floats, running: Floats) -> tuple[Floats, Floats]:
    """A number's rank table: values at even steps of the normal scale, and the normal quantile of each one's mid-rank.

    `mass` is the weight on each of the `distinct` values, and `running` is its cumulative sum.
    """
    from scipy.special import ndtr, ndtri

    chosen = np.arange(min(len(distinct), RANK_KNOTS))
    if len(distinct) > RANK_KNOTS:
        steps = running_positions(running, ndtr(np.linspace(ndtri(RANK_CLIP), -ndtri(RANK_CLIP), RANK_KNOTS)))
        # The rank jumps at a much-repeated value, so its neighbours are knots too.
        ties = np.flatnonzero(mass > max(0.02 * mass.sum(), mass.min()))
        chosen = np.unique(np.concatenate([steps, ties - 1, ties, ties + 1]).clip(0, len(distinct) - 1))
    mid_ranks = (running[chosen] - mass[chosen] / 2) / mass.sum()
    return distinct[chosen], ndtri(mid_ranks.clip(RANK_CLIP, 1 - RANK_CLIP))


def require_spaced(column: str, knots: Floats) -> None:
    """Refuse a column whose knots are too close together to compute a slope between them.

    One such gap does no harm, as it lies between a value and its nearest neighbour.
    """
    if np.count_nonzero(np.diff(knots) < LEAST_GAP) > 1:
        raise InputError(
            f"column {quoted(column)} holds numbers that differ by under {LEAST_GAP:g}, too little to compute with.\n"
            "Rescale it, or list it in data.drop."
        )


def _ramp_knots(values: Floats, mass: Floats, steps: int) -> Floats:
    if not steps:
        return np.empty(0)
    knots = np.unique(quantiles(values, mass, np.concatenate([np.arange(1, steps) / steps, TAIL_KNOTS])))
    return knots if len(knots) > 2 else np.empty(0)  # one ramp would only repeat the value
