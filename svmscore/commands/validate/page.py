"""The validation report."""

from collections.abc import Iterator

import numpy as np

from svmscore.commands.validate import view
from svmscore.commands.validate.workflow import Validation
from svmscore.config.combinations import settings_in_use
from svmscore.documents import dotted_values
from svmscore.notices import Notice
from svmscore.render import charts, words
from svmscore.render.model_page import group_tables, origin_section, pd_against_rate, risk_charts, subject_of
from svmscore.render.page import Block, Figures, Page, Section, Tabulated, Text
from svmscore.render.words import fixed, percent
from svmscore.risk.stability import psi_parts


def _validation_summary(result: Validation) -> Iterator[str]:
    if not result.table.known:
        yield "No outcome was read, so only drift was checked. This says nothing of the ranking or the PDs."
    yield f"The model was checked on {words.count(result.table.rows)} borrowers from {result.file}."
    for status in ("red", "amber"):
        names = [
            " ".join(filter(None, (each.name, each.subject, each.segment)))
            for each in result.checks
            if each.status == status
        ]
        sentence = f"{len(names)} of {len(result.checks)} checks are {status}"
        if len(names) > 8:
            names[8:] = ["..."]
        yield f"{sentence}: {'; '.join(names)}." if names else f"{sentence}."
    if result.table.known:
        yield pd_against_rate(result.table)


def validation_report(result: Validation, notices: list[Notice]) -> str:
    model = result.model
    tables = {"Data": result.table}
    segments = view.segment_grid(result.checks)
    legend = (
        "Red needs both significance, after Holm's correction, and a material size. The thresholds are conventions, "
        "listed under Settings. Each p is shown before the correction."
    )
    overall = [each for each in result.checks if each.segment is None]
    lights: list[Block] = [Text(legend), Tabulated(view.check_grid(overall), footer="\n".join(view.excuses(overall)))]
    if segments[1]:
        lights.append(Tabulated(segments, "By segment"))
    sections: list[Section] = []
    if len(result.known.scores):
        sections.append(("", [risk_charts(model, tables, {"Data": result.known})]))
    sections += [
        ("Traffic lights", lights),
        *_drift_section(result),
        *_predictors_section(result),
        origin_section(model),
        ("Groups", group_tables(model, tables)),
    ]
    settings = settings_in_use(model.trained_with, ["tune"]) | dotted_values({"validation": result.limits.model_dump()})
    summary = list(_validation_summary(result))
    return Page("Validation report", subject_of(model), summary, sections, notices, settings, result.status).html()


def _drift_section(result: Validation) -> list[Section]:
    """The bins behind each column whose PSI is not green."""
    model = result.model
    rows = result.book.rows
    tables = []
    coloured = {
        each.subject: each.status
        for each in result.checks
        if each.name == "psi" and not each.segment and each.status != "green"
    }
    for feature, profile, bins in zip(model.encoder.columns, model.baseline.profiles, result.book.derived, strict=True):
        if feature.column in coloured:
            now = np.bincount(bins, rows.weights, len(profile.counts))
            then = np.array(profile.expected)
            shares = zip(profile.labels(feature), then / then.sum(), now / now.sum(), psi_parts(now, then), strict=True)
            grid = [
                [label, percent(before), percent(after), fixed(part)]
                for label, before, after, part in shares
                if before or after
            ]
            tables.append(
                Tabulated(
                    (["Bin", "Development", "Now", "Part of the PSI"], grid),
                    f"{feature.column} ({coloured[feature.column]})",
                )
            )
    return [("The bins behind the drift", tables)] if tables else []


def _predictors_section(result: Validation) -> list[Section]:
    model = result.model
    seen = result.known
    images = []
    order = list(model.explanation.importance) if model.explanation else model.encoder.names
    pd = model.calibration.pd(seen.scores)
    is_known = result.book.rows.is_known
    for position in map(model.encoder.names.index, order[: charts.SHOWN_COLUMNS] if len(pd) else []):
        feature = model.encoder.columns[position]
        bins = result.book.derived[position][is_known]
        rows, defaults, expected = (np.bincount(bins, seen.weights * each) for each in (1.0, seen.outcomes, pd))
        filled = np.flatnonzero(rows)
        labels = model.baseline.profiles[position].labels(feature)
        rates, mean_pds = (each[filled] / rows[filled] for each in (defaults, expected))
        image = charts.by_bin([labels[each] for each in filled], rows[filled], rates, mean_pds)
        images.append((feature.column, image))
    legend = "Bars: borrowers. On the right-hand scale, dots are the observed default rate and dashes are the mean PD."
    return [("Each predictor", [Text(legend), Figures(images, across=3)])] if images else []
