"""The development report as a whole: its summary, its sections in order, its limitations and its sign-off."""

from collections.abc import Iterator

from svmscore.config.combinations import settings_in_use
from svmscore.core.notices import Notice
from svmscore.features.summary import NumberColumn
from svmscore.model.fitted import Model
from svmscore.reports.blocks import Cover, FactList, Section, Tabulated, Text
from svmscore.reports.development.bins import binned_columns
from svmscore.reports.development.columns import each_column_section, overview_section
from svmscore.reports.development.performance import (
    Challenger,
    challenger_of,
    challenger_sentence,
    gini_cells,
    model_section,
)
from svmscore.reports.development.policy import policy_section
from svmscore.reports.development.report_data import ReportData
from svmscore.reports.development.sample import sample_section
from svmscore.reports.development.vintages import vintages_section
from svmscore.reports.model_page import GRANTED_ONLY, pd_against_rate, subject_of
from svmscore.reports.model_view import facts_of
from svmscore.reports.page import Page
from svmscore.reports.words import counted, fixed, percent, short
from svmscore.risk.table import GroupRow, GroupTable
from svmscore.training.dataset.loading import Dataset
from svmscore.training.fitting.develop import Development

FEWEST_FOR_A_RATE = 10  # borrowers, for a group to be named in the summary


def standing_limits(report: ReportData) -> Iterator[str]:
    """The limitations that follow from how the model was made, whatever the notices say."""
    model = report.model
    split = report.settings.split
    if report.risk_model:
        yield GRANTED_ONLY
    if inferred := model.history.provenance.inferred:
        yield (
            f"What the model says of those once declined comes from model {inferred.model_id}, and no test here can "
            "confirm it. The training groups and the card count them; every other table is of real outcomes."
        )
    if len(report.sets) == 1:
        yield "There are no test rows. Every figure is from the rows that the model learned from, which flatter it."
    elif not split.date and not split.test_path:
        yield "The test rows were drawn at random from the same period, so they don't show how the model will age."
    if not model.traits.has_shapes:
        yield "Without shapes, no column is held to a direction: a worse value can earn a better score."
    shapes = model.score.encoder.shapes
    free = [shape.column for shape in shapes if shape.direction == "free" and isinstance(shape, NumberColumn)]
    if free:
        yield f"These numbers are held to no direction, so risk may rise and fall along them: {', '.join(free)}."


def development_report(data: Dataset, development: Development, notices: list[Notice], tuning: Section | None) -> Page:
    """The whole report on a newly trained model. With a `tuning` section, it is a tuning report."""
    report = ReportData.of(data, development)
    model = report.model
    risk_model = report.risk_model
    challenger = challenger_of(data, development)
    columns = binned_columns(report)
    sections = [sample_section(report), overview_section(report, columns), model_section(report, challenger)]
    if tuning:
        sections.append(tuning)
    sections.append(vintages_section(report, columns))
    if risk_model:
        sections.append(policy_section(risk_model, report.sets))
    hidden = ["validation"] if tuning else ["validation", "tune"]
    if report.settings.split.test_path:  # a model does not keep paths, so it can't tell
        hidden.append("split.test_size")
    title = "Tuning report" if tuning else "Development report"
    return Page(
        cover=Cover(title, subject_of(model), settings_in_use(model.history.trained_with, hidden)),
        summary=list(map(Text, _summary(report, challenger))),
        sections=sections,
        notices=notices,
        limits=list(standing_limits(report)),
        closing=[_sign_off_section(model), each_column_section(report, columns), _solver_section(model)],
    )


def _summary(report: ReportData, challenger: Challenger | None) -> Iterator[str]:
    model = report.model
    table = model.history.test or model.history.train
    judged_on = counted(table.rows, "test row") if model.history.test else "those rows, which flatter it"
    yield (
        f"The {model.traits.name} model was fitted to {counted(model.history.train.rows, 'row')} and "
        f"{counted(len(model.inputs.columns.names), 'column')}. It is judged here on {judged_on}."
    )
    if inferred := model.history.provenance.inferred:
        yield inferred.sentence
    if report.risk_model:
        yield from _risk_summary(table)
    else:
        yield f"Its predictions miss by {short(table.mae)} on average; R2 is {fixed(table.r2, 2)}."
    if challenger:
        yield challenger_sentence(challenger)


def _risk_summary(table: GroupTable) -> Iterator[str]:
    if table.auc is not None:
        gini = gini_cells(table)
        yield (
            f"It ranks a defaulter as riskier than a non-defaulter {table.auc:.0%} of the time: the AUC is "
            f"{table.auc:.3f}, and the Gini {gini['Gini']} (95% interval {gini['95% interval']})."
        )
    if table.auc_high is not None and table.auc_high < 0.5:
        yield "That is worse than chance: on these rows the model ranks backwards."
    elif table.auc_low is not None and table.auc_low <= 0.5:
        yield "That is not clearly better than chance."
    filled = [row for row in table.groups if (row.known or 0) >= FEWEST_FOR_A_RATE]
    filled = filled or [row for row in table.groups if row.known]
    yield f"Default rates run from {_rate_in(filled[0])} to {_rate_in(filled[-1])}."
    yield pd_against_rate(table)


def _rate_in(row: GroupRow) -> str:
    name = f"grade {row.grade}" if row.grade else f"group {row.group}"
    return f"{percent(row.rate)} in {name} ({counted(row.rows, 'borrower')})"


def _sign_off_section(model: Model) -> Section:
    rows = [[role, "", "", ""] for role in ("Developer", "Validator", "Approver")]
    legend = f"For model {model.id}. Any change to its scores, PDs, policy or reasons gives it another id."
    confirmation = (
        "svmscore leaves out the protected attributes that it recognises, but no list of them is complete. "
        "The developer should confirm that none of the columns that this model reads is one, or stands for one: "
        f"{', '.join(model.inputs.columns.input_names)}."
    )
    return "Sign-off", [
        Text(confirmation),
        Tabulated((["Role", "Name", "Date", "Signature"], rows), footer=legend, kind="form"),
    ]


def _solver_section(model: Model) -> Section:
    legend = (
        "The primal is what the fit minimises, and the dual is a floor that no model of this form can go below. "
        "The gap between them, as a share of the primal, shows how near this fit is to the best one."
    )
    return "Appendix: the solver", [Text(legend), FactList(facts_of(model).solver_facts())]
