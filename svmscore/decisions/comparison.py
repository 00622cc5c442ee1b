"""Whether a model ranks a book better than a rival does, and whom each would approve that the other would not."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc, ndtr

from svmscore.book.reading import read_book
from svmscore.book.scan import Scanner
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.selection import chose_the_loans
from svmscore.book.vetting.vet import vet
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import InputError, listed
from svmscore.core.notices import Notice
from svmscore.decisions.rival import (
    RivalColumn,
    RivalRanking,
    SwapSet,
    Tally,
    column_side,
    keep_both,
    model_side,
    swap_sets,
    tallies_of,
)
from svmscore.model.fitted import RiskModel
from svmscore.risk.approval import ApprovalCurve, equal_approval
from svmscore.risk.discrimination import Z_95, auc_difference_error, auc_interval
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking

CHANCE = 0.001
MOST_SHORTFALL = 0.1  # of the book, between the approval asked for and that reached


@dataclass(frozen=True)
class Difference:
    """The model's AUC and the rival's, with the 95% interval and the p-value of the model's lead."""

    auc: float
    against_auc: float
    difference: float
    difference_low: float
    difference_high: float
    p_value: float


@dataclass(frozen=True)
class Comparison:
    """A model against a rival on the same rows: their AUCs, the migration between groups, and the swap sets."""

    model: RiskModel
    file: str
    rival: RivalRanking
    rows: Observed
    difference: Difference | None  # None without outcomes of both kinds
    migration: dict[tuple[int, int], Tally]  # by the model's group and the rival's, from 0
    swap: dict[str, SwapSet]
    undecided: bool  # whether applicants with no outcome would decide which is better
    blank: int
    notices: list[Notice]

    @property
    def winner(self) -> str | None:
        """The side that clearly ranks better, "model" or "against"; None if the book can't tell."""
        found = self.difference
        if self.undecided or not found or found.difference_low <= 0 <= found.difference_high:
            return None
        return "model" if found.difference > 0 else "against"

    def approved(self, side: str) -> Tally:
        """The tally of all whom one side approves: "in" for the model, or "out" for the rival."""
        both = self.swap["both"]
        alone = self.swap[side]
        defaults = None if both.defaults is None or alone.defaults is None else both.defaults + alone.defaults
        return Tally(both.rows + alone.rows, both.known + alone.known, defaults, both.exposure + alone.exposure)


def compare(
    setup: ScoringSetup,
    rival: ScoringSetup | RivalColumn,
    path: str,
    share: float | None,
    exposure: str | None,
    max_rejects: float,
) -> Comparison:
    """Compare a model with a rival model or column on one file, with both approving about the same share.

    Without a `share`, it is that which the model's policy approves. Rows that are blank for the rival are left out.
    """
    model = setup.risk_model
    beside = {exposure: "--exposure"} if exposure else {}
    beside |= {rival.name: "--against-column"} if isinstance(rival, RivalColumn) else {}
    scanners: list[Scanner] = []
    book = read_book(setup, path, beside, partial(keep_both, rival, scanners), max_rejects)
    if isinstance(rival, ScoringSetup):
        rival_rows = replace(book.rows, scores=np.nan_to_num(model_side(rival.risk_model, book).risk))
        rival_vetting = vet(rival, [scanners[0].finished()], rival_rows.known)
    book = book.with_amounts([exposure] if exposure else [], max_rejects)
    side = column_side(book, rival) if isinstance(rival, RivalColumn) else model_side(rival.risk_model, book)
    notices = book.notices
    undecided = book.vetting.selection.was_chosen_by_score
    if isinstance(rival, ScoringSetup):
        undecided |= rival_vetting.selection.was_chosen_by_score
        said = {notice.key for notice in notices} - {"training-file"}
        found = replace(book, setup=rival, vetting=rival_vetting, remarks=[]).notices
        notices += [
            replace(notice, finding=f"for {side.name}: {notice.finding}") for notice in found if notice.key not in said
        ]
    if blank := int(np.isnan(side.risk).sum()):
        coded = f" or a special code ({', '.join(side.codes)})" if side.codes else ""
        finding = f"{blank:,} rows are blank{coded} for {side.name}, so they are not compared."
        notices.append(Notice("blank-comparison", finding))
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
    first = book.kept.approved if share is None else ~book.kept.ruled_out
    is_open = np.ones(len(first), bool) if side.ruled_out is None else ~side.ruled_out
    share = min(1 if share is None else share, rows.mean(first), rows.mean(is_open))
    ours, theirs = equal_approval(_ranked(rows.scores, first), _ranked(side.risk, is_open), rows.weights, share)
    notices += _coarse_note(side, rows, share, rows.mean(1.0 * theirs))
    swap = swap_sets(rows, 2 * ours + theirs, amounts, model.rating.calibration.pd(rows.scores), side.pds)
    if isinstance(rival, RivalColumn) and rows.is_known.any() and not (undecided or setup.follows_live_loans):
        undecided = chose_the_loans(side.risk, rows, book.booked)
        if undecided:
            finding = f"{side.name} seems to have chosen who got a loan, so those whom it finds risky have no outcome."
            notices.append(Notice("thin-outcomes", finding, degree="remark"))
    width = len(side.labels)
    cells = tallies_of(
        rows,
        assign(rows.scores, model.rating.cuts) * width + side.groups,
        (len(model.rating.cuts) + 1) * width,
        amounts,
    )
    migration = {divmod(cell, width): tally for cell, tally in enumerate(cells) if tally.rows}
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
    """The risks, shifted so that the rows in `first` all rank ahead of the rest."""
    return np.where(first, risk, risk + (np.ptp(risk) + 1))


def _order_note(side: RivalRanking, rows: Observed) -> list[Notice]:
    """A notice if the default rates clearly go against the rival's order, which would flatter the model."""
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
    seen = replace(rows, scores=side.risk).known
    is_backwards = auc_interval(seen, seen.ranking)[1] < 0.5
    message = f"the default rates clearly go against the order of {side.name}"
    remedies = ["swap riskier and safer in --higher-is"] if is_backwards else []
    if isinstance(side.labels[0], str):  # its own values, and not tenths
        message += f", safest first: {listed(side.labels, 20)}"
        remedies.append("list its values from lowest to highest in --order")
    remedy = f"{', or '.join(remedies).capitalize()}." if remedies else ""
    return [Notice("rival-order", f"{message}.", remedy=remedy, degree="serious" if is_backwards else "slight")]


def _coarse_note(side: RivalRanking, rows: Observed, share: float, reached: float) -> list[Notice]:
    """A notice if ties kept the approval well short of the share that was asked for."""
    if share - reached <= MOST_SHORTFALL:
        return []
    approval_curve = ApprovalCurve.of(side.risk, rows.weights)
    onward = min(np.ceil(approval_curve.shares[approval_curve.step_for(reached) + 1] * 1e4) / 1e4, 1)
    message = (
        f"rows with the same score are approved together, so each side approves {reached:.1%} and not {share:.1%}."
    )
    return [Notice("coarse-approval", f"{message} To approve the next value of {side.name} too: --approve {onward:g}")]


def _difference(rows: Observed, other: Floats) -> Difference | None:
    """The model's lead in AUC over the `other` risks, by DeLong's paired test. None without both outcomes."""
    seen = rows.known
    other = other[rows.is_known]
    if not 0 < seen.outcomes.sum() < len(other):
        return None
    ours = Ranking.of(seen.scores, seen.outcomes, seen.weights).auc
    theirs = Ranking.of(other, seen.outcomes, seen.weights).auc
    lead = ours - theirs
    error = auc_difference_error(seen, other)
    is_tied = abs(lead) < 1e-12
    p_value = float(2 * ndtr(-abs(lead) / error)) if error > 1e-14 else float(is_tied)
    return Difference(ours, theirs, lead, lead - Z_95 * error, lead + Z_95 * error, p_value)
