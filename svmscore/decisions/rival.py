"""A comparison's rival, which is a model or a column: its verdict on each row, and the swap sets against ours."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from svmscore.book.book import Book, Standings
from svmscore.book.reading import Keep
from svmscore.book.scan import Scanner
from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import quoted
from svmscore.model.fitted import RiskModel
from svmscore.model.flags import all_blank
from svmscore.reading.columns.cells import as_levels, code_text, missing_markers
from svmscore.reading.columns.numbers import number_cells
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import MISSING_LEVEL
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import natural_key
from svmscore.risk.groups import assign, equal_cuts
from svmscore.risk.observed import Observed
from svmscore.risk.table import as_count

MOST_VALUES = 20  # a column with more is cut in tenths


@dataclass(frozen=True)
class RivalColumn:
    """A column of the file, such as a bureau score or a grade, to compare a model with."""

    name: str
    higher_is_riskier: bool
    order: list[str] | None


@dataclass(frozen=True)
class RivalRanking:
    """A rival's verdict on each row: its risk and its group. A higher risk is riskier, and NaN is blank."""

    name: str
    risk: Floats
    groups: Indices
    labels: list[int | str]  # of the groups, safest first
    pds: Floats | None = None  # a model's
    ruled_out: Mask | None = None
    codes: tuple[str, ...] = ()  # a column's special codes, which count as blanks

    def __getitem__(self, rows: Indices) -> "RivalRanking":
        pds = None if self.pds is None else self.pds[rows]
        ruled_out = None if self.ruled_out is None else self.ruled_out[rows]
        return replace(self, risk=self.risk[rows], groups=self.groups[rows], pds=pds, ruled_out=ruled_out)


@dataclass(frozen=True)
class BothStandings(Standings):
    """Each row's standing with the model, and what a rival model makes of it."""

    rival_scores: Floats  # NaN where all its columns are blank
    rival_ruled_out: Mask


def keep_both(rival: ScoringSetup | RivalColumn, scanners: list[Scanner], file: ScoredFile) -> Keep[Standings]:
    """The function that keeps each row's standing with the model, and with the rival if that is a model too.

    It scores each batch with both, so that the file is read once. The rival's scanner is added to `scanners`.
    """
    model = file.setup.risk_model
    if isinstance(rival, RivalColumn):
        return partial(Standings.of, model)
    other = ScoredFile(rival, file.source, scoring_blank_rows=True)
    scanners.append(Scanner(other))

    def keep(scored: ScoredBatch) -> BothStandings:
        theirs = other.score(scored.batch, scored.numbers)
        if theirs.bad:
            raise other.error(theirs.bad[0])
        with_our_outcomes = replace(theirs.typed, outcomes=scored.typed.outcomes, weights=scored.typed.weights)
        scanners[-1].add(replace(theirs, typed=with_our_outcomes))
        is_blank = all_blank(rival.model.inputs.scored_inputs, theirs.conditions, len(theirs.scores))
        rival_scores = np.where(is_blank, np.nan, theirs.scores)
        ours = Standings.of(model, scored)
        return BothStandings(ours.approved, ours.ruled_out, rival_scores, theirs.assessed.ruled_out)

    return keep


def model_side(model: RiskModel, book: Book[Standings]) -> RivalRanking:
    """The side of a rival model, in a book that was read with `keep_both`."""
    assert isinstance(book.kept, BothStandings)
    scores = book.kept.rival_scores
    return RivalRanking(
        f"model {model.id}",
        scores,
        assign(scores, model.rating.cuts),
        [*(model.rating.grades or range(1, len(model.rating.cuts) + 2))],
        model.rating.calibration.pd(scores),
        book.kept.rival_ruled_out,
    )


def column_side(book: Book, rival: RivalColumn) -> RivalRanking:
    """The side of a rival column. Numbers rank by value, and text in natural order, unless an order is given."""
    name = rival.name
    sign = 1 if rival.higher_is_riskier else -1
    cells = book.beside.column(rival.name)
    codes: tuple[str, ...] = ()
    if rival.order is None and number_cells(cells, book.setup.data, name).mostly_numbers:
        numbers = book.numbers(name)
        book.require(
            ~numbers.unreadable, name, "but its other values are numbers", "List it in data.missing, or give --order."
        )
        is_code = np.isin(numbers.values, book.special_codes(name, numbers.values))
        codes = tuple(map(code_text, np.unique(numbers.values[is_code])))
        risk = np.where(is_code, np.nan, sign * numbers.values)
    else:
        order = None if rival.order is None else list(map(level_name, rival.order))
        levels = as_levels(cells, missing_markers(book.setup.data, name), order or ())
        order = order or sorted(set(levels.names) - {MISSING_LEVEL}, key=natural_key)
        book.require(
            levels.isin([*order, MISSING_LEVEL]),
            name,
            "which --order does not place",
            "List every value, lowest first.",
        )
        places = {level: sign * place for place, level in enumerate(order)}
        risk = np.array([places.get(level, np.nan) for level in levels.names])[levels.codes]
    filled = np.flatnonzero(~np.isnan(risk))
    distinct, first = np.unique(risk[filled], return_index=True)
    if len(distinct) <= MOST_VALUES:
        labels = as_text(cells.take(filled[first])).to_pylist()
        return RivalRanking(quoted(name), risk, np.searchsorted(distinct, risk), labels, codes=codes)
    cuts = equal_cuts(risk[filled], book.rows.weights[filled], 10)
    return RivalRanking(quoted(name), risk, assign(risk, cuts), [*range(1, len(cuts) + 2)], codes=codes)


@dataclass(frozen=True)
class Tally:
    """The sums over some rows: their weight, the weight with an outcome, their defaults and their exposure."""

    rows: float
    known: float
    defaults: float | None
    exposure: float


@dataclass(frozen=True)
class SwapSet(Tally):
    """The tally of a swap set, with each side's mean PD. Those are over all its rows, with an outcome or not."""

    mean_pd: float | None
    against_mean_pd: float | None


def swap_sets(
    rows: Observed, cells: Indices, amounts: Floats | float, pds: Floats, against_pds: Floats | None
) -> dict[str, SwapSet]:
    """The rows that both sides approve, the model alone ("in"), the rival alone ("out"), and neither.

    `cells` gives each row's set, as 3, 2, 1 and 0 in that order.
    """

    def mean(values: Floats | None, chosen: Mask) -> float | None:
        return rows[chosen].mean(values[chosen]) if values is not None and chosen.any() else None

    tallies = tallies_of(rows, cells, 4, amounts)
    return {
        name: SwapSet(
            **asdict(tallies[cell]), mean_pd=mean(pds, cells == cell), against_mean_pd=mean(against_pds, cells == cell)
        )
        for name, cell in {"both": 3, "in": 2, "out": 1, "neither": 0}.items()
    }


def tallies_of(rows: Observed, cells: Indices, count: int, amounts: Floats | float) -> list[Tally]:
    """A tally for each of `count` cells. `cells` gives each row's cell, and `amounts` its exposure."""
    known = ~np.isnan(rows.outcomes)
    sums = (np.bincount(cells, rows.weights * values, count) for values in (1.0, known, rows.outcomes == 1, amounts))
    return [
        Tally(as_count(total), as_count(with_outcome), as_count(defaults) if known.any() else None, float(exposure))
        for total, with_outcome, defaults, exposure in zip(*sums, strict=True)
    ]
