"""Rows as a model has judged them."""

from dataclasses import dataclass

from svmscore.arrays import Floats, Indices
from svmscore.columns.values import Columns
from svmscore.model.feed import Conditions


@dataclass(frozen=True)
class Assessed:
    columns: Columns
    scores: Floats
    conditions: Conditions

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Indices) -> "Assessed":
        conditions = {key: own for key, mask in self.conditions.items() if (own := mask[rows]).any()}
        return Assessed({name: values[rows] for name, values in self.columns.items()}, self.scores[rows], conditions)
