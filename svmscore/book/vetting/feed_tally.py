"""What the guard on the feed counts in a file. Tallies add up, so a file can be read in any batches."""

from collections import Counter
from dataclasses import dataclass, field, fields

import numpy as np

from svmscore.core.arrays import Floats, Mask
from svmscore.features.regions import Regions, counts_in
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.flags import OUTSIDE, flagged
from svmscore.reading.columns.values import MISSING_LEVEL, Levels

MOST_LEVELS = 200  # of a batch, the commonest
HEAP_PROBES = 50  # evenly spaced among a batch's sorted values, so that any heap of a fiftieth is counted


@dataclass
class FeedTally:
    """The counts of odd and repeated values in some rows.

    Each counter is keyed by a column's name, and then by what is counted.
    """

    rows: int = 0
    flagged_rows: int = 0
    conditions: Counter[tuple[str, str]] = field(default_factory=Counter)  # such as blank
    flags: Counter[tuple[str, str]] = field(default_factory=Counter)  # the conditions that are news
    in_regions: Counter[tuple[str, int]] = field(default_factory=Counter)
    heaps: Counter[tuple[str, float | str]] = field(default_factory=Counter)  # a repeated number, or a level
    new_levels: Counter[tuple[str, str]] = field(default_factory=Counter)  # in columns that no training has seen

    @classmethod
    def of(cls, model: Model, rows: Assessed) -> "FeedTally":
        """Count one batch of rows."""
        flags = flagged(model.watched, rows.conditions)
        conditions = rows.conditions
        tally = cls(len(rows), _count(np.any(list(flags.values()), axis=0)))
        tally.conditions.update({key: _count(mask) for key, mask in conditions.items()})
        tally.flags.update({key: _count(mask) for key, mask in flags.items()})
        for summary in model.watched:
            name = summary.column
            values = rows.columns[name]
            if isinstance(summary, NumberColumn) and name in model.inputs.regions:
                has_absent = (name, "blank") in conditions or (name, "special") in conditions
                stated = values[summary.ordinary(values)] if has_absent else values
                tally._count_numbers(name, np.sort(np.asarray(stated)), model.inputs.regions[name])
            elif isinstance(summary, CategoryColumn) and isinstance(values, Levels):
                tally._count_levels(name, values)
            elif isinstance(values, Levels):
                tally.new_levels.update((name, level) for level, _ in Counter(values.mass()).most_common(MOST_LEVELS))
        return tally

    def _count_numbers(self, name: str, rising: Floats, regions: Regions) -> None:
        if not len(rising):
            return
        for place, count in enumerate(counts_in(regions.regions, rising).tolist()):
            if count:
                self.in_regions[name, place] = count
        probes = np.unique(np.append(rising[:: max(len(rising) // HEAP_PROBES, 1)], 0))
        counts = np.searchsorted(rising, probes, side="right") - np.searchsorted(rising, probes)
        is_heap = (counts * HEAP_PROBES >= len(rising)) | (probes == 0)
        for value, count in zip(probes[is_heap].tolist(), counts[is_heap].tolist(), strict=True):
            self.heaps[name, value] = count

    def _count_levels(self, name: str, values: Levels) -> None:
        counts = np.bincount(values.codes, minlength=len(values.names))
        for code in np.flatnonzero(counts * HEAP_PROBES >= max(len(values), 1)).tolist():
            if values.names[code] != MISSING_LEVEL:
                self.heaps[name, values.names[code]] += int(counts[code])

    def __add__(self, other: "FeedTally") -> "FeedTally":
        return FeedTally(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))

    def stated(self, column: str) -> int:
        """The number of rows in which this column is neither blank nor a special code."""
        return self.rows - self.conditions[column, "blank"] - self.conditions[column, "special"]

    def heaps_by_column(self) -> dict[str, Counter[float | str]]:
        """For each column, the number of rows at each of its repeated values."""
        by_column: dict[str, Counter[float | str]] = {}
        for (column, value), count in self.heaps.items():
            by_column.setdefault(column, Counter())[value] = count
        return by_column

    def flags_by_column(self) -> dict[str, dict[str, int]]:
        """For each column, the number of rows with each flag, counting those that it puts outside the segment."""
        by_column: dict[str, dict[str, int]] = {}
        outside = {key: count for key, count in self.conditions.items() if key[1] == OUTSIDE}
        for (column, name), count in sorted((outside | self.flags).items()):
            if not column:
                continue
            by_column.setdefault(column, {})[name] = count
        return by_column


def _count(rows: Mask | np.bool_) -> int:
    return int(np.count_nonzero(rows))
