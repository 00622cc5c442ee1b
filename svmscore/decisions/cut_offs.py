"""What each cut-off would approve, lose and earn on a book, and which one meets a target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmscore.book.amounts import LARGEST_SHARE, PERCENT_LIKE, SHARE_REMEDY, constant_share, percent_like_notice
from svmscore.book.book import Book, RowArrays
from svmscore.book.reading import read_book
from svmscore.book.scored_file import ScoredBatch
from svmscore.book.setup import ScoringSetup
from svmscore.config.combinations import REFERRAL_LIMITS
from svmscore.core.arrays import Floats, Indices, Mask, shortest_decimal
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import DECISIONS, OPEN_POLICY
from svmscore.risk.approval import SLACK, ApprovalCurve
from svmscore.risk.observed import Observed
from svmscore.risk.table import as_count

CLEARANCE = 1e-8  # between a stored cut-off and any score, which an export gives only to 1e-9


@dataclass(frozen=True)
class Request:
    """What is asked of `cutoff`: the target that chooses one, if any, and the amounts behind loss and profit."""

    approve: float | None
    bad_rate: float | None
    max_pd: float | None
    exposure: str | None
    lgd: str  # a number, or a column
    margin: str | None

    @property
    def chooses(self) -> bool:
        """Whether a cut-off is to be chosen, by a target or for the most profit."""
        return any(target is not None for target in (self.approve, self.bad_rate, self.max_pd, self.margin))

    @property
    def rests_on_outcomes(self) -> bool:
        """Whether the choice depends on the book's outcomes, as one by bad rate or profit does."""
        return self.approve is None and self.max_pd is None and (self.bad_rate is not None or bool(self.margin))


@dataclass(frozen=True)
class Cutoff:
    """One cut-off, with its figures over the rows that it approves. None is unknown."""

    score: float | None  # the highest approved; None if no row is
    pd: float | None
    points: float | None  # the lowest approved
    rows: float
    approved: float
    defaults: float | None
    bad_rate: float | None
    expected_bad_rate: float | None
    exposure: float
    loss: float | None
    expected_loss: float
    profit: float | None
    expected_profit: float | None


@dataclass(frozen=True)
class Choice:
    """The chosen cut-off as a policy."""

    settings: list[str]  # KEY=VALUE
    shares: dict[str, float]  # of the book, by decision, under the whole policy
    estimated_bad_rate: float | None  # with PDs for the absent outcomes, where those decided


@dataclass(frozen=True)
class TradeOff:
    """A book's cut-offs at each percentile, and the one that was chosen, if any."""

    model: RiskModel
    file: str
    request: Request
    ruled_out: float  # the rows that a rule declines or refers; no cut-off approves them
    cutoffs: list[Cutoff]  # at each percentile
    chosen: Cutoff | None
    choice: Choice | None
    notices: list[Notice]

    @property
    def needs_all_applicants(self) -> bool:
        """Whether the result holds only if the book has every applicant.

        Booked loans can show where a stricter cut-off lies, but not what share of the applicants it approves.
        """
        if self.request.approve is not None or not self.request.chooses:
            return True
        return self.chosen is not None and self.chosen.rows >= self.cutoffs[-1].rows


@dataclass(frozen=True)
class AtBest(RowArrays):
    """What each row would get with the safest of scores."""

    decisions: Indices
    ruled_out: Mask


def trade_off(setup: ScoringSetup, path: str, request: Request, max_rejects: float) -> TradeOff:
    """Work out the figures of each cut-off on a file, and choose the one that the request asks for.

    Where outcomes are absent, or thin out along the score, PDs stand in for them in choosing.
    """
    model = setup.risk_model
    whole = _book(setup, path, request, max_rejects)
    file = whole.source.name
    notices = whole.notices
    ruled_out = whole.kept.ruled_out
    if ruled_out.all():
        raise InputError(f"{file}: policy.rules declines or refers every row, so there is no cut-off to choose.")
    book = whole.only(np.flatnonzero(~ruled_out))
    rows = book.rows
    barred = float(whole.rows.weights @ ruled_out)

    exposure = book.numbers(request.exposure).values if request.exposure else 1.0
    at_risk = exposure * _share(book, request.lgd, "--lgd", notices)
    margin = exposure * _share(book, request.margin, "--margin", notices) if request.margin else None
    approval_curve = ApprovalCurve.of(rows.scores, rows.weights, barred)
    figures = deciding = _figures(model, rows, approval_curve, exposure, at_risk, margin)
    thin = whole.vetting.selection.thin
    if thin or not rows.is_known.any():
        filled = replace(
            rows, outcomes=np.where(rows.is_known, rows.outcomes, model.rating.calibration.pd(rows.scores))
        )
        deciding = _figures(model, filled, approval_curve, exposure, at_risk, margin)
    more = {"thin-outcomes": " In choosing, PDs stand in for the absent outcomes."}
    if rows.is_known.any():
        more["no-outcome"] = " They are in the exposure and the mean PD, but not in the loss or the profit."
    notices = [replace(notice, finding=notice.finding + more.get(notice.code, "")) for notice in notices]

    cutoffs = [_at(figures, approval_curve.step_for(percent / 100)) for percent in range(1, 101)]
    step = _chosen_step(request, approval_curve, deciding)
    if step == -1:
        finding = "no cut-off that approves anyone meets the target, so none is chosen."
        notices.append(Notice("target-unmet", finding, remedy="Ease the target."))
    if step is None or step == -1:
        return TradeOff(model, file, request, barred, cutoffs, None, None, notices)
    choice = _choice(model, whole, approval_curve, step, float(deciding["bad_rate"][step]) if thin else None)
    return TradeOff(model, file, request, barred, cutoffs, _at(figures, step), choice, notices)


def _book(setup: ScoringSetup, path: str, request: Request, max_rejects: float) -> Book[AtBest]:
    """Read the book, keeping the decision that the policy gives each row at best, and whether it is ruled out."""
    policy = setup.risk_model.lending.policy or OPEN_POLICY
    columns = {request.exposure: "--exposure"} if request.exposure else {}
    for option, text in (("--lgd", request.lgd), ("--margin", request.margin)):
        if text and constant_share(text, option) is None:
            columns[text] = option

    def at_best(scored: ScoredBatch) -> AtBest:
        return AtBest(policy.at_best(scored.assessed).astype(np.int8), scored.assessed.ruled_out)

    book = read_book(setup, path, columns, lambda file: at_best, max_rejects).with_amounts(list(columns), max_rejects)
    return book.only(np.flatnonzero(book.rows.weights > 0))


def _choice(
    model: RiskModel, book: Book, approval_curve: ApprovalCurve, step: int, estimated_bad_rate: float | None
) -> Choice:
    """The policy that approves up to a step, and the share of the book that would get each decision.

    Its limit lies between two scores, so that no export can put a borrower on the other side.
    """
    last = float(approval_curve.scores[step])
    following = (
        float(approval_curve.scores[step + 1]) if step + 1 < len(approval_curve.scores) else last + 100 * CLEARANCE
    )
    room = min(CLEARANCE, (following - last) / 4)
    limit = shortest_decimal(last + room, following - room)
    setting = f"policy.max_score={limit!r}"
    if model.card:
        limit = model.card.cut_at(last)
        setting = f"policy.min_points={model.card.least_points(last)}"
    old = model.lending.policy or OPEN_POLICY
    refers = any(model.history.trained_with.get(key) is not None for key in REFERRAL_LIMITS)
    refer_points = model.history.trained_with.get("policy.refer_points")
    if model.card and isinstance(refer_points, float) and refer_points >= model.card.least_points(last):
        setting += " policy.refer_points="  # no one is left to refer
    policy = old.model_copy(update={"approve_to": limit, "refer_to": max(limit, old.refer_to) if refers else limit})
    decisions = np.maximum(policy.by_score(book.rows.scores), book.kept.decisions)
    shares = np.bincount(decisions, book.rows.weights, len(DECISIONS)) / book.rows.weights.sum()
    by_decision = dict(zip(DECISIONS.tolist(), shares.tolist(), strict=True))
    return Choice(setting.split(), by_decision, estimated_bad_rate)


def _share(book: Book, text: str, option: str, notices: list[Notice]) -> Floats | float:
    """The value of --lgd or --margin: one share, or each row's. Adds a notice if it looks like a percentage."""
    shares: Floats | float | None = constant_share(text, option)
    has_percent_sign = text.endswith("%")
    if shares is None:
        numbers = book.numbers(text)
        shares = np.where(numbers.percent, numbers.values / 100, numbers.values)
        has_percent_sign = bool(numbers.percent.any())
        book.require(
            shares <= LARGEST_SHARE, text, f"which is too large for {option}, a share of the exposure", SHARE_REMEDY
        )
    typical = float(np.median(shares))
    if typical > PERCENT_LIKE[option] and not has_percent_sign:
        notices.append(percent_like_notice(text, option, typical))
    return shares


def _figures(
    model: RiskModel,
    rows: Observed,
    approval_curve: ApprovalCurve,
    exposure: Floats | float,
    at_risk: Floats | float,
    margin: Floats | float | None,
) -> dict[str, Floats]:
    """Each field of a Cutoff, at every step; NaN where unknown."""
    pd = model.rating.calibration.pd(rows.scores)
    unknown = np.full(len(approval_curve.scores), np.nan)
    bad = np.nan_to_num(rows.outcomes)
    good = np.nan_to_num(1 - rows.outcomes)
    approved = approval_curve.running(1.0)
    known = approval_curve.running(rows.is_known)
    has_outcomes = rows.is_known.any()
    defaults = approval_curve.running(bad) if has_outcomes else unknown
    loss = approval_curve.running(bad * at_risk) if has_outcomes else unknown
    expected_loss = approval_curve.running(pd * at_risk)
    return {
        "score": approval_curve.scores,
        "pd": model.rating.calibration.pd(approval_curve.scores),
        "points": model.rating.points.of_scores(approval_curve.scores, model.rating.calibration),
        "rows": approved,
        "approved": approval_curve.shares,
        "defaults": defaults,
        "bad_rate": defaults / np.where(known > 0, known, np.nan),
        "expected_bad_rate": approval_curve.running(pd) / approved,
        "exposure": approval_curve.running(exposure),
        "loss": loss,
        "expected_loss": expected_loss,
        "profit": unknown if margin is None else approval_curve.running(good * margin) - loss,
        "expected_profit": unknown if margin is None else approval_curve.running((1 - pd) * margin) - expected_loss,
    }


def _chosen_step(request: Request, approval_curve: ApprovalCurve, figures: dict[str, Floats]) -> int | None:
    """The step of the curve that the request chooses. None if there is no target; -1 if nothing meets it."""
    if request.approve is not None:
        return approval_curve.step_for(request.approve)
    if request.bad_rate is not None:
        return int(np.flatnonzero(figures["bad_rate"] <= request.bad_rate + SLACK).max(initial=-1))
    if request.max_pd is not None:
        return int(np.flatnonzero(figures["pd"] <= request.max_pd).max(initial=-1))
    if request.margin:
        return int(np.append(0, figures["profit"]).argmax()) - 1
    return None


def _at(figures: dict[str, Floats], step: int) -> Cutoff:
    """The cut-off at one step of the curve. Step -1 approves no one."""

    def value(name: str) -> Any:
        figure = figures[name][step]
        if np.isnan(figure) or (step < 0 and name.endswith(("score", "pd", "points", "rate"))):
            return None
        if step < 0:
            return 0
        return as_count(figure) if name in ("rows", "defaults", "points") else float(figure)

    return Cutoff(**{name: value(name) for name in figures})
