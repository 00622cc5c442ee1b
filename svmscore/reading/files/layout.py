"""Where the table sits in a text file: its separator, its header, and the lines above and below it."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError, quoted
from svmscore.reading.files.batch import USUAL_MISSING, column_names, require_narrow
from svmscore.reading.files.names import loose

SPACES = " "
SAMPLE_RECORDS = 200
_SEPARATORS = ("\t", ";", "|", ",")  # on a tie the earlier wins: commas also occur inside numbers
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "spaces": SPACES, "whitespace": SPACES}
_NUMBER = re.compile(r"[-+(]?[$€£]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?\s?[%)]?")
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|合计|总计|итого)\b:?", re.IGNORECASE)

_CSV_LIMIT = threading.Lock()


@dataclass(frozen=True)
class Layout:
    """How a text file is laid out: its separator, its columns, and where its rows start."""

    separator: str
    names: list[str]
    padding: int  # empty fields after the last column, from a separator that ends every line
    first_line: int  # lines before the first row
    skipped: int
    has_header: bool


def find_layout(lines: list[str], reading: Reading, wanted: Sequence[str], file: str) -> Layout:
    """Work out a file's layout from its first lines. The header is the line that holds most of the `wanted` names."""
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE) if lines else None
    offset = 1 if declared else 0
    separator = _given_separator(reading.separator) or (
        declared[1] if declared else _likeliest_separator(lines, wanted)
    )
    records, starts = _records(lines[offset:], separator)
    if not any(map(any, records)):
        raise InputError(f"{file} is empty.")
    require_narrow(max(map(len, records)), file)
    if reading.header:
        above = _header_position(records, wanted)
        _require_no_rows(records[:above], len(records[above]), [offset + start for start in starts], file)
        header = records[above]
        first = above + 1
    else:
        width = _usual_width(records)[0]
        first = next((i for i, record in enumerate(records) if any(record) and not _is_remark(record, width)), 0)
        above = first
        header = [""] * len(records[first])
    header, padding = _fitted_header(header, [record for record in records[first:] if any(record)])
    names = column_names(header, file) if reading.header else [f"c{i + 1}" for i in range(len(header))]
    return Layout(separator, names, padding, offset + starts[first], offset + above, reading.header)


def split_line(line: str, separator: str) -> list[str]:
    """The trimmed cells of one line."""
    records, _ = _records([line], separator)
    return records[0] if records else []


def is_footer(line: str, separator: str, width: int, earlier: str) -> bool:
    """Whether a line after the last row is empty, a remark or a total. A truncated row is none of these."""
    if line.count('"') % 2:
        return False
    filled = [cell for cell in split_line(line, separator) if cell.strip("\x1a")]
    if not filled:
        return True
    total = _TOTAL.match(filled[0])
    is_total = total and (total.end() == len(filled[0]) or len(filled) <= width / 2)
    if not (is_total or _is_remark(filled, width)):
        return False
    # Words that also start an earlier row are a category.
    return not re.search(rf'^"?{re.escape(filled[0])}"?{re.escape(separator)}', earlier, re.MULTILINE)


def _is_remark(record: list[str], width: int) -> bool:
    filled = [cell for cell in record if cell]
    return width > 1 and len(filled) == 1 and bool(re.search(r"[^\W\d][ :]|^#|^[-=*_]{3}", filled[0]))


def _given_separator(separator: str | None) -> str | None:
    separator = _SEPARATOR_NAMES.get((separator or "").lower(), separator)
    if separator and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
        raise InputError(f"data.separator can't be {quoted(separator)}.\nGive one ASCII character, tab or space.")
    return separator


def _records(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first records, trimmed, and the line on which each starts (then, where the last ends)."""
    if separator == SPACES:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = []
    starts = [0]
    with _CSV_LIMIT:  # the limit is the whole process's; our own, with a clearer message, applies later
        callers_limit = csv.field_size_limit(2**31 - 1)
        try:
            for record in islice(reader, SAMPLE_RECORDS):
                records.append([cell.strip() for cell in record])
                starts.append(reader.line_num)
        finally:
            csv.field_size_limit(callers_limit)
    return records, starts


def _usual_width(records: list[list[str]]) -> tuple[int, int]:
    """The commonest number of fields among records that have several, and how many have it. The wider wins a tie."""
    widths = Counter(len(record) for record in records if any(record) and len(record) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _likeliest_separator(lines: list[str], wanted: Sequence[str]) -> str:
    """The separator that reveals most of the `wanted` names, and then gives most records of one width."""
    names = {loose(name) for name in wanted}

    def evidence(separator: str) -> tuple[int, int]:
        records = _records(lines, separator)[0]
        named = max((_count_names(record, names) for record in records if len(record) > 1), default=0)
        return named, _usual_width(records)[1]

    found = {separator: evidence(separator) for separator in (*_SEPARATORS, SPACES)}
    best = max(_SEPARATORS, key=found.__getitem__)
    best_names, best_records = found[best]
    spaced_names, spaced_records = found[SPACES]
    # Names and remarks hold spaces too, so spaces must be clearly the better reading.
    if spaced_names > best_names or (spaced_names == best_names and spaced_records > 2 * best_records):
        single_column = any(loose(line) in names for line in lines[:SAMPLE_RECORDS]) and not spaced_names
        return "," if single_column else SPACES
    return best if best_records else ","


def _count_names(record: list[str], names: set[str]) -> int:
    if not any(name[:1].isdigit() or name[:1] == "-" for name in names):  # then no number can be one of them
        record = [cell for cell in record if not cell[:1].isdigit() and cell[:1] != "-"]
    return len(names & {loose(cell) for cell in record})


def _header_position(records: list[list[str]], wanted: Sequence[str]) -> int:
    names = {loose(name) for name in wanted}
    width = _usual_width(records)[0]
    filled = list(map(_count_filled, records))
    full = min(width, max(filled))
    wide = [position for position, count in enumerate(filled) if 2 * count > full]
    best = max(wide, key=lambda i: (_count_names(records[i], names), abs(len(records[i]) - width) <= 1), default=0)
    if _count_names(records[best], names) and not _is_a_row(records, best):
        return best
    # Nothing to look for: take the last line of words before the first line with numbers.
    best = max(wide, key=lambda i: abs(len(records[i]) - width) <= 1, default=0)
    first_numbers = next((i for i in wide if any(map(_NUMBER.fullmatch, records[i]))), 0)
    return max((i for i in wide if i < first_numbers and i <= best + 2), default=best)


def _is_a_row(records: list[list[str]], position: int) -> bool:
    """Whether a record that holds column names is a row, and not the header.

    A scored row's reasons are the names of columns. But it has fractions where the row above does.
    """

    def fractions(record: list[str]) -> set[int]:
        return {place for place, cell in enumerate(record) if _NUMBER.fullmatch(cell) and not cell.isdecimal()}

    return position > 0 and bool(fractions(records[position]) & fractions(records[position - 1]))


def _count_filled(record: list[str]) -> int:
    return sum(map(bool, record))


def _require_no_rows(above: list[list[str]], width: int, starts: list[int], file: str) -> None:
    """Refuse a file in which a record above the header looks like a row, as it would be skipped as a title."""
    for position, record in enumerate(above):
        numbers = [cell for cell in record if _NUMBER.fullmatch(cell)]
        counts_columns = numbers in ([str(i + first) for i in range(len(numbers))] for first in (0, 1))
        values = len(numbers) + sum(cell.lower() in USUAL_MISSING for cell in record if cell)
        if len(record) == width and values >= max(2, width / 3) and not (counts_columns and len(numbers) >= width - 1):
            raise InputError(
                f"{file}, line {starts[position] + 1}: this looks like a row, "
                f"but the header is below it, on line {starts[len(above)] + 1}.\nMove the header to the top."
            )


def _fitted_header(header: list[str], rows: list[list[str]]) -> tuple[list[str], int]:
    """The header without trailing empty columns, and how many of those each row carries."""
    width = _usual_width(rows)[0] if rows else len(header)
    rows = [row for row in rows if len(row) == width]
    if width == len(header) + 1 and any(row[-1] for row in rows):
        if len(rows) > 2 and all(row[0].isdigit() for row in rows) and len({row[0] for row in rows}) == len(rows):
            return ["", *header], 0  # R writes row numbers with no name above them
        return header, 0
    used = len(header)
    while used > 1 and not header[used - 1] and not any(row[used - 1] for row in rows if used <= width):
        used -= 1
    if any(any(row[used:]) for row in rows):
        return header[:used], 0
    return header[:used], max(width - used, 0)
