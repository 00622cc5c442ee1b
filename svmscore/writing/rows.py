"""Writing rows as CSV, Parquet or JSON Lines, in parts that are joined once all are known to be good."""

import csv
import gzip
import io
import json
import re
import shutil
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from svmscore.core.errors import InputError
from svmscore.writing.atomic import publish, scratch_folder

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[-+]?[\d.,]+([eE][-+]?\d+)?%?$"


def spreadsheet_safe(value: object) -> object:
    """The value, with a leading apostrophe if a spreadsheet would run it as a formula. Numbers are never altered."""
    is_formula = isinstance(value, str) and re.match(_FORMULA, value) and not re.match(_NUMBER, value)
    return f"'{value}" if is_formula else value


def csv_text(rows: Sequence[Sequence[object]], raw_text: bool = False) -> str:
    """The rows as CSV, with each cell made `spreadsheet_safe` unless `raw_text`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows if raw_text else (map(spreadsheet_safe, row) for row in rows))
    return text.getvalue()


def row_format(destination: str) -> Literal["csv", "parquet", "jsonl"]:
    """The format that the destination's name asks for: CSV by default. A workbook's name is refused."""
    if destination.lower().endswith((".xlsx", ".xls", ".ods")):
        raise InputError(
            f"{destination}: rows are written as CSV, Parquet or JSON Lines, not as a workbook.\nEnd the name in .csv."
        )
    if destination.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        return "jsonl"
    return "parquet" if is_parquet_name(destination) else "csv"


def is_parquet_name(path: str) -> bool:
    """Whether the name ends as a Parquet file's does."""
    return path.lower().endswith((".parquet", ".pq"))


class PartWriter:
    """Writes one part of an output file, batch by batch.

    Once it is closed, `guarded` counts the cells that were given an apostrophe.
    """

    def __init__(self, path: Path, schema: pa.Schema, kind: str, header: bool, raw_text: bool) -> None:
        self.guarded = 0
        self._schema = schema
        self._raw_text = raw_text
        self._file = path.open("wb")
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._parquet = None
        self._is_json = kind == "jsonl"
        if kind == "parquet":
            import pyarrow.parquet as pq

            self._parquet = pq.ParquetWriter(self._file, schema)
        elif header and kind == "csv":
            self._file.write(csv_text([schema.names], raw_text).encode())
            self.guarded = 0 if raw_text else sum(spreadsheet_safe(name) != name for name in schema.names)

    def write(self, columns: Sequence[pa.Array]) -> None:
        """Start writing a batch on another thread, once the one before is done.

        Formatting numbers is a third of scoring a file, so it overlaps with the caller's next batch.
        """
        self._wait()
        self._writing = self._thread.submit(self._write, pa.table(list(columns), schema=self._schema))

    def close(self) -> None:
        """Finish the last batch and close the file."""
        with self._file, self._parquet or nullcontext(), self._thread:
            self._wait()

    def _wait(self) -> None:
        writing = self._writing
        self._writing = None
        if writing:
            writing.result()

    def _write(self, rows: pa.Table) -> None:
        if self._parquet:
            self._parquet.write_table(rows)
            return
        if self._is_json:
            self._file.write("".join(json.dumps(row) + "\n" for row in rows.to_pylist()).encode())
            return
        if not self._raw_text:
            rows = pa.table([self._safe(column) for column in rows.columns], schema=self._schema)
        # Arrow quotes either all text or none, and most files need none.
        for quoting in ("none", "needed"):
            sink = pa.BufferOutputStream()
            try:
                arrow_csv.write_csv(rows, sink, arrow_csv.WriteOptions(include_header=False, quoting_style=quoting))
            except pa.ArrowInvalid:
                continue
            self._file.write(sink.getvalue())
            return
        raise AssertionError("quoted CSV can hold any text")

    def _safe(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """What `spreadsheet_safe` does, for a whole column. The cells that it changes are counted."""
        if column.type != pa.string():
            return column
        is_formula = pc.match_substring_regex(column, _FORMULA)
        if not pc.any(is_formula).as_py():
            return column
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(column, _NUMBER))
        self.guarded += pc.sum(is_formula).as_py()
        return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)


def join_parts(parts: Sequence[Path], destination: str) -> Path:
    """Join the parts into one file beside them, in the destination's format, and return its path."""
    compressed = destination.lower().endswith(".gz")
    if len(parts) == 1 and not compressed:
        return parts[0]
    joined = parts[0].with_suffix(".joined")
    if is_parquet_name(destination):
        import pyarrow.parquet as pq

        with pq.ParquetWriter(joined, pq.read_schema(parts[0])) as writer:
            for part in parts:
                for batch in pq.ParquetFile(part).iter_batches():
                    writer.write_batch(batch)
        return joined
    with joined.open("wb") as file, gzip.GzipFile("", "wb", 3, file, 0) if compressed else file as sink:
        for part in parts:
            with part.open("rb") as rows:
                shutil.copyfileobj(rows, sink)
    return joined


def write_rows(rows: pa.Table, destination: str) -> None:
    """Write a table that is all in memory, in the format that the destination's name asks for."""
    with scratch_folder(destination) as folder:
        with closing(PartWriter(folder / "part", rows.schema, row_format(destination), True, False)) as writer:
            for batch in rows.to_batches(100_000):
                writer.write(batch.columns)
        publish(join_parts([folder / "part"], destination), destination)
