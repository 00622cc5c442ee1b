"""Why a score is what it is: each column's contribution, measured from a reference borrower."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask, blocks, mean_and_sd
from svmscore.core.records import Record
from svmscore.features.encoder import Encoder
from svmscore.features.summary import NumberColumn
from svmscore.formulas import expressions as ex
from svmscore.model.score_function import BLOCK_ROWS, Polynomial, ScoreFunction
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Columns, column_of

MAX_REASONS = 4
SUMMARY_ROWS = 20_000
STRONGEST = 10
MOST_PAIRS = 100
AS_GOOD = 1e-9  # a shape this near its best is at its best


class Interaction(Record):
    """A pair of columns whose product is a part of the score."""

    first: str
    second: str
    strength: float  # the standard deviation of the pair's own part of the score


class Explanation(Record):
    """What is saved to explain a model: its reference borrower's features, and which columns and pairs matter."""

    reference: list[float]
    importance: dict[str, float]  # mean absolute contribution over the training rows, largest first
    interactions: list[Interaction]
    interaction_share: float | None = None  # in a shaped model, the products' variance over the score's


def contributions(encoder: Encoder, decision: Polynomial, reference: Floats, x: Floats) -> Floats:
    """Each column's share of each row's score, less the reference borrower's: columns x rows.

    `x` is features x rows. A column's indicators, levels and ramps add up under its own name.
    """
    by_column = np.zeros((len(encoder.columns), x.shape[1]))
    for owner, share in zip(encoder.owners, decision.shapley(x, reference), strict=True):
        by_column[owner] += share
    return by_column


def mean_contributions(
    encoder: Encoder, decision: Polynomial, explanation: Explanation, x: Floats, weights: Floats
) -> Floats:
    """Each column's weighted mean contribution over the rows of `x`, which is features x rows."""
    reference = np.array(explanation.reference)
    sums = (
        contributions(encoder, decision, reference, x[:, rows]) @ weights[rows]
        for rows in blocks(len(weights), BLOCK_ROWS)
    )
    return reduce(np.add, sums) / weights.sum()


def best_terms(encoder: Encoder) -> list[float]:
    """For each shape, the term at which it is as good as any value that a borrower can state."""
    pairs = zip(encoder.shapes, encoder.centres, strict=False)
    return [min(shape.ordinary_heights, default=shape.span[0]) - centre + AS_GOOD for shape, centre in pairs]


def citable(encoder: Encoder, by_column: Floats, x: Floats, columns: Columns) -> Floats:
    """The contributions that can be reasons: columns x rows.

    A column is passed over, and so has 0, where it is at its best or is a neutral blank.
    """
    parts = by_column.copy()
    for part, shape, term, best in zip(parts, encoder.shapes, x, best_terms(encoder), strict=False):
        part[term <= best] = 0
        if shape.blanks == "neutral":
            part[shape.withheld(columns[shape.column])] = 0
    return parts


def citable_expression(
    encoder: Encoder, by_column: list[ex.Expression], x: list[ex.Ref], sources: list[ex.Ref]
) -> list[ex.Expression]:
    """The same computation as `citable`, as data for the exports."""
    parts = list(by_column)
    for position, (shape, best) in enumerate(zip(encoder.shapes, best_terms(encoder), strict=True)):
        passed_over: list[ex.Condition] = [ex.Compare(x[position], "<=", best)]
        if shape.blanks == "neutral":
            passed_over.append(shape.withheld_expression(sources[position]))
        parts[position] = ex.Case([(condition, 0.0) for condition in passed_over], parts[position])
    return parts


def top_reasons(by_column: Floats, count: int) -> Indices:
    """The columns that raise each score most: `count` x rows, with -1 where fewer than `count` raise it."""
    remaining = by_column.copy()
    rows = np.arange(by_column.shape[1])
    reasons = np.empty((count, len(rows)), int)
    for rank in range(count):
        largest = remaining.argmax(axis=0)
        reasons[rank] = np.where(remaining[largest, rows] > 0, largest, -1)
        remaining[largest, rows] = 0
    return reasons


def top_reasons_expression(
    prefix: str, parts: Sequence[ex.Expression], count: int
) -> tuple[list[ex.Stage], list[ex.Ref]]:
    """The same ranking as `top_reasons`, as data for the exports.

    It returns the stages; and for each rank, the position from 1 of the part that has it, or 0 where none does.
    """
    stages = list[ex.Stage]()
    chosen = list[ex.Ref]()
    for rank in range(1, count + 1):
        left = {f"{prefix}{rank}_{place}": part for place, part in enumerate(parts, 1)}
        largest = ex.Ref(f"{prefix}{rank}_largest")
        refs = list(enumerate(map(ex.Ref, left), 1))
        first = [(ex.Compare(largest, "<=", 0), 0), *((ex.Compare(ref, ">=", largest), place) for place, ref in refs)]
        chosen.append(ex.Ref(f"{prefix}{rank}"))
        stages += [
            (f"parts_{rank}", left),
            (f"largest_{rank}", {largest.name: ex.Greatest([0.0, *map(ex.Ref, left)])}),
            (f"reason_{rank}", {chosen[-1].name: ex.Case(first, 0)}),
        ]
        parts = [ex.Case([(ex.Among(chosen[-1], [place]), 0.0)], ref) for place, ref in refs]
    return stages, chosen


def explain_model(
    encoder: Encoder, decision: Polynomial, x: Floats, weights: Floats, reference_weights: Floats
) -> Explanation:
    """Work out a model's `Explanation` from its training rows, `x`, which is features x rows.

    The reference borrower is their mean under `reference_weights`. The rest uses an even sample, if they are many.
    """
    reference = x @ reference_weights / reference_weights.sum()
    stride = max(1, len(weights) // SUMMARY_ROWS)
    x = np.ascontiguousarray(x[:, ::stride])
    shares = weights[::stride] / weights[::stride].sum()
    importance = np.abs(contributions(encoder, decision, reference, x)) @ shares
    scores = decision.scores(x)
    score_sd = mean_and_sd(scores, shares)[1]
    products_sd = mean_and_sd(scores - np.array(decision.linear) @ x, shares)[1]
    return Explanation(
        interaction_share=round((products_sd / score_sd) ** 2, 12) if encoder.shapes and score_sd else None,
        reference=reference.tolist(),
        importance={encoder.names[column]: importance[column] for column in np.argsort(-importance, kind="stable")},
        interactions=_interactions(encoder, decision.coupling, x - reference[:, None], shares),
    )


def _interactions(encoder: Encoder, coupling: Floats, offsets: Floats, shares: Floats) -> list[Interaction]:
    """The strongest pairs of columns. Only those that a rough bound ranks highest are measured.

    `offsets` is features x rows, less the reference borrower's features.
    """
    terms = [np.flatnonzero(encoder.owners == owner) for owner in range(len(encoder.columns))]
    spreads = np.sqrt(offsets**2 @ shares)
    reach = np.abs(coupling) * np.outer(spreads, spreads)
    by_column = np.array([reach[column_terms].sum(axis=0) for column_terms in terms])
    by_pair = np.triu(np.array([by_column[:, column_terms].sum(axis=1) for column_terms in terms]), 1)
    likeliest = np.argsort(-by_pair, axis=None, kind="stable")[: min(MOST_PAIRS, np.count_nonzero(by_pair))]
    found = []
    for first, second in zip(*np.unravel_index(likeliest, by_pair.shape), strict=True):
        pair_coupling = coupling[np.ix_(terms[first], terms[second])]
        joint = (pair_coupling @ offsets[terms[second]] * offsets[terms[first]]).sum(axis=0)
        strength = float(np.sqrt(max(joint**2 @ shares - (joint @ shares) ** 2, 0)))
        found.append((strength, encoder.names[first], encoder.names[second]))
    strongest = sorted(found, reverse=True)[:STRONGEST]
    return [Interaction(first=first, second=second, strength=size) for size, first, second in strongest if size > 0]


@dataclass(frozen=True)
class Effects:
    """What each column alone does to the reference borrower's score."""

    encoder: Encoder
    decision: ScoreFunction
    reference: Floats  # terms x 1

    @classmethod
    def of(cls, encoder: Encoder, decision: ScoreFunction, explanation: Explanation | None) -> "Effects":
        """The effects in a model. If it has no explanation, the reference borrower's features are all 0."""
        reference = np.array(explanation.reference) if explanation else np.zeros(len(encoder.owners))
        return cls(encoder, decision, reference[:, None])

    def at(self, position: int, values: Column) -> Floats:
        """The change in the reference borrower's score when the column at this position takes each value."""
        x = np.repeat(self.reference, len(values), axis=1)
        terms = np.flatnonzero(self.encoder.owners == position)
        start = self.decision.scores(self.reference)
        return self.decision.moved(x, start, terms, self.encoder.part(position, values)) - start

    def cited(self, position: int, values: Column, lift: float = 0.0) -> Mask:
        """Whether a borrower with each value could be given this column as a reason."""
        raises = self.at(position, values) + lift > AS_GOOD
        if not self.encoder.shapes:
            return raises
        shape = self.encoder.shapes[position]
        raises &= self.encoder.part(position, values)[0] > best_terms(self.encoder)[position]
        return raises & ~shape.withheld(values) if shape.blanks == "neutral" else raises

    def least(self, position: int) -> float:
        """The effect of the best value that a borrower can state."""
        feature = self.encoder.columns[position]
        if isinstance(feature, NumberColumn):
            return float(self.at(position, self.grid(position)).min())
        levels = [level for level in feature.levels if level != MISSING_LEVEL]
        return float(self.at(position, column_of(levels or [MISSING_LEVEL])).min())

    def grid(self, position: int) -> Floats:
        """Values of a number, from its lowest to its highest, that show every bend."""
        feature = self.encoder.columns[position]
        assert isinstance(feature, NumberColumn)
        bends = np.unique(
            np.clip([feature.low, *feature.bends, feature.median, feature.high], feature.low, feature.high)
        )
        values = np.union1d(bends, np.linspace(bends[:-1], bends[1:], 9))
        return values[~np.isin(values, feature.special)] if len(values) > 1 else values

    def best_value(self, position: int) -> float:
        """The value of a number, among those of its `grid`, that gives the lowest score."""
        values = self.grid(position)
        return float(values[self.at(position, values).argmin()])
