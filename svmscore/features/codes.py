"""Numbers that are a bureau's codes for "no record" or "not known", rather than amounts."""

import re

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.features.ranks import FEW_VALUES

FEWEST_ROWS = 5
MOST_CODES = 5
FAR = 3  # times the next largest value
APART = 5  # times the mean gap between the highest values
NEIGHBOURS = 10
HEAD = 5000  # rows; enough to show that a column has many values


def likely_codes(values: Floats) -> list[float]:
    """A few negative whole numbers, apart from values that start at 0; or nines, beyond either end of the rest."""
    below = [-code for code in _nines(-values)]
    return sorted({*_negative_codes(values), *below, *_nines(values)})


def _negative_codes(values: Floats) -> list[float]:
    negative = values[values < 0]
    if len(negative) < FEWEST_ROWS or len(np.unique(negative[:HEAD])) > MOST_CODES:
        return []
    codes = np.unique(negative).tolist()
    are_repeated = len(codes) <= MOST_CODES and len(negative) >= 2 * len(codes)
    if not are_repeated or not all(each.is_integer() and (each > -100 or _is_nines(-each)) for each in codes):
        return []
    others = len(np.unique(values[values >= 0][:HEAD]))
    # -2, -1, 0, 1 and so on is one scale, unless the rest are amounts.
    is_one_scale = codes[-1] == -1 and (others <= FEW_VALUES or -3 in codes and -2 in codes)
    return [] if others < 2 or is_one_scale else codes


def _nines(values: Floats) -> list[float]:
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
    """Whether the gap up to it is far wider than those among the highest values. A cap's or a price's is not."""
    highest = np.unique(rest)[-NEIGHBOURS:]
    return len(highest) > 1 and code - highest[-1] > APART * np.diff(highest).mean()


def _is_nines(value: float) -> bool:
    """Such as 98 or 9997."""
    return _is_all_nines(value) or bool(re.fullmatch(r"9+\d", f"{value:.15g}"))


def _is_all_nines(value: float) -> bool:
    return bool(re.fullmatch(r"99+(\.9+)?", f"{value:.15g}"))
