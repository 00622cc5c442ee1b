"""Checks for rules and offers that are sound formulas, but can't be what was meant."""

import math
import re
from collections.abc import Iterable

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, listed, quoted
from svmscore.formulas.tree import GRADE, Node
from svmscore.reading.columns.cells import matching_level
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.files.names import loose

MOST_DOUBLINGS = 20  # of the odds from even, which is a million to one
_SCORED_COLUMNS = re.compile(
    r"file|row|score|group|prediction|pd|group pd|points|grade|decision|rule|flags|model id|expected loss"
    r"|reason( code| text)? \d"
)


def require_new_names(offers: Iterable[str], columns: Iterable[str]) -> None:
    """Refuse an offer that is named like a column, another offer, or a column of the scored file."""
    names = set(map(loose, columns))
    for name in offers:
        if loose(name) in names or _SCORED_COLUMNS.fullmatch(loose(name)):
            raise InputError(
                f"policy.offers.{name}: there is already a column of that name.\n"
                f"Choose another, such as {quoted(f'offered_{name}')}."
            )
        names.add(loose(name))


def require_possible_outputs(reader: str, tree: Node, settings: Settings) -> None:
    """Refuse a formula that compares one of the model's outputs with a value that it can't have.

    Such a comparison would be true of everyone, or of no one. `reader` is what the message calls the formula.
    """
    groups = settings.groups
    grades = list(groups.scale or ())
    for level in (level for node in tree.walk() if node.column == GRADE for level in node.levels):
        if not matching_level(level, list(map(level_name, grades))):
            raise InputError(f"{reader} looks for a grade {quoted(level)}.\nThe grades are {listed(grades, 30)}.")

    for output, limit in tree.output_limits():
        if output != "model.points" and (remedy := _why_impossible(output, limit, settings)):
            raise InputError(f"{reader} compares {output} with {limit:g}, which it can't be.\n{remedy}")


def require_possible_limits(settings: Settings) -> None:
    """Refuse a policy's cut-off in score or points that would have everyone on one side of it."""
    outputs = {"max_score": "model.score", "min_points": "model.points", "refer_points": "model.points"}
    for key, output in outputs.items():
        limit = getattr(settings.policy, key)
        if limit is not None and (remedy := _why_impossible(output, limit, settings)):
            raise InputError(f"policy.{key} can't be {limit:g}, as everyone would be on one side of it.\n{remedy}")


def _why_impossible(output: str, value: float, settings: Settings) -> str | None:
    """The remedy, if an output can't have this value; None if it can."""
    groups = settings.groups
    count = len(groups.scale or ()) or (len(groups.cuts) + 1 if groups.cuts else groups.count)
    points = settings.points
    even = points.base - points.pdo * math.log2(points.odds)
    reach = MOST_DOUBLINGS * points.pdo
    ranges = {
        "model.pd": (0, 1, "A PD is a share: write 8% as 0.08."),
        "model.score": (-100, 100, "A score is near -1. For the points, write model.points or policy.min_points."),
        "model.points": (
            even - reach,
            even + 2 * reach,
            f"Points are near {points.base:g}. A PD goes in policy.max_pd.",
        ),
        "model.group": (0, count + 1, f"The groups run from 1 to {count}."),
    }
    low, high, remedy = ranges.get(output, (value, value, ""))
    return None if low <= value <= high else remedy
