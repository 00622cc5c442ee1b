"""The sample: where the rows came from, which were left out, and how the rest were split."""

from collections.abc import Iterator

import numpy as np

from svmscore.model.history import Provenance
from svmscore.reading.columns.periods import period_name
from svmscore.reports.blocks import Block, FactList, Section, Tabulated
from svmscore.reports.development.report_data import ReportData
from svmscore.reports.model_view import definition_facts
from svmscore.reports.words import DASH, count, grid_of, percent
from svmscore.training.dataset.exclusions import Exclusions


def sample_section(report: ReportData) -> Section:
    """The section on the sample: its target and split, and the rows and columns that were left out."""
    blocks: list[Block] = [FactList(list(_facts(report)))]
    for excluded in report.data.exclusions:
        blocks.append(_steps_table(excluded))
    blocks.append(_sets_table(report))
    if report.model.history.provenance.left_out_columns:
        blocks.append(_left_out_table(report.model.history.provenance))
    return "The sample", blocks


def _facts(report: ReportData) -> Iterator[tuple[str, str]]:
    schema = report.model.inputs.columns
    data = report.settings.data
    if schema.labels:
        yield "Default", f"{schema.target.name} = {' or '.join(schema.labels.bad)}"
        yield "No default", f"{schema.target.name} = {' or '.join(schema.labels.good)}"
    else:
        yield "Target", schema.target.name
    yield from definition_facts(report.model.inputs.target_formula, report.model.history.provenance)
    if data.where:
        yield "Where", data.where
    if schema.weight:
        kind = "a size, such as an amount" if report.train.sample.relative else "a count of borrowers"
        yield "Weight", f"{schema.weight.name}, which is {kind}"
    yield "Split", _split_sentence(report)
    yield "Dates", report.settings.split.date or data.date or "not known: data.date names the column that holds them"


def _split_sentence(report: ReportData) -> str:
    split = report.settings.split
    if len(report.sets) == 1:
        return "None: every row was used for training."
    if split.test_path:
        return "By file: the test rows come from a file of their own."
    if split.date:
        return f"By date: the test rows are those whose {split.date} is {split.test_from} or later."
    sentence = f"At random, with seed {split.seed}: {split.test_size:.0%} of the rows are for testing"
    if report.risk_model:
        sentence += ", in each class"
    if report.train.sample.by_id:
        sentence += f". Rows with the same {report.model.inputs.columns.id} stay together"
    return sentence + "."


def _steps_table(excluded: Exclusions) -> Tabulated:
    """The steps from a file's rows to those that were used, with how many each one left out."""
    left = excluded.rows
    rows = [["Rows in the file", "", count(left)]]
    for cause, removed in excluded.left_out.items():
        left -= removed
        rows.append([f"Left out: {cause}", count(removed), count(left)])
    if excluded.inferred:
        left += excluded.inferred
        rows.append(["Brought back, with an inferred outcome", count(-excluded.inferred), count(left)])
    rows.append(["Rows used", "", count(left)])
    footer = f"SHA-256 of the file: {excluded.sha256}" if excluded.sha256 else ""
    return Tabulated((["Step", "Rows left out", "Rows left"], rows), f"From {excluded.file} to the model", footer)


def _sets_table(report: ReportData) -> Tabulated:
    rows = []
    for scored in report.sets:
        cells = {"Set": scored.name, "Rows": count(len(np.unique(np.asarray(scored.sample.positions))))}
        if report.model.inputs.columns.weight:
            cells["Weight"] = count(scored.table.rows)
        if report.risk_model:
            cells |= {"Defaults": count(scored.table.defaults), "Rate": percent(scored.table.rate, 2)}
        if scored.sample.days is not None:
            days = scored.sample.days[~np.isnan(scored.sample.days)]
            cells["First date"] = period_name(days.min()) if len(days) else DASH
            cells["Last date"] = period_name(days.max()) if len(days) else DASH
        rows.append(cells)
    if inferred := report.model.history.provenance.inferred:
        cells = {"Set": "Inferred, for training", "Rows": count(report.data.exclusions[0].inferred)}
        rows.append(cells | {"Defaults": count(inferred.defaults)})
    return Tabulated(grid_of(rows), "The sets")


def _left_out_table(origin: Provenance) -> Tabulated:
    rows = [[why, ", ".join(names), count(len(names))] for why, names in origin.left_out_by_reason.items()]
    return Tabulated((["Why", "Columns", "Count"], rows), "Columns that were left out")
