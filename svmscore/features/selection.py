"""How far the columns say the same, by their weights of evidence; and the best few of them together."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices, mean_and_sd
from svmscore.core.threads import on_threads
from svmscore.features.bin_table import usual_table
from svmscore.features.tallies import Tallies
from svmscore.reading.columns.values import by_value
from svmscore.reading.files.names import find_column

CHANCE = 0.01  # a column with a lower p-value shows something
USEFUL_IV = 0.02  # and so may one whose information value is this much above chance's, as in a small book
FALSE_SHARE = 0.1  # of the columns taken from a wide file for their strength alone
COLLINEAR = 1e-3  # a column with less of its variance left repeats those chosen


@dataclass(frozen=True)
class Evidence:
    """Every column's weight of evidence, as far as choosing among the columns needs it."""

    names: list[str]
    by_row: Floats  # columns x rows, scaled so that the product of two columns' is their correlation
    with_outcome: Floats  # each column's correlation
    degrees: Indices
    rows: float
    variance: float  # of the outcome

    @classmethod
    def of(cls, tallies: Tallies, settings: Settings) -> "Evidence":
        """Work out every column's weight of evidence in its usual bins. In regression, the bins' means stand for it."""
        names = list(tallies.columns)
        root_shares = np.sqrt(tallies.weights / tallies.weights.sum())
        by_row = np.empty((len(names), len(root_shares)), np.float32)

        def fill(position: int) -> int:
            table = usual_table(tallies, names[position], settings)
            risk = -table.woe if settings.task_traits.weighs_classes else np.nan_to_num(table.rates)
            mean, sd = mean_and_sd(risk, np.array(table.rows))
            scaled = ((risk - mean) * (1 / sd if sd > 1e-12 * (abs(mean) + 1) else 0.0)).astype(np.float32)
            values = by_value(tallies.columns, names[position], lambda column: scaled.take(table.bins.place(column)))
            np.multiply(values, root_shares, out=by_row[position], casting="same_kind")
            return table.degrees

        degrees = np.array(on_threads(fill, range(len(names))))
        mean, sd = mean_and_sd(tallies.outcomes, tallies.weights)
        target = (tallies.outcomes - mean) * root_shares / (sd or 1)
        return cls(names, by_row, by_row @ target.astype(np.float32), degrees, float(tallies.weights.sum()), sd**2)

    def strength(self, names: list[str]) -> "Strength":
        """What just these columns say of the outcome, and of each other."""
        positions = [self.names.index(name) for name in names]
        correlations = (self.by_row[positions] @ self.by_row[positions].T).astype(float)
        return Strength(
            names, correlations, self.with_outcome[positions], self.degrees[positions], self.rows, self.variance
        )

    def best(self, count: int, kept: Sequence[str], only_gains: bool = False) -> list[str]:
        """The best `count` columns by forward selection, in the file's order. Those in `kept` are taken first.

        Each next column explains most of what those before it left. With `only_gains`, there may be fewer.
        """
        return self._named(self._forward(count, kept, only_gains) or [0])  # a fit needs a column, gain or not

    def best_of_wide_file(self, fewest: int, most: int, kept: Sequence[str]) -> list[str]:
        """The columns to fit from a wide file, in the file's order.

        Among many columns, forward selection soon picks those that only fit the noise. So it stops when no gain is
        beyond the luckiest column's, and the rest are those that are strongest alone. These may overlap, and then
        they average each other's noise away.
        """
        from scipy.special import chdtrc, chdtri

        degrees = np.maximum(self.degrees, 1)
        lucky_gains = chdtri(degrees, 1 / len(self.names)) / self.rows
        chosen = self._forward(most, kept, only_gains=True, least_gains=lucky_gains)
        explained = self.with_outcome.astype(float) ** 2
        p_values = chdtrc(degrees, self.rows * explained)
        # Benjamini and Hochberg's rule, which bounds the share of the sound-looking columns that are only lucky.
        rising = np.sort(p_values)
        passes = rising <= FALSE_SHARE * np.arange(1, len(rising) + 1) / len(rising)
        is_sound = p_values <= rising[passes].max(initial=-1)
        for position in np.lexsort((self.degrees / self.rows - explained, ~is_sound)).tolist():
            if len(chosen) >= (most if is_sound[position] else fewest):
                break
            if position not in chosen:
                chosen.append(position)
        return self._named(chosen)

    def _named(self, positions: list[int]) -> list[str]:
        return [self.names[position] for position in sorted(positions)]

    def _forward(self, count: int, kept: Sequence[str], only_gains: bool, least_gains: Floats | float = 0) -> list[int]:
        """The positions of the columns that forward selection takes, in the order in which it takes them."""
        with_outcome = self.with_outcome
        by_chance = self.degrees / self.rows
        first = [position for position, name in enumerate(self.names) if find_column(name, kept)]
        count = min(count, len(self.names))
        unexplained = np.ones(len(self.names))
        factors = np.zeros((count, len(self.names)))
        chosen: list[int] = []
        for step in range(count):  # a Cholesky factorisation of the correlations, pivoted on the gain
            explained = with_outcome**2 / np.maximum(unexplained, COLLINEAR)
            gains = explained - by_chance
            gains[(unexplained <= COLLINEAR) | (explained < least_gains)] = -1
            if only_gains:
                gains[with_outcome < 0] = -1
            gains[chosen] = -np.inf
            best = first[step] if step < len(first) else int(gains.argmax())
            if only_gains and step >= len(first) and gains[best] <= -1:
                break
            chosen.append(best)
            length = np.sqrt(max(unexplained[best], COLLINEAR))
            factors[step] = (self.by_row @ self.by_row[best] - factors[:step, best] @ factors[:step]) / length
            with_outcome = with_outcome - factors[step] * with_outcome[best] / length
            unexplained -= factors[step] ** 2
        return chosen


@dataclass(frozen=True)
class Strength:
    """What a few columns say of the outcome, and of each other."""

    names: list[str]
    correlations: Floats  # columns x columns
    with_outcome: Floats
    degrees: Indices
    rows: float
    variance: float

    def closest(self, name: str) -> tuple[str, float] | None:
        """The column that is most correlated with this one, and that correlation; None if no other is at all."""
        position = self.names.index(name)
        others = self.correlations[position].copy()
        others[position] = 0
        nearest = int(np.abs(others).argmax())
        return (self.names[nearest], round(float(others[nearest]), 4)) if others[nearest] else None

    def at_chance(self, names: list[str]) -> list[str]:
        """Those of `names` that show no more than chance would, either alone or beside the others."""
        from scipy.special import chdtrc

        positions = [self.names.index(name) for name in names]
        with_outcome = self.with_outcome[positions]
        inverse = np.linalg.inv(self.correlations[np.ix_(positions, positions)] + COLLINEAR * np.eye(len(positions)))
        beside = (inverse @ with_outcome) ** 2 / inverse.diagonal()
        explained = np.maximum(with_outcome**2, beside)
        degrees = np.maximum(self.degrees[positions], 1)
        could_be_chance = chdtrc(degrees, self.rows * explained) > CHANCE
        is_slight = explained - degrees / self.rows < USEFUL_IV * min(self.variance, 0.25)
        return list(itertools.compress(names, could_be_chance & is_slight))
