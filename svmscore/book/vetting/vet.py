"""The one vetting of a scored file. It asks three questions, and every command uses the same answers.

Is the feed sound? Are these all the applicants, or only those who got a loan? Are the outcomes mature, and do they
mean what the model's did? A recorded fact is always used before a guess. `codes.py` says what a finding does to a run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.book.booked import expected_auc
from svmscore.book.scan import OutcomeTally, Scan
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.feed import Feed, feed_findings
from svmscore.book.vetting.maturity import too_few_defaults, young_vintages
from svmscore.book.vetting.selection import Selection
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.formulas.tree import needed_for
from svmscore.model.fitted import Model, RiskModel
from svmscore.model.policy_notes import unknown_level_notes
from svmscore.reading.files.batch import name_of
from svmscore.risk.discrimination import auc_interval
from svmscore.risk.observed import Observed

LEAST_GINI_KEPT = 1 / 3  # of the development Gini; with less, the PDs are nearly one number


@dataclass(frozen=True)
class Vetting:
    """What the vetting found, with the notices to give.

    `feed` answers the first question, and `selection` the second. The third is answered by `unlike_the_pds` where the
    outcomes state their window and definition, and otherwise by a notice among `others`.
    """

    feed: list[Notice]  # the findings of the guard on the feed
    selection: Selection  # who is missing from the file, or from its outcomes
    unlike_the_pds: str | None  # in words, if the outcomes can judge only the ranking
    others: list[Notice]  # every finding that is not the guard's

    @property
    def notices(self) -> list[Notice]:
        return [*self.feed, *self.others]


def vet(setup: ScoringSetup, scans: Sequence[Scan], known: Observed, holds_declined: bool = False) -> Vetting:
    """Vet some scanned files as one book.

    `known` are the rows with an outcome, in the files' order. With `holds_declined`, a log of decisions has shown that
    some of the rows got no loan.
    """
    model = setup.model
    feeds = [scan.feed for scan in scans]
    file = name_of([feed.name for feed in feeds])

    # Start with what the scans have already counted.
    outcomes = sum((scan.outcomes for scan in scans), OutcomeTally())
    notices = list(_empty_files(scans))
    notices += outcomes.notices(setup, file)
    notices += _misspelt_levels(model, feeds)
    if not isinstance(model, RiskModel):  # without PDs, only the feed can be judged
        return Vetting(feed_findings(model, feeds), Selection(), None, notices)

    # Are these all the applicants?
    selection = _who_is_missing(model, setup, scans, known, holds_declined)
    notices += _selection_notices(selection, file)

    # Do the outcomes mean what the model's did, and are they mature?
    unlike_the_pds, unlike_notices = _unlike_the_pds(setup)
    notices += unlike_notices
    if len(known.scores):
        notices += _unranked_outcomes(model, known, selection, file)
        notices += _immature_outcomes(model, setup, scans, known, file)

    # Is the feed sound? This comes last, as booked loans may rightly lack whatever the policy declines.
    may_lack = _columns_that_decline(model, known) if selection.booked_only else []
    return Vetting(feed_findings(model, feeds, may_lack), selection, unlike_the_pds, notices)


def _empty_files(scans: Sequence[Scan]) -> Iterator[Notice]:
    for scan in scans:
        if scan.is_empty:
            yield Notice("empty-file", f"{scan.feed.name} has no rows.", remedy="Check that it arrived whole.")


def _misspelt_levels(model: Model, feeds: Sequence[Feed]) -> list[Notice]:
    """A notice for each level that a rule or a formula looks for, and that the files seem to spell otherwise.

    Training could not tell, if the rule was stored before any value of its column was seen.
    """
    levels: dict[str, list[str]] = {}
    for column, level in {key for feed in feeds for key in feed.tally.new_levels}:
        levels.setdefault(column, []).append(level)
    notices = unknown_level_notes(model.trees, {column: sorted(found) for column, found in levels.items()})
    return [notice for notice in notices if notice.degree == "serious"]


def _who_is_missing(
    model: RiskModel, setup: ScoringSetup, scans: Sequence[Scan], known: Observed, holds_declined: bool
) -> Selection:
    """Whether the files, taken together, hold only booked loans, or lack outcomes for their riskier rows."""
    spreads = [scan.spread for scan in scans if scan.spread]
    if not spreads:  # a file with no outcomes is never taken for booked loans
        return Selection()
    spread = sum(spreads[1:], spreads[0])
    some_file_lacks_outcomes = len(spreads) < len(scans)
    selection = Selection.of(model, spread, known, holds_declined or some_file_lacks_outcomes)
    if setup.follows_live_loans:  # nobody was declined, so safer rows are a safer book
        return Selection(thin=selection.thin, safer=selection.thin)
    return selection


def _selection_notices(selection: Selection, file: str) -> Iterator[Notice]:
    if selection.booked_only:
        finding = (
            f"{file} seems to hold only those who got a loan: {selection.booked_only}. So it can't show drift, or the "
            "share of the applicants who are approved."
        )
        yield Notice("booked-only", finding, remedy="Give all the applications, and join the outcomes with --outcomes.")
    if selection.thin:
        yield Notice("thin-outcomes", f"{file}: {selection.thin}.", degree="remark")


def _unlike_the_pds(setup: ScoringSetup) -> tuple[str | None, list[Notice]]:
    """How the file of outcomes says that it differs from the model's: in a few words, and as findings."""
    origin = setup.model.history.provenance
    file = setup.outcomes.file.name if setup.outcomes else ""
    consequence = "Such outcomes can judge the ranking, but not the PDs."
    words = None
    notices = []
    if setup.other_window is not None:
        words = "are over another window"
        finding = f"{file} counts defaults over {setup.other_window} periods, and the PDs are for {origin.window}."
        remedy = f"Make them with --window {origin.window}."
        notices.append(Notice("immature-outcomes", f"{finding} {consequence}", remedy=remedy))
    if setup.other_definition:
        words = "have another definition of default"
        theirs = quoted(setup.other_definition, 200)
        finding = f"in {file} a default is {theirs}, and the PDs are for {quoted(origin.definition, 200)}."
        remedy = "Make them with the model's definition."
        notices.append(Notice("other-definition", f"{finding} {consequence}", remedy=remedy))
    return words, notices


def _unranked_outcomes(model: RiskModel, known: Observed, selection: Selection, file: str) -> list[Notice]:
    """A notice if the scores don't rank the outcomes, as when the labels are reversed or belong to other rows.

    A small file may show no skill by chance, so an AUC over 0.5 must also fall clearly short of development's.
    """
    seen = known.by_borrower
    ranking = seen.ranking
    if not ranking.has_both_classes:
        return []
    auc = ranking.auc
    low, high = auc_interval(seen, ranking)
    developed = model.history.baseline.auc or model.history.train.auc or 0.5
    yardstick = "at development"
    if selection.safer:
        developed = expected_auc(model, known).low
        yardstick = "or more that the PDs expect of these safer loans"
    is_lost = low <= 0.5 or auc - 0.5 < LEAST_GINI_KEPT * (developed - 0.5)
    if auc > 0.5 and not (is_lost and high < developed):
        return []
    cause = "Check that data.bad names the default" if high < 0.5 else "Check that the outcomes belong to these rows"
    message = f"{file}: the scores don't rank these outcomes: their AUC is {auc:.3f}, against {developed:.3f}"
    return [Notice("unranked-outcomes", f"{message} {yardstick}.", remedy=f"{cause}.")]


def _immature_outcomes(
    model: RiskModel, setup: ScoringSetup, scans: Sequence[Scan], known: Observed, file: str
) -> list[Notice]:
    """A notice if the loans seem too young to have defaulted. Nothing is guessed if the outcomes state their window."""
    if setup.outcomes and setup.outcomes.file.window is not None:
        return []
    months = np.concatenate([scan.months for scan in scans])
    return young_vintages(model, known, months, file) or too_few_defaults(model, known, file)


def _columns_that_decline(model: RiskModel, known: Observed) -> list[str]:
    """The columns in which booked loans may lack some values: those that a rule reads, or that the cut-off bites on."""
    names = [name for rule in model.lending.rules for name in rule.tree.columns]
    highest_pd = np.quantile(model.rating.calibration.pd(known.scores), 0.98) if len(known.scores) else 0
    for name, table in zip(model.score.encoder.names, model.history.baseline.tables, strict=True):
        if np.nanmax(table.rates) > highest_pd or not table.has_both_classes:
            names.append(name)
    return [*names, *needed_for(names, model.inputs.formulas)[1]]
