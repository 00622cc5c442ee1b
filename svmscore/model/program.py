"""The whole scoring function, joined from the descriptions of its parts."""

from collections.abc import Iterator

import numpy as np

from svmscore import expressions as ex
from svmscore.columns.cells import matching_level, missing_markers, recoding
from svmscore.columns.numbers import given_mark
from svmscore.columns.schema import ColumnType
from svmscore.features.summary import CategoryColumn
from svmscore.model.feed import Described, flag_name, flagged
from svmscore.model.fitted import Model
from svmscore.model.lending import code_texts, describe_by_code
from svmscore.model.reading import SavedReading
from svmscore.model.reasons import describe_top_reasons


def scoring_program(model: Model, reasons: int = 0) -> ex.Program:
    """Its outputs are the scored rows' columns."""
    polynomial, inputs = model.polynomial("export"), list(_inputs(model))
    sources = [ex.Ref(each.name) for each in inputs]
    tests: dict[str, ex.Expression] = {}
    conditions: Described = {}
    for position, (feature, source) in enumerate(zip(model.encoder.columns, sources, strict=True), 1):
        for name, test in feature.describe_conditions(source).items():
            tests[f"{name}{position}"], conditions[feature.column, name] = test, ex.Ref(f"{name}{position}")
    encoding, terms = model.encoder.describe(sources)
    rating, outputs = model.describe_outputs(ex.Ref("score"), conditions)
    flags = ex.Joined([(ex.holds(each), flag_name(*key)) for key, each in flagged(model.encoder, conditions).items()])
    ranking, ranked = _reasons(model, terms, conditions, reasons)
    stages: dict[str, dict[str, ex.Expression]] = {}
    for stage, values in (
        *encoding,
        ("encoded", tests),
        ("scored", {"score": polynomial.describe(terms)}),
        *rating,
        *ranking,
    ):
        stages.setdefault(stage, {}).update(values)
    outputs = {**outputs, "flags": flags, "model_id": model.id, **ranked}
    return ex.Program(model.id, inputs, list(stages.items()), outputs).giving(outputs)


def _inputs(model: Model) -> Iterator[ex.Input]:
    for position, (kind, feature) in enumerate(zip(model.columns.predictors, model.encoder.columns, strict=True), 1):
        slots = feature.slot_levels if isinstance(feature, CategoryColumn) else None
        yield _input(f"c{position}", kind, slots, model.reading)


def _input(name: str, kind: ColumnType, slots: list[list[str]] | None, reading: SavedReading) -> ex.Input:
    """A labelled code is one more spelling of its level, and a label one more word for its number."""
    markers, words = missing_markers(reading, kind.name), recoding(reading, kind.name)
    if slots is None:
        words = {label: code for label, code in kind.labelled_numbers.items() if label not in markers} | words
    else:
        known = {level for slot in slots for level in slot}
        labels = {code: label for code, label in kind.labels.items() if code not in known}
        slots = [slot + [code for code, label in labels.items() if matching_level(label, slot)] for slot in slots]
        markers |= {code for code, label in labels.items() if label in markers}
    return ex.Input(name, kind.name, markers, slots, words, given_mark(reading) or kind.decimal, kind.percent)


def _reasons(
    model: Model, terms: list[ex.Ref], conditions: Described, count: int
) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
    if not count:
        return [], {}
    encoder, reference = model.encoder, np.array(model.explained("--reasons").reference)
    shares = model.polynomial("--reasons").describe_shapley(terms, reference)
    by_column: dict[str, ex.Expression] = {
        f"contribution{owner + 1}": ex.Sum([shares[each] for each in np.flatnonzero(encoder.owners == owner)])
        for owner in range(len(encoder.columns))
    }
    parts = list(map(ex.Ref, by_column))
    stages, chosen = describe_top_reasons("column", parts, count)
    outputs: dict[str, ex.Expression] = {
        f"reason_{rank}": ex.Lookup(each, encoder.names, "") for rank, each in enumerate(chosen, 1)
    }
    if texts := code_texts(model.reasons):
        more, chosen = describe_top_reasons("code", describe_by_code(model.reasons, parts, conditions), count)
        stages += more
        for rank, each in enumerate(chosen, 1):
            outputs[f"reason_code_{rank}"] = ex.Lookup(each, list(texts), "")
            outputs[f"reason_text_{rank}"] = ex.Lookup(each, list(texts.values()), "")
    return [("scored", by_column), *stages], outputs
