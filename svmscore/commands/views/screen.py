"""What `screen` shows: a line for each column, the suspected leaks, and any ratios worth deriving."""

from dataclasses import asdict
from functools import partial

from svmscore.core.documents import Document, Records
from svmscore.core.errors import set_option
from svmscore.reports.blocks import Block, Cover, FactList, Figures, OnPage, Pasteable, Section, Tabulated, Text, View
from svmscore.reports.model_view import COUNTED, data_facts
from svmscore.reports.words import DASH, Grid, fixed, percent
from svmscore.training.screening import Screened, Screening


def records(result: Screening) -> Records:
    return list(map(asdict, result.columns))


def document(result: Screening) -> Document:
    ratios = None if result.ratios is None else list(map(asdict, result.ratios))
    return {"columns": records(result), "ratios": ratios, "inferred": result.data.provenance.inferred_document}


def ratio_grid(result: Screening) -> Grid:
    return ["Formula", "Gain"], [[ratio.formula, f"{ratio.gain:.0f}"] for ratio in result.ratios or ()]


def strongest_first(result: Screening) -> list[Screened]:
    """The columns that could be predictors, from the highest information value down."""
    usable = [screened for screened in result.columns if not screened.left_out]
    return sorted(usable, key=lambda screened: -(screened.iv or 0))


def column_grid(result: Screening) -> Grid:
    rows = [
        [
            ("!" if screened.suspect else "") + screened.column,
            percent(screened.missing, 0),
            fixed(screened.iv, 2),
            fixed(screened.auc),
            screened.trend or screened.type[:3] + ".",
            fixed(screened.psi, 2),
            screened.closest or DASH,
            fixed(screened.correlation, 2),
        ]
        for screened in strongest_first(result)
    ]
    return ["Column", "Blank", "IV", "AUC", "Trend", "PSI", "With", "Corr."], rows


def suspect_grid(result: Screening) -> Grid:
    rows = [[screened.column, screened.suspect] for screened in result.columns if screened.suspect]
    return ["Column", "Looks like"], rows


def of(result: Screening) -> View:
    """The view of a screening, with the options that would drop its suspects and add its ratios."""
    data = result.data
    *target, _, left_out = data_facts(data.schema, data.provenance, data.target_formula)
    blocks: list[Block] = [
        FactList([*target, left_out]),
        Tabulated(column_grid(result), "Each column alone, on the training rows"),
        OnPage(partial(_charts, result)),
    ]
    if any(screened.suspect for screened in result.columns):
        blocks.append(Tabulated(suspect_grid(result), "Suspects (!)"))
    if leaks := [screened.column for screened in result.columns if screened.suspect and not screened.left_out]:
        dropped = [screened.column for screened in result.columns if screened.left_out == "in data.drop"]
        blocks.append(Pasteable("To leave them out:", set_option("data.drop", dropped + leaks)))
    if result.ratios:
        title = "Suggested columns. The gain is a chi-square: how much each adds to a shaped model"
        derive = result.settings.data.derive | {ratio.name: ratio.formula for ratio in result.ratios}
        blocks += [Tabulated(ratio_grid(result), title), Pasteable("To add them:", set_option("data.derive", derive))]
    elif result.ratios is not None:
        blocks.append(Text("No ratio or difference of two numbers adds more to a shaped model than chance would."))
    usable = f"{len(strongest_first(result))} of {len(result.columns)} columns could be predictors."
    blocks.append(Text(f"{usable} {len(leaks)} of those may hold the outcome.", "summary"))
    used = {key: value for key, value in result.settings.flat().items() if key.startswith(("data.", "split."))}
    cover = Cover("Screening report", f"Columns for {data.schema.target.name}", used)
    return View(blocks, document(result), records(result), cover, COUNTED)


def _charts(result: Screening) -> list[Section]:
    from svmscore.reports import charts

    figures = (
        "IV and AUC are of the column alone, on the training rows. PSI is the drift from them to the test rows. The "
        "correlation is between two columns' weights of evidence, so a positive one means that they say the same."
    )
    strongest = strongest_first(result)[: charts.SHOWN_COLUMNS]
    images = [(screened.column, charts.bin_table_chart(result.tables[screened.column])) for screened in strongest]
    legend = "Bars: rows. Dots: the default rate, on the right-hand scale."
    return [("", [Text(figures)]), ("The strongest columns", [Text(legend), Figures(images, 3)])]
