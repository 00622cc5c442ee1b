"""A classifier's groups, PDs and development figures, all from scores that it did not train on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmscore.arrays import Floats, Indices, quantiles
from svmscore.columns.values import by_value
from svmscore.config.schema import Settings
from svmscore.errors import InputError, quoted
from svmscore.features.bin_table import BinTable, ShapeBins
from svmscore.features.shapes import NumberShape
from svmscore.files.names import find_column
from svmscore.fitting.draft import Draft
from svmscore.fitting.folds import cuts_and_groups
from svmscore.fitting.risk_diagnostics import no_default_note, risk_notices
from svmscore.formulas.blanks import blank_rule
from svmscore.formulas.tree import Formula, Rule, needed_for
from svmscore.model.fitted import SCORE_PARTS, Baseline, Model, RiskModel
from svmscore.model.lending import SavedPolicy, decision_counts, filled_by_rules
from svmscore.notices import Notice
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import Ranking, auc_interval, class_sizes
from svmscore.risk.group_rules import group_rule
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.points import CardPoints, PointScale
from svmscore.risk.table import default_table
from svmscore.threads import on_threads

ENOUGH_TEST_DEFAULTS = 200


def assemble(draft: Draft) -> tuple[Model, list[Notice]]:
    settings = draft.settings
    final = draft.fit
    train = draft.train
    held = draft.held
    cuts, held_groups = cuts_and_groups(settings, final, held)
    held_out = final.sample.observed(held.scores) if held else train
    groups = held_groups if held else assign(train.scores, cuts)
    calibrated = partial(
        group_rule(settings).calibrate,
        held_groups=groups,
        training=train.scores if held else None,
        cuts=cuts,
        curve=final.pd_curve(settings),
    )
    calibration = calibrated(held_out)
    # Weights of an unknown kind are fitted as counts, but `validate` must not be told that amounts were borrowers.
    judged = partial(replace, relative=train.relative or draft.data.weights_in_doubt)
    baseline = _baseline(
        draft.tables,
        judged(train),
        groups,
        len(cuts) + 1,
        held.scores if held else None,
        judged(draft.test) if draft.test else None,
    )
    if draft.data.weights_in_doubt:
        baseline = baseline.model_copy(update={"group_pd_high": calibrated(judged(held_out)).group_pd_high})
    grades = list(settings.groups.scale or ())
    own = {
        "cuts": cuts,
        "mu": final.moments[0],
        "sigma": final.moments[1],
        "ordered": group_rule(settings).in_order(*final.moments),
        "calibration": calibration,
        "baseline": baseline,
        "train": default_table(cuts, train, calibration).graded(grades),
        "test": default_table(cuts, draft.test, calibration).graded(grades) if draft.test else None,
    }
    if settings.traits.has_shapes:
        own["bins"] = on_threads(partial(_shape_bins, draft), range(len(draft.tables)))
    parts = draft.parts()
    rules = draft.data.derivation.rules
    watched = [*final.encoder.names, *(each.name for each in draft.schema.sources)]
    lending = lending_parts(
        settings, calibration, final.card, draft.data.schema.names, watched, rules, draft.data.derivation.formulas
    )
    model = RiskModel.model_validate(parts | own | lending)
    if model.policy:
        model = model.model_copy(update={"decisions": _decision_counts(model, draft)})
    return model, [*risk_notices(draft, model), *no_default_note(held_out, groups, calibration)]


def _shape_bins(draft: Draft, position: int) -> ShapeBins:
    shape = draft.fit.encoder.shapes[position]
    tally = draft.tallies[position]
    table = draft.tables[position]
    if draft.fit.card:
        assert not isinstance(shape, NumberShape)
        table = BinTable.of(tally, shape.lines)
    train = draft.fit.sample
    places = by_value(train.columns, shape.column, table.bins.place)
    heights = table.means(np.bincount(places, train.weights * draft.fit.x[position], len(table.bins)))
    test = draft.data.test
    return ShapeBins(
        train=table,
        test=test.table(shape.column, table.bins) if test else None,
        heights=np.nan_to_num(heights).tolist(),
    )


def _decision_counts(model: RiskModel, draft: Draft) -> dict[str, int]:
    """Of the file's rows. One that stands for many borrowers may be on both sides of the split, and counts once."""
    samples = list(filter(None, [draft.data.train, draft.data.test]))
    decisions = [model.decide(model.assess(each.raw(model.columns.input_names))) for each in samples]
    lines = [np.asarray(each.lines) for each in samples]
    if draft.settings.split.test_path:
        lines[1] = -1 - lines[1]
    first = np.unique(np.concatenate(lines), return_index=True)[1]
    return decision_counts(np.concatenate(decisions)[first])


def lending_parts(
    settings: Settings,
    calibration: Calibration,
    card: CardPoints | None,
    offered: list[str],
    names: list[str],
    rules: list[Rule],
    formulas: Sequence[Formula],
) -> dict[str, object]:
    """`names` are the model's columns, of those `offered` to the fit."""
    for name in settings.policy.required:
        if find_column(name, offered) and not find_column(name, names):
            raise InputError(
                f"policy.required needs {quoted(name)}, which the fit did not choose.\nList it in features.keep."
            )
    points = card or PointScale(**dict(settings.points))
    policy = SavedPolicy.of(settings.policy, calibration, points, names, rules)
    if policy:
        read = needed_for((name for rule in rules for name in rule.tree.columns), formulas)[1]
        worst = [name for name in read if blank_rule(name, settings.features) == "worst"]
        policy = policy.model_copy(update={"stated": filled_by_rules(worst, rules, formulas)})
    return {"points": points, "grades": list(settings.groups.scale or ()), "policy": policy}


def _baseline(
    tables: list[BinTable],
    train: Observed,
    groups: Indices,
    count: int,
    held_out: Floats | None,
    test: Observed | None,
) -> Baseline:
    """The test AUC if the test set is large enough to trust; otherwise the out-of-fold one, which has more rows."""

    group_rows = np.bincount(groups, train.weights, count).tolist()
    baseline = partial(
        Baseline,
        group_rows=group_rows,
        scores=score_parts(train),
        tables=tables,
        design_effect=train.design_effect(),
    )
    good, bad = class_sizes(test) if test else (0, 0)
    if test and good and bad and (held_out is None or bad >= ENOUGH_TEST_DEFAULTS):
        return baseline(**auc_figures(test.by_borrower), auc_source="test")
    if held_out is None:
        return baseline(auc=None, auc_low=None, auc_source=None)
    return baseline(**auc_figures(replace(train, scores=held_out).by_borrower), auc_source="out-of-fold")


def score_parts(rows: Observed) -> list[float]:
    return quantiles(rows.scores, rows.weights, (np.arange(SCORE_PARTS) + 0.5) / SCORE_PARTS).tolist()


def auc_figures(seen: Observed) -> dict[str, Any]:
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    return {"auc": ranking.auc, "auc_low": auc_interval(seen, ranking)[0]}
