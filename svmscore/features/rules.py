"""What the modeller says of each column: its direction, cuts, merged levels and blanks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from svmscore.config.schema import BlankRule, Direction, Features, Settings
from svmscore.features.summary import FEWEST_TO_LEARN
from svmscore.formulas.blanks import blank_rule
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import MISSING_LEVEL
from svmscore.reading.files.names import find_column, named

MOST_LEVELS = 60


@dataclass(frozen=True)
class ColumnRules:
    column: str
    special: list[float] = field(default_factory=list)
    direction: Direction | None = None  # None: as the training rows show
    turn: float | None = None  # of a valley or a peak
    cuts: list[float] = field(default_factory=list)
    merged: dict[str, list[str]] = field(default_factory=dict)  # the levels under each name
    order: list[str] = field(default_factory=list)  # safest first
    blanks: BlankRule = "learned"
    kept: bool = False
    is_derived: bool = False
    has_shape: bool = True

    @classmethod
    def of(cls, column: str, settings: Settings) -> "ColumnRules":
        features = settings.features
        direction, turn = _direction_and_turn(column, features)
        if direction is None and features.other_directions == "free":
            direction = "free"
        merged = named(column, features.merge) or {}
        return cls(
            column=column,
            special=special_codes(settings.data, column),
            direction=direction,
            turn=turn,
            cuts=named(column, features.cuts) or [],
            merged={name: list(map(level_name, levels)) for name, levels in merged.items()},
            order=list(map(level_name, named(column, features.order) or [])),
            blanks=blank_rule(column, features),
            kept=find_column(column, features.keep) is not None,
            is_derived=column in settings.data.derive,
            has_shape=settings.traits.has_shapes,
        )

    def group_of(self, level: str) -> list[str]:
        """The levels that share its value. A group's name stands for the group."""
        for name, levels in self.merged.items():
            if level in levels or level == level_name(name):
                return levels
        return [level]

    def groups_with_a_value(self, rows: Mapping[str, float]) -> dict[str, list[str]]:
        """By name, from each level's rows: the modeller's own, and each of the largest other levels alone."""
        if not self.has_shape:
            return {level: [level] for level in common_levels(rows)}
        names = {tuple(levels): name for name, levels in self.merged.items()}
        if self.order:
            groups = list(map(self.group_of, self.order))
        else:
            taken = {level for group in self.merged.values() for level in group}
            if self.blanks != "learned":
                taken.add(MISSING_LEVEL)
            largest = sorted((level for level in rows if level not in taken), key=lambda level: -rows[level])
            alone = [[level] for level in largest[:MOST_LEVELS] if rows[level] >= FEWEST_TO_LEARN]
            groups = sorted([*self.merged.values(), *alone])
        return {names.get(tuple(group), group[0]): group for group in groups}


def _direction_and_turn(column: str, features: Features) -> tuple[Direction | None, float | None]:
    given = named(column, features.directions)
    if isinstance(given, dict):
        return next(iter(given.items()))
    return given, None


def common_levels(mass: Mapping[str, float]) -> list[str]:
    """Levels with at least sqrt(rows) / 2 rows. So few levels are left that they can't memorise the labels."""
    least = math.sqrt(sum(mass.values())) / 2
    return [name for name, weight in mass.items() if weight >= least]
