"""The month in which each loan was made: by the date that the user named, or else by the file's only one."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError
from svmscore.reading.columns.cells import as_levels
from svmscore.reading.columns.dates import look_like_packed_dates, looks_like_dates
from svmscore.reading.columns.periods import read_periods, whole_periods
from svmscore.reading.files.batch import USUAL_MISSING, Batch, Origins, Source
from svmscore.reading.files.mixed import numeric_codes

FIRST_ROWS = 200  # which show whether a column holds dates


def only_date(batch: Batch, candidates: Iterable[str]) -> str | None:
    """The one column among these that holds dates. None if there are several, or none."""
    first_rows = Batch(batch.cells.slice(0, FIRST_ROWS), batch.lines[:FIRST_ROWS])
    found = [name for name in candidates if are_dates(as_levels(first_rows.column(name), USUAL_MISSING).names)]
    return found[0] if len(found) == 1 else None


def are_dates(texts: Sequence[str]) -> bool:
    """Whether the texts are written as dates, or are packed dates such as 20240131."""
    if all(text.isdecimal() for text in texts if text):
        return look_like_packed_dates(np.array(numeric_codes(texts)))
    return looks_like_dates(texts)


def loan_months(cells: pa.Array, source: Source, date_format: str | None) -> Floats:
    """Each row's month, counted from January 1970, or its period number; NaN where blank.

    All are NaN if the dates can't be read without asking the user.
    """
    months = np.full(len(cells), np.nan)
    try:
        origins = Origins.of([source], [np.zeros(len(cells), np.int32)])
        dates = read_periods(as_levels(cells, USUAL_MISSING), "", origins, date_format)
    except InputError:
        return months
    is_known = ~np.isnan(dates)
    months[is_known] = whole_periods(dates[is_known])
    return months


def follows_the_date(values: Floats, months: Floats) -> bool:
    """Whether a number is much the same for all the loans of a month, as a base rate is."""
    is_known = ~np.isnan(values) & ~np.isnan(months)
    values = values[is_known].clip(-1e100, 1e100)
    distinct, places = np.unique(months[is_known], return_inverse=True)
    if len(distinct) < 3 or len(values) < 10 * len(distinct):
        return False
    means = np.bincount(places, values) / np.bincount(places)
    return bool(np.var(values - means[places]) < 0.05 * np.var(values))
