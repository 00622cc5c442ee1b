"""One self-contained HTML page for a model committee."""

from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from svmscore import __version__
from svmscore.errors import printable
from svmscore.fitting.develop import Development
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.render import charts, tuning_words, words
from svmscore.risk.table import GroupTable, Observed
from svmscore.workflows.evidence import Challenger, Effect
from svmscore.workflows.tune import Tuning
from svmscore.workflows.validate import Validation


def development_report(
    development: Development,
    effects: list[Effect],
    challenger: Challenger | None,
    notices: list[Notice],
    tuning: Tuning | None = None,
) -> str:
    model = development.model
    tables = {name: table for name, table in (("Train", model.train), ("Test", model.test)) if table}
    sets = {name: seen for name, seen in (("Train", development.train), ("Test", development.test)) if seen}
    parts = [value for each in effects for value in each.contributions]
    scale = (min(0, *parts) * 1.05, max(0, *parts) * 1.05)
    return _page(
        "Tuning report" if tuning else "Development report",
        model,
        tables,
        sets,
        notices,
        summary=list(_development_summary(model, challenger)),
        effects=[(each.column, charts.effect(each, scale, model.settings.regression)) for each in effects],
        challenger=challenger and model.test and _challenger_grid(model.test, challenger),
        tuning=tuning and _tuning_section(tuning),
    )


def validation_report(result: Validation, notices: list[Notice]) -> str:
    settings = result.model.settings.model_copy(update={"validation": result.limits})
    return _page(
        "Validation report",
        result.model,
        {"Data": result.table},
        {"Data": result.known} if len(result.known.scores) else {},
        notices,
        summary=list(_validation_summary(result)),
        status=result.status,
        checks=words.check_grid([each for each in result.checks if each.segment is None]),
        segments=words.segment_grid(result.checks),
        settings=_settings(settings.flat()),
    )


def _page(
    title: str,
    model: Model,
    tables: dict[str, GroupTable],
    sets: dict[str, Observed],
    notices: list[Notice],
    **sections: Any,
) -> str:
    regression = model.settings.regression
    defaults: dict[str, Any] = dict.fromkeys(("status", "checks", "segments", "effects", "challenger", "tuning"))
    context = defaults | {
        "title": title,
        "version": __version__,
        "model": model,
        "facts": words.model_facts(model),
        "tables": [
            (
                words.table_title(name, table, regression),
                words.group_grid(table, regression),
                words.table_measures(table),
            )
            for name, table in tables.items()
        ],
        "pds": (words.pd_title(model), words.pd_grid(model)) if isinstance(model, RiskModel) else None,
        "charts": list(_charts(model, tables, sets)),
        "notices": sorted(notices, key=lambda each: not each.is_warning),
        "settings": _settings(model.settings.flat()),
    }
    environment = Environment(
        loader=PackageLoader("svmscore.render", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("report.html").render(context | sections)


def _settings(values: dict[str, Any]) -> list[tuple[str, str]]:
    return [(key, str(value)) for key, value in values.items() if value not in (None, [])]


def _charts(model: Model, tables: dict[str, GroupTable], sets: dict[str, Observed]) -> Iterator[tuple[str, str]]:
    if not isinstance(model, RiskModel):
        yield "Predicted against actual, by band", charts.predicted_against_actual(tables)
    elif sets:
        name, seen = list(sets.items())[-1]
        yield f"Scores by class, with the cuts ({name.lower()})", charts.score_distribution(seen, model.cuts)
        yield "Default rate by group", charts.rates_by_group(tables, model.calibration.group_pd)
        yield "ROC curve", charts.roc(sets)
        yield (
            f"Calibration, by tenth of the scores ({name.lower()})",
            charts.calibration_plot(seen, model.calibration),
        )


def _development_summary(model: Model, challenger: Challenger | None) -> Iterator[str]:
    table = model.test or model.train
    rows = f"{words.count(table.rows)} " + (
        "test rows that it never saw" if model.test else "training rows, which flatter it"
    )
    yield f"The model was fitted to {words.count(model.train.rows)} rows and {len(model.columns.names)} columns."
    yield f"It is judged here on {rows}."
    if not isinstance(model, RiskModel):
        yield f"Its predictions miss by {words.short(table.mae)} on average; R2 is {words.fixed(table.r2, 2)}."
        return
    if table.auc is not None:
        yield f"It ranks a defaulter as riskier than a non-defaulter {table.auc:.0%} of the time (AUC {table.auc:.3f})."
    filled = [row for row in table.groups if row.known]
    ends = (
        f"{words.percent(row.rate)} in group {row.group} ({words.count(row.rows)} borrowers)"
        for row in (filled[0], filled[-1])
    )
    yield "Default rates run from " + " to ".join(ends) + "."
    yield _pd_against_rate(table)
    if challenger:
        comparison = (
            "better than"
            if challenger.lead_low > 0
            else "worse than"
            if challenger.lead_high < 0
            else "about as well as"
        )
        reach = f"{challenger.lead:+.3f} in AUC; 95% interval {challenger.lead_low:+.3f} to {challenger.lead_high:+.3f}"
        yield f"It ranks {comparison} a plain logistic regression on the same features ({reach})."


def _pd_against_rate(table: GroupTable) -> str:
    return f"The mean PD is {words.percent(table.mean_pd, 2)}; the default rate is {words.percent(table.rate, 2)}."


def _challenger_grid(test: GroupTable, challenger: Challenger) -> words.Grid:
    figures = (("This model", test.auc, test.brier), ("Logistic regression", challenger.auc, challenger.brier))
    return ["Model", "Test AUC", "Test Brier score"], [
        [name, words.fixed(auc, 4), words.fixed(brier, 4)] for name, auc, brier in figures
    ]


def _tuning_section(tuning: Tuning) -> dict[str, Any]:
    assert tuning.best
    working = [each for each in tuning.candidates if each.status == "ok"]
    varied = [key for key in tuning.best.params if key.removeprefix("model.") != "C"]
    across = "delta" if tuning.best.delta else (varied or ["epsilon"])[0]
    return {
        "verdict": tuning_words.verdict(tuning, tuning.best),
        "heat_map": charts.heat_map(working, ("C", across), tuning.metric),
        "candidates": tuning_words.candidate_grid(tuning),
        "rates": tuning_words.rate_grid(tuning),
    }


def _validation_summary(result: Validation) -> Iterator[str]:
    yield f"The model was checked on {words.count(result.table.rows)} borrowers from {result.file}."
    for status in ("red", "amber"):
        names = [
            " ".join(filter(None, (each.name, each.subject, each.segment)))
            for each in result.checks
            if each.status == status
        ]
        yield f"{len(names)} of {len(result.checks)} checks are {status}" + (
            f": {'; '.join(names[:8])}{'; ...' * (len(names) > 8)}." if names else "."
        )
    if result.table.known:
        yield _pd_against_rate(result.table)
    else:
        yield "No outcomes are known, so only stability and concentration could be checked."
