"""A PMML document: a derived field for each value, and a scorecard or a regression that gives the result."""

import re
from xml.etree.ElementTree import Element, indent, tostring

from svmscore import __version__
from svmscore.core.errors import InputError, printable, quoted
from svmscore.export.pmml.elements import constant, element, typed_field
from svmscore.export.pmml.writer import Writer, has_words
from svmscore.features.bins import Bins
from svmscore.features.shapes import CategoryShape
from svmscore.formulas import expressions as ex
from svmscore.model.card import CardLine, card_lines
from svmscore.model.fitted import Model, RiskModel, require_risk_model
from svmscore.model.program import watched_values
from svmscore.reading.columns.cells import code_number

_BLANK, _OTHER = "BLANK", "OTHER"  # no level has a capital
_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def scorecard_parts(model: RiskModel, writer: Writer) -> tuple[list[Element], Element]:
    """A card's parts in PMML: the derived fields that its characteristics need, and the characteristics."""
    fields = []
    characteristics = []
    lines = card_lines(model)
    values = watched_values(model)
    for position, shape in enumerate(model.score.encoder.shapes):
        name = values[position].name
        if isinstance(shape, CategoryShape):
            level = ex.Case([(ex.IsBlank(ex.Ref(name)), _BLANK)], ex.Lookup(ex.Ref(name), shape.levels, _OTHER))
            name = f"level{position + 1}"
            fields.append(writer.derived(name, writer.value(level), "string"))
        column_lines = [line for line in lines if line.column == shape.column]
        column_lines.sort(key=lambda line: line.bin.kind == "range")
        attributes = [
            _attribute(line, writer.field_name(name), model.history.bins[position].train.bins) for line in column_lines
        ]
        characteristics.append(element("Characteristic", *attributes, name=shape.column))
        if position == 0:  # so that an engine refuses a row that is all blank
            blank = next(place for place, line in enumerate(column_lines) if line.bin.kind == "blank")
            points = constant(column_lines[blank].points)
            attributes[blank].append(element("ComplexPartialScore", writer.if_scorable(points)))
    return fields, element("Characteristics", *characteristics)


def _attribute(line: CardLine, field: str, bins: Bins) -> Element:
    """One line of the card in PMML: the test for its bin, and its points."""

    def test(operator: str, value: object) -> Element:
        return element("SimplePredicate", field=field, operator=operator, value=str(value))

    card_bin = line.bin
    if bins.edges is None:
        predicate = test("equal", {"blank": _BLANK, "other": _OTHER}.get(card_bin.kind) or card_bin.members[0])
    elif card_bin.kind == "blank":
        predicate = element("SimplePredicate", field=field, operator="isMissing")
    elif card_bin.kind == "special":
        predicate = test("equal", code_number(card_bin.members[0]))
    else:
        ends = {"greaterOrEqual": card_bin.low, "lessThan": card_bin.high}
        tests = [test(operator, end - bins.slack) for operator, end in ends.items() if end is not None]
        if not tests:
            tests = [element("True")]
        predicate = element("CompoundPredicate", *tests, booleanOperator="and") if len(tests) > 1 else tests[0]
    return element("Attribute", predicate, partialScore=str(line.points))


def output_names(program: ex.Program) -> dict[str, str]:
    """The name in PMML of each output. PMML has one name space, so an output gives way to a column of the same name."""
    columns = {source.column for source in program.inputs}
    return {name: _prefix(program) + name if name in columns else name for name in program.outputs}


def to_pmml(program: ex.Program, model: Model) -> str:
    """The program as the text of a PMML document: a Scorecard for a card, and otherwise a RegressionModel."""
    writer = Writer(_prefix(program))
    target = _prefix(program) + "target"
    fields = [writer.derived("one", constant(1.0))]
    fields += [field for source in program.inputs for field in writer.input_fields(source)]
    values: dict[str, ex.Expression] = {"scorable": ex.Case([(fault, 0) for fault in program.unscorable], 1)}
    values |= {name: value for _, stage in program.stages for name, value in stage.items()}
    fields += [writer.derived(name, writer.value(value)) for name, value in values.items()]

    outputs = []
    for name, shown in output_names(program).items():
        value = program.outputs[name]
        defined = values[value.name] if isinstance(value, ex.Ref) else value
        kind = _kind(defined)
        typed = writer.whole(defined) if isinstance(defined, ex.Case) and kind == "integer" else writer.value(value)
        if model.card and name == "points":
            kind = "integer"
        outputs.append(typed_field("OutputField", shown, kind, writer.if_scorable(typed), feature="transformedValue"))

    if model.card:
        more, table = scorecard_parts(require_risk_model(model, "a card"), writer)
        tag = "Scorecard"
        attributes = {
            "initialScore": str(model.card.base_points),
            "useReasonCodes": "false",  # PMML's own ranking knows nothing of rules, referrals or shared codes
        }
    else:
        more = [writer.derived("predicted", writer.if_scorable(writer.value(ex.Ref("score"))))]
        predictor = element("NumericPredictor", name=writer.field_name("predicted"), coefficient="1")
        tag = "RegressionModel"
        table = element("RegressionTable", predictor, intercept="0")
        attributes = {}
    used = [element("MiningField", name=name) for name in program.columns]
    scorer = element(
        tag,
        element("MiningSchema", *used, element("MiningField", name=target, usageType="target")),
        element("Output", *outputs),
        element("LocalTransformations", *fields, *more),
        table,
        modelName=program.model_id,
        functionName="regression",
        **attributes,
    )
    document = element(
        "PMML",
        element(
            "Header",
            element("Application", name="svmscore", version=__version__),
            description=f"svmscore model {program.model_id}",
        ),
        element(
            "DataDictionary", *map(_data_field, program.columns.values()), typed_field("DataField", target, "double")
        ),
        scorer,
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
    """A prefix for the document's own fields, with which no column's name starts."""
    prefix = "svmscore_"
    while any(source.column.startswith(prefix) for source in program.inputs):
        prefix += "_"
    return prefix


def _kind(value: ex.Expression) -> str:
    """The PMML data type of an output."""
    sample = value.otherwise if isinstance(value, ex.Case | ex.Lookup) else value
    if ex.is_text(value):
        return "string"
    return "integer" if isinstance(sample, int) else "double"


def _data_field(source: ex.Input) -> Element:
    """The declaration of a raw column. One of numbers lists the words that count as blank."""
    if has_words(source):
        return typed_field("DataField", source.column, "string")
    words = {spelling for marker in source.markers for spelling in (marker, marker.upper(), marker.title())}
    return typed_field(
        "DataField",
        source.column,
        "double",
        *(element("Value", value=word, property="missing") for word in sorted(words)),
    )
