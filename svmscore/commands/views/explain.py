"""What `explain` shows of a borrower, a model or a file. A scorecard is explained in points."""

import math
from collections.abc import Iterator
from dataclasses import asdict

from svmscore.core.documents import Document, Records
from svmscore.decisions.counterfactual import Counterfactual
from svmscore.decisions.explanation import Borrower
from svmscore.decisions.wrong_way_moves import WrongWayShare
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
    """The view of one borrower's result and each column's part in it, with any change that --target-pd asked for."""
    offers = {offer.name: borrower.outputs[offer.name] for offer in model.lending.offers}
    facts = [
        ("Borrower", f"row {borrower.row}" + (f", id {borrower.id}" if borrower.id else "")),
        ("Result", _result(borrower)),
        *(("Offer", f"{name} {offer_text(value)}") for name, value in offers.items() if value not in (None, "")),
        ("Reasons", ", ".join(borrower.reasons) or "none"),
        ("Flags", ", ".join(borrower.flags) or "none"),
        *(("Code", f"{reason['code']} {reason['text']}") for reason in borrower.reason_codes),
    ]
    blocks: list[Block] = [FactList(facts), _contributions(borrower)]
    details = {key: value for key, value in asdict(borrower).items() if key != "columns"}
    records: Records = list(map(asdict, borrower.contributions))
    if changed:
        blocks += _counterfactual(changed)
        changes: Records = [
            {"column": change.column, "from": change.before, "to": change.after} for change in changed.changes
        ]
        details["counterfactual"] = {"reached": changed.reached, "pd": changed.pd, "changes": changes}
        records = [change | {"reached": changed.reached} for change in changes]
    return View(
        blocks,
        {"model_id": model.id} | details.pop("outputs") | details | {"offers": offers},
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
        heading = "Contribution"
        figures = [f"{part.contribution:+.4f}" for part in parts]
        score = borrower.outputs["score"]
        reference = borrower.reference_score
        total = f"Reference {reference:.4f} + contributions {score - reference:.4f} = score {score:.4f}"
    else:
        heading = "Points"
        figures = [str(part.points) for part in parts]
        total = f"Base {borrower.base_points} + these points = {borrower.outputs['points']} points"
    rows = [[part.column, part.value[:24] or "(blank)", figure] for part, figure in zip(parts, figures, strict=True)]
    return Tabulated(
        (["Column", "Value", heading], rows), footer=total, bars=[max(part.contribution, 0) for part in parts]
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
        [
            change.column,
            *(value if isinstance(value, str) else f"{value:,.10g}" for value in (change.before, change.after)),
        ]
        for change in changed.changes
    ]
    if rows:
        yield Tabulated((["Column", "From", "To"], rows))


def of_model(model: Model) -> View:
    """The view of a whole model: its columns' importances, its shapes or its card, and its interactions."""
    explanation = model.score.explained("explain")
    importance: Records = [{"column": name, "importance": size} for name, size in explanation.importance.items()]
    document: Document = {
        "model_id": model.id,
        "reference_score": model.score.reference_score,
        "importance": importance,
        "interactions": [
            {"columns": [interaction.first, interaction.second], "strength": interaction.strength}
            for interaction in explanation.interactions
        ],
        "interaction_share": explanation.interaction_share,
        "shapes": [shape.document() for shape in shape_tables(model)],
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
        rows = [
            [interaction.first, interaction.second, f"{interaction.strength:.4f}"]
            for interaction in explanation.interactions
        ]
        yield Tabulated(
            (["Column", "With", "Strength"], rows), "Strongest interactions: standard deviation of the pair's own term"
        )


def _shape(table: ShapeTable) -> Tabulated:
    rows = [
        [label, words.count(size), words.percent(rate), f"{effect:+.3f}"] for label, size, rate, effect in table.bins
    ]
    effects = [effect for *_, effect in table.bins]
    return Tabulated(
        (["Bin", "Rows", "Default rate", "Shape"], rows),
        table.title,
        bars=[effect - min(effects) for effect in effects],
    )


def of_blanks(model: Model, tally: BlankTally) -> View:
    """The view of how many declined borrowers would be approved if one column alone were blank."""
    records: Records = [{"column": name, "helped": share} for name, share in tally.shares.items()]
    shares = dict(sorted(tally.shares.items(), key=lambda name_and_share: -(name_and_share[1] or 0)))
    rows = [[name, words.percent(share)] for name, share in shares.items()]
    title = f"Of {words.count(tally.declined)} declined borrowers, the share approved if one column alone were blank"
    table = Tabulated((["Column", "Helped"], rows), title, bars=list(shares.values()))
    return View(
        [table],
        {"model_id": model.id, "declined": tally.declined, "blanks": records},
        records,
        model_cover("What blanks are worth", model),
    )


def of_directions(model: Model, moves: list[WrongWayShare]) -> View:
    """The view of how often each column moves a score the wrong way."""
    records: Records = list(map(asdict, moves))
    rows = [[move.column, move.direction, words.percent(move.against, 2)] for move in moves]
    title = "The share of borrowers whose score moves the wrong way when one column alone moves a step"
    table = Tabulated((["Column", "Direction", "Against"], rows), title, bars=[move.against for move in moves])
    return View([table], {"model_id": model.id, "directions": records}, records, model_cover("Wrong-way moves", model))
