"""Which of a file's rows can be trained or tested on, and why the others are left out."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.reading.columns.values import Columns, is_blank
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.reader import Table
from svmscore.training.dataset.sample import Sample
from svmscore.training.dataset.splitting import first_test_date

MANY_UNKNOWN = 0.1  # of the rows
MOST_APPLICANTS = 50_000


def without_outcome(rows: Sample, settings: Settings) -> Sample:
    """The rows that have a weight but no outcome, less those of the test period, if there is one."""
    chosen = np.isnan(rows.outcomes) & (rows.weights > 0)
    if settings.split.test_from and rows.days is not None:
        chosen &= ~(rows.days >= first_test_date(rows.days, settings.split.test_from, settings.data.date_format))
    return rows[np.flatnonzero(chosen)]


def some_applicants(rows: Sample, inputs: Columns) -> Sample | None:
    """A random part of the rows, with an outcome or not. None unless many have no outcome."""
    if np.isnan(rows.outcomes).mean() < MANY_UNKNOWN:
        return None
    some = np.random.default_rng(0).permutation(np.flatnonzero(rows.weights > 0))[:MOST_APPLICANTS]
    return filled_rows(rows[some], inputs, "", [])


def every_row(
    columns: Columns,
    sources: Columns,
    outcomes: Floats,
    weights: Floats,
    borrowers: Indices | None,
    weight_kind: str | None,
) -> Sample:
    """A sample of all a table's rows, usable or not. `borrowers` gives, for each, the first row of its borrower."""
    lines = np.arange(len(outcomes))
    return Sample(
        columns,
        outcomes,
        weights,
        lines if borrowers is None else borrowers,
        lines,
        borrowers is not None,
        weight_kind == "relative",
        sources,
    )


def usable_rows(sample: Sample) -> Sample:
    """The rows that have an outcome and a weight."""
    usable = ~np.isnan(sample.outcomes) & (sample.weights > 0)
    return sample if usable.all() else sample[np.flatnonzero(usable)]


def filled_rows(sample: Sample, inputs: Columns, file: str, notices: list[Notice]) -> Sample:
    """The sample without the rows that `bucket` would reject as all blank.

    `inputs` hold all the table's rows. If any row is left out, a notice is added to `notices`.
    """
    blank = np.ones(len(sample), bool)
    for values in inputs.values():
        if not blank.any():
            break
        blank &= is_blank(values)[sample.positions]
    if not blank.any():
        return sample
    notices.append(Notice("left-out-rows", f"{file}: left out {blank.sum():,} rows in which every predictor is blank."))
    return sample[np.flatnonzero(~blank)]


def left_out_rows_note(file: str, count: int) -> list[Notice]:
    """A notice of how many rows were left out for their outcome or weight, if any were."""
    message = f"{file}: left out {count:,} rows that have no outcome, another label, or a weight of 0."
    return [Notice("left-out-rows", message)] if count else []


@dataclass(frozen=True)
class Exclusions:
    """How many of a file's rows were left out, and why."""

    file: str
    sha256: str | None
    rows: int  # below the header, with those that data.where leaves out
    left_out: dict[str, int]  # by cause, in the order of the steps
    inferred: int  # of those with no outcome, which come back

    @classmethod
    def of(
        cls, table: Table, target: str, outcomes: Floats, weights: Floats, kept: int, inferred: int = 0
    ) -> "Exclusions":
        """Counts the rows by cause. `outcomes` and `weights` cover the whole table, of which `kept` rows are used."""
        source = table.source
        unknown = np.isnan(outcomes)
        left_out = {"data.where is not true": source.filtered_by_where, **source.set_aside}
        labels = as_text(table.rows.column(target).filter(pa.array(unknown))).value_counts().to_pylist()
        for label in sorted(labels, key=lambda label: -label["counts"]):
            cause = f"the outcome is {quoted(label['values']) if label['values'] else 'blank'}"
            left_out[cause] = left_out.get(cause, 0) + label["counts"]
        weighted = int(np.count_nonzero(~unknown & (weights > 0)))
        left_out["the weight is 0"] = int(np.count_nonzero(~unknown)) - weighted
        left_out["every predictor is blank"] = weighted - kept
        causes = {cause: rows for cause, rows in left_out.items() if rows}
        return cls(source.name, source.sha256, len(outcomes) + source.filtered, causes, inferred)
