"""The scoring function as Python source. Users' text enters it only as literals, written by `repr`."""

import ast
import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from types import ModuleType

from svmscore.export.python import runtime
from svmscore.export.spellings import meanings
from svmscore.formulas import expressions as ex
from svmscore.reading.columns import date_text, spelling
from svmscore.reading.files.mixed import numeric_codes
from svmscore.reading.files.names import loose

_WIDTH = 100
_HEAD = '''"""An svmscore model. `score(row)` takes one borrower, by column name, and gives the scored row.

None is a blank. A value that can't be scored raises a ValueError that names its column.
It needs Python 3.10 or later, and only the standard library.
"""

import datetime
import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any
'''


def to_python(program: ex.Program, kept: Sequence[str]) -> str:
    """The source of a Python file whose `score(row)` runs the program, and copies the `kept` columns through."""
    writer = _Writer()
    body = [
        f"{source.name} = COLUMNS[{place}].read(row)  # {source.column!a}"
        for place, source in enumerate(program.inputs)
    ]
    refusal = '    raise ValueError(f"every column of the model is blank: {[column.name for column in COLUMNS]}")'
    if not program.is_blank:
        body += [
            f"if {_joined([f'{source.name} is None' for source in program.inputs if source.decisive], 'and')}:",
            refusal,
        ]
    for stage, values in program.stages:
        body += ["", f"# {stage}", *(f"{name} = {writer.value(value, name)}" for name, value in values.items())]
        for name in filter(ex.SCORE.fullmatch, values):
            body += [f"if not math.isfinite({name}):", "    raise too_large(COLUMNS, row)"]
    if program.is_blank:
        body += [f"if {writer.condition(program.is_blank)}:", refusal]
    outputs = [f"{name!r}: {writer.value(value, name)}" for name, value in program.outputs.items()]
    copied = ["**{name: row[name] for name in COPIED if name in row}"] if kept else []
    body += ["", f"return {_listed([*copied, *outputs], '{}')}"]
    constants = [
        f"MODEL_ID = {program.model_id!r}",
        *([f"COPIED = {list(kept)!r}"] if kept else []),
        f"COLUMNS: list[Category | Number | Date] = {_listed(list(map(_column, program.inputs)), '[]')}",
        *(f"{name}{table}" for name, table in writer.tables.items()),
    ]
    function = "def score(row: Mapping[str, object]) -> dict[str, Any]:\n" + _indented("\n".join(body))
    helpers = [_definitions(spelling), _definitions(date_text), inspect.getsource(loose).strip(), _definitions(runtime)]
    return "\n\n\n".join([_HEAD.rstrip(), *helpers, "\n".join(constants), function]) + "\n"


def _definitions(module: ModuleType) -> str:
    """All of a module's source that follows its imports."""
    source = inspect.getsource(module)
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return "\n".join(source.split("\n")[imports[-1].end_lineno :]).strip()


def _column(source: ex.Input) -> str:
    """The source that builds the runtime's reader for one input."""
    arguments = [
        repr(source.column),
        _listed([f"{word!r}: {meaning!r}" for word, meaning in meanings(source).items()], "{}"),
    ]
    if source.slots is not None:
        return "Category" + _listed([*arguments, str(source.unseen)])
    if source.date:
        return "Date" + _listed([*arguments, repr(source.date)])
    options = {
        "blank_codes": sorted(numeric_codes(source.markers)),
        "decimal": source.decimal,
        "percent": source.percent,
        "recoded": bool(source.recode),
    }
    return "Number" + _listed([*arguments, *(f"{name}={value!r}" for name, value in options.items() if value)])


@dataclass
class _Writer:
    """Turns expressions into Python source, and collects the tables that they look values up in."""

    tables: dict[str, str] = field(default_factory=dict)  # by name, the rest of the line that defines each

    def value(self, node: ex.Expression, name: str) -> str:
        """An expression as Python source. Any table that it needs is named after `name`."""

        def operand(part: ex.Expression) -> str:
            text = self.value(part, name)
            return f"({text})" if isinstance(part, ex.Sum | ex.Case) and not text.startswith(("(\n", "sum(")) else text

        match node:
            case str():
                return repr(node)
            case int() | float():
                return repr(node if isinstance(node, int) else float(node))
            case ex.Ref(target):
                return target
            case ex.Sum(terms):
                parts = list(map(operand, terms))
                return _joined(parts, "+") if len(parts) < 200 else f"sum({_listed(parts, '[]')})"
            case ex.Product(left, right):
                return f"{operand(left)} * {operand(right)}"
            case ex.Quotient(left, right):
                return f"({operand(left)}) / {operand(right)}"
            case ex.Floor(value):
                return f"float(math.floor({self.value(value, name)}))"
            case ex.Ln(value):
                return f"math.log({value.name})"
            case ex.Exp(value):
                return f"math.exp({value.name})"
            case ex.Power(base, exponent):
                return f"math.pow({base.name}, {exponent.name})"
            case ex.Blank():
                return "None"
            case ex.Interpolate(value, knots, heights):
                lists = [_listed([repr(float(number)) for number in part], "[]") for part in (knots, heights)]
                curve = _listed(lists)
                return f"interpolate({value.name}, {self._table(name, f' = {curve}')})"
            case ex.Lookup(position, entries, otherwise):
                table = _listed([f"{place}: {self.value(entry, name)}" for place, entry in enumerate(entries, 1)], "{}")
                kind = "str" if isinstance(otherwise, str) else "float"
                return f"{self._table(name, f': dict[float, {kind}] = {table}')}.get({position.name}, {otherwise!r})"
            case ex.Clamp(value, low, high):
                return f"min(max({self.value(value, name)}, {float(low)!r}), {float(high)!r})"
            case ex.Greatest(values):
                if len(values) == 1:
                    return f"({self.value(values[0], name)})"
                return "max" + _listed([self.value(part, name) for part in values])
            case ex.Logistic(log_odds):
                return f"logistic({self.value(log_odds, name)})"
            case ex.Logit(pd):
                return f"math.log({pd.name} / (1 - {pd.name}))"
            case ex.Joined(texts):
                parts = [f"{text!r} if {self.condition(when)} else ''" for when, text in texts]
                return f"';'.join(filter(None, {_listed(parts, '[]')}))"
            case ex.Case(branches, otherwise):
                parts = [f"{operand(then)} if {self.condition(when)}" for when, then in branches]
                return _joined([*parts, operand(otherwise)], "else")

    def condition(self, node: ex.Condition) -> str:
        match node:
            case ex.IsBlank(value):
                return f"{value.name} is None"
            case ex.Among(value, [choice]):
                return f"{value.name} == {self.value(choice, '')}"
            case ex.Among(value, choices):
                return f"{value.name} in {tuple(map(float, choices))!r}"
            case ex.Compare(left, operator, right):
                sides = (
                    f"({self.value(side, '')})" if isinstance(side, ex.Case) else self.value(side, "")
                    for side in (left, right)
                )
                return f" {operator} ".join(sides)
            case ex.AnyOf(conditions) | ex.AllOf(conditions):
                return f"({(' or ' if isinstance(node, ex.AnyOf) else ' and ').join(map(self.condition, conditions))})"

    def _table(self, name: str, definition: str) -> str:
        """Keep a table's definition for the top of the file, and return the name that it was given."""
        table = f"{name.upper()}_TABLE"
        if table in self.tables:
            table += f"_{len(self.tables) + 1}"
        self.tables[table] = definition
        return table


def _indented(text: str) -> str:
    return "\n".join(line and f"    {line}" for line in text.split("\n"))


def _joined(parts: Sequence[str], operator: str) -> str:
    """The parts with an operator between them: on one line if they fit, and otherwise one to a line."""
    line = f" {operator} ".join(parts)
    return line if len(line) <= _WIDTH else "(\n" + _indented(f"\n{operator} ".join(parts)) + "\n)"


def _listed(items: Iterable[str], brackets: str = "()") -> str:
    """The items in brackets, with commas: on one line if they fit, and otherwise as many to a line as do."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > _WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    if len(lines) == 1:
        return brackets[0] + lines[0].removesuffix(", ") + brackets[1]
    return f"{brackets[0]}\n" + _indented("\n".join(map(str.rstrip, lines))) + f"\n{brackets[1]}"
