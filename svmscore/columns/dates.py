"""Dates in their usual spellings. Day against month is never guessed."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from itertools import product

import numpy as np

from svmscore.arrays import Floats, Indices, Mask
from svmscore.columns.values import MISSING_LEVEL, Levels
from svmscore.errors import InputError, listed, quoted, set_option
from svmscore.files.batch import BadRow, Source

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"(?:[ t]\d{1,2}:\d\d.*)?"
_DATE_LIKE = re.compile(
    rf"(?:(?:19|20)\d\d[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.](?:\d\d){{1,2}}|\d\d?/(?:19|20)\d\d"
    rf"|\d{{1,4}}[-/ .]*{_MONTH}(?:[-/ .,]*\d{{2,4}})?|{_MONTH}[-/ .]*\d{{1,4}}(?:[-/ ,]+\d{{2,4}})?){_TIME}"
)
_MONTHS, _YEARS = ("%m", "%b", "%B"), ("%Y", "%y")
_FORMATS = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y %b %d", "%Y %b", "%y %b", "%Y%m%d", "%Y%m", "%Y", "%d%b%Y"),
    *(f"%d {month} {year}" for month, year in product(_MONTHS, _YEARS)),
    *(f"{month} %d {year}" for month, year in product(_MONTHS, _YEARS)),
    *(f"{month} {year}" for month, year in product(_MONTHS[1:], _YEARS)),
)
_DIGITS = {"%Y%m%d": 8, "%Y%m": 6}  # strptime would read 201112 as 2 January


def looks_like_dates(names: Sequence[str]) -> bool:
    sample = [name for name in names[:200] if name != MISSING_LEVEL]
    return bool(sample) and sum(bool(_DATE_LIKE.fullmatch(name)) for name in sample) >= 0.9 * len(sample)


def look_like_packed_dates(numbers: Floats) -> bool:
    """Such as 20240131."""
    if not 19000101 <= numbers.min() <= numbers.max() <= 21001231:
        return False
    month = numbers // 100 % 100
    day = numbers % 100
    return bool(np.isin(month, range(1, 13)).all() and np.isin(day, range(1, 32)).all())


def packed_date(day: date) -> float:
    return day.year * 10_000.0 + day.month * 100 + day.day


def iso_date(packed: float) -> str:
    return f"{packed // 10_000:04.0f}-{packed // 100 % 100:02.0f}-{packed % 100:02.0f}"


class DateReader:
    """Reads a column batch by batch. It keeps training's spelling for as long as that fits every date."""

    def __init__(self, spelling: str | None, given_format: str | None) -> None:
        self._given_format = given_format
        self._spelling = given_format or spelling
        self._known: dict[str, float] = {MISSING_LEVEL: np.nan}

    def read(self, column: Levels) -> tuple[Floats, Mask]:
        """Packed dates, and where they can't be read."""
        new = [text for text in column.names if text not in self._known]
        days = self._days(new, self._spelling)
        if not all(days) and not self._given_format and len(self._known) == 1:  # this file may have its own
            fitting = [each for each in _FORMATS if all(_parse(text, each, None) for text in new)]
            if len({tuple(self._days(new, each)) for each in fitting}) == 1:
                self._spelling, days = fitting[0], self._days(new, fitting[0])
        self._known |= {text: packed_date(day) if day else np.inf for text, day in zip(new, days, strict=True)}
        packed = np.array([self._known[text] for text in column.names])[column.codes]
        return np.where(np.isinf(packed), np.nan, packed), np.isinf(packed)

    def _days(self, texts: list[str], spelling: str | None) -> list[date | None]:
        own = (spelling and _parse(text, spelling, self._given_format) for text in texts)
        return [day or _parse(text, _FORMATS[0], None) for text, day in zip(texts, own, strict=True)]


def read_dates(column: Levels, name: str, source: Source, lines: Indices, given_format: str | None) -> np.ndarray:
    """Each row's day, NaT where blank."""
    days = spelling_and_days(column, name, source, lines, given_format)[1]
    return np.array([days.get(text) for text in column.names], "datetime64[D]")[column.codes]


def spelling_and_days(
    column: Levels, name: str, source: Source, lines: Indices, given_format: str | None
) -> tuple[str, dict[str, date | None]]:
    texts = [text for text in column.names if text != MISSING_LEVEL]
    formats = [given_format] if given_format else _FORMATS
    sample = texts[:: max(1, len(texts) // 50)]
    plausible = [each for each in formats if any(_parse(text, each, given_format) for text in sample)]
    readings = {each: [_parse(text, each, given_format) for text in texts] for each in plausible or formats[:1]}
    best = max(readings, key=lambda each: sum(map(bool, readings[each])))
    days = dict(zip(texts, readings[best], strict=True))
    remedy = "Give the format, such as --set 'data.date_format=%d/%m/%Y'"
    for text, day in days.items():
        if day is None:
            line = lines[column.isin([text]).argmax()]
            cause = f"column {quoted(name)} holds {quoted(text)}, which is not a date like the others"
            if re.fullmatch(r"\d{5}(\.\d+)?", text):
                remedy = "If it is a spreadsheet's day number, format the column as dates and save it again"
            raise source.error(BadRow(line, cause, remedy))
    for other in readings.values():
        if all(other) and other != readings[best]:
            text, second = next((text, day) for text, day in zip(texts, other, strict=True) if day != days[text])
            line = lines[column.isin([text]).argmax()]
            cause = f"column {quoted(name)} holds {quoted(text)}, which could be {days[text]} or {second}"
            own = (_as_written(each, text) for each, found in readings.items() if found in (readings[best], other))
            remedy = "Say which: " + " or ".join(set_option("data.date_format", each) for each in own)
            raise source.error(BadRow(line, cause, remedy))
    return best, days


def read_one_date(text: str, key: str, given_format: str | None) -> np.datetime64:
    own = _parse(text, given_format, given_format) if given_format else None
    days = {own} if own else {day for each in _FORMATS if (day := _parse(text.strip().lower(), each, None))}
    if len(days) != 1:
        cause = f"could be any of {listed(sorted(days))}" if days else "is not a date"
        raise InputError(f"{key}: {quoted(text)} {cause}.\nWrite it as year-month-day, such as 2024-07-01.")
    return np.datetime64(days.pop())


def _parse(text: str, spelling: str, given_format: str | None) -> date | None:
    if not given_format:
        text = " ".join(re.split(r"[-/.,\s]+", re.sub(rf"{_TIME}$", "", text, count=1)))
        if len(text) != _DIGITS.get(spelling, len(text)):
            return None
    elif re.fullmatch(rf"\d{{4}}-\d\d-\d\d{_TIME}", text) and not spelling.startswith("%Y-%d"):
        text, spelling = text[:10], "%Y-%m-%d"  # as a stored date is shown, whatever the format of those typed as text
    for attempt in (text, re.sub(rf"{_TIME}$", "", text, count=1)) if given_format else (text,):
        try:
            return datetime.strptime(attempt, spelling).date()
        except (ValueError, re.error):
            continue
    return None


def _as_written(spelling: str, text: str) -> str:
    """One of the formats above, with this text's own separators."""
    separators = [*re.findall(r"[-/.,\s]+", re.sub(rf"{_TIME}$", "", text, count=1)), ""]
    return "".join(code + separator for code, separator in zip(spelling.split(), separators, strict=False))
