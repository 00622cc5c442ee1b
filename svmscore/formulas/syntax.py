"""A formula's text as sqlglot reads it, and errors that point into that text."""

import itertools
import logging
import re
from dataclasses import dataclass
from typing import Any

from sqlglot import exp, parse
from sqlglot.errors import ParseError, SqlglotError

from svmscore.core.errors import InputError, quoted

Sql = Any  # a sqlglot expression; its base class has changed name between versions
MAX_CHARACTERS, MAX_DEPTH = 4000, 30
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_ALONE = r"(?<![\w.])"
_GROUPED = rf"{_ALONE}[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}}(?:\.\d+)?(?![\w.])"
_DATE = r"(?:19|20)\d\d([-/])\d\d?\1\d\d?|\d\d?([-/])\d\d?\2(?:19|20)\d\d|[0-3]\d/[0-3]\d/\d\d"
_BARE_DATE = rf"{_ALONE}(?:{_DATE})(?![\w.])"


@dataclass(frozen=True)
class WrittenFormula:
    """A formula as the user wrote it, and the setting that holds it."""

    key: str  # of the setting
    text: str

    def error(self, cause: str, remedy: str, at: Sql | int | None = None) -> InputError:
        """An error that quotes the formula. It points to `at`: a parsed part, or a character counted from 1."""
        if at is not None and not isinstance(at, int):
            starts = (part.meta["start"] + 1 for part in at.walk() if "start" in part.meta)
            at = min(starts, default=None)
        place = "in" if at is None else f"at character {at} of"
        return InputError(f"{self.key}, {place} {quoted(self.text, 100)}: {cause}.\n{remedy}")

    def parsed(self) -> Sql:
        """Parse the text as one expression. One that is too long, too deep or a likely slip is refused."""
        if len(self.text) > MAX_CHARACTERS:
            raise self.error(f"it is over the limit of {MAX_CHARACTERS:,} characters", "Split it into derived columns.")
        too_deep = self.error(f"it nests deeper than the limit of {MAX_DEPTH}", "Split it into derived columns.")
        open_brackets = itertools.accumulate({"(": 1, ")": -1}.get(character, 0) for character in self.text)
        if max(open_brackets, default=0) > MAX_DEPTH:
            raise too_deep
        self._require_no_slips()
        logging.getLogger("sqlglot").setLevel(logging.ERROR)
        try:
            statements = [statement for statement in parse(self.text) if statement]
        except RecursionError:
            raise too_deep from None
        except SqlglotError as error:
            first = error.errors[0] if isinstance(error, ParseError) and error.errors else {}
            near = f" near {quoted(first['highlight'])}" if first.get("highlight") else ""
            remedy = (
                "Check its brackets and commas. Strings go in single quotes, and odd column names in double quotes."
            )
            raise self.error(f"it is not a SQL expression{near}", remedy, first.get("col")) from None
        if len(statements) != 1:
            cause = "it has a second statement" if statements else "it is empty"
            raise self.error(cause, "Write one expression, such as loan / income.", self.text.find(";") + 1 or None)
        if query := statements[0].find(exp.Select, exp.Subquery):
            raise self.error("it holds a subquery", "A formula can use only its own row's columns.", query)
        if _depth(statements[0]) > MAX_DEPTH:
            raise too_deep
        return statements[0]

    def _require_no_slips(self) -> None:
        """Refuse slips such as `a--1`, a bare date and `250,000`. Each is sound SQL for what nobody means."""
        bare = _QUOTED.sub(lambda found: "_" * len(found[0]), self.text)
        bare = re.sub(r"(?s)/\*.*?\*/", lambda found: " " * len(found[0]), bare)
        if found := re.search(r"--(?:[^\s-]|\s*\(|\s*[\d.]+\s*(?:$|[-+*/<>=)]))", bare):
            raise self.error("-- starts a comment", "To subtract a negative number, write a - (-1).", found.start() + 1)
        bare = re.sub(r"--.*", lambda found: " " * len(found[0]), bare)
        if found := re.search(_BARE_DATE, bare):
            cause = f"{found[0]} is arithmetic, not a date"
            raise self.error(cause, "Write a date as DATE '2024-07-01'.", found.start() + 1)
        for found in re.finditer(_GROUPED, bare):
            is_list = re.search(r"\bIN\s*\([^\s()]*$", bare[: found.start()], re.IGNORECASE)
            is_plain_list = is_list and re.match(r"[^\s()]*\s*\)", bare[found.end() :]) and ",0" not in found[0]
            if not is_plain_list:  # as IN (100,200,300) is
                remedy = f"Write {found[0].replace(',', '')}; or for separate values, put a space after each comma."
                raise self.error(f"the comma in {found[0]} separates values", remedy, found.start() + 1)

    def joined_by_and(self) -> list[str]:
        """Split a condition at its ANDs, into the texts of the conditions that must all hold."""
        parts = []
        pending = [self.parsed()]
        while pending:
            part = pending.pop().unnest()
            if isinstance(part, exp.And):
                pending += [part.expression, part.this]
            else:
                parts.append(part.sql(comments=False))
        return [self.text.strip()] if len(parts) == 1 else parts

    def column_names(self) -> list[str]:
        """The columns that it names, as they are written, without the model's outputs."""
        return [column.name for column in self.parsed().find_all(exp.Column) if not column.table]


def _depth(tree: Sql) -> int:
    """How deeply a parsed formula nests. A run of ANDs, or of ORs, is one level."""
    deepest = 0
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        deepest = max(deepest, depth)
        for child in node.iter_expressions():
            in_run = isinstance(node, exp.And | exp.Or) and type(child) is type(node)
            pending.append((child, depth if in_run or isinstance(node, exp.Column | exp.If) else depth + 1))
    return deepest
