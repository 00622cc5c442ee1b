"""Finding a column by the name a user typed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from svmscore.core.errors import InputError, listed, quoted, suggestion

Value = TypeVar("Value")
OTHER_COLUMNS = "\0"  # as a key, it stands for every column that has no entry; no file has such a name


def loose(name: str) -> str:
    """A name without the differences that a spreadsheet or a retyping brings."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).strip().casefold())


@lru_cache(maxsize=32)
def _by_loose_name(names: tuple[str, ...]) -> dict[str, list[str]]:
    """The names, grouped by their loose form.

    It is cached, as a wide file's thousands of columns are each looked up among thousands of names.
    """
    index: dict[str, list[str]] = {}
    for name in names:
        index.setdefault(loose(name), []).append(name)
    return index


def _named_like(name: str, names: Iterable[str]) -> list[str]:
    index = _by_loose_name(tuple(names))
    return index.get(loose(name), []) if index else []


def find_column(name: str, names: Sequence[str]) -> str | None:
    """The name as `names` spell it: an exact match, or else the only loose one. None if there is no such match."""
    if name in names:
        return name
    alike = _named_like(name, names)
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, names: Sequence[str], file: str, asked_by: str) -> str:
    """The file's own spelling of a column's name. If it is absent, the error says that `asked_by` needs it."""
    found = find_column(name, names)
    if found is None:
        remedy = suggestion(name, names, "Its columns are")
        raise InputError(f"{file} has no column {quoted(name)}, which {asked_by} needs.\n{remedy}")
    return found


def require_columns(wanted: Sequence[str], names: Sequence[str], file: str, asked_by: str) -> dict[str, str]:
    """The file's own spelling of each wanted column, by name. If several are absent, one error lists them all."""
    absent = [name for name in wanted if find_column(name, names) is None]
    if len(absent) > 1:
        raise InputError(
            f"{file} has no column {quoted(absent[0])}, nor {listed(absent[1:], 20)}, which {asked_by} needs.\n"
            f"{suggestion(absent[0], names, 'Its columns are')}"
        )
    return {name: require_column(name, names, file, asked_by) for name in wanted}


def named(name: str, by_column: Mapping[str, Value]) -> Value | None:
    """What a setting that is keyed by column gives for this one, matched as in `find_column`. None if nothing."""
    found = find_column(name, list(by_column))
    return None if found is None else by_column[found]


def for_column(values: Sequence[str] | Mapping[str, Sequence[str]], column: str) -> list[str]:
    """This column's list, from a setting that is either one list for all columns or a list for each."""
    if isinstance(values, Mapping):
        names = _named_like(column, values) or [OTHER_COLUMNS]
        return [value for name in names for value in values.get(name, ())]
    return list(values)


def natural_key(text: str) -> list[str | int]:
    """A sort key that compares runs of digits as numbers, so that G2 sorts before G10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d{1,18})", text))]


def words_of(name: str) -> list[str]:
    """The words and numbers in a name, in lower case: `loanID_2` is loan, id, 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
