"""What is unusual about each row being scored."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Mask
from svmscore.features.summary import FAR, NumberColumn, WatchedColumn
from svmscore.formulas import expressions as ex
from svmscore.reading.columns.values import Columns

Rows = TypeVar("Rows", Mask, ex.Ref)

Conditions = dict[tuple[str, str], Mask]  # by (column, condition); only those that some row is in
OUTSIDE = "outside"  # the condition of a row that is not in the model's segment
IS_OUTSIDE = "", OUTSIDE  # for any column
Limits = dict[str, tuple[float, float]]  # by column: a number beyond them is referred
ConditionExpressions = dict[tuple[str, str], ex.Ref]  # every condition, as the name of a value that is 1 or 0


def conditions_of(watched: Sequence[WatchedColumn], columns: Columns, limits: Limits) -> Conditions:
    """Which rows are blank, out of range and so on, in each watched column."""
    found: Conditions = {}
    for summary in watched:
        values = columns[summary.column]
        conditions = summary.conditions(values)
        if summary.column in limits and conditions["range"].any():
            low, high = limits[summary.column]
            conditions[FAR] = conditions["range"] & ((np.asarray(values) < low) | (np.asarray(values) > high))
        found |= {(summary.column, name): rows for name, rows in conditions.items() if rows.any()}
    return found


def conditions_expression(summary: WatchedColumn, source: ex.Ref, limits: Limits) -> dict[str, ex.Expression]:
    """The same tests as `conditions_of`, for one column, as data for the exports."""
    conditions = summary.conditions_expression(source)
    if isinstance(summary, NumberColumn) and summary.column in limits:
        conditions[FAR] = summary.outside_expression(source, *limits[summary.column])
    return conditions


def all_blank(names: Sequence[str], conditions: Conditions, count: int) -> Mask:
    """Which rows are blank in every one of these columns."""
    blanks = [conditions.get((name, "blank")) for name in names]
    return np.zeros(count, bool) if any(rows is None for rows in blanks) else np.all(np.array(blanks), axis=0)


def flagged(
    watched: Sequence[WatchedColumn], conditions: Mapping[tuple[str, str], Rows]
) -> dict[tuple[str, str], Rows]:
    """The conditions that are worth a flag. Blanks and special codes are so only if training had none there."""
    usual = {feature.column: feature.usual for feature in watched}
    flags = {
        (column, name): rows
        for (column, name), rows in conditions.items()
        if name in ("unseen", "range") or (name in ("blank", "special") and not usual[column][name])
    }
    if IS_OUTSIDE in conditions:
        flags[IS_OUTSIDE] = conditions[IS_OUTSIDE]
    return flags


def flag_name(column: str, condition: str) -> str:
    """A flag as it is written, such as "blank:income"."""
    return f"{condition}:{column}" if column else condition


def flag_texts(flags: Conditions, count: int) -> pa.Array:
    """Each row's flags as one text, such as "blank:income;range:age"."""
    texts: dict[int, str] = {}
    for key, rows in flags.items():
        name = flag_name(*key)
        for row in np.flatnonzero(rows).tolist():
            texts[row] = f"{texts[row]};{name}" if row in texts else name
    positions = np.zeros(count, np.int32)
    positions[list(texts)] = np.arange(1, len(texts) + 1)
    return pa.array(["", *texts.values()], pa.string()).take(positions)
