"""The whole document: a derived field for each value, and a scorecard or a regression that gives the result."""

import re
from xml.etree.ElementTree import Element, indent, tostring

from svmscore import __version__
from svmscore.core.errors import InputError, printable, quoted
from svmscore.export.pmml.elements import constant, element, typed_field
from svmscore.export.pmml.scorecard import scorecard_parts
from svmscore.export.pmml.writer import Writer, has_words
from svmscore.formulas import expressions as ex
from svmscore.model.fitted import Model, require_risk_model

_NOT_IN_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def output_names(program: ex.Program) -> dict[str, str]:
    """PMML has one name space, so an output gives way to a column of the same name."""
    columns = {each.column for each in program.inputs}
    return {name: _prefix(program) + name if name in columns else name for name in program.outputs}


def to_pmml(program: ex.Program, model: Model) -> str:
    writer = Writer(_prefix(program))
    target = _prefix(program) + "target"
    fields = [writer.derived("one", constant(1.0))]
    fields += [each for source in program.inputs for each in writer.input_fields(source)]
    values: dict[str, ex.Expression] = {"scorable": ex.Case([(each, 0) for each in program.unscorable], 1)}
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
        own = {
            "initialScore": str(model.card.base_points),
            "useReasonCodes": "false",  # PMML's own ranking knows nothing of rules, referrals or shared codes
        }
    else:
        more = [writer.derived("predicted", writer.if_scorable(writer.value(ex.Ref("score"))))]
        predictor = element("NumericPredictor", name=writer.field_name("predicted"), coefficient="1")
        tag = "RegressionModel"
        table = element("RegressionTable", predictor, intercept="0")
        own = {}
    used = [element("MiningField", name=name) for name in program.columns]
    scorer = element(
        tag,
        element("MiningSchema", *used, element("MiningField", name=target, usageType="target")),
        element("Output", *outputs),
        element("LocalTransformations", *fields, *more),
        table,
        modelName=program.model_id,
        functionName="regression",
        **own,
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
    prefix = "svmscore_"
    while any(each.column.startswith(prefix) for each in program.inputs):
        prefix += "_"
    return prefix


def _kind(value: ex.Expression) -> str:
    sample = value.otherwise if isinstance(value, ex.Case | ex.Lookup) else value
    if ex.is_text(value):
        return "string"
    return "integer" if isinstance(sample, int) else "double"


def _data_field(source: ex.Input) -> Element:
    if has_words(source):
        return typed_field("DataField", source.column, "string")
    words = {spelling for each in source.markers for spelling in (each, each.upper(), each.title())}
    return typed_field(
        "DataField",
        source.column,
        "double",
        *(element("Value", value=each, property="missing") for each in sorted(words)),
    )
