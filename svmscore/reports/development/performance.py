"""The model: what it is, how well it ranks, its groups and its card."""

from dataclasses import replace

from svmscore.reports import charts
from svmscore.reports.blocks import Block, FactList, Figures, Section, Tabulated, Text
from svmscore.reports.card import card_table
from svmscore.reports.development.challenger import Challenger, challenger_table
from svmscore.reports.development.report_data import Dossier
from svmscore.reports.model_page import group_tables, risk_charts
from svmscore.reports.model_view import facts_of
from svmscore.reports.shapes import interaction_sentence
from svmscore.reports.words import DASH, fixed, grid_of, percent
from svmscore.risk.table import GroupTable


def model_section(dossier: Dossier, challenger: Challenger | None) -> Section:
    model = dossier.model
    risk_model = dossier.risk_model
    blocks: list[Block] = [FactList(facts_of(model).model_facts())]
    if model.traits.has_shapes and not model.card:
        blocks.append(Text(interaction_sentence(model), "plain"))
    if risk_model:
        blocks.append(_ranking_table(dossier))
        blocks.append(risk_charts(risk_model, dossier.tables, {each.name: each.seen for each in dossier.sets}))
    else:
        image = charts.predicted_against_actual(dossier.tables)
        blocks.append(Figures([("Predicted against actual, by band", image)]))
    blocks += group_tables(model, dossier.tables | {"Train": model.history.train})
    if challenger and model.history.test:
        blocks.append(challenger_table(model.history.test, challenger))
    if risk_model and risk_model.card:
        blocks.append(replace(card_table(risk_model), title="The scorecard"))
    return "The model", blocks


def gini_cells(table: GroupTable) -> dict[str, str]:
    if table.auc_low is None or table.auc_high is None:
        return {"Gini": DASH, "95% interval": DASH}
    ends = [fixed(2 * auc - 1) for auc in (table.auc_low, table.auc_high)]
    return {"Gini": fixed(table.gini), "95% interval": " to ".join(ends)}


def _ranking_table(dossier: Dossier) -> Tabulated:
    rows = []
    for name, table in dossier.tables.items():
        cells = {"Set": name, **gini_cells(table), "AUC": fixed(table.auc), "KS": fixed(table.ks)}
        cells |= {"Default rate": percent(table.rate, 2), "Mean PD": percent(table.mean_pd, 2)}
        rows.append(cells | {"Brier score": fixed(table.brier, 4)})
    legend = "Gini is 2 x AUC - 1: 0 is chance and 1 is perfect. The interval is DeLong's."
    return Tabulated(grid_of(rows), "Performance", legend)
