"""What the modeller says of each column (its direction, cuts, merged levels and blanks), and its checks."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from svmscore.config.schema import BlankRule, Direction, Features, Settings
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError, listed, quoted, suggestion
from svmscore.features.summary import FEWEST_TO_LEARN
from svmscore.formulas.blanks import blank_rule
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import MISSING_LEVEL, Columns, Levels
from svmscore.reading.files.names import find_column, named

MOST_LEVELS = 60


@dataclass(frozen=True)
class ColumnRules:
    """All that the settings say about one column."""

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
        """The levels that share this level's value. A group's name stands for the group."""
        for name, levels in self.merged.items():
            if level in levels or level == level_name(name):
                return levels
        return [level]

    def groups_with_a_value(self, rows: Mapping[str, float]) -> dict[str, list[str]]:
        """The groups of levels that get a value of their own, by name, given the rows at each level.

        In a shape they are the modeller's own groups, and each of the largest other levels alone.
        """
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


def check_rules(columns: Columns, settings: Settings) -> None:
    """Refuse a `features` setting that does not fit the training columns, such as a cut outside the data."""
    features = settings.features
    for name in features.keep:
        if not find_column(name, list(columns)):
            raise InputError(
                f"features.keep names {quoted(name)}, which is not a predictor.\n"
                "`svmscore screen` says why it was left out. Mend that, or remove it from features.keep."
            )
    kept = {find_column(name, list(columns)) for name in features.keep}
    if settings.most_columns and len(kept) > settings.most_columns:
        raise InputError(
            f"features.keep names {listed(features.keep)}: more than features.max_columns, {settings.most_columns}.\n"
            "Raise features.max_columns."
        )
    mentioned = {find_column(name, list(columns)) for names in features.by_column.values() for name in names}
    for name in filter(mentioned.__contains__, columns):
        rules = ColumnRules.of(name, settings)
        values = columns[name]
        if isinstance(values, Levels):
            _check_category(rules, list(values.mass()))
        else:
            _check_number(rules, values[~np.isnan(values) & ~np.isin(values, rules.special)], settings.traits.is_table)


def _refuse(key: str, rules: ColumnRules, cause: str, remedy: str) -> NoReturn:
    raise InputError(f"features.{key}: column {quoted(rules.column)} {cause}.\n{remedy}")


def _check_number(rules: ColumnRules, ordinary: Floats, in_bins: bool) -> None:
    if rules.merged:
        _refuse(
            "merge", rules, "is a number, so it has no levels", "Use features.cuts, or list it in data.categorical."
        )
    if rules.cuts != sorted(set(rules.cuts)):
        _refuse("cuts", rules, "has cuts that do not rise", "List each once, from the lowest up.")
    low, high = ordinary.min(initial=np.inf), ordinary.max(initial=-np.inf)
    span = f"Its training values run from {low:.10g} to {high:.10g}."
    for cut in rules.cuts:
        # A bin holds its lower edge, so one that ends at the lowest value would be empty.
        if not low <= cut <= high or (in_bins and cut == low):
            _refuse("cuts", rules, f"has a cut at {cut:.10g}, which is outside its data", span)
    if rules.turn is not None and not low <= rules.turn <= high:
        _refuse("directions", rules, f"turns at {rules.turn:.10g}, which is outside its data", span)
    if rules.turn is not None and rules.cuts and rules.turn not in rules.cuts:
        cause = f"turns at {rules.turn:.10g}, which is not among its features.cuts"
        _refuse("directions", rules, cause, "Add that cut, or turn at one of them.")


def _check_category(rules: ColumnRules, levels: list[str]) -> None:
    if rules.direction not in (None, "free"):
        cause = f"is a category, so it has no {rules.direction} direction"
        _refuse("directions", rules, cause, "List its levels from safest to riskiest in features.order instead.")
    if rules.cuts:
        _refuse("cuts", rules, "is a category, so it has no cuts", "Group its levels in features.merge instead.")
    _check_merged(rules, levels)
    if rules.order:
        _check_order(rules, levels)


def _check_merged(rules: ColumnRules, levels: list[str]) -> None:
    members = [level for group in rules.merged.values() for level in group]
    for level, count in Counter(members).items():
        if count > 1:
            _refuse("merge", rules, f"has the level {quoted(level)} twice", "Put each level in one group.")
        if level == MISSING_LEVEL and (rules.order or rules.blanks != "learned"):
            cause = "has its blank in a group, but also a rule for blanks or an order"
            _refuse("merge", rules, cause, "Remove one of the two.")
        if level not in levels:
            _refuse("merge", rules, f"has no level {quoted(level)} in the training rows", suggestion(level, levels))
    for name, group in rules.merged.items():
        if level_name(name) in levels and level_name(name) not in group:
            cause = f"has a level {quoted(name)} that is not in the group of that name"
            _refuse("merge", rules, cause, "Add it to the group, or rename the group.")


def _check_order(rules: ColumnRules, levels: list[str]) -> None:
    if len(set(rules.order)) < len(rules.order) or MISSING_LEVEL in rules.order:
        raise InputError(
            f"features.order lists a level of {quoted(rules.column)} twice, or a blank one.\nList each level once."
        )
    groups = [group for group, _ in itertools.groupby(map(rules.group_of, rules.order))]
    for group in groups:
        if groups.count(group) > 1:
            cause = f"merges {listed(group)}, which are apart in features.order"
            _refuse("merge", rules, cause, "Merge only neighbours.")
    placed = {MISSING_LEVEL, *(level for group in groups for level in group)}
    if unplaced := [level for level in levels if level not in placed]:
        raise InputError(
            f"column {quoted(rules.column)} holds {listed(unplaced)}, which features.order does not place.\n"
            "List every level, or name those that mean missing in data.missing."
        )
