"""Small builders of SQL expressions that give the same floating-point numbers in every engine."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from sqlglot import exp

Sql = Any  # a sqlglot expression; its base class has changed name between versions
_CHUNK = 16


def column(name: str) -> Sql:
    return exp.Column(this=exp.to_identifier(name, quoted=True))


def number(value: float) -> Sql:
    """With an exponent, or some engines take it for a fixed-point decimal."""
    text = repr(abs(float(value)))
    literal = exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def text(value: str) -> Sql:
    return exp.Literal.string(value)


def _operand(value: Sql) -> Sql:
    return exp.Paren(this=value) if isinstance(value, exp.Add | exp.Sub) else value


def plus(left: Sql, right: Sql) -> Sql:
    return exp.Add(this=left, expression=_operand(right))


def times(left: Sql, right: Sql) -> Sql:
    return exp.Mul(this=_operand(left), expression=_operand(right))


def rescaled(value: Sql, origin: float, factor: float) -> Sql:
    """(value - origin) * factor. Multiplying leaves no room for integer division."""
    shifted = plus(value, number(-origin)) if origin else value
    return shifted if factor == 1 else times(shifted, number(factor))


def total(terms: Sequence[Sql]) -> Sql:
    """A sum in bracketed chunks, as engines limit an expression's depth."""
    if len(terms) <= _CHUNK:
        return reduce(plus, terms)
    return total([total(terms[start : start + _CHUNK]) for start in range(0, len(terms), _CHUNK)])


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql | None = None) -> Sql:
    ifs = [exp.If(this=condition, true=value) for condition, value in branches]
    return exp.Case(ifs=ifs, default=otherwise) if ifs else otherwise


def among(value: Sql, choices: Iterable[Sql]) -> Sql:
    return exp.In(this=value, expressions=list(choices))


def clamp(value: Sql, low: float, high: float) -> Sql:
    """NULL stays NULL, which GREATEST and LEAST do not promise."""
    return case([(value < number(low), number(low)), (value > number(high), number(high))], value)


def interpolated(value: Sql, knots: Sequence[float], heights: Sequence[float]) -> Sql:
    """Piecewise linear, and level beyond the end knots."""
    branches = [(value <= number(knots[0]), number(heights[0]))]
    for start, end, low, high in zip(knots, knots[1:], heights, heights[1:], strict=False):
        branches.append(
            (value < number(end), plus(number(low), rescaled(value.copy(), start, (high - low) / (end - start))))
        )
    return case([*branches, (value >= number(knots[-1]), number(heights[-1]))])
