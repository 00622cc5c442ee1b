"""When in the outcome window defaults come. A model keeps this for its early warning."""

import numpy as np

from svmscore.core.arrays import Indices
from svmscore.core.records import Record

TOO_FEW_DEFAULTS = 0.5  # of the expected defaults; with under this share, the loans may be too young


class Timing(Record):
    """The share of a window's defaults that is due by each age."""

    shares: list[float]  # of the window's defaults that have come by each age, from 0
    defaults: float | None  # the loans behind these shares; None where they are only an upper bound

    @classmethod
    def of(cls, default_ages: Indices, window: int, loans: int) -> "Timing":
        """The timing of defaults that came at these ages. `loans` is how many different loans they are of."""
        by_age = np.bincount(default_ages, minlength=window + 1)
        return cls(shares=(np.cumsum(by_age) / by_age.sum()).tolist(), defaults=loans)

    @classmethod
    def all_due(cls, window: int) -> "Timing":
        """The timing if every default came at once. That can only understate the trouble."""
        return cls(shares=[1.0] * (window + 1), defaults=None)
