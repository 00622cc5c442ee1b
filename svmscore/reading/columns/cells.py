"""Cells as text and as categories, and the markers that mean "missing"."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from string import ascii_lowercase
from typing import Protocol

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Data
from svmscore.core.errors import InputError
from svmscore.reading.columns.spelling import level_key, level_name
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.batch import USUAL_MISSING
from svmscore.reading.files.mixed import as_text, numeric_codes
from svmscore.reading.files.names import for_column, named, words_of

# SAS and Stata have missing values that are letters. As a special code, each stands for a number that no file holds.
LETTER_CODES = {f".{letter}": -1e100 * place for place, letter in enumerate(ascii_lowercase + "_", 1)}


class MarkerSettings(Protocol):
    """The settings that say which cells are missing, special, or words that stand for numbers."""

    @property
    def missing(self) -> Sequence[str] | Mapping[str, Sequence[str]]: ...

    @property
    def not_missing(self) -> Sequence[str] | Mapping[str, Sequence[str]]: ...

    @property
    def special(self) -> Sequence[str] | Mapping[str, Sequence[str]]: ...

    @property
    def recode(self) -> Mapping[str, Mapping[str, float]]: ...


def missing_markers(reading: MarkerSettings, column: str) -> frozenset[str]:
    """The texts that mean "missing" in a column: the usual ones, less `not_missing`, and with `missing`."""
    added = set(map(level_name, for_column(reading.missing, column)))
    removed = set(map(level_name, for_column(reading.not_missing, column)))
    return (USUAL_MISSING - removed) | added | {""}


def matching_level(name: str, levels: Collection[str]) -> str | None:
    """The level that a name stands for: the same spelling if it is there, or else any other. None if there is none."""
    return name if name in levels else next((level for level in levels if level_key(level) == level_key(name)), None)


def misspelling_of(name: str, levels: Iterable[str]) -> str | None:
    """The level that is one slip of the finger from `name`, if any. Grade G is no slip for A, nor 36 months for 60."""

    def marks(text: str) -> list[str]:
        return [word for word in words_of(text) if word.isdigit() or len(word) < 3]

    letters = "".join(words_of(name))
    for level in levels:
        level_letters = "".join(words_of(level))
        if abs(len(level_letters) - len(letters)) > 1 or len(level_letters) < 4 or marks(level) != marks(name):
            continue
        shared = sum(
            block.size for block in SequenceMatcher(None, letters[:100], level_letters[:100]).get_matching_blocks()
        )
        if max(len(letters), len(level_letters)) - shared <= 1:
            return level
    return None


def as_levels(
    cells: pa.Array, markers: frozenset[str], known: Collection[str] = (), labels: Mapping[str, str] | None = None
) -> Levels:
    """Cells as categories, with the spellings of one level merged, and the `markers` as the missing level.

    A `known` level keeps the spelling that a model has for it, and a code takes its label's.
    """
    encoded = as_text(cells).dictionary_encode()
    names = [level_name(cell) for cell in encoded.dictionary.to_pylist()]
    if labels:
        names = [name if name in known else labels.get(name, name) for name in names]
    keys = list(map(level_key, names))
    spelling: dict[str, str] = {}
    for name, key in zip(names, keys, strict=True):
        composed = key if name.isascii() else unicodedata.normalize("NFC", name)
        spelling[key] = min(composed, spelling.get(key, composed))
    if names:
        spelling |= {level_key(known_level): known_level for known_level in sorted(known, reverse=True)}
    spelling |= dict.fromkeys(map(level_key, markers), MISSING_LEVEL)
    codes: dict[str, int] = {}
    levels = (
        name if name in known and name not in markers else spelling[key] for name, key in zip(names, keys, strict=True)
    )
    merged = [codes.setdefault(level, len(codes)) for level in levels]
    return Levels(np.array(merged, np.int32)[encoded.indices.to_numpy()], list(codes))


def recoding(reading: MarkerSettings, column: str) -> dict[str, float]:
    """The number that each word stands for in a column: those of `data.recode`, and special letters such as .a."""
    special = map(level_name, for_column(reading.special, column))
    letters = {code: LETTER_CODES[code] for code in special if code in LETTER_CODES}
    return letters | {level_name(word): number for word, number in (named(column, reading.recode) or {}).items()}


def code_number(text: str) -> float:
    """The number for a special code as it was typed. NaN if it is neither a number nor a letter such as .a."""
    return LETTER_CODES.get(level_name(text), next(iter(numeric_codes([text])), np.nan))


def code_text(code: float) -> str:
    """A special code as a user would type it: the reverse of `code_number`."""
    return next((letter for letter, number in LETTER_CODES.items() if number == code), f"{code:.15g}")


def special_codes(data: Data, column: str) -> list[float]:
    """A column's codes from `data.special`, as numbers in rising order.

    One list for all columns applies only to the file's own: a derived -9 is just a number.
    """
    if isinstance(data.special, list) and column in data.derive:
        return []
    codes = sorted(set(map(code_number, for_column(data.special, column))))
    if not np.isfinite(codes).all():
        raise InputError(
            "data.special takes numbers only, or letters such as .a for SAS and Stata.\n"
            "List words that mean missing in data.missing."
        )
    return codes
