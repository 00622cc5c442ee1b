"""A column of categories as features: one weight of evidence, or an indicator for each level."""

from functools import cached_property
from typing import Literal

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats
from svmscore.columns.values import Column, Levels
from svmscore.config.schema import Features
from svmscore.features.summary import CategoryColumn
from svmscore.features.terms import Term
from svmscore.tasks import Task

SMOOTHING_ROWS = 20


class CategoryFeature(CategoryColumn):
    kind: Literal["category"] = "category"
    evidence: list[float] | None  # for each slot but the unseen, whose evidence is 0; None if one-hot

    @classmethod
    def learn(
        cls, column: str, values: Levels, outcomes: Floats, weights: Floats, settings: Features, task: Task
    ) -> "CategoryFeature":
        mass = values.mass(weights)
        feature = cls(**dict(cls.summarise(column, mass, common_levels(mass), weights.sum())), evidence=None)
        if settings.categories == "onehot":
            return feature
        slots = feature.slots(values)
        count = len(feature.levels) + 1
        rows = np.bincount(slots, weights, count)
        sums = np.bincount(slots, weights * outcomes, count)
        evidence = smoothed_evidence(rows, sums, np.average(outcomes, weights=weights), task)
        return feature.model_copy(update={"evidence": evidence.tolist()})

    @cached_property
    def terms(self) -> list[Term]:
        return (
            [Term(self.column, "evidence")] if self.evidence else [Term(self.column, "level")] * len(self.slot_levels)
        )

    def encode(self, values: Column, out: list[Floats]) -> None:
        """Fills a row for each term."""
        slots = self.slots(values)
        for slot, row in enumerate(out):
            row[:] = np.append(self.evidence, 0.0)[slots] if self.evidence else slots == slot

    def describe(self, source: ex.Ref, first: ex.Ref) -> list[ex.Expression]:
        """An expression for each term."""
        slots = np.arange(len(self.levels) + 2)
        tables = (
            [np.append(self.evidence, 0.0)] if self.evidence else [slots == each for each in range(len(self.terms))]
        )
        return [self.lookup(source, table) for table in tables]


def common_levels(mass: dict[str, float]) -> list[str]:
    """Levels with at least sqrt(rows) / 2 rows. So few levels are left that they can't memorise the labels."""
    least = np.sqrt(sum(mass.values())) / 2
    return [name for name, weight in mass.items() if weight >= least]


def smoothed_evidence(rows: Floats, sums: Floats, base: float, task: Task) -> Floats:
    """From each bin's rows and the sum of their outcomes, and the mean outcome of all."""
    return task.evidence((sums + SMOOTHING_ROWS * base) / (rows + SMOOTHING_ROWS), base)
