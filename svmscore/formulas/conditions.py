"""Conditions, worked out on a file's cells a batch at a time."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError
from svmscore.formulas.evaluation import derived
from svmscore.formulas.scope import Scope
from svmscore.formulas.tree import Node, needed_for
from svmscore.reading.columns.schema import ColumnReader, ColumnType, TypedBatch
from svmscore.reading.columns.values import Columns
from svmscore.reading.files.batch import Batch, Source
from svmscore.reading.files.names import find_column, named


class ConditionReader:
    """Reads from each batch the columns that some conditions need, and works out the derived ones."""

    def __init__(
        self, source: Source, reading: Reading, scope: Scope, names: Iterable[str], known: Mapping[str, ColumnType]
    ) -> None:
        """`names` are the columns to give, raw or derived. `known` types stand for those that the scope never met."""
        self._formulas, raw = needed_for(names, list(scope.formulas.values()))
        self.types = [scope.types.get(name) or known[name] for name in raw]
        self._reader = ColumnReader(self.types, source.separator, source, reading)
        self.dates = [column.replaced(real_dates=None) for column in self.types if column.real_dates]
        self._literal_reader = ColumnReader(self.dates, source.separator, source, reading)

    def typed(self, batch: Batch) -> TypedBatch:
        """Read a batch's columns. Rows that can't be read are listed in the result, and do not stop the run."""
        typed = self._reader.apply(batch)
        return replace(typed, columns=derived(self._formulas, typed.columns))

    def strictly(self, batch: Batch) -> Columns:
        """Read a batch's columns, and stop at a row that can't be read."""
        return derived(self._formulas, self._reader.apply_strictly(batch).columns)

    def with_placeholders(self, batch: Batch, typed: TypedBatch) -> Columns:
        """The `typed` columns again, but with a date such as 9999-12-31 taken as it is written, and not as a blank."""
        return derived(self._formulas, typed.columns | self._literal_reader.apply(batch).columns)


def implied_kinds(texts: Mapping[str, str], known: Mapping[str, ColumnType]) -> dict[str, str]:
    """The kind that these formulas, by key, take each column for, other than the `known` columns.

    One that they only test for a blank is `null`.
    """
    from svmscore.formulas.syntax import Sql, WrittenFormula
    from svmscore.formulas.translation import Kind, Translation, Value

    shown: dict[str, str] = {}

    def column(sql: Sql, expected: Kind | None) -> Value:
        node = Node(op="column", column=sql.name)
        if sql.table:
            return Value("category" if expected == "category" else "number", node)
        if known_type := named(sql.name, known):
            return Value(known_type.kind, node)
        name = find_column(sql.name, list(shown)) or sql.name
        kind = expected if expected in ("date", "category", "null") else "number"
        if shown.get(name, "null") == "null" or kind in ("date", "category"):
            shown[name] = kind
        return Value("number" if kind == "null" else kind, node)

    for key, text in texts.items():
        written = WrittenFormula(key, text)
        with suppress(InputError):  # a fault is reported once the types are settled
            Translation(written, column).value(written.parsed())
    return shown
