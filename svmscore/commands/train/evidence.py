"""The figures that a report needs beyond the model file: each column's effect, and a challenger."""

from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats
from svmscore.data.dataset import Dataset
from svmscore.features.encoder import learn_encoder, learn_features
from svmscore.features.profile import Profile
from svmscore.features.rules import ColumnRules
from svmscore.fitting.develop import Development
from svmscore.model.decision import Polynomial
from svmscore.model.fitted import RiskModel
from svmscore.risk.discrimination import Z_95, Ranking, auc_difference_error
from svmscore.svm.threads import one_thread


@dataclass(frozen=True)
class Effect:
    """By bin of one column, over the training rows. Empty bins are left out."""

    column: str
    bins: list[str]
    outcomes: Floats
    modelled: Floats  # the mean PD; in regression, the mean prediction
    contributions: Floats  # for a kernel model, the mean score


@dataclass(frozen=True)
class Challenger:
    """A plain logistic regression on the same columns, and the model's lead over it on the test rows."""

    auc: float
    brier: float
    lead: float
    lead_low: float
    lead_high: float


def column_effects(development: Development, count: int) -> list[Effect]:
    model, sample, scores = development.model, development.fit.sample, development.train.scores
    names = list(model.explanation.importance) if model.explanation else model.encoder.names
    by_column = model.contributions(sample.columns) if isinstance(model.decision, Polynomial) else None
    modelled = model.calibration.pd(scores) if isinstance(model, RiskModel) else scores
    effects = []
    for name in names[:count]:
        position = model.encoder.names.index(name)
        feature, values = model.encoder.columns[position], sample.columns[name]
        profile = Profile.learn(sample.tallies.of(ColumnRules.of(name, development.settings)))
        bins, filled = profile.bins(feature, values), np.flatnonzero(profile.counts)
        means = (
            np.bincount(bins, sample.weights * each)[filled] / np.array(profile.counts)[filled]
            for each in (sample.outcomes, modelled, scores if by_column is None else by_column[position])
        )
        effects.append(Effect(name, [profile.labels(feature)[each] for each in filled], *means))
    return effects


def challenger_of(data: Dataset, development: Development) -> Challenger | None:
    from sklearn.linear_model import LogisticRegression

    final, seen, settings = development.fit, development.test, development.settings
    if data.test is None or seen is None or development.model.test is None or development.model.test.auc is None:
        return None
    encoder, x = final.encoder, final.x
    if settings.traits.has_shapes:  # a regression on our own shapes would be no independent check
        features = learn_features(final.sample.columns, final.sample.outcomes, final.sample.weights, settings)
        encoder, x = learn_encoder(features, final.sample.columns, final.sample.weights, settings)
    with one_thread():
        regression = LogisticRegression(solver="newton-cholesky")
        regression.fit(x.T, final.sample.outcomes, final.sample.weights)
        pd = regression.predict_proba(encoder.transform(data.test.columns).T)[:, 1]
    auc = Ranking.of(pd, seen.outcomes, seen.weights).auc
    lead, reach = (
        development.model.test.auc - auc,
        Z_95 * auc_difference_error(seen, pd),
    )
    return Challenger(auc, seen.mean((pd - seen.outcomes) ** 2), lead, lead - reach, lead + reach)
