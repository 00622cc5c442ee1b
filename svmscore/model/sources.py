"""What training saw in a raw column that only formulas or rules read."""

import numpy as np

from svmscore.arrays import Floats
from svmscore.columns.cells import special_codes
from svmscore.columns.lookalikes import why_useless
from svmscore.columns.schema import ColumnType, Schema
from svmscore.columns.values import MISSING_LEVEL, Column, Columns, Levels
from svmscore.config.schema import Data
from svmscore.features.ranks import Ranks
from svmscore.features.summary import CategoryColumn, NumberColumn, Presence, Watched
from svmscore.record import Record

MOST_LEVELS = 1000


class SavedSource(Record):
    summary: Watched
    ranks: Ranks | None = None  # of a number

    @classmethod
    def of(cls, column: ColumnType, values: Column, weights: Floats, special: list[float]) -> "SavedSource":
        name = column.name
        dates = list[float]()
        if isinstance(values, Levels):
            mass = values.mass(weights)
            if len(mass) <= MOST_LEVELS and why_useless(values) != "free text":
                return cls(summary=CategoryColumn.summarise(name, mass, list(mass), weights.sum()))
            blank = values.isin([MISSING_LEVEL])
        elif column.kind == "number":
            summary, distinct, mass_on = NumberColumn.summarise(name, values, weights, special)
            return cls(summary=summary, ranks=Ranks.of(distinct, mass_on))
        elif not (blank := np.isnan(values)).all():
            dates = [np.nanmin(values), np.nanmax(values)]
        return cls(summary=Presence(column=name, usual={"blank": np.average(blank, weights=weights)}, dates=dates))


def saved_sources(schema: Schema, columns: Columns, weights: Floats, data: Data) -> list[SavedSource]:
    return [
        SavedSource.of(each, columns[each.name], weights, special_codes(data, each.name)) for each in schema.sources
    ]
