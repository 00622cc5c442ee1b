"""Expected loss: each row's PD, times its loss given default (LGD), times its exposure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmscore.book.amounts import (
    LARGEST_SHARE,
    NO_AMOUNT,
    PERCENT_LIKE,
    SHARE_REMEDY,
    constant_share,
    offer_named,
    percent_like_notice,
    read_numbers,
)
from svmscore.book.scored_file import Amounts, ScoredBatch, ScoredFile
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import RiskModel
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.schema import AMBIGUOUS_REMEDY
from svmscore.reading.files.batch import BadRow, Batch
from svmscore.reading.files.mixed import as_text
from svmscore.risk.groups import assign

MOST_STRESS = 100


@dataclass(frozen=True)
class LossTerms:
    """What the command line says of the expected loss. The exposure and the LGD are 1 unless given."""

    exposure: str | None
    lgd: str | None
    stress: float | None  # times the odds of default

    def __post_init__(self) -> None:
        if self.stress is not None and not 0 < self.stress <= MOST_STRESS:
            raise InputError(f"--stress can't be {self.stress:g}.\nIt multiplies the odds of default: give, say, 1.5.")


class AmountReader:
    """Reads each row's exposure and LGD in one file. A row that lacks either is a faulty row."""

    def __init__(self, terms: LossTerms, file: ScoredFile) -> None:
        self._file = file
        self._constant_lgd = constant_share(terms.lgd or "1", "--lgd")
        names = {"--exposure": terms.exposure, "--lgd": terms.lgd if self._constant_lgd is None else None}
        self._offers = {}
        self._columns = {}
        for option, name in names.items():
            if name and (offer := offer_named(name, option, file.setup, file.source)):
                self._offers[option] = offer
            elif name:
                self._columns[option] = file.column(name, option)
        self._lgd_has_signs = (terms.lgd or "").endswith("%")

    @property
    def rows_are_loans(self) -> bool:
        """Whether the rows are loans, and not applications. They are if the exposure is a column of their own."""
        return "--exposure" in self._columns

    def __call__(self, batch: Batch, rows: Assessed, bad: dict[int, BadRow]) -> Amounts:
        """Read the exposure and LGD of each row of a batch, and add the faulty rows to `bad`."""
        exposure = self._values("--exposure", 1.0, batch, rows, bad)[0]
        lgd, has_sign = self._values("--lgd", self._constant_lgd or 0.0, batch, rows, bad)
        return Amounts(exposure, lgd, (lgd > PERCENT_LIKE["--lgd"]) & ~has_sign & (not self._lgd_has_signs))

    def _values(
        self, option: str, otherwise: float, batch: Batch, rows: Assessed, bad: dict[int, BadRow]
    ) -> tuple[Floats, Mask]:
        """Each row's value for --exposure or --lgd, and whether it was written with a % sign."""
        setup = self._file.setup
        if option in self._offers:  # what the row would get if it were approved; nothing, if that is blank
            return np.nan_to_num(setup.model.offered(rows)[self._offers[option]]).clip(0), np.zeros(len(batch), bool)
        if option not in self._columns:
            return np.full(len(batch), otherwise), np.zeros(len(batch), bool)
        column = self._columns[option]
        cells = batch.column(column)
        numbers = read_numbers(cells, column, setup, self._file.source)
        values = numbers.values
        is_amount = (values >= 0) & ~np.isin(values, special_codes(setup.settings.data, column))
        faults = [
            (numbers.ambiguous, "which can be read in two ways", AMBIGUOUS_REMEDY),
            (~is_amount, NO_AMOUNT, "Mend the cell."),
        ]
        if option == "--lgd":
            values = np.where(numbers.percent, values / 100, values)
            faults.append(
                (values > LARGEST_SHARE, "which is too large for --lgd, a share of the exposure", SHARE_REMEDY)
            )
        for is_faulty, why, remedy in faults:
            faulty = np.flatnonzero(is_faulty)
            for row, text in zip(faulty.tolist(), as_text(cells.take(faulty)).to_pylist(), strict=True):
                cause = f"column {quoted(column)} holds {quoted(text)}, {why}"
                bad.setdefault(row, BadRow(int(batch.lines[row]), cause, remedy))
        return values, numbers.percent


def expected_losses(model: RiskModel, scored: ScoredBatch, stress: float = 1) -> Floats:
    """Each row's expected loss, with its odds of default multiplied by `stress`."""
    assert scored.amounts
    pd = model.rating.calibration.pd(scored.scores)
    return stress * pd / (1 + (stress - 1) * pd) * scored.amounts.lgd * scored.amounts.exposure


@dataclass(frozen=True)
class Losses:
    """The total exposure and losses in each group. A row's weight counts, as it does in the groups' table."""

    exposure: Floats
    expected: Floats
    stressed: Floats
    rows: int
    percent_like: Floats  # the number of rows whose LGD is more likely a percentage, and the sum of those LGDs

    @classmethod
    def none(cls, model: RiskModel) -> "Losses":
        """The totals of no rows, to which others can be added."""
        zeros = np.zeros(len(model.rating.cuts) + 1)
        return cls(zeros, zeros, zeros, 0, np.zeros(2))

    @classmethod
    def of(cls, model: RiskModel, scored: ScoredBatch, terms: LossTerms) -> "Losses":
        """The totals of one batch of scored rows."""
        amounts = scored.amounts
        assert amounts
        groups = assign(scored.scores, model.rating.cuts)

        def by_group(values: Floats) -> Floats:
            return np.bincount(groups, scored.rows.weights * values, len(model.rating.cuts) + 1)

        exposure = by_group(amounts.exposure)
        expected = by_group(expected_losses(model, scored))
        stressed = by_group(expected_losses(model, scored, terms.stress or 1))
        odd = amounts.lgd[amounts.is_percent_like]
        return cls(exposure, expected, stressed, len(groups), np.array([len(odd), odd.sum()]))

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(
            self.exposure + other.exposure,
            self.expected + other.expected,
            self.stressed + other.stressed,
            self.rows + other.rows,
            self.percent_like + other.percent_like,
        )

    def notices(self, terms: LossTerms) -> Iterator[Notice]:
        """A notice if most rows' LGDs look like percentages, and not shares."""
        count, total = self.percent_like
        if 2 * count > self.rows:
            yield percent_like_notice(str(terms.lgd), "--lgd", float(f"{total / count:.3g}"))
