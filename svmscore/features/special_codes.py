"""Finding special codes: numbers such as -9 or 999 that a bureau writes for no record, and that are no amounts."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from svmscore.config.schema import Data
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.core.threads import on_threads
from svmscore.features.ranks import FEW_VALUES
from svmscore.formulas.tree import Node
from svmscore.reading.columns.cells import code_number, code_text, recoding, special_codes
from svmscore.reading.columns.values import Columns
from svmscore.reading.files.names import find_column, for_column

FEWEST_ROWS = 5
MOST_CODES = 5
FAR = 3  # times the next largest value
APART = 5  # times the mean gap between the highest values
NEIGHBOURS = 10
HEAD = 5000  # rows; enough to show that a column has many values


def likely_codes(values: Floats) -> list[float]:
    """The values that look like special codes.

    They are a few negative whole numbers, apart from values that start at 0; or nines, beyond either end of the rest.
    """
    below = [-code for code in _nines(-values)]
    return sorted({*_negative_codes(values), *below, *_nines(values)})


def _negative_codes(values: Floats) -> list[float]:
    negative = values[values < 0]
    if len(negative) < FEWEST_ROWS or len(np.unique(negative[:HEAD])) > MOST_CODES:
        return []
    codes = np.unique(negative).tolist()
    are_repeated = len(codes) <= MOST_CODES and len(negative) >= 2 * len(codes)
    if not are_repeated or not all(code.is_integer() and (code > -100 or _is_nines(-code)) for code in codes):
        return []
    others = len(np.unique(values[values >= 0][:HEAD]))
    # -2, -1, 0, 1 and so on is one scale, unless the rest are amounts.
    is_one_scale = codes[-1] == -1 and (others <= FEW_VALUES or -3 in codes and -2 in codes)
    return [] if others < 2 or is_one_scale else codes


def _nines(values: Floats) -> list[float]:
    """The highest values, if they are nines such as 999 and stand well clear of the rest."""
    codes: list[float] = []
    top = float(np.fmax.reduce(values))
    while len(codes) < MOST_CODES and top >= 96 and _is_nines(top):
        codes.insert(0, top)
        rest = values[values < top]
        top = float(rest.max(initial=-np.inf))
        is_far = len(rest) and rest.min() < top < codes[0] / FAR
        if is_far or (any(map(_is_all_nines, codes)) and _stands_apart(codes[0], rest)):
            return codes if np.count_nonzero(values >= codes[0]) >= FEWEST_ROWS else []
    return []


def _stands_apart(code: float, rest: Floats) -> bool:
    """Whether the gap up to a code is far wider than those among the highest values. A cap's or a price's is not."""
    highest = np.unique(rest)[-NEIGHBOURS:]
    return len(highest) > 1 and code - highest[-1] > APART * np.diff(highest).mean()


def _is_nines(value: float) -> bool:
    """Whether a number is all nines but perhaps for its last digit, such as 98 or 9997."""
    return _is_all_nines(value) or bool(re.fullmatch(r"9+\d", f"{value:.15g}"))


def _is_all_nines(value: float) -> bool:
    return bool(re.fullmatch(r"99+(\.9+)?", f"{value:.15g}"))


def found_codes(columns: Columns, rows: Indices | slice, data: Data) -> dict[str, list[str]]:
    """The likely special codes in these rows that the settings do not declare, by column.

    A column with its own entry in `data.special`, even an empty one, has been answered for and is passed over.
    """
    answered = list(data.special) if isinstance(data.special, dict) else []
    names = [
        name for name, values in columns.items() if isinstance(values, np.ndarray) and not find_column(name, answered)
    ]

    def codes_of(name: str) -> list[str]:
        values = np.asarray(columns[name])[rows]
        known = [*special_codes(data, name), *recoding(data, name).values()]
        return list(map(code_text, likely_codes(np.where(np.isin(values, known), np.nan, values) if known else values)))

    return {name: codes for name, codes in zip(names, on_threads(codes_of, names), strict=True) if codes}


def unmentioned_codes(columns: Columns, trees: Iterable[Node], data: Data) -> dict[str, list[str]]:
    """The likely special codes in the columns that some conditions read, less those that the conditions spell out.

    One that they spell out, as dpd = 999 does, is meant.
    """
    nodes = (node for tree in trees for node in tree.walk() if node.op in ("number", "in"))
    spelt_out = {abs(number) for node in nodes for number in node.numbers}
    found = {
        name: [code for code in codes if abs(code_number(code)) not in spelt_out]
        for name, codes in found_codes(columns, slice(None), data).items()
    }
    return {name: codes for name, codes in found.items() if codes}


def with_codes(data: Data, found: Mapping[str, list[str]], columns: Iterable[str]) -> list[str] | dict[str, list[str]]:
    """`data.special`, with these codes too. `columns` are those that one list for all would reach."""
    if not found:
        return data.special
    declared = (
        data.special if isinstance(data.special, dict) else dict.fromkeys(columns if data.special else (), data.special)
    )
    return declared | {name: [*for_column(data.special, name), *codes] for name, codes in found.items()}


def found_codes_notes(found: Mapping[str, list[str]], treatment: str | None) -> list[Notice]:
    """A notice for each column in which special codes were found.

    `treatment` says what is done with the codes; None if they were left as amounts.
    """
    notices = []
    for name, codes in found.items():
        values = ", ".join(codes)
        if treatment:
            finding = f"column {quoted(name)} has {values} as special codes, which {treatment}."
            remedy = "If they are amounts:"
        else:
            finding = f"column {quoted(name)} has {values} as amounts, though they look like special codes."
            remedy = "If they are codes:"
        mend = {"data.special": {name: [] if treatment else codes}}
        notices.append(Notice("possible-special", finding, name, remedy, mend))
    return notices
