"""An explanation, for a person and for a program."""

from dataclasses import asdict

from svmscore.commands.explain.counterfactual import Counterfactual
from svmscore.commands.explain.directions import Moves
from svmscore.commands.explain.workflow import Borrower
from svmscore.documents import Document, Records
from svmscore.model.blanks import BlankTally
from svmscore.model.card import card_records
from svmscore.model.fitted import Model, require_risk_model
from svmscore.render import words
from svmscore.render.card import show_card
from svmscore.render.model_view import formula_facts
from svmscore.render.screen import Screen
from svmscore.render.shapes import interaction_sentence, shape_tables


def show_borrower(borrower: Borrower, changed: Counterfactual | None, screen: Screen) -> None:
    outputs = borrower.outputs
    score = borrower.outputs["score"]
    result = f"score {score:.4f}, group {outputs['group']}"
    if "pd" in outputs:
        result += f", PD {words.percent(outputs['pd'], 2)}, {outputs['points']:.0f} points"
    if "grade" in outputs:
        result += f", grade {outputs['grade']}"
    if "decision" in outputs:
        result += f": {outputs['decision']}"
    if outputs.get("rule"):
        result += f", by rule {outputs['rule']}"
    facts = [("Borrower", f"row {borrower.row}" + (f", id {borrower.id}" if borrower.id else "")), ("Result", result)]
    screen.facts(
        [*facts, ("Reasons", ", ".join(borrower.reasons) or "none"), ("Flags", ", ".join(borrower.flags) or "none")]
    )
    screen.facts(("Code", f"{each['code']} {each['text']}") for each in borrower.reason_codes)
    screen.line()
    rows = [[each.column, each.value[:24] or "(blank)", f"{each.contribution:+.4f}"] for each in borrower.contributions]
    header = ["Column", "Value", "Contribution"]
    if borrower.base_points is not None:
        header.append("Points")
        rows = [[*row, str(each.points)] for row, each in zip(rows, borrower.contributions, strict=True)]
    screen.table(header, rows, [max(each.contribution, 0) for each in borrower.contributions])
    if borrower.base_points is not None:
        screen.line(f"Base {borrower.base_points} + these points = {outputs['points']} points")
    screen.line(
        f"Reference {borrower.reference_score:.4f} + contributions {score - borrower.reference_score:.4f} = score "
        f"{score:.4f}"
    )
    if changed:
        _show_counterfactual(screen, changed)


def _show_counterfactual(screen: Screen, changed: Counterfactual) -> None:
    target = words.percent(changed.target, 2)
    pd = words.percent(changed.pd, 2)
    if not changed.reached:
        screen.heading(f"No change was found that reaches a PD of {target}. The best reaches {pd}.")
        screen.line("Blanks and special codes are left alone, and numbers stay in their training range.")
    elif changed.changes:
        screen.heading(f"The smallest change that reaches a PD of {target}. It gives {pd}.")
    else:
        screen.heading(f"No change is needed: the PD is already within {target}.")
    rows = [
        [each.column, *(value if isinstance(value, str) else f"{value:,.10g}" for value in (each.before, each.after))]
        for each in changed.changes
    ]
    if rows:
        screen.table(["Column", "From", "To"], rows)


def show_explanation(screen: Screen, model: Model) -> None:
    explanation = model.explained("explain")
    screen.facts([("Model", model.id), ("Reference", f"score {model.reference_score:.4f}"), *formula_facts(model)])
    screen.heading("Importance: mean absolute contribution over the training rows")
    rows = [[name, f"{size:.4f}"] for name, size in explanation.importance.items()]
    screen.table(["Column", "Importance"], rows, list(explanation.importance.values()))
    if model.card:
        show_card(screen, require_risk_model(model, "a card"))
    elif model.traits.has_shapes:
        _show_shapes(screen, model)
        screen.line()
        screen.line(interaction_sentence(model))
    if explanation.interactions:
        screen.heading("Strongest interactions: standard deviation of the pair's own term")
        screen.table(
            ["Column", "With", "Strength"],
            [[each.first, each.second, f"{each.strength:.4f}"] for each in explanation.interactions],
        )


def _show_shapes(screen: Screen, model: Model) -> None:
    for table in shape_tables(model):
        screen.heading(table.title)
        bins = table.bins
        rows = [
            [each.label[:30], words.count(each.rows), words.percent(each.rate), f"{each.height:+.3f}"] for each in bins
        ]
        lowest = min(each.height for each in bins)
        screen.table(["Bin", "Rows", "Default rate", "Shape"], rows, [each.height - lowest for each in bins])


def show_blanks(tally: BlankTally, screen: Screen) -> None:
    screen.line(
        f"Of {words.count(tally.declined)} declined borrowers, the share approved if one column alone were blank"
    )
    shares = dict(sorted(tally.shares.items(), key=lambda each: -(each[1] or 0)))
    screen.table(
        ["Column", "Helped"], [[name, words.percent(each)] for name, each in shares.items()], [*shares.values()]
    )


def show_directions(moves: list[Moves], screen: Screen) -> None:
    screen.line("The share of borrowers whose score moves the wrong way when one column alone moves a step")
    rows = [[each.column, each.direction, words.percent(each.against, 2)] for each in moves]
    screen.table(["Column", "Direction", "Against"], rows, [each.against for each in moves])


def borrower_document(model: Model, borrower: Borrower, changed: Counterfactual | None) -> Document:
    facts = {key: value for key, value in asdict(borrower).items() if key != "columns"}
    if changed:
        changes = [{"column": each.column, "from": each.before, "to": each.after} for each in changed.changes]
        facts["counterfactual"] = {"reached": changed.reached, "pd": changed.pd, "changes": changes}
    return {"model_id": model.id} | facts.pop("outputs") | facts


def importance_records(model: Model) -> Records:
    return [{"column": name, "importance": size} for name, size in model.explained("explain").importance.items()]


def explanation_document(model: Model) -> Document:
    pairs: Records = [
        {"columns": [each.first, each.second], "strength": each.strength}
        for each in model.explained("explain").interactions
    ]
    return {
        "model_id": model.id,
        "reference_score": model.reference_score,
        "importance": importance_records(model),
        "interactions": pairs,
        "interaction_share": model.explained("explain").interaction_share,
        "shapes": [each.document() for each in shape_tables(model)],
        "scorecard": card_records(require_risk_model(model, "a card")) if model.card else None,
    }
