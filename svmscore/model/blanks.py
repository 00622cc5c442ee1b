"""What leaving a column blank would do for the declined."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE, DECLINE
from svmscore.reading.columns.values import MISSING_LEVEL, Levels


@dataclass(frozen=True)
class BlankTally:
    """The weight of the declined, and of those among them whom a blank would get approved. Tallies add up."""

    declined: float
    helped: dict[str, float]  # by column: those who would be approved if it alone were blank

    @classmethod
    def of(cls, model: RiskModel, rows: Assessed, weights: Floats, names: list[str]) -> "BlankTally":
        """Tally some rows, by deciding the declined again with each named column blank in turn."""
        declined = np.flatnonzero(model.decide(rows) == DECLINE)
        rows = rows[declined]
        weights = weights[declined]
        x = model.score.encoder.transform(rows.columns)
        helped = {}
        for name in names:
            blank = Levels(np.zeros(len(rows), int), [MISSING_LEVEL])
            values = blank if isinstance(rows.columns[name], Levels) else np.full(len(rows), np.nan)
            is_approved = model.decide(model.reassess(rows, x, name, values)) == APPROVE
            helped[name] = float(weights @ is_approved)
        return cls(float(weights.sum()), helped)

    def __add__(self, other: "BlankTally") -> "BlankTally":
        helped = {name: weight + self.helped.get(name, 0) for name, weight in other.helped.items()}
        return BlankTally(self.declined + other.declined, helped)

    @property
    def shares(self) -> dict[str, float | None]:
        """For each column, the share of the declined whom its blank would help; None if nobody was declined."""
        return {name: weight / self.declined if self.declined else None for name, weight in self.helped.items()}
