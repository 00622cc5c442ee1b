"""What a careful analyst would point out about the columns and the fitted model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from svmscore.arrays import mean_and_sd
from svmscore.config.schema import Settings
from svmscore.errors import listed, quoted
from svmscore.features.categorical import CategoryFeature
from svmscore.features.encoder import Encoder
from svmscore.fitting.fit import Prepared, walks_delta
from svmscore.fitting.sample import Sample
from svmscore.model.feed import FeedTally, conditions_of
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.risk.binomial import homogeneity_p
from svmscore.risk.discrimination import Ranking
from svmscore.risk.table import GroupTable
from svmscore.tables.columns import words_of

TOO_GOOD = 0.97
SCREENED_ROWS = 10_000  # of each class
FEW_DEFAULTS = 30
COUNT_LIKE = 0.1, 100  # the range of a mean weight that can pass for a count
SHARE_LIKE = 0.05, 10  # the range of a target's standard deviation in which C = 1 works
ALL_BUT_EMPTY = 0.005
PD_MISS = 1.5  # a smaller factor between the test rate and the mean PD is everyday drift
_PROTECTED = frozenset(
    (
        "sex sexe sexo gender male female race racial ethnic ethnicity religion religious marital marriage married "
        "nationality citizenship foreign disability disabled pregnant pregnancy sexual caste"
    ).split()
)


def of_columns(prepared: Prepared, settings: Settings) -> list[Notice]:
    notices = list(_scales(prepared.sample, settings))
    for name in prepared.encoder.names:
        if _PROTECTED & set(words_of(name)) or name.lower().startswith(("marital", "gender")):
            message = (
                f"column {quoted(name)} may be a protected attribute, which fair-lending law can forbid. If so, list "
                "it in data.drop."
            )
            notices.append(Notice("protected-attribute", message, name))
    for feature in prepared.encoder.columns:
        if isinstance(feature, CategoryFeature) and feature.rare:
            message = f"column {quoted(feature.column)} has rare levels, which are pooled: {listed(feature.rare, 4)}"
            notices.append(Notice("rare-levels", message, feature.column))
    measure = "correlation" if settings.regression else "AUC"
    for name, power in _power_alone(prepared, settings.regression).items():
        if power > TOO_GOOD:
            message = (
                f"column {quoted(name)} alone has {measure} {power:.3f}: it probably holds the outcome. If it is "
                "filled in after the loan is made, list it in data.drop."
            )
            notices.append(Notice("leak", message, name))
    return notices


def _scales(sample: Sample, settings: Settings) -> Iterator[Notice]:
    mean_weight, spread = sample.weights.mean(), mean_and_sd(sample.outcomes, sample.weights)[1]
    if not COUNT_LIKE[0] <= mean_weight <= COUNT_LIKE[1]:
        yield Notice(
            "weight-scale",
            f"the mean row weight is {mean_weight:,.4g}. Weights count as borrowers in every interval and test: if "
            "these are amounts or shares, rescale them to a mean of 1.",
        )
    automatic = settings.regression and settings.model.margin == "soft" and settings.model.C == "auto"
    if automatic and not SHARE_LIKE[0] <= spread <= SHARE_LIKE[1]:
        yield Notice(
            "target-scale",
            f"the target's standard deviation is {spread:,.4g}, but C: auto suits a share such as a loss rate. Try "
            f"model.C: {3 * spread:.1g} and model.epsilon: {spread / 3:.1g}, or rescale the target.",
        )


def of_test_file(encoder: Encoder, test: Sample, file: str) -> list[Notice]:
    """What would stop `bucket` makes the test figures unsound too."""
    surges = FeedTally.of(encoder, conditions_of(encoder, test.columns), len(test)).surges(encoder, file)
    return [replace(each, code="test-unlike-training") for each in surges]


def _power_alone(prepared: Prepared, regression: bool) -> dict[str, float]:
    sample, encoder = prepared.sample, prepared.encoder
    strata = [np.arange(len(sample))] if regression else [np.flatnonzero(sample.outcomes == each) for each in (0, 1)]
    rows = np.concatenate([each[:: 1 + len(each) // SCREENED_ROWS] for each in strata])
    outcomes, power = sample.outcomes[rows], dict.fromkeys(encoder.names, 0.0)
    for owner, values in zip(encoder.owners, prepared.x[: encoder.plain, rows], strict=False):
        if regression:
            alone = abs(np.corrcoef(values, outcomes)[0, 1]) if values.std() > 0 and outcomes.std() > 0 else 0.0
        else:
            alone = 0.5 + abs(Ranking.of(values, outcomes, sample.weights[rows]).auc - 0.5)
        power[encoder.names[owner]] = max(power[encoder.names[owner]], alone)
    return power


def of_model(model: Model) -> list[Notice]:
    notices = [*_leak(model), *_certificate(model)]
    return [*notices, *_groups(model), *_pd_level(model)] if isinstance(model, RiskModel) else notices


def _leak(model: Model) -> Iterator[Notice]:
    table = model.test or model.train
    if isinstance(model, RiskModel):
        measure, figures = "AUC", [model.baseline.auc, model.test and model.test.auc]
    else:
        measure, figures = "R2", []
    held_out = [each for each in figures if isinstance(each, float)]
    figure = max(held_out, default=table.auc or table.r2 or 0.0)
    if figure > TOO_GOOD:
        leaning = f" It leans most on {listed(list(model.explanation.importance)[:4])}." if model.explanation else ""
        yield Notice(
            "leak",
            f"the model's {measure} of {figure:.3f} is too good to be true: a column probably holds the "
            f"outcome.{leaning} "
            "List those filled in after the loan is made in data.drop.",
        )


def _certificate(model: Model) -> Iterator[Notice]:
    optimum = model.optimum
    if optimum.gap is None:
        yield Notice("uncertified", "this kernel is not convex, so nothing certifies that libsvm found the optimum.")
    elif not optimum.certified:
        yield Notice("uncertified", f"libsvm met its own stopping rule; the duality gap it left is {optimum.gap:.1e}.")
    elif optimum.method == "landmarks":
        yield Notice("uncertified", "the gap certifies the optimum for these landmarks, not for the exact kernel.")


def _groups(model: RiskModel) -> Iterator[Notice]:
    rule, train = model.settings.groups, model.train
    if not model.ordered:
        remedy = "No lower delta put them in order; use" if walks_delta(model.settings) else "Use model.delta: auto, or"
        yield Notice(
            "cuts-out-of-order",
            f"mu + sigma = {model.mu + model.sigma:.3f} is not below 0, so the cuts were out of order and have "
            "been sorted. "
            f"Group 7 is only a part of the predicted defaulters. {remedy} groups.rule: monotone.",
        )
    largest = max(train.groups, key=lambda group: group.rows)
    if (largest.share or 0) > 0.5 and len(train.groups) > 2:
        remedy = "Raise model.delta, or use groups.rule: monotone." if rule.rule == "sigma" else "Check the cuts."
        yield Notice("crowded-group", f"group {largest.group} holds {largest.share:.0%} of the training rows. {remedy}")
    if rule.rule == "sigma" and (share := train.groups[0].share or 0) < ALL_BUT_EMPTY:
        yield Notice(
            "empty-safest-group",
            f"group 1 holds only {share:.2%} of the rows; groups.rule: monotone fills every group.",
        )
    if rule.rule == "monotone" and len(train.groups) < rule.count:
        message = f"the data supports {len(train.groups)} groups with rising default rates, not {rule.count}."
        yield Notice("fewer-groups", f"{message} Lower groups.count or groups.min_share.")
    if (train.defaults or 0) < FEW_DEFAULTS:
        yield Notice("few-defaults", f"training has only {train.defaults:g} defaults, so the rates and PDs are rough.")
    for name, table in (("train", train), ("test", model.test)):
        if table and (pair := _reversed_pair(table)):
            message = f"on {name}, group {pair[0]} defaults significantly more often than the riskier group {pair[1]}."
            yield Notice("rates-out-of-order", f"{message} Use groups.rule: monotone, or tune the model.")


def _pd_level(model: RiskModel) -> Iterator[Notice]:
    """The mean PD is itself an estimate from the training rows, so this is a test of two samples."""
    test = model.test
    if not test or test.mean_pd is None or test.defaults is None or model.settings.probability.long_run_rate:
        return
    rate = test.defaults / test.rows
    seen, predicted = (
        rows * np.array([share, 1 - share]) for rows, share in ((test.rows, rate), (model.train.rows, test.mean_pd))
    )
    if not 1 / PD_MISS <= rate / test.mean_pd <= PD_MISS and homogeneity_p(seen, predicted) < 0.001:
        yield Notice(
            "pd-misses-test",
            f"the test rows default at {rate:.1%}, but their mean PD is {test.mean_pd:.1%}. If the book has not "
            "changed, the model's scores are unstable: tune it.",
        )


def _reversed_pair(table: GroupTable) -> tuple[int, int] | None:
    """A safer group with a higher rate: one-sided at 5%, shared among all the pairs."""
    pairs = list(combinations([group for group in table.groups if group.rows], 2))
    for safer, riskier in pairs:
        if (safer.rate or 0) > (riskier.rate or 0):
            counts = (np.array([each.defaults, each.rows - (each.defaults or 0)]) for each in (safer, riskier))
            if homogeneity_p(*counts) / 2 < 0.05 / len(pairs):
                return safer.group, riskier.group
    return None
