"""What a careful analyst would point out about the columns and the fit, whatever the task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from svmscore.columns.protected import may_be_protected
from svmscore.errors import listed, quoted, set_option
from svmscore.features.rules import ColumnRules
from svmscore.features.selection import Evidence
from svmscore.features.summary import CategoryColumn
from svmscore.fitting.draft import Draft
from svmscore.fitting.results import Fit
from svmscore.formulas.tree import Formula, Rule, needed_for, sources_of
from svmscore.model.feed import FeedTally, conditions_of
from svmscore.model.fitted import Model, Optimum
from svmscore.notices import Notice
from svmscore.risk.observed import Observed
from svmscore.risk.screening import TOO_GOOD
from svmscore.threads import on_threads

SCREENED_ROWS = 10_000  # of each class


def of_draft(draft: Draft, model: Model) -> Iterator[Notice]:
    encoder = draft.fit.encoder
    test = draft.data.test
    test_file = draft.settings.split.test_path
    if draft.data.weights_in_doubt:
        yield Notice(
            "weight-scale",
            f"the mean row weight is {draft.train.weights.mean():,.4g}, and each unit of it counts as a borrower. "
            "If the weights are amounts or shares: --set data.weight_kind=relative ; "
            "if they are counts: --set data.weight_kind=count",
        )
    yield from protected_attributes(encoder.names, draft.data.derivation.formulas, draft.data.derivation.rules)
    for feature in encoder.columns:
        if isinstance(feature, CategoryColumn) and feature.rare:
            message = f"column {quoted(feature.column)} has rare levels, which are pooled: {listed(feature.rare, 4)}"
            yield Notice("rare-levels", message, feature.column)
    for shape in encoder.shapes:
        if shape.contradicted:
            message = (
                f"risk is set to move {shape.direction} with {quoted(shape.column)}, but in the training rows it "
                f"clearly moves {shape.trend}. The setting holds, so the shape may be flat."
            )
            yield Notice("direction-contradicted", message, shape.column)
    yield from _weak_columns(draft)
    if test and test_file:  # what would stop `bucket` makes the test figures unsound too
        conditions = conditions_of(model.watched, {**test.sources, **test.columns})
        surges = FeedTally.of(model.watched, conditions, len(test)).surges(model.watched, test_file)
        yield from (replace(each, code="test-unlike-training") for each in surges)


def protected_attributes(names: list[str], formulas: Sequence[Formula], rules: Sequence[Rule]) -> Iterator[Notice]:
    remedies = dict.fromkeys(names, "If so, list it in data.drop.")
    for name in names:
        for source in sources_of(name, formulas):
            remedies.setdefault(source, f"It reaches the model through the formula for {quoted(name)}.")
    for rule in rules:
        for source in needed_for(rule.tree.columns, formulas)[1]:
            remedies.setdefault(source, f"The rule {rule.code} reads it.")
    for name, remedy in remedies.items():
        if may_be_protected(name):
            message = f"column {quoted(name)} may be a protected attribute, which fair-lending law can forbid."
            yield Notice("protected-attribute", f"{message} {remedy}", name)


def _weak_columns(draft: Draft) -> Iterator[Notice]:
    """`features.max_columns` fills its number, even with columns that say nothing."""
    sample = draft.fit.sample
    settings = draft.settings
    if len(sample.columns) == len(draft.data.train.columns) or settings.traits.is_table:
        return
    names = list(sample.columns)
    weak = Evidence.of(sample.tallies, settings).strength(names).at_chance(names)
    weak = [name for name in weak if not ColumnRules.of(name, settings).kept]
    remedy = set_option("data.drop", [*settings.data.drop, *weak])
    for name in weak:
        message = f"column {quoted(name)} is kept by features.max_columns, but adds no more than chance would."
        yield Notice("weak-column", f"{message} To drop it: {remedy}", name)


def power_alone(final: Fit, measure: Callable[[Observed], float]) -> dict[str, float]:
    """For each column, the measure of its strongest term, on an even sample of the rows."""
    sample = final.sample
    strata = final.task.strata(final.sample.outcomes)
    rows = np.concatenate([each[:: 1 + len(each) // SCREENED_ROWS] for each in map(np.flatnonzero, (~strata, strata))])
    outcomes = sample.outcomes[rows]
    weights = sample.weights[rows]
    curved = [(term.column, values) for term, values in zip(final.encoder.terms, final.x, strict=True) if term.curved]
    measures = on_threads(lambda term: measure(Observed(term[1][rows], outcomes, weights)), curved)
    power = dict.fromkeys(final.encoder.names, 0.0)
    for (column, _), own in zip(curved, measures, strict=True):
        power[column] = max(power[column], own)
    return power


def column_leaks(powers: dict[str, float], measure: str) -> Iterator[Notice]:
    for name, power in powers.items():
        if power > TOO_GOOD:
            message = (
                f"column {quoted(name)} alone has {measure} {power:.3f}: it probably holds the outcome. If it is "
                "filled in after the loan is made, list it in data.drop."
            )
            yield Notice("leak", message, name)


def model_leak(model: Model, measure: str, figure: float) -> Iterator[Notice]:
    if figure > TOO_GOOD:
        leaning = f" It leans most on {listed(list(model.explanation.importance)[:4])}." if model.explanation else ""
        yield Notice(
            "leak",
            f"the model's {measure} of {figure:.3f} is too good to be true: a column probably holds the "
            f"outcome.{leaning} List those filled in after the loan is made in data.drop.",
        )


def of_certificate(optimum: Optimum) -> Iterator[Notice]:
    if optimum.gap is None:
        yield Notice("uncertified", "this kernel is not convex, so nothing certifies that libsvm found the optimum.")
    elif not optimum.certified:
        yield Notice("uncertified", f"libsvm met its own stopping rule; the duality gap it left is {optimum.gap:.1e}.")
    elif optimum.method == "landmarks":
        yield Notice("uncertified", "the gap certifies the optimum for these landmarks, not for the exact kernel.")
