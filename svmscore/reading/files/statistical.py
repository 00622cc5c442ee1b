"""SAS, Stata and SPSS files. A labelled code is both its label and its number.

A missing value is a blank, unless `data.special` names its code.
"""

import codecs
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError, SvmscoreError
from svmscore.reading.files.batch import Source
from svmscore.reading.files.mixed import as_text, mixed, numeric_codes, stored_numbers, widened
from svmscore.reading.files.names import for_column, natural_key
from svmscore.reading.files.typed import frame_column, typed_source

Read = Callable[..., tuple[pd.DataFrame, Any]]  # the rows, and pyreadstat's metadata

# Date formats that pyreadstat leaves as numbers: the unit that they count, and how many make a step.
# A lender's own formats can have any name, so these are named in full.
DateFormats = dict[str, tuple[str, float]]
_NATIONAL = r"(L|M|MD[LMS]?|MN|S|W|WN|YM[LMS]?|YQ[LMS]?|YR|YW)?"
_SAS_DATES: DateFormats = {
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|[BE]8601D[NTXZ]|IS8601D[NTZ]|EURDFDT"
    rf"|NLDATM(AP|DT|TM|TZ|WZ|Z|{_NATIONAL})": ("s", 1),
    r"DATE|DAY|(DDMMYY|MMDDYY|MMYY|YYMM|YYMMDD|YYQ|YYQR)[BCDNPS]?|DOWNAME|JUL(DAY|IAN)|MON(NAME|TH|YY)|QTRR?|NENGO"
    rf"|MINGUO|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|YEAR|YYMON|[BE]8601DA|IS8601DA|NLDATE{_NATIONAL}"
    r"|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)": ("D", 1),
}
_SPSS_DATES: DateFormats = {r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR": ("s", 1)}
_STATA_DATES: DateFormats = {
    r"%-?t[cC].*": ("ms", 1),
    r"%-?t?d.*": ("D", 1),
    r"%-?tw.*": ("D", 365.25 / 52),
    r"%-?tm.*": ("M", 1),
    r"%-?tq.*": ("M", 3),
    r"%-?th.*": ("M", 6),
}


class Calendar(NamedTuple):
    """How a statistics package stores dates: the day that it counts from, and the formats that mark a date."""

    start: str
    formats: DateFormats


_SAS = Calendar("1960", _SAS_DATES)
_STATA = Calendar("1960", _STATA_DATES)
_SPSS = Calendar("1582-10-14", _SPSS_DATES)
_XPORT_LINE = 80


def read_sas(file: IO[bytes], name: str, reading: Reading) -> Source:
    """Read a .sas7bdat file into memory."""
    with _explained(name, "SAS"):
        return _source(name, partial(pyreadstat.read_sas7bdat, user_missing=True), _SAS, file, reading)


def read_sas_transport(file: IO[bytes], name: str, reading: Reading) -> Source:
    """Read a SAS transport (.xpt) file into memory."""
    with _explained(name, "SAS transport"):
        _require_whole_records(file.read(), name)
        file.seek(0)
        return _source(name, pyreadstat.read_xport, _SAS, file, reading)


def _require_whole_records(content: bytes, name: str) -> None:
    """Refuse a SAS transport file that was cut off.

    The format has no count of rows. But after the last one there are only spaces, to the end of a line.
    """
    metadata = pyreadstat.read_xport(io.BytesIO(content), metadataonly=True, encoding="iso-8859-1")[1]
    start = content.index(b"HEADER RECORD*******OBS") + _XPORT_LINE
    left_over = (len(content) - start) % sum(metadata.variable_storage_width.values())
    if len(content) % _XPORT_LINE or content[len(content) - left_over :].strip(b" "):
        raise InputError(f"{name} ends in the middle of a row, so it has been cut off.\nCopy or save it again.")


def read_stata(file: IO[bytes], name: str, reading: Reading) -> Source:
    """Read a .dta file into memory."""
    with _explained(name, "Stata"):
        return _source(name, partial(pyreadstat.read_dta, user_missing=True), _STATA, file, reading)


def read_spss(file: IO[bytes], name: str, reading: Reading) -> Source:
    """Read a .sav or .zsav file into memory."""
    with _explained(name, "SPSS"):
        return _source(name, partial(pyreadstat.read_sav, user_missing=True), _SPSS, file, reading)


def _source(name: str, read: Read, calendar: Calendar, file: IO[bytes], reading: Reading) -> Source:
    """Read a file with pyreadstat, keeping its value labels and the missing codes that `data.special` names."""
    content = file.read()
    encoding = None if reading.encoding == Reading().encoding else reading.encoding  # the file names its own
    if encoding:  # Python's own name for it, as in latin-1, may be unknown to the library
        encoding = codecs.lookup(encoding).name.replace("iso8859", "iso-8859").replace("_", "-")
    frame, metadata = read(io.BytesIO(content), encoding=encoding)
    with_missing_codes = [*metadata.missing_ranges, *metadata.missing_user_values]
    plain = frame
    if with_missing_codes:
        plain = read(io.BytesIO(content), encoding=encoding, user_missing=False, usecols=with_missing_codes)[0]

    columns = {}
    value_labels = {}
    missing_kinds = {}
    for column in frame:
        values = plain[column] if column in with_missing_codes else frame[column]
        labels = {_code(code): label for code, label in metadata.variable_value_labels.get(column, {}).items()}
        display = metadata.original_variable_types.get(column)
        cells = _cells(values, display, metadata.readstat_variable_types[column], calendar)
        if pa.types.is_string(cells.type) or not (labels or column in with_missing_codes):
            columns[column] = cells
            continue
        special = for_column(reading.special, column)
        if pa.types.is_float32(cells.type):
            codes = [*for_column(reading.missing, column), *special]
            cells = widened(cells, codes)
        kinds = frame[column].where(values.isna()).dropna().map(_code)
        is_named = kinds.isin(_named_codes(special, labels))
        blanked = sorted(set(kinds[~is_named]), key=natural_key)
        if len(blanked) + frame[column].isna().any() > 1:
            missing_kinds[column] = blanked
        columns[column] = _with_codes(cells, kinds[is_named].reindex(frame.index), labels)
        value_labels[column] = labels
    source = typed_source(name, pa.table(columns))
    source.value_labels = value_labels
    source.missing_kinds = missing_kinds
    return source


def _code(value: float | str) -> str:
    """A code as text: a number as its digits, and the missing value A as .a."""
    return f".{value.lower()}" if isinstance(value, str) else f"{value:.15g}"


def _named_codes(special: list[str], labels: dict[str, str]) -> list[str]:
    """The codes that `data.special` names, whether by letter, by number or by label."""
    typed = [text.strip().lower() for text in special]
    by_label = [code for code, label in labels.items() if label.strip().lower() in typed]
    return [*typed, *map(_code, numeric_codes(special)), *by_label]


def _cells(values: pd.Series, display: str | None, stored: str, calendar: Calendar) -> pa.Array:
    """A column as Arrow cells. Numbers whose `display` format marks them as dates become the text of those dates."""
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("integer", "floating", "empty"):
        values = values.astype(float)
    if values.dtype.kind not in "iuf":
        return frame_column(values).cast(pa.string())
    for pattern, (unit, step) in calendar.formats.items():
        if re.fullmatch(rf"(?:{pattern})[\d.]*", display or ""):
            start = np.array(calendar.start, f"datetime64[{unit}]")
            dates = start + (values.to_numpy(float) * step).astype(f"timedelta64[{unit}]")
            return pa.array(dates.astype("datetime64[D]"), from_pandas=True).cast(pa.string())
    if (display or "").startswith("%ty"):  # Stata counts years from 0
        return pc.binary_join_element_wise(frame_column(values).cast(pa.string()), "01-01", "-")
    return frame_column(values.astype(np.float32) if stored == "float" else values)


def _with_codes(cells: pa.Array, special: pd.Series, labels: dict[str, str]) -> pa.Array:
    """A mixed column that shows each code as its label, with the missing codes in `special` put back.

    A letter is only text, which the settings turn into a number.
    """
    codes = special.astype(object).fillna(pd.Series(as_text(cells).to_pylist()))
    numbers = pd.to_numeric(special, errors="coerce").fillna(stored_numbers(cells).to_pandas())
    shown = codes.map(labels).where(numbers.notna()).astype(object).fillna(codes)
    return mixed(pa.array(shown.tolist(), pa.string()), pa.array(numbers, pa.float64(), from_pandas=True))


@contextmanager
def _explained(name: str, kind: str) -> Iterator[None]:
    """Turn a failure of pyreadstat inside the block into an InputError, and silence its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (SvmscoreError, UnicodeError, MemoryError):
        raise
    except Exception as error:  # beside its own errors, a damaged file can raise any
        remedy = "Save it again, or as CSV."
        if re.search("encoding|character set", str(error)):
            remedy = "Name its encoding, such as cp1252, iso-8859-1 or gbk: --set data.encoding=cp1252"
        raise InputError(f"{name} is not a {kind} file that can be read ({error}).\n{remedy}") from None
