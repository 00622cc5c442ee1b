"""Numbers and sentences, worded the same way in the terminal and in the report."""

import re
from typing import Any

from svmscore.model.fitted import Model, Provenance, RiskModel
from svmscore.risk.calibration import points
from svmscore.risk.checks import Check, worst_status
from svmscore.risk.table import GroupRow, GroupTable
from svmscore.tables.schema import Schema

DASH = "-"
Grid = tuple[list[str], list[list[str]]]  # header, rows


def percent(value: float | None, digits: int = 1) -> str:
    return DASH if value is None else f"{value:.{digits}%}"


def count(value: float | None) -> str:
    return DASH if value is None else f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def fixed(value: float | None, digits: int = 3) -> str:
    return DASH if value is None else f"{value:.{digits}f}" if abs(value) < 1e6 else f"{value:.3g}"


def short(value: Any) -> str:
    return DASH if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def interval(low: float | None, high: float | None, digits: int = 1) -> str:
    return DASH if low is None else f"{100 * low:.{digits}f}-{percent(high, digits)}"


def score_range(row: GroupRow, digits: int) -> str:
    if row.score_from is None:
        return "all" if row.score_to is None else f"below {fixed(row.score_to, digits)}"
    start = fixed(row.score_from, digits)
    return f"{start} and up" if row.score_to is None else f"{start} to {fixed(row.score_to, digits)}"


def group_grid(table: GroupTable, regression: bool) -> Grid:
    cuts = [row.score_to for row in table.groups[:-1]]
    digits = next((each for each in range(2, 9) if len({fixed(cut, each) for cut in cuts}) == len(set(cuts))), 9)
    header = ["Band", "Prediction", "Rows", "Share"] if regression else ["Group", "Score", "Borrowers", "Share"]
    rows = [[str(row.group), score_range(row, digits), count(row.rows), percent(row.share)] for row in table.groups]
    if regression and table.known:
        header += ["Predicted", "Actual"]
        extra = [[fixed(row.predicted), fixed(row.actual)] for row in table.groups]
    elif table.known:
        header += ["Defaults", "Rate", "95% interval"]
        extra = [
            [count(row.defaults), percent(row.rate), interval(row.rate_low, row.rate_high)] for row in table.groups
        ]
    else:
        header += [] if regression else ["PD"]
        extra = [[] if regression else [percent(row.pd, 2)] for row in table.groups]
    return header, [row + more for row, more in zip(rows, extra, strict=True)]


def table_title(name: str, table: GroupTable, regression: bool) -> str:
    title = f"{name}: {count(table.rows)} {'rows' if regression else 'borrowers'}"
    if table.known and table.known != table.rows:
        title += f", {count(table.known)} with an outcome"
    return title + (f", {count(table.defaults)} defaults ({percent(table.rate)})" if table.defaults is not None else "")


def table_measures(table: GroupTable) -> str:
    if table.mae is not None:
        return f"MAE {short(table.mae)}   RMSE {short(table.rmse)}   R2 {fixed(table.r2)}"
    if table.auc is None:
        return ""
    auc = f"AUC {table.auc:.3f} ({fixed(table.auc_low)}-{fixed(table.auc_high)})"
    return f"{auc}   group AUC {fixed(table.group_auc)}   KS {fixed(table.ks)}   mean PD {percent(table.mean_pd)}"


def pd_grid(model: RiskModel) -> Grid:
    calibration = model.calibration
    groups = enumerate(zip(calibration.group_pd, calibration.group_pd_low, calibration.group_pd_high, strict=True), 1)
    rows = [
        [str(group), percent(pd, 2), interval(low, high, 2), f"{points(pd):.0f}"] for group, (pd, low, high) in groups
    ]
    return ["Group", "PD", "95% interval", "Points"], rows


def pd_title(model: RiskModel) -> str:
    source = "from out-of-fold scores" if model.calibration.out_of_fold else "IN-SAMPLE, so too favourable"
    rate = model.settings.probability.long_run_rate
    return f"Default probabilities, {source}" + (f", shifted to a mean of {percent(rate, 2)}" if rate else "")


def data_facts(schema: Schema, origin: Provenance) -> list[tuple[str, str]]:
    facts = [("Target", f"{schema.target.name}, in {count(origin.rows)} rows")]
    if schema.labels:
        share = percent((origin.defaults or 0) / origin.rows)
        labels = " or ".join(schema.labels.bad)
        facts = [
            (
                "Default",
                f"{schema.target.name} = {labels}: {count(origin.defaults)} of {count(origin.rows)} rows ({share})",
            )
        ]
    facts.append(("Columns", ", ".join(schema.names)))
    by_reason: dict[str, list[str]] = {}
    for name, why in origin.left_out_columns.items():
        by_reason.setdefault(why, []).append(name)
    left_out = [f"{', '.join(names)} ({why})" for why, names in by_reason.items()]
    left_out += [f"{origin.left_out_rows:,} rows (no usable outcome)"] * bool(origin.left_out_rows)
    return [*facts, ("Left out", "; ".join(left_out) or "nothing")]


def model_facts(model: Model, seconds: float | None = None) -> list[tuple[str, str]]:
    facts, optimum, svm = data_facts(model.columns, model.provenance), model.optimum, model.settings.model
    options = {"C": optimum.C, "delta": optimum.delta} | {
        key.partition(".")[2]: value
        for key, value in model.settings.changed().items()
        if re.match(r"features\.|model\.(?!C|delta|kernel|margin)", key)
    }
    described = [svm.kernel, *["hard margin"] * (svm.margin == "hard")]
    described += [f"{key} {short(value)}" for key, value in options.items() if value is not None]
    facts.append(("Model", f"{', '.join(described)}; id {model.id}"))
    if isinstance(model, RiskModel):
        rule = model.settings.groups.rule
        cuts = f"{rule} cuts" if rule != "sigma" else "cuts in order" if model.ordered else "cuts OUT OF ORDER"
        facts.append(("Scores", f"mu {model.mu:.4f}, sigma {model.sigma:.4f} over non-defaulters; {cuts}"))
    gap = "no certificate" if optimum.gap is None else f"gap {optimum.gap:.1e}"
    time = "" if seconds is None else f", {seconds:.2f} s"
    facts.append(("Solver", f"primal {optimum.objective:.8g}, dual {optimum.dual_objective:.8g}, {gap}{time}"))
    margins = f"functional {short(optimum.functional_margin)}, geometric {short(optimum.geometric_margin)}; "
    facts.append(("Margins", margins * isinstance(model, RiskModel) + f"{optimum.support_vectors:,} support vectors"))
    return facts


def check_grid(checks: list[Check]) -> Grid:
    def value(check: Check, number: float | None) -> str:
        return (
            percent(number, 2)
            if check.name in ("jeffreys", "binomial", "most_prudent_pd", "largest_share")
            else fixed(number)
        )

    def p_value(check: Check) -> str:
        return "" if check.p_value is None else "<0.0001" if check.p_value < 1e-4 else f"{check.p_value:.4f}"

    rows = [
        [
            each.name,
            each.subject,
            value(each, each.value),
            "" if each.expected is None else value(each, each.expected),
            p_value(each),
            each.status,
        ]
        for each in checks
    ]
    return ["Check", "Subject", "Value", "Expected", "p", "Status"], rows


def segment_grid(checks: list[Check]) -> Grid:
    """A line for each segment: its main figures, its colour, and the first check with that colour."""
    rows = []
    for segment in dict.fromkeys(each.segment for each in checks if each.segment):
        own = [each for each in checks if each.segment == segment]
        found = {(each.name, each.subject): each for each in reversed(own)}
        auc, overall, status = (found.get(("auc", "scores")), found.get(("jeffreys", "overall")), worst_status(own))
        causes = [f"{each.name} {each.subject}" for each in own if each.status == status != "green"]
        rates = [percent(overall.value), percent(overall.expected)] if overall else [DASH, DASH]
        figures = [fixed(auc.value) if auc else DASH, *rates]
        cause = "".join(causes[:1]) + (f" +{len(causes) - 1}" if len(causes) > 1 else "")
        rows.append([segment, *figures, fixed(found["psi", "groups"].value), status, cause])
    return ["Segment", "AUC", "Rate", "PD", "PSI", "Status", "Check"], rows
