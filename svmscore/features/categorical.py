"""A column of categories as features: one weight of evidence, or an indicator for each level."""

from functools import cached_property
from typing import Literal

import numpy as np

from svmscore.config.schema import Features
from svmscore.config.tasks import Task
from svmscore.core.arrays import Floats
from svmscore.features.rules import common_levels
from svmscore.features.summary import CategoryColumn
from svmscore.features.terms import Term
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.values import Column, Levels

SMOOTHING_ROWS = 20


class CategoryFeature(CategoryColumn):
    """A category's features in a model without shapes: its weight of evidence, or an indicator for each level."""

    kind: Literal["category"] = "category"
    evidence: list[float] | None  # for each level, and then for the rare ones; None if one-hot
    pools_unseen: bool  # whether any other level counts as rare; if not, its evidence is 0

    @classmethod
    def learn(
        cls, column: str, values: Levels, outcomes: Floats, weights: Floats, settings: Features, task: Task
    ) -> "CategoryFeature":
        """Learn the common levels from the training rows and, unless it is one-hot, the smoothed evidence of each."""
        mass = values.mass(weights)
        summary = cls.summarise(column, mass, common_levels(mass), weights.sum())
        feature = cls(**dict(summary), evidence=None, pools_unseen=len(summary.levels) < len(mass))
        if settings.categories == "onehot":
            return feature
        slots = np.minimum(feature.slots(values), len(feature.levels))
        count = len(feature.levels) + 1
        rows = np.bincount(slots, weights, count)
        sums = np.bincount(slots, weights * outcomes, count)
        base = float(np.average(outcomes, weights=weights))
        evidence = task.evidence((sums + SMOOTHING_ROWS * base) / (rows + SMOOTHING_ROWS), base)
        return feature.model_copy(update={"evidence": evidence.tolist()})

    @cached_property
    def terms(self) -> list[Term]:
        return [Term(self.column, "evidence" if self.evidence else "level")] * len(self._tables)

    @cached_property
    def _tables(self) -> Floats:
        """Each term's value in each slot, terms x slots."""
        pooled = np.array([self.evidence]) if self.evidence else np.eye(len(self.levels) + 1)
        if not (self.evidence or self.rare or self.pools_unseen):
            pooled = pooled[:-1]
        return np.column_stack([pooled, pooled[:, -1] * self.pools_unseen])

    def encode(self, values: Column, out: list[Floats]) -> None:
        """Write the terms of these values into `out`, which has a row for each term."""
        slots = self.slots(values)
        for table, row in zip(self._tables, out, strict=True):
            row[:] = table[slots]

    def to_expression(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """An expression for each term."""
        return [self.lookup(source, table) for table in self._tables]
