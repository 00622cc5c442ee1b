"""Rules and offers that are sound formulas, but can't be what was meant."""

import re
from collections.abc import Iterable

from svmscore.columns.cells import matching_level
from svmscore.columns.spelling import level_name
from svmscore.config.schema import Groups
from svmscore.errors import InputError, listed, quoted
from svmscore.files.names import loose
from svmscore.formulas.tree import GRADE, Node

_SCORED_COLUMNS = re.compile(
    r"file|row|score|group|prediction|pd|group pd|points|grade|decision|rule|flags|model id|reason( code| text)? \d"
)


def require_new_names(offers: Iterable[str], columns: Iterable[str]) -> None:
    names = set(map(loose, columns))
    for name in offers:
        if loose(name) in names or _SCORED_COLUMNS.fullmatch(loose(name)):
            raise InputError(
                f"policy.offers.{name}: there is already a column of that name.\n"
                f"Choose another, such as {quoted(f'offered_{name}')}."
            )
        names.add(loose(name))


def require_possible_outputs(reader: str, tree: Node, groups: Groups) -> None:
    """Any other comparison would be true of everyone, or of no one."""
    grades = list(groups.scale or ())
    for level in (level for node in tree.walk() if node.column == GRADE for level in node.levels):
        if not matching_level(level, list(map(level_name, grades))):
            raise InputError(f"{reader} looks for a grade {quoted(level)}.\nThe grades are {listed(grades, 30)}.")

    count = len(grades) or (len(groups.cuts) + 1 if groups.cuts else groups.count)
    ranges = {
        "model.pd": (0, 1, "A PD is a share: write 8% as 0.08."),
        "model.score": (-100, 100, "A score is near -1. For the points, write model.points."),
        "model.group": (0, count + 1, f"The groups run from 1 to {count}."),
    }
    for output, limit in tree.output_limits():
        low, high, remedy = ranges.get(output, (limit, limit, ""))
        if not low <= limit <= high:
            raise InputError(f"{reader} compares {output} with {limit:g}, which it can't be.\n{remedy}")
