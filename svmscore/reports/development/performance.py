"""The report's section on the model: how well it ranks, its groups, and a logistic regression to beat."""

from dataclasses import dataclass, replace

from svmscore.config.schema import Features, Settings
from svmscore.core.threads import one_blas_thread
from svmscore.features.encoder import learn_encoder, learn_features
from svmscore.reports import charts
from svmscore.reports.blocks import Block, FactList, Figures, Section, Tabulated, Text
from svmscore.reports.card import card_table
from svmscore.reports.development.report_data import ReportData
from svmscore.reports.model_page import group_tables, risk_charts
from svmscore.reports.model_view import facts_of
from svmscore.reports.shapes import interaction_sentence
from svmscore.reports.words import DASH, comparison, fixed, grid_of, percent
from svmscore.risk.discrimination import Z_95, auc_difference_error
from svmscore.risk.ranking import Ranking
from svmscore.risk.table import GroupTable
from svmscore.training.dataset.loading import Dataset
from svmscore.training.fitting.develop import Development


@dataclass(frozen=True)
class Challenger:
    """A plain logistic regression on the same columns, and the model's lead over it on the test rows."""

    auc: float
    brier: float
    lead: float
    lead_low: float
    lead_high: float


def challenger_of(data: Dataset, development: Development) -> Challenger | None:
    """Fit a logistic regression and compare it with the model on the test rows. None without a test AUC."""
    from sklearn.linear_model import LogisticRegression

    final = development.fit
    seen = development.test
    settings = development.settings
    if (
        data.test is None
        or seen is None
        or development.model.history.test is None
        or development.model.history.test.auc is None
    ):
        return None
    encoder = final.encoder
    x = final.x
    if settings.traits.has_shapes:  # a regression on our own shapes would be no independent check
        settings = Settings(data=settings.data, features=Features(numeric="rank"))
        features = learn_features(final.sample.columns, final.sample.outcomes, final.sample.weights, settings)
        encoder, x = learn_encoder(features, final.sample.columns, final.sample.weights, settings)
    with one_blas_thread():
        regression = LogisticRegression(solver="newton-cholesky")
        regression.fit(x.T, final.sample.outcomes, final.sample.weights)
        pd = regression.predict_proba(encoder.transform(data.test.columns).T)[:, 1]
    auc = Ranking.of(pd, seen.outcomes, seen.weights).auc
    lead = development.model.history.test.auc - auc
    reach = Z_95 * auc_difference_error(seen, pd)
    return Challenger(auc, seen.mean((pd - seen.outcomes) ** 2), lead, lead - reach, lead + reach)


def challenger_sentence(challenger: Challenger) -> str:
    """A sentence on whether the model ranks better than the logistic regression, and by how much."""
    verdict = comparison(challenger.lead_low, challenger.lead_high)
    reach = f"{challenger.lead:+.3f} in AUC; 95% interval {challenger.lead_low:+.3f} to {challenger.lead_high:+.3f}"
    return f"It ranks {verdict} a plain logistic regression on the same columns ({reach})."


def challenger_table(test: GroupTable, challenger: Challenger) -> Tabulated:
    """The test AUC and Brier score of the model and of the logistic regression."""
    figures = (("This model", test.auc, test.brier), ("Logistic regression", challenger.auc, challenger.brier))
    rows = [[name, fixed(auc, 4), fixed(brier, 4)] for name, auc, brier in figures]
    legend = (
        "An untuned logistic regression on the ranks and weights of evidence of the same columns and rows, "
        "without class weights. A higher AUC and a lower Brier score are better."
    )
    return Tabulated((["Model", "Test AUC", "Test Brier score"], rows), "Challenger", legend)


def model_section(report: ReportData, challenger: Challenger | None) -> Section:
    """The section on the model: its performance, charts and groups, the challenger, and any card."""
    model = report.model
    risk_model = report.risk_model
    blocks: list[Block] = [FactList(facts_of(model).model_facts())]
    if model.traits.has_shapes and not model.card:
        blocks.append(Text(interaction_sentence(model), "plain"))
    if risk_model:
        blocks.append(_ranking_table(report))
        blocks.append(risk_charts(risk_model, report.tables, {scored.name: scored.seen for scored in report.sets}))
    else:
        image = charts.predicted_against_actual(report.tables)
        blocks.append(Figures([("Predicted against actual, by band", image)]))
    blocks += group_tables(model, report.tables | {"Train": model.history.train})
    if challenger and model.history.test:
        blocks.append(challenger_table(model.history.test, challenger))
    if risk_model and risk_model.card:
        blocks.append(replace(card_table(risk_model), title="The scorecard"))
    return "The model", blocks


def gini_cells(table: GroupTable) -> dict[str, str]:
    """A table's Gini and its 95% interval, as cells by heading."""
    if table.auc_low is None or table.auc_high is None:
        return {"Gini": DASH, "95% interval": DASH}
    ends = [fixed(2 * auc - 1) for auc in (table.auc_low, table.auc_high)]
    return {"Gini": fixed(table.gini), "95% interval": " to ".join(ends)}


def _ranking_table(report: ReportData) -> Tabulated:
    rows = []
    for name, table in report.tables.items():
        cells = {"Set": name, **gini_cells(table), "AUC": fixed(table.auc), "KS": fixed(table.ks)}
        cells |= {"Default rate": percent(table.rate, 2), "Mean PD": percent(table.mean_pd, 2)}
        rows.append(cells | {"Brier score": fixed(table.brier, 4)})
    legend = "Gini is 2 x AUC - 1: 0 is chance and 1 is perfect. The interval is DeLong's."
    return Tabulated(grid_of(rows), "Performance", legend)
