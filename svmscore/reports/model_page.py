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
    """The line under a page's title, which names the model and its target."""
    return f"Model {model.id} for {model.inputs.columns.target.name}"


GRANTED_ONLY = (
    "Outcomes exist only for loans that were granted. Applicants who were refused are in none of these figures, "
    "so they say little about a looser policy."
)


def model_cover(title: str, model: Model) -> Cover:
    """The cover of a page about a model, with the settings that it was trained with."""
    return Cover(title, subject_of(model), settings_in_use(model.history.trained_with, ["validation", "tune"]))


def about_the_model(model: Model) -> OnPage:
    """The end of a page about using a model: what granted loans can't show, and the model's origin."""
    return OnPage(lambda: [("", [Text(GRANTED_ONLY, "plain")]), origin_section(model)])


def origin_section(model: Model) -> Section:
    """The section on how a model was made: its facts, its data's hash and the doubts raised in training."""
    facts = [*facts_of(model).facts(), ("SHA-256", model.history.provenance.sha256 or "not from a file")]
    facts += [
        (doubt.level.capitalize(), f"{doubt.finding} ({doubt.code})") for doubt in model.history.provenance.doubts
    ]
    return "The training data and the model", [FactList(facts)]


def group_tables(model: Model, tables: dict[str, GroupTable]) -> list[Tabulated]:
    """The table of groups for each set of rows, and then the table of PDs if the model has them."""
    return [*(group_table(model, name, table) for name, table in tables.items()), *facts_of(model).more_tables()]


def risk_charts(model: RiskModel, tables: dict[str, GroupTable], sets: dict[str, Observed]) -> Figures:
    """The four charts of how a model ranks and is calibrated. Two are of the last set of rows alone."""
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
    """A sentence that sets a table's mean PD beside its default rate."""
    return f"The mean PD is {percent(table.mean_pd, 2)}; the default rate is {percent(table.rate, 2)}."
