"""`recalibrate`: all that follows the score, set or fitted again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from svmscore.commands.recalibrate.refit import refit
from svmscore.commands.recalibrate.rules import rule_columns, with_rules
from svmscore.commands.validate.workflow import baseline_places
from svmscore.config.combinations import APPROVAL_LIMITS, REFERRAL_LIMITS
from svmscore.config.loading import build_settings, merged, typed_value
from svmscore.config.schema import Policy, Settings, departures
from svmscore.data.derivation import levels_in, protected_sources, unknown_level_notes
from svmscore.documents import Document
from svmscore.errors import CheckFailed, InputError
from svmscore.features.summary import CategoryColumn
from svmscore.fitting.risk_diagnostics import FEW_DEFAULTS, idle_referral_note, too_weak_to_decide
from svmscore.fitting.risk_model import lending_parts
from svmscore.formulas.tree import Formula, needed_for
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import decision_counts
from svmscore.model.wording import saved_reasons
from svmscore.model.wording_notes import wording_notes
from svmscore.notices import Notice, message_of
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import class_sizes
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.scoring.book import Book, read_book
from svmscore.scoring.guard import immature_outcomes, unranked_outcomes
from svmscore.scoring.scorer import Scorer

_FREE = ("policy.", "points.", "reasons", "allow", "validation.")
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
    parts = parent.parts | {
        "settings": settings.model_dump(),
        "thresholds": settings.validation.model_dump(),
        "reason_codes": saved_reasons(parent.columns.codebook.applied_to_reasons(settings.reasons), parent.effects),
        "provenance": origin,
        "allow": settings.allow,
    }
    if path is None:
        model = _built(parts, settings, parent.calibration, parent, None)
        table = parent.test or parent.train
        if origin.recalibrated_on:  # the development tables have the PDs, and perhaps the groups, of their time
            table = parent.table(Observed.joined([]), np.array(parent.baseline.group_rows))
        return Recalibration(parent, model, table, table, _policy_notices(parent, model))

    beside = dict.fromkeys(rule_columns(parent, settings), "policy.rules")
    if settings.policy != Policy():  # it decides by more than the score
        beside |= dict.fromkeys(parent.columns.input_names, "the model")
    scorer = Scorer.of(parent, reading)
    book = read_book(
        scorer, path, beside, lambda file: lambda scored: baseline_places(parent, scored.assessed.columns), max_rejects
    )
    seen = book.rows.known
    file = book.source.name
    notices = book.vetted()
    notices += unranked_outcomes(parent, book.rows, file, decide=True)
    notices += immature_outcomes(parent, book.rows, file, decide=True)
    if not settings.task_traits.trainable(seen.outcomes):
        if any(each.code in ("unknown-labels", "immature-outcomes") for each in notices):
            raise CheckFailed(message_of([each for each in notices if each.is_warning]))
        raise InputError(
            f"{book.source.name} lacks defaulters or non-defaulters, so no PDs can be fitted to it.\n"
            "Use a book whose outcomes are in."
        )
    refitted = refit(parent, book, settings)
    calibration = refitted.calibration.model_copy(update={"out_of_fold": book.source.sha256 != origin.sha256})
    parts |= {
        "cuts": refitted.cuts,
        "baseline": refitted.baseline,
        "provenance": origin.model_copy(
            update={"recalibrated_on": book.source.sha256, "recalibrated_where": book.source.where}
        ),
    }
    model = _built(parts, settings, calibration, parent, book)
    before, after = (each.table(seen, book.rows.by_group(each.cuts)[0]) for each in (parent, model))
    decisions = None
    levels = None
    if beside:
        assessed = book.assessed(Scorer.of(model, reading))
        decisions = decision_counts(model.decide(assessed))
        levels = levels_in(assessed.columns)
    notices += _policy_notices(parent, model, levels)
    if (defaults := class_sizes(seen)[1]) < FEW_DEFAULTS:
        finding = f"{file} has only {defaults:.0f} defaults, so the new PDs are rough."
        notices.append(Notice("few-defaults", finding, remedy="Wait for more.", mild=not model.has_cut_off))
    return Recalibration(parent, model, before, after, [*notices, *refitted.notices], decisions)


def _policy_notices(
    parent: RiskModel, model: RiskModel, levels: Mapping[str, Sequence[str]] | None = None
) -> list[Notice]:
    """Of what has changed. `levels` are those of DATA's categories."""
    known = {each.column: [*each.levels, *each.rare] for each in parent.watched if isinstance(each, CategoryColumn)}
    known |= {name: [*known.get(name, []), *own] for name, own in (levels or {}).items()}
    new_rules = [rule for rule in model.rules if rule.when not in {each.when for each in parent.rules}]
    accepted = {(each.code, each.column) for each in parent.provenance.doubts if each.level == "accepted"}
    same_reasons = model.reason_codes == parent.reason_codes
    return [
        *idle_referral_note(model),
        *(
            replace(each, mild=True) if same_reasons and (each.code, each.column) in accepted else each
            for each in wording_notes(model)
        ),
        *protected_sources([], model.formulas, new_rules, known),
        *unknown_level_notes([each.tree for each in new_rules], known),
        *_awaiting_policy(parent, model),
    ]


def _awaiting_policy(parent: RiskModel, model: RiskModel) -> list[Notice]:
    """What training said that matters only once the model decides."""
    if not model.policy or not model.has_cut_off:
        return []
    was_required = parent.policy.required if parent.policy else []
    found = [] if parent.has_cut_off else list(too_weak_to_decide(model))
    for doubt in parent.provenance.doubts:
        is_new = not parent.has_cut_off or doubt.column in was_required
        if doubt.code in ("blank-helps", "folds-failed") and is_new and doubt.column not in model.policy.required:
            mend = {"policy.required": [*model.policy.required, doubt.column]} if doubt.column else {}
            found.append(Notice(doubt.code, doubt.finding, doubt.column, doubt.remedy, mend))
    return found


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
                f"points, reasons, allow and validation; with DATA, {', '.join(_WITH_DATA)} too."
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


def _built(
    parts: dict[str, object], settings: Settings, calibration: Calibration, parent: RiskModel, book: Book | None
) -> RiskModel:
    reading, rules = with_rules(parent, settings, book)
    watched = [*parent.encoder.names, *needed_for(parent.encoder.names, parent.formulas)[1]]
    formulas = cast(list[Formula], reading["formulas"])
    lending = reading | lending_parts(
        settings, calibration, parent.card, [], list(dict.fromkeys(watched)), rules, formulas
    )
    decisions = parent.decisions if lending["policy"] == parent.policy else None
    model = RiskModel.model_validate(parts | lending | {"calibration": calibration, "decisions": decisions})
    same_outputs = model.id == RiskModel.model_validate(parent.parts).id
    return model.with_id(parent.id) if same_outputs else model
