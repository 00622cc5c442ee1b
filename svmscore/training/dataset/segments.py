"""The segment that a file's `where` selects. The file's values show which columns are periods, and so no part of it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from svmscore.config.schema import Settings
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import Formula
from svmscore.model.segment import SegmentCondition, columns_read, is_named_like_a_period, segment_of
from svmscore.reading.columns.dates import plain_period
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.loan_date import are_dates
from svmscore.reading.columns.lookalikes import RECENT_YEARS, named_like_borrower_id, why_no_amount
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.names import find_column


def file_segment(
    inference: Inference,
    settings: Settings,
    passing: Collection[str | None],
    known: Mapping[str, ColumnType],
    saved: Sequence[Formula] = (),
) -> tuple[list[SegmentCondition], list[ColumnType]]:
    """The conditions of a file's `where` that say whom a model is for, and the columns that they read.

    `passing` are the outcome's columns, the id and the date. A condition on one of those, or on a period, only says
    which loans were at hand.
    """
    source = inference.table.source
    if not source.where:
        return [], []
    names = list(filter(None, passing))

    def is_passing(column: ColumnType) -> bool:
        if column.kind == "date":
            return False  # it depends on how the condition uses it
        if (
            find_column(column.name, names)
            or is_named_like_a_period(column.name)
            or named_like_borrower_id(column.name)
        ):
            return True
        return _holds_periods(inference, column.name)

    categorical = [*settings.data.categorical, *settings.features.order]
    scope = Scope(settings, source.columns, cell_types(inference, known, categorical), (), saved)
    conditions = segment_of(source.where, scope, is_passing)
    read = columns_read(conditions)
    return conditions, [scope.types[name] for name in read]


def _holds_periods(inference: Inference, name: str) -> bool:
    """Whether a column holds years, quarters such as 2023Q1, or packed dates."""
    values = inference.number_or_category(name).values
    if isinstance(values, Levels):
        return are_dates([plain_period(level) for level in values.mass()])
    values = values[~np.isnan(values)]
    are_years = bool(len(values)) and np.isin(values, range(RECENT_YEARS[0], RECENT_YEARS[1] + 1)).all()
    return bool(are_years) or why_no_amount(name, values) == "dates"
