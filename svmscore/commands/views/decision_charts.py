"""The charts of `cutoff`, `compare` and `fairness`. They are apart from the views, as matplotlib is slow to load."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from svmscore.decisions.comparison import Comparison
from svmscore.decisions.cut_offs import TradeOff
from svmscore.decisions.segment_fairness import Fairness
from svmscore.reports import charts
from svmscore.reports.blocks import Figures
from svmscore.risk.approval import ApprovalCurve
from svmscore.risk.observed import Observed


def cut_off_figures(result: TradeOff) -> Figures:
    """The charts of `cutoff`: the bad rate, and the profit or loss, against the share approved."""
    money = "profit" if result.request.margin else "loss"
    return Figures(
        [("Bad rate of the approved", curve(result, "bad_rate")), (money.capitalize(), curve(result, money))]
    )


@charts.chart
def curve(result: TradeOff, name: str) -> Figure:
    """Draw the field `name` of each cut-off against the share approved, as observed and as the PDs expect it."""
    figure, axes = charts.new_axes("share approved", name.replace("_", " "))
    shares = [cutoff.approved for cutoff in result.cutoffs]
    for key, label, colour in ((name, "observed", charts.ORANGE), (f"expected_{name}", "from the PDs", charts.BLUE)):
        values = np.array([getattr(cutoff, key) for cutoff in result.cutoffs], float)
        if not np.isnan(values).all():
            axes.plot(shares, values, color=colour, label=label)
    if result.chosen:
        axes.axvline(result.chosen.approved, color=charts.GREY, linestyle="--", linewidth=0.8, label="chosen")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1) if name == "bad_rate" else EngFormatter())
    axes.legend()
    return figure


def comparison_figures(result: Comparison) -> Figures:
    """The charts of `compare`: each side's ROC curve, and its bad rate against the share approved."""
    sides = {"This model": result.rows.known, "The rival": replace(result.rows, scores=result.rival.risk).known}
    return Figures([("ROC curve", charts.roc(sides)), ("Bad rate of the approved", bad_rates(sides))])


@charts.chart
def bad_rates(sides: dict[str, Observed]) -> Figure:
    figure, axes = charts.new_axes("share approved", "bad rate")
    for (name, seen), colour in zip(sides.items(), (charts.BLUE, charts.ORANGE), strict=True):
        approval_curve = ApprovalCurve.of(seen.scores, seen.weights)
        steps = np.unique([max(approval_curve.step_for(percent / 100), 0) for percent in range(2, 101)])
        rates = approval_curve.running(seen.outcomes) / approval_curve.running(1.0)
        axes.plot(
            approval_curve.shares[steps],
            rates[steps],
            "o-" if len(steps) < 40 else "-",
            color=colour,
            label=name,
            markersize=3,
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


def fairness_figures(result: Fairness) -> Figures:
    """The charts of `fairness`: each segment's approval ratio, and its default rate beside its mean PD."""
    names = [segment.segment for segment in result.segments]
    rows = np.array([segment.rows for segment in result.segments], float)
    rates = np.array([segment.rate for segment in result.segments], float)
    pds = np.array([segment.mean_pd for segment in result.segments], float)
    approval = "Approval rate over the reference's, with 95% interval", ratios(result)
    outcomes = "Borrowers (bars), default rate (dots) and mean PD (dashes)", charts.by_bin(names, rows, rates, pds)
    return Figures([approval, outcomes])


@charts.chart
def ratios(result: Fairness) -> Figure:
    figure, axes = charts.new_axes("", "", charts.SMALL)
    ratio = np.array([segment.ratio for segment in result.segments], float)
    low = np.array([segment.ratio_low for segment in result.segments], float)
    high = np.array([segment.ratio_high for segment in result.segments], float)
    places = np.arange(len(ratio))
    axes.bar(places, ratio, yerr=np.abs([ratio - low, high - ratio]), color=charts.BLUE, error_kw={"linewidth": 0.8})
    axes.axhline(1, color=charts.GREY, linewidth=0.7, linestyle="--")
    charts.label_x_axis(axes, places, [segment.segment for segment in result.segments])
    return figure
