"""The early warning for a book: which of its loans are young, and what was expected of them by now."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmscore.book.book import Book
from svmscore.book.booked import developed_like
from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Floats, Indices
from svmscore.core.notices import Notice
from svmscore.model.fitted import RiskModel
from svmscore.outcomes.file import OutcomesFile
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.names import natural_key
from svmscore.risk.checks import Check
from svmscore.risk.early import YoungLoans, early_check
from svmscore.risk.table import Count, as_count
from svmscore.risk.timing import Timing

FEWEST_FOR_TIMING = 100  # defaults


@dataclass(frozen=True)
class EarlyFigures:
    """How many loans are young, their defaults so far, and the defaults that were expected by now."""

    loans: Count
    defaults: Count
    expected: float


@dataclass(frozen=True)
class EarlyWarning:
    """A book's young loans, whose window has not passed, and the timing by which their defaults are due."""

    model: RiskModel
    timing: Timing
    rows: Indices  # of the book, for each of `loans`
    loans: YoungLoans
    vintages: Levels  # for each of `loans`

    @classmethod
    def of(cls, book: Book) -> "EarlyWarning | None":
        """Find a book's young loans. None if it has none, or if its defaults are not the kind the PDs are for."""
        setup = book.setup
        file = setup.outcomes and setup.outcomes.file
        if not file or file.window is None or book.outcome_rows is None or setup.other_definition:
            return None
        model = setup.risk_model
        window = model.history.provenance.window
        window = file.window if window is None else window
        ages = np.append(_ages_of_the_young(file, window), np.nan)[book.outcome_rows]
        rows = np.flatnonzero(~np.isnan(ages) & (book.rows.weights > 0))
        if not len(rows):
            return None
        places = book.outcome_rows[rows]
        default_ages = file.ages("default_age")[places]
        so_far = replace(book.rows[rows], outcomes=(default_ages <= ages[rows]).astype(float))
        loans = YoungLoans(so_far, model.rating.calibration.pd(so_far.scores), ages[rows].astype(int), default_ages)
        vintages = Levels(file.as_of.places, file.as_of.names) if file.as_of else file.levels("opened")
        return cls(model, _timing(model, file, window), rows, loans, vintages[places])

    def of_segment(self, is_in: np.ndarray) -> "EarlyWarning | None":
        """The warning for one segment, if it has young loans. `is_in` marks its rows in the book."""
        chosen = np.flatnonzero(is_in[self.rows])
        if not len(chosen):
            return None
        return replace(self, rows=self.rows[chosen], loans=self.loans[chosen], vintages=self.vintages[chosen])

    @property
    def figures(self) -> EarlyFigures:
        return EarlyFigures(as_count(self.loans.count), as_count(self.loans.defaults), self.loans.expected(self.timing))

    def check(self, limits: Thresholds) -> Check:
        """Test whether the defaults so far are more than were due."""
        behind_pds = developed_like(self.model, self.loans.rows).defaults
        return early_check(self.loans, self.timing, behind_pds, limits)

    def by_vintage(self) -> dict[str, YoungLoans]:
        """The young loans of each vintage, the oldest first."""
        by_name = {
            self.vintages.names[code] or "(blank)": self.loans[np.flatnonzero(self.vintages.codes == code)]
            for code in np.unique(self.vintages.codes).tolist()
        }
        return dict(sorted(by_name.items(), key=lambda entry: (-entry[1].ages.max(), natural_key(entry[0]))))

    def notices(self) -> Iterator[Notice]:
        """A notice that the warning will be late, if the timing of defaults is not known."""
        if self.timing.defaults is None:
            finding = (
                "it is not known when in the window defaults come, so young loans were held to their whole PD. "
                "The early warning will be late."
            )
            remedy = "To store that, train or recalibrate on a file from `svmscore outcomes`."
            yield Notice("skipped-check", finding, remedy=remedy)


def _ages_of_the_young(file: OutcomesFile, window: int) -> Floats:
    """For each row of the file, how much of the model's window has passed. NaN if it is not young."""
    whys = file.levels("why")
    ages = np.where(whys.isin(["young"]), file.ages("age"), np.nan)
    if file.window is not None and file.window < window:
        ages[whys.isin(["", "indeterminate"])] = file.window
    return np.minimum(ages, window)


def _timing(model: RiskModel, file: OutcomesFile, window: int) -> Timing:
    """When in the window defaults come: as the model stored it, or else as the file's mature loans show.

    If those have too few defaults, all are taken as due at once.
    """
    facts = model.history.provenance.outcomes
    if facts and facts.timing:
        return facts.timing
    if file.window is not None and file.window >= window:
        timing = file.timing(np.arange(len(file.loans)), window)
        if timing and (timing.defaults or 0) >= FEWEST_FOR_TIMING:
            return timing
    return Timing.all_due(window)
