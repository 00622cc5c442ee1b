"""The sections about a model that several pages share."""

from svmscore.config.combinations import settings_in_use
from svmscore.model.fitted import Model, RiskModel
from svmscore.reports.blocks import Cover, FactList, Figures, OnPage, Section, Tabulated, Text
from svmscore.reports.model_view import facts_of
from svmscore.reports.tables import group_table
from svmscore.reports.words import percent
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable


def subject_of(model: Model) -> str:
    return f"Model {model.id} for {model.inputs.columns.target.name}"


GRANTED_ONLY = (
    "Outcomes exist only for loans that were granted. Applicants who were refused are in none of these figures, "
    "so they say little about a looser policy."
)


def model_cover(title: str, model: Model) -> Cover:
    return Cover(title, subject_of(model), settings_in_use(model.history.trained_with, ["validation", "tune"]))


def about_the_model(model: Model) -> OnPage:
    """How a page about using a model ends."""
    return OnPage(lambda: [("", [Text(GRANTED_ONLY, "plain")]), origin_section(model)])


def origin_section(model: Model) -> Section:
    facts = [*facts_of(model).facts(), ("SHA-256", model.history.provenance.sha256 or "not from a file")]
    facts += [(each.level.capitalize(), f"{each.finding} ({each.code})") for each in model.history.provenance.doubts]
    return "The training data and the model", [FactList(facts)]


def group_tables(model: Model, tables: dict[str, GroupTable]) -> list[Tabulated]:
    return [*(group_table(model, name, each) for name, each in tables.items()), *facts_of(model).more_tables()]


def risk_charts(model: RiskModel, tables: dict[str, GroupTable], sets: dict[str, Observed]) -> Figures:
    from svmscore.reports import charts

    name, seen = list(sets.items())[-1]
    images = [
        (
            f"{'Points' if model.card else 'Scores'} by class, with the cuts ({name.lower()})",
            charts.score_distribution(seen, model.rating.cuts, model.card),
        ),
        ("Default rate by group", charts.rates_by_group(tables, model.rating.calibration.group_pd)),
        ("ROC curve", charts.roc(sets)),
        (
            f"Calibration, by tenth of the scores ({name.lower()})",
            charts.calibration_plot(seen, model.rating.calibration),
        ),
    ]
    return Figures(images)


def pd_against_rate(table: GroupTable) -> str:
    return f"The mean PD is {percent(table.mean_pd, 2)}; the default rate is {percent(table.rate, 2)}."
