"""All the columns as one feature matrix, features x rows."""

from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from svmscore.arrays import Floats, Indices, mean_and_sd
from svmscore.config.schema import Settings
from svmscore.errors import InputError, quoted
from svmscore.features.categorical import CategoryFeature
from svmscore.features.numeric import NumberFeature
from svmscore.record import Record
from svmscore.tables.cells import for_column
from svmscore.tables.columns import Columns, Levels

Feature = Annotated[NumberFeature | CategoryFeature, Field(discriminator="kind")]


class Encoder(Record):
    """Each column's features in turn, then each column's ramps; a feature is (raw - centre) / scale."""

    columns: list[Feature]
    centres: list[float]
    scales: list[float]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not len(self.centres) == len(self.scales) == len(self.owners):
            raise ValueError("the features do not match their scales")
        return self

    @cached_property
    def owners(self) -> Indices:
        """The position in `columns` of the column behind each feature."""
        return _owners(self.columns)

    @property
    def plain(self) -> int:
        """How many features are not ramps."""
        return sum(each.width for each in self.columns)

    @property
    def names(self) -> list[str]:
        return [each.column for each in self.columns]

    def transform(self, columns: Columns) -> Floats:
        return self._scaled(_raw(self.columns, columns))

    def _scaled(self, raw: Floats) -> Floats:
        raw -= np.array(self.centres)[:, None]
        raw /= np.array(self.scales)[:, None]
        return raw


def learn_features(columns: Columns, outcomes: Floats, weights: Floats, settings: Settings) -> list[Feature]:
    return [
        CategoryFeature.learn(name, values, outcomes, weights, settings.features, settings.regression)
        if isinstance(values, Levels)
        else NumberFeature.learn(name, values, weights, special_codes(settings, name), settings.features)
        for name, values in columns.items()
    ]


def learn_encoder(
    features: list[Feature], columns: Columns, weights: Floats, settings: Settings
) -> tuple[Encoder, Floats]:
    """The encoder, and the training matrix that had to be built to learn it."""
    raw, plain = _raw(features, columns), sum(each.width for each in features)
    centres, scales = np.zeros(len(raw)), np.ones(len(raw))
    for position, values in enumerate(raw):
        with np.errstate(over="ignore", invalid="ignore"):
            mean, sd = mean_and_sd(values, weights)
        if not np.isfinite(sd):
            column = features[_owners(features)[position]].column
            raise InputError(f"column {quoted(column)} holds numbers too large to square.\nUse features.numeric: rank.")
        if position >= plain:
            centres[position], scales[position] = mean, 0.5
        elif settings.features.numeric != "none":
            centres[position], scales[position] = mean, sd if sd > 1e-14 * abs(mean) else 1.0
    encoder = Encoder(columns=features, centres=centres.tolist(), scales=scales.tolist())
    return encoder, encoder._scaled(raw)


def special_codes(settings: Settings, column: str) -> list[float]:
    try:
        codes = sorted({float(code) for code in for_column(settings.data.special, column)})
    except ValueError:
        codes = [np.nan]
    if not np.isfinite(codes).all():
        raise InputError("data.special takes numbers only.\nList words that mean missing in data.missing.")
    return codes


def _owners(features: list[Feature]) -> Indices:
    counts = [each.width for each in features] + [each.ramp_count for each in features]
    return np.repeat(np.tile(np.arange(len(features)), 2), counts)


def _raw(features: list[Feature], columns: Columns) -> Floats:
    raw = np.empty((len(_owners(features)), len(columns[features[0].column])))
    start, ramp = 0, sum(each.width for each in features)
    for feature in features:
        values: Any = columns[feature.column]
        feature.encode(values, raw[start : start + feature.width], raw[ramp : ramp + feature.ramp_count])
        start, ramp = start + feature.width, ramp + feature.ramp_count
    return raw
