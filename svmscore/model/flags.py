"""What is unusual about each row being scored."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from svmscore import expressions as ex
from svmscore.arrays import Mask
from svmscore.columns.values import Columns
from svmscore.features.summary import UNSURE, Watched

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
        if name in ("unseen", "range") or (name != UNSURE and not usual[column][name])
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
