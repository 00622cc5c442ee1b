"""The scoring function's expressions in SQL, giving the same floating-point numbers in every engine."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

from svmscore.formulas import expressions as ex

Sql = Any  # a sqlglot expression; its base class has changed name between versions
_CHUNK = 16
_COMPARISONS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}


def value_of(node: ex.Expression) -> Sql:
    """An expression in SQL."""
    match node:
        case str():
            return exp.Literal.string(node)
        case int():
            return exp.Literal.number(node)
        case float():
            return _number(node)
        case ex.Ref(name):
            return column(name)
        case ex.Sum(terms):
            return chunked(exp.Add, list(map(value_of, terms)))
        case ex.Product(left, right):
            return exp.Mul(this=_operand(value_of(left)), expression=_operand(value_of(right)))
        case ex.Quotient(left, right):
            return exp.Div(this=_operand(value_of(left)), expression=_operand(value_of(right)), typed=True)
        case ex.Floor(value):
            return exp.Floor(this=value_of(value))
        case ex.Ln(value):
            return exp.Ln(this=value_of(value))
        case ex.Exp(value):
            return exp.Exp(this=value_of(value))
        case ex.Power(base, exponent):
            return call("POWER", value_of(base), value_of(exponent))
        case ex.Blank():
            return exp.null()
        case ex.Interpolate() | ex.Lookup():
            return value_of(ex.as_case(node))
        case ex.Greatest(values):
            chunks = [values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK)]
            if len(chunks) > 1:
                return value_of(ex.Greatest(list(map(ex.Greatest, chunks))))
            return call("GREATEST", *map(value_of, values)) if len(values) > 1 else value_of(values[0])
        case ex.Joined(texts):
            joined = chunked(exp.DPipe, [value_of(ex.Case([(when, f";{text}")], "")) for when, text in texts])
            return exp.Substring(
                this=joined, start=value_of(2), length=value_of(sum(len(text.encode()) + 1 for _, text in texts))
            )
        case ex.Clamp(value, low, high):  # not every engine has GREATEST and LEAST
            return value_of(ex.Case([(ex.Compare(value, "<", low), low), (ex.Compare(value, ">", high), high)], value))
        case ex.Logistic(log_odds):
            against = exp.Exp(this=exp.Neg(this=exp.cast(value_of(log_odds), "double")))
            return exp.Div(this=_number(1), expression=exp.paren(_number(1) + against), typed=True)
        case ex.Logit(pd):
            return exp.Ln(this=exp.Div(this=value_of(pd), expression=exp.paren(_number(1) - value_of(pd)), typed=True))
        case ex.Case(branches, otherwise):
            return case([(condition_of(when), value_of(then)) for when, then in branches], value_of(otherwise))


def condition_of(node: ex.Condition) -> Sql:
    """A condition in SQL."""
    match node:
        case ex.IsBlank(value):
            return value_of(value).is_(exp.null())
        case ex.Among(value, choices):
            return among(value_of(value), map(value_of, choices))
        case ex.Compare(left, operator, right):
            return _COMPARISONS[operator](this=value_of(left), expression=value_of(right))
        case ex.AnyOf(conditions):
            return chunked(exp.Or, list(map(condition_of, conditions)))
        case ex.AllOf(conditions):
            return chunked(exp.And, list(map(condition_of, conditions)))


def column(name: str) -> Sql:
    """A reference to a column, with its name quoted."""
    return exp.Column(this=exp.to_identifier(name, quoted=True))


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None) -> Sql:
    """A CASE of (condition, value) branches; with no branches, just `otherwise`."""
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    return exp.Case(ifs=ifs, default=otherwise) if ifs else otherwise


def call(function: str, *arguments: Sql) -> Sql:
    """A function call that sqlglot leaves as it is written, in any dialect."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def among(value: Sql, choices: Iterable[Sql]) -> Sql:
    """The condition `value IN (choices)`."""
    return exp.In(this=value, expressions=list(choices))


def chunked(operator: Callable[..., Sql], parts: Sequence[Sql]) -> Sql:
    """The parts joined by an operator. A long list goes in bracketed chunks, as engines limit an expression's depth."""
    if len(parts) <= _CHUNK:
        return reduce(lambda left, right: operator(this=left, expression=right), map(_operand, parts))
    return chunked(
        operator, [chunked(operator, parts[start : start + _CHUNK]) for start in range(0, len(parts), _CHUNK)]
    )


def _number(value: float) -> Sql:
    """A floating-point literal. It has an exponent, or some engines take it for a fixed-point decimal."""
    text = repr(abs(float(value)))
    literal = exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def _operand(value: Sql) -> Sql:
    """The value, in brackets if it would need them inside another operation."""
    return exp.Paren(this=value) if isinstance(value, exp.Add | exp.Sub | exp.And | exp.Or | exp.DPipe) else value
