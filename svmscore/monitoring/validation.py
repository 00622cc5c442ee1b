"""Whether a model still works on a later book: every check of it, for the whole and by segment, and their verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svmscore.book.book import Book
from svmscore.book.contributions import ContributionSums
from svmscore.book.decision_log import DecisionLog
from svmscore.book.reading import read_book
from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.feed import FEWEST_ROWS
from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Floats
from svmscore.core.codes import CODES
from svmscore.core.notices import Notice
from svmscore.model.fitted import RiskModel
from svmscore.monitoring.early import EarlyWarning
from svmscore.monitoring.figures import BookFigures, Verdicts, figures_of, score_shifts
from svmscore.monitoring.judging import (
    book_checks,
    segment_checks,
    vetting_checks,
    waived_if_allowed,
    weighed_by_effect,
)
from svmscore.monitoring.replay import Replay, without_new_referrals
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.mixed import numeric_codes
from svmscore.reading.files.names import find_column, natural_key
from svmscore.risk import checks
from svmscore.risk.checks import EACH_BORROWER_ONCE, Check, Status
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable


@dataclass(frozen=True)
class Validation:
    """All that `validate` found: the checks, the figures of the book and its segments, and the notices."""

    model: RiskModel
    limits: Thresholds
    by: str | None
    checks: list[Check]
    figures: BookFigures
    segments: list[BookFigures]
    table: GroupTable
    notices: list[Notice]
    book: Book[Verdicts]
    early: EarlyWarning | None
    replay: Replay | None

    @property
    def status(self) -> Status:
        """The worst colour of any check. A run that could check nothing is amber."""
        status = checks.worst_status(self.checks)
        return "amber" if status == "green" and not self.has_checked_anything else status

    @property
    def has_checked_anything(self) -> bool:
        """Whether there were enough rows, and at least one check with a statistical test."""
        return len(self.book.rows.scores) >= FEWEST_ROWS and any(check.p_value is not None for check in self.checks)

    @property
    def waivers(self) -> list[str]:
        """The checks that failed, and that `allow` accepts."""
        waived = (check for check in self.checks if check.green_because == "allowed")
        return list(dict.fromkeys(f"{check.name}:{check.subject}" for check in waived))

    @property
    def known(self) -> Observed:
        return self.book.rows.known

    @property
    def counts_borrowers_once(self) -> bool:
        """Whether the fall in AUC is not by row: a borrower has several rows or a weight, now or at development."""
        was_panel = len(self.model.history.provenance.as_of or ()) > 1
        return was_panel or any(check.subject == EACH_BORROWER_ONCE for check in self.checks)

    @property
    def reads_outcomes(self) -> bool:
        """Whether any outcome was read, of a mature loan or a young one."""
        return bool(self.figures.known or self.early)

    @property
    def verdict(self) -> str:
        """The status in words, with what could not be checked."""
        vetting = self.book.vetting
        if any(check.status == "red" and check.name in CODES and check.finding for check in self.checks):
            return f"{self.status}: `bucket` would refuse this feed"
        if not self.has_checked_anything:
            return (
                f"{self.status}, as nothing could be checked: there are too few rows, or booked loans with no outcomes"
            )
        if vetting.selection.booked_only:
            return f"{self.status}, but only outcomes were checked: booked loans alone can't show drift"
        if not self.figures.known and self.early:
            return f"{self.status}, but only drift and early defaults were checked: no loan has finished its window"
        if not self.figures.known:
            return f"{self.status}, but only drift was checked: no outcome was read"
        if vetting.unlike_the_pds:
            checked = "checked only by early defaults" if self.early else "not checked"
            return f"{self.status}, but the PDs were {checked}: the outcomes {vetting.unlike_the_pds}"
        return self.status


def validate(
    setup: ScoringSetup,
    paths: Sequence[str],
    by: str | None,
    limits: Thresholds,
    max_rejects: float,
    allow: Sequence[str],
    logs: Sequence[str] = (),
) -> Validation:
    """Score some files as one book, and check it against the model's development.

    With `by`, each segment is checked too. With `logs`, the logged decisions are replayed.
    """
    model = setup.risk_model
    sums = ContributionSums(model, by)
    as_before = without_new_referrals(model) if logs else None

    def keep(file: ScoredFile, scored: ScoredBatch) -> Verdicts:
        sums.note(file, scored)
        return Verdicts.of(model, as_before, scored.assessed)

    beside = {by: "--by"} if by else {}
    log = DecisionLog.read(logs, setup.schema.id) if logs else None
    book = read_book(setup, paths, beside, lambda file: partial(keep, file), max_rejects, log)
    verdicts = book.kept
    early = EarlyWarning.of(book)
    replay = Replay.of(book, verdicts.decisions, verdicts.as_before)
    shifts = score_shifts(book, sums.whole)
    found = [*vetting_checks(book.notices), *(replay.checks if replay else [])]
    found += [early.check(limits)] if early else []
    for check in book_checks(model, book.rows, verdicts.bins, limits, book.vetting):
        found.append(weighed_by_effect(check, shifts, model))
    figures = figures_of(book, None, shifts, found, early)

    segments = []
    if by:
        by_predictor = find_column(by, [*model.score.encoder.names, *_numbers_and_levels(model)]) is not None
        levels = book.segments(by)
        contributions = sums.by_segment(levels)
        for code in _in_order(levels, book.rows.weights):
            name = levels.names[code] or "(blank)"
            part = book.only(np.flatnonzero(levels.codes == code))
            part_early = early and early.of_segment(levels.codes == code)
            part_checks = [part_early.check(limits)] if part_early else []
            shifts = score_shifts(part, contributions[:, code])
            for check in segment_checks(model, part.rows, part.kept.bins, limits, book.vetting, by_predictor):
                part_checks.append(weighed_by_effect(check, shifts, model))
            segments.append(figures_of(part, name, shifts, part_checks, part_early))
            found += [replace(check, segment=name) for check in part_checks]

    found = [waived_if_allowed(check, allow) for check in checks.judged(found, limits)]
    notices = [*book.notices, *_remarks(found, figures)]
    notices += early.notices() if early else []
    table = model.rating.table(book.rows.known, book.rows.by_group(model.rating.cuts)[0])
    return Validation(model, limits, by, found, figures, segments, table, notices, book, early, replay)


def _numbers_and_levels(model: RiskModel) -> list[str]:
    """The raw columns behind the score, but for dates: a month is a slice of time, whatever is derived from it."""
    return [
        column.name
        for column in model.inputs.columns.inputs
        if column.kind != "date" and column.name in model.inputs.scored_inputs
    ]


def _in_order(levels: Levels, weights: Floats) -> list[int]:
    """The codes that have rows. Numbers go by their value, and blanks last."""

    def place(code: int) -> tuple[bool, list[float], list[str | int]]:
        name = levels.names[code]
        return name == MISSING_LEVEL, numeric_codes([name]), natural_key(name)

    return sorted(np.flatnonzero(np.bincount(levels.codes, weights)).tolist(), key=place)


def _remarks(found: list[Check], figures: BookFigures) -> Iterator[Notice]:
    """The notices of checks that were skipped, and of a model that ranks no better than chance."""
    names = {check.name for check in found if check.segment is None}
    if figures.replay and not figures.replay.rows:
        yield Notice("skipped-check", "no logged decision has this model's id, so none was replayed.")
    if not figures.known:
        unchecked = "the ranking was not" if figures.early else "neither the ranking nor the PDs were"
        yield Notice("skipped-check", f"no row has a known outcome, so {unchecked} checked.")
        return
    if "auc_fall" not in names:
        why = f"that needs a held-out AUC in the model and {checks.FEWEST_FOR_AUC} rows of each class"
        yield Notice("skipped-check", f"the fall in AUC was not tested: {why}.")
    if any(check.name == "no_skill" and check.worst == "amber" and check.segment is None for check in found):
        yield Notice("no-skill", "the model ranks no better than chance here, and it was no better at development.")
