"""A column of categories as features: one weight of evidence, or an indicator for each level."""

from functools import cached_property
from typing import Literal

import numpy as np

from svmscore.arrays import Floats, Indices, Mask
from svmscore.config.schema import Features
from svmscore.record import Record
from svmscore.tables.columns import MISSING_LEVEL, Levels

SMOOTHING_ROWS = 20


class CategoryFeature(Record):
    """A row falls in a slot: one for each of `levels`, then one for all `rare` levels, then one for unseen ones."""

    kind: Literal["category"] = "category"
    column: str
    levels: list[str]
    rare: list[str]
    evidence: list[float] | None  # for each slot but the unseen, whose evidence is 0; None if one-hot
    usual: dict[str, float]

    @classmethod
    def learn(
        cls, column: str, values: Levels, outcomes: Floats, weights: Floats, settings: Features, regression: bool
    ) -> "CategoryFeature":
        mass, total = values.mass(weights), weights.sum()
        levels = common_levels(mass)
        rare = sorted(set(mass) - set(levels))
        # Levels seen once estimate how often a new row brings a new level (Good and Turing).
        seen_once = sum(weight for weight in mass.values() if weight <= 1)
        usual = {"blank": mass.get(MISSING_LEVEL, 0.0) / total, "unseen": seen_once / total}
        feature = cls(column=column, levels=levels, rare=rare, evidence=None, usual=usual)
        if settings.categories == "onehot":
            return feature
        slots, base = feature.slots(values), np.average(outcomes, weights=weights)
        rows, sums = (np.bincount(slots, each, len(levels) + 1) for each in (weights, weights * outcomes))
        means = (sums + SMOOTHING_ROWS * base) / (rows + SMOOTHING_ROWS)
        evidence = means - base if regression else np.log(means / (1 - means) * (1 - base) / base)
        return feature.model_copy(update={"evidence": evidence.tolist()})

    @property
    def width(self) -> int:
        return 1 if self.evidence else len(self.levels) + bool(self.rare)

    @property
    def ramp_count(self) -> int:
        return 0

    @cached_property
    def _slot_of(self) -> dict[str, int]:
        return dict.fromkeys(self.rare, len(self.levels)) | {name: slot for slot, name in enumerate(self.levels)}

    def slots(self, values: Levels) -> Indices:
        unseen = len(self.levels) + 1
        return np.array([self._slot_of.get(name, unseen) for name in values.names], int)[values.codes]

    def encode(self, values: Levels, out: Floats, ramps: Floats) -> None:
        slots = self.slots(values)
        out[:] = np.append(self.evidence, 0.0)[slots] if self.evidence else slots == np.arange(self.width)[:, None]

    def conditions(self, values: Levels) -> dict[str, Mask]:
        blank = values.isin([MISSING_LEVEL])
        return {"blank": blank, "unseen": (self.slots(values) > len(self.levels)) & ~blank}


def common_levels(mass: dict[str, float]) -> list[str]:
    """Levels with at least sqrt(rows) / 2 rows. So few levels are left that they can't memorise the labels."""
    least = np.sqrt(sum(mass.values())) / 2
    return [name for name, weight in mass.items() if weight >= least]
