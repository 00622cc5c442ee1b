"""A training file's formulas and rules, with the raw columns that they read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.formulas.evaluation import derived
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import Formula, Node, Strategy, needed_for, sources_of
from svmscore.model.segment import SegmentCondition
from svmscore.reading.columns.inference import Inference, Inferred
from svmscore.reading.columns.protected import is_protected
from svmscore.reading.columns.schema import ColumnReader, ColumnType, Schema
from svmscore.reading.columns.values import Columns
from svmscore.reading.files.names import find_column
from svmscore.training.dataset.roles import MARKS_DECLINES, Roles
from svmscore.training.dataset.segments import file_segment


@dataclass(frozen=True)
class Derivation:
    """The derived columns, the policy's formulas and the segment, with the raw columns that they read."""

    formulas: list[Formula]
    strategy: Strategy
    types: dict[str, ColumnType]  # of the sources
    segment: list[SegmentCondition]
    filters: list[ColumnType]  # the columns that the segment reads
    sources: Columns  # the raw columns that the formulas read, with all the table's rows

    @classmethod
    def of(cls, inference: Inference, settings: Settings, roles: Roles) -> "Derivation":
        """Parses the settings' formulas against the file's columns, and reads the columns that they name."""
        table = inference.table
        target = roles.target
        outcome_columns = [target, *roles.outcome_sources]
        categorical = [*settings.data.categorical, *settings.features.order]
        categorical += [notice.column for notice in roles.notices if notice.column and notice.code == "code-as-number"]
        type_of = cell_types(inference, {}, categorical)
        scope = Scope(settings, table.source.columns, type_of, outcome_columns)
        formulas = scope.derive_all()
        strategy = scope.strategy()
        inference.require_no_stray_words(target, settings.data.categorical)
        passing = [*outcome_columns, roles.id, roles.date]
        segment, filters = file_segment(inference, settings.with_data(categorical=categorical), passing, scope.types)
        reader = ColumnReader(list(scope.types.values()), table.source.separator, table.source, settings.data)
        return cls(formulas, strategy, scope.types, segment, filters, reader.apply_strictly(table.rows).columns)

    def with_conditions_of(self, declared: "Derivation") -> "Derivation":
        """This derivation, with the rules and segment of one that knows only the `declared` special codes.

        A code that was only found must change no rule's meaning.
        """
        return replace(self, strategy=self.strategy._replace(rules=declared.strategy.rules), segment=declared.segment)

    def predictors(self, settings: Settings, decline_marks: list[str]) -> tuple[dict[str, Inferred], dict[str, str]]:
        """The derived columns that are offered to the fit; and why any other is not."""
        data = settings.data
        columns = derived(self.formulas, self.sources)
        listed_too = [formula.name for formula in self.formulas if find_column(formula.name, data.columns or [])]
        offered = {}
        left_out = {}
        for formula in self.formulas:
            name = formula.name
            kind = "category" if formula.levels else "number"
            if kind == "number" and find_column(name, [*data.categorical, *settings.features.order]):
                raise InputError(
                    f"data.derive.{name} gives numbers, so it can't be a category.\nGive strings from a CASE."
                )
            if find_column(name, data.drop):
                left_out[name] = "in data.drop"
            elif set(decline_marks) & set(sources_of(name, self.formulas)):
                left_out[name] = MARKS_DECLINES
            elif listed_too and name not in listed_too:
                left_out[name] = "not in data.columns"
            else:
                offered[name] = Inferred(
                    ColumnType.model_validate({"name": name, "kind": kind, "derived": True}), columns[name]
                )
        return offered, left_out


def protected_sources(
    names: Iterable[str], formulas: Sequence[Formula], trees: Mapping[str, Node], levels: Mapping[str, Sequence[str]]
) -> Iterator[Notice]:
    """A notice for each protected attribute that a derived column among `names`, or a policy's formula, reads."""
    readers: dict[str, str] = {}
    for name in names:
        if sources := sources_of(name, formulas):
            readers |= dict.fromkeys((name, *sources), f"The formula for {quoted(name)}")
    for reader, tree in trees.items():
        readers |= dict.fromkeys(needed_for(tree.columns, formulas)[1], reader)
    for source, reader in readers.items():
        if is_protected(source, levels.get(source, ())):
            finding = f"column {quoted(source)} looks like a protected attribute. {reader} names it."
            yield Notice(
                "protected-attribute", finding, source, "Fair-lending law can forbid that. Change the formula."
            )


def with_sources(
    schema: Schema,
    names: Sequence[str],
    trees: Iterable[Node],
    formulas: Sequence[Formula],
    types: Mapping[str, ColumnType],
) -> tuple[Schema, list[Formula]]:
    """The schema cut down to these predictors, and the formulas that they and the rules' `trees` need.

    The schema's sources become the other raw columns that those read.
    """
    needed, raw = needed_for([*names, *(name for tree in trees for name in tree.columns)], formulas)
    predictors = [column for column in schema.predictors if column.name in names]
    sources = [types[name] for name in raw if name not in names]
    return schema.model_copy(update={"predictors": predictors, "sources": sources}), needed
