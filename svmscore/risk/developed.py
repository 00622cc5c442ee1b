"""What development found, as a later book is held to it."""

from dataclasses import dataclass
from typing import NamedTuple

from svmscore.core.arrays import Floats


class Yardstick(NamedTuple):
    auc: float
    low: float  # the low end of its 95% interval


@dataclass(frozen=True)
class Developed:
    """The PDs, and how much data they rest on, in independent borrowers."""

    rows: float
    defaults: float
    group_rows: Floats
    group_pd: Floats
    group_pd_high: Floats  # the top of each PD's own interval
