"""JSON Lines, and a JSON array of objects. A key that a row lacks is a blank."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa

from svmscore.core.errors import InputError, quoted
from svmscore.reading.files.batch import BadRow, Batch, Source, column_names
from svmscore.reading.files.delimited import MAX_LINE
from svmscore.reading.files.mixed import from_objects
from svmscore.reading.files.names import loose

BATCH_ROWS = 20_000

Row = tuple[int, dict[str, object] | BadRow | None]  # its line; None if that is empty


def read_json(text: TextIO, name: str, is_one_value: bool) -> Source:
    """Open JSON Lines or, if `is_one_value`, a JSON array or one indented object.

    Lines are streamed, after a first pass for their keys. One value is held in memory.
    """
    whole = list(_one_value(text, name)) if is_one_value else None

    def all_rows() -> Iterator[Row]:
        return _lines(text, name) if whole is None else iter(whole)

    filled = (row for _, row in all_rows() if row is not None)
    _require_rows(list(islice(filled, 2)), name)
    spellings = _spellings(lambda: (row for _, row in all_rows() if isinstance(row, dict)))
    source = Source(name, column_names([keys[0] for keys in spellings], name))
    source.line_word = "row" if is_one_value else "line"
    if not spellings:
        bad = next((row for _, row in all_rows() if isinstance(row, BadRow)), None)
        raise source.error(bad) if bad else InputError(f"{name} has no rows.")

    def batches() -> Iterator[Batch]:
        rows = all_rows()
        while block := list(islice(rows, BATCH_ROWS)):
            good = {line: row for line, row in block if isinstance(row, dict)}
            source.skipped += sum(row is None for _, row in block)
            cells = {
                column: from_objects(_values(good.values(), keys))
                for column, keys in zip(source.columns, spellings, strict=True)
                if source.needed is None or column in source.needed
            }
            bad = [row for _, row in block if isinstance(row, BadRow)]
            yield Batch(pa.table(cells), np.array(list(good), int), bad)

    source.batches = batches()
    return source


def _require_rows(first: Sequence[object], name: str) -> None:
    """Refuse a file whose only object holds the whole table, which would be read as one borrower."""
    whole = first[0] if len(first) == 1 else None
    if not isinstance(whole, dict) or not whole:
        return
    if isinstance(whole.get("data"), list) and len(whole) <= 5:
        layout = 'has its rows under the key "data"'
    elif all(isinstance(value, dict | list) for value in whole.values()):
        layout = "is laid out by column or by index, as pandas writes JSON by default"
    else:
        return
    raise InputError(
        f'{name} {layout}.\nWrite an array of objects, or an object on each line: in pandas, to_json(orient="records").'
    )


def _spellings(objects: Callable[[], Iterator[dict[str, object]]]) -> list[list[str]]:
    """The keys that spell each column. Keys that match loosely are one column, unless a row has two of them."""
    alike: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for row in objects() for key in row):
        alike.setdefault(loose(key), []).append(key)
    found = []
    for keys in alike.values():
        distinct = len(keys) > 1 and any(len(row.keys() & keys) > 1 for row in objects())
        found += [[key] for key in keys] if distinct else [keys]
    return found


def _values(rows: Collection[dict[str, object]], keys: list[str]) -> list[object]:
    """One column's value in each row, under whichever of its keys the row has."""
    values = [row.get(keys[0]) for row in rows]
    for key in keys[1:]:
        values = [row.get(key, value) for row, value in zip(rows, values, strict=True)]
    return values


def _lines(text: TextIO, name: str) -> Iterator[Row]:
    text.seek(0)
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
        if len(line) == MAX_LINE:
            raise InputError(f"{name} has a line of over 16 MB. The limit is 1 MB in a cell.")
        try:
            yield number, _row(number, _parsed(line)) if line.strip() else None
        except (ValueError, RecursionError) as error:
            yield (
                number,
                BadRow(number, f"it is not valid JSON ({error})", "Write one object on each line.", line.strip()),
            )


def _one_value(text: TextIO, name: str) -> Iterator[Row]:
    try:
        rows = _parsed(text.read())
    except UnicodeDecodeError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid JSON ({error}).\nWrite one array of objects, or an object on each line."
        ) from None
    return ((number, _row(number, row)) for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1))


def _parsed(text: str) -> object:
    value = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_unique)
    if "\\u" in text:  # an escape can stand for half a character, which fails here
        json.dumps(value, ensure_ascii=False).encode()
    return value


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise ValueError(f"the key {quoted(Counter(key for key, _ in pairs).most_common(1)[0][0])} is given twice")
    return row


def _row(number: int, value: object) -> dict[str, object] | BadRow:
    if isinstance(value, dict):
        return value
    return BadRow(number, "it is not an object", "Write each borrower as one.", json.dumps(value))
