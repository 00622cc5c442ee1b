"""`validate`: does the model still work on these borrowers?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.columns.values import MISSING_LEVEL, Levels
from svmscore.commands.validate.early import EarlyWarning
from svmscore.commands.validate.figures import BookFigures, Verdicts, figures_of
from svmscore.commands.validate.judging import Likeness, book_checks, excused, file_checks, segment_checks
from svmscore.config.schema import Thresholds
from svmscore.data.scorer import Scorer
from svmscore.files.mixed import numeric_codes
from svmscore.files.names import find_column, natural_key
from svmscore.model.fitted import RiskModel
from svmscore.notices import Notice
from svmscore.risk import checks
from svmscore.risk.checks import Check, Status
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.scoring.book import Book
from svmscore.scoring.book_reading import read_book
from svmscore.scoring.contributions import ContributionSums
from svmscore.scoring.file import Scored, ScoredFile


@dataclass(frozen=True)
class Validation:
    model: RiskModel
    limits: Thresholds
    likeness: Likeness
    by: str | None
    checks: list[Check]
    figures: BookFigures
    segments: list[BookFigures]
    table: GroupTable
    notices: list[Notice]
    book: Book
    early: EarlyWarning | None

    @property
    def status(self) -> Status:
        return checks.worst_status(self.checks)

    @property
    def known(self) -> Observed:
        return self.book.rows.known

    @property
    def reads_outcomes(self) -> bool:
        return bool(self.figures.known or self.early)

    @property
    def verdict(self) -> str:
        if self.likeness.booked_alone:
            checked = "only outcomes were checked" if self.reads_outcomes else "only the feed was checked"
            return f"{self.status}, but {checked}: booked loans alone can't show drift"
        if not self.figures.known and self.early:
            return f"{self.status}, but only drift and early defaults were checked: no loan has finished its window"
        if not self.figures.known:
            return f"{self.status}, but only drift was checked: no outcome was read"
        if self.likeness.unlike_the_pds:
            checked = "checked only by early defaults" if self.early else "not checked"
            return f"{self.status}, but the PDs were {checked}: the outcomes {self.likeness.unlike_the_pds}"
        return self.status


def validate(
    scorer: Scorer, paths: Sequence[str], by: str | None, limits: Thresholds, max_rejects: float, allow: Sequence[str]
) -> Validation:
    model = scorer.risk_model
    sums = ContributionSums(model, by)

    def derive(file: ScoredFile, scored: Scored) -> Indices:
        sums.note(file, scored)
        return Verdicts.packed(model, scored.assessed)

    beside = {by: "--by"} if by else {}
    book = read_book(scorer, paths, beside, lambda file: partial(derive, file), max_rejects)
    verdicts = Verdicts.of(book)
    feed = book.feed_checks()
    likeness = Likeness.of(book, verdicts.decisions, feed)
    likeness = replace(likeness, unlike_the_pds=_unlike_the_pds(scorer))
    early = EarlyWarning.of(book)
    found = [early.check(limits)] if early else []
    found += book_checks(model, book.rows, verdicts.bins, limits, likeness)
    if len(paths) > 1:
        found += file_checks(feed)
    figures = figures_of(book, None, sums.whole, found, early)

    segments = []
    if by:
        by_predictor = find_column(by, [*model.score.encoder.names, *_numbers_and_levels(model)]) is not None
        levels = book.segments(by)
        contributions = sums.by_segment(levels)
        for code in _in_order(levels, book.rows.weights):
            name = levels.names[code] or "(blank)"
            part = book.only(np.flatnonzero(levels.codes == code))
            its_early = early and early.of_segment(levels.codes == code)
            its_checks = [its_early.check(limits)] if its_early else []
            its_checks += segment_checks(model, part.rows, Verdicts.of(part).bins, limits, likeness, by_predictor)
            segments.append(figures_of(part, name, contributions[:, code], its_checks, its_early))
            found += [replace(check, segment=name) for check in its_checks]

    found = [excused(check, allow) for check in checks.judged(found, limits)]
    notices = [*book.notices, *book.training_file_note(), *_remarks(found, figures, likeness, book.origins.name)]
    notices += early.notices() if early else []
    table = model.rating.table(book.rows.known, book.rows.by_group(model.rating.cuts)[0])
    return Validation(model, limits, likeness, by, found, figures, segments, table, notices, book, early)


def _unlike_the_pds(scorer: Scorer) -> str | None:
    if scorer.other_definition:
        return "have another definition of default"
    return None if scorer.other_window is None else "are over another window"


def _numbers_and_levels(model: RiskModel) -> list[str]:
    """The raw columns behind the score, but for dates: a month is a slice of time, whatever is derived from it."""
    return [
        each.name
        for each in model.inputs.columns.inputs
        if each.kind != "date" and each.name in model.inputs.scored_inputs
    ]


def _in_order(levels: Levels, weights: Floats) -> list[int]:
    """The codes that have rows. Numbers go by their value, and blanks last."""

    def place(code: int) -> tuple[bool, list[float], list[str | int]]:
        name = levels.names[code]
        return name == MISSING_LEVEL, numeric_codes([name]), natural_key(name)

    return sorted(np.flatnonzero(np.bincount(levels.codes, weights)).tolist(), key=place)


def _remarks(found: list[Check], figures: BookFigures, likeness: Likeness, file: str) -> Iterator[Notice]:
    names = {check.name for check in found if check.segment is None}
    if likeness.booked_alone:
        finding = f"{file} seems to hold booked loans alone, which can't show drift."
        yield Notice("skipped-check", finding, remedy="Give all the applications, and --outcomes.")
    if not figures.known:
        unchecked = "the ranking was not" if figures.early else "neither the ranking nor the PDs were"
        yield Notice("skipped-check", f"no row has a known outcome, so {unchecked} checked.")
        return
    if likeness.selected:
        finding = f"{file}: {likeness.selected}. So the AUC is held to what the PDs expect of the loans with outcomes."
        yield Notice("thin-outcomes", finding, quiet=True)
    if "auc_fall" not in names:
        why = f"that needs a held-out AUC in the model and {checks.FEWEST_FOR_AUC} rows of each class"
        yield Notice("skipped-check", f"the fall in AUC was not tested: {why}.")
    if any(check.name == "no_skill" and check.worst == "amber" and check.segment is None for check in found):
        yield Notice("no-skill", "the model ranks no better than chance here, and did not at development.")
