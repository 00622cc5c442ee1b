"""The trade-off, drawn."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from svmscore.decisions.cut_offs import TradeOff
from svmscore.reports import charts
from svmscore.reports.blocks import Figures


def figures(result: TradeOff) -> Figures:
    money = "profit" if result.request.margin else "loss"
    return Figures(
        [("Bad rate of the approved", curve(result, "bad_rate")), (money.capitalize(), curve(result, money))]
    )


@charts.chart
def curve(result: TradeOff, name: str) -> Figure:
    figure, axes = charts.new_axes("share approved", name.replace("_", " "))
    shares = [each.approved for each in result.cutoffs]
    for key, label, colour in ((name, "observed", charts.ORANGE), (f"expected_{name}", "from the PDs", charts.BLUE)):
        values = np.array([getattr(each, key) for each in result.cutoffs], float)
        if not np.isnan(values).all():
            axes.plot(shares, values, color=colour, label=label)
    if result.chosen:
        axes.axvline(result.chosen.approved, color=charts.GREY, linestyle="--", linewidth=0.8, label="chosen")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1) if name == "bad_rate" else EngFormatter())
    axes.legend()
    return figure
