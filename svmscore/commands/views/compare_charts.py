"""The two sides, drawn."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from svmscore.decisions.comparison import Comparison
from svmscore.reports import charts
from svmscore.reports.blocks import Figures
from svmscore.risk.approval import Ladder
from svmscore.risk.observed import Observed


def figures(result: Comparison) -> Figures:
    sides = {"This model": result.rows.known, "The rival": replace(result.rows, scores=result.rival.risk).known}
    return Figures([("ROC curve", charts.roc(sides)), ("Bad rate of the approved", bad_rates(sides))])


@charts.chart
def bad_rates(sides: dict[str, Observed]) -> Figure:
    figure, axes = charts.new_axes("share approved", "bad rate")
    for (name, seen), colour in zip(sides.items(), (charts.BLUE, charts.ORANGE), strict=True):
        ladder = Ladder.of(seen.scores, seen.weights)
        steps = np.unique([max(ladder.step_for(percent / 100), 0) for percent in range(2, 101)])
        rates = ladder.running(seen.outcomes) / ladder.running(1.0)
        axes.plot(
            ladder.shares[steps], rates[steps], "o-" if len(steps) < 40 else "-", color=colour, label=name, markersize=3
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure
