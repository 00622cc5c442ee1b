"""A training file's formulas and rules, with the raw columns that they read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from svmscore.columns.cells import matching_level
from svmscore.columns.inference import Inference, Inferred
from svmscore.columns.schema import ColumnReader, ColumnType, Schema
from svmscore.columns.values import Columns, Levels
from svmscore.config.schema import Settings
from svmscore.errors import InputError, quoted, suggestion
from svmscore.files.names import find_column
from svmscore.formulas.evaluation import derived
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import Formula, Node, Rule, needed_for
from svmscore.notices import Notice


@dataclass(frozen=True)
class Derivation:
    formulas: list[Formula]
    rules: list[Rule]
    types: dict[str, ColumnType]
    sources: Columns

    @classmethod
    def of(cls, inference: Inference, settings: Settings, target: str) -> "Derivation":
        table = inference.table
        categorical = [*settings.data.categorical, *settings.features.order]
        scope = Scope(settings, table.source.columns, cell_types(inference, {}, categorical), target)
        formulas = scope.derive_all()
        rules = scope.rules()
        inference.require_no_stray_words(target, settings.data.categorical)
        reader = ColumnReader(list(scope.types.values()), table.source.separator, table.source, settings.data)
        return cls(formulas, rules, scope.types, reader.apply_strictly(table.rows).columns)

    def predictors(self, settings: Settings) -> tuple[dict[str, Inferred], dict[str, str]]:
        """The derived columns that are offered to the fit; and why any other is not."""
        data = settings.data
        columns = derived(self.formulas, self.sources)
        listed_too = [each.name for each in self.formulas if find_column(each.name, data.columns or [])]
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
            elif listed_too and name not in listed_too:
                left_out[name] = "not in data.columns"
            else:
                offered[name] = Inferred(
                    ColumnType.model_validate({"name": name, "kind": kind, "derived": True}), columns[name]
                )
        return offered, left_out


def unknown_level_notes(trees: Iterable[Node], columns: Columns) -> Iterator[Notice]:
    """A misspelt string would make a formula or a rule silently false."""
    for node in (each for tree in trees for each in tree.walk()):
        if node.op == "is_level" and isinstance(values := columns.get(node.column), Levels):
            for level in node.levels:
                if not matching_level(level, values.names):
                    message = (
                        f"a formula or rule looks for {quoted(level)} in {quoted(node.column)}, but no row has it."
                    )
                    yield Notice("unknown-level", f"{message} {suggestion(level, values.names)}", node.column)


def with_sources(
    schema: Schema,
    names: Sequence[str],
    trees: Iterable[Node],
    formulas: Sequence[Formula],
    types: Mapping[str, ColumnType],
) -> tuple[Schema, list[Formula]]:
    """With only these predictors, and just the sources and formulas that they and the rules' `trees` need."""
    needed, raw = needed_for([*names, *(name for tree in trees for name in tree.columns)], formulas)
    predictors = [each for each in schema.predictors if each.name in names]
    sources = [types[name] for name in raw if name not in names]
    return schema.model_copy(update={"predictors": predictors, "sources": sources}), needed
