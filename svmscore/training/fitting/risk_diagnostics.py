"""What a careful analyst would point out about a classifier's ranking, groups and PDs."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from svmscore.book.drift import baseline_bins, stability_checks
from svmscore.book.vetting.maturity import young_vintages
from svmscore.book.vetting.selection import ScoreSpread, thinning
from svmscore.config.combinations import REFERRAL_LIMITS
from svmscore.config.schema import Settings
from svmscore.core.arrays import Indices
from svmscore.core.errors import quoted
from svmscore.core.notices import Mend, Notice
from svmscore.features.summary import NumberColumn
from svmscore.formulas.blanks import columns_blank_with
from svmscore.formulas.tree import needed_for, sources_of
from svmscore.model.blanks import BlankTally
from svmscore.model.fitted import RiskModel
from svmscore.model.policy_notes import age_notices, negative_offer_notes
from svmscore.model.wording_notes import wording_notes
from svmscore.reading.columns.protected import ELDERLY, is_personal_age
from svmscore.reading.columns.values import MISSING_LEVEL, Levels, column_of, is_blank
from svmscore.risk.binomial import homogeneity_p, two_sample_p
from svmscore.risk.calibration import Calibration
from svmscore.risk.checks import judged
from svmscore.risk.discrimination import could_be_chance
from svmscore.risk.group_rules import group_rule
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.training.dataset.leaks import Leak, is_too_good, leak_notices
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting import diagnostics
from svmscore.training.fitting.fit import searches_delta
from svmscore.training.fitting.results import Fit
from svmscore.training.fitting.unrated_fit import UnratedFit

FEW_DEFAULTS = 30
HELPS_MANY, HELPS_CLEARLY = 0.1, 0.3  # of the declines
MOST_DECLINES = 100_000  # that are scored again with each blank
OVERFIT = 0.1  # in AUC; the fall must also be three standard errors
SLIGHT = 0.01  # of sigma
MOST_KERNEL_DECLINES = 500
BEST_SOUND_MODEL = 0.96  # in AUC

PD_MISS = 1.5  # a smaller factor between the test rate and the mean PD is everyday drift


def risk_notices(unrated: UnratedFit, model: RiskModel, leaks: list[Leak]) -> Iterator[Notice]:
    """The notices about a newly trained classifier, from each check in turn."""
    yield from _leaks(unrated, model, leaks)
    yield from too_weak_to_decide(model)
    yield from _overfit(model)
    yield from idle_referral_note(model)
    yield from wording_notes(model)
    yield from _helpful_blanks(unrated, model)
    yield from _elderly(model)
    yield from age_notices(model, model.lending.strategy.trees)
    if model.lending.offers:
        yield from negative_offer_notes(
            model, model.assess(unrated.data.train.real.raw(model.inputs.columns.input_names))
        )
    yield from _groups(model, unrated.settings)
    yield from _shifted_columns(unrated, model)
    yield from _no_evidence(unrated, model)
    yield from _young_loans(unrated, model)
    if not unrated.settings.probability.long_run_rate:
        yield from _pd_level(model)


def _leaks(unrated: UnratedFit, model: RiskModel, leaks: list[Leak]) -> Iterator[Notice]:
    """Notices of the suspected leaks, or else of an AUC that is too good to be true.

    The leaks are named only if the model reads one. Then all are, as the others would take its place.
    """
    sample = unrated.data.train
    if any(leak.column in (*model.score.encoder.names, *model.inputs.scored_inputs) for leak in leaks):
        yield from leak_notices(leaks, sample, unrated.settings)
        return
    table = model.history.train if model.history.baseline.auc_source != "test" else model.history.test
    assert table and table.defaults is not None
    auc = model.history.baseline.auc or 0.0
    fewer = min(table.defaults, table.rows - table.defaults) * (table.effective or table.rows) / table.rows
    if is_too_good(auc, fewer, sound=BEST_SOUND_MODEL):
        yield diagnostics.too_good_a_model(model, "AUC", auc)


def _shifted_columns(unrated: UnratedFit, model: RiskModel) -> Iterator[Notice]:
    """Notices of the columns that shift between training and test, which `validate` would flag at once.

    Test rows that were drawn at random can't have shifted.
    """
    split = unrated.settings.split
    if not (unrated.data.test and unrated.test and (split.date or split.test_path)):
        return
    limits = unrated.settings.validation
    if unrated.train.inferred is not None:  # the test rows are all real
        real = unrated.data.train.real
        baseline = model.history.baseline
        tables = [
            real.table(name, table.bins) for name, table in zip(model.score.encoder.names, baseline.tables, strict=True)
        ]
        model = model.replaced(history=model.history.replaced(baseline=baseline.replaced(tables=tables)))
    _, *by_column = stability_checks(model, unrated.test, baseline_bins(model, unrated.data.test.columns), limits)
    for check in judged(by_column, limits):
        if check.status != "green":
            name = check.subject
            finding = f"column {quoted(name)} has shifted between training and test: its PSI is {check.value:.2f}."
            remedy = "`validate` will flag it. Drop it, train on later loans, or accept it with allow: [psi:COLUMN]."
            yield Notice("psi", finding, name, remedy, degree="remark" if check.status == "amber" else "serious")


def _no_evidence(unrated: UnratedFit, model: RiskModel) -> Iterator[Notice]:
    """A notice if the riskier applicants are the ones who lack outcomes, so that the model has not seen their like."""
    everyone = unrated.data.applicants
    if not everyone:
        return
    spread = ScoreSpread.of(model, everyone.observed(model.score.of(everyone.columns)))
    if thin := thinning(model, spread):
        finding = (
            f"{np.isnan(everyone.outcomes).mean():.0%} of the rows have no outcome, and they are the riskier ones: "
            f"{thin}. The model has no evidence about them, and its PDs for such applicants are probably too low."
        )
        yield Notice("thin-outcomes", finding, remedy="If a model declined them: --infer-from MODEL.json")


def _young_loans(unrated: UnratedFit, model: RiskModel) -> list[Notice]:
    """A notice if the latest loans look too young to have defaulted yet.

    A file of outcomes that states its window has left such loans blank.
    """
    months = unrated.data.months
    if months is None or model.history.provenance.window is not None:
        return []
    if unrated.train.inferred is not None:
        months = months[~unrated.train.inferred]
    return young_vintages(model, unrated.train.real, months, unrated.data.exclusions[0].file)


def _elderly(model: RiskModel) -> Iterator[Notice]:
    """A notice for each column of ages by which some of the elderly score worse than younger people."""
    for position, feature in enumerate(model.score.encoder.columns):
        if not isinstance(feature, NumberColumn) or not is_personal_age(feature.column):
            continue
        if not 14 <= feature.low < ELDERLY <= feature.high <= 130:
            continue
        ages = model.score.effects.grid(position)
        effects = model.score.effects.at(position, ages)
        if effects[ages >= ELDERLY].max() > effects[ages < ELDERLY].min() + SLIGHT * model.rating.sigma:
            finding = (
                f"some people of {ELDERLY} and over score worse than younger ones, because of {quoted(feature.column)}."
            )
            remedy = "US law forbids that. If it applies, make the column `down` in features.directions, or drop it."
            yield Notice("protected-attribute", finding, feature.column, remedy, degree="slight")


def no_default_note(held_out: Observed, groups: Indices, calibration: Calibration) -> Iterator[Notice]:
    """A notice if the safest groups had no default, so that their PDs are a guess."""
    counts = None if held_out.relative else held_out.weights
    rows = np.bincount(groups, counts)
    defaults = np.bincount(groups, held_out.weights * held_out.outcomes)
    safest = np.flatnonzero((rows > 0) & (np.cumsum(defaults) == 0))
    if len(safest):
        message = f"up to group {safest[-1] + 1}, none of {rows[safest].sum():,.0f} rows defaulted, so the PD of"
        yield Notice("no-default-group", f"{message} {calibration.group_pd[safest[-1]]:.2%} is a prudent guess.")


def idle_referral_note(model: RiskModel) -> Iterator[Notice]:
    """A notice if a referral limit is set, but every score within it is approved."""
    for key in REFERRAL_LIMITS:
        if (
            model.lending.policy
            and model.lending.policy.refer_to == model.lending.policy.approve_to
            and model.history.trained_with.get(key) is not None
        ):
            remedy = "Raise it." if key.endswith("pd") else "Lower it."
            yield Notice(
                "unused-setting", f"{key} has no effect, as everyone within that limit is approved already. {remedy}"
            )


def _helpful_blanks(unrated: UnratedFit, model: RiskModel) -> Iterator[Notice]:
    """A notice for each column that many of the declined could leave blank, and so be approved.

    Only the blanks that training learned, or that a formula fills in, are tried. Any other is scored as the worst, or
    referred.
    """
    features = enumerate(model.score.encoder.columns)
    better = [feature.column for position, feature in features if _is_blank_better(model, position, unrated.fit)]
    # A blank source makes a blank of what is derived from it.
    better = list(dict.fromkeys(needed_for(better, model.inputs.formulas)[1]))
    better += [name for name in model.inputs.scored_inputs if name not in better and _filling_formula(name, model)]
    if not better:
        return
    scores = unrated.train.scores
    policy = model.lending.policy
    rows = np.flatnonzero((scores > policy.refer_to) | bool(policy.cut_off_rules) if policy else scores >= 0)
    most = MOST_KERNEL_DECLINES if model.score.holds_rows else MOST_DECLINES
    declined = unrated.data.train[rows[:: 1 + len(rows) // most]]
    tally = BlankTally.of(model, model.assess(declined.raw(model.inputs.columns.input_names)), declined.weights, better)
    given = unrated.settings.features.blanks
    assumed = "" if policy else ", with a cut-off at a score of 0"
    for name, share in tally.shares.items():
        if (share or 0) < HELPS_MANY:
            continue
        finding = f"leaving {quoted(name)} blank would get {share:.0%} of the declined training rows approved{assumed}."
        mend: Mend = {"policy.required": [*unrated.settings.policy.required, name]} if model.history.has_cut_off else {}
        remedy = "Refer those who do, by policy.required."
        if formula := _filling_formula(name, model):
            finding += f" The formula for {quoted(formula)} fills that blank in."
        elif model.traits.has_shapes:
            together = [name, *_blank_along_with(name, unrated, model)]
            mend = {"features.blanks": (given if isinstance(given, dict) else {}) | dict.fromkeys(together, "worst")}
            remedy = "Train again with it as `worst` in features.blanks, or refer it by policy.required."
        finding += _cost_of_mending(name, unrated, model)
        # A blank that falls at random scores better than the average half the time, and its PD is right.
        may_be_luck = (
            (share or 0) < HELPS_CLEARLY and not formula and not _blanks_default_less(unrated.data.train, name)
        )
        yield Notice("blank-helps", finding, name, remedy, mend, degree="remark" if may_be_luck else "serious")


def _cost_of_mending(name: str, unrated: UnratedFit, model: RiskModel) -> str:
    """A sentence on what it would cost to require a column, or to score its blank as the worst.

    Many honest applicants may have that blank, as when it means "never".
    """
    policy = model.lending.policy
    limit = policy.approve_to if policy else 0
    rows = np.flatnonzero(unrated.train.scores <= limit)
    most = MOST_KERNEL_DECLINES if model.score.holds_rows else 20_000
    approved = unrated.data.train[rows[:: 1 + len(rows) // most]]
    if not len(approved):
        return ""
    has_blank = is_blank(approved.raw([name])[name])
    cost = f" Requiring it would refer {np.average(has_blank, weights=approved.weights):.0%} of the approved"
    names = model.score.encoder.names
    if not model.traits.has_shapes or name not in names:
        return f"{cost}."
    x = model.score.encoder.transform(approved.columns)
    x[names.index(name), has_blank] = model.score.encoder.spans[1][names.index(name)]
    lost = np.average(model.score.decision.scores(x) > limit, weights=approved.weights)
    return f"{cost}. Scoring the blank as the worst value would decline about {lost:.0%} of them."


def _blank_along_with(name: str, unrated: UnratedFit, model: RiskModel) -> list[str]:
    """The columns whose learned blanks mostly fall on the same rows, and would take over the gain from this one's."""
    train = unrated.data.train
    blank = is_blank(train.raw([name])[name])
    learned = [shape.column for shape in model.score.encoder.shapes if shape.blanks == "learned"]
    others = ((other, is_blank(train.columns[other])) for other in learned if other != name)
    return [other for other, its_blanks in others if 2 * np.count_nonzero(its_blanks & blank) > its_blanks.sum()]


def _blanks_default_less(sample: Sample, name: str) -> bool:
    """Whether the rows that leave this column blank default significantly less often than the others."""
    blank = is_blank(sample.raw([name])[name])
    rows, defaults = sample.observed(sample.outcomes).effective_counts(blank.astype(int), 2)
    return bool(rows.all()) and two_sample_p(defaults[1], rows[1], defaults[0] / rows[0], rows[0]) > 0.99


def _filling_formula(source: str, model: RiskModel) -> str | None:
    """A derived column that has a value though this source is blank."""
    formulas = model.inputs.formulas
    blank = columns_blank_with(source, formulas)
    for formula in formulas:
        if formula.name not in blank and source in sources_of(formula.name, formulas):
            return formula.name
    return None


def _is_blank_better(model: RiskModel, position: int, final: Fit) -> bool:
    """Whether a predictor's learned blank scores better than the average non-defaulter who gave a value."""
    feature = model.score.encoder.columns[position]
    if "blank" in feature.unlearned or getattr(feature, "blanks", "learned") != "learned":
        return False
    rows = np.flatnonzero(final.reference_weights)
    most = MOST_KERNEL_DECLINES if model.score.holds_rows else 2000
    rows = rows[:: 1 + len(rows) // most]
    values = final.sample.columns[feature.column][rows]
    stated = final.reference_weights[rows] * ~feature.conditions(values)["blank"]
    blank = column_of([MISSING_LEVEL if isinstance(values, Levels) else np.nan])
    typical = model.score.effects.at(position, values) @ stated / (stated.sum() or 1)
    return bool(model.score.effects.at(position, blank)[0] < typical - 1e-9)


def too_weak_to_decide(model: RiskModel) -> Iterator[Notice]:
    """Notices if the AUC is not clearly better than chance, or if training had few defaults."""
    auc = model.history.baseline.auc
    low = model.history.baseline.auc_low
    if (
        auc is not None
        and low is not None
        and could_be_chance(auc, low, model.history.test.auc_low if model.history.test else None)
    ):
        finding = f"the {model.history.baseline.auc_source} AUC of {auc:.3f} is not clearly better than chance."
        yield Notice("no-skill", finding, remedy="Check that the outcomes belong to these rows, or add columns.")
    inferred = model.history.provenance.inferred
    defaults = (model.history.train.defaults or 0) - (inferred.defaults if inferred else 0)
    if defaults < FEW_DEFAULTS:
        finding = f"training has only {defaults:g} defaults, so the rates and PDs are rough."
        yield Notice("few-defaults", finding, remedy="Train on more loans.")


def _overfit(model: RiskModel) -> Iterator[Notice]:
    """A notice if the AUC on the training rows is far above the held-out one."""
    auc = model.history.baseline.auc
    low = model.history.baseline.auc_low
    train = model.history.train.auc
    if auc is not None and low is not None and train is not None and train - auc > max(OVERFIT, 1.5 * (auc - low)):
        held_out = "on the test rows" if model.history.baseline.auc_source == "test" else "out of fold"
        if model.history.train.effective is not None:
            held_out += ", counting each borrower once"
        remedy = "Lower features.max_columns." if model.traits.has_shapes else "Tune it, or use shapes."
        yield Notice("overfit", f"the AUC is {train:.3f} on the training rows, but {auc:.3f} {held_out}. {remedy}")


def _groups(model: RiskModel, settings: Settings) -> Iterator[Notice]:
    """Notices of cuts out of order, a crowded group, default rates out of order, and what the group rule finds."""
    rule = group_rule(settings)
    train = model.history.train
    if not model.rating.ordered:
        remedy = "No lower delta put them in order; use" if searches_delta(settings) else "Use model.delta: auto, or"
        yield Notice(
            "cuts-out-of-order",
            f"mu + sigma = {model.rating.mu + model.rating.sigma:.3f} is not below 0, "
            "so the cuts were out of order and have been sorted. "
            f"Group 7 is only a part of the predicted defaulters. {remedy} groups.rule: monotone.",
        )
    largest = max(train.groups, key=lambda group: group.rows)
    if (largest.share or 0) > 0.5 and len(train.groups) > 2:
        message = f"group {largest.group} holds {largest.share:.0%} of the training rows."
        yield Notice("crowded-group", f"{message} {rule.crowding_remedy}")
    yield from rule.notices(train)

    for name, table in (("train", train), ("test", model.history.test)):
        if table and (pair := _reversed_pair(table)):
            message = f"on {name}, group {pair[0]} defaults significantly more often than the riskier group {pair[1]}."
            yield Notice("rates-out-of-order", f"{message} Use groups.rule: monotone, or tune the model.")


def _pd_level(model: RiskModel) -> Iterator[Notice]:
    """A notice if the test rows' default rate is far from their mean PD.

    The mean PD is itself an estimate from the training rows, so this is a test of two samples.
    """
    test = model.history.test
    if not test or test.mean_pd is None or test.defaults is None:
        return
    rate = test.defaults / test.rows
    sides = (
        (test.effective or test.rows, rate),
        (model.history.train.effective or model.history.train.rows, test.mean_pd),
    )
    seen, predicted = (rows * np.array([share, 1 - share]) for rows, share in sides)
    if not 1 / PD_MISS <= rate / test.mean_pd <= PD_MISS and homogeneity_p(seen, predicted) < 0.001:
        yield Notice(
            "pd-misses-test",
            f"the test rows default at {rate:.1%}, but their mean PD is {test.mean_pd:.1%}.",
            remedy="If the book has changed, train with no policy, and then `recalibrate` on the latest loans with "
            "one. If it has not, the model's scores are unstable: tune it.",
        )


def _reversed_pair(table: GroupTable) -> tuple[int, int] | None:
    """The first two groups of which the safer defaults significantly more often, if there are any.

    The test is one-sided at 5%, shared among all the pairs.
    """
    pairs = list(combinations([group for group in table.groups if group.rows], 2))
    for safer, riskier in pairs:
        if (safer.rate or 0) > (riskier.rate or 0):
            safer_counts = np.array([safer.defaults, safer.rows - (safer.defaults or 0)])
            riskier_counts = np.array([riskier.defaults, riskier.rows - (riskier.defaults or 0)])
            worth = (table.effective or table.rows) / table.rows
            one_sided_p = homogeneity_p(safer_counts * worth, riskier_counts * worth) / 2
            if one_sided_p < 0.05 / len(pairs):
                return safer.group, riskier.group
    return None
