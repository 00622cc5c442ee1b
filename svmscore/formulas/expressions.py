"""The scoring function as data, which each export walks.

The features, formula, PD curve and groups give their own parts of it, from their `to_expression` methods.

Only `Input` knows about text. It turns a cell into a number, or a blank, and all else is arithmetic on those.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import pairwise
from typing import Any, Literal, TypeAlias

from svmscore.reading.columns.date_text import DateStyle

HUGE = 1e308
SCORE = re.compile(r"score(_m\d+)?")  # the name of a model's score, alone or beside others

Expression: TypeAlias = "float | int | str | Ref | Operation | Interpolate | Lookup | Case | Joined"
Operation: TypeAlias = (
    "Sum | Product | Quotient | Floor | Ln | Exp | Power | Clamp | Greatest | Logistic | Logit | Blank"
)
Condition: TypeAlias = "IsBlank | Among | Compare | AnyOf | AllOf"
Stage = tuple[str, dict[str, Expression]]  # its name, and its values; they refer only to inputs and earlier stages


@dataclass(frozen=True)
class Ref:
    """An input, or a value from an earlier stage, by its name."""

    name: str


@dataclass(frozen=True)
class Sum:
    """The sum of its terms."""

    terms: Sequence[Expression]


@dataclass(frozen=True)
class Product:
    """`left` times `right`."""

    left: Expression
    right: Expression


@dataclass(frozen=True)
class Quotient:
    """`left` divided by `right`."""

    left: Expression
    right: Expression


@dataclass(frozen=True)
class Floor:
    """A value, rounded down to a whole number."""

    value: Expression


@dataclass(frozen=True)
class Ln:
    """The natural logarithm of a value."""

    value: Ref


@dataclass(frozen=True)
class Exp:
    """The number e to the power of a value."""

    value: Ref


@dataclass(frozen=True)
class Power:
    """`base` to the power of `exponent`."""

    base: Ref
    exponent: Ref


@dataclass(frozen=True)
class Blank:
    """No value, as a formula can give."""


BLANK = Blank()


@dataclass(frozen=True)
class Interpolate:
    """A value's height on a curve that is straight between its knots, and level beyond the end ones."""

    value: Ref
    knots: Sequence[float]
    heights: Sequence[float]


@dataclass(frozen=True)
class Lookup:
    """The entry at a position, counted from 1. Position 0 has none, and gives `otherwise`."""

    position: Ref
    entries: Sequence[float | str]
    otherwise: float | str


@dataclass(frozen=True)
class Greatest:
    """The greatest of its values."""

    values: Sequence[Expression]


@dataclass(frozen=True)
class Joined:
    """The texts whose conditions hold, with semicolons between them."""

    texts: Sequence[tuple[Condition, str]]


@dataclass(frozen=True)
class Clamp:
    """A value, held between `low` and `high`."""

    value: Expression
    low: float
    high: float


@dataclass(frozen=True)
class Logistic:
    """The probability that has these log-odds."""

    log_odds: Expression


@dataclass(frozen=True)
class Logit:
    """The log-odds of a probability."""

    probability: Ref


@dataclass(frozen=True)
class Case:
    """The value of the first branch whose condition holds, or else `otherwise`.

    `IsBlank` is asked of an input or a formula before it is used.
    """

    branches: Sequence[tuple[Condition, Expression]]
    otherwise: Expression


@dataclass(frozen=True)
class IsBlank:
    """The condition that a value is blank."""

    value: Ref


@dataclass(frozen=True)
class Among:
    """The condition that a value is one of the choices."""

    value: Ref
    choices: Sequence[float]


@dataclass(frozen=True)
class Compare:
    """The condition that `left` is under or over `right`, as the operator says."""

    left: Expression
    operator: Literal["<", "<=", ">", ">="]
    right: Expression


@dataclass(frozen=True)
class AnyOf:
    """The condition that at least one of these holds."""

    conditions: Sequence[Condition]


@dataclass(frozen=True)
class AllOf:
    """The condition that all of these hold."""

    conditions: Sequence[Condition]


@dataclass(frozen=True)
class Input:
    """A raw column as a number. A category is the place, from 1, of the slot that lists its level; 0 if none does."""

    name: str
    column: str
    markers: frozenset[str]  # the cells that are blank
    slots: Sequence[Sequence[str]] | None  # None for a column of numbers
    recode: Mapping[str, float]
    decimal: str | None  # the mark, if training settled it
    percent: bool
    slot_values: Sequence[int] | None = None  # what each slot gives in place of its number, and then any other level
    date: DateStyle | None = None  # for a date, whose number is YYYYMMDD
    required: bool = True  # whether it is read even if nothing uses it
    decisive: bool = True  # a row in which all such inputs are blank is not scored

    @property
    def unseen(self) -> int:
        """What a level in no slot gives."""
        return self.slot_values[-1] if self.slot_values else 0


@dataclass(frozen=True)
class Program:
    """A whole scoring function: its inputs, the stages of values worked out from them, and its outputs."""

    model_id: str
    inputs: list[Input]
    stages: list[Stage]
    outputs: dict[str, Expression]
    is_blank: "Condition | None" = None  # in place of `all_blank`, where it depends on a stage which inputs count

    @property
    def all_blank(self) -> Condition:
        """The condition that every decisive input is blank."""
        return AllOf([IsBlank(Ref(source.name)) for source in self.inputs if source.decisive])

    @property
    def unscorable(self) -> list[Condition]:
        """The conditions under which a row has no outputs: its inputs are all blank, or one is infinite."""
        numbers = [Ref(source.name) for source in self.inputs if source.slots is None]
        infinite = [
            indicator(number, AnyOf([Compare(number, ">", HUGE), Compare(number, "<", -HUGE)])) for number in numbers
        ]
        faults = [] if self.is_blank else [self.all_blank]
        return [*faults, Compare(Sum(infinite), ">", 0)] if numbers else faults

    def renamed(self, suffix: str) -> "Program":
        """A copy with `suffix` after the name of every input and value, so that it can stand beside another program."""
        inputs = [replace(source, name=source.name + suffix) for source in self.inputs]
        stages = [
            (stage, {name + suffix: _renamed(value, suffix) for name, value in values.items()})
            for stage, values in self.stages
        ]
        outputs = {name: _renamed(value, suffix) for name, value in self.outputs.items()}
        return replace(self, inputs=inputs, stages=stages, outputs=outputs)

    @property
    def columns(self) -> dict[str, Input]:
        """The first input from each raw column."""
        first: dict[str, Input] = {}
        for source in self.inputs:
            first.setdefault(source.column, source)
        return first

    def with_outputs(self, names: Iterable[str]) -> "Program":
        """A copy with only these outputs, and only the values that they need."""
        outputs = {name: self.outputs[name] for name in names}
        stages = list[Stage]()
        needed = set(references([*outputs.values(), self.is_blank]))
        for stage, values in reversed(self.stages):
            if kept := {name: value for name, value in values.items() if name in needed}:
                stages.insert(0, (stage, kept))
                needed.update(references(list(kept.values())))
        inputs = [source for source in self.inputs if source.required or source.name in needed]
        return replace(self, inputs=inputs, stages=stages, outputs=outputs)


def _renamed(part: Any, suffix: str) -> Any:
    if isinstance(part, Ref):
        return Ref(part.name + suffix)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{field.name: _renamed(getattr(part, field.name), suffix) for field in fields(part)})
    return type(part)(_renamed(child, suffix) for child in part) if isinstance(part, list | tuple) else part


def is_text(value: Expression) -> bool:
    """Whether an output is text, and not a number."""
    return isinstance(value.otherwise if isinstance(value, Case | Lookup) else value, str | Joined)


def holds(flag: Ref) -> Condition:
    """The condition that a flag, which is 1 or 0, is 1."""
    return Compare(flag, ">", 0)


def indicator(source: Ref, condition: Condition) -> Expression:
    """An expression that is 1 where the input is filled in and meets the condition, and otherwise 0."""
    return Case([(IsBlank(source), 0.0), (condition, 1.0)], 0.0)


def rescaled(value: Expression, origin: float, factor: float) -> Expression:
    """An expression for (value - origin) * factor. Multiplying leaves no room for integer division."""
    shifted = Sum([value, -origin]) if origin else value
    return shifted if factor == 1 else Product(shifted, factor)


def as_case(table: Interpolate | Lookup) -> Case:
    """A table as a `Case` that gives the same values, for a target that has no tables of its own."""
    if isinstance(table, Lookup):
        entries = ((place, entry) for place, entry in enumerate(table.entries, 1) if entry != table.otherwise)
        return Case([(Among(table.position, [place]), entry) for place, entry in entries], table.otherwise)
    value = table.value
    knots = table.knots
    heights = table.heights
    branches: list[tuple[Condition, Expression]] = [(Compare(value, "<=", knots[0]), heights[0])]
    for (start, end), (low, high) in zip(pairwise(knots), pairwise(heights), strict=True):
        line = Sum([low, rescaled(value, start, (high - low) / (end - start))]) if high != low else low
        branches.append((Compare(value, "<", end), line))
    return Case(branches, heights[-1])


def references(part: object) -> Iterator[str]:
    """The names that an expression uses."""
    if isinstance(part, Ref):
        yield part.name
    elif is_dataclass(part):
        yield from references([getattr(part, field.name) for field in fields(part)])
    elif isinstance(part, list | tuple):
        for child in part:
            yield from references(child)
