"""How one date is written. `export --to python` copies this module: it needs the standard library only."""

import datetime
import math
import re
from dataclasses import dataclass

TIME = r"(?:[ t]\d{1,2}:\d\d.*)?"
ISO = "%Y %m %d"
_DIGITS = {"%Y%m%d": 8, "%Y%m": 6}  # strptime would read 201112 as 2 January


@dataclass(frozen=True)
class DateStyle:
    """How a column's dates are written, as training learned it. A packed date is the number YYYYMMDD."""

    spelling: str | None = None
    is_given: bool = False  # then `spelling` has its own separators
    first_year: int = 1969  # of the hundred that two digits stand for
    real: tuple[float, float] | None = None  # a date outside this range stands for "never", and is a blank

    def packed(self, text: str) -> float | None:
        """The text as YYYYMMDD: NaN for a placeholder, None for what is no date. Year-month-day always works."""
        if self.real and re.fullmatch(rf"(?:0+(?:[-/.]0+)*|9{{6,}}|9+(?:[-/.]99+)+){TIME}", text):
            return float("nan")
        day = None
        if self.spelling:
            day = parse_date(text, self.spelling, self.is_given, self.first_year)
        if day is None:
            day = parse_date(text, ISO, False)
        if day is None:
            return None
        packed = packed_date(day)
        if self.real and not self.real[0] <= packed <= self.real[1]:
            return float("nan")
        return packed

    def is_placeholder(self, text: str) -> bool:
        packed = self.packed(text)
        return packed is not None and math.isnan(packed)


def packed_date(day: datetime.date) -> float:
    """The date as the number YYYYMMDD."""
    return day.year * 10_000.0 + day.month * 100 + day.day


def without_time(text: str) -> str:
    """The text with any time of day cut off."""
    return re.sub(rf"{TIME}$", "", text, count=1)


def parse_date(text: str, spelling: str, is_given: bool, first_year: int = 1969) -> datetime.date | None:
    """The date that the text gives under a `strptime` format, or None."""
    if not is_given:
        text = " ".join(re.split(r"[-/.,\s]+", without_time(text)))
        if len(text) != _DIGITS.get(spelling, len(text)):
            return None
    elif re.fullmatch(rf"\d{{4}}-\d\d-\d\d{TIME}", text) and not spelling.startswith("%Y-%d"):
        text, spelling = text[:10], "%Y-%m-%d"  # as a stored date is shown, whatever the format of those typed as text
    for attempt in (text, without_time(text)) if is_given else (text,):
        try:
            day = datetime.datetime.strptime(attempt, spelling).date()
            return day.replace(year=first_year + (day.year - first_year) % 100) if "%y" in spelling else day
        except (ValueError, re.error):
            continue
    return None
