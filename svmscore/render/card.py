"""A scorecard for a person."""

import itertools
import math
from itertools import pairwise

import numpy as np

from svmscore.model.card import card_lines
from svmscore.model.fitted import RiskModel
from svmscore.render.screen import Screen
from svmscore.render.words import Grid, count, percent


def card_grid(model: RiskModel, width: int | None = None) -> Grid:
    assert model.card
    rows = [["(base)", "everyone", str(model.card.base_points), count(model.train.rows), percent(model.train.rate)]]
    rows[0].append(percent(model.test.rate if model.test else None))
    for column, lines in itertools.groupby(card_lines(model), lambda line: line.column):
        for position, line in enumerate(lines):
            own = line.bin
            name = "" if position else column[:width]
            figures = [count(own.rows), percent(own.rate), percent(own.test_rate)]
            label = own.label[: width + 6] if width else own.label
            rows.append([name, label, str(line.points), *figures])
    header = ["Column", "Bin", "Points", "Rows", "Rate", "Test rate"]
    return (header, rows) if model.test else (header[:-1], [row[:-1] for row in rows])


def line_sentence(model: RiskModel) -> str:
    assert model.card
    line = model.card.line(model.calibration)
    return (
        f"Add the base and one line from each column. At {line.base:.2f} points the odds of repaying are "
        f"{line.odds:g} to 1, and each {line.pdo:.2f} points more double them."
    )


def group_points(model: RiskModel) -> list[str]:
    """The totals in each group."""
    assert model.card
    # A score on a cut is in the riskier group.
    least = [model.card.least_points(math.nextafter(cut, -math.inf)) for cut in np.clip(model.cuts, -1e6, 1e6)]
    between = [f"{low} to {high - 1}" if low < high else "none" for high, low in pairwise(least)]
    return [f"{least[0]} and up", *between, f"under {least[-1]}"] if least else ["all"]


def show_card(screen: Screen, model: RiskModel) -> None:
    screen.heading("The scorecard, with the training rows and default rate on each line")
    screen.table(*card_grid(model, width=26))
    screen.line(line_sentence(model))
