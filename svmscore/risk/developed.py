"""The figures from a model's development that a later book is compared with."""

from dataclasses import dataclass
from typing import NamedTuple

from svmscore.core.arrays import Floats


class ReferenceAuc(NamedTuple):
    """An AUC that a later book's AUC is compared with."""

    auc: float
    low: float  # the low end of its 95% interval


@dataclass(frozen=True)
class DevelopmentFigures:
    """The groups' PDs at development, and how much data they rest on, in independent borrowers."""

    rows: float
    defaults: float
    group_rows: Floats
    group_pd: Floats
    group_pd_high: Floats  # the top of each PD's own interval
