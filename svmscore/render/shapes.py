"""A shaped model's shapes in units of the score, beside the default rates that training saw."""

from dataclasses import asdict, dataclass

import numpy as np

from svmscore.arrays import Floats
from svmscore.documents import Document
from svmscore.features.profile import Profile
from svmscore.features.shapes import CategoryShape, NumberShape
from svmscore.model.fitted import Model, require_risk_model
from svmscore.render.words import percent

_DIRECTIONS = {"up": "risk rises with it", "down": "risk falls with it", "free": "free"}


@dataclass(frozen=True)
class ShapeBin:
    bin: str
    rows: float
    rate: float
    shape: float


@dataclass(frozen=True)
class ShapeTable:
    shape: NumberShape | CategoryShape
    profile: Profile
    centre: float
    scale: float  # the score's change for each unit of the shape, for the average borrower

    @property
    def title(self) -> str:
        return f"{self.shape.column}: {_DIRECTIONS[self.shape.direction]}" + " (given)" * (self.shape.source == "given")

    @property
    def span(self) -> Floats:
        return (np.array(self.shape.span) - self.centre) * self.scale

    @property
    def bins(self) -> list[ShapeBin]:
        profile = self.profile
        parts = zip(profile.labels(self.shape), profile.counts, profile.defaults, profile.shapes, strict=True)
        return [
            ShapeBin(label, rows, defaults / rows, self.scale * mean) for label, rows, defaults, mean in parts if rows
        ]

    def at(self, values: Floats) -> Floats:
        heights = np.empty(len(values))
        self.shape.encode(values, [heights])
        return (heights - self.centre) * self.scale

    def document(self) -> Document:
        shape = self.shape
        return {
            "column": shape.column,
            "direction": shape.direction,
            "values": shape.knots if isinstance(shape, NumberShape) else shape.levels,
            "heights": [(each - self.centre) * self.scale for each in shape.heights],
            "bins": list(map(asdict, self.bins)),
        }


def shape_tables(model: Model) -> list[ShapeTable]:
    """Most important first; none for a classic model."""
    if not model.traits.has_shapes:
        return []
    profiles, order = require_risk_model(model, "shapes").baseline.profiles, list(model.explained("shapes").importance)
    parts = zip(model.encoder.shapes, profiles, model.encoder.centres, model.polynomial("shapes").linear, strict=True)
    return sorted((ShapeTable(*each) for each in parts), key=lambda table: order.index(table.shape.column))


def interaction_sentence(model: Model) -> str:
    return f"Interactions carry {percent(model.explained('shapes').interaction_share)} of the score's variance."
