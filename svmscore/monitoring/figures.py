"""What the model did with a book or a segment of it, and how that turned out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.book.book import BinPlaces, Book
from svmscore.book.drift import baseline_bins
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.formulas.tree import TRUE
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE, DECISIONS, DECLINE
from svmscore.monitoring.early import EarlyFigures, EarlyWarning
from svmscore.monitoring.replay import Replay, ReplayFigures
from svmscore.risk.checks import Check
from svmscore.risk.table import Count, as_count


@dataclass(frozen=True)
class Shift:
    """How far one column has moved the scores since development."""

    column: str
    shift: float  # in the mean score since development; on a card, in the mean points


@dataclass(frozen=True)
class BookFigures:
    """The decisions, outcomes and drift of a book or one segment. Counts are sums of weights; None is unknown."""

    segment: str | None
    rows: Count
    decisions: dict[str, Count] | None
    rules: dict[str, Count]
    offers: dict[str, float | None]  # the mean among the approved
    booked: Count | None
    overrides: Count | None  # declined by the policy, yet booked
    override_known: Count | None
    override_defaults: Count | None
    override_mean_pd: float | None
    known: Count
    defaults: Count | None
    mean_pd: float | None  # of the rows with an outcome
    auc: float | None
    early: EarlyFigures | None  # of the loans whose window has not passed
    replay: ReplayFigures | None
    psi: float | None
    shifts: list[Shift] | None

    @property
    def rate(self) -> float | None:
        """The default rate of the rows that have an outcome."""
        return self.defaults / self.known if self.defaults is not None else None

    @property
    def decided(self) -> Count:
        """The rows that have a decision. A log may lack some."""
        return sum((self.decisions or {}).values())

    def share_with(self, decision: str) -> float | None:
        """The share of the decided rows that got this decision."""
        return self.decisions[decision] / self.decided if self.decisions and self.decided else None


@dataclass(frozen=True)
class Verdicts(BinPlaces):
    """What `validate` keeps of each row, in the fewest bytes: its bins, its decision and the rules that fired."""

    decisions: Indices
    as_before: Indices  # the decisions without the referrals that 2.0 lacked, if a log is replayed
    fired: Mask  # rules x rows

    @classmethod
    def of(cls, model: RiskModel, as_before: RiskModel | None, rows: Assessed) -> "Verdicts":
        """Decide a batch of rows. `as_before` is the model `without_new_referrals`, if a log is replayed."""
        decisions = model.decide(rows).astype(np.uint8)
        earlier = decisions
        if as_before:
            earlier = as_before.decide(as_before.assess(rows.columns)).astype(np.uint8)
        fired = rows.rule_results[: len(model.lending.rules)] == TRUE
        return cls(baseline_bins(model, rows.columns), decisions, earlier, fired)


def figures_of(
    book: Book[Verdicts],
    segment: str | None,
    shifts: dict[str, float] | None,
    found: Sequence[Check],
    early: EarlyWarning | None,
) -> BookFigures:
    """Sum up a book or one segment. `shifts` are from `score_shifts`, and `found` are the checks of these rows."""
    model = book.setup.risk_model
    rows = book.rows
    verdicts = book.kept
    values = {(check.name, check.subject): check.value for check in found}
    psi = values.get(("psi", "groups"))

    def weight(chosen: Mask) -> Count:
        return as_count(rows.weights[chosen].sum())

    def mean_pd(chosen: Mask) -> float | None:
        return rows[chosen].mean(model.rating.calibration.pd(rows.scores[chosen])) if chosen.any() else None

    decided = verdicts.decisions
    fired = {rule.code: rows_fired for rule, rows_fired in zip(model.lending.rules, verdicts.fired, strict=True)}
    booked = book.booked
    if book.logged:  # what was really decided stays true after the policy changes
        decided = book.logged.decisions
        fired = book.logged.fired()
        booked = rows.is_known if booked is None and rows.is_known.any() else booked
    decisions = None
    overridden = None
    if model.lending.policy or book.logged:
        decisions = {name: weight(decided == place) for place, name in enumerate(DECISIONS.tolist())}
        overridden = None if booked is None else booked & (decided == DECLINE)
    replay = Replay.of(book, verdicts.decisions, verdicts.as_before)
    return BookFigures(
        segment=segment,
        rows=as_count(rows.weights.sum()),
        decisions=decisions,
        rules={code: weight(rows_fired) for code, rows_fired in fired.items()},
        offers=book.mean_offers((verdicts.decisions == APPROVE) & (decided == APPROVE)),
        booked=None if book.booked is None else weight(book.booked),
        overrides=None if overridden is None else weight(overridden),
        override_known=None if overridden is None else weight(overridden & rows.is_known),
        override_defaults=None if overridden is None else weight(overridden & (rows.outcomes == 1)),
        override_mean_pd=None if overridden is None else mean_pd(overridden & rows.is_known),
        known=weight(rows.is_known),
        defaults=weight(rows.outcomes == 1) if rows.is_known.any() else None,
        mean_pd=mean_pd(rows.is_known),
        auc=values.get(("auc", "scores")),
        early=early.figures if early else None,
        replay=replay.figures if replay else None,
        psi=psi,
        shifts=None if psi is None or shifts is None else _largest_first(model, shifts),
    )


def score_shifts(book: Book, contributions: Floats) -> dict[str, float] | None:
    """How far each column has moved the mean score since development, from the sum of its contributions."""
    model = book.setup.risk_model
    then = model.history.baseline.contributions
    if then is None:
        return None
    means = (contributions / book.rows.weights.sum()).tolist()
    return {name: now - then[name] for name, now in zip(model.score.encoder.names, means, strict=True)}


def _largest_first(model: RiskModel, shifts: dict[str, float]) -> list[Shift]:
    unit = -model.card.step if model.card else 1
    return sorted((Shift(name, shift / unit) for name, shift in shifts.items()), key=lambda moved: -abs(moved.shift))
