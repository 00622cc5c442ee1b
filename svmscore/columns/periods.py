"""A column of periods: dates, which are counted in calendar months, or whole numbers."""

import re
from contextlib import suppress

import numpy as np

from svmscore.arrays import Floats
from svmscore.columns.dates import read_dates
from svmscore.columns.values import MISSING_LEVEL, Levels
from svmscore.date_text import DateStyle
from svmscore.errors import InputError
from svmscore.files.origins import Origins

SHEET_DAYS = 30_000, 60_000  # a spreadsheet's numbers for the dates from 1982 to 2064
FIRST_PACKED_DATE = 1900_01


def period_numbers(column: Levels) -> Floats | None:
    """Each row's, NaN where blank. None unless they are all whole numbers that can't be dates with a month."""
    texts = [name for name in column.names if name != MISSING_LEVEL]
    if not texts or not all(re.fullmatch(r"-?[0-9]{1,6}", text) for text in texts):
        return None
    numbers = np.array([float(name or "nan") for name in column.names])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    if high >= FIRST_PACKED_DATE or SHEET_DAYS[0] <= low <= high <= SHEET_DAYS[1]:
        return None
    return numbers[column.codes]


def dates_of_files(
    column: Levels, name: str, origins: Origins, given_format: str | None, known: DateStyle | None = None
) -> np.ndarray:
    """Together, as one month's file can't tell day from month. Failing that, each file has its own spelling."""
    if len(origins.sources) > 1:
        with suppress(InputError):
            return read_dates(column, name, origins.sources[0], origins.lines, given_format, known)
    days = np.full(len(column), np.datetime64("NaT", "D"))
    for place, source in enumerate(origins.sources):
        rows = np.flatnonzero(origins.files == place)
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        own = Levels(codes, [column.names[each] for each in used])
        days[rows] = read_dates(own, name, source, origins.lines[rows], given_format, known)
    return days


def as_periods(dates: np.ndarray) -> np.ndarray:
    """Days become months. Period numbers stay."""
    return dates.astype("datetime64[M]") if is_calendar(dates) else dates


def is_calendar(dates: np.ndarray) -> bool:
    return dates.dtype.kind == "M"


def period_name(period: np.datetime64 | float) -> str:
    if np.isnan(period):
        return MISSING_LEVEL
    return str(period) if isinstance(period, np.datetime64) else f"{period:.0f}"
