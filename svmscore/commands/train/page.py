"""One self-contained HTML page for a model committee."""

from collections.abc import Iterator

from svmscore.commands.train.evidence import Challenger, Effect, challenger_of, column_effects
from svmscore.config.combinations import settings_in_use
from svmscore.data.dataset import Dataset
from svmscore.fitting.develop import Development
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.render import charts, words
from svmscore.render.model_page import groups_section, model_section, pd_against_rate, risk_charts, subject_of
from svmscore.render.model_view import view_of
from svmscore.render.page import Figures, Page, Section, Tabulated, Text
from svmscore.render.tables import STYLES
from svmscore.risk.table import GroupTable


def development_report(data: Dataset, development: Development, notices: list[Notice], tuning: Section | None) -> str:
    model, challenger = development.model, challenger_of(data, development)
    tables = view_of(model).tables
    sets = {name: seen for name, seen in (("Train", development.train), ("Test", development.test)) if seen}
    if isinstance(model, RiskModel):
        summary, drawn = list(_risk_summary(model, challenger)), risk_charts(model, tables, sets)
    else:
        table = model.test or model.train
        summary = [f"Its predictions miss by {words.short(table.mae)} on average; R2 is {words.fixed(table.r2, 2)}."]
        drawn = "", [Figures([("Predicted against actual, by band", charts.predicted_against_actual(tables))])]
    sections = [drawn, model_section(model), groups_section(model, tables)]
    sections += [_challenger_section(model.test, challenger)] if challenger and model.test else []
    sections += [*filter(None, [tuning]), _effects_section(model, column_effects(development, charts.SHOWN_COLUMNS))]
    used = settings_in_use(model.trained_with, ["validation", *["tune"] * (not tuning)])
    title = "Tuning report" if tuning else "Development report"
    return Page(title, subject_of(model), [*_opening(model), *summary], sections, notices, used).html()


def _effects_section(model: Model, effects: list[Effect]) -> Section:
    parts = [value for each in effects for value in each.contributions]
    scale, is_rate = (min(0, *parts) * 1.05, max(0, *parts) * 1.05), STYLES[model.task].outcome_is_rate
    bars = "contribution to the score, most important column first" if model.explanation else "score"
    legend = f"By bin of the training rows. Bars: the mean {bars}. "
    images = [
        charts.by_bin(each.bins, each.contributions, each.outcomes, each.modelled, scale, is_rate) for each in effects
    ]
    captions = [each.column for each in effects]
    legend += "On the right-hand scale, dots are the actual outcome and dashes are the model's."
    legend += f" The first {len(effects)} columns are shown." * (len(effects) < len(model.columns.names))
    return "Each column's effect", [Text(legend), Figures(list(zip(captions, images, strict=True)), across=3)]


def _opening(model: Model) -> Iterator[str]:
    table = model.test or model.train
    rows = f"{words.count(table.rows)} " + (
        "test rows that it never saw" if model.test else "training rows, which flatter it"
    )
    yield f"The model was fitted to {words.count(model.train.rows)} rows and {len(model.columns.names)} columns."
    yield f"It is judged here on {rows}."


def _risk_summary(model: RiskModel, challenger: Challenger | None) -> Iterator[str]:
    table = model.test or model.train
    if table.auc is not None:
        yield f"It ranks a defaulter as riskier than a non-defaulter {table.auc:.0%} of the time (AUC {table.auc:.3f})."
    filled = [row for row in table.groups if row.known]
    ends = (
        f"{words.percent(row.rate)} in {f'grade {row.grade}' if row.grade else f'group {row.group}'} "
        f"({words.count(row.rows)} borrowers)"
        for row in (filled[0], filled[-1])
    )
    yield "Default rates run from " + " to ".join(ends) + "."
    yield pd_against_rate(table)
    if challenger:
        comparison = (
            "better than"
            if challenger.lead_low > 0
            else "worse than"
            if challenger.lead_high < 0
            else "about as well as"
        )
        reach = f"{challenger.lead:+.3f} in AUC; 95% interval {challenger.lead_low:+.3f} to {challenger.lead_high:+.3f}"
        yield f"It ranks {comparison} a plain logistic regression on the same columns ({reach})."


def _challenger_section(test: GroupTable, challenger: Challenger) -> Section:
    figures = (("This model", test.auc, test.brier), ("Logistic regression", challenger.auc, challenger.brier))
    rows = [[name, words.fixed(auc, 4), words.fixed(brier, 4)] for name, auc, brier in figures]
    legend = (
        "An untuned logistic regression on the classic features of the same columns and rows, "
        "without class weights. A higher AUC and a lower Brier score are better."
    )
    return "Challenger", [Text(legend), Tabulated((["Model", "Test AUC", "Test Brier score"], rows))]
