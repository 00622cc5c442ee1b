"""A column of periods: dates, which are counted in calendar months, or whole numbers."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, quoted, set_option
from svmscore.reading.columns.date_text import DateStyle, parse_date
from svmscore.reading.columns.dates import plain_period, read_dates, read_one_date
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.batch import Origins

MAX_PERIODS = 1200  # in a history
DAYS_APART = range(28, 93)  # from a month to a quarter
SHEET_DAYS = 30_000, 60_000  # a spreadsheet's numbers for the dates from 1982 to 2064
FIRST_PACKED_DATE = 1900_01


def read_periods(column: Levels, name: str, origins: Origins, given_format: str | None) -> np.ndarray:
    """Each row's day, or its period number; NaT or NaN where blank."""
    numbers = period_numbers(column, given_format)
    if numbers is None:
        return dates_of_files(column, name, origins, given_format)
    if doubt := _not_counting_periods(np.array([int(text) for text in column.names if text])):
        row = int(np.argmax(~np.isnan(numbers)))
        raise origins.error(row, f"column {quoted(name)} holds {numbers[row]:.0f}, and {doubt[0]}", doubt[1])
    return numbers


def _not_counting_periods(numbers: Indices) -> tuple[str, str] | None:
    """Why these whole numbers are really dates, and the remedy; None if they count periods."""
    numbers = np.unique(numbers)
    if len(numbers) < 3 or numbers[0] <= 100:
        return None
    months = numbers % 100
    if numbers[-1] < 10_000 and ((months >= 1) & (months <= 12)).all() and np.ptp(numbers // 100):
        return "its values look like years and months", f"Give their format: {set_option('data.date_format', '%y%m')}"
    years = numbers % 10_000
    if numbers[0] > 10_000 and numbers[-1] < 130_000 and ((years >= 1950) & (years < 2100)).all():
        return "its values look like months and years", f"Give their format: {set_option('data.date_format', '%m%Y')}"
    if int(np.median(np.diff(numbers))) in DAYS_APART:
        cause = "its values are a month or more of days apart, so they are day numbers, as SAS and Stata store dates"
        return cause, "Format the column as dates, and save it again."
    return None


def read_one_period(text: str, option: str, in_months: bool, given_format: str | None) -> int:
    """A period that the user typed, as `whole_periods` counts it."""
    if in_months:
        day = read_one_date(plain_period(text.strip().lower()), option, given_format)
        return int(whole_periods(np.array([day]))[0])
    if not re.fullmatch(r"-?[0-9]{1,6}", text.strip()):
        raise InputError(f"{option} can't be {quoted(text)}, as the periods are whole numbers.\nGive one of them.")
    return int(text)


def whole_periods(dates: np.ndarray) -> Indices:
    """Days as months counted from January 1970, or period numbers as they are. There must be no blanks."""
    return as_periods(dates).astype(np.int32)


def period_names(periods: Indices, in_months: bool) -> pa.Array:
    """Whole periods as people write them: 2024-03, or the number itself."""
    if not in_months:
        return pa.array(periods)
    distinct, places = np.unique(periods, return_inverse=True)
    return pa.array(distinct.astype("datetime64[M]").astype(str)).take(places)


def period_numbers(column: Levels, given_format: str | None) -> Floats | None:
    """Each row's period number, NaN where blank. None unless all are whole numbers that can't be dates with a month."""
    texts = [name for name in column.names if name != MISSING_LEVEL]
    if not texts or not all(re.fullmatch(r"-?[0-9]{1,6}", text) for text in texts):
        return None
    if given_format and all(parse_date(text, given_format, True) for text in texts):
        return None
    numbers = np.array([float(name or "nan") for name in column.names])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    if high >= FIRST_PACKED_DATE or SHEET_DAYS[0] <= low <= high <= SHEET_DAYS[1]:
        return None
    return numbers[column.codes]


def dates_of_files(
    column: Levels, name: str, origins: Origins, given_format: str | None, known: DateStyle | None = None
) -> np.ndarray:
    """Each row's day, NaT where blank, in a column that may come from several files.

    The files are read together, as one month's file can't tell day from month. Failing that, each has its own spelling.
    """
    if len(origins.sources) > 1:
        with suppress(InputError):
            return read_dates(column, name, origins.sources[0], origins.lines, given_format, known)
    days = np.full(len(column), np.datetime64("NaT", "D"))
    for place, source in enumerate(origins.sources):
        rows = np.flatnonzero(origins.files == place)
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        file_column = Levels(codes, [column.names[code] for code in used])
        days[rows] = read_dates(file_column, name, source, origins.lines[rows], given_format, known)
    return days


def as_periods(dates: np.ndarray) -> np.ndarray:
    """The period that each date falls in: a day becomes its month, and a period number stays as it is."""
    return dates.astype("datetime64[M]") if is_calendar(dates) else dates


def is_calendar(dates: np.ndarray) -> bool:
    """Whether these are calendar dates, and not period numbers."""
    return dates.dtype.kind == "M"


def period_name(period: np.datetime64 | float) -> str:
    """One period as people write it, such as 2024-03 or 7. A blank is the missing level."""
    if np.isnan(period):
        return MISSING_LEVEL
    return str(period) if isinstance(period, np.datetime64) else f"{period:.0f}"
