"""A card's lines as a Scorecard's characteristics, which any PMML tool can show as a table."""

from xml.etree.ElementTree import Element

from svmscore.export.pmml.elements import constant, element
from svmscore.export.pmml.writer import Writer
from svmscore.features.bins import Bins
from svmscore.features.shapes import CategoryShape
from svmscore.formulas import expressions as ex
from svmscore.model.card import CardLine, card_lines
from svmscore.model.fitted import RiskModel
from svmscore.model.program import watched_values
from svmscore.reading.columns.cells import code_number

_BLANK, _OTHER = "BLANK", "OTHER"  # no level has a capital


def scorecard_parts(model: RiskModel, writer: Writer) -> tuple[list[Element], Element]:
    """The derived fields that the characteristics need, and the characteristics."""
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
        own = sorted((each for each in lines if each.column == shape.column), key=lambda each: each.bin.kind == "range")
        attributes = [
            _attribute(each, writer.field_name(name), model.history.bins[position].train.bins) for each in own
        ]
        characteristics.append(element("Characteristic", *attributes, name=shape.column))
        if position == 0:  # so that an engine refuses a row that is all blank
            blank, line = next(
                (xml, each) for xml, each in zip(attributes, own, strict=True) if each.bin.kind == "blank"
            )
            blank.append(element("ComplexPartialScore", writer.if_scorable(constant(line.points))))
    return fields, element("Characteristics", *characteristics)


def _attribute(line: CardLine, field: str, bins: Bins) -> Element:
    def test(operator: str, value: object) -> Element:
        return element("SimplePredicate", field=field, operator=operator, value=str(value))

    own = line.bin
    if bins.edges is None:
        predicate = test("equal", {"blank": _BLANK, "other": _OTHER}.get(own.kind) or own.members[0])
    elif own.kind == "blank":
        predicate = element("SimplePredicate", field=field, operator="isMissing")
    elif own.kind == "special":
        predicate = test("equal", code_number(own.members[0]))
    else:
        ends = {"greaterOrEqual": own.low, "lessThan": own.high}
        tests = [test(operator, end - bins.slack) for operator, end in ends.items() if end is not None] or [
            element("True")
        ]
        predicate = element("CompoundPredicate", *tests, booleanOperator="and") if len(tests) > 1 else tests[0]
    return element("Attribute", predicate, partialScore=str(line.points))
