"""A model's whole scoring function as data for the exports, joined from the expressions of its parts."""

import re
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from svmscore.features.shapes import CategoryShape
from svmscore.features.summary import CategoryColumn
from svmscore.formulas import expressions as ex
from svmscore.formulas.lowering import Lowering, is_true
from svmscore.formulas.tree import GRADE, OUTPUTS, TRUE
from svmscore.model.fitted import Model, require_risk_model
from svmscore.model.flags import IS_OUTSIDE, OUTSIDE, ConditionExpressions, conditions_expression, flag_name, flagged
from svmscore.model.inputs import SavedReading
from svmscore.model.lending import offer_expression
from svmscore.model.reasons import citable_expression, top_reasons_expression
from svmscore.model.referrals import referral_weights, referring_fields_expression
from svmscore.model.wording import TO_CHECK, code_places
from svmscore.reading.columns.cells import matching_level, missing_markers, recoding
from svmscore.reading.columns.numbers import given_mark
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.spelling import level_key
from svmscore.risk.points import CardPoints

_DECLINED = ex.Ref("declined")


def scoring_program(model: Model, reasons: int = 0) -> ex.Program:
    """The program that gives a scored row's columns, with this many reasons.

    The model must be one that is `with_segment_columns`.
    """
    polynomial = model.score.polynomial("export")
    inputs, lowering, watched = _inputs_and_formulas(model)
    sources = watched[: len(model.score.encoder.columns)]
    for tree in model.lending.tests:
        if not tree.uses_model:  # it can share the formulas' stages
            lowering.reference(tree)
    in_segment = [lowering.reference(condition.tree) for condition in model.segment]
    deriving = lowering.stages

    tests: dict[str, ex.Expression] = {}
    conditions: ConditionExpressions = {}
    for position, (feature, source) in enumerate(zip(model.watched, watched, strict=True), 1):
        for name, test in conditions_expression(feature, source, model.lending.limits).items():
            tests[f"{name}{position}"] = test
            conditions[feature.column, name] = ex.Ref(f"{name}{position}")
    if in_segment:
        tests[OUTSIDE] = ex.Case([(ex.Compare(truth, "<", TRUE), 1) for truth in in_segment], 0)
        conditions[IS_OUTSIDE] = ex.Ref(OUTSIDE)
    if model.card:
        scoring, terms = _added_up(model, model.card, sources)
    else:
        scoring, terms = model.score.encoder.to_expression(sources)
        scoring += polynomial.to_expression(terms)
    rating, outputs = model.rating.to_expression(ex.Ref("score"))
    strategy, rule_results, decided = _strategy(model, lowering, conditions, outputs)
    to_flag = flagged(model.watched, conditions)
    flags = ex.Joined([(ex.holds(condition), flag_name(*key)) for key, condition in to_flag.items()])
    ranking, ranked = _reasons(model, sources, terms, rule_results, conditions, reasons)

    stages: dict[str, dict[str, ex.Expression]] = {}
    for stage, values in (*deriving, ("encoded", tests), *scoring, *rating, *strategy, *ranking):
        stages.setdefault(stage, {}).update(values)
    outputs = {**outputs, **decided, "flags": flags, "model_id": model.id, **ranked}
    return ex.Program(model.id, inputs, list(stages.items()), outputs).with_outputs(outputs)


def _strategy(
    model: Model, lowering: Lowering, conditions: ConditionExpressions, rated: dict[str, ex.Expression]
) -> tuple[list[ex.Stage], list[ex.Ref], dict[str, ex.Expression]]:
    """The policy's part of the program, which follows from the rating's outputs.

    It returns the stages, each test's result, and the outputs: the decision with its rules and offers.
    """
    policy = model.lending.policy
    if not policy:
        return [], [], {}
    numbers = {name: ex.Ref(name.replace(".", "_")) for name in OUTPUTS if name != GRADE}
    as_doubles: dict[str, ex.Expression] = {
        ref.name: ex.Product(1.0, rated[name.removeprefix("model.")]) for name, ref in numbers.items()
    }
    lowering.start_after_scoring(numbers, require_risk_model(model, "a policy").rating.grades)
    rule_results = list(map(lowering.reference, policy.tests))

    score = ex.Ref("score")
    outputs = model.lending.to_expression(score, conditions, rule_results)
    for offer in policy.offers:
        outputs[offer.name] = offer_expression(offer, lowering.reference(offer.tree), _DECLINED)
    deciding = {_DECLINED.name: policy.to_expression(score, conditions, rule_results, [0, 0, 1])}
    return [("model_outputs", as_doubles), *lowering.stages, ("decided", deciding)], rule_results, outputs


def value_name(model: Model, position: int) -> str:
    """The name of a watched column's value in the program, such as `c3`.

    A card's query is for people to read too, so there the name starts with the column's.
    """
    words = re.findall(r"[a-z][a-z0-9]*", model.watched[position].column.lower()) if model.card else []
    return "_".join([*words, ""])[:32] + f"c{position + 1}"


def _added_up(model: Model, card: CardPoints, sources: list[ex.Ref]) -> tuple[list[ex.Stage], list[ex.Ref]]:
    """A card's stages: each column's points, their total, and the score. Also its terms, which reasons need."""
    points: dict[str, ex.Expression] = {}
    for position, (shape, source) in enumerate(zip(model.score.encoder.shapes, sources, strict=True)):
        if isinstance(shape, CategoryShape):
            stated: ex.Expression = ex.Lookup(source, _level_points(shape)[:-1], _level_points(shape)[-1])
            if not model.inputs.columns.predictors[position].derived:
                stated = source = ex.Ref(f"{source.name}_stated")
            column_points = ex.Case([(ex.IsBlank(source), -int(shape.blank_height))], stated)
        else:
            (heights,) = shape.to_expression(source, source)
            assert isinstance(heights, ex.Case)
            column_points = ex.Case(
                [(when, _points(then)) for when, then in heights.branches], _points(heights.otherwise)
            )
        points[f"{value_name(model, position)}_points"] = column_points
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


def _level_points(shape: CategoryShape) -> list[int]:
    """A category's points for each slot, and then for an unseen level."""
    return [-int(height) for height in (*shape.by_slot[: len(shape.slot_levels)], shape.other)]


def _inputs_and_formulas(model: Model) -> tuple[list[ex.Input], Lowering, list[ex.Ref]]:
    """The program's inputs, the lowering that has derived its formulas, and each watched column's value."""
    inputs = list[ex.Input]()
    numbers = dict[str, ex.Ref]()
    levels = {}
    nodes = [node for tree in model.trees for node in tree.walk()]
    values: dict[str, ex.Ref] = {}
    columns = [*model.inputs.columns.predictors, *model.inputs.columns.sources]
    for position, (column, summary) in enumerate(zip(columns, model.watched, strict=True)):
        if column.derived:
            continue
        name = value_name(model, position)
        slots = getattr(summary, "slot_levels", []) if column.kind == "category" else None
        source = replace(
            _input(name, column, slots, model.inputs.reading), decisive=column.name in model.inputs.scored_inputs
        )
        values[column.name] = numbers[column.name] = ex.Ref(name)
        if model.card and isinstance(summary, CategoryShape):  # its levels lead straight to their points
            inputs.append(replace(source, name=f"{name}_stated", slot_values=_level_points(summary)))
            source = replace(source, decisive=False, required=False)
        inputs.append(source)
        if slots is not None and any(node.column == column.name for node in nodes):
            sought = {level_key(level): level for node in nodes if node.column == column.name for level in node.levels}
            among = _input(f"{name}_sought", column, [[level] for level in sought.values()], model.inputs.reading)
            inputs.append(replace(among, decisive=False, required=False))
            levels[column.name] = ex.Ref(among.name), list(sought.values())
    lowering = Lowering(numbers, levels)
    slots_of = {
        feature.column: feature.slot_levels
        for feature in model.score.encoder.columns
        if isinstance(feature, CategoryColumn)
    }
    for formula in model.inputs.formulas:
        values[formula.name] = lowering.derive(formula, slots_of.get(formula.name))
    return inputs, lowering, [values[summary.column] for summary in model.watched]


def watched_values(model: Model) -> list[ex.Ref]:
    """The name of each watched column's value in the program, whether it is raw or derived."""
    return _inputs_and_formulas(model)[2]


def _input(name: str, column: ColumnType, slots: list[list[str]] | None, reading: SavedReading) -> ex.Input:
    """How an export reads one column's cells.

    A labelled code is one more spelling of its level, and a label one more word for its number.
    """
    markers = missing_markers(reading, column.name)
    words = recoding(reading, column.name)
    if slots is None:
        words = {label: code for label, code in column.labelled_numbers.items() if label not in markers} | words
    else:
        known = {level for slot in slots for level in slot}
        labels = {code: label for code, label in column.labels.items() if code not in known}
        slots = [slot + [code for code, label in labels.items() if matching_level(label, slot)] for slot in slots]
        markers |= {code for code, label in labels.items() if label in markers}
    return ex.Input(
        name,
        column.name,
        markers,
        slots,
        words,
        given_mark(reading) or column.decimal,
        column.percent,
        date=column.date_style(reading.date_format) if column.kind == "date" else None,
    )


def _reasons(
    model: Model,
    sources: list[ex.Ref],
    terms: list[ex.Ref],
    rule_results: list[ex.Ref],
    conditions: ConditionExpressions,
    count: int,
) -> tuple[list[ex.Stage], dict[str, ex.Expression]]:
    """The stages and outputs that give the first `count` reasons, as `Citations.of` does: by column, then by code."""
    if not count:
        return [], {}
    stages, parts = _reason_parts(model, sources, terms, rule_results, conditions)
    referring, fields = referring_fields_expression(model, conditions, rule_results)
    names = [summary.column for summary in model.watched]
    by_column: list[ex.Expression] = []
    for name, part, weight in zip_longest(names, parts, referral_weights(model), fillvalue=0.0):
        by_column.append(ex.Case([(ex.holds(fields[name]), weight)], part) if name in fields else part)
    ranking, chosen = top_reasons_expression("column", by_column, count)
    stages += [*referring, *ranking]
    outputs: dict[str, ex.Expression] = {
        f"reason_{rank}": ex.Lookup(place, names, "") for rank, place in enumerate(chosen, 1)
    }
    texts = model.code_texts
    if not texts:
        return stages, outputs

    places = code_places(texts)
    by_code: dict[str, list[ex.Expression]] = {code: [] for code in texts}
    for position, rule, weight in model.lending.knock_outs:
        overruled = [(ex.holds(_DECLINED), 0.0)] if rule.then == "refer" else []
        by_code[rule.code].append(ex.Case([*overruled, (is_true(rule_results[position]), weight)], 0.0))
    for name, if_blank, weight in zip(names, model.blank_codes, referral_weights(model), strict=True):
        if name in fields:
            is_blank = ex.holds(conditions[name, "blank"])
            referral = ex.Product(weight, fields[name])
            by_code[if_blank.code].append(ex.Case([(is_blank, referral)], 0.0))
            by_code[TO_CHECK.code].append(ex.Case([(is_blank, 0.0)], referral))
    given: dict[str, ex.Expression] = {}
    for reason, feature, source, part in zip(
        model.lending.reason_codes, model.score.encoder.columns, sources, parts, strict=False
    ):
        code_place = ex.Ref(f"{part.name}_code")
        given[code_place.name] = reason.codes_expression(feature, source, places)
        for code in reason.texts:
            by_code[code].append(ex.Case([(ex.Among(code_place, [places[code]]), part)], 0.0))
    ranking, chosen = top_reasons_expression("code", [ex.Sum(weights or [0.0]) for weights in by_code.values()], count)
    for rank, place in enumerate(chosen, 1):
        outputs[f"reason_code_{rank}"] = ex.Lookup(place, list(texts), "")
        outputs[f"reason_text_{rank}"] = ex.Lookup(place, list(texts.values()), "")
    return [("scored", given), *stages, *ranking], outputs


def _reason_parts(
    model: Model,
    sources: list[ex.Ref],
    terms: list[ex.Ref],
    rule_results: list[ex.Ref],
    conditions: ConditionExpressions,
) -> tuple[list[ex.Stage], list[ex.Ref]]:
    """The same computation as `Score.reason_parts`, as data: the stages, and the name of each column's part."""
    encoder = model.score.encoder
    reference = np.array(model.score.explained("--reasons").reference)
    shares = model.score.polynomial("--reasons").shapley_expression(terms, reference)
    summed: list[ex.Expression] = [
        ex.Sum([shares[term] for term in np.flatnonzero(encoder.owners == owner)]) for owner in range(len(sources))
    ]
    places = range(1, len(sources) + 1)
    parts = [ex.Ref(f"contribution{place}") for place in places]
    if not model.lending.policy:
        citable = citable_expression(encoder, summed, terms, sources)
        return [("scored", {part.name: value for part, value in zip(parts, citable, strict=True)})], parts

    whole = {f"share{place}": share for place, share in zip(places, summed, strict=True)}
    largest = ex.Greatest(citable_expression(encoder, list(map(ex.Ref, whole)), terms, sources))
    by_score = ex.Ref("by_score")
    refusing = {
        by_score.name: model.lending.policy.refused_by_score_expression(ex.Ref("score"), conditions, rule_results)
    }
    unexplained = ex.AllOf([ex.holds(by_score), ex.Compare(largest, "<=", 0)])
    lifted: list[ex.Expression] = [
        ex.Sum([ex.Ref(name), ex.Product(lift, ex.Ref("unexplained"))])
        for name, lift in zip(whole, model.score.lifts, strict=True)
    ]
    citable = citable_expression(encoder, lifted, terms, sources)
    cited: dict[str, ex.Expression] = {
        part.name: ex.Case([(ex.Among(by_score, [0]), 0.0)], value) for part, value in zip(parts, citable, strict=True)
    }
    return [
        ("scored", whole),
        ("decided", refusing),
        ("explained", {"unexplained": ex.Case([(unexplained, 1.0)], 0.0)}),
        ("cited", cited),
    ], parts
