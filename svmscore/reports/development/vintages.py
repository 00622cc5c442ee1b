"""Performance by the period in which the loans were made, and the columns whose trend reverses between periods."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import rankdata

from svmscore.core.arrays import Floats, Indices
from svmscore.features.bin_table import psi
from svmscore.features.summary import NumberColumn
from svmscore.reading.columns.periods import is_calendar, period_name
from svmscore.reading.columns.values import Column
from svmscore.reports.blocks import Block, Figures, Section, Tabulated, Text
from svmscore.reports.charts import BLUE, ORANGE, chart, label_x_axis, new_axes
from svmscore.reports.development.bins import BinnedColumn
from svmscore.reports.development.performance import gini_cells
from svmscore.reports.development.report_data import ReportData
from svmscore.reports.words import count, fixed, grid_of, percent, short
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable

MOST_VINTAGES = 20

CLEAR_TREND = 3  # standard errors; at 2, twenty vintages of noise would often show a reversal
MONTH, QUARTER, YEAR = 1, 3, 12  # in months


@dataclass(frozen=True)
class Vintage:
    """The loans that were made in one period."""

    name: str
    rows: list[Indices]  # its rows in each set


def vintages_section(report: ReportData, columns: list[BinnedColumn]) -> Section:
    """The section on vintages: the performance in each, and the columns whose trend reverses."""
    days = [scored.sample.days for scored in report.sets if scored.sample.days is not None]
    if all(np.isnan(set_days).all() for set_days in days):
        advice = "Every date is blank." if days else "To add vintages, name the loans' date in data.date."
        return "Vintages", [Text(f"The loans have no dates. {advice}", "plain")]
    length = _period_length(days) if is_calendar(days[0]) else YEAR
    vintages = _vintages(days, length) if is_calendar(days[0]) else _numbered_vintages(days)
    undated = sum(scored.seen.weights @ np.isnan(set_days) for scored, set_days in zip(report.sets, days, strict=True))
    blocks = _performance(report, vintages)
    if undated:
        blocks.append(Text(f"{count(float(undated))} rows have no date, and are in no vintage."))
    years = _vintages(days, YEAR) if length < YEAR else []  # a slow trend shows only in a whole year's loans
    blocks.append(_reversals(report, columns, [*vintages, *years]))
    return "Vintages", blocks


def _period_length(days: list[np.ndarray]) -> int:
    """A vintage's length in months: the shortest that makes few enough, and that the dates can tell apart."""
    counts = {length: len(_vintages(days, length)) for length in (MONTH, QUARTER, YEAR)}
    for length, longer in pairwise(counts):
        if counts[length] == 1 or counts[longer] < counts[length] <= MOST_VINTAGES:
            return length
    return YEAR


def _vintages(days: list[np.ndarray], length: int) -> list[Vintage]:
    """The calendar periods of `length` months that have loans, oldest first. `days` has each set's dates."""
    periods = [set_days.astype("datetime64[M]").astype(np.int64) // length for set_days in days]
    dated = [set_periods[~np.isnan(set_days)] for set_periods, set_days in zip(periods, days, strict=True)]
    present = np.unique(np.concatenate(dated))
    vintages = []
    for period in present.tolist():
        rows = [np.flatnonzero(set_periods == period) for set_periods in periods]
        vintages.append(Vintage(_name(period, length), rows))
    return vintages


def _numbered_vintages(periods: list[np.ndarray]) -> list[Vintage]:
    """The vintages of periods that are numbers, not dates. If there are many, each takes several."""
    present = np.unique(np.concatenate(periods))
    present = present[~np.isnan(present)]
    vintages = []
    for run in np.array_split(present, min(len(present), MOST_VINTAGES)):
        name = " to ".join(dict.fromkeys(map(period_name, run[[0, -1]])))
        vintages.append(Vintage(name, [np.flatnonzero(np.isin(set_periods, run)) for set_periods in periods]))
    return vintages


def _name(period: int, length: int) -> str:
    years, month = divmod(period * length, YEAR)
    year = 1970 + years
    return {MONTH: f"{year}-{month + 1:02}", QUARTER: f"{year} Q{month // QUARTER + 1}", YEAR: str(year)}[length]


def _performance(report: ReportData, vintages: list[Vintage]) -> list[Block]:
    """The table of each set's performance in each vintage, with charts if the model gives PDs."""
    model = report.model
    developed = np.array([row.rows for row in report.train.table.groups], float)
    rows = []
    tables = {}
    for place, vintage in enumerate(vintages):
        for scored, in_vintage in zip(report.sets, vintage.rows, strict=True):
            if not len(in_vintage):
                continue
            table = tables[scored.name, place] = model.rating.table(scored.seen[in_vintage])
            cells = {"Vintage": vintage.name, "Set": scored.name, "Rows": count(table.rows)}
            if report.risk_model:
                cells |= {"Defaults": count(table.defaults), "Rate": percent(table.rate)}
                cells |= {"Mean PD": percent(table.mean_pd), **gini_cells(table)}
            else:
                cells |= {"MAE": short(table.mae), "R2": fixed(table.r2)}
            cells["PSI"] = fixed(psi(np.array([row.rows for row in table.groups], float), developed))
            rows.append(cells)
    legend = "The model learned from the Train rows, which flatter it. PSI is the groups' shift from all those rows."
    blocks: list[Block] = [Tabulated(grid_of(rows), "Performance by vintage", legend)]
    if report.risk_model:
        names = [vintage.name for vintage in vintages]
        images = [
            ("Gini by vintage", _gini_chart(names, tables)),
            ("Default rate by vintage", _rate_chart(names, tables)),
        ]
        blocks.append(Figures(images))
    return blocks


def _figures(tables: dict[tuple[str, int], GroupTable], name: str, figure: str) -> tuple[list[int], Floats]:
    """One set's vintages, and a figure from each one's table."""
    places = [place for set_name, place in tables if set_name == name]
    return places, np.array([getattr(tables[name, place], figure) for place in places], float)


@chart
def _gini_chart(names: list[str], tables: dict[tuple[str, int], GroupTable]) -> Figure:
    figure, axes = new_axes("vintage", "Gini, with 95% interval")
    for name, colour, offset in (("Train", BLUE, -0.1), ("Test", ORANGE, 0.1)):
        places, gini = _figures(tables, name, "gini")
        _, auc_low = _figures(tables, name, "auc_low")
        _, auc_high = _figures(tables, name, "auc_high")
        low = 2 * auc_low - 1
        high = 2 * auc_high - 1
        if places:
            axes.plot(np.add(places, offset), gini, "o", color=colour, markersize=4, label=name)
            axes.vlines(np.add(places, offset), low, high, color=colour, linewidth=0.8)
    label_x_axis(axes, np.arange(len(names)), names)
    axes.legend()
    return figure


@chart
def _rate_chart(names: list[str], tables: dict[tuple[str, int], GroupTable]) -> Figure:
    figure, axes = new_axes("vintage", "rate (dots), mean PD (dashes)")
    for name, colour in (("Train", BLUE), ("Test", ORANGE)):
        places, rates = _figures(tables, name, "rate")
        if places:
            axes.plot(places, rates, "o", color=colour, markersize=4, label=name)
            axes.plot(places, _figures(tables, name, "mean_pd")[1], "_", color=colour, markersize=10)
    label_x_axis(axes, np.arange(len(names)), names)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def _reversals(report: ReportData, columns: list[BinnedColumn], vintages: list[Vintage]) -> Block:
    """The columns along which risk clearly rises in one vintage and falls in another, or that there are none."""
    directions = {shape.column: shape.direction for shape in report.model.score.encoder.shapes}
    everyone = Observed.joined([scored.seen for scored in report.sets])
    train = report.train.seen
    borrowers = everyone.weights / train.design_effect(train.outcomes)
    starts = [0, len(train.scores)]
    rows_of = {vintage.name: np.concatenate(list(map(np.add, vintage.rows, starts))) for vintage in vintages}
    lines = []
    for column in columns:
        values = np.concatenate([_ordered(column, scored.sample.columns[column.name]) for scored in report.sets])
        ranks = rankdata(values, nan_policy="omit")
        slopes = {name: _trend(ranks[rows], everyone.outcomes[rows], borrowers[rows]) for name, rows in rows_of.items()}
        rising = [name for name, slope in slopes.items() if slope > CLEAR_TREND]
        falling = [name for name, slope in slopes.items() if slope < -CLEAR_TREND]
        if rising and falling:
            lines.append([column.name, directions.get(column.name, "free"), ", ".join(rising), ", ".join(falling)])
    test = (
        f"A trend counts where the outcome's slope on the column's ranks is over {CLEAR_TREND} standard errors from 0. "
        "A category's levels are ranked by their training rates."
    )
    if not lines:
        return Text(f"No column's trend reverses between vintages. {test}", "plain")
    header = ["Column", "Direction in the model", "Rises in", "Falls in"]
    return Tabulated((header, lines), "Columns whose trend reverses between vintages", test)


def _trend(ranks: Floats, outcomes: Floats, weights: Floats) -> float:
    """The outcome's slope on the ranks, in standard errors, by Cochran and Armitage's test."""
    known = ~np.isnan(ranks)
    ranks = ranks[known]
    outcomes = outcomes[known]
    weights = weights[known]
    if not len(ranks) or np.ptp(ranks) == 0 or np.ptp(outcomes) == 0:
        return 0.0
    covariance = np.cov(ranks, outcomes, aweights=weights, ddof=0)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(correlation * np.sqrt(weights.sum()))


def _ordered(column: BinnedColumn, values: Column) -> Floats:
    """A column's values as numbers to rank: a level is its training rate. NaN has no place in the order."""
    if isinstance(column.feature, NumberColumn):
        return np.where(column.feature.ordinary(values), np.asarray(values), np.nan)
    return column.train.table.rates[column.bins.place(values)]
