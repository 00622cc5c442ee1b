"""Formulas as stages of the scoring function, which every export already knows how to write.

Each step is a value of its own, and asks whether its parts are blank before it uses them. So no engine's own rules
for NULL, division by zero or overflow come into it.
"""

import math
from collections.abc import Mapping, Sequence
from functools import reduce

from svmscore.formulas import expressions as ex
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.tree import (
    FALSE,
    GRADE,
    HALF_SLACK,
    LARGEST,
    LARGEST_EXPONENT,
    SMALLEST,
    TRUE,
    UNKNOWN,
    WHOLE,
    Formula,
    Node,
)
from svmscore.reading.columns.spelling import level_key, level_name

Branches = list[tuple[ex.Condition, ex.Expression]]
Step = ex.Ref | float
_MOST_NESTED = 8


class Lowering:
    """Turns formulas' trees into `stages` of expressions. A step that occurs twice is worked out once."""

    def __init__(self, numbers: Mapping[str, ex.Ref], levels: Mapping[str, tuple[ex.Ref, Sequence[str]]]) -> None:
        """`numbers` are the raw numbers and dates. `levels` give each category's place, from 1, among some levels."""
        self._numbers = dict(numbers)
        self._levels = dict(levels)
        self._depths: dict[str, int] = {}
        self._done: dict[str, ex.Ref] = {}
        self._stage_name = "formulas"
        self.stages: list[ex.Stage] = []

    def start_after_scoring(self, outputs: Mapping[str, ex.Ref], grades: Sequence[str]) -> None:
        """Start a new list of stages, which may use the model's outputs and all that the earlier stages gave."""
        self._numbers |= outputs
        self._levels[GRADE] = outputs["model.group"], list(map(level_name, grades))
        self._depths = {}
        self._stage_name = "strategy"
        self.stages = []

    def derive(self, formula: Formula, slots: Sequence[Sequence[str]] | None) -> ex.Ref:
        """Add a derived column, and give it as an input would be: a number, or its level's place among the `slots`."""
        value = self.reference(formula.tree)
        if not formula.levels:
            self._numbers[formula.name] = value
            return value
        self._levels[formula.name] = value, formula.levels
        places = {level: place for place, slot in enumerate(slots or (), 1) for level in slot}
        entries = [float(places.get(level, 0)) for level in formula.levels]
        return self.unless_blank([value], ex.Lookup(value, entries, 0.0))

    def reference(self, node: Node) -> ex.Ref:
        """Add the steps that work out a tree, and return the name of its value."""
        step = self._step(node)
        return step if isinstance(step, ex.Ref) else self._named(ex.Case([], step))

    def unless_blank(
        self,
        parts: Sequence[Step],
        value: ex.Expression,
        branches: Branches | None = None,
        blank: ex.Expression = ex.BLANK,
    ) -> ex.Ref:
        """Add a step that gives `blank` if any of `parts` is blank, or else the first branch that holds, or `value`."""
        blanks: Branches = [(ex.IsBlank(part), blank) for part in parts if isinstance(part, ex.Ref)]
        return self._named(ex.Case([*blanks, *(branches or [])], value))

    def _named(self, value: ex.Expression) -> ex.Ref:
        """Name a value, and put it in the first stage after all that it uses. An equal value's name is reused."""
        if repr(value) in self._done:
            return self._done[repr(value)]
        name = f"formula{len(self._done) + 1}"
        depth = max((self._depths.get(used, 0) for used in ex.references(value)), default=0)
        if depth == len(self.stages):
            self.stages.append((f"{self._stage_name}_{depth + 1}", {}))
        self.stages[depth][1][name] = value
        self._depths[name] = depth + 1
        return self._done.setdefault(repr(value), ex.Ref(name))

    def _step(self, node: Node) -> Step:
        if not node.columns and not node.uses_model:  # worked out here, as an engine would use decimals, or raise
            constant = float(evaluate(node, {}, 1)[0])
            return self._named(ex.Case([], ex.BLANK)) if math.isnan(constant) else constant
        if node.column:
            return self._of_column(node)
        args = list(map(self._step, node.args))
        first, second = args[0], args[-1]
        match node.op:
            case "+" | "-" | "*" | "bounded":
                return self._bounded(args, _arithmetic(node.op, first, second), [])
            case "/" if second == 0:
                return self._named(ex.Case([], ex.BLANK))
            case "/":
                by_zero: Branches = [(ex.Among(second, [0.0]), ex.BLANK)] if isinstance(second, ex.Ref) else []
                return self._bounded(args, ex.Quotient(first, second), by_zero)
            case "abs":
                return self._size(self.reference(node.args[0]))
            case "ln":
                value = self.reference(node.args[0])
                return self.unless_blank([value], ex.Ln(value), [(ex.Compare(value, "<=", 0), ex.BLANK)])
            case "exp":
                value = self.reference(node.args[0])
                return self._in_bounds(value, ex.Exp(value), [])
            case "power":
                return self._power(*map(self.reference, node.args))
            case "round":
                return self._rounded(self.reference(node.args[0]), node.numbers[0])
            case "unless_negative":
                return self.unless_blank(args, first, [(ex.Compare(first, "<", 0), ex.BLANK)])
            case "<" | "<=" | ">" | ">=":
                return self._truth(args, ex.Compare(first, node.op, second))
            case "=":
                return self._truth(args, ex.AllOf([ex.Compare(first, "<=", second), ex.Compare(first, ">=", second)]))
            case "in":
                return self._truth(args, ex.Among(self.reference(node.args[0]), node.numbers))
            case "is_null":
                return self.unless_blank(args, FALSE, blank=TRUE)
            case "not":
                return self._named(ex.Case([], ex.Sum([TRUE, ex.Product(-1.0, first)])))
            case "or" | "greatest":
                return self.unless_blank(args if node.op == "greatest" else [], ex.Greatest(args))
            case "and" | "least":
                least = ex.Product(-1.0, ex.Greatest([ex.Product(-1.0, argument) for argument in args]))
                return self.unless_blank(args if node.op == "least" else [], least)
            case "coalesce":
                return self._first_given(args)
            case "days_between" | "months_between":
                count = _day_number if node.op == "days_between" else _month_number
                later, earlier = (self.unless_blank([date], count(date)) for date in map(self.reference, node.args))
                return self.unless_blank([later, earlier], _arithmetic("-", later, earlier))
        # Only `case` is left, whose last argument is its ELSE.
        branches: Branches = [(is_true(when), then) for when, then in zip(args[:-1:2], args[1::2], strict=True)]
        return self._named(ex.Case(branches, args[-1]))

    def _size(self, value: ex.Ref) -> ex.Ref:
        return self.unless_blank([value], value, [(ex.Compare(value, "<", 0), ex.Product(-1.0, value))])

    def _in_bounds(self, logarithm: ex.Ref, value: ex.Expression, first: Branches) -> ex.Ref:
        """Add a power, which is worked out only if the logarithm of its size shows that no engine will overflow."""
        too_large = ex.Compare(logarithm, ">", LARGEST_EXPONENT)
        too_small = ex.Compare(logarithm, "<", -LARGEST_EXPONENT)
        result = self.unless_blank([logarithm], value, [*first, (too_large, ex.BLANK), (too_small, 0.0)])
        return self._bounded([result], result, [])

    def _power(self, base: ex.Ref, exponent: ex.Ref) -> ex.Ref:
        size = self._size(base)
        is_zero = ex.Among(size, [0.0])
        logarithm = self.unless_blank([size, exponent], ex.Product(exponent, ex.Ln(size)), [(is_zero, 0.0)])
        is_infinite = ex.AllOf([is_zero, ex.Compare(exponent, "<", 0)])
        is_imaginary = ex.AllOf([ex.Compare(base, "<", 0), ex.Compare(ex.Floor(exponent), "<", exponent)])
        return self._in_bounds(logarithm, ex.Power(base, exponent), [(is_infinite, ex.BLANK), (is_imaginary, ex.BLANK)])

    def _rounded(self, value: ex.Ref, decimals: float) -> ex.Ref:
        """Add the steps of ROUND. No engine's own is used, as they differ over a half."""
        up = 10.0 ** max(decimals, 0)
        down = 10.0 ** max(-decimals, 0)
        size = self._size(value)
        units = self.unless_blank([size], ex.Quotient(ex.Product(size, up), down))
        rounded = ex.Quotient(ex.Product(ex.Floor(ex.Sum([ex.Product(units, HALF_SLACK), 0.5])), down), up)
        is_whole = ex.Compare(units, ">=", WHOLE)
        is_negative = ex.Compare(value, "<", 0)
        return self.unless_blank([value], rounded, [(is_whole, value), (is_negative, ex.Product(-1.0, rounded))])

    def _first_given(self, steps: Sequence[Step]) -> ex.Ref:
        """Add the steps of COALESCE. A long list goes by halves, as engines allow little nesting."""
        if len(steps) > _MOST_NESTED:
            middle = len(steps) // 2
            steps = [self._first_given(steps[:middle]), self._first_given(steps[middle:])]
        return self._named(reduce(_or_else, reversed(steps[:-1]), ex.Case([], steps[-1])))

    def _of_column(self, node: Node) -> ex.Ref:
        if node.op == "column":
            raw = self._numbers[node.column]
            return self.unless_blank([raw], raw, [(ex.Among(raw, node.numbers), ex.BLANK)]) if node.numbers else raw
        place, levels = self._levels[node.column]
        if node.op == "is_blank":
            return self.unless_blank([place], FALSE, blank=TRUE)
        keys = set(map(level_key, node.levels))
        places = [position for position, level in enumerate(levels, 1) if level_key(level) in keys]
        return self._truth([place], ex.Among(place, places or [-1]))

    def _truth(self, parts: Sequence[Step], condition: ex.Condition) -> ex.Ref:
        return self.unless_blank(parts, FALSE, [(condition, TRUE)], blank=UNKNOWN)

    def _bounded(self, parts: Sequence[Step], value: ex.Expression, first: Branches) -> ex.Ref:
        too_large = ex.AnyOf([ex.Compare(value, ">", LARGEST), ex.Compare(value, "<", -LARGEST)])
        too_small = ex.AllOf([ex.Compare(value, "<", SMALLEST), ex.Compare(value, ">", -SMALLEST)])
        return self.unless_blank(parts, value, [*first, (too_large, ex.BLANK), (too_small, 0.0)])


def is_true(truth: Step) -> ex.Condition:
    """The condition that a truth value is TRUE."""
    return ex.Compare(truth, ">", UNKNOWN)


def may_be_true(truth: Step) -> ex.Condition:
    """The condition that a truth value is TRUE or UNKNOWN."""
    return ex.Compare(truth, ">", FALSE)


def _arithmetic(op: str, first: Step, second: Step) -> ex.Expression:
    if op == "*":
        return ex.Product(first, second)
    if op == "bounded":
        return first
    negated = ex.Product(-1.0, second) if isinstance(second, ex.Ref) else -second
    return ex.Sum([first, second if op == "+" else negated])


def _or_else(later: ex.Case, value: Step) -> ex.Case:
    return ex.Case([(ex.IsBlank(value), later)] if isinstance(value, ex.Ref) else [], value)


def _over(value: ex.Expression, divisor: float) -> ex.Expression:
    """A division, rounded down."""
    return ex.Floor(ex.Quotient(value, divisor))


def _month_number(date: ex.Ref) -> ex.Expression:
    """A date's count of months: twelve for each year, and the month."""
    return ex.Sum([_over(date, 100.0), ex.Product(-88.0, _over(date, 10_000.0))])


def _day_number(date: ex.Ref) -> ex.Expression:
    """A date's count of days. Years are counted from March, so that a leap day is the last of its year."""
    months = ex.Sum([_month_number(date), -3.0])
    years = _over(months, 12.0)
    in_year = _over(ex.Sum([ex.Product(153.0, months), ex.Product(-153.0 * 12, years), 2.0]), 5.0)
    leap_days = [_over(years, 4.0), ex.Product(-1.0, _over(years, 100.0)), _over(years, 400.0)]
    return ex.Sum([date, ex.Product(-100.0, _over(date, 100.0)), in_year, ex.Product(365.0, years), *leap_days])
