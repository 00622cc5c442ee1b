"""Limits and prices, as the columns of scored rows. A decline gets none."""

from collections.abc import Sequence

import numpy as np

from svmscore.core.arrays import Floats, Mask
from svmscore.core.notices import is_among
from svmscore.formulas import expressions as ex
from svmscore.formulas.tree import Formula, Node


def never_negative(offers: Sequence[Formula], allow: Sequence[str]) -> list[Formula]:
    """With a negative amount made blank, so that it refers. `allow` may accept one, such as a discount."""
    guarded = []
    for offer in offers:
        if not offer.levels and not is_among("negative-offer", offer.name, allow):
            offer = offer.replaced(tree=Node(op="unless_negative", args=[offer.tree]))
        guarded.append(offer)
    return guarded


def as_written(offer: Formula) -> Formula:
    """The reverse of `never_negative`."""
    return offer.replaced(tree=offer.tree.args[0]) if offer.tree.op == "unless_negative" else offer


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
