"""The one way in: a file, a folder of parts or `-` becomes a Source."""

import hashlib
import io
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, cast

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError, listed
from svmscore.core.signals import stop_if_signalled
from svmscore.reading.files.batch import Batch, Source
from svmscore.reading.files.folder import Part, parts_of
from svmscore.reading.files.formats import source_of
from svmscore.writing.atomic import STANDARD_STREAM


@dataclass(frozen=True)
class Table:
    """A whole file in memory."""

    source: Source
    rows: Batch

    def with_column(self, name: str, cells: pa.Array) -> "Table":
        """A copy with these cells as its last column, in place of any of that name."""
        rows = self.rows.with_column(name, cells)
        labels = {column: codes for column, codes in self.source.value_labels.items() if column != name}
        return Table(replace(self.source, columns=rows.cells.column_names, value_labels=labels), rows)


@contextmanager
def open_source(data: str | Part, reading: Reading, wanted: Sequence[str], hashed: bool = False) -> Iterator[Source]:
    """Open a file of any format, a folder of Parquet parts, or `-` for standard input.

    `wanted` are column names to expect; they help to find the header and the sheet. If `hashed`, the source gets its
    `sha256`: a folder's comes after its last batch.
    """
    parts, remarks = parts_of(data) if isinstance(data, str) else ([data], [])
    with _opened(parts[0], reading, wanted, hashed) as first:
        if data == parts[0].path or not isinstance(data, str):
            yield first
            return
    folder = Source(display_name(data), first.columns, line_word="row", remarks=remarks)
    folder.batches = _folder_batches(folder, parts, partial(_opened, reading=reading, wanted=wanted, hashed=hashed))
    yield folder


def display_name(path: str) -> str:
    """A path as messages show it, with any bytes that are not UTF-8 spelt out so that every output can hold it."""
    return "standard input" if path == STANDARD_STREAM else os.fsencode(path).decode(errors="backslashreplace")


def _folder_batches(
    folder: Source, parts: list[Part], opened: Callable[[Part], AbstractContextManager[Source]]
) -> Iterator[Batch]:
    """Yield the batches of each part in turn, with the rows numbered through all the parts."""
    done = 0
    digest = hashlib.sha256()
    for part in parts:
        with opened(part) as source:
            names = [name for name in folder.columns if folder.needed is None or name in folder.needed]
            odd = set(names) - set(source.columns)
            if folder.needed is None:
                odd |= set(source.columns) - set(names)
            if odd:
                raise InputError(
                    f"only one of {parts[0].path} and {part.path} has {listed(sorted(odd))}.\nWrite the parts alike."
                )
            source.needed = folder.needed
            digest.update((source.sha256 or "").encode())
            for batch in source.batches:
                yield Batch(batch.cells.select(names), np.arange(done + 1, done + 1 + len(batch)))
                done += len(batch)
    folder.sha256 = source.sha256 and digest.hexdigest()


@contextmanager
def _opened(part: Part, reading: Reading, wanted: Sequence[str], hashed: bool) -> Iterator[Source]:
    with _seekable(part.path) as file:
        with _explained(part.path, reading):
            digest = hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest() if hashed else None
            file.seek(0)
            source = source_of(file, display_name(part.path), reading, wanted, part.constants)
        source.sha256 = digest
        source.batches = _explained_batches(_measured(source.batches, source, file), part.path, reading)
        yield source


@contextmanager
def _seekable(path: str) -> Iterator[IO[bytes]]:
    """Open a file for its bytes. A pipe is first copied to a temporary file."""
    with ExitStack() as stack:
        with _explained(path, Reading()):
            if path == STANDARD_STREAM and (sys.stdin is None or sys.stdin.isatty()):
                raise InputError(
                    f"standard input is {'a terminal' if sys.stdin else 'closed'}.\nPipe the data in, or name a file."
                )
            file: IO[bytes] = sys.stdin.buffer if path == STANDARD_STREAM else stack.enter_context(open(path, "rb"))
            if not os.path.isfile(path) or path == STANDARD_STREAM:  # a pipe can be read only once
                pipe = file
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
        yield file


def _measured(batches: Iterator[Batch], source: Source, file: IO[bytes]) -> Iterator[Batch]:
    """Yield the batches, and keep `source.share_read` up to date."""
    size = os.fstat(file.fileno()).st_size
    for batch in batches:
        source.share_read = 1.0 if file.closed else file.tell() / size
        yield batch


def _explained_batches(batches: Iterator[Batch], path: str, reading: Reading) -> Iterator[Batch]:
    with _explained(path, reading):
        for batch in batches:
            stop_if_signalled()
            yield batch


@contextmanager
def _explained(path: str, reading: Reading) -> Iterator[None]:
    """Turn a failure to read or decode inside the block into an InputError that names the file."""
    name = display_name(path)
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{name} is not {reading.encoding} text.\n"
            "Name its encoding, such as cp1252, gbk or utf-16: --set data.encoding=cp1252"
        ) from None
    except MemoryError:
        raise
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"{name} can't be read: {cause}.\nCheck the path, and that the file is complete.") from None
