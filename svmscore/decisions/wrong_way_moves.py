"""How often a model's score moves the wrong way when one column alone moves a step."""

from dataclasses import dataclass, replace

import numpy as np

from svmscore.book.reading import keep_nothing, read_book
from svmscore.book.setup import ScoringSetup
from svmscore.config.schema import Direction
from svmscore.core.arrays import Floats, quantiles
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.core.progress import Progress
from svmscore.features.shapes import SIGNS, Shape, signs_at
from svmscore.features.summary import BlankSummary, ColumnSummary, NumberColumn
from svmscore.features.tallies import Tallies
from svmscore.features.trend import trend_of
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels, Sorted, SortedColumns
from svmscore.risk.observed import Observed

STEPS = 20  # a step is to the next of this many quantiles of the column in DATA
ROUNDING = 1e-12


@dataclass(frozen=True)
class WrongWayShare:
    """A column's direction, and the share of rows whose score goes against it when the column moves a step."""

    column: str
    direction: Direction
    against: float | None  # None where there is no direction to go against


def wrong_way_moves(setup: ScoringSetup, path: str, progress: Progress) -> tuple[list[WrongWayShare], list[Notice]]:
    """Move each column a step in every row of a file, and count the scores that go against its direction.

    A raw column moves with all that is derived from it. A derived one moves alone, as its proof has it.
    """
    model = setup.model
    book = read_book(setup, path, dict.fromkeys(model.inputs.columns.input_names, "the model"), keep_nothing)
    if not model.traits.has_shapes and not len(book.rows.known.scores):
        raise InputError(
            f"{book.source.name} has no outcomes. Without shapes, only outcomes can show which way is right.\n"
            f"Use a file with the column {quoted(setup.schema.target.name)}."
        )
    rows = book.assessed(setup)
    weights = book.rows.weights
    found = []
    x = model.score.encoder.transform(rows.columns)
    behind_score = {*model.score.encoder.names, *model.inputs.scored_inputs}
    for position, feature in enumerate(model.watched):
        name = feature.column
        if isinstance(feature, BlankSummary) or name not in behind_score:
            continue
        progress("moving each column", position, len(model.watched))
        values = rows.columns[name]
        is_source = name not in model.score.encoder.names
        direction = feature.direction if isinstance(feature, Shape) else _trend(feature, values, book.rows)
        if not SIGNS[direction] and not (is_source and isinstance(feature, NumberColumn)):
            found.append(WrongWayShare(name, direction, None))
            continue
        moved, step = _stepped(feature, values, weights)
        changed = (
            model.inputs.changes(rows.columns, name, moved) if name in model.inputs.scored_inputs else {name: moved}
        )
        rise = step * (
            model.score.decision.moved(x, rows.scores, *model.score.encoder.terms_for(changed, len(rows))) - rows.scores
        )
        if not SIGNS[direction]:  # nothing was promised of this source, so the way that most scores move stands in
            direction = "up" if weights @ np.sign(rise) >= 0 else "down"
        signs: Floats | int = SIGNS[direction]
        if isinstance(feature, Shape) and feature.turn is not None:  # a step across the turn may go either way
            before = signs_at(direction, feature.turn, np.asarray(values))
            after = signs_at(direction, feature.turn, np.asarray(moved))
            signs = np.where(before == after, before, 0)
        found.append(WrongWayShare(name, direction, book.rows.mean(signs * rise < -ROUNDING)))
    return found, book.notices


def _trend(feature: ColumnSummary, values: Column, rows: Observed) -> Direction:
    """The direction that the outcomes show along a column that has no shape. A category is free."""
    if not isinstance(feature, NumberColumn):
        return "free"
    by_value = replace(rows, scores=np.asarray(values))[feature.ordinary(values)].known
    tallies = Tallies(SortedColumns({}), by_value.outcomes, by_value.weights)
    tally = tallies.of_numbers(feature.column, Sorted.of(by_value.scores), [])
    return trend_of(tally, by_value.weights @ by_value.outcomes**2)


def _stepped(feature: ColumnSummary, values: Column, weights: Floats) -> tuple[Column, Floats]:
    """Each value one step up, or down from the top; and the step's sign, 0 for a blank or a special code."""
    if not isinstance(feature, NumberColumn):
        ordered = [level for level in feature.levels if level != MISSING_LEVEL]
        slots = feature.slots(values)
        step = np.where(slots < len(ordered) - 1, 1, np.where(slots == len(ordered) - 1, -1, 0))
        return Levels(np.where(step != 0, slots + step, 0), ordered), step
    numbers = np.asarray(values)
    ordinary = feature.ordinary(values)
    levels = np.linspace(0, 1, STEPS + 1)
    grid = np.unique(quantiles(numbers[ordinary], weights[ordinary], levels) if ordinary.any() else numbers[:0])
    if len(grid) < 2:
        return numbers, np.zeros(len(numbers))
    above = np.searchsorted(grid, numbers, side="right")
    moved = np.where(ordinary, np.take(grid, np.where(above < len(grid), above, len(grid) - 2)), numbers)
    return moved, np.where(ordinary, np.sign(moved - numbers), 0)
