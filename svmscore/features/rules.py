"""What the modeller says of each column: its direction, cuts, merged levels and blanks."""

from dataclasses import dataclass, field

from svmscore.columns.cells import special_codes
from svmscore.columns.spelling import level_name
from svmscore.config.schema import BlankRule, Direction, Features, Settings
from svmscore.files.names import find_column, named
from svmscore.formulas.blanks import blank_rule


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
        )

    def group_of(self, level: str) -> list[str]:
        """The levels that share its value. A group's name stands for the group."""
        for name, levels in self.merged.items():
            if level in levels or level == level_name(name):
                return levels
        return [level]


def _direction_and_turn(column: str, features: Features) -> tuple[Direction | None, float | None]:
    given = named(column, features.directions)
    if isinstance(given, dict):
        return next(iter(given.items()))
    return given, None
