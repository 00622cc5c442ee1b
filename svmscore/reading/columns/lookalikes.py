"""Columns that are not predictors, or not amounts, judged by their names and values together."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.arrays import Floats
from svmscore.reading.columns.dates import look_like_packed_dates, looks_like_dates
from svmscore.reading.columns.values import Column, Levels
from svmscore.reading.files.mixed import MIXED, as_text
from svmscore.reading.files.names import words_of

_ID_WORDS = frozenset({"id", "uuid", "guid", "identifier", "ssn", "iban"})

_ID_NAMES = re.compile(
    "(account|acct|app|applicant|application|borrower|case|client|contract|cust|customer|loan|member|record|row|serial"
    "|user|obligor|debtor|firm|company)(id|no|nr|num|number|key|ref)|id|index|idx|row|rownames|key|unnamed0"
)
_PARTIES = re.compile("(obligor|debtor|borrower|counterparty|issuer|firm|company|client|customer)(name|code)?|gvkey")
_THINGS = frozenset("account acct applicant application borrower client contract customer member ref reference".split())
_POSTCODES = frozenset("zip zipcode postcode postal plz fips naics sic nace mcc".split())
_MEASURES = frozenset(
    "income population pop median mean avg average count num rate pct share price score months years changes".split()
)
_DAY_WORDS = frozenset("date dt datum fecha".split())
_NO_DATE = (0, -1, 999999, 99999999, 99991231, 999912, 19000101, 190001)  # what systems write for "none"
RECENT_YEARS = 1950, 2060
SPREADSHEET_DAYS = 25_000, 60_000  # 1968 to 2064
FEWEST_SHORT_DATES = 20  # different ones as YYMMDD, a form that one number in 27 fits by chance
PADDED_SHARE = 0.001  # of the cells, with leading zeros
FEWEST_SERIALS = 100
FEWEST_KEY_DIGITS = 9
WIDEST_GAP = 25  # times the mean; amounts thin out far more in their tail
CLEAR_REPEATS = 7  # to see none is beyond chance


def named_like_id(name: str) -> bool:
    """Whether the name is that of an id of any kind, such as `branch_id` or `loan_no`."""
    words = words_of(name)
    at_an_end = bool(words) and (
        words[-1] in _ID_WORDS or (words[0] == "id" and len(words) > 1) or words[:2] == ["sk", "id"]
    )
    return at_an_end or named_like_borrower_id(name)


def named_like_borrower_id(name: str) -> bool:
    """Whether the name is that of a borrower's or a loan's id, and not of something shared, such as a branch."""
    return bool(_ID_NAMES.fullmatch("".join(words_of(name))))


def identifies_borrowers(name: str, column: Column) -> bool:
    """Whether a column such as `Company` identifies the borrowers, with a name or a whole number for each of many."""
    if not _PARTIES.fullmatch("".join(words_of(name))):
        return False
    if isinstance(column, Levels):
        return len(column.names) >= FEWEST_SERIALS
    return not (column % 1).any() and len(np.unique(column)) >= FEWEST_SERIALS


def are_long_keys(column: Column, cells: pa.Array) -> bool:
    """Whether the cells are keys: digits of one great width, no two alike and not rounded, as no amounts are."""
    if isinstance(column, Levels) or len(column) < FEWEST_SERIALS or not column[0] >= 1e4:
        return False
    head = as_text(cells[:1000]).to_pylist()
    if len(set(map(len, head))) > 1 or len(head[0]) < FEWEST_KEY_DIGITS or not all(map(str.isdigit, head)):
        return False
    return np.mean(column % 10 == 0) < 0.3 and len(np.unique(column)) == len(column)


def is_row_counter(column: Column) -> bool:
    """Whether a column holds every whole number of a range, once each. Being unique is not enough: incomes are too."""
    if isinstance(column, Levels) or len(column) < 5:
        return False
    if column[0] % 1 or np.ptp(column) != len(column) - 1:
        return False
    return bool((np.diff(column if len(column) < 50 else np.sort(column)) == 1).all())


def why_no_amount(name: str, column: Column) -> str | None:
    """What a column of whole numbers really holds, "dates" or "serial number". None if it may hold amounts."""
    if isinstance(column, Levels):
        return None
    known = column[~np.isnan(column)]
    if len(known) < 2 or not _are_whole(known):
        return None
    if _are_dates(name, known[~np.isin(known, _NO_DATE)]):
        return "dates"
    return "serial number" if _are_serials(name, known) else None


def looks_like_code(name: str, column: Column, cells: pa.Array) -> bool:
    """Whether a column holds codes such as postcodes: whole numbers with a code's name, or with leading zeros."""
    if isinstance(column, Levels) or not _are_whole(column):
        return False
    words = words_of(name)
    text = as_text(cells) if cells.type in (pa.string(), MIXED) else pa.array([], pa.string())
    with_zero = text.filter(pc.and_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 2)))
    padded = len(with_zero.filter(pc.utf8_is_digit(with_zero))) >= PADDED_SHARE * len(cells)
    is_of_an_area = bool(_POSTCODES & set(words)) and set(words).isdisjoint(_MEASURES)
    named_so = is_of_an_area or words[-1:] in (["code"], ["cd"])
    return (named_so or padded) and len(np.unique(column[~np.isnan(column)])) > 2


def _are_whole(numbers: Floats) -> bool:
    """Whether all the numbers are whole, blanks aside. The first few are tried alone, as they usually settle it."""
    return not any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


def _are_dates(name: str, numbers: Floats) -> bool:
    """Whether whole numbers are packed dates. The forms that an amount could fit by chance need a date's name."""
    if not len(numbers) or numbers.min() == numbers.max() or numbers.min() < 101:
        return False
    words = words_of(name)
    is_named = bool(_DAY_WORDS & set(words)) and "to" not in words  # "paid to date" is an amount
    numbers = np.unique(numbers)
    last = numbers % 100
    middle = numbers // 100 % 100
    first = numbers // 10_000
    if _are_days(numbers // 100, last) or _are_days(first, middle, last):
        return True
    is_short = first.max() < 100
    if is_short and _are_days(2000, middle, last) and first.min() < first.max() and len(numbers) >= FEWEST_SHORT_DATES:
        return True
    if not is_named:
        return False
    if SPREADSHEET_DAYS[0] <= numbers.min() and numbers.max() <= SPREADSHEET_DAYS[1]:
        return True
    if is_short:  # with a year of two digits
        layouts = (middle, last), (middle, first), (first, middle)
        return any(_are_days(2000, month, day) for month, day in layouts) or (not first.any() and _are_months(last))
    year = numbers % 10_000
    return _are_days(year, first // 100, first % 100) or _are_days(year, first % 100, first // 100)


def _are_days(year: Floats | int, month: Floats, day: Floats | int = 1) -> bool:
    is_recent = np.all((year >= RECENT_YEARS[0]) & (year <= RECENT_YEARS[1]))
    return bool(is_recent and _are_months(month) and np.all((day >= 1) & (day <= 31)))


def _are_months(numbers: Floats) -> bool:
    return bool(np.all((numbers >= 1) & (numbers <= 12)))


def _are_serials(name: str, numbers: Floats) -> bool:
    """Whether these are serial numbers: all different and evenly spread, or a loan's numbers by their name."""
    if len(numbers) < FEWEST_SERIALS or numbers.min() <= 0:
        return False
    words = words_of(name)
    of_a_thing = len(words) == 1 and words[0] in _THINGS | {"loan"}
    distinct = np.unique(numbers)
    gaps = np.diff(distinct)
    if len(distinct) == len(numbers) and gaps.max() < WIDEST_GAP * gaps.mean():
        repeats_by_chance = len(numbers) / (2 * gaps.mean())  # that amounts as close as these would have
        if (of_a_thing and words != ["loan"]) or (gaps.mean() < WIDEST_GAP and repeats_by_chance >= CLEAR_REPEATS):
            return True
    one_width = len(f"{numbers.min():.0f}") == len(f"{numbers.max():.0f}") >= 5
    if not (of_a_thing and one_width and np.mean(numbers % 10 == 0) < 0.3):
        return False
    return len(distinct) == len(numbers) if words == ["loan"] else len(distinct) >= FEWEST_SERIALS  # or its amount


def why_useless(column: Column) -> str | None:
    """Why a column can't be a predictor: "empty", "constant", "dates" or "free text". None if it can.

    It is judged on training rows, unweighted: a name is free text however much its row weighs.
    """
    if not isinstance(column, Levels):
        known = column[~np.isnan(column)]
        if not len(known):
            return "empty"
        if look_like_packed_dates(known):
            return "dates"
        return "constant" if len(known) == len(column) and known.min() == known.max() else None
    mass = column.mass()
    filled = [count for name, count in mass.items() if name]
    if len(mass) == 1:
        return "constant" if filled else "empty"
    if looks_like_dates(list(mass)):
        return "dates"
    return "free text" if len(filled) > max(50, sum(filled) / 3) else None


def are_objects(column: Levels) -> bool:
    """Whether the levels are JSON objects or Parquet structs, which reach here as text."""
    filled = [name for name in column.names[:100] if name]
    return bool(filled) and all(re.fullmatch(r"""\{['"].*\}""", name, re.DOTALL) for name in filled)
