"""The charts of `outcomes`: vintage curves, the defaults that a window catches, and roll rates."""

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from svmscore.core.errors import printable
from svmscore.outcomes.histories.curves import Rolls
from svmscore.outcomes.histories.loan_outcomes import LoanOutcomes
from svmscore.reports import charts
from svmscore.reports.blocks import Figures


def figures(result: LoanOutcomes) -> Figures:
    """The charts of the outcomes report. Roll rates are among them only under --state."""
    images = [
        ("Defaults by age, for each vintage", vintage_curves(result)),
        ("Defaults by age, for all vintages together", maturity_curve(result)),
    ]
    if result.rolls and result.rolls.states:
        images.append(("Roll rates", roll_rates(result.rolls)))
    return Figures(images)


def _by_age(window: int) -> tuple[Figure, Axes]:
    """An empty chart of defaults by age, with a line at the end of the window."""
    figure, axes = charts.new_axes("age, in periods (the dashes end the window)", "share that has defaulted")
    axes.axvline(window, color=charts.GREY, linestyle="--", linewidth=0.8)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure, axes


@charts.chart
def vintage_curves(result: LoanOutcomes) -> Figure:
    """Draw each vintage's defaults by age. A very small one would set the scale for all, so it is left to the table."""
    figure, axes = _by_age(result.request.window)
    least = np.median([cohort.loans for cohort in result.vintages]) / 4
    cohorts = [cohort for cohort in result.vintages if cohort.loans >= least]
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(cohorts)))
    labelled = np.linspace(0, len(cohorts) - 1, 4).round()
    for place, (cohort, colour) in enumerate(zip(cohorts, colours, strict=True)):
        label = f"from {cohort.opened}" if place in labelled else None
        axes.plot(cohort.defaults / cohort.loans, color=colour, linewidth=0.9, label=label)
    axes.legend(fontsize=7)
    return figure


@charts.chart
def maturity_curve(result: LoanOutcomes) -> Figure:
    window = result.request.window
    figure, axes = _by_age(window)
    axes.plot(result.maturity.rates, color=charts.BLUE)
    if (caught := result.maturity.caught(window)) is not None:
        point = window, result.maturity.rates[window]
        axes.annotate(f"{caught:.0%} caught", point, xytext=(6, -12), textcoords="offset points")
    return figure


@charts.chart
def roll_rates(rolls: Rolls) -> Figure:
    figure, axes = charts.new_axes("state in the next period", "state in one period")
    shares = rolls.counts / np.maximum(rolls.counts.sum(axis=1, keepdims=True), 1)
    cells = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    charts.label_x_axis(axes, np.arange(len(rolls.destinations)) + 0.5, rolls.destinations)
    axes.set_yticks(np.arange(len(rolls.states)) + 0.5, [printable(name)[:16] for name in rolls.states], fontsize=7)
    axes.invert_yaxis()
    figure.colorbar(cells, format=PercentFormatter(1))
    return figure
