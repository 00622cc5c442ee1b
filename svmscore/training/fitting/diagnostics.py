"""What a careful analyst would point out about the columns and the fit, whatever the task."""

from collections.abc import Iterator
from dataclasses import replace

from svmscore.book.vetting.feed import Feed, feed_findings
from svmscore.book.vetting.feed_tally import FeedTally
from svmscore.core.errors import listed, quoted
from svmscore.core.notices import Notice
from svmscore.features.rules import ColumnRules
from svmscore.features.selection import Evidence
from svmscore.features.summary import CategoryColumn
from svmscore.features.tallies import LevelTally
from svmscore.model.fitted import Model
from svmscore.model.history import Optimum
from svmscore.model.policy_notes import segment_note
from svmscore.reading.columns.cells import misspelling_of
from svmscore.reading.columns.values import MISSING_LEVEL
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.columns import wide_file_note
from svmscore.training.fitting.unrated_fit import UnratedFit

MOST_SLIPS = 100  # rare levels that are compared with the common ones


def fit_notices(unrated: UnratedFit, model: Model) -> Iterator[Notice]:
    """The notices about a fit's columns, its segment and its test file that apply to any task."""
    encoder = unrated.fit.encoder
    test = unrated.data.test
    test_file = unrated.settings.split.test_path
    yield from _rare_levels(unrated)
    yield from segment_note(model)
    if model.score.holds_rows:
        why = "a kernel model holds some training borrowers' rows"
        yield Notice("private-model", f"{why}, so only its owner can read its file.")
    for shape in encoder.shapes:
        if shape.contradicted:
            message = (
                f"risk is set to move {shape.direction} with {quoted(shape.column)}, but in the training rows it "
                f"clearly moves {shape.trend}. The setting holds, so the shape may be flat."
            )
            yield Notice("direction-contradicted", message, shape.column)
    yield from wide_file_note(unrated.data.train, len(encoder.names), unrated.settings)
    yield from _weak_columns(unrated)
    if test and test_file:
        yield from _test_file_checks(model, test, test_file)


def _rare_levels(unrated: UnratedFit) -> Iterator[Notice]:
    """A notice for each category whose rare levels were pooled.

    No level is named, as it could be a person's, unless it is a slip for a common one.
    """
    for feature, tally in zip(unrated.fit.encoder.columns, unrated.tallies, strict=True):
        if not isinstance(feature, CategoryColumn) or not isinstance(tally, LevelTally):
            continue
        rare = sorted(tally.rows.keys() - {MISSING_LEVEL, *feature.levels})
        if not rare:
            continue
        finding = f"column {quoted(feature.column)} has {len(rare):,} rare levels, which are pooled."
        for level in rare[:MOST_SLIPS]:
            if meant := misspelling_of(level, feature.levels):
                finding += f" One, {quoted(level)}, is much like {quoted(meant)}."
                break
        yield Notice("rare-levels", finding, feature.column)


def _test_file_checks(model: Model, test: Sample, file: str) -> Iterator[Notice]:
    """The findings of `bucket`'s feed checks on the test file.

    What would stop `bucket` makes the test figures unsound too.
    """
    tally = FeedTally.of(model, model.assess(test.raw(model.inputs.columns.input_names)))
    for notice in feed_findings(model, [Feed(file, tally)]):
        yield replace(notice, code="test-unlike-training")


def _weak_columns(unrated: UnratedFit) -> Iterator[Notice]:
    """A notice for each column that adds no more than chance, and only fills the number of features.max_columns."""
    sample = unrated.fit.sample
    settings = unrated.settings
    if len(sample.columns) == len(unrated.data.train.columns) or settings.traits.is_table or not settings.most_columns:
        return
    names = list(sample.columns)
    weak = Evidence.of(sample.tallies, settings).strength(names).at_chance(names)
    weak = [name for name in weak if not ColumnRules.of(name, settings).kept]

    for name in weak:
        message = f"column {quoted(name)} is kept by features.max_columns, but adds no more than chance would."
        yield Notice("weak-column", message, name, "To drop it:", {"data.drop": [*settings.data.drop, name]})


def too_good_a_model(model: Model, measure: str, figure: float) -> Notice:
    """The notice of a model that is too good to be true, though no one column gives the outcome away."""
    leaning = (
        f" It leans most on {listed(list(model.score.explanation.importance)[:4])}." if model.score.explanation else ""
    )
    finding = f"the model's {measure} of {figure:.3f} is too good to be true: its columns probably hold the outcome."
    return Notice("leak", finding + leaning, remedy="List those filled in after the loan is made in data.drop.")


def certificate_notices(optimum: Optimum) -> Iterator[Notice]:
    """A notice if the duality gap does not prove that the fit is the exact model's optimum."""
    if optimum.gap is None:
        yield Notice("uncertified", "this kernel is not convex, so nothing certifies that libsvm found the optimum.")
    elif not optimum.certified:
        yield Notice("uncertified", f"libsvm met its own stopping rule; the duality gap it left is {optimum.gap:.1e}.")
    elif optimum.method == "landmarks":
        yield Notice("uncertified", "the gap certifies the optimum for these landmarks, not for the exact kernel.")
