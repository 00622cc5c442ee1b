"""`recalibrate`: all that follows the score, set or fitted again."""

from dataclasses import dataclass

import numpy as np

from svmscore.commands.recalibrate.rules import rule_columns, with_rules
from svmscore.commands.validate.workflow import profile_bins
from svmscore.config.combinations import APPROVAL_LIMITS, REFERRAL_LIMITS
from svmscore.config.loading import build_settings, merged, typed_value
from svmscore.config.schema import Settings, departures
from svmscore.data.derivation import unknown_level_notes
from svmscore.documents import Document
from svmscore.errors import InputError
from svmscore.fitting.diagnostics import protected_attributes
from svmscore.fitting.risk_diagnostics import FEW_DEFAULTS, idle_referral_note, no_default_note
from svmscore.fitting.risk_model import auc_figures, lending_parts
from svmscore.formulas.tree import needed_for
from svmscore.model.fitted import Baseline, RiskModel
from svmscore.model.lending import decision_counts
from svmscore.model.wording import saved_reasons
from svmscore.model.wording_notes import wording_notes
from svmscore.notices import FEED_CHECKS, Notice
from svmscore.risk.calibration import Calibration, Curve
from svmscore.risk.discrimination import class_sizes
from svmscore.risk.group_rules import TrainingScores, group_rule
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.scoring.book import Book, read_book
from svmscore.scoring.guard import FEED_WARNINGS, thinning, unranked_outcomes
from svmscore.scoring.scorer import Scorer

_FREE = ("policy.", "points.", "reasons", "validation.")
_WITH_DATA = ("groups.scale", "probability.floor", "probability.long_run_rate")
_NO_PART = ("data.path", "split.test_path", "tune.")  # a training config has these, and no model depends on them


@dataclass(frozen=True)
class Recalibration:
    parent: RiskModel
    model: RiskModel
    before: GroupTable  # of DATA; without it, of the rows behind the PDs
    after: GroupTable
    notices: list[Notice]
    decisions: dict[str, int] | None = None  # of DATA, under the new policy


def recalibrate(
    parent: RiskModel, path: str | None, config: Document, assigned: Document, max_rejects: float
) -> Recalibration:
    reading = {key: value for key, value in assigned.items() if key.startswith("data.") and path}
    settings = _settings(
        parent, merged(config, {key: each for key, each in assigned.items() if key not in reading}), bool(path)
    )
    origin = parent.provenance.model_copy(update={"parent": parent.id})
    parts = _fields(parent) | {
        "settings": settings.model_dump(),
        "thresholds": settings.validation.model_dump(),
        "reason_codes": saved_reasons(parent.columns.codebook.applied_to_reasons(settings.reasons), parent.effects),
        "provenance": origin,
    }
    if path is None:
        model = _built(parts, settings, parent.calibration, parent, None)
        table = parent.test or parent.train
        if origin.recalibrated_on:  # the development tables have the PDs, and perhaps the groups, of their time
            table = parent.table(Observed.joined([]), np.array(parent.baseline.group_rows))
        return Recalibration(parent, model, table, table, _policy_notices(parent, model))

    beside = dict.fromkeys(rule_columns(parent, settings), "policy.rules")
    if settings.policy.rules or settings.policy.required:  # these decide by more than the score
        beside |= dict.fromkeys(parent.columns.input_names, "the model")
    scorer = Scorer.of(parent, reading)
    book = read_book(
        scorer, path, beside, lambda file: lambda scored: profile_bins(parent, scored.assessed.columns), max_rejects
    )
    seen = book.rows.known
    notices = _vetted(parent, book)
    if not settings.task_traits.trainable(seen.outcomes):
        raise InputError(
            f"{book.source.name} lacks defaulters or non-defaulters, so no PDs can be fitted to it.\n"
            "Use a book whose outcomes are in."
        )
    rule = group_rule(settings)
    curve = Curve(parent.traits.pd_curve)
    cuts = parent.cuts
    if settings.groups.scale:  # grades follow the PDs; other groups stay where they were
        cuts = rule.cuts(TrainingScores(seen, seen.scores, parent.mu, parent.sigma, None, curve))
    calibration = rule.calibrate(seen, assign(seen.scores, cuts), seen.scores, cuts, curve)
    calibration = calibration.model_copy(update={"out_of_fold": book.source.sha256 != origin.sha256})
    parts |= {
        "cuts": cuts,
        "baseline": _baseline(parent, book, cuts),
        "provenance": origin.model_copy(
            update={"recalibrated_on": book.source.sha256, "recalibrated_where": book.source.where}
        ),
    }
    model = _built(parts, settings, calibration, parent, book)
    before, after = (each.table(seen, book.rows.by_group(each.cuts)[0]) for each in (parent, model))
    notices += _policy_notices(parent, model)
    decisions = None
    if beside:
        assessed = book.assessed(Scorer.of(model, reading))
        decisions = decision_counts(model.decide(assessed))
        notices += unknown_level_notes([each.tree for each in model.rules], assessed.columns)
    elif model.policy:
        decisions = decision_counts(model.policy.by_score(book.rows.scores))
    if (defaults := class_sizes(seen)[1]) < FEW_DEFAULTS:
        notices.append(
            Notice("few-defaults", f"{book.source.name} has only {defaults:.0f} defaults, so the new PDs are rough.")
        )
    return Recalibration(
        parent,
        model,
        before,
        after,
        [*notices, *no_default_note(seen, assign(seen.scores, cuts), calibration)],
        decisions,
    )


def _policy_notices(parent: RiskModel, model: RiskModel) -> list[Notice]:
    new_rules = [rule for rule in model.rules if rule.when not in {each.when for each in parent.rules}]
    return [*idle_referral_note(model), *wording_notes(model), *protected_attributes([], model.formulas, new_rules)]


def _vetted(parent: RiskModel, book: Book) -> list[Notice]:
    """Every doubt stops the run, as it writes a live model."""
    notices = book.vetted({*FEED_CHECKS, *FEED_WARNINGS})
    notices += unranked_outcomes(parent, book.rows, book.source.name, stops=True)
    if thin := thinning(parent, book.rows):
        message = f"{book.source.name}: {thin}. The PDs beyond would be guesses. Use loans that all have outcomes."
        notices.append(Notice("thin-outcomes", message, stops=True))
    return notices


def _settings(parent: RiskModel, given: Document, has_data: bool) -> Settings:
    """The parent's, with the changes. A key that stays as it was is no change, so a training config serves."""
    was = departures(parent.trained_with)
    changes = {key: value for key, value in given.items() if not key.startswith(_NO_PART)}
    if changes.get("groups.scale") and "groups.rule" not in changes:
        changes["groups.rule"] = "pd"
    current = Settings().flat() | was
    for key, value in changes.items():
        if typed_value(key, value, "recalibrate") == current[key]:
            continue
        if parent.card and key.startswith("points."):
            raise InputError(
                f"{key} can't change without a new fit, as it sets the card's points.\nRun `svmscore train` with it."
            )
        if key.startswith(_FREE):
            continue
        if key not in _WITH_DATA and (key, str(value).lower()) != ("groups.rule", "pd"):
            raise InputError(
                f"{key} can't change without a new fit.\nRun `svmscore train` with it. Here you can set policy, "
                f"points, reasons and validation; with DATA, {', '.join(_WITH_DATA)} too."
            )
        if not has_data:
            raise InputError(
                f"{key} needs the PDs to be fitted again.\nGive DATA: recent borrowers with their outcomes."
            )
    replaced = ["groups.count", "groups.min_share", "groups.cuts"] if changes.get("groups.scale") else []
    for alternatives in (APPROVAL_LIMITS, REFERRAL_LIMITS):
        if any(changes.get(key) is not None for key in alternatives):
            replaced += alternatives
    changes = {key: value for key, value in changes.items() if key.startswith((*_FREE, *_WITH_DATA, "groups.rule"))}
    return build_settings(merged({key: value for key, value in was.items() if key not in replaced}, changes))


def _baseline(parent: RiskModel, book: Book, cuts: list[float]) -> Baseline:
    """The same bins, with this book's counts. A shaped model's default rates by bin stay with its explanation."""
    rows = book.rows
    profiles = [
        each.model_copy(update={"current": np.bincount(bins, rows.weights, len(each.counts)).tolist()})
        for each, bins in zip(parent.baseline.profiles, book.derived, strict=True)
    ]
    return Baseline(
        **auc_figures(rows.known.by_borrower),
        auc_source="recalibration",
        group_rows=rows.by_group(cuts)[0].tolist(),
        profiles=profiles,
        design_effect=rows.design_effect(),
        defaults=float(rows.weights[rows.outcomes == 1].sum()),
    )


def _built(
    parts: dict[str, object], settings: Settings, calibration: Calibration, parent: RiskModel, book: Book | None
) -> RiskModel:
    reading, rules = with_rules(parent, settings, book)
    watched = [*parent.encoder.names, *needed_for(parent.encoder.names, parent.formulas)[1]]
    lending = reading | lending_parts(settings, calibration, parent.card, [], list(dict.fromkeys(watched)), rules)
    decisions = parent.decisions if lending["policy"] == parent.policy else None
    model = RiskModel.model_validate(parts | lending | {"calibration": calibration, "decisions": decisions})
    same_outputs = model.id == RiskModel.model_validate(_fields(parent)).id
    return model.with_id(parent.id) if same_outputs else model


def _fields(model: RiskModel) -> dict[str, object]:
    return {name: getattr(model, name) for name in RiskModel.model_fields}
