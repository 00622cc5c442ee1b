"""The charts and tables that a validation report has, and the terminal has no room for."""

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
    """The charts of approval, default rate, ranking and drift across the segments, if there are two or more."""
    segments = result.segments
    if len(segments) < 2:
        return []
    yardsticks = {
        check.segment: check.expected for check in result.checks if (check.name, check.subject) == ("auc", "scores")
    }
    lending = {"approved": [segment.share_with("approve") for segment in segments]}
    lending["booked"] = [None if segment.booked is None else segment.booked / segment.rows for segment in segments]
    by_chart: dict[str, dict[str, list[Any]]] = {
        "Approval": lending,
        "Default rate against PD": {
            "rate": [segment.rate for segment in segments],
            "PD": [segment.mean_pd for segment in segments],
        },
        "Ranking": {
            "AUC": [segment.auc for segment in segments],
            "expected": [yardsticks.get(segment.segment) for segment in segments],
        },
        "Drift": {"PSI of the groups": [segment.psi for segment in segments]},
    }
    names = [str(segment.segment) for segment in segments]
    images = []
    for title, series in by_chart.items():
        lines = {
            label: np.array(values, float)
            for label, values in series.items()
            if any(value is not None for value in values)
        }
        if lines:
            limits = [result.limits.psi_amber, result.limits.psi_red] if title == "Drift" else []
            are_shares = title in ("Approval", "Default rate against PD")
            images.append((title, _trend(names, lines, are_shares, limits)))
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
    charts.label_x_axis(axes, places[::step], names[::step])
    axes.set_xlim(-0.5, len(names) - 0.5)
    if are_shares or limits:
        axes.set_ylim(0, 1.1 * np.nanmax([0.01, *limits, *np.concatenate(list(lines.values()))]))
    if are_shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def early_curves(result: Validation) -> list[Section]:
    """The charts of each recent vintage's defaults against its expected curve, on one scale unless one exceeds it."""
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
    """The charts of the whole book's risk, if any row has an outcome."""
    if not len(result.known.scores):
        return []
    return [("The whole book", [risk_charts(result.model, {"Data": result.table}, {"Data": result.known})])]


def detail(result: Validation) -> list[Section]:
    """The sections after the checks: the bins behind any drift, each predictor, and where the model came from."""
    legend = (
        "Red needs both significance, after Holm's correction, and a material size. The thresholds are conventions, "
        "listed under Settings. Each p is shown before the correction."
    )
    return [("", [Text(legend)]), *_drift_section(result), *_predictors_section(result), origin_section(result.model)]


def _drift_section(result: Validation) -> list[Section]:
    """The section that shows the bins of each column whose PSI is not green."""
    model = result.model
    rows = result.book.rows
    tables = []
    coloured = {
        check.subject: check.status
        for check in result.checks
        if check.name == "psi" and not check.segment and check.status != "green"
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
        images.append((model.score.encoder.names[position], charts.bin_table_chart(table, mean_pds)))
    legend = "Bars: borrowers. On the right-hand scale, dots are the observed default rate and dashes are the mean PD."
    return [("Each predictor", [Text(legend), Figures(images, across=3)])] if images else []
