"""How a population's spread over bins has moved."""

import numpy as np

from svmscore.core.arrays import Floats


def psi(now: Floats, then: Floats) -> float:
    """The population stability index of two sets of counts."""
    return float(psi_parts(now, then).sum())


def psi_parts(now: Floats, then: Floats) -> Floats:
    """By bin."""
    now_share, then_share = shares(now, then)
    return (now_share - then_share) * np.log(now_share / then_share)


def shares(now: Floats, then: Floats) -> tuple[Floats, Floats]:
    """An empty bin counts as half a row, but never as more than the other side's share of that bin."""
    now_share = now / now.sum()
    then_share = then / then.sum()
    now_share = np.where(now_share > 0, now_share, np.minimum(0.5 / now.sum(), then_share))
    then_share = np.where(then_share > 0, then_share, np.minimum(0.5 / then.sum(), now_share))
    used = now + then > 0
    return np.where(used, now_share, 1.0), np.where(used, then_share, 1.0)
