"""Formulas on arrays: the one definition behind `derive`, `where` and the rules. NaN is a blank."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.formulas.tree import HALF_SLACK, LARGEST, SMALLEST, TRUE, UNKNOWN, WHOLE, Formula, Node
from svmscore.reading.columns.spelling import level_key
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Columns, Levels

_BINARY = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "=": np.equal}


def evaluate(tree: Node, columns: Columns, count: int) -> Floats:
    """A tree's value in each of `count` rows, as a read-only array. A condition gives FALSE, UNKNOWN or TRUE."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(_value(tree, columns), count)


def derived(formulas: Sequence[Formula], columns: Columns) -> dict[str, Column]:
    """These columns, and the formulas' beside them."""
    found = dict(columns)
    for formula in formulas:
        values = evaluate(formula.tree, found, len(found[formula.tree.columns[0]]))
        if formula.levels:
            found[formula.name] = Levels(np.nan_to_num(values).astype(np.int32), [MISSING_LEVEL, *formula.levels])
        else:
            found[formula.name] = values + 0.0  # a copy, with no negative zero
    return found


def _value(node: Node, columns: Columns) -> Floats:
    if node.column:
        return _of_column(node, columns[node.column])
    args = [_value(argument, columns) for argument in node.args]
    match node.op:
        case "number" | "null":
            return np.array(node.numbers or [np.nan])
        case "+" | "-" | "*" | "/":
            return _bounded(_BINARY[node.op](*args))
        case "bounded":
            return _bounded(args[0])
        case "abs":
            return np.abs(args[0])
        case "ln":
            return np.log(np.where(args[0] > 0, args[0], np.nan))
        case "exp":
            return _bounded(np.exp(args[0]))
        case "power":
            return _bounded(np.where(np.isnan(args[0] + args[1]), np.nan, np.power(*args)))
        case "round":
            return _rounded(args[0], node.numbers[0])
        case "unless_negative":
            return np.where(args[0] < 0, np.nan, args[0])
        case "<" | "<=" | ">" | ">=" | "=":
            return np.where(np.isnan(args[0]) | np.isnan(args[1]), UNKNOWN, _COMPARISONS[node.op](*args))
        case "in":
            return np.where(np.isnan(args[0]), UNKNOWN, np.isin(args[0], node.numbers))
        case "is_null":
            return np.isnan(args[0]).astype(float)
        case "not":
            return TRUE - args[0]
        case "and" | "least":
            return reduce(np.minimum, args)
        case "or" | "greatest":
            return reduce(np.maximum, args)
        case "coalesce":
            return reduce(lambda first, second: np.where(np.isnan(first), second, first), args)
        case "days_between":
            return _day_number(args[0]) - _day_number(args[1])
        case "months_between":
            return _month_number(args[0]) - _month_number(args[1])
    # Only `case` is left. Its branches go from last to first, so that the first true one wins.
    chosen = args[-1]
    for when, then in zip(args[-3::-2], args[-2::-2], strict=True):
        chosen = np.where(when == TRUE, then, chosen)
    return chosen


def _of_column(node: Node, values: Column) -> Floats:
    if not isinstance(values, Levels):
        return np.where(np.isin(values, node.numbers), np.nan, values) if node.numbers else values
    if node.op == "is_blank":
        return values.isin([MISSING_LEVEL]).astype(float)
    keys = set(map(level_key, node.levels))
    truths = [UNKNOWN if name == MISSING_LEVEL else float(level_key(name) in keys) for name in values.names]
    return np.array(truths)[values.codes]


def _bounded(values: Floats) -> Floats:
    """The values, with those too large made blank and those too small made 0.

    A division by zero is infinite or NaN, so it is a blank too.
    """
    sizes = np.abs(values)
    odd = np.flatnonzero((sizes > LARGEST) | ((sizes < SMALLEST) & (sizes > 0)))
    if len(odd):
        values = values.copy()
        values[odd] = np.where(sizes[odd] > LARGEST, np.nan, 0.0)
    return values


def _rounded(values: Floats, decimals: float) -> Floats:
    """Round to so many decimals, with a half going away from zero.

    Only whole powers of ten are used, as 0.01 is not exact.
    """
    up = 10.0 ** max(decimals, 0)
    down = 10.0 ** max(-decimals, 0)
    units = np.abs(values) * up / down
    return np.where(units >= WHOLE, values, np.sign(values) * np.floor(units * HALF_SLACK + 0.5) * down / up)


def _month_number(dates: Floats) -> Floats:
    """The months from January 1970 to each date, which is a number YYYYMMDD."""
    years = np.floor(dates / 10_000)
    return 12 * (years - 1970) + np.floor(dates / 100) - 100 * years - 1


def _day_number(dates: Floats) -> Floats:
    """A count of days for each date, such that the difference of two is the days between them."""
    months = np.nan_to_num(_month_number(dates)).astype(np.int64).astype("datetime64[M]")
    return months.astype("datetime64[D]").astype(np.int64) + dates - 100 * np.floor(dates / 100)
