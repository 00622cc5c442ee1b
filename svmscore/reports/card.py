"""A scorecard as a table for a person to read."""

import itertools

import numpy as np

from svmscore.model.card import CardLine, card_lines
from svmscore.model.fitted import RiskModel
from svmscore.reports.blocks import Tabulated
from svmscore.reports.words import Grid, count, percent


def card_grid(model: RiskModel) -> Grid:
    """The card's cells: the base points, then a line for each bin. Levels with the same points share a line."""
    assert model.card
    rows = [
        [
            "(base)",
            "everyone",
            str(model.card.base_points),
            count(model.history.train.rows),
            percent(model.history.train.rate),
        ]
    ]
    rows[0].append(percent(model.history.test.rate if model.history.test else None))
    for column, lines in itertools.groupby(card_lines(model), lambda line: line.column):
        tied: dict[object, list[CardLine]] = {}
        for line in lines:
            tied.setdefault(line.points if line.bin.kind == "level" else line.bin.label, []).append(line)
        for position, tied_lines in enumerate(tied.values()):
            train = np.sum([line.train for line in tied_lines], axis=0)
            test = np.sum([line.test or (0, 0) for line in tied_lines], axis=0)
            rates = [percent(defaults / size if size else None) for size, defaults in (train, test)]
            label = ", ".join(line.bin.label for line in tied_lines)
            rows.append(["" if position else column, label, str(tied_lines[0].points), count(train[0]), *rates])
    header = ["Column", "Bin", "Points", "Rows", "Rate", "Test rate"]
    return (header, rows) if model.history.test else (header[:-1], [row[:-1] for row in rows])


def points_scale_sentence(model: RiskModel) -> str:
    """How to add up a card, and what odds its points stand for."""
    assert model.card
    line = model.card.line(model.rating.calibration)
    return (
        f"Add the base and one line from each column. At {line.base:.2f} points the odds of repaying are "
        f"{line.odds:g} to 1, and each {line.pdo:.2f} points more double them."
    )


def card_table(model: RiskModel) -> Tabulated:
    """The card as a table, with how to use it in the footer."""
    title = "The scorecard, with the training rows and default rate on each line"
    return Tabulated(card_grid(model), title, points_scale_sentence(model))
