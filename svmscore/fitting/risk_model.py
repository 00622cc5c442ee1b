"""A classifier's groups, PDs and development figures, all from scores that it did not train on."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Settings
from svmscore.errors import NoModel
from svmscore.features.profile import Profile
from svmscore.fitting.draft import Draft
from svmscore.fitting.folds import CrossValidation, HeldOut, cuts_and_groups, held_out_scores
from svmscore.fitting.results import Fit
from svmscore.fitting.risk_diagnostics import no_default_note, risk_notices
from svmscore.model.fitted import Baseline, Model, RiskModel
from svmscore.model.lending import SavedPolicy
from svmscore.notices import Notice
from svmscore.progress import Progress
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import Ranking, auc_interval, class_sizes
from svmscore.risk.group_rules import group_rule
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.table import default_table

ENOUGH_TEST_DEFAULTS = 200


def assemble(draft: Draft, progress: Progress) -> tuple[Model, list[Notice]]:
    settings, final, train = draft.settings, draft.fit, draft.train
    held, notices = _held_out(draft, progress)
    cuts, held_groups = cuts_and_groups(settings, final, held)
    held_out = final.sample.observed(held.scores) if held else train
    groups = held_groups if held else assign(train.scores, cuts)
    calibrated = partial(
        group_rule(settings).calibrate,
        held_groups=groups,
        training=train.scores if held else None,
        cuts=cuts,
        form=settings.traits.pd_curve,
    )
    calibration = calibrated(held_out)
    # Weights of an unknown kind are fitted as counts, but `validate` must not be told that amounts were borrowers.
    judged = partial(replace, relative=train.relative or draft.data.weights_in_doubt)
    baseline = _baseline(
        final,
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
    model = RiskModel.model_validate(draft.parts() | own | lending_parts(settings, calibration, final.encoder.names))
    return model, [*notices, *risk_notices(draft, model), *no_default_note(held_out, groups, calibration)]


def lending_parts(settings: Settings, calibration: Calibration, names: list[str]) -> dict[str, object]:
    return {
        "points": settings.points.model_dump(),
        "grades": list(settings.groups.scale or ()),
        "policy": SavedPolicy.of(settings.policy, calibration, names),
    }


def _held_out(draft: Draft, progress: Progress) -> tuple[HeldOut | None, list[Notice]]:
    folds, flatter = draft.settings.probability.folds, "PDs come from the training scores, which flatter the model"
    if not folds:
        return None, [Notice("in-sample-pd", f"probability.folds is 0, so {flatter}.")]
    try:
        return held_out_scores(CrossValidation(draft.data.train), draft.settings, draft.fit, folds, progress), []
    except NoModel as error:
        cause = str(error).splitlines()[0].rstrip(".")
        return None, [Notice("folds-failed", f"a fold failed ({cause}), so {flatter}. More data is the remedy.")]


def _baseline(
    final: Fit, train: Observed, groups: Indices, count: int, held_out: Floats | None, test: Observed | None
) -> Baseline:
    """The test AUC if the test set is large enough to trust; otherwise the out-of-fold one, which has more rows."""
    sample, shapes = final.sample, final.x if final.encoder.shapes else [None] * len(final.x)
    profiles = [
        Profile.learn(each, sample.columns[each.column], sample.weights, sample.outcomes, shape)
        for each, shape in zip(final.encoder.columns, shapes, strict=False)
    ]
    group_rows = np.bincount(groups, train.weights, count).tolist()
    baseline = partial(Baseline, group_rows=group_rows, profiles=profiles, design_effect=train.design_effect())
    good, bad = class_sizes(test) if test else (0, 0)
    if test and good and bad and (held_out is None or bad >= ENOUGH_TEST_DEFAULTS):
        return baseline(**auc_figures(test.by_borrower), auc_source="test")
    if held_out is None:
        return baseline(auc=None, auc_low=None, auc_source=None)
    return baseline(**auc_figures(replace(train, scores=held_out).by_borrower), auc_source="out-of-fold")


def auc_figures(seen: Observed) -> dict[str, Any]:
    ranking = Ranking.of(seen.scores, seen.outcomes, seen.weights)
    return {"auc": ranking.auc, "auc_low": auc_interval(seen, ranking)[0]}
