"""`compare`: two rankings of the same borrowers."""

from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc, ndtr

from svmscore.arrays import Floats, Indices, Mask
from svmscore.columns.cells import as_levels, missing_markers
from svmscore.columns.numbers import number_cells
from svmscore.columns.spelling import level_name
from svmscore.columns.values import MISSING_LEVEL
from svmscore.data.scorer import Scorer
from svmscore.errors import InputError, listed, quoted
from svmscore.files.mixed import as_text
from svmscore.files.names import natural_key
from svmscore.model.booked import holds_booked_alone
from svmscore.model.feed import FeedTally
from svmscore.model.fitted import RiskModel
from svmscore.model.flags import all_blank
from svmscore.notices import Notice
from svmscore.risk.approval import Ladder, equal_approval
from svmscore.risk.binomial import binomial_p
from svmscore.risk.discrimination import Z_95, Ranking, auc_difference_error, auc_interval
from svmscore.risk.groups import assign, equal_cuts
from svmscore.risk.observed import Observed
from svmscore.risk.table import as_count
from svmscore.scoring.book import APPROVED, RULED_OUT, Book, Derive, read_book, standings
from svmscore.scoring.file import Scored, ScoredFile
from svmscore.scoring.guard import immature_outcomes

MOST_VALUES = 20  # a column with more is cut in tenths
CHANCE = 0.001
MOSTLY_KNOWN = 0.75
MOST_SHORTFALL = 0.1  # of the book, between the approval asked for and that reached


@dataclass(frozen=True)
class RivalColumn:
    name: str
    higher_is_riskier: bool
    order: list[str] | None


@dataclass(frozen=True)
class Side:
    """A rival's verdict on each row. Higher is riskier; NaN is blank."""

    name: str
    risk: Floats
    groups: Indices
    labels: list[int | str]  # of the groups, safest first
    pds: Floats | None = None  # a model's
    ruled_out: Mask | None = None

    def __getitem__(self, rows: Indices) -> "Side":
        pds, ruled_out = (None if each is None else each[rows] for each in (self.pds, self.ruled_out))
        return replace(self, risk=self.risk[rows], groups=self.groups[rows], pds=pds, ruled_out=ruled_out)


@dataclass(frozen=True)
class Tally:
    rows: float
    known: float
    defaults: float | None
    exposure: float


@dataclass(frozen=True)
class SwapSet(Tally):
    """What each side expects is over all its rows, with an outcome or not."""

    mean_pd: float | None
    against_mean_pd: float | None


@dataclass(frozen=True)
class Difference:
    auc: float
    against_auc: float
    difference: float
    difference_low: float
    difference_high: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    model: RiskModel
    file: str
    rival: Side
    rows: Observed
    difference: Difference | None  # None without outcomes of both kinds
    migration: dict[tuple[int, int], Tally]  # by the model's group and the rival's, from 0
    swap: dict[str, SwapSet]
    undecided: bool  # whether applicants with no outcome would decide which is better
    blank: int
    notices: list[Notice]

    @property
    def winner(self) -> str | None:
        found = self.difference
        if self.undecided or not found or found.difference_low <= 0 <= found.difference_high:
            return None
        return "model" if found.difference > 0 else "against"

    def approved(self, side: str) -> Tally:
        """By the model ("in") or by the rival ("out")."""
        both = self.swap["both"]
        own = self.swap[side]
        defaults = None if both.defaults is None or own.defaults is None else both.defaults + own.defaults
        return Tally(both.rows + own.rows, both.known + own.known, defaults, both.exposure + own.exposure)


def compare(
    scorer: Scorer,
    rival: Scorer | RivalColumn,
    path: str,
    share: float | None,
    exposure: str | None,
    max_rejects: float,
) -> Comparison:
    model = scorer.risk_model
    beside = {exposure: "--exposure"} if exposure else {}
    beside |= {rival.name: "--against-column"} if isinstance(rival, RivalColumn) else {}
    rival_feed: list[FeedTally] = []
    book = read_book(scorer, path, beside, partial(_deriving, rival, rival_feed), max_rejects)
    book = book.with_amounts([exposure] if exposure else [], max_rejects)
    side = _column_side(book, rival) if isinstance(rival, RivalColumn) else _model_side(rival.risk_model, book.derived)
    notices = book.vetted() + immature_outcomes(model, book.rows, book.source.name, decide=False)
    if isinstance(rival, Scorer):
        said = {each.key for each in notices} - {"training-file"}
        as_rival = replace(book, scorer=rival, feeds=[(book.source.name, sum(rival_feed, FeedTally()))], notices=[])
        own = [each for each in as_rival.vetted() if each.key not in said]
        notices += [replace(each, finding=f"for {side.name}: {each.finding}") for each in own]
    if blank := int(np.isnan(side.risk).sum()):
        notices.append(
            Notice(
                "blank-comparison",
                f"{blank:,} rows are blank or a special code for {side.name}, and are on neither side.",
            )
        )
    kept = np.flatnonzero(~np.isnan(side.risk) & (book.rows.weights > 0))
    if not len(kept):
        raise InputError(f"{book.source.name} has no row with a value for {side.name}.")
    book = book.only(kept)
    side = side[kept]
    rows = book.rows
    amounts = book.numbers(exposure).values if exposure else 1.0
    if isinstance(rival, RivalColumn):
        notices += _order_note(side, rows)
    # All that can be approved go first, since the policy may refer or decline a low score.
    first = book.derived[0] == APPROVED if share is None else book.derived[0] != RULED_OUT
    is_open = np.ones(len(first), bool) if side.ruled_out is None else ~side.ruled_out
    share = min(1 if share is None else share, rows.mean(first), rows.mean(is_open))
    ours, theirs = equal_approval(_ranked(rows.scores, first), _ranked(side.risk, is_open), rows.weights, share)
    notices += _coarse_note(side, rows, share, rows.mean(1.0 * theirs))
    swap = _swap_sets(rows, 2 * ours + theirs, amounts, model.rating.calibration.pd(rows.scores), side.pds)
    undecided = _swaps_lack_outcomes(swap)
    if rows.is_known.any() and _booked_by_one(book, rival, side):
        undecided = True
        finding = f"{book.source.name} seems to hold only the loans that one side approved."
        notices.append(
            Notice("thin-outcomes", finding, remedy="Give all the applications, and --outcomes.", quiet=True)
        )
    width = len(side.labels)
    cells = _tallies(
        rows,
        assign(rows.scores, model.rating.cuts) * width + side.groups,
        (len(model.rating.cuts) + 1) * width,
        amounts,
    )
    migration = {divmod(cell, width): each for cell, each in enumerate(cells) if each.rows}
    return Comparison(
        model,
        book.source.name,
        side,
        rows,
        _difference(rows, side.risk),
        migration,
        swap,
        undecided,
        blank,
        notices,
    )


def _ranked(risk: Floats, first: Mask) -> Floats:
    return np.where(first, risk, risk + (np.ptp(risk) + 1))


def _swap_sets(
    rows: Observed, cells: Indices, amounts: Floats | float, pds: Floats, against_pds: Floats | None
) -> dict[str, SwapSet]:
    def mean(values: Floats | None, chosen: Mask) -> float | None:
        return rows[chosen].mean(values[chosen]) if values is not None and chosen.any() else None

    tallies = _tallies(rows, cells, 4, amounts)
    return {
        name: SwapSet(
            **asdict(tallies[cell]), mean_pd=mean(pds, cells == cell), against_mean_pd=mean(against_pds, cells == cell)
        )
        for name, cell in {"both": 3, "in": 2, "out": 1, "neither": 0}.items()
    }


def _swaps_lack_outcomes(swap: dict[str, SwapSet]) -> bool:
    """Far more often than the loans that both approve, among which some are just too young."""
    both = swap["both"]
    if not both.known:
        return False
    usual = both.known / both.rows
    return any(
        binomial_p(own.rows - own.known, own.rows, 1 - usual) < CHANCE and own.known < MOSTLY_KNOWN * usual * own.rows
        for own in (swap["in"], swap["out"])
    )


def _booked_by_one(book: Book, rival: Scorer | RivalColumn, side: Side) -> bool:
    """Then whom the other would add is not in the file at all."""
    if holds_booked_alone(book.scorer.risk_model, book.rows, book.booked, book.derived[0] != APPROVED):
        return True
    if isinstance(rival, RivalColumn):
        return False
    theirs = replace(book.rows, scores=side.risk)
    return holds_booked_alone(rival.risk_model, theirs, book.booked, book.derived[2] != APPROVED)


def _order_note(side: Side, rows: Observed) -> list[Notice]:
    """A rival in the wrong order ranks badly, which flatters the model."""
    from scipy.optimize import isotonic_regression

    known, defaults = rows.known.effective_counts(side.groups[rows.is_known], len(side.labels))
    rates = defaults[known > 0] / known[known > 0]
    counts = known[known > 0]
    if not 0 < defaults.sum() < known.sum() or len(rates) < 2:
        return []
    rate = defaults.sum() / known.sum()
    misfit = counts @ (rates - isotonic_regression(rates, weights=counts).x) ** 2 / (rate * (1 - rate))
    if chdtrc(len(rates) - 1, misfit) > CHANCE:
        return []
    message = f"the default rates clearly go against the order of {side.name}, safest first: {listed(side.labels, 20)}."
    seen = replace(rows, scores=side.risk).known
    is_backwards = auc_interval(seen, Ranking.of(seen.scores, seen.outcomes, seen.weights))[1] < 0.5
    remedy = "Check --higher-is, or list its values from lowest to highest in --order."
    return [Notice("rival-order", message, remedy=remedy, mild=not is_backwards)]


def _coarse_note(side: Side, rows: Observed, share: float, reached: float) -> list[Notice]:
    if share - reached <= MOST_SHORTFALL:
        return []
    ladder = Ladder.of(side.risk, rows.weights)
    onward = min(np.ceil(ladder.shares[ladder.step_for(reached) + 1] * 1e4) / 1e4, 1)
    message = f"a tie is never split, so the sides approve {reached:.1%} and not {share:.1%}."
    return [Notice("coarse-approval", f"{message} For the next step of {side.name}: --approve {onward:g}")]


def _deriving(rival: Scorer | RivalColumn, rival_feed: list[FeedTally], file: ScoredFile) -> Derive:
    """Each row's standing with the model; then, for a rival model, its score and standing. So DATA is read once."""
    model = file.scorer.risk_model
    if isinstance(rival, RivalColumn):
        return lambda scored: standings(model, scored)[None]
    other = ScoredFile(rival, file.source, scoring_blank_rows=True)

    def derive(scored: Scored) -> Floats:
        theirs = other.score(scored.batch, 0)
        if theirs.bad:
            raise other.error(theirs.bad[0])
        rival_feed.append(FeedTally.of(rival.model, theirs.assessed))
        blank = all_blank(rival.model.inputs.scored_inputs, theirs.conditions, len(theirs.scores))
        return np.array(
            [standings(model, scored), np.where(blank, np.nan, theirs.scores), standings(rival.risk_model, theirs)]
        )

    return derive


def _model_side(model: RiskModel, derived: Floats) -> Side:
    _, scores, standing = derived
    return Side(
        f"model {model.id}",
        scores,
        assign(scores, model.rating.cuts),
        [*(model.rating.grades or range(1, len(model.rating.cuts) + 2))],
        model.rating.calibration.pd(scores),
        standing == RULED_OUT,
    )


def _column_side(book: Book, rival: RivalColumn) -> Side:
    name = rival.name
    sign = 1 if rival.higher_is_riskier else -1
    cells = book.beside.column(rival.name)
    if rival.order is None and number_cells(cells, book.scorer.data, name).mostly_numbers:
        numbers = book.numbers(name)
        book.require(
            ~numbers.unreadable, name, "but its other values are numbers", "List it in data.missing, or give --order."
        )
        risk = np.where(np.isin(numbers.values, book.special_codes(name)), np.nan, sign * numbers.values)
    else:
        order = None if rival.order is None else list(map(level_name, rival.order))
        levels = as_levels(cells, missing_markers(book.scorer.data, name), order or ())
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
        return Side(quoted(name), risk, np.searchsorted(distinct, risk), as_text(cells.take(filled[first])).to_pylist())
    cuts = equal_cuts(risk[filled], book.rows.weights[filled], 10)
    return Side(quoted(name), risk, assign(risk, cuts), [*range(1, len(cuts) + 2)])


def _tallies(rows: Observed, cells: Indices, count: int, amounts: Floats | float) -> list[Tally]:
    known = ~np.isnan(rows.outcomes)
    sums = (np.bincount(cells, rows.weights * each, count) for each in (1.0, known, rows.outcomes == 1, amounts))
    return [
        Tally(as_count(total), as_count(with_outcome), as_count(defaults) if known.any() else None, float(exposure))
        for total, with_outcome, defaults, exposure in zip(*sums, strict=True)
    ]


def _difference(rows: Observed, other: Floats) -> Difference | None:
    seen = rows.known
    other = other[rows.is_known]
    if not 0 < seen.outcomes.sum() < len(other):
        return None
    ours, theirs = (Ranking.of(each, seen.outcomes, seen.weights).auc for each in (seen.scores, other))
    lead = ours - theirs
    error = auc_difference_error(seen, other)
    p_value = float(2 * ndtr(-abs(lead) / error)) if error > 1e-14 else float(abs(lead) < 1e-12)
    return Difference(ours, theirs, lead, lead - Z_95 * error, lead + Z_95 * error, p_value)
