"""`recalibrate`: keeps a model's score, and sets or fits again what follows it: the PDs, points and policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from svmscore.book.book import BinPlaces, Book
from svmscore.book.contributions import ContributionSums
from svmscore.book.drift import baseline_bins
from svmscore.book.reading import read_book
from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.config.combinations import APPROVAL_LIMITS, REFERRAL_LIMITS
from svmscore.config.loading import build_settings, merged, typed_value
from svmscore.config.schema import Policy, Settings, non_default_values
from svmscore.core.documents import Document
from svmscore.core.errors import CheckFailed, InputError
from svmscore.core.notices import Notice
from svmscore.features.summary import BlankSummary, CategoryColumn
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.tree import FALSE
from svmscore.model.fitted import RiskModel
from svmscore.model.history import RiskHistory
from svmscore.model.lending import APPROVE, Lending, SavedPolicy, decision_counts
from svmscore.model.policy_notes import age_notices, negative_offer_notes, segment_note, unknown_level_notes
from svmscore.model.rating import Rating
from svmscore.model.wording_notes import wording_notes
from svmscore.reading.columns.values import levels_in
from svmscore.reading.files.names import find_column
from svmscore.risk.discrimination import class_sizes
from svmscore.risk.observed import Observed
from svmscore.risk.points import PointScale
from svmscore.risk.table import GroupTable
from svmscore.training.dataset.derivation import protected_sources
from svmscore.training.dataset.leaks import KNOWN_AT_DECISION
from svmscore.training.fitting.risk_diagnostics import FEW_DEFAULTS, idle_referral_note, too_weak_to_decide
from svmscore.training.recalibration.refit import refit
from svmscore.training.recalibration.rules import (
    dropped_notices,
    raw_names,
    rule_columns,
    unseen_column_notes,
    with_rules,
    with_segment,
)

_FREE_KEYS = ("policy.", "points.", "reasons", "allow", "validation.")
_KEYS_NEEDING_DATA = ("groups.scale", "probability.floor", "probability.long_run_rate")
_MENDED_BY_NEW_PDS = ("pd-misses-test", "immature-outcomes")
# A training config has these, and no model depends on them.
_IGNORED_KEYS = ("data.path", "data.outcomes", "data.infer_from", "split.test_path", "tune.")


@dataclass(frozen=True)
class Recalibration:
    """A recalibrated model and its parent, with the group table under each."""

    parent: RiskModel
    model: RiskModel
    before: GroupTable  # of DATA; without it, of the rows behind the PDs
    after: GroupTable
    notices: list[Notice]
    decisions: dict[str, int] | None = None  # of DATA, under the new policy

    @property
    def development_approved(self) -> dict[str, float | None]:
        """The share of the baseline's rows that would be approved, before and after."""
        scores = self.parent.history.baseline.scores
        return {"before": _approved_share(self.parent, scores), "after": _approved_share(self.model, scores)}


def _approved_share(model: RiskModel, scores: list[float] | None) -> float | None:
    """The share of rows with these scores that the policy would approve; None without scores or a policy.

    It goes by the scores, as no row is kept. A required column's blanks are taken to fall evenly among them.
    """
    if scores is None or model.lending.policy is None:
        return None
    is_approved = model.lending.policy.by_score(np.array(scores)) == APPROVE
    outputs = model.rating.for_formulas(np.array(scores))
    for tree in model.lending.tests:
        if not tree.columns:
            is_approved &= evaluate(tree, outputs, len(scores)) == FALSE
    usual = {summary.column: summary.usual for summary in model.watched if not isinstance(summary, BlankSummary)}
    referred = [
        usual[name]["blank"] + usual[name].get("unseen", 0) for name in model.lending.policy.required if name in usual
    ]
    return float(is_approved.mean() * np.prod(1 - np.array(referred)))


def recalibrate(
    parent: RiskModel, path: str | None, config: Document, assigned: Document, max_rejects: float
) -> Recalibration:
    """Makes a new model from `parent` with changed settings, and with PDs fitted to the file at `path`, if any.

    `config` and `assigned` are the keys from a config file and from the command line. Given a file, the `data.` keys in
    `assigned` say how to read it.
    """
    reading = {key: value for key, value in assigned.items() if key.startswith("data.") and path}
    if path and config.get("data.outcomes"):
        reading.setdefault("data.outcomes", config["data.outcomes"])
    if assigned.get("data.outcomes") and not path:
        raise InputError("--outcomes is joined to DATA, but there is none.\nName the file of applications.")
    changes = merged(config, {key: value for key, value in assigned.items() if key not in reading})
    settings = _settings(parent, changes, bool(path))
    history = parent.history.replaced(
        settings=settings.model_dump(),
        thresholds=settings.validation.model_dump(),
        provenance=parent.history.provenance.replaced(parent=parent.id),
    )
    if path:
        return _with_data(parent, path, reading, settings, history, max_rejects)
    model = _built(parent, settings, parent.rating, history, None)
    table = history.test or history.train
    if history.provenance.recalibrated_on:  # the development tables have the PDs, and perhaps the groups, of their time
        table = parent.rating.table(Observed.joined([]), np.array(history.baseline.group_rows))
    return Recalibration(
        parent, model, table, table, [*_policy_notices(parent, model), *unseen_column_notes(parent, model)]
    )


def _with_data(
    parent: RiskModel, path: str, reading: Document, settings: Settings, history: RiskHistory, max_rejects: float
) -> Recalibration:
    """Recalibrates on a file: reads it, fits the PDs to its outcomes, and tries the new policy on it."""
    beside = dict.fromkeys(rule_columns(parent, settings), "the policy")
    if settings.policy != Policy():  # it decides by more than the score
        beside |= dict.fromkeys(parent.inputs.columns.input_names, "the model")
    decides = bool(beside)
    setup = ScoringSetup.of(parent, reading)
    if setup.data.where:
        known = [column.name for column in (*parent.inputs.columns.inputs, *parent.inputs.columns.filters)]
        for name in raw_names({"where": setup.data.where}, settings.data.derive):
            beside.setdefault(find_column(name, [*beside, *known]) or name, "--where")
    book, contributions = _book(setup, path, beside, max_rejects)
    file = book.source.name
    seen = book.rows.known
    notices = book.notices
    if not settings.task_traits.trainable(seen.outcomes):
        if any(notice.code in ("unknown-labels", "immature-outcomes", "unmatched-outcomes") for notice in notices):
            raise CheckFailed("\n".join(f"[{notice.code}] {notice.message}" for notice in notices if notice.is_warning))
        raise InputError(
            f"{file} lacks defaulters or non-defaulters, so no PDs can be fitted to it.\n"
            "Use a book whose outcomes are in."
        )

    refitted = refit(parent, book, settings, contributions)
    is_new = book.source.sha256 != history.provenance.sha256 or book.is_of_other_periods
    calibration = refitted.calibration.replaced(out_of_fold=is_new)
    provenance = history.provenance.replaced(
        recalibrated_on=book.source.sha256,
        recalibrated_where=book.source.where,
        doubts=[doubt for doubt in history.provenance.doubts if doubt.code not in _MENDED_BY_NEW_PDS],
    )
    if book.setup.outcomes and (facts := book.outcome_facts()):
        facts = facts.replaced(definition=facts.definition or provenance.definition)
        provenance = provenance.replaced(window=book.setup.outcomes.file.window, outcomes=facts)
    rating = parent.rating.replaced(cuts=refitted.cuts, calibration=calibration)
    model = _built(parent, settings, rating, history.replaced(baseline=refitted.baseline, provenance=provenance), book)
    before = parent.rating.table(seen, book.rows.by_group(parent.rating.cuts)[0])
    after = model.rating.table(seen, book.rows.by_group(model.rating.cuts)[0])

    decisions = None
    levels = None
    if decides:
        assessed = book.assessed(ScoringSetup.of(model, reading | {"data.outcomes": None}))
        decisions = decision_counts(model.decide(assessed))
        levels = levels_in(assessed.columns)
        notices += negative_offer_notes(model, assessed)
    notices += _policy_notices(parent, model, levels)
    if (defaults := class_sizes(seen)[1]) < FEW_DEFAULTS:
        finding = f"{file} has only {defaults:.0f} defaults, so the new PDs are rough."
        notices.append(Notice("few-defaults", finding, remedy="Wait for more."))
    return Recalibration(parent, model, before, after, [*notices, *refitted.notices], decisions)


def _book(
    setup: ScoringSetup, path: str, beside: dict[str, str], max_rejects: float
) -> tuple[Book[BinPlaces], dict[str, float] | None]:
    """Reads the book, keeping each row's bins; and gives each column's mean contribution, unless for a kernel model."""
    model = setup.risk_model
    sums = ContributionSums(model)

    def places(file: ScoredFile, scored: ScoredBatch) -> BinPlaces:
        sums.note(file, scored)
        return BinPlaces(baseline_bins(model, scored.assessed.columns))

    book = read_book(setup, path, beside, lambda file: partial(places, file), max_rejects)
    if not model.score.explanation:
        return book, None
    means = sums.whole / book.rows.weights.sum()
    return book, dict(zip(model.score.encoder.names, means.tolist(), strict=True))


def _policy_notices(
    parent: RiskModel, model: RiskModel, levels: Mapping[str, Sequence[str]] | None = None
) -> list[Notice]:
    """The notices about the new policy, mostly about what has changed. `levels` are those of DATA's categories."""
    known = {summary.column: summary.known_levels for summary in parent.watched if isinstance(summary, CategoryColumn)}
    known |= {name: [*known.get(name, []), *in_data] for name, in_data in (levels or {}).items()}
    earlier = [tree.model_dump() for tree in parent.lending.strategy.trees.values()]
    new = {reader: tree for reader, tree in model.lending.strategy.trees.items() if tree.model_dump() not in earlier}
    parent_notes = list(wording_notes(parent))
    return [
        *idle_referral_note(model),
        *(notice for notice in wording_notes(model) if notice not in parent_notes),
        *protected_sources([], model.inputs.formulas, new, known),
        *unknown_level_notes(new.values(), known),
        *age_notices(model, new),
        *dropped_notices(parent, model),
        *(segment_note(model) if model.segment != parent.segment else []),
        *_awaiting_policy(parent, model),
    ]


def _awaiting_policy(parent: RiskModel, model: RiskModel) -> list[Notice]:
    """The doubts from training that matter only once the model decides, raised again now that it does."""
    if not model.lending.policy or not model.history.has_cut_off:
        return []
    was_required = parent.lending.policy.required if parent.lending.policy else []
    found = [] if parent.history.has_cut_off else list(too_weak_to_decide(model))
    for doubt in model.history.provenance.doubts:
        is_new = not parent.history.has_cut_off or doubt.column in was_required
        if doubt.code == "possible-leak" and doubt.level == "warning" and not parent.history.has_cut_off:
            found.append(Notice(doubt.code, doubt.finding, doubt.column, question=KNOWN_AT_DECISION))
        if doubt.code in ("thin-outcomes", *_MENDED_BY_NEW_PDS) and doubt.level == "warning" and is_new:
            found.append(Notice(doubt.code, doubt.finding, remedy=doubt.remedy))
        if (
            doubt.code in ("blank-helps", "folds-failed")
            and is_new
            and doubt.column not in model.lending.policy.required
        ):
            mend = {"policy.required": [*model.lending.policy.required, doubt.column]} if doubt.column else {}
            found.append(Notice(doubt.code, doubt.finding, doubt.column, doubt.remedy, mend))
    return found


def _settings(parent: RiskModel, given: Document, has_data: bool) -> Settings:
    """The parent's settings with the given changes.

    It refuses a change that needs a new fit, or that needs DATA when there is none. A key that stays as it was is no
    change, so a training config serves.
    """
    trained_with = non_default_values(parent.history.trained_with)
    changes = {key: value for key, value in given.items() if not key.startswith(_IGNORED_KEYS)}
    if changes.get("groups.scale") and "groups.rule" not in changes:
        changes["groups.rule"] = "pd"
    current = Settings().flat() | trained_with
    for key, value in changes.items():
        if typed_value(key, value, "recalibrate") == current[key]:
            continue
        if parent.card and key.startswith("points."):
            raise InputError(
                f"{key} can't change without a new fit, as it sets the card's points.\nRun `svmscore train` with it."
            )
        if key.startswith(_FREE_KEYS):
            continue
        if key not in _KEYS_NEEDING_DATA and (key, str(value).lower()) != ("groups.rule", "pd"):
            raise InputError(
                f"{key} can't change without a new fit.\nRun `svmscore train` with it. Here you can set policy, "
                f"points, reasons, allow and validation; with DATA, {', '.join(_KEYS_NEEDING_DATA)} too."
            )
        if not has_data:
            raise InputError(
                f"{key} needs the PDs to be fitted again.\nGive DATA: recent borrowers with their outcomes."
            )
    replaced = ["groups.count", "groups.min_share", "groups.cuts"] if changes.get("groups.scale") else []
    for alternatives in (APPROVAL_LIMITS, REFERRAL_LIMITS):
        if any(changes.get(key) is not None for key in alternatives):
            replaced += alternatives
    changeable = (*_FREE_KEYS, *_KEYS_NEEDING_DATA, "groups.rule")
    changes = {key: value for key, value in changes.items() if key.startswith(changeable)}
    return build_settings(merged({key: value for key, value in trained_with.items() if key not in replaced}, changes))


def _built(parent: RiskModel, settings: Settings, rating: Rating, history: RiskHistory, book: Book | None) -> RiskModel:
    """The parent with this rating, history and the settings' policy. It keeps its id if its outputs are the same."""
    inputs, strategy = with_rules(parent, settings, book)
    if book:
        inputs = with_segment(inputs, settings, book)
    points = parent.card or PointScale(**dict(settings.points))
    rating = rating.replaced(points=points, grades=list(settings.groups.scale or ()))
    policy = SavedPolicy.of(settings, rating, inputs, strategy)
    if policy != parent.lending.policy:
        history = history.replaced(decisions=None)
    lending = Lending.of(settings, inputs, parent.score, policy)
    model = parent.replaced(inputs=inputs, rating=rating, lending=lending, history=history)
    same_outputs = model.id == parent.replaced().id
    return model.with_id(parent.id) if same_outputs else model
