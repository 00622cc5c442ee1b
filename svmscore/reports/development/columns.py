"""The report's sections on the columns: all of them in a table and a map of correlations, and then each by bin."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from svmscore.core.arrays import Floats
from svmscore.core.errors import printable
from svmscore.features.rules import ColumnRules
from svmscore.features.selection import Evidence, Strength
from svmscore.features.summary import NumberColumn
from svmscore.model.fitted import Model
from svmscore.reading.columns.cells import code_text
from svmscore.reading.files.names import find_column
from svmscore.reports.blocks import Block, Figures, Panel, Section, Tabulated, Text
from svmscore.reports.charts import chart, new_axes
from svmscore.reports.development.bins import BinnedColumn, effect_name
from svmscore.reports.development.column_chart import MOST_BINS, THIN_BIN, column_chart
from svmscore.reports.development.report_data import ReportData
from svmscore.reports.shapes import importance_text, shape_tables
from svmscore.reports.words import count, fixed, grid_of, percent

MAPPED_COLUMNS = 20
LEGEND = (
    "WoE, the weight of evidence, is the log of a bin's share of the non-defaulters over its share of the defaulters, "
    "so higher is safer. IV, the information value, sums it up: under 0.02 is weak. PSI, the population stability "
    "index, is the shift from the training rows to the test rows: over 0.1 is usually worth a look. A bin that "
    "lacks defaulters or non-defaulters has no WoE. In IV and PSI, an empty count is "
    "taken as half a row, or as the other side's share of the bin if that is less."
)


def correlation_figure(strength: Strength) -> Figures:
    """A heat map of the correlations between the first `MAPPED_COLUMNS` columns."""
    names = strength.names[:MAPPED_COLUMNS]
    which = "the columns" if names == strength.names else f"the first {len(names)} columns"
    caption = f"Correlations between the weights of evidence of {which}, in training"
    return Figures([(caption, _heat_map(names, strength.correlations[: len(names), : len(names)]))], across=1)


@chart
def _heat_map(names: list[str], matrix: Floats) -> Figure:
    side = max(0.27 * len(names), 1.5)
    figure, axes = new_axes("", "", (7.4, side + 0.5))
    image = axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(matrix):
        if row != column:
            colour = "white" if abs(value) > 0.6 else "black"
            text = f"{value:z.2f}".replace("0.", ".")
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=6, color=colour, in_layout=False
            )
    places = np.arange(len(names)) + 0.5
    axes.set_xticks(places, [f"({number})" for number in range(1, len(names) + 1)], fontsize=7)
    axes.set_yticks(places, [f"{printable(name)[:30]} ({number})" for number, name in enumerate(names, 1)], fontsize=7)
    axes.invert_yaxis()
    figure.colorbar(image, label="correlation", aspect=40)
    return figure


def overview_section(report: ReportData, columns: list[BinnedColumn]) -> Section:
    """The section that sums up the columns: a line for each, and a map of their correlations."""
    model = report.model
    names = [column.name for column in columns]
    correlations = Evidence.of(report.train.sample.only(names).tallies, report.settings).strength(names)
    shapes = {shape.column: shape for shape in model.score.encoder.shapes}
    rows = []
    for column in columns:
        cells = {"Column": column.name}
        if column.name in shapes:
            cells["Direction"] = shapes[column.name].direction
        if model.score.explanation:
            cells["Importance"] = importance_text(model, model.score.explanation.importance[column.name])
        cells["Blank"] = percent(column.feature.usual["blank"], 0)
        cells |= _measures(report, column)
        if closest := correlations.closest(column.name):
            cells |= {"Most like": closest[0], "Correlation": fixed(closest[1], 2)}
        if imposed := _imposed(report, column):
            cells["Imposed"] = ", ".join(imposed)
        rows.append(cells)
    legend = "Each name leads to that column's bins. PSI is its shift from the training rows to the test rows."
    if report.risk_model:
        legend += " IV is how much it says about default."
    if model.score.explanation:
        legend += " Importance is the mean size of a column's part in the " + ("points." if model.card else "score.")
    blocks: list[Block] = [Text(legend), Tabulated(grid_of(rows), links=list(map(_anchor, range(len(rows)))))]
    if len(columns) > 1:
        blocks.append(correlation_figure(correlations))
    return "The columns", blocks


def each_column_section(report: ReportData, columns: list[BinnedColumn]) -> Section:
    """The section with a chart and a table of bins for each column. All effects share one scale."""
    model = report.model
    effects = np.concatenate([[0.0], *(column.effects[column.filled] for column in columns)])
    spare = 0.05 * (np.nanmax(effects) - np.nanmin(effects)) or 1.0
    effect_range = np.nanmin(effects) - spare, np.nanmax(effects) + spare
    titles = {shape_table.shape.column: shape_table.title for shape_table in shape_tables(model)}
    blocks: list[Block] = [Text(_effect_legend(model))]
    if report.risk_model:
        blocks.append(Text(f"{LEGEND} A hollow dot is a rate from under {THIN_BIN} borrowers."))
    for position, column in enumerate(columns):
        image = column_chart(column, effect_name(model), effect_range, is_rate=bool(report.risk_model))
        title = titles.get(column.name, column.name)
        lines = list(_remarks(report, column))
        blocks.append(Panel(_anchor(position), title, lines, image, _bins_table(report, column)))
    return "Each column", blocks


def _anchor(position: int) -> str:
    return f"column-{position + 1}"


def _effect_legend(model: Model) -> str:
    if model.card:
        return "The bins are the card's own, though IV and PSI are of tenths, as in `screen`. More points are safer."
    bins = "A number is cut into tenths of the training rows, or at the modeller's cuts."
    if model.traits.has_shapes:
        return f"{bins} The effect is the column's shape, averaged over the bin: above 0 it adds risk."
    if model.score.explanation:
        return f"{bins} The effect is the column's mean part in the scores of the bin's training rows."
    return f"{bins} This kernel's score can't be divided among the columns, so the whole score is shown."


def _measures(report: ReportData, column: BinnedColumn) -> dict[str, str]:
    """A column's IV in each set and its PSI, by heading, where they apply."""
    measures = {}
    if report.risk_model:
        measures = {
            f"{name} IV": fixed(table.iv if table.has_both_classes else None) for name, table in column.usual.items()
        }
    if column.psi is not None:
        measures["PSI"] = fixed(column.psi)
    return measures


def _remarks(report: ReportData, column: BinnedColumn) -> Iterator[str]:
    if measures := _measures(report, column):
        yield ", ".join(f"{name} {value}" for name, value in measures.items()) + "."
    for formula in report.model.inputs.formulas:
        if formula.name == column.name:
            yield f"Derived as {formula.text}."
    if imposed := _imposed(report, column):
        yield "Imposed by the modeller: " + "; ".join(f"{name} {value}" for name, value in imposed.items()) + "."
    if rare := column.feature.usual.get("unseen"):
        yield f"{percent(rare)} of the training rows hold a level that is too rare for a value of its own."
    if len(column.filled) > MOST_BINS:
        yield f"The chart has the {MOST_BINS} largest bins, and the table has all {len(column.filled):,}."


def _imposed(report: ReportData, column: BinnedColumn) -> dict[str, str]:
    """The modeller's settings for a column: each one's name, and the words that follow it."""
    rules = ColumnRules.of(column.name, report.settings)
    imposed = {}
    if rules.direction and find_column(column.name, list(report.settings.features.directions)):
        imposed["direction"] = rules.direction if rules.turn is None else f"{rules.direction} at {rules.turn:,.15g}"
    if rules.order:
        imposed["order"] = f"{', '.join(rules.order)}, safest first"
    if rules.cuts:
        imposed["cuts"] = "at " + ", ".join(f"{cut:.15g}" for cut in rules.cuts)
    if rules.merged:
        imposed["merged"] = ", ".join(f"{group} ({', '.join(levels)})" for group, levels in rules.merged.items())
    if rules.blanks != "learned":
        imposed["blanks"] = f"scored as {rules.blanks}"
    if rules.special and isinstance(column.feature, NumberColumn):
        imposed["special codes"] = ", ".join(map(code_text, rules.special))
    if rules.kept:
        imposed["kept"] = "whatever the selection would choose"
    return imposed


def _bins_table(report: ReportData, column: BinnedColumn) -> Tabulated:
    model = report.model
    by_heading = {"Bin": column.bins.labels}
    for name, figures in column.by_set.items():
        by_heading[f"{name} rows"] = list(map(count, figures.rows))
        if report.risk_model:
            by_heading[f"{name} defaults"] = list(map(count, figures.table.defaults))
            by_heading[f"{name} rate"] = [percent(rate) for rate in _known(figures.table.rates)]
            by_heading[f"{name} WoE"] = [fixed(woe) for woe in _known(figures.woe)]
        else:
            by_heading[f"{name} mean"] = [fixed(mean) for mean in _known(figures.table.rates)]
    by_heading[effect_name(model)] = [fixed(effect, 0 if model.card else 3) for effect in _known(column.effects)]
    rows = [[cells[place] for cells in by_heading.values()] for place in column.filled]
    return Tabulated((list(by_heading), rows))


def _known(values: Floats) -> list[float | None]:
    """The values, with None for NaN."""
    return [None if np.isnan(value) else value for value in values]
