"""Delimited text, streamed in chunks. pyarrow parses; this module keeps every line accounted for."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from svmscore.config.schema import Reading
from svmscore.core.arrays import Indices, Mask
from svmscore.core.errors import InputError
from svmscore.reading.files.batch import UNNAMED, BadRow, Batch, Source
from svmscore.reading.files.layout import SAMPLE_RECORDS, SPACES, Layout, find_layout, is_footer, split_line
from svmscore.reading.files.names import loose

MAX_CELL = 1_000_000
MAX_LINE = 16_000_000
CHUNK = 4_000_000
_TAIL = 64_000  # room for the total lines
_END = "\x1e"  # a last line of our own: if it does not come back as a row, a quoted cell is still open
_QUOTE_REMEDY = "Close the quote, or double it inside a quoted cell."


def read_delimited(text: TextIO, name: str, reading: Reading, wanted: Sequence[str]) -> Source:
    """Open CSV or other delimited text. Its layout is found at once, and its rows are parsed as they are asked for."""
    chunks = _chunks(text, name)
    first, last = next(chunks)
    first = first.lstrip("\ufeff")
    if "\0" in first[:_TAIL]:
        raise InputError(f"{name} is not text in the {reading.encoding} encoding.\nSet data.encoding, such as utf-16.")
    if re.match(r"(?:\s|%[^\n]*+)*+@relation\s", first[:_TAIL], re.IGNORECASE):
        raise InputError(f"{name} is an ARFF file, which is not read.\nSave it as CSV.")
    is_ended = first.endswith("\n")
    *head, rest = (first if is_ended else first + "\n").split("\n", 5 * SAMPLE_RECORDS)
    lines = [line + "\n" for line in head]
    layout = find_layout(lines, reading, wanted, name)
    source = Source(name, layout.names, separator=layout.separator, skipped=layout.skipped)
    body = "".join(lines[layout.first_line :]) + rest
    body = body if is_ended else body.removesuffix("\n")
    source.batches = _Parser(source, layout).batches(chain([(body, last)], chunks))
    return source


def _chunks(text: TextIO, name: str) -> Iterator[tuple[str, bool]]:
    """Yield the text in chunks of whole lines, each with whether it is the file's last."""
    ahead = ""
    while True:
        chunk = ahead + text.read(CHUNK)
        ending = text.readline(MAX_LINE)
        if len(ending) == MAX_LINE:
            raise InputError(f"{name} has a line of over 16 MB. The limit is 1 MB in a cell.")
        ahead = text.read(_TAIL)
        if len(ahead) < _TAIL:
            yield chunk + ending + ahead, True
            return
        yield chunk + ending, False


class _Parser:
    """Turns chunks of text into batches, and keeps count of the line that it has reached."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self.source = source
        self.layout = layout
        self.line = layout.first_line + 1
        self.fields = [str(i) for i in range(len(layout.names) + layout.padding)]
        self.delimiter = "\t" if layout.separator == SPACES else layout.separator

    def batches(self, chunks: Iterator[tuple[str, bool]]) -> Iterator[Batch]:
        unfinished = ""
        for chunk, last in chunks:
            text = unfinished + chunk
            if text and not text.endswith("\n"):
                self.source.unended_line = self.line + text.count("\n")
                text += "\n"
            may_continue = not last and len(text) < 2 * MAX_LINE
            batch = self._batch(self._without_footer(text) if last else text, may_continue)
            unfinished = text if batch is None else ""
            if batch is not None:
                yield batch

    def _without_footer(self, text: str) -> str:
        end = len(text)
        while end:
            start = text.rfind("\n", 0, end - 1) + 1
            if not is_footer(
                text[start:end], self.layout.separator, len(self.layout.names), text[max(start - _TAIL, 0) : start]
            ):
                break
            self.source.skipped += 1
            end = start
        return text[:end]

    def _batch(self, text: str, may_continue: bool) -> Batch | None:
        """Parse some whole lines. None if they end inside a quoted cell that the next chunk may close."""
        cells, ragged = self._parse(self._tidied(text) + self.delimiter.join([_END] * len(self.fields)) + "\n")
        closed = len(cells) > 0 and cells[0][-1].as_py() == _END
        if not closed and may_continue:
            return None
        line_count = text.count("\n")
        lines, ragged_lines = self._line_numbers(cells, ragged, line_count + 1)
        if not closed:
            opened = max([*lines[-1:], *ragged_lines[-1:]])
            raise self.source.error(BadRow(opened, "a quote opens here and is never closed", _QUOTE_REMEDY))
        cells = cells.slice(0, len(cells) - 1)
        lines = lines[:-1]
        self._require_short_cells(cells, lines)
        if len(cells) + len(ragged) < line_count:
            self._require_no_swallowed_rows(cells, lines)
        self.line += line_count
        return self._without_odd_lines(cells, lines, dict(zip(ragged_lines.tolist(), ragged, strict=True)))

    def _tidied(self, text: str) -> str:
        """The text as pyarrow needs it: with tabs for separating spaces, and no spaces before an opening quote."""
        if self.layout.separator == SPACES:
            return "".join("\t".join(re.findall(r'(?:"[^"]*")+|\S+', line)) + "\n" for line in io.StringIO(text))
        if ' "' in text:  # pyarrow sees a quote only at the very start of a cell
            gap = re.escape(self.delimiter)
            return re.sub(rf'(?:^|(?<={gap})) *("(?:[^"]|"")*+")', r"\1", text, flags=re.MULTILINE)
        return text

    def _parse(self, text: str) -> tuple[pa.Table, list[csv.InvalidRow]]:
        """The rows that have the right number of fields, as text, and the ragged ones that do not."""
        ragged: list[csv.InvalidRow] = []

        def set_aside(row: csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        data = text.encode()
        pa.enable_signal_handlers(False)  # pyarrow's own handler can lose a Ctrl-C, and a block is soon parsed
        cells = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=self.fields, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(self.fields, pa.string()), check_utf8=False),
        )
        return cells, ragged

    def _line_numbers(self, cells: pa.Table, ragged: list[csv.InvalidRow], line_count: int) -> tuple[Indices, Indices]:
        """The line of the file on which each row of `cells` starts, and the same for each ragged row."""
        heights = np.ones(len(cells) + len(ragged), int)
        is_ragged = np.zeros(len(heights), bool)
        is_ragged[[row.number - 1 for row in ragged]] = True
        if len(heights) != line_count:  # some cells hold line breaks
            heights[~is_ragged] += sum(pc.count_substring(column, "\n").to_numpy() for column in cells.columns)
            heights[is_ragged] += np.array([row.text.count("\n") for row in ragged], int)
        starts = self.line + np.cumsum(heights) - heights
        return starts[~is_ragged], starts[is_ragged]

    def _require_short_cells(self, cells: pa.Table, lines: Indices) -> None:
        for position, column in enumerate(cells.columns, 1):
            if column.nbytes > MAX_CELL:
                long = np.flatnonzero(pc.binary_length(column).to_numpy() > MAX_CELL)
                if len(long):
                    cause = f"the cell in column {position} is over the limit of 1 MB"
                    raise self.source.error(BadRow(lines[long[0]], cause, "Shorten it, or close its quote."))

    def _require_no_swallowed_rows(self, cells: pa.Table, lines: Indices) -> None:
        """Refuse a cell that holds whole rows of the file.

        Two stray quotes make one cell of all the rows between them, and the row may still have the right width.
        """
        for column in cells.columns:
            for row in np.flatnonzero(pc.match_substring(column, "\n").to_numpy()):
                parts = [part.count(self.delimiter) for part in column[row].as_py().split("\n")]
                gaps = len(self.fields) - 1
                if gaps > 1 and parts[0] + parts[-1] == gaps and all(count == gaps for count in parts[1:-1]):
                    cause = "a quote opens here and takes in the rows below it"
                    raise self.source.error(BadRow(lines[row], cause, _QUOTE_REMEDY))

    def _without_odd_lines(self, cells: pa.Table, lines: Indices, ragged: dict[int, csv.InvalidRow]) -> Batch:
        """Skip empty lines and repeated headers, and set apart those with too few or too many fields."""
        width = len(self.layout.names)
        malformed = []
        mended = {}
        overlong = ~_empty_rows(cells.select(self.fields[width:]))
        texts = {line: row.text for line, row in ragged.items()}
        for row in np.flatnonzero(overlong):
            texts[lines[row]] = self.delimiter.join(column[row].as_py() for column in cells.columns)
        for line, text in sorted(texts.items()):
            fields = split_line(text, self.delimiter)
            if not any(fields):
                self.source.skipped += 1
            elif self.layout.padding and len(fields) == width and fields[-1]:  # lacks only the closing separator
                mended[line] = fields
            else:
                cause = f"it has {len(fields)} fields where the other lines have {len(self.fields)}"
                remedy = "Mend the line, put quotes round any cell that holds the separator, or set data.separator."
                malformed.append(BadRow(int(line), cause, remedy, text))
        cells = cells.select(self.fields[:width]).rename_columns(self.layout.names)
        empty = (_empty_rows(cells) | self._repeated_headers(cells, lines)) & ~overlong
        self.source.skipped += int(empty.sum())
        if (empty | overlong).any():
            cells = cells.filter(~(empty | overlong))
            lines = lines[~(empty | overlong)]
        if mended:
            extra = pa.table(list(map(list, zip(*mended.values(), strict=True))), schema=cells.schema)
            lines = np.append(lines, list(mended))
            cells = pa.concat_tables([cells, extra]).take(np.argsort(lines))
            lines = np.sort(lines)
        return Batch(cells, lines, malformed)

    def _repeated_headers(self, cells: pa.Table, lines: Indices) -> Mask:
        """Which rows repeat the header, as where files were joined end to end.

        A header in another order is refused, as the rows below it would be misread.
        """
        names = self.layout.names
        found = np.zeros(len(cells), bool)
        header = ["" if name.startswith(UNNAMED) else loose(name) for name in names]
        if not self.layout.has_header or len(names) < 2:
            return found
        spellings = {spelling for name in names for spelling in (name, name.lower(), name.upper())}
        suspects = pc.is_in(pc.ascii_trim_whitespace(cells.column(len(names) - 1)), pa.array(spellings))
        if len(names) > 2 and pc.any(suspects).as_py():  # a level may be spelt like a column's name
            suspects = pc.and_(suspects, pc.is_in(pc.ascii_trim_whitespace(cells.column(1)), pa.array(spellings)))
        for row in np.flatnonzero(suspects.to_numpy()):
            words = [loose(column[row].as_py().strip('\ufeff"')) for column in cells.columns]
            found[row] = words == header
            if not found[row] and sorted(words) == sorted(header):
                cause = "the header repeats here, with its columns in another order"
                raise self.source.error(BadRow(lines[row], cause, "Join the files with their columns alike."))
        return found


def _empty_rows(cells: pa.Table) -> Mask:
    """Which rows hold nothing but white space. Each column is checked only in the rows that may still be empty."""
    rows = np.arange(len(cells))
    for column in cells.columns:
        candidates = column if len(rows) == len(cells) else column.take(rows)
        rows = rows[pc.binary_length(pc.utf8_trim_whitespace(candidates)).to_numpy() == 0]
        if not len(rows):
            break
    empty = np.zeros(len(cells), bool)
    empty[rows] = True
    return empty
