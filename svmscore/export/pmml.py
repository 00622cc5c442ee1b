"""The scoring function as PMML 4.4: a derived field for each value, and a regression that passes the score through."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from xml.etree.ElementTree import Element, indent, tostring

from svmscore import __version__
from svmscore import expressions as ex
from svmscore.errors import InputError, printable, quoted
from svmscore.export.spellings import SPACES, grouped, has_line_ends, meanings, spelt, spelt_as_numbers
from svmscore.files.mixed import numeric_codes

_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_MARKUP = "[]&<>\r\n\U00010000-\U0010ffff]"
_DEEPEST = 16  # branches in one nest of ifs; XML parsers limit the depth

Branches = Sequence[tuple[Element, Element]]


def output_names(program: ex.Program) -> dict[str, str]:
    """PMML has one name space, so an output gives way to a column of the same name."""
    columns = {each.column for each in program.inputs}
    return {name: _prefix(program) + name if name in columns else name for name in program.outputs}


def to_pmml(program: ex.Program) -> str:
    writer, target = _Writer(_prefix(program)), _prefix(program) + "target"
    fields = [writer.derived("one", _constant(1.0))]
    fields += [each for source in program.inputs for each in writer.input_fields(source)]
    values = {
        "sound": ex.Case([(each, 0) for each in program.unscorable], 1),
        **{name: value for _, stage in program.stages for name, value in stage.items()},
    }
    fields += [writer.derived(name, writer.value(value)) for name, value in values.items()]
    outputs = []
    for name, shown in output_names(program).items():
        value = program.outputs[name]
        defined = values[value.name] if isinstance(value, ex.Ref) else value
        kind = _kind(defined)
        typed = writer.whole(defined) if isinstance(defined, ex.Case) and kind == "integer" else writer.value(value)
        if_sound = _apply("if", writer.condition(ex.holds(ex.Ref("sound"))), typed)
        outputs.append(_field("OutputField", shown, kind, if_sound, feature="transformedValue"))
    score_if_sound = _apply("if", writer.condition(ex.holds(ex.Ref("sound"))), writer.value(ex.Ref("score")))
    fields.append(writer.derived("predicted", score_if_sound))
    predictor = _element("NumericPredictor", name=writer.prefix + "value_predicted", coefficient="1")
    used = [_element("MiningField", name=each.column) for each in program.inputs]
    model = _element(
        "RegressionModel",
        _element("MiningSchema", *used, _element("MiningField", name=target, usageType="target")),
        _element("Output", *outputs),
        _element("LocalTransformations", *fields),
        _element("RegressionTable", predictor, intercept="0"),
        modelName=program.model_id,
        functionName="regression",
    )
    document = _element(
        "PMML",
        _element(
            "Header",
            _element("Application", name="svmscore", version=__version__),
            description=f"svmscore model {program.model_id}",
        ),
        _element("DataDictionary", *map(_data_field, program.inputs), _field("DataField", target, "double")),
        model,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document, " ")
    text = tostring(document, "unicode")
    if found := re.search(f'[^"<>]*{_NOT_IN_XML}[^"<>]*', text):
        raise InputError(
            f"XML can't hold the control character in {quoted(printable(found[0]))}.\nExport to SQL or Python."
        )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _prefix(program: ex.Program) -> str:
    prefix = "svmscore_"
    while any(each.column.startswith(prefix) for each in program.inputs):
        prefix += "_"
    return prefix


def _kind(value: ex.Expression) -> str:
    sample = value.otherwise if isinstance(value, ex.Case | ex.Lookup) else value
    return "string" if isinstance(sample, str | ex.Joined) else "integer" if isinstance(sample, int) else "double"


def _has_words(source: ex.Input) -> bool:
    return source.slots is not None or bool(source.recode) or source.percent


def _data_field(source: ex.Input) -> Element:
    if _has_words(source):
        return _field("DataField", source.column, "string")
    words = {spelling for each in source.markers for spelling in (each, each.upper(), each.title())}
    return _field(
        "DataField",
        source.column,
        "double",
        *(_element("Value", value=each, property="missing") for each in sorted(words)),
    )


class _Writer:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix

    def derived(self, name: str, value: Element, kind: str = "double") -> Element:
        return _field("DerivedField", f"{self.prefix}value_{name}", kind, value)

    def input_fields(self, source: ex.Input) -> Iterable[Element]:
        """The last is the input itself. An `if` with no third argument gives a missing value."""
        raw, levels = _element("FieldRef", field=source.column), meanings(source)
        number = raw
        if _has_words(source):
            words, bare = (ex.Ref(f"{source.name}_{each}") for each in ("words", "bare"))
            trimmed = self._replace(raw, f"^[\\s{SPACES}]+|[\\s{SPACES}]+$", "")
            folded = self._replace(_apply("lowercase", trimmed), "ς", "σ")
            if has_line_ends(source):
                folded = self._replace(folded, "\\r\\n?", "\n")
            yield self.derived(words.name, _apply("if", _apply("isMissing", raw), self._text(""), folded), "string")
            yield self.derived(
                bare.name, self._replace(self.value(words), "[.]0*$|([.][0-9]*[1-9])0+$", "$1"), "string"
            )
            matches = [*self._matches(words, spelt(levels)), *self._matches(bare, spelt_as_numbers(levels))]
            if source.slots is not None:
                yield self.derived(source.name, _first(matches, _constant(0.0)))
                return
            digits = _first(
                [(when, _missing("string")) for when, _ in matches], self._replace(self.value(words), " ?%$", "")
            )
            yield self.derived(f"{source.name}_number", digits)
            number = self.value(ex.Ref(f"{source.name}_number"))
        if codes := numeric_codes(source.markers):
            number = _apply("if", _apply("isNotIn", number, *map(_constant, sorted(codes))), number)
        yield self.derived(source.name, _first(matches, number) if _has_words(source) else number)

    def _text(self, text: str) -> Element:
        """PMML4S takes an empty Constant for a missing one, and drops part of one with markup. An attribute is safe."""
        if text and not re.search(_MARKUP, text):
            return _constant(text)
        always = _element("DiscretizeBin", _element("Interval", closure="closedOpen", leftMargin="0"), binValue=text)
        return _element("Discretize", always, field=f"{self.prefix}value_one", dataType="string")

    def _replace(self, text: Element, pattern: str, replacement: str) -> Element:
        return _apply("replace", text, self._text(pattern), self._text(replacement))

    def _matches(self, words: ex.Ref, spellings: Mapping[str, float | None]) -> Branches:
        return [
            (
                _apply("isIn", self.value(words), *map(self._text, texts)),
                _missing("double") if meaning is None else _constant(float(meaning)),
            )
            for meaning, texts in grouped(spellings)
        ]

    def value(self, node: ex.Expression) -> Element:
        match node:
            case str():
                return self._text(node)
            case int() | float():
                return _constant(node)
            case ex.Ref(name):
                return _element("FieldRef", field=f"{self.prefix}value_{name}")
            case ex.Sum(terms):
                return _apply("sum", *map(self.value, terms)) if len(terms) > 1 else self.value(terms[0])
            case ex.Product(left, right):
                return _apply("*", self.value(left), self.value(right))
            case ex.Interpolate(value, knots, heights) if len(knots) > 1:
                points = (
                    _element("LinearNorm", orig=repr(float(x)), norm=repr(float(y)))
                    for x, y in zip(knots, heights, strict=True)
                )
                return _element(
                    "NormContinuous", *points, field=f"{self.prefix}value_{value.name}", outliers="asExtremeValues"
                )
            case ex.Interpolate() | ex.Lookup():
                return self.value(ex.as_case(node))
            case ex.Clamp(value, low, high):
                return _apply("min", _apply("max", self.value(value), _constant(low)), _constant(high))
            case ex.Greatest(values):
                return _apply("max", *map(self.value, values))
            case ex.Logistic(log_odds):
                return _apply(
                    "/",
                    _constant(1.0),
                    _apply("+", _constant(1.0), _apply("exp", self.value(ex.Product(-1.0, log_odds)))),
                )
            case ex.Logit(pd):
                return _apply("ln", _apply("/", self.value(pd), _apply("-", _constant(1.0), self.value(pd))))
            case ex.Joined(texts):
                parts = (self.value(ex.Case([(when, f";{text}")], "")) for when, text in texts)
                return self._replace(_apply("concat", self._text(""), *parts), "^;", "")
            case ex.Case(branches, otherwise):
                return _first(
                    [(self.condition(when), self.value(then)) for when, then in branches], self.value(otherwise)
                )

    def whole(self, node: ex.Case) -> Element:
        """Only for an output. All else is a double, as engines differ over comparing one with an integer."""
        branches = [(self.condition(when), _constant(str(then), "integer")) for when, then in node.branches]
        return _first(branches, _constant(str(node.otherwise), "integer"))

    def condition(self, node: ex.Condition) -> Element:
        match node:
            case ex.IsBlank(value):
                return _apply("isMissing", self.value(value))
            case ex.Among(value, choices):
                return _apply("isIn", self.value(value), *map(_constant, choices))
            case ex.Compare(left, operator, right):
                return _apply(_COMPARISONS[operator], self.value(left), self.value(right))
            case ex.AnyOf(conditions) | ex.AllOf(conditions):
                parts = list(map(self.condition, conditions))
                return _apply("or" if isinstance(node, ex.AnyOf) else "and", *parts) if len(parts) > 1 else parts[0]


def _first(branches: Branches, otherwise: Element) -> Element:
    """The first branch that holds. A long list is halved, and halved again."""
    if len(branches) <= _DEEPEST:
        return reduce(lambda rest, branch: _apply("if", *branch, rest), reversed(branches), otherwise)
    head, tail = branches[: len(branches) // 2], branches[len(branches) // 2 :]
    return _apply(
        "if", _apply("or", *(when for when, _ in head)), _first(head[:-1], head[-1][1]), _first(tail, otherwise)
    )


def _element(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _field(tag: str, name: str, kind: str, *children: Element, **attributes: str) -> Element:
    return _element(
        tag,
        *children,
        name=name,
        optype="categorical" if kind == "string" else "continuous",
        dataType=kind,
        **attributes,
    )


def _apply(function: str, *arguments: Element) -> Element:
    return _element("Apply", *arguments, function=function)


def _constant(value: str | float, kind: str | None = None) -> Element:
    constant = _element("Constant", dataType=kind or ("string" if isinstance(value, str) else "double"))
    constant.text = value if isinstance(value, str) else repr(float(value))
    return constant


def _missing(kind: str) -> Element:
    return _element("Constant", dataType=kind, missing="true")
