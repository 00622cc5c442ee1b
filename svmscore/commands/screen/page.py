"""The screening report."""

import numpy as np

from svmscore.commands.screen import view
from svmscore.commands.screen.workflow import Screening
from svmscore.config.schema import Settings
from svmscore.notices import Notice
from svmscore.render import charts
from svmscore.render.model_view import data_facts
from svmscore.render.page import FactList, Figures, Page, Section, Tabulated, Text


def screening_report(result: Screening, settings: Settings, notices: list[Notice]) -> str:
    data = result.data
    ranked = view.strongest_first(result)
    suspects = view.suspect_grid(result)
    legend = (
        "IV and AUC are of the column alone, on the training rows. PSI is the drift from them to the test rows. The "
        "correlation is between two columns' weights of evidence, so a positive one means that they say the same."
    )
    images = []
    for each in ranked[: charts.SHOWN_COLUMNS]:
        summary, profile = result.profiles[each.column]
        rows = np.array(profile.counts)
        defaults = np.array(profile.defaults)
        labels = np.array(profile.labels(summary))
        filled = rows > 0
        images.append(
            (each.column, charts.by_bin(labels[filled].tolist(), rows[filled], defaults[filled] / rows[filled]))
        )
    sections: list[Section] = [("Suspects", [Tabulated(suspects)])] if suspects[1] else []
    if result.ratios:
        sections.append(("Suggested columns", [Tabulated(view.ratio_grid(result))]))
    sections += [
        ("Each column alone", [Text(legend), Tabulated(view.column_grid(result))]),
        (
            "The strongest columns",
            [Text("Bars: rows. Dots: the default rate, on the right-hand scale."), Figures(images, 3)],
        ),
        ("The data", [FactList(data_facts(data.schema, data.provenance))]),
    ]
    leaks = sum(bool(each.suspect) for each in ranked)
    lines = [
        f"{len(ranked)} of {len(result.columns)} columns could be predictors. {leaks} of those may hold the outcome."
    ]
    used = {key: value for key, value in settings.flat().items() if key.startswith(("data.", "split."))}
    return Page("Screening report", f"Columns for {data.schema.target.name}", lines, sections, notices, used).html()
