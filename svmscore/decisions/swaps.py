"""Whom each side would approve that the other would not, and what is known of them."""

from dataclasses import asdict, dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.risk.observed import Observed
from svmscore.risk.table import as_count


@dataclass(frozen=True)
class Tally:
    rows: float
    known: float
    defaults: float | None
    exposure: float


@dataclass(frozen=True)
class SwapSet(Tally):
    """What each side expects is over all its rows, with an outcome or not."""

    mean_pd: float | None
    against_mean_pd: float | None


def swap_sets(
    rows: Observed, cells: Indices, amounts: Floats | float, pds: Floats, against_pds: Floats | None
) -> dict[str, SwapSet]:
    def mean(values: Floats | None, chosen: Mask) -> float | None:
        return rows[chosen].mean(values[chosen]) if values is not None and chosen.any() else None

    tallies = tallies_of(rows, cells, 4, amounts)
    return {
        name: SwapSet(
            **asdict(tallies[cell]), mean_pd=mean(pds, cells == cell), against_mean_pd=mean(against_pds, cells == cell)
        )
        for name, cell in {"both": 3, "in": 2, "out": 1, "neither": 0}.items()
    }


def tallies_of(rows: Observed, cells: Indices, count: int, amounts: Floats | float) -> list[Tally]:
    known = ~np.isnan(rows.outcomes)
    sums = (np.bincount(cells, rows.weights * each, count) for each in (1.0, known, rows.outcomes == 1, amounts))
    return [
        Tally(as_count(total), as_count(with_outcome), as_count(defaults) if known.any() else None, float(exposure))
        for total, with_outcome, defaults, exposure in zip(*sums, strict=True)
    ]
