"""The sections about a model that several pages share."""

from collections.abc import Sequence

from svmscore.config.combinations import settings_in_use
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.render import charts
from svmscore.render.model_view import view_of
from svmscore.render.page import FactList, Figures, Page, Section, Tabulated
from svmscore.render.words import percent
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable


def subject_of(model: Model) -> str:
    return f"Model {model.id} for {model.columns.target.name}"


GRANTED_ONLY = (
    "Outcomes exist only for loans that were granted. Applicants who were refused are in none of these figures, "
    "so they say little about a looser policy."
)


def model_page(
    title: str, model: Model, summary: Sequence[str], sections: Sequence[Section], notices: list[Notice]
) -> str:
    """A page about using a model, which ends with what the model is."""
    settings = settings_in_use(model.trained_with, ["validation", "tune"])
    return Page(
        title, subject_of(model), [*summary, GRANTED_ONLY], [*sections, origin_section(model)], notices, settings
    ).html()


def origin_section(model: Model) -> Section:
    facts = [*view_of(model).facts(), ("SHA-256", model.provenance.sha256 or "not from a file")]
    facts += [(each.level.capitalize(), f"{each.finding} ({each.code})") for each in model.provenance.doubts]
    return "The training data and the model", [FactList(facts)]


def group_tables(model: Model, tables: dict[str, GroupTable]) -> list[Tabulated]:
    view = view_of(model)
    style = view.style
    by_set = [
        Tabulated(style.grid(each), style.title(name, each), style.measures(each)) for name, each in tables.items()
    ]
    return [*by_set, *(Tabulated(grid, title) for title, grid in view.more_grids().items())]


def risk_charts(model: RiskModel, tables: dict[str, GroupTable], sets: dict[str, Observed]) -> Figures:
    name, seen = list(sets.items())[-1]
    images = [
        (f"Scores by class, with the cuts ({name.lower()})", charts.score_distribution(seen, model.cuts)),
        ("Default rate by group", charts.rates_by_group(tables, model.calibration.group_pd)),
        ("ROC curve", charts.roc(sets)),
        (f"Calibration, by tenth of the scores ({name.lower()})", charts.calibration_plot(seen, model.calibration)),
    ]
    return Figures(images)


def pd_against_rate(table: GroupTable) -> str:
    return f"The mean PD is {percent(table.mean_pd, 2)}; the default rate is {percent(table.rate, 2)}."
