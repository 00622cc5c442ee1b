"""A classifier's groups, PDs and development figures, all from scores that it did not train on."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmscore.core.arrays import Floats, Indices, quantiles
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.core.threads import on_threads
from svmscore.features.bin_table import BinTable, ShapeBins
from svmscore.features.shapes import NumberShape
from svmscore.model.fitted import Model, RiskModel
from svmscore.model.history import SCORE_PARTS, Baseline, RiskHistory
from svmscore.model.lending import Lending, SavedPolicy, decision_counts
from svmscore.model.rating import Rating
from svmscore.model.reasons import mean_contributions
from svmscore.reading.columns.values import by_value
from svmscore.reading.files.names import find_column
from svmscore.risk.discrimination import auc_interval, class_sizes
from svmscore.risk.group_rules import group_rule
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.risk.points import PointScale
from svmscore.training.fitting.folds import cuts_and_groups
from svmscore.training.fitting.limits import make_room
from svmscore.training.fitting.risk_diagnostics import no_default_note, risk_notices
from svmscore.training.fitting.unrated_fit import UnratedFit

ENOUGH_TEST_DEFAULTS = 200


def assemble(unrated: UnratedFit) -> tuple[Model, list[Notice]]:
    """Makes a classifier's model from its fit, and gives its notices.

    It adds the groups, the PDs, the baseline and the policy.
    """
    settings = unrated.settings
    final = unrated.fit
    leaks = unrated.data.leaks(settings)  # while there is most room
    held = unrated.held
    rule = group_rule(settings)
    cuts, held_groups = cuts_and_groups(settings, final, held)
    held_out = final.sample.observed(held.scores) if held else unrated.train
    groups = held_groups if held else assign(unrated.train.scores, cuts)
    training = unrated.train.scores if held else None
    calibrated = partial(
        rule.calibrate, held_groups=groups, training=training, cuts=cuts, curve=final.pd_curve(settings)
    )
    rating = Rating(
        cuts=cuts,
        mu=final.moments[0],
        sigma=final.moments[1],
        ordered=rule.in_order(*final.moments),
        calibration=calibrated(held_out),
        points=final.card or PointScale(**dict(settings.points)),
        grades=list(settings.groups.scale or ()),
    )

    make_room(final.sample)
    # Without shapes a fit can all but memorise its rows, and then only the held-out ones fall as new rows will.
    usual_groups = assign(unrated.train.scores, cuts) if settings.traits.has_shapes else groups
    baseline = _baseline(unrated, usual_groups, len(cuts) + 1)
    if unrated.data.weights_in_doubt:
        baseline = baseline.replaced(group_pd_high=calibrated(replace(held_out, relative=True)).group_pd_high)
    make_room(final.sample)
    bins = on_threads(partial(_shape_bins, unrated), range(len(final.encoder.shapes)))
    make_room(final.sample)
    common_history = unrated.history(rating)
    history = RiskHistory(**common_history.model_dump(), baseline=baseline, bins=bins, decisions=None)

    _require_chosen(settings.policy.required, unrated)
    policy = SavedPolicy.of(settings, rating, unrated.inputs, unrated.data.derivation.strategy)
    lending = Lending.of(settings, unrated.inputs, unrated.score, policy)
    model = RiskModel(inputs=unrated.inputs, score=unrated.score, rating=rating, lending=lending, history=history)
    if policy:
        model = model.replaced(history=history.replaced(decisions=_decision_counts(model, unrated)))
    return model, [*risk_notices(unrated, model, leaks), *no_default_note(held_out, groups, rating.calibration)]


def _shape_bins(unrated: UnratedFit, position: int) -> ShapeBins:
    """One shape's training and test tables, with its mean height in each bin."""
    shape = unrated.fit.encoder.shapes[position]
    tally = unrated.tallies[position]
    table = unrated.tables[position]
    if unrated.fit.card:
        assert not isinstance(shape, NumberShape)
        table = BinTable.of(tally, shape.lines)
    train = unrated.fit.sample
    places = by_value(train.columns, shape.column, table.bins.place)
    heights = table.means(np.bincount(places, train.weights * unrated.fit.x[position], len(table.bins)))
    test = unrated.data.test
    return ShapeBins(
        train=table,
        test=test.table(shape.column, table.bins) if test else None,
        heights=np.nan_to_num(heights).tolist(),
    )


def _decision_counts(model: RiskModel, unrated: UnratedFit) -> dict[str, int]:
    """How many of the training and test rows get each decision.

    A row that stands for many borrowers may be on both sides of the split, and counts once.
    """
    samples = list(filter(None, [unrated.data.train, unrated.data.test]))
    decisions = [model.decide(model.assess(sample.raw(model.inputs.columns.input_names))) for sample in samples]
    lines = [np.asarray(sample.positions) for sample in samples]
    if unrated.settings.split.test_path:
        lines[1] = -1 - lines[1]
    first = np.unique(np.concatenate(lines), return_index=True)[1]
    counts = decision_counts(np.concatenate(decisions)[first])
    inferred = unrated.data.provenance.inferred
    if inferred and unrated.train.inferred is not None:  # each is there twice, and counts as its share of a row
        for name, rows in decision_counts(decisions[0][unrated.train.inferred]).items():
            counts[name] -= round((1 - inferred.take_up) * rows / 2)
    return counts


def _require_chosen(required: list[str], unrated: UnratedFit) -> None:
    """Stops if policy.required names a predictor that the fit left out."""
    read = [*unrated.inputs.columns.names, *unrated.inputs.columns.input_names]
    for name in required:
        if find_column(name, unrated.data.schema.names) and not find_column(name, read):
            raise InputError(
                f"policy.required needs {quoted(name)}, which the fit did not choose.\nList it in features.keep."
            )


def _baseline(unrated: UnratedFit, groups: Indices, count: int) -> Baseline:
    """The development figures against which later books are judged.

    Its AUC is the test one if the test set is large enough to trust; otherwise the out-of-fold one, which has more
    rows.
    """
    # Weights of an unknown kind are fitted as counts, but `validate` must not be told that amounts were borrowers.
    relative = unrated.train.relative or unrated.data.weights_in_doubt
    train = replace(unrated.train, relative=relative)
    test = replace(unrated.test, relative=relative) if unrated.test else None
    applicants = replace(train, weights=_as_they_applied(unrated))
    tables = unrated.tables
    if train.inferred is not None:
        reweighted = replace(unrated.fit.sample, weights=applicants.weights)
        tables = [
            reweighted.table(name, table.bins) for name, table in zip(unrated.fit.encoder.names, tables, strict=True)
        ]
    contributions = None
    if explanation := unrated.score.explanation:
        polynomial = unrated.score.polynomial("a baseline")
        means = mean_contributions(unrated.fit.encoder, polynomial, explanation, unrated.fit.x, applicants.weights)
        contributions = dict(zip(unrated.fit.encoder.names, means.tolist(), strict=True))
    baseline = partial(
        Baseline,
        group_rows=np.bincount(groups, applicants.weights, count).tolist(),
        tables=tables,
        design_effect=train.design_effect(),
        scores=score_parts(applicants),
        contributions=contributions,
    )
    good, bad = class_sizes(test) if test else (0, 0)
    if test and good and bad and (unrated.held is None or bad >= ENOUGH_TEST_DEFAULTS):
        return baseline(**auc_figures(test.by_borrower), auc_source="test")
    if unrated.held is None:
        return baseline(auc=None, auc_low=None, auc_source=None)
    return baseline(
        **auc_figures(replace(train, scores=unrated.held.scores).real.by_borrower), auc_source="out-of-fold"
    )


def _as_they_applied(unrated: UnratedFit) -> Floats:
    """The training weights, with the inferred rows brought back to their share of the applicants.

    A random split takes only real rows for the test, which leaves too many inferred ones for a baseline.
    """
    train = unrated.train
    split = unrated.settings.split
    if train.inferred is None or not unrated.test or split.date or split.test_path:
        return train.weights
    real = train.real.weights.sum()
    return np.where(train.inferred, real / (real + unrated.test.weights.sum()), 1) * train.weights


def score_parts(rows: Observed) -> list[float]:
    """The scores' distribution, as the middle score of each of `SCORE_PARTS` equal parts."""
    return quantiles(rows.scores, rows.weights, (np.arange(SCORE_PARTS) + 0.5) / SCORE_PARTS).tolist()


def auc_figures(seen: Observed) -> dict[str, Any]:
    """The AUC and the lower end of its interval, as a `Baseline` takes them."""
    ranking = seen.ranking
    return {"auc": ranking.auc, "auc_low": auc_interval(seen, ranking)[0]}
