"""How a population's spread over bins has moved, and how concentrated it is."""

import numpy as np

from svmscore.arrays import Floats


def psi(now: Floats, then: Floats) -> float:
    """The population stability index of two sets of counts."""
    return float(psi_parts(now, then).sum())


def psi_parts(now: Floats, then: Floats) -> Floats:
    """By bin."""
    now_share, then_share = _shares(now, then)
    return (now_share - then_share) * np.log(now_share / then_share)


def weights_of_evidence(rows: Floats, defaults: Floats) -> Floats:
    """By bin: the log of its share of the non-defaulters over its share of the defaulters. Higher is safer."""
    good_share, bad_share = _shares(np.maximum(rows - defaults, 0), defaults)
    return np.log(good_share / bad_share)


def _shares(now: Floats, then: Floats) -> tuple[Floats, Floats]:
    """An empty bin counts as half a row, but never as more than the other side's share of that bin."""
    now_share = now / now.sum()
    then_share = then / then.sum()
    now_share = np.where(now_share > 0, now_share, np.minimum(0.5 / now.sum(), then_share))
    then_share = np.where(then_share > 0, then_share, np.minimum(0.5 / then.sum(), now_share))
    used = now + then > 0
    return np.where(used, now_share, 1.0), np.where(used, then_share, 1.0)


def concentration(counts: Floats) -> tuple[float, float, float]:
    """The largest share, the shares' coefficient of variation, and the Herfindahl index (0 even, 1 all in one)."""
    shares = counts / counts.sum()
    groups = len(counts)
    variation = np.sqrt(groups * ((shares - 1 / groups) ** 2).sum())
    index = 1 + np.log((variation**2 + 1) / groups) / np.log(groups) if groups > 1 else 1.0
    return float(shares.max()), float(variation), float(index)
