"""Why one borrower got their score, column by column; and who in a book would gain by leaving a column blank."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.book.book import RowArrays
from svmscore.book.citations import Citations
from svmscore.book.reading import read_book
from svmscore.book.scan import Scanner
from svmscore.book.scored_file import ScoredBatch, ScoredFile, open_scored
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.vet import vet
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.model.blanks import BlankTally
from svmscore.model.fitted import require_risk_model
from svmscore.model.flags import flag_name, flagged
from svmscore.model.reasons import MAX_REASONS
from svmscore.reading.columns.values import Column, Columns, Levels
from svmscore.reading.files.mixed import as_text
from svmscore.risk.observed import Observed


@dataclass(frozen=True)
class Contribution:
    """One column's value for a borrower, and its part in their score."""

    column: str
    value: str
    contribution: float
    points: int | None  # on a card


@dataclass(frozen=True)
class Borrower:
    """One borrower's result, explained: the model's outputs, each column's part, the reasons and the flags."""

    row: int
    id: str | None
    outputs: dict[str, Any]
    reference_score: float
    contributions: list[Contribution]  # most adverse first
    reasons: list[str]
    reason_codes: list[dict[str, str]]  # each with its text
    flags: list[str]
    base_points: int | None
    columns: Columns


def explain_borrower(
    setup: ScoringSetup, path: str, borrower_id: str | None, row: int | None
) -> tuple[Borrower, list[Notice]]:
    """Find a borrower by id or row number, and explain their score. The notices are of the whole file."""
    known = []
    setup.model.score.explained("explain")
    found = []
    unscored = 0
    total = 0
    with open_scored(setup, path) as file:
        if borrower_id is not None and not file.id_column:
            raise InputError(
                f"{file.source.name} has no id column that the model knows.\nUse --row N, or --set data.id=COLUMN"
            )
        scanner = Scanner(file)
        for scored in file.batches(setting_aside=True):
            if borrower_id is None:
                matches = scored.numbers == row
            else:
                matches = pc.equal(as_text(scored.batch.column(str(file.id_column))), borrower_id.strip()).to_numpy(
                    False
                )
            found += [_borrower(file, scored, position) for position in np.flatnonzero(matches)[:10]]
            scanner.add(scored)
            known.append(scored.rows.known)
            first = total
            unscored += len(scored.bad)
            total += len(scored.scores) + len(scored.bad) + len(scored.batch.filtered)
            if row is not None and total >= row and not found:
                raise _why_unscored(file, scored, row - first)
    if not found:
        wanted = f"no row {row}: it has {total:,}" if borrower_id is None else f"no id {quoted(borrower_id)}"
        raise InputError(
            f"{file.source.name} has {wanted}" + (f" ({unscored:,} faulty rows aside)." if unscored else ".")
        )
    if len(found) > 1:
        row_numbers = listed(borrower.row for borrower in found)
        raise InputError(f"id {quoted(borrower_id)} is on rows {row_numbers}.\nChoose one with --row N.")
    return found[0], vet(setup, [scanner.finished()], Observed.joined(known)).notices


def _why_unscored(file: ScoredFile, scored: ScoredBatch, place: int) -> InputError:
    """The error for a row that was faulty or filtered out. `place` is its place in the batch, from 1."""
    bad = {fault.line: fault for fault in scored.bad}
    line = sorted([*bad, *scored.batch.lines, *scored.batch.filtered])[place - 1]
    if line in bad:
        return file.error(bad[line])
    return InputError(f"that row of {file.source.name} is left out by --where.\nChoose another, or remove --where.")


def _borrower(file: ScoredFile, scored: ScoredBatch, position: int) -> Borrower:
    """Explain the row at this position in a scored batch."""
    model = file.setup.model
    one = np.array([position])

    def cell(name: str) -> str:
        if any(formula.name == name for formula in model.inputs.formulas):
            return _as_shown(scored.assessed[one].columns[name])
        return as_text(scored.batch.column(file.column(name, "the model")).take(one))[0].as_py()

    assessed = scored.assessed[one]
    columns = assessed.columns
    conditions = assessed.conditions
    figures = zip(
        model.score.encoder.names,
        model.score.contributions(columns),
        model.score.encoder.transform(columns),
        strict=False,
    )
    parts = [
        Contribution(name, cell(name), float(contribution[0]), -int(feature[0]) if model.card else None)
        for name, contribution, feature in figures
    ]
    ranked = {
        name: values[0].as_py() for name, values in Citations.of(model, assessed, MAX_REASONS).output_columns().items()
    }
    ranks = range(1, MAX_REASONS + 1)
    return Borrower(
        row=int(scored.numbers[position]),
        id=cell(file.id_column) if file.id_column else None,
        outputs={
            name: pa.array(values, from_pandas=True)[0].as_py() for name, values in model.outputs(assessed).items()
        },
        reference_score=model.score.reference_score,
        contributions=sorted(parts, key=lambda part: -part.contribution),
        reasons=[name for rank in ranks if (name := ranked[f"reason_{rank}"])],
        reason_codes=[
            {"code": code, "text": ranked[f"reason_text_{rank}"]}
            for rank in ranks
            if (code := ranked.get(f"reason_code_{rank}"))
        ],
        flags=[flag_name(*key) for key in flagged(model.watched, conditions)],
        base_points=model.card.base_points if model.card else None,
        columns=columns,
    )


def blank_gains(setup: ScoringSetup, path: str) -> tuple[BlankTally, list[Notice]]:
    """Count a file's declined applicants who would be approved if one column alone were blank."""
    model = require_risk_model(setup.model, "--blanks")
    tallies = []

    def measure(scored: ScoredBatch) -> RowArrays:
        tallies.append(BlankTally.of(model, scored.assessed, scored.rows.weights, model.inputs.columns.input_names))
        return RowArrays()

    book = read_book(setup, path, {}, lambda file: measure)
    return sum(tallies, BlankTally(0, {})), book.notices


def _as_shown(derived: Column) -> str:
    if isinstance(derived, Levels):
        return derived.names[derived.codes[0]]
    return "" if np.isnan(derived[0]) else f"{derived[0]:.6g}"
