"""Each command's result, for a person to read."""

from svmscore.model.fitted import Model, RiskModel
from svmscore.render import tuning_words, words
from svmscore.render.screen import Screen
from svmscore.risk.table import GroupTable
from svmscore.workflows.bucket import Bucketing
from svmscore.workflows.explain import Borrower
from svmscore.workflows.tune import Tuning
from svmscore.workflows.validate import Validation


def show_table(screen: Screen, name: str, table: GroupTable, regression: bool) -> None:
    screen.heading(words.table_title(name, table, regression))
    bars = [(row.actual if regression else row.rate) if table.known else row.share for row in table.groups]
    screen.table(*words.group_grid(table, regression), bars)
    if measures := words.table_measures(table):
        screen.line(measures)


def show_model(screen: Screen, model: Model, seconds: float | None = None) -> None:
    screen.facts(words.model_facts(model, seconds))
    for name, table in (("Train", model.train), ("Test", model.test)):
        if table:
            show_table(screen, name, table, model.settings.regression)
    if isinstance(model, RiskModel):
        screen.heading(words.pd_title(model))
        screen.table(*words.pd_grid(model))


def show_bucketing(screen: Screen, result: Bucketing, regression: bool) -> None:
    rows = f"{result.feed.rows:,} scored, {result.rejected:,} rejected, {result.skipped:,} lines skipped"
    screen.facts([("Model", result.model_id), ("Rows", rows)])
    show_table(screen, "Data", result.table, regression)


def show_tuning(screen: Screen, tuning: Tuning) -> None:
    screen.facts(words.data_facts(tuning.data.schema, tuning.data.provenance))
    screen.heading(f"Candidates, by {tuning.settings.tune.folds}-fold cross-validation on the training rows")
    screen.table(*tuning_words.candidate_grid(tuning))
    if tuning.best:
        screen.heading("Actual mean by band" if tuning.settings.regression else "Default rate by group")
        screen.table(*tuning_words.rate_grid(tuning))
        screen.line()
        screen.line(tuning_words.verdict(tuning, tuning.best))


def show_validation(screen: Screen, result: Validation) -> None:
    screen.facts([("Model", result.model.id), ("Data", result.file)])
    show_table(screen, "Data", result.table, regression=False)
    screen.heading("Checks")
    screen.table(
        *words.check_grid([each for each in result.checks if each.segment is None and each.name != "binomial"])
    )
    if any(each.segment for each in result.checks):
        screen.heading("By segment")
        screen.table(*words.segment_grid(result.checks))
    screen.line()
    screen.line(f"Status: {result.status}", result.status)


def show_borrower(screen: Screen, borrower: Borrower) -> None:
    outputs, score = borrower.outputs, borrower.outputs["score"]
    result = f"score {score:.4f}, group {outputs['group']}"
    if "pd" in outputs:
        result += f", PD {words.percent(outputs['pd'], 2)}, {outputs['points']:.0f} points"
    facts = [("Borrower", f"row {borrower.row}" + (f", id {borrower.id}" if borrower.id else "")), ("Result", result)]
    screen.facts(
        [*facts, ("Reasons", ", ".join(borrower.reasons) or "none"), ("Flags", ", ".join(borrower.flags) or "none")]
    )
    screen.line()
    rows = [[each.column, each.value[:24] or "(blank)", f"{each.contribution:+.4f}"] for each in borrower.contributions]
    screen.table(
        ["Column", "Value", "Contribution"], rows, [max(each.contribution, 0) for each in borrower.contributions]
    )
    screen.line(
        f"Reference {borrower.reference_score:.4f} + contributions {score - borrower.reference_score:.4f} = score "
        f"{score:.4f}"
    )


def show_explanation(screen: Screen, model: Model) -> None:
    explanation = model.explained("explain")
    screen.facts([("Model", model.id), ("Reference", f"score {model.reference_score:.4f}")])
    screen.heading("Importance: mean absolute contribution over the training rows")
    rows = [[name, f"{size:.4f}"] for name, size in explanation.importance.items()]
    screen.table(["Column", "Importance"], rows, list(explanation.importance.values()))
    if explanation.interactions:
        screen.heading("Strongest interactions: standard deviation of the pair's own term")
        screen.table(
            ["Column", "With", "Strength"],
            [[each.first, each.second, f"{each.strength:.4f}"] for each in explanation.interactions],
        )
