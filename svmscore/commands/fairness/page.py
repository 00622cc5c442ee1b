"""The fairness report."""

import numpy as np
from matplotlib.figure import Figure

from svmscore.commands.fairness import view
from svmscore.commands.fairness.workflow import Fairness
from svmscore.notices import Notice
from svmscore.render import charts
from svmscore.render.model_page import model_page
from svmscore.render.page import FactList, Figures, Section, Tabulated, Text


def fairness_report(result: Fairness, notices: list[Notice]) -> str:
    names = [each.segment for each in result.segments]
    images = [("Approval rate over the reference's, with 95% interval", ratios(result))]
    rows, rates, pds = (
        np.array([getattr(each, key) for each in result.segments], float) for key in ("rows", "rate", "mean_pd")
    )
    images.append(
        ("Borrowers (bars), default rate (dots) and mean PD (dashes)", charts.by_bin(names, rows, rates, pds))
    )
    sections: list[Section] = [("", [Figures(images)]), (f"By {result.by}", [Tabulated(view.segment_grid(result))])]
    if drivers := view.driver_facts(result):
        legend = "Each column's mean contribution in the segment, less that in the reference. Positive is riskier."
        sections.append(("What drives each gap", [Text(legend), FactList(drivers)]))
    return model_page(
        "Fairness report",
        result.model,
        [f"The model is applied to {result.file}.", *view.sentences(result)],
        sections,
        notices,
    )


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
