"""The columns' lines, for a person and for a program."""

from dataclasses import asdict
from functools import partial

from svmscore.core.errors import set_option
from svmscore.core.records import Document, Records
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
    return ["Formula", "Gain"], [[each.formula, f"{each.gain:.0f}"] for each in result.ratios or ()]


def strongest_first(result: Screening) -> list[Screened]:
    return sorted((each for each in result.columns if not each.left_out), key=lambda each: -(each.iv or 0))


def column_grid(result: Screening) -> Grid:
    rows = [
        [
            ("!" if each.suspect else "") + each.column,
            percent(each.missing, 0),
            fixed(each.iv, 2),
            fixed(each.auc),
            each.trend or each.type[:3] + ".",
            fixed(each.psi, 2),
            each.closest or DASH,
            fixed(each.correlation, 2),
        ]
        for each in strongest_first(result)
    ]
    return ["Column", "Blank", "IV", "AUC", "Trend", "PSI", "With", "Corr."], rows


def suspect_grid(result: Screening) -> Grid:
    return ["Column", "Looks like"], [[each.column, each.suspect] for each in result.columns if each.suspect]


def of(result: Screening) -> View:
    data = result.data
    *target, _, left_out = data_facts(data.schema, data.provenance, data.target_formula)
    blocks: list[Block] = [
        FactList([*target, left_out]),
        Tabulated(column_grid(result), "Each column alone, on the training rows"),
        OnPage(partial(_charts, result)),
    ]
    if (suspects := suspect_grid(result))[1]:
        blocks.append(Tabulated(suspects, "Suspects (!)"))
    if leaks := [each.column for each in result.columns if each.suspect and not each.left_out]:
        dropped = [each.column for each in result.columns if each.left_out == "in data.drop"]
        blocks.append(Pasteable("To leave them out:", set_option("data.drop", dropped + leaks)))
    if result.ratios:
        title = "Suggested columns. The gain is a chi-square: how much each adds to a shaped model"
        derive = result.settings.data.derive | {each.name: each.formula for each in result.ratios}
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
    images = [(each.column, charts.of_table(result.tables[each.column])) for each in strongest]
    legend = "Bars: rows. Dots: the default rate, on the right-hand scale."
    return [("", [Text(figures)]), ("The strongest columns", [Text(legend), Figures(images, 3)])]
