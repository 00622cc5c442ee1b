"""What is unusual about the rows being scored: flags on rows, and the guard against a broken feed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa

from svmscore import expressions as ex
from svmscore.arrays import Mask
from svmscore.columns.values import Columns
from svmscore.errors import quoted
from svmscore.features.summary import Watched
from svmscore.notices import Notice

FEWEST_ROWS = 20
LEAST_RISE = 0.20
CHANCE = 1e-4
_SURGES = {
    "blank": ("feed-blank", "blank"),
    "unseen": ("feed-unseen", "a level that training never had"),
    "range": ("out-of-range", "outside its training range (has its unit changed?)"),
    "special": ("special-codes", "a special code"),
}

Rows = TypeVar("Rows", Mask, ex.Ref)

Conditions = dict[tuple[str, str], Mask]  # by (column, condition); only those that some row is in
Described = dict[tuple[str, str], ex.Ref]  # every condition, as the name of a value that is 1 or 0


def conditions_of(watched: Sequence[Watched], columns: Columns) -> Conditions:
    found: Conditions = {}
    for summary in watched:
        conditions = summary.conditions(columns[summary.column])
        found |= {(summary.column, name): rows for name, rows in conditions.items() if rows.any()}
    return found


def all_blank(names: Sequence[str], conditions: Conditions, count: int) -> Mask:
    blanks = [conditions.get((name, "blank")) for name in names]
    return np.zeros(count, bool) if any(rows is None for rows in blanks) else np.all(np.array(blanks), axis=0)


def flagged(watched: Sequence[Watched], conditions: Mapping[tuple[str, str], Rows]) -> dict[tuple[str, str], Rows]:
    """Blanks and special codes are news only in a column that had none in training."""
    usual = {feature.column: feature.usual for feature in watched}
    return {
        (column, name): rows
        for (column, name), rows in conditions.items()
        if name in ("unseen", "range") or not usual[column][name]
    }


def flag_name(column: str, condition: str) -> str:
    return f"{condition}:{column}"


def flag_texts(flags: Conditions, count: int) -> pa.Array:
    """Such as "blank:income;range:age" for each row."""
    texts: dict[int, str] = {}
    for key, rows in flags.items():
        name = flag_name(*key)
        for row in np.flatnonzero(rows).tolist():
            texts[row] = f"{texts[row]};{name}" if row in texts else name
    positions = np.zeros(count, np.int32)
    positions[list(texts)] = np.arange(1, len(texts) + 1)
    return pa.array(["", *texts.values()], pa.string()).take(positions)


@dataclass
class FeedTally:
    rows: int = 0
    flagged_rows: int = 0
    conditions: Counter[tuple[str, str]] = field(default_factory=Counter)
    flags: Counter[tuple[str, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, watched: Sequence[Watched], conditions: Conditions, count: int) -> "FeedTally":
        flags = flagged(watched, conditions)
        counts = (Counter({key: int(rows.sum()) for key, rows in each.items()}) for each in (conditions, flags))
        return cls(count, int(np.any(list(flags.values()), axis=0).sum()), *counts)

    def __add__(self, other: "FeedTally") -> "FeedTally":
        rows = self.rows + other.rows
        flagged_rows = self.flagged_rows + other.flagged_rows
        return FeedTally(rows, flagged_rows, self.conditions + other.conditions, self.flags + other.flags)

    def flags_by_column(self) -> dict[str, dict[str, int]]:
        by_column: dict[str, dict[str, int]] = {}
        for (column, name), count in sorted(self.flags.items()):
            by_column.setdefault(column, {})[name] = count
        return by_column

    def surges(self, watched: Sequence[Watched], file: str, stopping: Collection[str] = ()) -> list[Notice]:
        """Conditions that are far more common than in training, and clearly not by chance."""
        usual = {feature.column: feature.usual for feature in watched}
        notices = []
        for (column, name), count in self.conditions.items():
            share = count / self.rows
            before = usual[column].get(name, 0.0)
            if count < FEWEST_ROWS or share - before < LEAST_RISE - 1e-12:
                continue
            from svmscore.risk.binomial import binomial_p

            if binomial_p(count, self.rows, before) < CHANCE:
                code, what = _SURGES[name]
                shares = f"{count:,} rows ({share:.0%}), against {before:.0%} in training"
                message = f"{file}: column {quoted(column)} is {what} in {shares}."
                notices.append(Notice(code, message, column, stops=code in stopping))
        return notices
