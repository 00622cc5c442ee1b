"""Numbers that look like a bureau's codes for "no record" or "not known", rather than amounts."""

import re

import numpy as np

from svmscore.features.ranks import FEW_VALUES
from svmscore.features.tallies import NumberTally

FEWEST_ROWS = 5
MOST_NEGATIVE_CODES = 5
FAR = 3  # times the next largest value


def likely_codes(tally: NumberTally) -> list[float]:
    """A few negative whole numbers, apart from values that start at 0; or a run of nines, far beyond the rest."""
    values = tally.values
    codes: list[float] = []
    negative = values[values < 0]
    few_and_whole = 0 < len(negative) <= MOST_NEGATIVE_CODES and not (negative % 1).any()
    # -2, -1, 0, 1 and so on is one scale, unless the rest are amounts.
    if few_and_whole and len(values) > len(negative) + 1 and (negative[-1] < -1 or len(values) > FEW_VALUES):
        is_common = tally.rows[: len(negative)].sum() >= FEWEST_ROWS
        codes += negative.tolist() if is_common else []
    nines = [each for each in values[-MOST_NEGATIVE_CODES:] if each >= 96 and _is_nines(each)]
    rest = values[values < min(nines, default=-np.inf)]
    if len(rest) > 1 and min(nines) > FAR * rest[-1] and tally.rows[len(rest) :].sum() >= FEWEST_ROWS:
        codes += nines
    return codes


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"9+\d", f"{value:.15g}"))
