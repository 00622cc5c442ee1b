"""What a careful analyst would point out about a classifier's ranking, groups and PDs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from svmscore.arrays import Indices
from svmscore.columns.values import Levels, by_value
from svmscore.config.combinations import REFERRAL_LIMITS
from svmscore.config.schema import Settings
from svmscore.data.sample import Sample
from svmscore.data.source_leaks import source_leaks
from svmscore.errors import quoted, set_option
from svmscore.features.shapes import AnyShape, CategoryShape
from svmscore.fitting import diagnostics
from svmscore.fitting.draft import Draft
from svmscore.fitting.fit import walks_delta
from svmscore.fitting.results import Fit
from svmscore.formulas.blanks import stays_blank
from svmscore.formulas.tree import needed_for, sources_of
from svmscore.model.blanks import BlankTally
from svmscore.model.fitted import RiskModel
from svmscore.model.wording_notes import wording_notes
from svmscore.notices import Notice
from svmscore.risk.binomial import homogeneity_p
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import Ranking, could_be_chance
from svmscore.risk.group_rules import group_rule
from svmscore.risk.observed import Observed
from svmscore.risk.screening import suspected_leaks
from svmscore.risk.table import GroupTable

FEW_DEFAULTS = 30
MOST_STRATA = 20
HELPS_MANY = 0.1  # of the declines
MOST_DECLINES = 100_000  # that are scored again with each blank
OVERFIT = 0.1  # in AUC; the fall must also be three standard errors

PD_MISS = 1.5  # a smaller factor between the test rate and the mean PD is everyday drift


def risk_notices(draft: Draft, model: RiskModel) -> Iterator[Notice]:
    leaks = list(diagnostics.column_leaks(diagnostics.power_alone(draft.fit, _auc_either_way), "AUC"))
    yield from (_or_a_weight(each, draft.fit.sample) for each in leaks)
    yield from _possible_leaks(model, draft.fit.sample, {each.column for each in leaks})
    for leak in source_leaks(draft.fit.sample, model.formulas, draft.settings):
        message = f"column {quoted(leak.source)} may hold the outcome: {leak.why}."
        remedy = f"It reaches the model through the formula for {quoted(leak.derived)}."
        yield Notice("leak" if leak.is_plain else "possible-leak", f"{message} {remedy}", leak.source)
    yield from _skill(model)
    yield from idle_referral_note(model)
    yield from wording_notes(model)
    if model.traits.has_shapes:
        yield from _helpful_blanks(draft, model)
    held_out = [each for each in (model.baseline.auc, model.test.auc if model.test else None) if each is not None]
    yield from diagnostics.model_leak(model, "AUC", max(held_out, default=(model.test or model.train).auc or 0.0))
    yield from _groups(model, draft.settings)
    if not draft.settings.probability.long_run_rate:
        yield from _pd_level(model)


def no_default_note(held_out: Observed, groups: Indices, calibration: Calibration) -> Iterator[Notice]:
    counts = None if held_out.relative else held_out.weights
    rows = np.bincount(groups, counts)
    defaults = np.bincount(groups, held_out.weights * held_out.outcomes)
    if len(groups := np.flatnonzero((rows > 0) & (np.cumsum(defaults) == 0))):
        message = f"up to group {groups[-1] + 1}, none of {rows[groups].sum():,.0f} rows defaulted, so the PD of"
        yield Notice("no-default-group", f"{message} {calibration.group_pd[groups[-1]]:.2%} is a prudent guess.")


def idle_referral_note(model: RiskModel) -> Iterator[Notice]:
    for key in REFERRAL_LIMITS:
        if (
            model.policy
            and model.policy.refer_to == model.policy.approve_to
            and model.trained_with.get(key) is not None
        ):
            remedy = "Raise it." if key.endswith("pd") else "Lower it."
            yield Notice("unused-setting", f"{key} has no effect, as every score within it is approved. {remedy}")


def _helpful_blanks(draft: Draft, model: RiskModel) -> Iterator[Notice]:
    better = [
        shape.column
        for shape in model.encoder.shapes
        if shape.blanks == "learned" and shape.blank_height < _neutral_height(shape, draft.fit) - 1e-9
    ]
    # A blank source makes a blank of what is derived from it.
    better = list(dict.fromkeys(needed_for(better, model.formulas)[1]))
    better += [name for name in model.scored_inputs if name not in better and _filling_formula(name, model)]
    if not better:
        return
    sample = draft.data.train
    scores = draft.train.scores
    rows = np.flatnonzero(scores > model.policy.refer_to if model.policy else scores >= 0)
    declined = sample[rows[:: 1 + len(rows) // MOST_DECLINES]]
    tally = BlankTally.of(model, model.assess(declined.raw(model.columns.input_names)), declined.weights, better)
    helpful = {name: share for name, share in tally.shares.items() if (share or 0) >= HELPS_MANY}
    given = draft.settings.features.blanks
    filling = {name: formula for name in helpful if (formula := _filling_formula(name, model))}
    mendable = dict.fromkeys((name for name in helpful if name not in filling), "worst")
    setting = set_option("features.blanks", (given if isinstance(given, dict) else {}) | mendable)
    for name, share in helpful.items():
        message = f"leaving {quoted(name)} blank would get {share:.0%} of the declined training rows approved."
        remedy = f"Only `worst` helps nobody; `neutral` helps fewer: {setting}"
        if name in filling:
            remedy = f"The formula for {quoted(filling[name])} fills that blank in. Change it, then use `worst`."
        yield Notice("blank-helps", f"{message} {remedy}", name)


def _filling_formula(source: str, model: RiskModel) -> str | None:
    """A derived column that has a value though this source is blank."""
    for each in model.formulas:
        if source in sources_of(each.name, model.formulas) and not stays_blank(each.name, source, model.formulas):
            return each.name
    return None


def _neutral_height(shape: AnyShape, final: Fit) -> float:
    position = final.encoder.names.index(shape.column)
    stated = final.reference_weights * ~by_value(final.sample.columns, shape.column, shape.withheld)
    if isinstance(shape, CategoryShape):
        stated *= ~shape.conditions(final.sample.columns[shape.column])["blank"]
    return float(final.x[position] @ stated / (stated.sum() or 1) + final.encoder.centres[position])


def _or_a_weight(leak: Notice, sample: Sample) -> Notice:
    """A sample that kept all defaulters and a share of the rest has a weight that gives the outcome away."""
    values = sample.columns[str(leak.column)]
    if isinstance(values, Levels) or not (values > 0).all() or len(np.unique(values)) > MOST_STRATA:
        return leak
    return replace(leak, message=f"{leak.message} If it is a sampling weight: {set_option('data.weight', leak.column)}")


def _possible_leaks(model: RiskModel, sample: Sample, warned_of: set[str | None]) -> Iterator[Notice]:
    names = model.encoder.names
    effect = model.baseline.design_effect
    profiles = dict(zip(names, model.baseline.profiles, strict=True))
    counts = {
        name: (np.array(each.counts) / effect, np.array(each.defaults) / effect) for name, each in profiles.items()
    }

    def bins(name: str, rows: Indices) -> Indices:
        return profiles[name].bins(model.encoder.columns[names.index(name)], sample.columns[name][rows])

    for name, why in suspected_leaks(counts, bins, sample.outcomes).items():
        if name not in warned_of:
            message = f"column {quoted(name)} may hold the outcome: {why}."
            yield Notice(
                "possible-leak", f"{message} If it is filled in after the loan is made, list it in data.drop.", name
            )


def _skill(model: RiskModel) -> Iterator[Notice]:
    auc = model.baseline.auc
    low = model.baseline.auc_low
    train = model.train.auc
    if auc is None or low is None or train is None:
        return
    if could_be_chance(auc, low, model.test.auc_low if model.test else None):
        message = f"the {model.baseline.auc_source} AUC of {auc:.3f} is not clearly better than chance."
        yield Notice("no-skill", f"{message} Check that the outcomes belong to these rows, or add columns.")
    if train - auc > max(OVERFIT, 1.5 * (auc - low)):
        held_out = "on the test rows" if model.baseline.auc_source == "test" else "out of fold"
        if model.train.effective is not None:
            held_out += ", counting each borrower once"
        remedy = "Lower features.max_columns." if model.traits.has_shapes else "Tune it, or use --method shaped"
        yield Notice("overfit", f"the AUC is {train:.3f} on the training rows, but {auc:.3f} {held_out}. {remedy}")


def _auc_either_way(seen: Observed) -> float:
    return 0.5 + abs(Ranking.of(seen.scores, seen.outcomes, seen.weights).auc - 0.5)


def _groups(model: RiskModel, settings: Settings) -> Iterator[Notice]:
    rule = group_rule(settings)
    train = model.train
    if not model.ordered:
        remedy = "No lower delta put them in order; use" if walks_delta(settings) else "Use model.delta: auto, or"
        yield Notice(
            "cuts-out-of-order",
            f"mu + sigma = {model.mu + model.sigma:.3f} is not below 0, so the cuts were out of order and have "
            "been sorted. "
            f"Group 7 is only a part of the predicted defaulters. {remedy} groups.rule: monotone.",
        )
    largest = max(train.groups, key=lambda group: group.rows)
    if (largest.share or 0) > 0.5 and len(train.groups) > 2:
        message = f"group {largest.group} holds {largest.share:.0%} of the training rows."
        yield Notice("crowded-group", f"{message} {rule.crowding_remedy}")
    yield from rule.notices(train)
    if (train.defaults or 0) < FEW_DEFAULTS:
        yield Notice("few-defaults", f"training has only {train.defaults:g} defaults, so the rates and PDs are rough.")
    for name, table in (("train", train), ("test", model.test)):
        if table and (pair := _reversed_pair(table)):
            message = f"on {name}, group {pair[0]} defaults significantly more often than the riskier group {pair[1]}."
            yield Notice("rates-out-of-order", f"{message} Use groups.rule: monotone, or tune the model.")


def _pd_level(model: RiskModel) -> Iterator[Notice]:
    """The mean PD is itself an estimate from the training rows, so this is a test of two samples."""
    test = model.test
    if not test or test.mean_pd is None or test.defaults is None:
        return
    rate = test.defaults / test.rows
    sides = (test.effective or test.rows, rate), (model.train.effective or model.train.rows, test.mean_pd)
    seen, predicted = (rows * np.array([share, 1 - share]) for rows, share in sides)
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
            worth = (table.effective or table.rows) / table.rows
            one_sided_p = homogeneity_p(*(each * worth for each in counts)) / 2
            if one_sided_p < 0.05 / len(pairs):
                return safer.group, riskier.group
    return None
