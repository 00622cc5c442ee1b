"""A formula as data, once its names and types are settled. This is what a model file holds.

Every value is a double, or blank. A date is the number YYYYMMDD, and a string is its place among the formula's
levels, from 1. A condition is FALSE, UNKNOWN or TRUE, so that AND is the least of its parts and OR the greatest.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from svmscore.core.errors import quoted
from svmscore.core.records import Record
from svmscore.reading.columns.spelling import level_key

FALSE, UNKNOWN, TRUE = 0.0, 0.5, 1.0
LARGEST, SMALLEST = 1e150, 1e-150  # so that no product or quotient of two results can overflow or underflow
LARGEST_EXPONENT = 346.0  # e to this power is just past LARGEST
WHOLE = 1e14  # from here up, a number has no digit left to round
HALF_SLACK = 1 + 2.0**-50  # so that 2.675, which is stored as a little less, still rounds as a half
ARITHMETIC = ("+", "-", "*", "/")
COMPARISONS = ("<", "<=", ">", ">=", "=")
OUTPUTS = tuple(f"model.{name}" for name in ("score", "points", "pd", "group", "grade"))  # named as columns are
GRADE = "model.grade"  # the one that is text

Operator = Literal[
    "number", "null", "column", "is_level", "is_blank",
    "bounded", "abs", "ln", "exp", "round", "unless_negative", "in", "is_null", "not",
    "+", "-", "*", "/", "power", "<", "<=", ">", ">=", "=", "days_between", "months_between",
    "and", "or", "least", "greatest", "coalesce", "case",
]  # fmt: skip
_ARGUMENTS = {
    **dict.fromkeys(("number", "null", "column", "is_level", "is_blank"), 0),
    **dict.fromkeys(("bounded", "abs", "ln", "exp", "round", "unless_negative", "in", "is_null", "not"), 1),
    **dict.fromkeys((*ARITHMETIC, *COMPARISONS, "power", "days_between", "months_between"), 2),
}


class Node(Record):
    """One operation in a formula, with its arguments.

    A `case` has a condition and a value for each branch, and then its ELSE.
    """

    op: Operator
    args: list["Node"] = []
    column: str = ""
    # A number's own; the choices of `in`; the decimals of `round`; or the special codes that blank a column.
    numbers: list[float] = []
    levels: list[str] = []

    @model_validator(mode="after")
    def _has_its_arguments(self) -> Self:
        count = len(self.args)
        if count != _ARGUMENTS.get(self.op, count or 1) or (self.op == "case" and count % 2 == 0):
            raise ValueError(f"a formula's {self.op} has {count} arguments")
        if self.op in ("number", "round") and len(self.numbers) != 1:
            raise ValueError("a formula's number has no value")
        return self

    def walk(self) -> Iterator["Node"]:
        """This node and all those under it, each before its arguments."""
        yield self
        for argument in self.args:
            yield from argument.walk()

    @cached_property
    def columns(self) -> list[str]:
        """The columns that it names, raw or derived, without the model's outputs."""
        return list(dict.fromkeys(node.column for node in self.walk() if node.column not in ("", *OUTPUTS)))

    @cached_property
    def uses_model(self) -> bool:
        """Whether it names any of the model's outputs."""
        return any(node.column in OUTPUTS for node in self.walk())

    def output_limits(self) -> Iterator[tuple[str, float]]:
        """Each of the model's outputs that is compared with a number, paired with that number."""
        for node in self.walk():
            if node.op not in (*COMPARISONS, "in"):
                continue
            numbers = list(node.numbers)
            for argument in node.args:
                if argument.op == "number":
                    numbers += argument.numbers
            outputs = [argument.column for argument in node.args if argument.column in OUTPUTS]
            yield from product(outputs, numbers)


class Formula(Record):
    """A named formula: a derived column, or an offer."""

    name: str
    text: str  # for people; only the tree is worked out
    tree: Node
    levels: list[str]  # a category's; none for a number


class Rule(Record):
    """A policy's rule, which declines or refers the applicants for whom its condition is true."""

    when: str
    tree: Node
    then: Literal["decline", "refer"]
    code: str
    text: str


class Strategy(NamedTuple):
    """The formulas of a policy."""

    rules: list[Rule]
    offers: list[Formula]

    @property
    def trees(self) -> dict[str, Node]:
        """The tree of every rule and offer, by what a message calls it."""
        rules = {f"The rule {rule.code}": rule.tree for rule in self.rules}
        return rules | {f"The offer {quoted(offer.name)}": offer.tree for offer in self.offers}


def needed_for(names: Iterable[str], formulas: Sequence[Formula]) -> tuple[list[Formula], list[str]]:
    """The formulas behind these columns, in order; and the raw columns among or behind them."""
    wanted = dict.fromkeys(names)
    needed = list[Formula]()
    for formula in reversed(formulas):
        if formula.name in wanted:
            needed.insert(0, formula)
            del wanted[formula.name]
            wanted |= dict.fromkeys(formula.tree.columns)
    return needed, list(wanted)


def sources_of(name: str, formulas: Sequence[Formula]) -> list[str]:
    """The raw columns behind a derived one; none for a raw one."""
    return [source for source in needed_for([name], formulas)[1] if source != name]


def written_out(tree: Node, formulas: Sequence[Formula]) -> Node:
    """The same tree, with each of these derived columns replaced by its formula."""
    formula = next((formula for formula in formulas if formula.name == tree.column), None)
    if formula is None:
        return tree.replaced(args=[written_out(part, formulas) for part in tree.args])
    value = written_out(formula.tree, formulas)
    if tree.op == "column":
        return value
    if tree.op == "is_blank":
        return Node(op="is_null", args=[value])
    sought = set(map(level_key, tree.levels))
    places = [float(place) for place, level in enumerate(formula.levels, 1) if level_key(level) in sought]
    return Node(op="in", args=[value], numbers=places or [-1])
