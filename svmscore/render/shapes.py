"""A shaped model's shapes in units of the score, beside the default rates that training saw."""

from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats
from svmscore.documents import Document
from svmscore.features.bins import Bin, binning_of
from svmscore.features.profile import Profile
from svmscore.features.shapes import AnyShape, CategoryShape, NumberShape
from svmscore.model.fitted import Model, require_risk_model
from svmscore.render.words import percent

_DIRECTIONS = {
    "up": "risk rises with it",
    "down": "risk falls with it",
    "free": "free",
    "valley": "risk falls, then rises",
    "peak": "risk rises, then falls",
}


@dataclass(frozen=True)
class ShapeTable:
    shape: AnyShape
    all_bins: list[Bin]
    reference: float  # the term from which the score's part is measured
    centre: float
    scale: float  # the score's change for each unit of the shape, for the average borrower

    @property
    def title(self) -> str:
        title = f"{self.shape.column}: {_DIRECTIONS[self.shape.direction]}"
        if self.shape.turn is not None:
            title += f" from {self.shape.turn:,.6g}"
        if self.shape.source == "given":
            title += " (given)"
        return title if self.shape.blanks == "learned" else f"{title}; a blank is {self.shape.blanks}"

    @property
    def bins(self) -> list[Bin]:
        """Those that training filled, with heights in units of the score."""
        filled = (each for each in self.all_bins if each.rows != 0)
        return [each.model_copy(update={"height": self.scale * (each.height - self.reference)}) for each in filled]

    def in_score(self, heights: Floats) -> Floats:
        return (heights - self.centre - self.reference) * self.scale

    def document(self) -> Document:
        shape = self.shape
        bins = [{"bin": each.label, "rows": each.rows, "rate": each.rate, "shape": each.height} for each in self.bins]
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
    """Most important first; none for a classic model."""
    if not model.traits.has_shapes:
        return []
    model = require_risk_model(model, "shapes")
    encoder = model.encoder
    explanation = model.explained("shapes")
    slopes = model.polynomial("shapes").linear
    tables = {}
    for position, shape in enumerate(encoder.shapes):
        centre = encoder.centres[position]
        bins = model.bins[position] if model.bins else _older_bins(shape, model.baseline.profiles[position], centre)
        reference = explanation.reference[position] if model.card else 0.0  # a card's heights are not centred
        tables[shape.column] = ShapeTable(shape, bins, reference, centre, slopes[position])
    return [tables[name] for name in explanation.importance]


def _older_bins(shape: AnyShape, profile: Profile, centre: float) -> list[Bin]:
    """A model of format 2 pooled its special codes and its smaller levels, so their rows are not known."""
    binning = binning_of(shape, profile, on_card=False)
    labels = profile.labels(shape)
    bins = []
    if isinstance(shape, NumberShape) and (len(shape.special) == 1 or not shape.usual["special"]):
        labels += [each.label for each in binning.bins if each.kind == "special"]
    for position, (each, height) in enumerate(zip(binning.bins, shape.at(binning.examples) - centre, strict=True)):
        known: dict[str, float] = {"height": height}
        if each.label in labels:
            own = (
                position if each.kind == "range" else labels.index("special" if each.kind == "special" else each.label)
            )
            known = {"rows": profile.counts[own], "defaults": profile.defaults[own], "height": profile.shapes[own]}
        if each.kind != "other" or getattr(shape, "rare", None):
            bins.append(each.model_copy(update=known))
    return bins


def interaction_sentence(model: Model) -> str:
    return f"Interactions carry {percent(model.explained('shapes').interaction_share)} of the score's variance."
