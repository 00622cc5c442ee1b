"""Rows as a model has judged them."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.formulas.tree import FALSE
from svmscore.model.flags import Conditions
from svmscore.reading.columns.values import Columns


@dataclass(frozen=True)
class Assessed:
    """Some rows with all that a decision needs: their columns, scores, odd values and the results of the rules."""

    columns: Columns  # raw and derived
    scores: Floats
    conditions: Conditions
    rule_results: Floats  # the policy's tests x rows

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def ruled_out(self) -> Mask:
        """Which rows a rule or a blank offer declines or refers, wherever the policy's limit is."""
        return np.any(self.rule_results > FALSE, axis=0)

    def __getitem__(self, rows: Indices) -> "Assessed":
        conditions: Conditions = {}
        for key, mask in self.conditions.items():
            kept = mask[rows]
            if kept.any():
                conditions[key] = kept
        return Assessed(
            {name: values[rows] for name, values in self.columns.items()},
            self.scores[rows],
            conditions,
            self.rule_results[:, rows],
        )
