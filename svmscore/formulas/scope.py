"""The columns that a formula may name: a file's own, and those derived from them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, quoted, suggestion
from svmscore.formulas.strategy_checks import require_new_names, require_possible_limits, require_possible_outputs
from svmscore.formulas.tree import GRADE, OUTPUTS, Formula, Node, Rule, Strategy
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.codebook import Codebook
from svmscore.reading.columns.dates import REAL_DATES, looks_like_dates
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.spelling import level_key, level_name
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.names import find_column, named

if TYPE_CHECKING:  # sqlglot is slow to import, and a saved model does not need it
    from svmscore.formulas.syntax import Sql, WrittenFormula
    from svmscore.formulas.translation import Translation

TypeOf = Callable[[str, str | None], ColumnType]  # from a raw column, and the kind that a formula expects of it
MAX_FORMULAS, MAX_CHAIN = 500, 20


class Scope:
    """Turns formulas' texts into trees, settling which column each name means and what its type is."""

    def __init__(
        self,
        settings: Settings,
        columns: Sequence[str],
        type_of: TypeOf,
        outcomes: Collection[str],
        saved: Sequence[Formula] = (),
    ) -> None:
        """No formula may name the `outcomes`. `saved` formulas stand for their texts in the settings."""
        self._settings = settings
        self._columns = list(columns)
        self._type_of = type_of
        self._outcomes = outcomes
        self._open: list[str] = []
        self.formulas = {formula.name: formula for formula in saved}  # each after those that it uses
        self.types: dict[str, ColumnType] = {}  # of the raw columns named so far

    def derive_all(self) -> list[Formula]:
        """The formulas of all the derived columns, each after those that it uses."""
        derive = self._settings.data.derive
        if len(derive) > MAX_FORMULAS:
            raise InputError(f"data.derive has {len(derive):,} formulas, over the limit of {MAX_FORMULAS}.")
        for name in derive:
            if find_column(name, [*self._columns, *(other for other in derive if other != name)]):
                raise InputError(f"data.derive.{name}: there is already a column of that name.\nChoose another name.")
            self._formula(name)
        return list(self.formulas.values())

    def strategy(self, taken: Iterable[str] = ()) -> Strategy:
        """The policy's rules and offers, as checked trees.

        `taken` are other columns' names, which no formula may use but no offer may have.
        """
        policy = self._settings.policy
        require_possible_limits(self._settings)
        rules = []
        for position, given in enumerate(policy.rules, 1):
            tree = self.condition(f"policy.rules, rule {position} ({given.code})", given.when, is_policy=True)
            rules.append(Rule(when=given.when, tree=tree, then=given.then, code=given.code, text=given.text))
        require_new_names(policy.offers, [*self._columns, *self._settings.data.derive, *taken])
        strategy = Strategy(rules, list(map(self._offer, policy.offers)))
        for reader, tree in strategy.trees.items():
            require_possible_outputs(reader, tree, self._settings)
        return strategy

    def _offer(self, name: str) -> Formula:
        from svmscore.formulas.syntax import WrittenFormula
        from svmscore.formulas.translation import as_number

        written = WrittenFormula(f"policy.offers.{name}", self._settings.policy.offers[name])
        translation = self._translation(written, is_policy=True)
        parsed = written.parsed()
        value = translation.value(parsed)
        if value.kind in ("date", "category", "null"):
            remedy = "Work out a number, or give strings from a CASE."
            raise written.error("an offer can't be a date, a copy of a category or always blank", remedy)
        tree = as_number(value.node) if value.kind == "condition" else value.node
        spelling = {level_key(level_name(sql.name)): sql.name.strip() for sql in parsed.walk() if sql.is_string}
        levels = []
        if value.kind == "string":
            levels = [spelling.get(level_key(level), level) for level in translation.levels]
        return Formula(name=name, text=written.text, tree=tree, levels=levels)

    def condition(self, key: str, text: str, is_policy: bool = False) -> Node:
        """A condition's tree. Errors name the setting by `key`. Only a policy's may use the model's outputs."""
        from svmscore.formulas.syntax import WrittenFormula

        written = WrittenFormula(key, text)
        return self._translation(written, is_policy).of_kind(written.parsed(), "condition")

    def _formula(self, name: str) -> Formula:
        from svmscore.formulas.syntax import WrittenFormula
        from svmscore.formulas.translation import as_number

        if name in self.formulas:
            return self.formulas[name]
        written = WrittenFormula(f"data.derive.{name}", self._settings.data.derive[name])
        if name in self._open:
            cycle = " uses ".join([*self._open[self._open.index(name) :], name])
            raise written.error(f"it is in a cycle: {cycle}", "Derive each column from earlier ones.")
        if len(self._open) >= MAX_CHAIN:
            raise written.error(f"it ends a chain of over {MAX_CHAIN} formulas", "List each after those that it uses.")
        self._open.append(name)
        translation = self._translation(written)
        value = translation.value(written.parsed())
        self._open.pop()
        if value.kind in ("date", "category", "null") or not value.node.columns:
            remedy = "Work out a number from the columns, or give strings from a CASE."
            raise written.error("a derived column can't be a date, a copy of a category or a constant", remedy)
        tree = as_number(value.node) if value.kind == "condition" else value.node
        levels = translation.levels if value.kind == "string" else []
        self.formulas[name] = Formula(name=name, text=written.text, tree=tree, levels=levels)
        return self.formulas[name]

    def _output(self, written: "WrittenFormula", sql: "Sql") -> str:
        name = f"model.{sql.name.lower()}"
        if name not in OUTPUTS:
            raise written.error(f"the model has no output {quoted(sql.name)}", suggestion(name, OUTPUTS), sql)
        if name == GRADE and not self._settings.groups.scale:
            raise written.error("this model has no grades", "Use model.group, or name them in groups.scale.", sql)
        return name

    def _translation(self, written: "WrittenFormula", is_policy: bool = False) -> "Translation":
        from svmscore.formulas.translation import Translation, Value

        def column(sql: "Sql", expected: str | None) -> Value:
            if sql.table and not is_policy:
                remedy = "Only policy.rules and policy.offers can use the model's outputs."
                raise written.error(f"{sql.sql()} is not known before a row is scored", remedy, sql)
            if sql.table:
                output = self._output(written, sql)
                return Value("category" if output == GRADE else "number", Node(op="column", column=output))
            derived = [*self.formulas, *self._settings.data.derive]
            known = list(dict.fromkeys([*self._columns, *derived]))
            name = find_column(sql.name, known)
            if name is None:
                remedy = suggestion(sql.name, known) + (" A string goes in single quotes." if sql.this.quoted else "")
                if is_policy and f"model.{sql.name.lower()}" in OUTPUTS:
                    remedy = f"For the model's, write model.{sql.name.lower()}."
                if find_column(sql.name, list(self._settings.policy.offers)):
                    remedy = "A formula can't use an offer. Repeat the offer's own formula here."
                raise written.error(f"there is no column {quoted(sql.name)}", remedy, sql)
            if name in OUTPUTS:
                raise written.error(f"column {quoted(name)} has the name of a model's output", "Rename it.", sql)
            if name in self._outcomes:
                remedy = "It is not known when a loan is decided. Use other columns."
                raise written.error(f"{quoted(name)} is the outcome, or makes it, so it can't be a source", remedy, sql)
            if name in derived:
                return Value("category" if self._formula(name).levels else "number", Node(op="column", column=name))
            if name not in self.types:
                self.types[name] = self._type_of(name, expected)
            column_type = self.types[name]
            codes = special_codes(self._settings.data, name) if column_type.kind == "number" else []
            return Value(column_type.kind, Node(op="column", column=name, numbers=codes), column_type.labels)

        return Translation(written, column)


def cell_types(inference: Inference, known: Mapping[str, ColumnType], categorical: Sequence[str]) -> TypeOf:
    """A function that gives a raw column's type: the `known` one, or else from the cells, as a predictor's would be."""

    def type_of(name: str, expected: str | None) -> ColumnType:
        if known_type := named(name, known):
            return known_type.model_copy(update={"name": name})
        labels = Codebook.of(inference.table.source).labels.get(name, {})
        if find_column(name, categorical):
            return ColumnType(name=name, kind="category", labels=labels)
        inferred = inference.number_or_category(name)
        values = inferred.values
        if isinstance(values, Levels):
            is_date = looks_like_dates(values.names)
        elif np.isnan(values).all():
            return unseen_type(name, "number" if expected in (None, "null") else str(expected))
        else:  # such as 20240131
            is_date = expected == "date" and not ((values != 0) & (values < 190001)).any()
        if is_date:
            return inference.date(name)
        return inferred.type.model_copy(update={"labels": labels})

    return type_of


def unseen_type(name: str, kind: str) -> ColumnType:
    """The type of a column of which no value has been seen."""
    return ColumnType.model_validate({"name": name, "kind": kind, "real_dates": REAL_DATES if kind == "date" else None})
