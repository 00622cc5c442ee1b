"""A column of dates, in its usual spellings. Day against month is never guessed, and nor is a century."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from itertools import product

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import InputError, listed, quoted, set_option
from svmscore.reading.columns.date_text import ISO, TIME, DateStyle, parse_date, without_time
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.batch import BadRow, Source

_RUN = 3  # years that are no further apart than this belong together
_FURTHEST = 50  # years ahead
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"

_DATE_LIKE = re.compile(
    rf"(?:(?:19|20)\d\d[-/.]\d\d?(?:[-/.]\d\d?)?|\d{{4}}-\d\d-\d\d|"
    rf"\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}|\d\d?/(?:19|20)\d\d"
    rf"|\d{{1,4}}[-/ .]*{_MONTH}(?:[-/ .,]*\d{{2,4}})?|{_MONTH}[-/ .]*\d{{1,4}}(?:[-/ ,]+\d{{2,4}})?){TIME}"
)
_MONTHS = ("%m", "%b", "%B")
_YEARS = ("%Y", "%y")
_FORMATS = (
    *(ISO, "%Y %m", "%m %Y", "%Y %b %d", "%Y %b", "%y %b", "%Y%m%d", "%Y%m", "%Y", "%d%b%Y"),
    *(f"%d {month} {year}" for month, year in product(_MONTHS, _YEARS)),
    *(f"{month} %d {year}" for month, year in product(_MONTHS, _YEARS)),
    *(f"{month} {year}" for month, year in product(_MONTHS[1:], _YEARS)),
)
_YEAR_FIRST = "%y %m %d"
REAL_DATES = 1900_01_02.0, 2098_12_31.0  # systems write "never" as 1900-01-01, 2099-12-31, 9999-12-31 and the like


def first_year_for(years: Collection[int]) -> int:
    """The first of the hundred years that two digits stand for, with these years in the middle of the hundred."""
    return (min(years) + max(years) + 1) // 2 - 50


def whole_years(last_digits: Collection[int], this_year: int) -> list[int] | None:
    """The full years that some two-digit years stand for, or None if that is not plain.

    Years are past, but for those that run on from the present, as maturities do.
    """
    short_years = set(last_digits)
    recent = [year for year in range(this_year - _RUN + 1, this_year + 1) if year % 100 in short_years]
    if not recent and all(0 < (short_year - this_year) % 100 <= _FURTHEST for short_year in short_years):
        return None  # births long ago, or maturities
    last = max(recent, default=this_year)
    while recent and (later := [year for year in range(last + 1, last + _RUN + 1) if year % 100 in short_years]):
        last = later[-1]
        if last > this_year + _FURTHEST:
            return None
    if last > this_year and any(
        0 < (short_year - last) % 100 <= this_year + _FURTHEST - last for short_year in short_years
    ):
        return None  # some are ahead, so later ones may be too
    last = max(last, this_year)
    return [last - (last - short_year) % 100 for short_year in short_years]


def looks_like_dates(names: Sequence[str]) -> bool:
    """Whether at least nine in ten of a column's first levels are written like dates."""
    sample = [name for name in names[:200] if name != MISSING_LEVEL]
    return bool(sample) and sum(bool(_DATE_LIKE.fullmatch(name)) for name in sample) >= 0.9 * len(sample)


def look_like_packed_dates(numbers: Floats) -> bool:
    """Whether the numbers are all dates such as 20240131, apart from any that stand for "never"."""
    is_never = (numbers == 0) | ((numbers > REAL_DATES[1]) & np.isin(numbers % 10_000, (101, 1231, 9999)))
    numbers = numbers[~is_never]
    if not len(numbers) or not 19000101 <= numbers.min() <= numbers.max() <= 21001231:
        return False
    month = numbers // 100 % 100
    day = numbers % 100
    return bool(np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all())


def iso_date(packed: float) -> str:
    """A packed date as text: 20240131 becomes 2024-01-31."""
    return f"{packed // 10_000:04.0f}-{packed // 100 % 100:02.0f}-{packed % 100:02.0f}"


class DateReader:
    """Reads a column batch by batch, in training's style, unless the file plainly has another spelling."""

    def __init__(self, style: DateStyle) -> None:
        self._style = style
        self._known: dict[str, float] = {MISSING_LEVEL: np.nan}

    def read(self, column: Levels) -> tuple[Floats, Mask]:
        """Each row's date as the number YYYYMMDD, NaN if it has none; and a mask of the rows that can't be read."""
        new = [text for text in column.names if text not in self._known]
        days = [self._style.packed(text) for text in new]
        if None in days and not self._style.is_given and len(self._known) == 1:
            self._style = self._style_of(new) or self._style
            days = [self._style.packed(text) for text in new]
        self._known |= {text: np.inf if day is None else day for text, day in zip(new, days, strict=True)}
        packed = np.array([self._known[text] for text in column.names])[column.codes]
        return np.where(np.isinf(packed), np.nan, packed), np.isinf(packed)

    def _style_of(self, texts: list[str]) -> DateStyle | None:
        """The style of a file whose dates are spelt unlike training's. None unless they can be read in just one way."""
        texts = _without_placeholders(texts)
        fitting = [spelling for spelling in _FORMATS if all(parse_date(text, spelling, False) for text in texts)]
        if len({tuple(parse_date(text, spelling, False) for text in texts) for spelling in fitting}) != 1:
            return None
        swapped = _swapped(fitting[0])
        if swapped:
            deciding = sum(not parse_date(text, swapped, False) for text in texts)
            # Training's order holds. Where it had none, one date among others that read both ways may be mistyped.
            if swapped.lower() == (self._style.spelling or "").lower() or deciding == 1 < len(texts):
                return None
        return replace(self._style, spelling=fitting[0])


def _swapped(spelling: str) -> str | None:
    """The spelling with day and month the other way round. None unless both are numbers before the year."""
    first = {"%d %m": "%m %d", "%m %d": "%d %m"}.get(spelling[:5])
    return first + spelling[5:] if first else None


def _without_placeholders(texts: Sequence[str]) -> list[str]:
    """The texts that are neither blank nor a date that stands for "never".

    A system writes its "never" in its own way, whatever the spelling of the other dates.
    """
    plain = DateStyle(real=REAL_DATES)
    return [text for text in texts if text != MISSING_LEVEL and not plain.is_placeholder(text)]


def read_dates(
    column: Levels, name: str, source: Source, lines: Indices, given_format: str | None, known: DateStyle | None = None
) -> np.ndarray:
    """Each row's day, NaT where blank. `known` is a model's style for the column."""
    column = Levels(column.codes, list(map(plain_period, column.names)))
    texts = Levels(np.arange(len(column.names)), column.names)
    if known:
        packed, unreadable = DateReader(known).read(texts)
        if not unreadable.any():
            return _as_days(packed)[column.codes]
    packed, _ = DateReader(learn_style(column, name, source, lines, given_format)).read(texts)
    return _as_days(packed)[column.codes]


def plain_period(text: str) -> str:
    """A quarter such as 2023q3 as a day of its last month, and 2023m7 as one of that month. Other text stays."""
    if found := re.fullmatch(r"(\d{4})[-/ ]?m(\d\d?)", text):
        return f"{found[1]}-{int(found[2]):02}-01"
    if found := re.fullmatch(r"(\d{4})[-/ ]?q([1-4])", re.sub(r"^(q\d)[-/ ]?(\d{4})$", r"\2\1", text)):
        return f"{found[1]}-{3 * int(found[2]):02}-01"
    return text


def _as_days(packed: Floats) -> np.ndarray:
    return np.array([None if np.isnan(day) else iso_date(day) for day in packed], "datetime64[D]")


def learn_style(column: Levels, name: str, source: Source, lines: Indices, given_format: str | None) -> DateStyle:
    """Work out how a column's dates are written.

    It raises, naming the line, if a cell is not a date like the others, or if the order of day and month or the century
    is in doubt.
    """

    def fault(text: str, why: str, remedy: str) -> InputError:
        line = lines[column.isin([text]).argmax()]
        return source.error(BadRow(line, f"column {quoted(name)} holds {quoted(text)}, {why}", remedy))

    is_given = bool(given_format)
    texts = _without_placeholders(column.names)
    formats = [given_format] if given_format else _FORMATS
    sample = texts[:: max(1, len(texts) // 50)]
    plausible = [spelling for spelling in formats if any(parse_date(text, spelling, is_given) for text in sample)]
    readings = {
        spelling: [parse_date(text, spelling, is_given) for text in texts] for spelling in plausible or formats[:1]
    }
    best = max(readings, key=lambda spelling: sum(map(bool, readings[spelling])))
    days = dict(zip(texts, readings[best], strict=True))
    if None in readings[best]:
        text = texts[readings[best].index(None)]
        remedy = "Give the format, such as --set 'data.date_format=%d/%m/%Y'"
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            remedy = "If it is a spreadsheet's day number, format the column as dates and save it again"
        raise fault(text, "which is not a date like the others", remedy)
    if not is_given and (rival := _year_first_rival(texts, readings[best])):
        readings[_YEAR_FIRST] = rival
    for other in readings.values():
        if all(other) and other != readings[best]:
            text, second = next((text, day) for text, day in zip(texts, other, strict=True) if day != days[text])
            rivals = [spelling for spelling, found in readings.items() if found in (readings[best], other)]
            options = [set_option("data.date_format", _as_written(spelling, text)) for spelling in rivals]
            remedy = "Say which: " + " or ".join(options)
            raise fault(text, f"which could be {days[text]} or {second}", remedy)

    this_year = date.today().year
    years = {day.year for day in readings[best] if day and 1900 < day.year < 2099}
    if "%y" in best and years:
        if never := _short_placeholder(days, column):
            remedy = 'If it stands for "never", list it in data.missing. If not, write the years in four digits'
            raise fault(never, "which is far from the other dates", remedy)
        whole = whole_years({year % 100 for year in years}, this_year)
        if whole is None:
            raise fault(texts[0], "whose century is not plain from the other dates", "Write the years in four digits")
        years = set(whole)
    style = DateStyle(best, is_given, real=REAL_DATES)
    return replace(style, first_year=first_year_for(years)) if years else style


def _year_first_rival(texts: list[str], days: list[date | None]) -> list[date | None] | None:
    """The dates read as y/m/d, if that is a real rival to `days`.

    Most of d/m/y can be read as y/m/d. That is a rival only where it gives a month's days over fewer years.
    """
    others: list[date] = []
    for text in texts:
        day = parse_date(text, _YEAR_FIRST, False)
        if day is None:
            return None
        others.append(day)
    has_fewer_years = len({day.year for day in others}) < len({day.year for day in days if day})
    if has_fewer_years and len({day.day for day in others}) >= 20:
        return list(others)
    return None


def _short_placeholder(days: dict[str, date | None], column: Levels) -> str | None:
    """The text, if any, that may mean "never": 31/12/99 or 01/01/00 on several rows, with no date in nearby years."""
    near = {text: day for text, day in days.items() if day and 1998 <= day.year <= 2001}
    if not set(near.values()) <= {date(1999, 12, 31), date(2000, 1, 1)}:
        return None
    return next((text for text in near if column.isin([text]).sum() > 1), None)


def read_one_date(text: str, key: str, given_format: str | None) -> np.datetime64:
    """A date that the user typed for the setting or option `key`. It is refused unless it has just one reading."""
    in_given_format = parse_date(text, given_format, True) if given_format else None
    if in_given_format:
        days = {in_given_format}
    else:
        readings = (parse_date(text.strip().lower(), spelling, False) for spelling in _FORMATS)
        days = {day for day in readings if day}
    if len(days) != 1:
        cause = f"could be any of {listed(sorted(days))}" if days else "is not a date"
        raise InputError(f"{key}: {quoted(text)} {cause}.\nWrite it as year-month-day, such as 2024-07-01.")
    return np.datetime64(days.pop())


def _as_written(spelling: str, text: str) -> str:
    """One of the formats above, with this text's own separators."""
    separators = [*re.findall(r"[-/.,\s]+", without_time(text)), ""]
    return "".join(code + separator for code, separator in zip(spelling.split(), separators, strict=False))
