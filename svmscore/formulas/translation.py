"""One parsed expression as a typed tree. Whatever is not listed here is refused."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from sqlglot import exp

from svmscore.core.errors import InputError, quoted, suggestion
from svmscore.formulas.syntax import Sql, WrittenFormula
from svmscore.formulas.tree import ARITHMETIC, LARGEST, SMALLEST, UNKNOWN, Node, Operator
from svmscore.reading.columns.cells import code_number, matching_level
from svmscore.reading.columns.date_text import packed_date
from svmscore.reading.columns.dates import REAL_DATES
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.files.mixed import numeric_codes

Kind = Literal["number", "date", "category", "string", "condition", "null"]
MAX_PARTS = 5000
MOST_DECIMALS = 12
FUNCTIONS = ("COALESCE", "ABS", "LEAST", "GREATEST", "POWER", "LN", "EXP", "ROUND", "days_between", "months_between")
NULL = Node(op="null")
_OPERATORS: dict[type, Operator] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Ln: "ln",
    exp.Exp: "exp",
    exp.Coalesce: "coalesce",
    exp.Least: "least",
    exp.Greatest: "greatest",
}
_WORDS = {"category": "text", "string": "text", "condition": "a condition", "number": "a number", "date": "a date"}


@dataclass(frozen=True)
class Value:
    """A translated part of a formula, with its kind.

    A category is a column of text. A string is written in the formula, or chosen by a CASE.
    """

    kind: Kind
    node: Node
    labels: Mapping[str, str] = field(default_factory=dict)  # a category's, by code


class Translation:
    """Turns one parsed formula into a tree of `Node`s, and gathers the strings that it can give in `levels`."""

    def __init__(self, written: WrittenFormula, column: Callable[[Sql, Kind | None], Value]) -> None:
        """`column` gives the value of a column that the formula names.

        It is told what the formula expects of the column, where that is plain; `null` if any kind will do.
        """
        self._written = written
        self._column = column
        self._parts = 0
        self.levels: list[str] = []

    def of_kind(self, sql: Sql, kind: Kind) -> Node:
        """Translate an expression that must be of this kind, or NULL."""
        value = self.value(sql, kind)
        if value.kind == "null":
            return _number(UNKNOWN) if kind == "condition" else NULL
        if value.kind != kind:
            remedies = {
                "condition": "Compare it with something, as in age < 18.",
                "date": "Use a column of dates, or write DATE '2024-07-01'.",
                "number": "Use CASE to turn text or a condition into a number, and days_between for dates.",
            }
            cause = f"{quoted(sql.sql())} is {_WORDS[value.kind]}, where {_WORDS[kind]} is needed"
            raise self._written.error(cause, remedies[kind], sql)
        return value.node

    def value(self, sql: Sql, expected: Kind | None = None) -> Value:
        """Translate an expression of any kind. `expected` settles what is ambiguous, such as a string for a date."""
        self._count(1)
        match sql:
            case exp.Paren():
                return self.value(sql.this, expected)
            case exp.Column() if (
                sql.table.lower() in ("", "model") and not sql.db and isinstance(sql.this, exp.Identifier)
            ):
                return self._column(sql, expected)
            case exp.Null():
                return Value("null", NULL)
            case exp.Boolean():
                return Value("number" if expected == "number" else "condition", _number(float(sql.this)))
            case exp.Cast() if sql.to.is_type("date") and sql.this.is_string:
                return self._date(sql.this)
            case exp.Literal() if sql.is_string:
                return self._date(sql) if expected == "date" else Value("string", _number(self._place(sql.name)))
            case exp.Literal() | exp.Neg() if (number := _written_number(sql)) is not None:
                if not abs(number) <= LARGEST:
                    raise self._written.error(f"a number is over the limit of {LARGEST:g}", "Rescale it.", sql)
                return Value("number", _number(number if abs(number) >= SMALLEST else 0.0))
            case exp.Neg():
                return Value("number", Node(op="-", args=[_number(0.0), self._operand(sql.this)]))
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div():
                operands = [self._operand(sql.this), self._operand(sql.expression)]
                return Value("number", Node(op=_OPERATORS[type(sql)], args=operands))
            case exp.Abs():
                return Value("number", Node(op="abs", args=[self.of_kind(sql.this, "number")]))
            case exp.Ln() | exp.Exp():
                return Value("number", Node(op=_OPERATORS[type(sql)], args=[self._operand(sql.this)]))
            case exp.Pow():
                return Value("number", Node(op="power", args=[self._operand(sql.this), self._operand(sql.expression)]))
            case exp.Round() if not sql.args.get("truncate"):
                return Value("number", Node(op="round", args=[self._operand(sql.this)], numbers=[self._decimals(sql)]))
            case exp.Coalesce() | exp.Least() | exp.Greatest():
                kind, nodes = self._alike([sql.this, *sql.expressions], expected)
                return Value(kind, Node(op=_OPERATORS[type(sql)], args=nodes))
            case exp.MonthsBetween() if not sql.args.get("roundoff"):
                return self._between_dates("months_between", [sql.this, sql.expression], sql)
            case exp.Anonymous() if sql.name.lower() == "days_between":
                return self._between_dates("days_between", sql.expressions, sql)
            case exp.Case():
                return self._case(sql, expected)
        return Value("condition", self._condition(sql))

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise self._written.error(f"it has over {MAX_PARTS:,} parts", "Split it into derived columns.")

    def _require_no_null(self, compared: list[Sql]) -> None:
        for side in compared:
            if isinstance(side.unnest(), exp.Null):
                raise self._written.error("a comparison with NULL is never true", "Write IS NULL, or IS NOT NULL.")

    def _condition(self, sql: Sql) -> Node:
        match sql:
            case exp.And() | exp.Or():
                parts = [self.of_kind(part, "condition") for part in sql.flatten(unnest=False)]
                return Node(op="and" if isinstance(sql, exp.And) else "or", args=parts)
            case exp.Not():
                return Node(op="not", args=[self.of_kind(sql.this, "condition")])
            case exp.EQ():
                return self._among(sql.this, [sql.expression])
            case exp.NEQ():
                return Node(op="not", args=[self._among(sql.this, [sql.expression])])
            case exp.In() if sql.expressions:
                return self._among(sql.this, sql.expressions)
            case exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                self._require_no_null([sql.this, sql.expression])
                return Node(op=_OPERATORS[type(sql)], args=self._alike([sql.this, sql.expression])[1])
            case exp.Between() if not sql.args.get("symmetric"):
                self._require_no_null([sql.this, sql.args["low"], sql.args["high"]])
                ends = ([sql.args["low"], sql.this], [sql.this, sql.args["high"]])
                return Node(op="and", args=[Node(op="<=", args=self._alike(pair)[1]) for pair in ends])
            case exp.Is() if isinstance(sql.expression, exp.Null):
                is_null = self._is_null(self.value(sql.this, "null"))
                return Node(op="not", args=[is_null]) if sql.args.get("negate") else is_null
        raise self._refusal(sql)

    def _refusal(self, sql: Sql) -> InputError:
        if isinstance(sql, exp.Func):
            name = sql.name if isinstance(sql, exp.Anonymous) else sql.sql_name()
            return self._written.error(f"{quoted(name)} is not a function here", suggestion(name, FUNCTIONS), sql)
        if isinstance(sql, exp.Alias | exp.Column):
            remedy = "Put a column name that has spaces or punctuation in double quotes."
            return self._written.error("two names stand together, with no operator between them", remedy, sql)
        remedy = (
            f"A formula has + - * /, comparisons, BETWEEN, IN, IS NULL, AND, OR, NOT, CASE, {', '.join(FUNCTIONS)}."
        )
        return self._written.error(f"{quoted(sql.sql())} is not allowed", remedy, sql)

    def _place(self, text: str) -> float:
        """A string's place among the formula's levels, from 1. A new one is added."""
        if not level_name(text):
            raise self._written.error("an empty string is a blank", "Write NULL, or IS NULL.")
        level = matching_level(level_name(text), self.levels) or level_name(text)
        if level not in self.levels:
            self.levels.append(level)
        return self.levels.index(level) + 1.0

    def _date(self, literal: Sql) -> Value:
        try:
            day = datetime.date.fromisoformat(literal.name.strip())
        except ValueError:
            remedy = "Write it as DATE '2024-07-01'."
            raise self._written.error(f"{quoted(literal.name)} is not a date", remedy, literal) from None
        return Value("date", _number(packed_date(day)))

    def _operand(self, sql: Sql) -> Node:
        """Translate a number that goes into arithmetic, bounded so that the arithmetic can't overflow."""
        node = self.of_kind(sql, "number")
        return node if node.op in (*ARITHMETIC, "number", "null") else Node(op="bounded", args=[node])

    def _decimals(self, call: Sql) -> float:
        given = call.args.get("decimals")
        decimals = 0.0 if given is None else _written_number(given)
        if decimals is None or abs(decimals) > MOST_DECIMALS or decimals % 1:
            cause = f"the decimals of ROUND must be a whole number from -{MOST_DECIMALS} to {MOST_DECIMALS}"
            raise self._written.error(cause, "For cents write ROUND(x, 2), and for hundreds ROUND(x, -2).", given)
        return decimals

    def _between_dates(self, op: Operator, dates: list[Sql], sql: Sql) -> Value:
        if len(dates) != 2:
            raise self._written.error(f"{op} takes two dates", f"Write {op}(later, earlier).", sql)
        return Value("number", Node(op=op, args=[self.of_kind(date, "date") for date in dates]))

    def _alike(self, parts: list[Sql], expected: Kind | None = None) -> tuple[Kind, list[Node]]:
        """Translate parts that must be all numbers, or all dates. Returns that kind, and their nodes."""
        if any(isinstance(part, exp.Cast) or part.is_string for part in parts):
            expected = "date"
        values = {place: self.value(part, expected) for place, part in enumerate(parts) if not part.is_string}
        kind: Kind = "date" if any(value.kind == "date" for value in values.values()) else "number"
        nodes = []
        for place, part in enumerate(parts):
            if place in values and values[place].kind == kind:
                nodes.append(values[place].node)
            else:
                nodes.append(self.of_kind(part, kind))
        return kind, nodes

    def _among(self, subject: Sql, choices: list[Sql]) -> Node:
        """Translate `=` or `IN`: whether the subject is one of the choices."""
        self._require_no_null([subject, *choices])
        if _written_text(subject) is not None and len(choices) == 1:
            subject, choices = choices[0], [subject]
        texts = [text for choice in choices if (text := _written_text(choice)) is not None]
        if isinstance(choices[0], exp.Cast):
            value = self.value(subject, "date")
        elif any(choice.is_string or isinstance(choice, exp.Boolean) for choice in choices):
            value = self.value(subject, "category")
        else:
            value = self.value(subject, None)
        if value.kind in ("category", "string"):
            if len(texts) < len(choices):
                cause = f"{quoted(subject.sql())} is text, which can be compared only with written strings"
                raise self._written.error(cause, "Write them in single quotes, as in home = 'rent'.", subject)
            if value.kind == "string":
                return Node(op="in", args=[value.node], numbers=list(map(self._place, texts)))
            levels = [value.labels.get(level, level) for level in map(level_name, texts)]
            return Node(op="is_level", column=value.node.column, levels=levels)
        numbers = list(map(code_number, texts))
        if value.kind == "number" and len(texts) == len(choices) and np.isfinite(numbers).all():
            node = value.node
            if node.op == "column" and set(numbers) & set(node.numbers):  # against a declared code, codes are seen
                node = Node(op="column", column=node.column)
            return Node(op="in", args=[node], numbers=numbers)
        return Node(op="or", args=[self._equal(subject, choice) for choice in choices])

    def _equal(self, subject: Sql, choice: Sql) -> Node:
        kind, nodes = self._alike([subject, choice])
        written = [node.numbers[0] for node in nodes if node.op == "number"]
        if kind == "date" and any(not REAL_DATES[0] <= date <= REAL_DATES[1] for date in written):
            cause = 'that date stands for "never", so a column holds it as a blank'
            raise self._written.error(cause, "Write IS NULL, or IS NOT NULL.", choice)
        return Node(op="=", args=nodes)

    def _is_null(self, value: Value) -> Node:
        if value.kind == "category":
            return Node(op="is_blank", column=value.node.column)
        if value.kind != "condition":
            return Node(op="is_null", args=[value.node])
        self._count(sum(1 for _ in value.node.walk()))  # it is written out twice
        return Node(op="is_null", args=[as_number(value.node)])

    def _case(self, sql: Sql, expected: Kind | None) -> Value:
        branches = sql.args["ifs"]
        otherwise = sql.args.get("default") or exp.Null()
        results = [*(branch.args["true"] for branch in branches), otherwise]
        values = [self.value(result, expected) for result in results]
        kinds = {value.kind for value in values} - {"null"}
        if len(kinds) > 1 or kinds & {"category", "condition"}:
            remedy = "Give all numbers, or all written strings. To group a column's levels, use features.merge."
            raise self._written.error("the results of this CASE are not all numbers, or all strings", remedy, sql)
        args = []
        for branch, value in zip(branches, values, strict=False):
            when = self._among(sql.this, [branch.this]) if sql.this else self.of_kind(branch.this, "condition")
            args += [when, value.node]
        return Value(kinds.pop() if kinds else "null", Node(op="case", args=[*args, values[-1].node]))


def as_number(condition: Node) -> Node:
    """A condition as a number: 1 if it is true, 0 if it is false, and otherwise a blank."""
    return Node(op="case", args=[condition, _number(1.0), Node(op="not", args=[condition]), _number(0.0), NULL])


def _number(value: float) -> Node:
    return Node(op="number", numbers=[value])


def _written_number(sql: Sql) -> float | None:
    if isinstance(sql, exp.Neg):
        number = _written_number(sql.this)
        return None if number is None else -number
    return next(iter(numeric_codes([sql.name])), np.inf) if isinstance(sql, exp.Literal) and sql.is_number else None


def _written_text(sql: Sql) -> str | None:
    """A string, number or truth value, as a cell would hold it."""
    if sql.is_string or isinstance(sql, exp.Boolean) or _written_number(sql) is not None:
        return sql.name if sql.is_string else sql.sql()
    return None
