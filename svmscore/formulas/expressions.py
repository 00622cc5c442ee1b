"""The scoring function as data. Features, formula, PD curve and groups describe themselves; each export walks it.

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
    name: str


@dataclass(frozen=True)
class Sum:
    terms: Sequence[Expression]


@dataclass(frozen=True)
class Product:
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Quotient:
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Floor:
    value: Expression


@dataclass(frozen=True)
class Ln:
    value: Ref


@dataclass(frozen=True)
class Exp:
    value: Ref


@dataclass(frozen=True)
class Power:
    base: Ref
    exponent: Ref


@dataclass(frozen=True)
class Blank:
    """No value, as a formula can give."""


BLANK = Blank()


@dataclass(frozen=True)
class Interpolate:
    """Piecewise linear, and level beyond the end knots."""

    value: Ref
    knots: Sequence[float]
    heights: Sequence[float]


@dataclass(frozen=True)
class Lookup:
    """The entry at a position, from 1. There is none at 0."""

    position: Ref
    entries: Sequence[float | str]
    otherwise: float | str


@dataclass(frozen=True)
class Greatest:
    values: Sequence[Expression]


@dataclass(frozen=True)
class Joined:
    """The texts whose conditions hold, with semicolons between them."""

    texts: Sequence[tuple[Condition, str]]


@dataclass(frozen=True)
class Clamp:
    value: Expression
    low: float
    high: float


@dataclass(frozen=True)
class Logistic:
    log_odds: Expression


@dataclass(frozen=True)
class Logit:
    probability: Ref


@dataclass(frozen=True)
class Case:
    """The first branch whose condition holds. `IsBlank` is asked of an input or a formula before it is used."""

    branches: Sequence[tuple[Condition, Expression]]
    otherwise: Expression


@dataclass(frozen=True)
class IsBlank:
    value: Ref


@dataclass(frozen=True)
class Among:
    value: Ref
    choices: Sequence[float]


@dataclass(frozen=True)
class Compare:
    left: Expression
    operator: Literal["<", "<=", ">", ">="]
    right: Expression


@dataclass(frozen=True)
class AnyOf:
    conditions: Sequence[Condition]


@dataclass(frozen=True)
class AllOf:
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
        return self.slot_values[-1] if self.slot_values else 0


@dataclass(frozen=True)
class Program:
    model_id: str
    inputs: list[Input]
    stages: list[Stage]
    outputs: dict[str, Expression]
    is_blank: "Condition | None" = None  # in place of `all_blank`, where it depends on a stage which inputs count

    @property
    def all_blank(self) -> Condition:
        return AllOf([IsBlank(Ref(source.name)) for source in self.inputs if source.decisive])

    @property
    def unscorable(self) -> list[Condition]:
        """A row has no outputs if its inputs are all blank, or one is infinite."""
        numbers = [Ref(each.name) for each in self.inputs if each.slots is None]
        infinite = [indicator(each, AnyOf([Compare(each, ">", HUGE), Compare(each, "<", -HUGE)])) for each in numbers]
        faults = [] if self.is_blank else [self.all_blank]
        return [*faults, Compare(Sum(infinite), ">", 0)] if numbers else faults

    def renamed(self, suffix: str) -> "Program":
        """With this after the name of every input and value, so that it can stand beside another program."""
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
        return {each.column: next(own for own in self.inputs if own.column == each.column) for each in self.inputs}

    def giving(self, names: Iterable[str]) -> "Program":
        """With only these outputs, and only the values that they need."""
        outputs = {name: self.outputs[name] for name in names}
        stages = list[Stage]()
        needed = set(references([*outputs.values(), self.is_blank]))
        for stage, values in reversed(self.stages):
            if kept := {name: value for name, value in values.items() if name in needed}:
                stages.insert(0, (stage, kept))
                needed.update(references(list(kept.values())))
        inputs = [each for each in self.inputs if each.required or each.name in needed]
        return replace(self, inputs=inputs, stages=stages, outputs=outputs)


def _renamed(part: Any, suffix: str) -> Any:
    if isinstance(part, Ref):
        return Ref(part.name + suffix)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{field.name: _renamed(getattr(part, field.name), suffix) for field in fields(part)})
    return type(part)(_renamed(item, suffix) for item in part) if isinstance(part, list | tuple) else part


def is_text(value: Expression) -> bool:
    """Of an output."""
    return isinstance(value.otherwise if isinstance(value, Case | Lookup) else value, str | Joined)


def holds(flag: Ref) -> Condition:
    """For a value that is 1 or 0."""
    return Compare(flag, ">", 0)


def indicator(source: Ref, condition: Condition) -> Expression:
    """1 where the input is filled in and meets the condition."""
    return Case([(IsBlank(source), 0.0), (condition, 1.0)], 0.0)


def rescaled(value: Expression, origin: float, factor: float) -> Expression:
    """(value - origin) * factor. Multiplying leaves no room for integer division."""
    shifted = Sum([value, -origin]) if origin else value
    return shifted if factor == 1 else Product(shifted, factor)


def as_case(table: Interpolate | Lookup) -> Case:
    """For a target that has no tables of its own."""
    if isinstance(table, Lookup):
        entries = ((place, each) for place, each in enumerate(table.entries, 1) if each != table.otherwise)
        return Case([(Among(table.position, [place]), each) for place, each in entries], table.otherwise)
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
        yield from references([getattr(part, each.name) for each in fields(part)])
    elif isinstance(part, list | tuple):
        for each in part:
            yield from references(each)
