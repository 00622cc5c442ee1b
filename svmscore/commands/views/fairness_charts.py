"""The segments, drawn."""

import numpy as np
from matplotlib.figure import Figure

from svmscore.decisions.segment_fairness import Fairness
from svmscore.reports import charts
from svmscore.reports.blocks import Figures


def figures(result: Fairness) -> Figures:
    names = [each.segment for each in result.segments]
    rows, rates, pds = (
        np.array([getattr(each, key) for each in result.segments], float) for key in ("rows", "rate", "mean_pd")
    )
    approval = "Approval rate over the reference's, with 95% interval", ratios(result)
    outcomes = "Borrowers (bars), default rate (dots) and mean PD (dashes)", charts.by_bin(names, rows, rates, pds)
    return Figures([approval, outcomes])


@charts.chart
def ratios(result: Fairness) -> Figure:
    figure, axes = charts.new_axes("", "", charts.SMALL)
    ratio, low, high = (
        np.array([getattr(each, key) for each in result.segments], float)
        for key in ("ratio", "ratio_low", "ratio_high")
    )
    places = np.arange(len(ratio))
    axes.bar(places, ratio, yerr=np.abs([ratio - low, high - ratio]), color=charts.BLUE, error_kw={"linewidth": 0.8})
    axes.axhline(1, color=charts.GREY, linewidth=0.7, linestyle="--")
    charts.name_places(axes, places, [each.segment for each in result.segments])
    return figure
