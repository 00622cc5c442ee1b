"""Made-up rows that reach every part of a model, with what `bucket` gives them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from svmscore import expressions as ex
from svmscore.arrays import Floats
from svmscore.columns.values import MISSING_LEVEL, column_of
from svmscore.features.ranks import Ranks
from svmscore.features.summary import ColumnSummary, NumberColumn
from svmscore.files.typed import typed_source
from svmscore.files.writer import csv_text, spreadsheet_safe
from svmscore.model.feed import all_blank
from svmscore.model.fitted import Model
from svmscore.scoring.file import ScoredFile
from svmscore.scoring.rows import with_reasons
from svmscore.scoring.scorer import Scorer

KEY = "test_case"
UNSEEN = "a level not seen in training"
CLEAR_OF_CUTS = 1e-7  # a nearer score could fall either way in a sound installation
STARTS = 20

Value = float | str  # a blank is NaN, or the missing level
Row = list[Value]


def made_up_cases(model: Model, program: ex.Program, kept: Sequence[str], reasons: int, own_marks: bool) -> str:
    """As CSV, with an `expected_` column for each output. With `own_marks`, decimals are written as in training."""
    random, features = np.random.default_rng(0), model.encoder.columns
    choices = list(map(_choices, features))
    length = max(map(len, choices))
    # Each value comes twice, beside other values, so that it is not lost with a row that is left out.
    rows = [
        list(row)
        for _ in range(2)
        for row in zip(*([own[each % len(own)] for each in random.permutation(length)] for own in choices), strict=True)
    ]
    rows += [
        [each.median if isinstance(each, NumberColumn) else own[0] for each, own in zip(features, choices, strict=True)]
    ]
    rows += _aimed_rows(model, choices, rows, random)
    cells = [
        [_cell(value, source) for value, source in zip(row, program.columns.values(), strict=True)] for row in rows
    ]
    for place, source in enumerate(program.columns.values()):
        cells += [[*cells[2 * length][:place], word, *cells[2 * length][place + 1 :]] for word in source.recode]
    table = pa.table(list(zip(*cells, strict=True)), model.encoder.names)
    scorer = Scorer.of(model, {"data.decimal": ".", "data.thousands": None})
    (scored,) = ScoredFile(scorer, typed_source("the test cases", table), scoring_blank_rows=True).batches()
    expected = with_reasons(model, scored.assessed, reasons)
    near_cut = (np.abs(scored.scores[:, None] - model.thresholds_in_score) < CLEAR_OF_CUTS).any(axis=1)
    sound = np.flatnonzero(~near_cut & ~all_blank(model.encoder, scored.conditions, len(cells)))
    keys = [name for name in dict.fromkeys([KEY, *kept]) if name not in model.encoder.names]
    lines: list[Sequence[object]] = [
        list(map(spreadsheet_safe, [*keys, *model.encoder.names, *(f"expected_{name}" for name in program.outputs)]))
    ]
    for number, row in enumerate(sound.tolist(), 1):
        inputs = [
            _as_written(cell, source, own_marks)
            for cell, source in zip(cells[row], program.columns.values(), strict=True)
        ]
        lines.append(
            [
                *[number] * len(keys),
                *inputs,
                *(spreadsheet_safe(expected[name][row].as_py()) for name in program.outputs),
            ]
        )
    return csv_text(lines, raw_text=True)


def _as_written(cell: str, source: ex.Input, own_marks: bool) -> str:
    # A space, unlike an apostrophe, keeps a level from running as a formula and leaves it the same level.
    cell = cell if spreadsheet_safe(cell) == cell else f" {cell}"
    is_number = source.slots is None and cell not in source.recode
    return cell.replace(".", ",") if is_number and own_marks and source.decimal == "," else cell


def _choices(feature: ColumnSummary) -> list[Value]:
    if not isinstance(feature, NumberColumn):
        return list(dict.fromkeys([*feature.levels, *feature.rare, MISSING_LEVEL, UNSEEN]))
    knots, step = sorted({feature.low, *feature.bends, feature.high}), max(np.ceil(feature.high - feature.low), 1)
    between = _spacing(feature).real(np.array([(start + end) / 2 for start, end in pairwise(knots)]))
    outside = [feature.low - step, feature.high + step]
    return [*map(float, dict.fromkeys([*knots, *between, *outside, *feature.special])), np.nan]


def _spacing(feature: NumberColumn) -> Ranks:
    """So that a column of whole numbers gets only whole numbers."""
    knots = sorted({feature.low, *feature.bends, feature.high})
    return Ranks(values=knots, shares=np.linspace(0, 1, len(knots)).tolist(), only_these=False)


def _aimed_rows(
    model: Model, choices: list[list[Value]], rows: list[Row], random: np.random.Generator
) -> Iterator[Row]:
    """A row for each group, decision and stretch of the PD curve that a search can reach."""
    scores = model.scores(
        {name: column_of(values) for name, values in zip(model.encoder.names, zip(*rows, strict=True), strict=True)}
    )
    edges = np.unique([-np.inf, *model.thresholds_in_score, *model.bends_in_score, np.inf])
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
    """Moves one column at a time towards a score between these two, until it is there or gets no nearer."""
    encoder, row, miss, stuck, place = model.encoder, list(start), np.inf, 0, 0
    x = encoder.transform({name: column_of([value]) for name, value in zip(encoder.names, row, strict=True)})
    while stuck < len(row):
        values, feature = [*choices[place], row[place]], encoder.columns[place]
        if isinstance(feature, NumberColumn) and not np.isnan(now := float(row[place])):
            reach = (feature.high - feature.low) * np.geomspace(1e-6, 1, 100)
            values += _spacing(feature).real(np.concatenate([now - reach, now + reach])).tolist()
        trials = np.repeat(x, len(values), axis=1)
        trials[encoder.owners == place] = encoder.part(place, column_of(values))
        scores: Floats = model.decision.scores(trials)
        misses = np.maximum(low - scores, scores - high)
        best = int(misses.argmin())
        stuck, miss = 0 if misses[best] < miss - 1e-12 else stuck + 1, misses[best]
        row[place], x, place = values[best], trials[:, [best]], (place + 1) % len(row)
        if miss < 0:
            return row
    return None


def _cell(value: Value, source: ex.Input) -> str:
    if isinstance(value, str) or np.isnan(value):
        return value if isinstance(value, str) else ""
    text = repr(value).removesuffix(".0")
    # With three decimals, a reader that expects a decimal comma would take the point for grouping.
    return text + "0" * bool(re.search(r"\.\d{3}$", text)) + "%" * source.percent
