"""The scoring function's inputs and expressions in PMML."""

import re
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element

from svmscore.export.pmml.elements import Branches, apply, constant, element, first_of, missing, typed_field
from svmscore.export.spellings import SPACES, grouped, has_line_ends, meanings, spelt, spelt_as_numbers
from svmscore.formulas import expressions as ex
from svmscore.reading.files.mixed import numeric_codes

_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_MARKUP = "[]&<>\r\n\U00010000-\U0010ffff]"


def has_words(source: ex.Input) -> bool:
    """Whether the column must be read as text, as it holds levels, recoded words, % signs or dates."""
    return source.slots is not None or bool(source.recode) or source.percent or bool(source.date)


class Writer:
    """Turns a program's inputs and expressions into PMML elements. Its fields' names start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def field_name(self, name: str) -> str:
        """The name of the field that holds the program's value of this name."""
        return f"{self.prefix}value_{name}"

    def derived(self, name: str, value: Element, kind: str = "double") -> Element:
        """The DerivedField that defines the program's value of this name."""
        return typed_field("DerivedField", self.field_name(name), kind, value)

    def if_scorable(self, value: Element) -> Element:
        """The value, made missing for a row that `bucket` would reject."""
        return apply("if", self.condition(ex.holds(ex.Ref("scorable"))), value)

    def input_fields(self, source: ex.Input) -> Iterable[Element]:
        """The derived fields that turn a raw column into an input. The last is the input itself.

        An `if` with no third argument gives a missing value.
        """
        raw = element("FieldRef", field=source.column)
        levels = meanings(source)
        number = raw
        if has_words(source):
            words = ex.Ref(f"{source.name}_words")
            bare = ex.Ref(f"{source.name}_bare")
            trimmed = self._replace(raw, f"^[\\s{SPACES}]+|[\\s{SPACES}]+$", "")
            folded = self._replace(apply("lowercase", trimmed), "ς", "σ")
            if has_line_ends(source):
                folded = self._replace(folded, "\\r\\n?", "\n")
            yield self.derived(words.name, apply("if", apply("isMissing", raw), self._text(""), folded), "string")
            yield self.derived(
                bare.name, self._replace(self.value(words), "[.]0*$|([.][0-9]*[1-9])0+$", "$1"), "string"
            )
            matches = [*self._matches(words, spelt(levels)), *self._matches(bare, spelt_as_numbers(levels))]
            if source.slots is not None:
                yield self.derived(source.name, first_of(matches, constant(source.unseen)))
                return
            if source.date:
                yield from self._date_fields(source, words, matches)
                return
            digits = first_of(
                [(when, missing("string")) for when, _ in matches], self._replace(self.value(words), " ?%$", "")
            )
            yield self.derived(f"{source.name}_number", digits)
            number = self.value(ex.Ref(f"{source.name}_number"))
        if codes := numeric_codes(source.markers):
            number = apply("if", apply("isNotIn", number, *map(constant, sorted(codes))), number)
        yield self.derived(source.name, first_of(matches, number) if has_words(source) else number)

    def _date_fields(self, source: ex.Input, words: ex.Ref, blanks: Branches) -> Iterable[Element]:
        """The derived fields that read a date as the number YYYYMMDD.

        Text that is no ISO date becomes so large that the row is not scored.
        """
        digits = self._replace(self.value(words), "^([0-9]{4})-([0-9]{2})-([0-9]{2}).*$", "$1$2$3")
        is_iso = apply("matches", self.value(words), self._text("^[0-9]{4}-[0-9]{2}-[0-9]{2}.*$"))
        branches = [*((when, missing("string")) for when, _ in blanks), (is_iso, digits)]
        packed = ex.Ref(f"{source.name}_packed")
        yield self.derived(packed.name, first_of(branches, constant("1.7E308")))
        value: ex.Expression = packed
        if source.date and source.date.real:
            first, last = source.date.real
            is_late = ex.AllOf([ex.Compare(packed, ">", last), ex.Compare(packed, "<", 1e8)])
            is_placeholder = ex.AnyOf([ex.Compare(packed, "<", first), is_late])
            value = ex.Case([(ex.IsBlank(packed), ex.BLANK), (is_placeholder, ex.BLANK)], packed)
        yield self.derived(source.name, self.value(value))

    def _text(self, text: str) -> Element:
        """An element that gives this text.

        PMML4S takes an empty Constant for a missing one, and drops part of one with markup. Such text goes in an
        attribute, which is safe.
        """
        if text and not re.search(_MARKUP, text):
            return constant(text)
        always = element("DiscretizeBin", element("Interval", closure="closedOpen", leftMargin="0"), binValue=text)
        return element("Discretize", always, field=f"{self.prefix}value_one", dataType="string")

    def _replace(self, text: Element, pattern: str, replacement: str) -> Element:
        return apply("replace", text, self._text(pattern), self._text(replacement))

    def _matches(self, words: ex.Ref, spellings: Mapping[str, float | None]) -> Branches:
        """A branch for each meaning, which holds if the words are one of its spellings."""
        return [
            (
                apply("isIn", self.value(words), *map(self._text, texts)),
                missing("double") if meaning is None else constant(float(meaning)),
            )
            for meaning, texts in grouped(spellings)
        ]

    def value(self, node: ex.Expression) -> Element:
        """An expression in PMML."""
        match node:
            case str():
                return self._text(node)
            case int() | float():
                return constant(node)
            case ex.Ref(name):
                return element("FieldRef", field=f"{self.prefix}value_{name}")
            case ex.Sum(terms):
                return apply("sum", *map(self.value, terms)) if len(terms) > 1 else self.value(terms[0])
            case ex.Product(left, right):
                return apply("*", self.value(left), self.value(right))
            case ex.Quotient(left, right):
                return apply("/", self.value(left), self.value(right))
            case ex.Floor(value):
                return apply("floor", self.value(value))
            case ex.Ln(value):
                return apply("ln", self.value(value))
            case ex.Exp(value):
                return apply("exp", self.value(value))
            case ex.Power(base, exponent):
                return apply("pow", self.value(base), self.value(exponent))
            case ex.Blank():
                return missing("double")
            case ex.Interpolate(value, knots, heights) if len(knots) > 1:
                points = (
                    element("LinearNorm", orig=repr(float(x)), norm=repr(float(y)))
                    for x, y in zip(knots, heights, strict=True)
                )
                return element(
                    "NormContinuous", *points, field=f"{self.prefix}value_{value.name}", outliers="asExtremeValues"
                )
            case ex.Interpolate() | ex.Lookup():
                return self.value(ex.as_case(node))
            case ex.Clamp(value, low, high):
                return apply("min", apply("max", self.value(value), constant(low)), constant(high))
            case ex.Greatest(values):
                return apply("max", *map(self.value, values))
            case ex.Logistic(log_odds):
                return apply(
                    "/",
                    constant(1.0),
                    apply("+", constant(1.0), apply("exp", self.value(ex.Product(-1.0, log_odds)))),
                )
            case ex.Logit(pd):
                return apply("ln", apply("/", self.value(pd), apply("-", constant(1.0), self.value(pd))))
            case ex.Joined(texts):
                parts = (self.value(ex.Case([(when, f";{text}")], "")) for when, text in texts)
                return self._replace(apply("concat", self._text(""), *parts), "^;", "")
            case ex.Case(branches, otherwise):
                return first_of(
                    [(self.condition(when), self.value(then)) for when, then in branches], self.value(otherwise)
                )

    def whole(self, node: ex.Case) -> Element:
        """A `Case` of whole numbers, with the integer data type.

        It is only for an output. All else is a double, as engines differ over comparing one with an integer.
        """
        branches = [(self.condition(when), constant(str(then), "integer")) for when, then in node.branches]
        return first_of(branches, constant(str(node.otherwise), "integer"))

    def condition(self, node: ex.Condition) -> Element:
        """A condition in PMML."""
        match node:
            case ex.IsBlank(value):
                return apply("isMissing", self.value(value))
            case ex.Among(value, choices):
                return apply("isIn", self.value(value), *map(constant, choices))
            case ex.Compare(left, operator, right):
                return apply(_COMPARISONS[operator], self.value(left), self.value(right))
            case ex.AnyOf(conditions) | ex.AllOf(conditions):
                parts = list(map(self.condition, conditions))
                return apply("or" if isinstance(node, ex.AnyOf) else "and", *parts) if len(parts) > 1 else parts[0]
