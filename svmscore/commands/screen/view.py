"""The columns' lines, for a person and for a program."""

from dataclasses import asdict

from svmscore.commands.screen.workflow import Screened, Screening
from svmscore.documents import Document, Records
from svmscore.errors import set_option
from svmscore.render.model_view import data_facts
from svmscore.render.screen import Screen
from svmscore.render.words import DASH, Grid, fixed, percent

NAME_WIDTH = 28


def records(result: Screening) -> Records:
    return list(map(asdict, result.columns))


def document(result: Screening) -> Document:
    return {"columns": records(result), "ratios": None if result.ratios is None else list(map(asdict, result.ratios))}


def ratio_grid(result: Screening) -> Grid:
    return ["Formula", "Gain"], [[each.formula, f"{each.gain:.0f}"] for each in result.ratios or ()]


def strongest_first(result: Screening) -> list[Screened]:
    return sorted((each for each in result.columns if not each.left_out), key=lambda each: -(each.iv or 0))


def column_grid(result: Screening, width: int | None = None) -> Grid:
    half_width = width // 2 if width else None
    rows = [
        [
            ("!" if each.suspect else "") + each.column[:width],
            percent(each.missing, 0),
            fixed(each.iv, 2),
            fixed(each.auc),
            each.trend or each.type[:3] + ".",
            fixed(each.psi, 2),
            (each.closest or DASH)[:half_width],
            fixed(each.correlation, 2),
        ]
        for each in strongest_first(result)
    ]
    return ["Column", "Blank", "IV", "AUC", "Trend", "PSI", "With", "Corr."], rows


def suspect_grid(result: Screening) -> Grid:
    return ["Column", "Looks like"], [[each.column, each.suspect] for each in result.columns if each.suspect]


def show(result: Screening, screen: Screen) -> None:
    target, _, left_out = data_facts(result.data.schema, result.data.provenance)
    screen.facts([target, left_out])
    screen.heading("Each column alone, on the training rows")
    screen.table(*column_grid(result, NAME_WIDTH))
    if (suspects := suspect_grid(result))[1]:
        screen.heading("Suspects (!)")
        screen.table(*suspects)
    if leaks := [each.column for each in result.columns if each.suspect and not each.left_out]:
        screen.line()
        dropped = [each.column for each in result.columns if each.left_out == "in data.drop"]
        screen.command("To leave them out:", set_option("data.drop", dropped + leaks))

    if result.ratios:
        screen.heading("Suggested columns. The gain is a chi-square: how much each adds to a shaped model")
        screen.table(*ratio_grid(result))
        derive = result.settings.data.derive | {each.name: each.formula for each in result.ratios}
        screen.command("To add them:", set_option("data.derive", derive))
    elif result.ratios is not None:
        screen.heading("No ratio or difference of two numbers adds more to a shaped model than chance would.")
