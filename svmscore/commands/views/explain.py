"""An explanation, for a person and for a program. A card's is in points."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from svmscore.core.records import Document, Records
from svmscore.decisions.counterfactual import Counterfactual
from svmscore.decisions.explanation import Borrower
from svmscore.decisions.wrong_way_moves import Moves
from svmscore.model.blanks import BlankTally
from svmscore.model.card import card_records
from svmscore.model.fitted import Model, require_risk_model
from svmscore.model.reasons import Explanation
from svmscore.reports import words
from svmscore.reports.blocks import Block, FactList, Tabulated, Text, View
from svmscore.reports.card import card_table
from svmscore.reports.model_page import model_cover
from svmscore.reports.model_view import formula_facts
from svmscore.reports.shapes import ShapeTable, importance_text, interaction_sentence, shape_tables
from svmscore.reports.tables import offer_text


def of_borrower(model: Model, borrower: Borrower, changed: Counterfactual | None) -> View:
    offers = {each.name: borrower.outputs[each.name] for each in model.lending.offers}
    facts = [
        ("Borrower", f"row {borrower.row}" + (f", id {borrower.id}" if borrower.id else "")),
        ("Result", _result(borrower)),
        *(("Offer", f"{name} {offer_text(value)}") for name, value in offers.items() if value not in (None, "")),
        ("Reasons", ", ".join(borrower.reasons) or "none"),
        ("Flags", ", ".join(borrower.flags) or "none"),
        *(("Code", f"{each['code']} {each['text']}") for each in borrower.reason_codes),
    ]
    blocks: list[Block] = [FactList(facts), _contributions(borrower)]
    own = {key: value for key, value in asdict(borrower).items() if key != "columns"}
    records: Records = list(map(asdict, borrower.contributions))
    if changed:
        blocks += _counterfactual(changed)
        changes: Records = [{"column": each.column, "from": each.before, "to": each.after} for each in changed.changes]
        own["counterfactual"] = {"reached": changed.reached, "pd": changed.pd, "changes": changes}
        records = [each | {"reached": changed.reached} for each in changes]
    return View(
        blocks,
        {"model_id": model.id} | own.pop("outputs") | own | {"offers": offers},
        records,
        model_cover("Explanation of one score", model),
    )


def _result(borrower: Borrower) -> str:
    outputs = borrower.outputs
    parts = [f"score {outputs['score']:.4f}"] if borrower.base_points is None else []
    parts.append(f"group {outputs['group']}")
    if "pd" in outputs:
        parts += [f"PD {words.percent(outputs['pd'], 2)}", f"{math.floor(outputs['points'])} points"]
    if "grade" in outputs:
        parts.append(f"grade {outputs['grade']}")
    result = ", ".join(parts)
    if "decision" in outputs:
        result += f": {outputs['decision']}"
    return f"{result}, by rule {outputs['rule']}" if outputs.get("rule") else result


def _contributions(borrower: Borrower) -> Tabulated:
    parts = borrower.contributions
    if borrower.base_points is None:
        heading, figures = "Contribution", [f"{each.contribution:+.4f}" for each in parts]
        score = borrower.outputs["score"]
        reference = borrower.reference_score
        total = f"Reference {reference:.4f} + contributions {score - reference:.4f} = score {score:.4f}"
    else:
        heading, figures = "Points", [str(each.points) for each in parts]
        total = f"Base {borrower.base_points} + these points = {borrower.outputs['points']} points"
    rows = [[each.column, each.value[:24] or "(blank)", figure] for each, figure in zip(parts, figures, strict=True)]
    return Tabulated(
        (["Column", "Value", heading], rows), footer=total, bars=[max(each.contribution, 0) for each in parts]
    )


def _counterfactual(changed: Counterfactual) -> Iterator[Block]:
    target = words.percent(changed.target, 2)
    pd = words.percent(changed.pd, 2)
    if not changed.reached:
        yield Text(f"No change was found that reaches a PD of {target}. The best reaches {pd}.")
        yield Text("Blanks and special codes are left alone, and numbers stay in their training range.")
    elif changed.changes:
        yield Text(f"The smallest change that reaches a PD of {target}. It gives {pd}.")
    else:
        yield Text(f"No change is needed: the PD is already within {target}.")
    rows = [
        [each.column, *(value if isinstance(value, str) else f"{value:,.10g}" for value in (each.before, each.after))]
        for each in changed.changes
    ]
    if rows:
        yield Tabulated((["Column", "From", "To"], rows))


def of_model(model: Model) -> View:
    explanation = model.score.explained("explain")
    importance: Records = [{"column": name, "importance": size} for name, size in explanation.importance.items()]
    document: Document = {
        "model_id": model.id,
        "reference_score": model.score.reference_score,
        "importance": importance,
        "interactions": [
            {"columns": [each.first, each.second], "strength": each.strength} for each in explanation.interactions
        ],
        "interaction_share": explanation.interaction_share,
        "shapes": [each.document() for each in shape_tables(model)],
        "scorecard": card_records(require_risk_model(model, "a card")) if model.card else None,
    }
    return View(
        list(_model_blocks(model, explanation)), document, importance, model_cover("Explanation of the model", model)
    )


def _model_blocks(model: Model, explanation: Explanation) -> Iterator[Block]:
    card = model.card
    reference = (
        f"{card.points_at(model.score.reference_score):.0f} points"
        if card
        else f"score {model.score.reference_score:.4f}"
    )
    yield FactList([("Model", model.id), ("Reference", reference), *formula_facts(model)])
    rows = [[name, importance_text(model, size)] for name, size in explanation.importance.items()]
    title = f"Importance: mean absolute contribution{', in points,' if card else ''} over the training rows"
    yield Tabulated((["Column", "Importance"], rows), title, bars=list(explanation.importance.values()))
    if card:
        yield card_table(require_risk_model(model, "a card"))
    elif model.traits.has_shapes:
        yield from map(_shape, shape_tables(model))
        yield Text(interaction_sentence(model))
    if explanation.interactions:
        rows = [[each.first, each.second, f"{each.strength:.4f}"] for each in explanation.interactions]
        yield Tabulated(
            (["Column", "With", "Strength"], rows), "Strongest interactions: standard deviation of the pair's own term"
        )


def _shape(table: ShapeTable) -> Tabulated:
    rows = [
        [label, words.count(size), words.percent(rate), f"{effect:+.3f}"] for label, size, rate, effect in table.bins
    ]
    effects = [effect for *_, effect in table.bins]
    return Tabulated(
        (["Bin", "Rows", "Default rate", "Shape"], rows), table.title, bars=[each - min(effects) for each in effects]
    )


def of_blanks(model: Model, tally: BlankTally) -> View:
    records: Records = [{"column": name, "helped": share} for name, share in tally.shares.items()]
    shares = dict(sorted(tally.shares.items(), key=lambda each: -(each[1] or 0)))
    rows = [[name, words.percent(each)] for name, each in shares.items()]
    title = f"Of {words.count(tally.declined)} declined borrowers, the share approved if one column alone were blank"
    table = Tabulated((["Column", "Helped"], rows), title, bars=list(shares.values()))
    return View(
        [table],
        {"model_id": model.id, "declined": tally.declined, "blanks": records},
        records,
        model_cover("What blanks are worth", model),
    )


def of_directions(model: Model, moves: list[Moves]) -> View:
    records: Records = list(map(asdict, moves))
    rows = [[each.column, each.direction, words.percent(each.against, 2)] for each in moves]
    title = "The share of borrowers whose score moves the wrong way when one column alone moves a step"
    table = Tabulated((["Column", "Direction", "Against"], rows), title, bars=[each.against for each in moves])
    return View([table], {"model_id": model.id, "directions": records}, records, model_cover("Wrong-way moves", model))
