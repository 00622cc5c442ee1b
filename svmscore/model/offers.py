"""Limits and prices, as the columns of scored rows. A decline gets none."""

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats, Mask
from svmscore.formulas.tree import Formula


def offer_column(offer: Formula, values: Floats, is_declined: Mask) -> np.ndarray:
    values = np.where(is_declined, np.nan, values) + 0.0
    if offer.levels:
        return np.array(["", *offer.levels], object)[np.nan_to_num(values).astype(int)]
    return values


def describe_offer(offer: Formula, value: ex.Ref, declined: ex.Ref) -> ex.Expression:
    if not offer.levels:
        return ex.Case([(ex.holds(declined), ex.BLANK)], value)
    named_levels = [(ex.Among(value, [place]), level) for place, level in enumerate(offer.levels, 1)]
    return ex.Case([(ex.holds(declined), ""), (ex.IsBlank(value), ""), *named_levels], "")
