"""The charts that several pages share, and what any chart is drawn with."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from svmscore.core.arrays import Floats
from svmscore.core.errors import printable
from svmscore.features.bin_table import BinTable
from svmscore.reports.blocks import Chart
from svmscore.risk.calibration import BEYOND_ANY_SCORE, Calibration
from svmscore.risk.observed import Observed
from svmscore.risk.points import CardPoints
from svmscore.risk.table import GroupTable, calibration_points

BLUE, ORANGE, GREY = "#2b6a99", "#d1651b", "#777777"
SMALL = 3.3, 2.4  # inches, for three across
SHOWN_COLUMNS = 24
SHOWN_BINS = 14
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "svmscore",  # the same input gives the same bytes
    "text.parse_math": False,  # a $ in a user's text is not mathematics
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Drawing:
    """A chart, to be drawn in the format that a report needs."""

    draw: Callable[[], Figure]

    def uri(self) -> str:
        """The chart as an SVG in a data URI."""
        svg = self._saved("", format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    def png(self, caption: str) -> bytes:
        """The chart as a PNG at twice a screen's resolution, so that it prints well."""
        return self._saved(caption, format="png", dpi=192, metadata={"Software": None})

    def _saved(self, caption: str, **options: Any) -> bytes:
        content = io.BytesIO()
        # A browser draws the text itself, so a glyph that matplotlib's font lacks is no matter there.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = self.draw()
            if caption:
                figure.suptitle(printable(caption), fontweight="bold", fontsize=9)
            figure.savefig(content, **options)
        return content.getvalue()


def chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Chart]:
    """Decorate a function that draws a figure, so that it returns a `Chart` and draws only when asked."""

    @wraps(draw)
    def later(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Chart:
        return Drawing(partial(draw, *args, **kwargs))

    return later


def new_axes(x: str, y: str, size: tuple[float, float] = (4.8, 3.2)) -> tuple[Figure, Axes]:
    """A figure with one pair of axes, labelled `x` and `y`. Its size is in inches."""
    figure = Figure(size, layout="constrained")
    return figure, figure.add_subplot(xlabel=x, ylabel=y)


def _floats(values: Sequence[float | None]) -> np.ndarray:
    return np.array(values, float)


@chart
def score_distribution(seen: Observed, cuts: list[float], card: CardPoints | None) -> Figure:
    """Histograms of defaulters' and non-defaulters' scores, with the cuts. A card's are in points."""
    figure, axes = new_axes("points (higher is safer)" if card else "score (higher is riskier)", "share of the class")
    cuts = [cut for cut in cuts if abs(cut) < BEYOND_ANY_SCORE]
    if card:
        seen = replace(seen, scores=np.rint((card.score_at_zero - seen.scores) / card.step))
        cuts = [(card.score_at_zero - cut) / card.step for cut in cuts]
    low, high = np.quantile(seen.scores, [0.002, 0.998])
    edges = np.linspace(min([low, *cuts]) - 0.05, max([high, *cuts]) + 0.05, 61)
    if card:  # each bar holds as many totals as the next
        edges = np.arange(np.floor(edges[0]) - 0.5, edges[-1] + 1, np.ceil(edges[1] - edges[0]))
    for outcome, label, colour in ((0, "non-defaulters", BLUE), (1, "defaulters", ORANGE)):
        in_class = seen[seen.outcomes == outcome]
        if len(in_class.scores):
            mass, _ = np.histogram(in_class.scores.clip(edges[0], edges[-1]), edges, weights=in_class.weights)
            axes.stairs(mass / mass.sum(), edges, fill=True, alpha=0.55, color=colour, label=label)
    for cut in cuts:
        axes.axvline(cut, color=GREY, linewidth=0.7, linestyle="--")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


@chart
def rates_by_group(tables: dict[str, GroupTable], group_pd: list[float]) -> Figure:
    """Each group's default rate as a bar for each table, with its interval and the group's PD."""
    figure, axes = new_axes("group", "default rate, with 95% interval")
    groups = np.arange(1, len(group_pd) + 1)
    width = 0.8 / len(tables)
    for position, (name, table) in enumerate(tables.items()):
        rate = _floats([row.rate for row in table.groups])
        low = _floats([row.rate_low for row in table.groups])
        high = _floats([row.rate_high for row in table.groups])
        places = groups - 0.4 + width * (position + 0.5)
        errors = np.abs([rate - low, high - rate])
        axes.bar(
            places, rate, width, yerr=errors, color=(BLUE, ORANGE)[position], label=name, error_kw={"linewidth": 0.8}
        )
    axes.plot(groups, group_pd, "k_", markersize=16, label="PD")
    first = next(iter(tables.values())).groups
    axes.set_xticks(groups, [row.grade or str(row.group) for row in first], rotation=90 if len(first) > 12 else 0)
    axes.set_xlabel("grade" if first[0].grade else "group")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


@chart
def roc(sets: dict[str, Observed]) -> Figure:
    """The ROC curve of each set of rows that has both classes."""
    figure, axes = new_axes("share of non-defaulters refused", "share of defaulters refused")
    for (name, seen), colour in zip(sets.items(), (BLUE, ORANGE), strict=False):
        ranking = seen.ranking
        if ranking.has_both_classes:
            good, bad = ranking.roc
            shown = np.unique(np.linspace(0, len(good) - 1, 400).astype(int))
            axes.plot(good[shown], bad[shown], color=colour, label=f"{name}, AUC {ranking.auc:.3f}")
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
    axes.legend(loc="lower right")
    return figure


@chart
def calibration_plot(seen: Observed, calibration: Calibration) -> Figure:
    """The default rate against the mean PD, by tenth of the scores."""
    figure, axes = new_axes("mean PD", "default rate, with 95% interval")
    pd, rate, low, high = calibration_points(seen, calibration)
    axes.errorbar(pd, rate, np.abs([rate - low, high - rate]), fmt="o", color=ORANGE, markersize=4, linewidth=0.8)
    axes.plot([0, pd.max() * 1.1], [0, pd.max() * 1.1], color=GREY, linewidth=0.7, linestyle="--")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(nbins=6)
    return figure


@chart
def predicted_against_actual(tables: dict[str, GroupTable]) -> Figure:
    """Each band's actual mean against its mean prediction, for a regression."""
    figure, axes = new_axes("mean prediction", "actual mean")
    for (name, table), colour in zip(tables.items(), (BLUE, ORANGE), strict=False):
        predicted = _floats([row.predicted for row in table.groups])
        axes.plot(predicted, _floats([row.actual for row in table.groups]), "o-", color=colour, label=name)
    ends = [np.nanmin(predicted), np.nanmax(predicted)]
    axes.plot(ends, ends, color=GREY, linewidth=0.7, linestyle="--")
    axes.legend()
    return figure


@chart
def by_bin(labels: list[str], rows: Floats, rates: Floats, mean_pds: Floats | None = None) -> Figure:
    """Each bin's rows as a bar, with its default rate as a dot and its mean PD as a dash on a second scale."""
    figure, axes = new_axes("", "rows", SMALL)
    places = np.arange(len(labels))
    axes.bar(places, rows, color=BLUE)
    label_x_axis(axes, places, labels)
    right = axes.twinx()
    right.plot(places, rates, "o", color=ORANGE, markersize=3)
    drawn = [0.01, *rates]
    if mean_pds is not None:
        right.plot(places, mean_pds, "k_", markersize=9)
        drawn += list(mean_pds)
    right.set_ylim(0, np.nanmax(drawn) * 1.08)
    right.set_ylabel("default rate", color=ORANGE)
    right.tick_params(colors=ORANGE)
    right.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def bin_table_chart(table: BinTable, mean_pds: Floats | None = None) -> Chart:
    """The `by_bin` chart of a table's largest bins."""
    rows = np.array(table.rows)
    shown = np.intersect1d(table.filled, np.argsort(-rows, kind="stable")[:SHOWN_BINS])
    labels = [table.bins.labels[place].rpartition(", up ")[2] for place in shown]
    return by_bin(labels, rows[shown], table.rates[shown], None if mean_pds is None else mean_pds[shown])


def label_x_axis(axes: Axes, places: Floats, labels: list[str]) -> None:
    """Label these places on the x axis, with text that is slanted and cut short to fit."""
    axes.set_xticks(places, [printable(name)[:16] for name in labels], rotation=50, ha="right", fontsize=7)
