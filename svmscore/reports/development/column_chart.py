"""One column's chart: a line for each bin, with its rows, its default rates and what the model makes of it."""

import textwrap
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from svmscore.core.arrays import Indices
from svmscore.core.errors import printable
from svmscore.reports.charts import BLUE, GREY, ORANGE, chart
from svmscore.reports.development.bins import BinnedColumn

MOST_BINS = 20  # the table has the smaller ones too
THIN_BIN = 30  # borrowers; a rate from fewer is drawn hollow, and does not set the scale
WIDTH, BIN_HEIGHT, BELOW, ABOVE = 9.6, 0.19, 0.45, 0.25  # inches
_SETS = {"Train": (BLUE, -0.19), "Test": (ORANGE, 0.19)}  # colour, and offset from the bin's line


@chart
def column_chart(column: BinnedColumn, effect: str, effect_range: tuple[float, float], is_rate: bool) -> Figure:
    """Three panels on a column's largest bins: their rows, their default rates or means, and their effects."""
    largest = np.argsort(-column.train.rows[column.filled], kind="stable")[:MOST_BINS]
    shown = column.filled[np.sort(largest)]
    labels = [column.bins.labels[place] for place in shown]
    figure, (volumes, rates, effects) = _panels(labels)
    _draw_volumes(volumes, column, shown)
    if is_rate:
        _draw_rates(rates, column, shown)
    else:
        _draw_means(rates, column, shown)
    effects.hlines(np.arange(len(shown)), 0, np.nan_to_num(column.effects[shown]), color=GREY, linewidth=9)
    effects.axvline(0, color="black", linewidth=0.6)
    effects.set(xlabel=effect.lower(), xlim=effect_range)
    figure.legend(*rates.get_legend_handles_labels(), loc="upper center", ncols=3, borderaxespad=0, fontsize=8)
    return figure


def _panels(labels: list[str]) -> tuple[Figure, list[Axes]]:
    """A figure of three empty panels, with a line for each label.

    Its layout is fixed, which is several times faster than a solved one: a report may hold hundreds.
    """
    height = BELOW + BIN_HEIGHT * (len(labels) + 0.4) + ABOVE
    figure = Figure((WIDTH, height))
    frame = {"left": 0.24, "right": 0.985, "bottom": BELOW / height, "top": 1 - ABOVE / height, "wspace": 0.1}
    panels = list(figure.subplots(1, 3, width_ratios=[2, 4, 2], gridspec_kw=frame))
    for axes in panels:
        axes.set(ylim=(len(labels) - 0.3, -0.7), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(4))
    panels[0].set_yticks(
        range(len(labels)), [textwrap.shorten(printable(label), 48, placeholder="...") for label in labels], fontsize=8
    )
    figure.supylabel("bin", fontsize=9, x=0.002)
    return figure, panels


def _draw_volumes(axes: Axes, column: BinnedColumn, shown: Indices) -> None:
    for name, figures in column.by_set.items():
        colour, offset = _SETS[name]
        axes.hlines(np.arange(len(shown)) + offset, 0, figures.rows[shown], color=colour, linewidth=5)
    axes.set(xlabel="rows", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _draw_rates(axes: Axes, column: BinnedColumn, shown: Indices) -> None:
    places = np.arange(len(shown))
    solid = {name: figures.borrowers[shown] >= THIN_BIN for name, figures in column.by_set.items()}
    tops: list[float] = []
    for name, figures in column.by_set.items():
        _, high = figures.rate_interval
        tops.extend(high[shown][solid[name]])
    end = 1.1 * max(tops, default=1.0)
    for name, figures in column.by_set.items():
        colour, offset = _SETS[name]
        rates = figures.table.rates[shown]
        lines = places + offset
        low, high = figures.rate_interval
        filled = figures.rows[shown] > 0
        axes.hlines(lines[filled], low[shown][filled], high[shown][filled], color=colour, linewidth=0.8)
        mark = partial(axes.plot, color=colour, markersize=4, linestyle="none", clip_on=False)
        beyond = rates > end
        thin = ~solid[name] & ~beyond
        mark(rates[solid[name]], lines[solid[name]], marker="o", label=name.lower())
        mark(rates[thin], lines[thin], marker="o", markerfacecolor="white")
        mark(np.full(beyond.sum(), end), lines[beyond], marker=">", markerfacecolor="white")
    axes.plot(column.train.expected[shown], places, "k|", markersize=11, label="mean PD in training")
    axes.set(xlabel="default rate, with 95% interval", xlim=(0, end))
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_means(axes: Axes, column: BinnedColumn, shown: Indices) -> None:
    places = np.arange(len(shown))
    for name, figures in column.by_set.items():
        colour, offset = _SETS[name]
        axes.plot(figures.table.rates[shown], places + offset, "o", color=colour, markersize=4, label=name.lower())
    axes.plot(column.train.expected[shown], places, "k|", markersize=11, label="mean prediction in training")
    axes.set_xlabel("actual mean")
