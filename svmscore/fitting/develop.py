"""From a training sample to a whole model: the fit, its groups, its PDs and its development record."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Settings
from svmscore.errors import InputError, NoModel
from svmscore.features.profile import Profile
from svmscore.fitting import diagnostics
from svmscore.fitting.fit import Fit, Prepared, fit
from svmscore.fitting.folds import HeldOut, Study, cuts_and_groups, held_out_scores
from svmscore.fitting.sample import Sample
from svmscore.model.decision import Expansion, Polynomial
from svmscore.model.fitted import Baseline, Model, Optimum, Provenance, RegressionModel, RiskModel
from svmscore.model.reasons import explain_model
from svmscore.notices import Notice
from svmscore.progress import Progress, silent
from svmscore.risk.calibration import calibrate
from svmscore.risk.discrimination import Ranking
from svmscore.risk.groups import assign
from svmscore.risk.table import GroupTable, Observed, default_table, regression_table
from svmscore.svm.threads import one_thread
from svmscore.tables.schema import Schema

ENOUGH_TEST_DEFAULTS = 200


@dataclass(frozen=True)
class Dataset:
    train: Sample
    test: Sample | None
    schema: Schema
    provenance: Provenance
    notices: list[Notice]


@dataclass(frozen=True)
class Development:
    model: Model
    prepared: Prepared
    fit: Fit
    train: Observed
    test: Observed | None
    notices: list[Notice]


def develop(data: Dataset, settings: Settings, progress: Progress = silent) -> Development:
    with one_thread():
        progress("fitting", 0, 1)
        study = Study(data.train)
        prepared = study.prepared(settings)
        final = fit(prepared, settings)
        train, test = observe(prepared, final, data.test)
        parts = _shared_parts(data, settings, prepared, final)
        notices = [*data.notices, *diagnostics.of_columns(prepared, settings)]
        if data.test and settings.split.test_path:
            notices += diagnostics.of_test_file(prepared.encoder, data.test, settings.split.test_path)
        model: Model
        if settings.regression:
            cuts = cuts_and_groups(data.train, settings, final, None)[0]
            test_table = regression_table(cuts, test) if test else None
            model = RegressionModel(cuts=cuts, train=regression_table(cuts, train), test=test_table, **parts)
        else:
            held = _held_out(study, settings, prepared, final, progress, notices)
            model = _risk_model(settings, prepared, final, held, train, test, parts)
        return Development(model, prepared, final, train, test, notices + diagnostics.of_model(model))


def observe(prepared: Prepared, final: Fit, test: Sample | None) -> tuple[Observed, Observed | None]:
    """The training and test rows with the scores that `bucket` would give them."""
    decision = final.solved.decision
    train = prepared.sample.observed(
        decision.scores(prepared.x) if isinstance(decision, Polynomial) else final.solved.scores
    )
    if test is None:
        return train, None
    with np.errstate(over="ignore", invalid="ignore"):
        scores = decision.scores(prepared.encoder.transform(test.columns))
    if not np.isfinite(scores).all():
        raise InputError("a test row holds a number too large to score.\nMend it, or use features.numeric: rank.")
    return train, test.observed(scores)


def _held_out(
    study: Study, settings: Settings, prepared: Prepared, final: Fit, progress: Progress, notices: list[Notice]
) -> HeldOut | None:
    flatter = "PDs come from the training scores, which flatter the model"
    if not settings.probability.folds:
        notices.append(Notice("in-sample-pd", f"probability.folds is 0, so {flatter}."))
        return None
    try:
        return held_out_scores(study, settings, prepared, final, settings.probability.folds, progress)
    except NoModel as error:
        cause = str(error).splitlines()[0].rstrip(".")
        notices.append(Notice("folds-failed", f"a fold failed ({cause}), so {flatter}. More data is the remedy."))
        return None


def _shared_parts(data: Dataset, settings: Settings, prepared: Prepared, final: Fit) -> dict[str, Any]:
    sample, decision, explanation = prepared.sample, final.solved.decision, None
    if isinstance(decision, Polynomial):
        sound = sample.reference_weights(settings.regression)
        explanation = explain_model(prepared.encoder, decision, prepared.x, sample.weights, sound)
    without_paths = {
        "data": settings.data.model_copy(update={"path": None}),
        "split": settings.split.model_copy(update={"test_path": None}),
        "tune": settings.tune.model_copy(update={"grid": None}),
    }
    return {
        "settings": settings.model_copy(update=without_paths),
        "columns": data.schema,
        "encoder": prepared.encoder,
        "decision": decision,
        "optimum": _optimum(settings, sample, final),
        "explanation": explanation,
        "provenance": data.provenance,
    }


def _optimum(settings: Settings, sample: Sample, final: Fit) -> Optimum:
    model, solved = settings.model, final.solved
    convex = not isinstance(solved.decision, Expansion) or solved.decision.kernel.convex
    norm = float(np.sqrt(solved.squared_norm)) if convex else None
    margin = None if settings.regression else float(((2 * sample.outcomes - 1) * solved.scores).min())
    soft = model.margin == "soft"
    return Optimum(
        method="libsvm" if model.uses_libsvm else "landmarks" if model.landmarks else "newton",
        C=final.costs.C if soft else None,
        delta=final.costs.delta if soft and not settings.regression else None,
        objective=solved.certificate.primal,
        dual_objective=solved.certificate.dual,
        gap=max(solved.certificate.gap, 0.0) if convex else None,
        certified=convex and solved.certificate.gap <= model.tol,
        support_vectors=int(np.count_nonzero(solved.multipliers)),
        weight_norm=norm,
        functional_margin=margin,
        geometric_margin=margin / norm if margin is not None and norm else None,
    )


def _risk_model(
    settings: Settings,
    prepared: Prepared,
    final: Fit,
    held: HeldOut | None,
    train: Observed,
    test: Observed | None,
    parts: dict[str, Any],
) -> RiskModel:
    sample = prepared.sample
    cuts, held_groups = cuts_and_groups(sample, settings, final, held)
    in_sample = train.scores, assign(train.scores, cuts)
    held_out = (held.scores, held_groups) if held else in_sample
    calibration = calibrate(held_out, in_sample, sample.outcomes, sample.weights, len(cuts) + 1, settings.probability)
    test_table = default_table(cuts, test, calibration) if test else None
    return RiskModel(
        cuts=cuts,
        mu=final.mu,
        sigma=final.sigma,
        ordered=final.ordered_under(settings.groups.rule),
        calibration=calibration,
        baseline=_baseline(prepared, held.scores if held else None, held_out[1], len(cuts) + 1, test_table),
        train=default_table(cuts, train, calibration),
        test=test_table,
        **parts,
    )


def _baseline(
    prepared: Prepared, held: Floats | None, groups: Indices, count: int, test: GroupTable | None
) -> Baseline:
    """The test AUC if the test set is large enough to trust; otherwise the out-of-fold one, which has more rows."""
    sample = prepared.sample
    figure: dict[str, Any] = dict.fromkeys(("auc", "auc_low", "auc_source"))
    if test and test.auc is not None and (held is None or (test.defaults or 0) >= ENOUGH_TEST_DEFAULTS):
        figure = {"auc": test.auc, "auc_low": test.auc_low, "auc_source": "test"}
    elif held is not None:
        ranking = Ranking.of(held, sample.outcomes, sample.weights)
        figure = {"auc": ranking.auc, "auc_low": ranking.auc_interval[0], "auc_source": "out-of-fold"}
    profiles = [Profile.learn(each, sample.columns[each.column], sample.weights) for each in prepared.encoder.columns]
    return Baseline(group_rows=np.bincount(groups, sample.weights, count).tolist(), profiles=profiles, **figure)
