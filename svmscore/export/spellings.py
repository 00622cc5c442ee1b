"""The spellings of a level that SQL and PMML list, as they can't normalise text themselves."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from svmscore.formulas import expressions as ex

Meaning = TypeVar("Meaning")

SPACES = " \u00a0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
CONTROL_SPACES = "\t\n\r"


def meanings(source: ex.Input) -> dict[str, float | None]:
    """What each level stands for: a slot, a recoded number, or a blank."""
    values = source.slot_values or itertools.count(1)
    slots = {level: value for levels, value in zip(source.slots or (), values, strict=False) for level in levels}
    blanks = dict.fromkeys(sorted(source.markers))
    return {**blanks, **source.recode} if source.slots is None else {**slots, **blanks}


def has_line_ends(source: ex.Input) -> bool:
    """Whether any of the input's levels has a line break in it."""
    return any("\n" in level for level in spelt(meanings(source)))


def spelt(levels: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """Each spelling that a level may have in a cell, with the level's meaning.

    The cell is taken to be trimmed and in lower case, with σ for each sigma and LF for each line end. Where two levels
    share a spelling, it goes to the one that is written that way.
    """
    found = {re.sub("\r\n?", "\n", level.replace("ς", "σ")): meaning for level, meaning in levels.items()}
    for level, meaning in list(found.items()):
        for form in ("NFC", "NFD"):
            found.setdefault(unicodedata.normalize(form, level), meaning)
        if long_code := re.fullmatch(r"(-?[1-9])(\d{7,})", level):  # Java writes such a double with an exponent
            first, rest = long_code.groups()
            found.setdefault(f"{first}.{rest.rstrip('0') or 0}e{len(rest)}", meaning)
    return found


def spelt_as_numbers(levels: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """The spellings of the levels that are numbers, with their meanings.

    The cell is taken to have lost the zeros that end its decimals, so that a code matches at any scale.
    """
    found: dict[str, Meaning] = {}
    for level, meaning in levels.items():
        for spelling in _number_spellings(level):
            found.setdefault(spelling, meaning)
    return found


def grouped(spellings: Mapping[str, Meaning]) -> Iterable[tuple[Meaning, list[str]]]:
    """Each meaning, with all the spellings that have it."""
    found: dict[Meaning, list[str]] = {}
    for spelling, meaning in spellings.items():
        found.setdefault(meaning, []).append(spelling)
    return found.items()


def _number_spellings(level: str) -> Iterator[str]:
    if re.fullmatch(r"-?\d+", level):
        yield from (level, f"{level},0", f"{level},00")
        if level.isdigit():
            yield f"+{level}"
        if level == "0":
            yield ""
    elif re.fullmatch(r"-?\d*\.\d+", level):
        bare = level.rstrip("0").rstrip(".")
        yield from (bare, re.sub(r"^(-?)0\.", r"\1.", bare))
