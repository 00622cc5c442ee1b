"""The whole scoring function, joined from the descriptions of its parts."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmscore import expressions as ex
from svmscore.columns.cells import matching_level, missing_markers, recoding
from svmscore.columns.numbers import given_mark
from svmscore.columns.schema import ColumnType
from svmscore.features.encoder import Encoder
from svmscore.features.shapes import CategoryShape
from svmscore.features.summary import CategoryColumn
from svmscore.model.feed import Described, flag_name, flagged
from svmscore.model.fitted import Model
from svmscore.model.reading import SavedReading
from svmscore.model.reasons import describe_citable, describe_top_reasons
from svmscore.model.wording import code_places
from svmscore.risk.points import CardPoints


def scoring_program(model: Model, reasons: int = 0) -> ex.Program:
    """Its outputs are the scored rows' columns."""
    polynomial = model.polynomial("export")
    inputs = list(_inputs(model))
    sources = [ex.Ref(value_name(model, position)) for position in range(len(model.encoder.columns))]
    tests: dict[str, ex.Expression] = {}
    conditions: Described = {}
    for position, (feature, source) in enumerate(zip(model.encoder.columns, sources, strict=True), 1):
        for name, test in feature.describe_conditions(source).items():
            tests[f"{name}{position}"] = test
            conditions[feature.column, name] = ex.Ref(f"{name}{position}")
    if model.card:
        scoring, terms = _added_up(model.encoder, model.card, sources)
    else:
        scoring, terms = model.encoder.describe(sources)
        scoring.append(("scored", {"score": polynomial.describe(terms)}))
    rating, outputs = model.describe_outputs(ex.Ref("score"), conditions)
    flags = ex.Joined([(ex.holds(each), flag_name(*key)) for key, each in flagged(model.encoder, conditions).items()])
    ranking, ranked = _reasons(model, sources, terms, reasons)
    stages: dict[str, dict[str, ex.Expression]] = {}
    for stage, values in (("encoded", tests), *scoring, *rating, *ranking):
        stages.setdefault(stage, {}).update(values)
    outputs = {**outputs, "flags": flags, "model_id": model.id, **ranked}
    return ex.Program(model.id, inputs, list(stages.items()), outputs).giving(outputs)


def value_name(model: Model, position: int) -> str:
    """A card's query is for people to read too, so there it follows the column's name."""
    words = re.findall(r"[a-z][a-z0-9]*", model.encoder.names[position].lower()) if model.card else []
    return "_".join([*words, ""])[:32] + f"c{position + 1}"


def _added_up(encoder: Encoder, card: CardPoints, sources: list[ex.Ref]) -> tuple[list[ex.Stage], list[ex.Ref]]:
    """A card's stages: each column's points, their total, and the score. With the terms, which reasons need."""
    points: dict[str, ex.Expression] = {}
    for shape, source in zip(encoder.shapes, sources, strict=True):
        if isinstance(shape, CategoryShape):
            stated = ex.Ref(f"{source.name}_stated")
            own = ex.Case([(ex.IsBlank(stated), -int(shape.blank_height))], stated)
        else:
            (heights,) = shape.describe(source, source)
            assert isinstance(heights, ex.Case)
            own = ex.Case([(when, _points(then)) for when, then in heights.branches], _points(heights.otherwise))
        points[f"{source.name}_points"] = own
    terms: dict[str, ex.Expression] = {
        f"x{place}": ex.Product(-1.0, ex.Ref(name)) for place, name in enumerate(points, 1)
    }
    total = ex.Sum([card.base_points, *map(ex.Ref, points)])
    score = ex.Sum([card.score_at_zero, ex.Product(-card.step, ex.Ref("points"))])
    stages: list[ex.Stage] = [
        ("encoded", points),
        ("features", {"points": total, **terms}),
        ("scored", {"score": score}),
    ]
    return stages, list(map(ex.Ref, terms))


def _points(height: ex.Expression) -> int:
    assert isinstance(height, float)
    return -int(height)


def _inputs(model: Model) -> Iterator[ex.Input]:
    for position, (kind, feature) in enumerate(zip(model.columns.predictors, model.encoder.columns, strict=True)):
        slots = feature.slot_levels if isinstance(feature, CategoryColumn) else None
        source = _input(value_name(model, position), kind, slots, model.reading)
        if model.card and isinstance(feature, CategoryShape):  # its levels lead straight to their points
            points = [-int(each) for each in (*feature.by_slot[: len(feature.slot_levels)], feature.other)]
            yield replace(source, name=f"{source.name}_stated", slot_values=points)
            source = replace(source, decisive=False)
        yield source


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
    model: Model, sources: list[ex.Ref], terms: list[ex.Ref], count: int
) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
    if not count:
        return [], {}
    encoder, reference = model.encoder, np.array(model.explained("--reasons").reference)
    shares = model.polynomial("--reasons").describe_shapley(terms, reference)
    summed: list[ex.Expression] = [
        ex.Sum([shares[each] for each in np.flatnonzero(encoder.owners == owner)]) for owner in range(len(sources))
    ]
    citable = describe_citable(encoder, summed, terms, sources)
    values = {f"contribution{place}": each for place, each in enumerate(citable, 1)}
    parts = list(map(ex.Ref, values))
    stages, chosen = describe_top_reasons("column", parts, count)
    outputs: dict[str, ex.Expression] = {
        f"reason_{rank}": ex.Lookup(each, encoder.names, "") for rank, each in enumerate(chosen, 1)
    }
    if texts := model.code_texts:
        places = code_places(texts)
        by_code: dict[str, list[ex.Expression]] = {code: [] for code in texts}
        for reason, feature, source, part in zip(model.reason_codes, encoder.columns, sources, parts, strict=False):
            if {reason.code, reason.blank_code, *reason.texts} == {reason.code}:
                by_code[reason.code].append(part)
                continue
            given = ex.Ref(f"{part.name}_code")
            values[given.name] = reason.describe_codes(feature, source, places)
            for code in reason.texts:
                by_code[code].append(ex.Case([(ex.Among(given, [places[code]]), part)], 0.0))
        more, chosen = describe_top_reasons("code", list(map(ex.Sum, by_code.values())), count)
        stages += more
        for rank, each in enumerate(chosen, 1):
            outputs[f"reason_code_{rank}"] = ex.Lookup(each, list(texts), "")
            outputs[f"reason_text_{rank}"] = ex.Lookup(each, list(texts.values()), "")
    return [("scored", values), *stages], outputs
