"""What only the validation page has room for."""

import numpy as np

from svmscore.commands.validate.workflow import Validation
from svmscore.features.bin_table import BinTable
from svmscore.features.stability import psi_parts
from svmscore.render import charts
from svmscore.render.blocks import Figures, Section, Tabulated, Text
from svmscore.render.model_page import origin_section, risk_charts
from svmscore.render.words import fixed, percent


def opening(result: Validation) -> list[Section]:
    if not len(result.known.scores):
        return []
    return [("", [risk_charts(result.model, {"Data": result.table}, {"Data": result.known})])]


def detail(result: Validation) -> list[Section]:
    legend = (
        "Red needs both significance, after Holm's correction, and a material size. The thresholds are conventions, "
        "listed under Settings. Each p is shown before the correction."
    )
    return [("", [Text(legend)]), *_drift_section(result), *_predictors_section(result), origin_section(result.model)]


def _drift_section(result: Validation) -> list[Section]:
    """The bins behind each column whose PSI is not green."""
    model = result.model
    rows = result.book.rows
    tables = []
    coloured = {
        each.subject: each.status
        for each in result.checks
        if each.name == "psi" and not each.segment and each.status != "green"
    }
    for feature, table, bins in zip(
        model.score.encoder.columns, model.history.baseline.tables, result.book.derived, strict=True
    ):
        if feature.column in coloured:
            now = np.bincount(bins, rows.weights, len(table.bins))
            then = np.array(table.rows)
            shares = zip(table.bins.labels, then / then.sum(), now / now.sum(), psi_parts(now, then), strict=True)
            grid = [
                [label, percent(before), percent(after), fixed(part)]
                for label, before, after, part in shares
                if before or after
            ]
            tables.append(
                Tabulated(
                    (["Bin", "Development", "Now", "Part of the PSI"], grid),
                    f"{feature.column} ({coloured[feature.column]})",
                )
            )
    return [("The bins behind the drift", tables)] if tables else []


def _predictors_section(result: Validation) -> list[Section]:
    model = result.model
    seen = result.known
    images = []
    order = list(model.score.explanation.importance) if model.score.explanation else model.score.encoder.names
    pd = model.rating.calibration.pd(seen.scores)
    is_known = result.book.rows.is_known
    for position in map(model.score.encoder.names.index, order[: charts.SHOWN_COLUMNS] if len(pd) else []):
        places = result.book.derived[position][is_known]
        table = BinTable.of_places(model.history.baseline.tables[position].bins, places, seen.outcomes, seen.weights)
        mean_pds = table.means(np.bincount(places, seen.weights * pd, len(table.bins)))
        images.append((model.score.encoder.names[position], charts.of_table(table, mean_pds)))
    legend = "Bars: borrowers. On the right-hand scale, dots are the observed default rate and dashes are the mean PD."
    return [("Each predictor", [Text(legend), Figures(images, across=3)])] if images else []
