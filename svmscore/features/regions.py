"""The stretches of a number's range in which a broken feed shows, and the share of training that each held."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.features.ranks import Ranks

TAILS = 0, 0.001, 0.005, 0.01, 0.02  # of the rows; the first is past the extreme
SEVERAL_FOLD = 3
UNTYPICAL = 0.2  # of the sizes, at each end
FEWEST_SIZES = 5  # listed values other than 0, to know what size is typical
ROUGHNESS = 0.04  # the share that may hide anywhere inside the range, if training's ranks were only estimated


@dataclass(frozen=True)
class Region:
    """A stretch of a number's range: the values strictly between `low` and `high`.

    One about size takes no notice of the sign, and leaves out 0.
    """

    kind: Literal["rare", "untypical"]  # a tenth of a file is too much in the one, and a half in the other
    low: float
    high: float
    words: str
    is_about_size: bool = False


@dataclass(frozen=True)
class Regions:
    """A number's regions, with the share of training's stated values in each."""

    regions: list[Region]
    usual: Floats
    sample: Floats  # rising; interpolated from the ranks, so it may hold values that training never had
    doubt: float  # by how much a share inside training's range may be too low

    @classmethod
    def of(cls, ranks: Ranks) -> "Regions":
        regions = [*_untypical(ranks), *_rare(ranks)]
        doubt = ROUGHNESS if ranks.is_rough else 0.0
        is_inside = [region.low < ranks.values[-1] and region.high > ranks.values[0] for region in regions]
        usual = counts_in(regions, ranks.sample) / len(ranks.sample) + doubt * np.array(is_inside)
        return cls(regions, usual, ranks.sample, doubt)

    def share_at(self, value: float) -> float:
        """The share of training's stated values that may have been exactly this one."""
        return float(np.mean(self.sample == value)) + self.doubt

    @property
    def largest_heap(self) -> float:
        """The share of training at its commonest value other than 0."""
        counts = np.unique(self.sample[self.sample != 0], return_counts=True)[1]
        return float(counts.max(initial=0)) / len(self.sample)


def counts_in(regions: list[Region], rising: Floats) -> Indices:
    """How many of some sorted values are in each region."""
    lows = np.array([region.low for region in regions])
    highs = np.array([region.high for region in regions])
    counts = np.searchsorted(rising, highs) - np.searchsorted(rising, lows, side="right")
    mirrored = np.searchsorted(rising, -lows) - np.searchsorted(rising, -highs, side="right")
    return counts.clip(0) + mirrored.clip(0) * [region.is_about_size for region in regions]


def _untypical(ranks: Ranks) -> list[Region]:
    """The regions that are untypical of training: the other sign, and sizes far from the usual.

    Such a size differs several-fold from the median, and is beyond most of training's.
    """
    sizes = _sizes(ranks)
    if not len(sizes):
        return []
    regions = [Region("untypical", -np.inf, 0, "negative"), Region("untypical", 0, np.inf, "positive")]
    if not ranks.only_these and np.count_nonzero(ranks.values) < FEWEST_SIZES:
        return regions
    small, median, large = np.quantile(sizes, [UNTYPICAL, 0.5, 1 - UNTYPICAL])
    if ranks.only_these:  # a count or a term in another unit would leave its few values altogether
        small, large = sizes[0], np.abs(ranks.values).max()
    small = min(small, median / SEVERAL_FOLD)
    large = max(large, median * SEVERAL_FOLD)
    return [
        Region("untypical", 0, small, f"several times smaller than in training (under {small:,.6g})", True),
        Region("untypical", large, np.inf, f"several times larger than in training (over {large:,.6g})", True),
        *regions,
    ]


def _rare(ranks: Ranks) -> list[Region]:
    """The regions that may be rare in training: each sign, each tail, and the sizes nearest 0.

    A tail is moved out by half its distance from the median.
    """
    regions = [Region("rare", -np.inf, 0, "negative"), Region("rare", 0, np.inf, "positive")]
    median = float(ranks.quantile(0.5))
    sizes = _sizes(ranks)
    for tail in TAILS:
        low, high = median + 1.5 * (ranks.quantile(np.array([tail, 1 - tail])) - median)
        regions.append(Region("rare", high, np.inf, f"over {high:,.6g}"))
        regions.append(Region("rare", -np.inf, low, f"under {low:,.6g}"))
        if len(sizes):
            small, typical = np.quantile(sizes, [tail, 0.5])
            small *= np.sqrt(small / typical)
            regions.append(Region("rare", 0, small, f"nearer to 0 than {small:,.3g}", True))
    return regions


def _sizes(ranks: Ranks) -> Floats:
    """The absolute values of training's sample, rising. Zeros are left out, as 0 is 0 in any unit."""
    return np.sort(np.abs(ranks.sample[ranks.sample != 0]))
