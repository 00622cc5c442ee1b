"""The sample: where the rows came from, which were left out, and how the rest were split."""

from collections.abc import Iterator

import numpy as np

from svmscore.model.history import Provenance
from svmscore.reading.columns.periods import period_name
from svmscore.reports.blocks import Block, FactList, Section, Tabulated
from svmscore.reports.development.report_data import Dossier
from svmscore.reports.model_view import definition_facts
from svmscore.reports.words import DASH, count, grid_of, percent
from svmscore.training.dataset.exclusions import Intake


def sample_section(dossier: Dossier) -> Section:
    blocks: list[Block] = [FactList(list(_facts(dossier)))]
    for intake in dossier.data.intakes:
        blocks.append(_steps_table(intake))
    blocks.append(_sets_table(dossier))
    if dossier.model.history.provenance.left_out_columns:
        blocks.append(_left_out_table(dossier.model.history.provenance))
    return "The sample", blocks


def _facts(dossier: Dossier) -> Iterator[tuple[str, str]]:
    schema = dossier.model.inputs.columns
    data = dossier.settings.data
    if schema.labels:
        yield "Default", f"{schema.target.name} = {' or '.join(schema.labels.bad)}"
        yield "No default", f"{schema.target.name} = {' or '.join(schema.labels.good)}"
    else:
        yield "Target", schema.target.name
    yield from definition_facts(dossier.model.inputs.target_formula, dossier.model.history.provenance)
    if data.where:
        yield "Where", data.where
    if schema.weight:
        kind = "a size, such as an amount" if dossier.train.sample.relative else "a count of borrowers"
        yield "Weight", f"{schema.weight.name}, which is {kind}"
    yield "Split", _split_sentence(dossier)
    yield "Dates", dossier.settings.split.date or data.date or "not known: data.date names the column that holds them"


def _split_sentence(dossier: Dossier) -> str:
    split = dossier.settings.split
    if len(dossier.sets) == 1:
        return "None: every row was used for training."
    if split.test_path:
        return "By file: the test rows come from a file of their own."
    if split.date:
        return f"By date: the test rows are those whose {split.date} is {split.test_from} or later."
    sentence = f"At random, with seed {split.seed}: {split.test_size:.0%} of the rows are for testing"
    if dossier.risk_model:
        sentence += ", in each class"
    if dossier.train.sample.by_id:
        sentence += f". Rows with the same {dossier.model.inputs.columns.id} stay together"
    return sentence + "."


def _steps_table(intake: Intake) -> Tabulated:
    left = intake.rows
    rows = [["Rows in the file", "", count(left)]]
    for cause, removed in intake.left_out.items():
        left -= removed
        rows.append([f"Left out: {cause}", count(removed), count(left)])
    if intake.inferred:
        left += intake.inferred
        rows.append(["Brought back, with an inferred outcome", count(-intake.inferred), count(left)])
    rows.append(["Rows used", "", count(left)])
    footer = f"SHA-256 of the file: {intake.sha256}" if intake.sha256 else ""
    return Tabulated((["Step", "Rows left out", "Rows left"], rows), f"From {intake.file} to the model", footer)


def _sets_table(dossier: Dossier) -> Tabulated:
    rows = []
    for each in dossier.sets:
        cells = {"Set": each.name, "Rows": count(len(np.unique(np.asarray(each.sample.lines))))}
        if dossier.model.inputs.columns.weight:
            cells["Weight"] = count(each.table.rows)
        if dossier.risk_model:
            cells |= {"Defaults": count(each.table.defaults), "Rate": percent(each.table.rate, 2)}
        if each.sample.days is not None:
            days = each.sample.days[~np.isnan(each.sample.days)]
            cells["First date"] = period_name(days.min()) if len(days) else DASH
            cells["Last date"] = period_name(days.max()) if len(days) else DASH
        rows.append(cells)
    if inferred := dossier.model.history.provenance.inferred:
        cells = {"Set": "Inferred, for training", "Rows": count(dossier.data.intakes[0].inferred)}
        rows.append(cells | {"Defaults": count(inferred.defaults)})
    return Tabulated(grid_of(rows), "The sets")


def _left_out_table(origin: Provenance) -> Tabulated:
    rows = [[why, ", ".join(names), count(len(names))] for why, names in origin.left_out_by_reason.items()]
    return Tabulated((["Why", "Columns", "Count"], rows), "Columns that were left out")
