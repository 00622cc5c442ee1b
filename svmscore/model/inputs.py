"""What a model reads: how the cells are typed, what is derived from them, and what training saw there."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal

from svmscore.core.errors import quoted
from svmscore.core.records import Record
from svmscore.features.ranks import Ranks
from svmscore.features.regions import Regions
from svmscore.features.summary import WatchedColumn
from svmscore.formulas.blanks import columns_blank_with
from svmscore.formulas.evaluation import derived
from svmscore.formulas.tree import GRADE, OUTPUTS, Formula, Node, needed_for, sources_of
from svmscore.model.segment import SegmentCondition
from svmscore.reading.columns.cells import missing_markers, recoding
from svmscore.reading.columns.schema import ColumnType, Schema
from svmscore.reading.columns.values import Column, Columns
from svmscore.reading.files.batch import USUAL_MISSING

Markers = list[str] | dict[str, list[str]]


class SavedReading(Record):
    """How the training file was read. Each field is the `data` key of that name.

    None has a default, so a new default can't move a saved model.
    """

    missing: Markers
    not_missing: Markers
    special: Markers
    recode: dict[str, dict[str, float]]
    separator: str | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    encoding: str
    header: bool
    sheet: str | None
    id: str | None
    target: str | None
    weight_kind: Literal["count", "relative"] | None
    bad: list[str] | None
    good: list[str] | None

    def of_cells(self, names: list[str]) -> dict[str, object]:
        """The markers of a blank and the recoded words, for each of these columns in which they are not the usual."""
        found = {name: (sorted(missing_markers(self, name)), recoding(self, name)) for name in names}
        return {name: words for name, words in found.items() if words != (sorted(USUAL_MISSING), {})}


class TargetFormula(Record):
    """How a target that is no column of the file is worked out. A file to be scored need not have its sources."""

    formulas: list[Formula]  # the last is the target's own
    sources: list[ColumnType]

    @property
    def name(self) -> str:
        return self.formulas[-1].name

    @property
    def source_names(self) -> list[str]:
        return [source.name for source in self.sources]


class Inputs(Record):
    """The part of a model that says what it reads: its columns, formulas and segment, and training's values."""

    reading: SavedReading
    columns: Schema
    formulas: list[Formula]  # each after those that it uses
    sources: list[WatchedColumn]  # for each of columns.sources
    segment: list[SegmentCondition]  # on the inputs, and on columns.filters
    ranks: dict[str, Ranks]  # of the numbers among the predictors and the sources
    level_shares: dict[str, dict[str, float]]  # of the categories among them, for each level that the model lists
    follow_the_date: list[str]  # the numbers that were much the same for all the loans of a month, such as a base rate
    target_formula: TargetFormula | None

    @cached_property
    def scored_inputs(self) -> list[str]:
        """The raw columns behind the score."""
        behind = needed_for(self.columns.names, self.formulas)[1]
        return [name for name in self.columns.input_names if name in behind]

    @cached_property
    def regions(self) -> dict[str, Regions]:
        """Where a broken feed would show, for each raw number."""
        return {name: Regions.of(self.ranks[name]) for name in self.columns.input_names if name in self.ranks}

    def changes(self, columns: Columns, name: str, values: Column) -> dict[str, Column]:
        """The columns that change when one takes other values: that one, and each that is derived from it."""
        changed = {name: values}
        for formula in self.formulas:
            if changed.keys() & formula.tree.columns:
                changed[formula.name] = derived([formula], {**columns, **changed})[formula.name]
        return changed

    def require_formula_inputs(self, tests: Sequence[Node], blank_rules: Mapping[str, str]) -> None:
        """Check that every formula and test has its columns, and that formulas pass on a blank that is `worst`."""
        is_category = {column.name: column.kind == "category" for column in self.columns.inputs}
        is_category |= {name: name == GRADE for name in OUTPUTS}
        named_trees = [(formula.name, formula.tree, bool(formula.levels)) for formula in self.formulas]
        for name, tree, gives_levels in (*named_trees, *(("", tree, False) for tree in tests)):
            if any(node.column and is_category.get(node.column) != (node.op != "column") for node in tree.walk()):
                raise ValueError("a formula reads a column that the model lacks")
            is_category[name] = gives_levels
        if set(self.columns.names) - set(is_category) or len(self.sources) != len(self.columns.sources):
            raise ValueError("a derived column has no formula")
        for name in (formula.name for formula in self.formulas if formula.name in blank_rules):
            for source in sources_of(name, self.formulas):
                if blank_rules.get(source) != "worst":
                    continue
                if blank_rules[name] != "worst" or name not in columns_blank_with(source, self.formulas):
                    raise ValueError(f"a blank in {quoted(source)} is not its worst value in {quoted(name)}")
