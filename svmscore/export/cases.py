"""Made-up rows that reach every part of a model, with what `bucket` gives them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from svmscore.batch.routed import Routed, RoutedFile, routed_schema, unrouted_columns
from svmscore.book.scored_rows import with_reasons
from svmscore.book.setup import ScoringSetup
from svmscore.core.arrays import Floats
from svmscore.features.ranks import Ranks
from svmscore.features.summary import BlankSummary, NumberColumn, WatchedColumn
from svmscore.formulas import expressions as ex
from svmscore.formulas.evaluation import derived
from svmscore.formulas.tree import needed_for
from svmscore.model.fitted import Model
from svmscore.model.flags import IS_OUTSIDE, all_blank
from svmscore.model.segment import columns_read
from svmscore.reading.columns.dates import iso_date, look_like_packed_dates
from svmscore.reading.columns.values import MISSING_LEVEL, column_of
from svmscore.reading.files.typed import typed_source
from svmscore.writing.rows import csv_text, spreadsheet_safe

KEY = "test_case"
UNSEEN = "a level not seen in training"
CLEAR_OF_CUTS = 1e-7  # a nearer score could fall either way in a correct installation
STARTS = 20

Value = float | str  # a blank is NaN, or the missing level
Row = list[Value]


def made_up_cases(
    models: Sequence[Model], program: ex.Program, kept: Sequence[str], reasons: int, training_marks: bool
) -> str:
    """The test cases as CSV text, with an `expected_` column for each output.

    With `training_marks`, numbers have the decimal mark that they had in training.
    """
    setups = [ScoringSetup.of(model, {"data.decimal": ".", "data.thousands": None}) for model in models]
    tables = [_made_up_cells(model, program) for model in models]
    cells = _in_every_segment(tables, setups)
    routed = _routed(cells, setups)
    parts = [
        pa.table(with_reasons(model, scored.assessed, reasons))
        for model, scored in zip(models, routed.scored, strict=True)
    ]
    parts.append(pa.table(unrouted_columns(len(routed.unrouted))))
    expected = routed.in_order(parts, routed_schema(setups, reasons)).select(list(program.outputs)).to_pylist()
    is_clear = np.ones(len(cells), bool)
    for model, scored in zip(models, routed.scored, strict=True):
        is_near_cut = (np.abs(scored.scores[:, None] - model.thresholds_in_score) < CLEAR_OF_CUTS).any(axis=1)
        is_blank = all_blank(model.inputs.scored_inputs, scored.conditions, len(scored.scores))
        is_clear[scored.numbers[is_near_cut | is_blank] - 1] = False

    names = cells.column_names
    sources = [program.columns[name] for name in names]
    keys = [name for name in dict.fromkeys([KEY, *kept]) if name not in names]
    lines: list[Sequence[object]] = [
        list(map(spreadsheet_safe, [*keys, *names, *(f"expected_{name}" for name in program.outputs)]))
    ]
    texts = cells.to_pylist()
    for number, row in enumerate(np.flatnonzero(is_clear).tolist(), 1):
        inputs = [_as_written(texts[row][source.column], source, training_marks) for source in sources]
        lines.append([*[number] * len(keys), *inputs, *map(spreadsheet_safe, expected[row].values())])
    return csv_text(lines, raw_text=True)


def _routed(cells: pa.Table, setups: Sequence[ScoringSetup]) -> Routed:
    """Score the cells as `bucket` would, each row by the model of its segment."""
    (routed,) = RoutedFile(setups, typed_source("the test cases", cells), scoring_blank_rows=True).batches()
    return routed


def _in_every_segment(tables: list[pa.Table], setups: Sequence[ScoringSetup]) -> pa.Table:
    """Each model's rows, with the others' columns filled in; and then again, moved into that model's segment."""
    columns = {name: table[name] for table in reversed(tables) for name in table.column_names}
    names = list(dict.fromkeys(name for table in tables for name in table.column_names))

    def filled(table: pa.Table, fixed: dict[str, pa.Array]) -> pa.Table:
        given = columns | {name: table[name] for name in table.column_names} | fixed
        return pa.table({name: given[name].take(np.arange(len(table)) % len(given[name])) for name in names})

    cells = pa.concat_tables(filled(table, {}) for table in tables)
    routing = columns_read(condition for setup in setups for condition in setup.model.segment)
    moved = []
    for table, scored in zip(tables, _routed(cells, setups).scored if routing else [], strict=False):
        is_outside = scored.conditions.get(IS_OUTSIDE, np.zeros(len(scored.scores), bool))
        inside = scored.numbers[~is_outside] - 1
        if len(inside):
            moved.append(filled(table, {name: cells[name].take(inside[:1]) for name in routing}))
    return pa.concat_tables([cells, *moved]).combine_chunks()


def _made_up_cells(model: Model, program: ex.Program) -> pa.Table:
    """Rows that take each of one model's columns through its values, and reach its groups and decisions."""
    random = np.random.default_rng(0)
    names = model.inputs.columns.input_names
    features = [feature for feature in model.watched if feature.column in names]
    sources = [program.columns[name] for name in names]
    choices = [
        _with_formula_values(model, _choices(model, feature, source), source)
        for feature, source in zip(features, sources, strict=True)
    ]
    length = max(map(len, choices))
    # Each value comes twice, beside other values, so that it is not lost with a row that is left out.
    rows: list[Row] = []
    for _ in range(2):
        shuffled = [[values[place % len(values)] for place in random.permutation(length)] for values in choices]
        rows += [list(row) for row in zip(*shuffled, strict=True)]
    typical = [
        feature.median if isinstance(feature, NumberColumn) else values[0]
        for feature, values in zip(features, choices, strict=True)
    ]
    rows.append(typical)
    rows += _formula_rows(model, sources, choices, typical)
    rows += _aimed_rows(model, choices, rows, random)
    cells = [[_cell(value, source) for value, source in zip(row, sources, strict=True)] for row in rows]
    typical_cells = cells[2 * length]
    for place, source in enumerate(sources):
        cells += [[*typical_cells[:place], word, *typical_cells[place + 1 :]] for word in source.recode]
    return pa.table(list(zip(*cells, strict=True)), names)


def _as_written(cell: str, source: ex.Input, training_marks: bool) -> str:
    """A cell as it goes into the CSV file."""
    # A space, unlike an apostrophe, keeps a level from running as a formula and leaves it the same level.
    cell = cell if spreadsheet_safe(cell) == cell else f" {cell}"
    is_number = source.slots is None and not source.date and cell not in source.recode
    return cell.replace(".", ",") if is_number and training_marks and source.decimal == "," else cell


def _with_formula_values(model: Model, choices: list[Value], source: ex.Input) -> list[Value]:
    """A column's choices, and then the values in the formulas and rules that read it, with 0 for a divisor."""
    nodes = [
        node
        for tree in model.trees
        if source.column in needed_for(tree.columns, model.inputs.formulas)[1]
        for node in tree.walk()
    ]
    numbers = [number for node in nodes for number in node.numbers]
    more: list[Value]
    if source.slots is not None:
        more = [level for node in nodes if node.column == source.column for level in node.levels]
    elif source.date:
        more = [number for number in numbers if 1e7 < number < 1e8 and look_like_packed_dates(np.array([number]))]
    else:
        more = [0.0, *(number + step for number in numbers for step in (-1, 0, 1))] if nodes else []
    return list(dict.fromkeys([*choices, *more]))


def _formula_rows(model: Model, sources: list[ex.Input], choices: list[list[Value]], typical: Row) -> Iterator[Row]:
    """Variations on the typical row that test the formulas and rules.

    Each column that they read is set alone to 0 and to blank. Then all their numbers are equal, which makes a
    difference 0.
    """
    read = needed_for((name for tree in model.trees for name in tree.columns), model.inputs.formulas)[1]
    places = [place for place, source in enumerate(sources) if source.column in read]
    for place in places:
        for value in choices[place]:
            if value in (0, MISSING_LEVEL) or value != value:
                yield [*typical[:place], value, *typical[place + 1 :]]
    numbers = [place for place in places if sources[place].slots is None]
    if numbers:
        same = {place: 20240229.0 if sources[place].date else 1.0 for place in numbers}
        yield [same.get(place, value) for place, value in enumerate(typical)]


def _choices(model: Model, feature: WatchedColumn, source: ex.Input) -> list[Value]:
    """The values to try in one column: its levels, or numbers at, between and beyond its knots; and a blank."""
    if isinstance(feature, BlankSummary):
        if source.slots is not None:
            return [UNSEEN, MISSING_LEVEL]
        return [*feature.dates, 20240229.0 if source.date else 1.0, np.nan]
    if not isinstance(feature, NumberColumn):
        return list(dict.fromkeys([*feature.known_levels, MISSING_LEVEL, UNSEEN]))
    knots = sorted({feature.low, *feature.bends, feature.high})
    step = max(np.ceil(feature.high - feature.low), 1)
    between = _spacing(feature).real(np.array([(start + end) / 2 for start, end in pairwise(knots)]))
    outside = [feature.low - step, feature.high + step]
    if limits := model.lending.limits.get(feature.column):
        outside += [np.floor(limits[0]) - 1, np.ceil(limits[1]) + 1]
    return [*map(float, dict.fromkeys([*knots, *between, *outside, *feature.special])), np.nan]


def _spacing(feature: NumberColumn) -> Ranks:
    """A `Ranks` for rounding made-up values, so that a column of whole numbers gets only whole numbers."""
    knots = sorted({feature.low, *feature.bends, feature.high})
    return Ranks.of(np.array(knots), np.ones(len(knots))).replaced(only_these=False)


def _aimed_rows(
    model: Model, choices: list[list[Value]], rows: list[Row], random: np.random.Generator
) -> Iterator[Row]:
    """A row for each group, decision and stretch of the PD curve that a search can reach."""
    by_column = zip(model.inputs.columns.input_names, zip(*rows, strict=True), strict=True)
    scores = model.assess({name: column_of(values) for name, values in by_column}).scores
    edges = np.unique([-np.inf, *model.thresholds_in_score, *model.rating.bends_in_score, np.inf])
    for low, high in pairwise(edges):
        margin = min((high - low) / 10, 1e-3)
        if ((scores > low + margin) & (scores < high - margin)).any():
            continue
        nearest = np.argsort(np.maximum(low - scores, scores - high))[0]
        for start in [nearest, *random.integers(len(rows), size=max(1, STARTS // len(choices)))]:
            if row := _steered(model, choices, rows[start], low + margin, high - margin):
                yield row
                break


def _steered(model: Model, choices: list[list[Value]], start: Row, low: float, high: float) -> Row | None:
    """A row whose score is between `low` and `high`, found by moving one column of `start` at a time.

    Returns None once no move gets any nearer.
    """
    names = model.inputs.columns.input_names
    row = list(start)
    features = [watched for watched in model.watched if watched.column in names]
    columns = derived(model.inputs.formulas, {name: column_of([value]) for name, value in zip(names, row, strict=True)})
    x = model.score.encoder.transform(columns)
    miss = np.inf
    stuck = 0
    place = 0
    while stuck < len(row):
        values = [*choices[place], row[place]]
        feature = features[place]
        if isinstance(feature, NumberColumn) and not np.isnan(now := float(row[place])):
            reach = (feature.high - feature.low) * np.geomspace(1e-6, 1, 100)
            values += _spacing(feature).real(np.concatenate([now - reach, now + reach])).tolist()
        trials = np.repeat(x, len(values), axis=1)
        repeated = (
            {name: column[np.zeros(len(values), int)] for name, column in columns.items()}
            if model.inputs.formulas
            else {}
        )
        changed = model.inputs.changes(repeated, feature.column, column_of(values))
        terms, parts = model.score.encoder.terms_for(changed, len(values))
        trials[terms] = parts
        scores: Floats = model.score.decision.scores(trials)
        misses = np.maximum(low - scores, scores - high)
        best = int(misses.argmin())
        stuck = 0 if misses[best] < miss - 1e-12 else stuck + 1
        miss = misses[best]
        columns |= {name: column[np.array([best])] for name, column in changed.items()}
        row[place] = values[best]
        x = trials[:, [best]]
        place = (place + 1) % len(row)
        if miss < 0:
            return row
    return None


def _cell(value: Value, source: ex.Input) -> str:
    """A value as the text of a cell, with a decimal point."""
    if isinstance(value, str):
        return value
    if np.isnan(value):
        return ""
    if source.date:
        return iso_date(value)
    text = repr(value).removesuffix(".0")
    # With three decimals, a reader that expects a decimal comma would take the point for grouping.
    if re.search(r"\.\d{3}$", text):
        text += "0"
    return f"{text}%" if source.percent else text
