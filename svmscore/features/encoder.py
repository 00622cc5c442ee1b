"""All the columns as one feature matrix, features x rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices, mean_and_sd
from svmscore.core.errors import InputError, quoted
from svmscore.core.records import Record
from svmscore.core.threads import on_threads
from svmscore.features.categorical import CategoryFeature
from svmscore.features.numeric import NumberFeature
from svmscore.features.shapes import AnyShape
from svmscore.features.terms import Term
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.values import Column, Columns, Levels, by_value

Feature = Annotated[NumberFeature | CategoryFeature | AnyShape, Field(discriminator="kind")]


class Encoder(Record):
    """Turns columns into the model's terms: each column's features in turn, then each column's ramps.

    A term is (raw - centre) / scale.
    """

    columns: list[Feature]
    centres: list[float]
    scales: list[float]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.centres) == len(self.scales) == len(self.owners):
            raise ValueError("the features do not match their scales")
        return self

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.columns)

    @cached_property
    def owners(self) -> Indices:
        """The position in `columns` of the column behind each term."""
        position_of = {name: position for position, name in enumerate(self.names)}
        return np.array([position_of[term.column] for term in self.terms])

    @property
    def names(self) -> list[str]:
        return [feature.column for feature in self.columns]

    @property
    def shapes(self) -> list[AnyShape]:
        """The columns that are shapes: all of them in a model that has shapes, and otherwise none."""
        return [feature for feature in self.columns if isinstance(feature, AnyShape)]

    @property
    def spans(self) -> tuple[Floats, Floats]:
        """The least and the greatest that each shape's term can be."""
        lows, highs = (np.array([shape.span for shape in self.shapes]).T - self.centres) / self.scales
        return lows, highs

    def transform(self, columns: Columns) -> Floats:
        """The feature matrix of these columns, terms x rows."""
        return self._scaled(_raw(self.columns, columns))

    def part(self, position: int, values: Column) -> Floats:
        """The terms of one column alone, its terms x rows."""
        feature = self.columns[position]
        is_its_term = self.owners == position
        raw = _raw([feature], {feature.column: values})
        return (raw - np.array(self.centres)[is_its_term, None]) / np.array(self.scales)[is_its_term, None]

    def terms_for(self, columns: Columns, count: int) -> tuple[Indices, Floats]:
        """The terms of whichever of these columns it has: their positions, and their values, terms x `count` rows."""
        owners = [position for position, name in enumerate(self.names) if name in columns]
        terms = [term for owner in owners for term in np.flatnonzero(self.owners == owner)]
        parts = [self.part(owner, columns[self.names[owner]]) for owner in owners]
        return np.array(terms, int), np.vstack([np.empty((0, count)), *parts])

    def to_expression(self, sources: list[ex.Ref]) -> tuple[list[ex.Stage], list[ex.Ref]]:
        """The stages from the inputs to the terms, and the terms' names."""
        encoded: dict[str, ex.Expression] = {}
        raw: dict[int, ex.Expression] = {}
        for owner, (feature, source) in enumerate(zip(self.columns, sources, strict=True)):
            places = np.flatnonzero(self.owners == owner).tolist()
            for place, value in zip(places, feature.to_expression(source, ex.Ref(f"v{places[0] + 1}")), strict=True):
                if self.terms[place].curved:
                    encoded[f"v{place + 1}"] = value
                    value = ex.Ref(f"v{place + 1}")
                raw[place] = value
        scaled = {
            f"x{place + 1}": ex.rescaled(raw[place], self.centres[place], 1 / self.scales[place])
            for place in sorted(raw)
        }
        return [("encoded", encoded), ("features", scaled)], list(map(ex.Ref, scaled))

    def _scaled(self, raw: Floats) -> Floats:
        """Centre and scale a raw matrix in place."""
        raw -= np.array(self.centres)[:, None]
        if set(self.scales) != {1.0}:
            raw /= np.array(self.scales)[:, None]
        return raw


def learn_features(columns: Columns, outcomes: Floats, weights: Floats, settings: Settings) -> list[Feature]:
    """Learn each column's features for a model without shapes."""
    return [
        CategoryFeature.learn(name, values, outcomes, weights, settings.features, settings.task_traits)
        if isinstance(values, Levels)
        else NumberFeature.learn(name, values, weights, special_codes(settings.data, name), settings.features)
        for name, values in columns.items()
    ]


def learn_encoder(
    features: list[Feature], columns: Columns, weights: Floats, settings: Settings
) -> tuple[Encoder, Floats]:
    """Learn the features' centres and scales. Returns the encoder, and the training matrix, terms x rows."""
    raw = _raw(features, columns)
    centres = np.zeros(len(raw))
    scales = np.ones(len(raw))
    for position, (term, values) in enumerate(zip(terms_of(features), raw, strict=True)):
        with np.errstate(over="ignore", invalid="ignore"):
            mean, sd = mean_and_sd(values, weights)
        if not np.isfinite(sd):
            raise InputError(
                f"column {quoted(term.column)} holds numbers too large to square.\nUse features.numeric: rank."
            )
        if term.kind == "ramp":
            centres[position] = mean
            scales[position] = 0.5
        elif settings.features.numeric != "none":
            centres[position] = mean
            scales[position] = sd if sd > 1e-14 * abs(mean) else 1.0
    encoder = Encoder(columns=features, centres=centres.tolist(), scales=scales.tolist())
    return encoder, encoder._scaled(raw)


def centred_encoder(shapes: Sequence[Feature], columns: Columns, weights: Floats) -> tuple[Encoder, Floats]:
    """An encoder that only centres each shape on its weighted mean; and the training matrix, shapes x rows."""
    raw = _raw(shapes, columns)
    flat = raw.min(axis=1) == raw.max(axis=1)  # exactly 0 once centred, so never a reason
    centres = np.where(flat, raw[:, 0], raw @ weights / weights.sum())
    encoder = Encoder(columns=list(shapes), centres=centres.tolist(), scales=[1.0] * len(shapes))
    return encoder, encoder._scaled(raw)


def terms_of(features: Sequence[Feature]) -> list[Term]:
    """These features' terms in the order of the matrix: column by column, but with all the ramps last."""
    return sorted((term for feature in features for term in feature.terms), key=lambda term: not term.curved)


def _raw(features: Sequence[Feature], columns: Columns) -> Floats:
    """The feature matrix before it is centred and scaled, terms x rows."""
    terms = terms_of(features)
    raw = np.empty((len(terms), len(columns[features[0].column])))
    rows: dict[str, list[Floats]] = {feature.column: [] for feature in features}
    for term, row in zip(terms, raw, strict=True):
        rows[term.column].append(row)

    def encode(feature: Feature) -> None:
        if isinstance(feature, AnyShape):
            rows[feature.column][0][:] = by_value(columns, feature.column, feature.at)
        else:
            feature.encode(columns[feature.column], rows[feature.column])

    on_threads(encode, features)
    return raw
