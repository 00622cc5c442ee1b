"""What only the validation page has room for."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from svmscore.core.arrays import Floats
from svmscore.features.bin_table import BinTable, psi_parts
from svmscore.monitoring.validation import Validation
from svmscore.reports import charts
from svmscore.reports.blocks import Figures, Section, Tabulated, Text
from svmscore.reports.model_page import origin_section, risk_charts
from svmscore.reports.words import count, fixed, percent

MOST_VINTAGES = 24


def trends(result: Validation) -> list[Section]:
    segments = result.segments
    if len(segments) < 2:
        return []
    yardsticks = {
        each.segment: each.expected for each in result.checks if (each.name, each.subject) == ("auc", "scores")
    }
    lending = {"approved": [segment.share_with("approve") for segment in segments]}
    lending["booked"] = [None if each.booked is None else each.booked / each.rows for each in segments]
    by_chart: dict[str, dict[str, list[Any]]] = {
        "Approval": lending,
        "Default rate against PD": {
            "rate": [each.rate for each in segments],
            "PD": [each.mean_pd for each in segments],
        },
        "Ranking": {
            "AUC": [each.auc for each in segments],
            "expected": [yardsticks.get(each.segment) for each in segments],
        },
        "Drift": {"PSI of the groups": [each.psi for each in segments]},
    }
    names = [str(each.segment) for each in segments]
    images = []
    for place, (title, series) in enumerate(by_chart.items()):
        lines = {
            label: np.array(values, float)
            for label, values in series.items()
            if any(each is not None for each in values)
        }
        if lines:
            limits = [result.limits.psi_amber, result.limits.psi_red] if title == "Drift" else []
            images.append((title, _trend(names, lines, place < 2, limits)))
    return [(f"By {result.by}", [Figures(images)])] if images else []


@charts.chart
def _trend(names: list[str], lines: dict[str, Floats], are_shares: bool, limits: list[float]) -> Figure:
    figure, axes = charts.new_axes("", "", (4.8, 2.6))
    places = np.arange(len(names))
    for (label, values), colour in zip(lines.items(), (charts.ORANGE, charts.BLUE), strict=False):
        axes.plot(places, values, "o-", color=colour, markersize=3, label=label)
    for limit in limits:
        axes.axhline(limit, color=charts.GREY, linestyle="--", linewidth=0.7)
    step = 1 + len(names) // charts.SHOWN_BINS
    charts.name_places(axes, places[::step], names[::step])
    axes.set_xlim(-0.5, len(names) - 0.5)
    if are_shares or limits:
        axes.set_ylim(0, 1.1 * np.nanmax([0.01, *limits, *np.concatenate(list(lines.values()))]))
    if are_shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def early_curves(result: Validation) -> list[Section]:
    """Each recent vintage against its expected curve, all on one scale."""
    assert result.early
    recent = list(result.early.by_vintage().items())[-MOST_VINTAGES:]
    curves = {name: loans.curves(result.early.timing) for name, loans in recent}
    least_loans = np.median([loans.count for _, loans in recent]) / 4  # fewer would set the scale by chance
    top = max(np.concatenate(curves[name]).max() for name, loans in recent if loans.count >= least_loans)
    images = [(f"{name}: {count(loans.count)} loans", _vintage(*curves[name], top)) for name, loans in recent]
    legend = (
        "The solid line is the share of a vintage that has defaulted by each age. The dashes are what its PDs expect."
    )
    return [("", [Text(legend), Figures(images, across=3)])]


@charts.chart
def _vintage(so_far: Floats, expected: Floats, top: float) -> Figure:
    figure, axes = charts.new_axes("age", "", (3.3, 1.9))
    axes.plot(expected, "--", color=charts.BLUE, linewidth=1)
    axes.plot(so_far, "o-", color=charts.ORANGE, markersize=3, clip_on=False)
    axes.set_ylim(0, 1.05 * max(top, so_far.max()))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def opening(result: Validation) -> list[Section]:
    if not len(result.known.scores):
        return []
    return [("The whole book", [risk_charts(result.model, {"Data": result.table}, {"Data": result.known})])]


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
        model.score.encoder.columns, model.history.baseline.tables, result.book.kept.bins, strict=True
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
        places = result.book.kept.bins[position][is_known]
        table = BinTable.of_places(model.history.baseline.tables[position].bins, places, seen.outcomes, seen.weights)
        mean_pds = table.means(np.bincount(places, seen.weights * pd, len(table.bins)))
        images.append((model.score.encoder.names[position], charts.of_table(table, mean_pds)))
    legend = "Bars: borrowers. On the right-hand scale, dots are the observed default rate and dashes are the mean PD."
    return [("Each predictor", [Text(legend), Figures(images, across=3)])] if images else []
