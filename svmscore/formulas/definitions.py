"""The definition of default that a file of outcomes carries: how it is written, and whether two mean the same."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from svmscore.core.errors import InputError
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.files.names import find_column, loose

if TYPE_CHECKING:  # sqlglot is slow to import, and equal texts do not need it
    from svmscore.formulas.syntax import Sql

_INDETERMINATE = "; indeterminate: "
_MIRRORED = {"lt": "gt", "lte": "gte"}
_UNORDERED = ("and", "or", "eq", "neq", "add", "mul")


def written_definition(default: str, indeterminate: str | None, derive: Mapping[str, str]) -> str:
    """A definition of default as one text, such as `dpd >= 90; indeterminate: dpd >= 60`.

    A derived column is written out, as its name says nothing.
    """
    return _INDETERMINATE.join(_written_out(text, derive) for text in filter(None, [default, indeterminate]))


def same_definition(first: str, second: str) -> bool:
    """Whether two definitions differ only in spelling: spaces, case, brackets, or the order of a list, AND or OR."""
    if first == second:
        return True
    try:
        return list(map(_plain_form, _conditions(first))) == list(map(_plain_form, _conditions(second)))
    except InputError:  # one was typed by hand, and is no formula
        return False


def columns_of(definition: str) -> list[str]:
    """The history's columns that a definition reads."""
    from sqlglot import exp

    try:
        return [column.name for sql in _conditions(definition) for column in sql.find_all(exp.Column)]
    except InputError:
        return []


def _parsed(text: str) -> "Sql":
    from svmscore.formulas.syntax import WrittenFormula

    return WrittenFormula("the definition of default", text).parsed()


def _conditions(definition: str) -> list["Sql"]:
    return list(map(_parsed, definition.split(_INDETERMINATE, 1)))


def _written_out(text: str, derive: Mapping[str, str]) -> str:
    from sqlglot import exp

    def replaced(sql: "Sql") -> "Sql":
        name = find_column(sql.name, list(derive)) if isinstance(sql, exp.Column) else None
        return exp.paren(_parsed(_written_out(derive[name], derive))) if name else sql

    parsed = _parsed(text)
    written = parsed.transform(replaced)
    is_as_typed = written == parsed and not re.search(r"--|/\*|[;\r\n]", text)
    return text.strip() if is_as_typed else written.sql(comments=False)


def _plain_form(sql: "Sql") -> str:
    """One text for all the spellings of a formula."""
    from sqlglot import exp

    sql = sql.unnest()
    if isinstance(sql, exp.Column):
        return f"column {loose(sql.name)!r}"
    if isinstance(sql, exp.Literal):
        return repr(level_name(sql.name)) if sql.is_string else repr(level_name(f"{float(sql.name):.15g}"))
    parts = list(map(_plain_form, sql.flatten() if isinstance(sql, exp.Connector) else sql.iter_expressions()))
    if sql.key in _MIRRORED:
        parts.reverse()
    if sql.key in _UNORDERED:
        parts.sort()
    if isinstance(sql, exp.In):
        parts[1:] = sorted(set(parts[1:]))
    return f"{_MIRRORED.get(sql.key, sql.key)}({', '.join(parts) or sql.sql().lower()})"
