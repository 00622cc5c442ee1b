"""A shaped model's shapes in units of the score, beside the default rates that training saw."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.documents import Document
from svmscore.features.bin_table import ShapeBins
from svmscore.features.shapes import AnyShape, CategoryShape
from svmscore.model.fitted import Model, require_risk_model
from svmscore.reports.words import percent

_DIRECTIONS = {
    "up": "risk rises with it",
    "down": "risk falls with it",
    "free": "free",
    "valley": "risk falls, then rises",
    "peak": "risk rises, then falls",
}


@dataclass(frozen=True)
class ShapeTable:
    """One column's shape in units of the score, with the bins that training saw."""

    shape: AnyShape
    seen: ShapeBins
    reference: float  # the term from which the score's part is measured
    centre: float
    scale: float  # the score's change for each unit of the shape, for the average borrower

    @property
    def title(self) -> str:
        """The column's name, with its direction and its rule for blanks in words."""
        title = f"{self.shape.column}: {_DIRECTIONS[self.shape.direction]}"
        if self.shape.turn is not None:
            title += f" from {self.shape.turn:,.6g}"
        if self.shape.source == "given":
            title += " (given)"
        return title if self.shape.blanks == "learned" else f"{title}; a blank is {self.shape.blanks}"

    @property
    def effects(self) -> Floats:
        """Each bin's effect on the score; NaN where training had no row."""
        heights = self.scale * (np.array(self.seen.heights) - self.reference)
        return np.where(np.array(self.seen.train.rows) > 0, heights, np.nan)

    @property
    def bins(self) -> list[tuple[str, float, float, float]]:
        """The label, rows, default rate and effect of each bin that has training rows."""
        table = self.seen.train
        lines = zip(table.bins.labels, table.rows, table.rates.tolist(), self.effects.tolist(), strict=True)
        return [line for line in lines if line[1]]

    def in_score(self, heights: Floats) -> Floats:
        """The shape's own heights, converted to effects on the score."""
        return (heights - self.centre - self.reference) * self.scale

    def document(self) -> Document:
        """The shape and its bins as JSON."""
        shape = self.shape
        bins = [dict(zip(("bin", "rows", "rate", "shape"), line, strict=True)) for line in self.bins]
        return {
            "column": shape.column,
            "direction": shape.direction,
            "turn": shape.turn,
            "blanks": shape.blanks,
            "values": shape.levels if isinstance(shape, CategoryShape) else shape.bends,
            "heights": self.in_score(np.array(shape.heights)).tolist(),
            "blank": float(self.in_score(np.array(shape.blank_height))),
            "bins": bins,
        }


def shape_tables(model: Model) -> list[ShapeTable]:
    """A table for each of a model's shapes, the most important first. A model without shapes has none."""
    if not model.traits.has_shapes:
        return []
    model = require_risk_model(model, "shapes")
    encoder = model.score.encoder
    explanation = model.score.explained("shapes")
    slopes = model.score.polynomial("shapes").linear
    tables = {}
    for position, shape in enumerate(encoder.shapes):
        centre = encoder.centres[position]

        reference = explanation.reference[position] if model.card else 0.0  # a card's heights are not centred
        tables[shape.column] = ShapeTable(shape, model.history.bins[position], reference, centre, slopes[position])
    return [tables[name] for name in explanation.importance]


def interaction_sentence(model: Model) -> str:
    """A sentence on how much of the score's variance comes from interactions."""
    return f"Interactions carry {percent(model.score.explained('shapes').interaction_share)} of the score's variance."


def importance_text(model: Model, size: float) -> str:
    """A column's importance as text: in points for a card, and otherwise in units of the score."""
    return f"{size / model.card.step:.1f}" if model.card else f"{size:.4f}"
