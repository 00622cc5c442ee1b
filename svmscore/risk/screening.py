"""How much one column says about the outcome, and whether that is too much to believe."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.files.names import words_of
from svmscore.risk.discrimination import Ranking
from svmscore.risk.stability import psi

TOO_GOOD = 0.97
DOMINANT_IV, DOMINANT_RATIO = 1.5, 3  # alone, and over the next column's; a good bureau score has an IV near 1
DOMINANT_LEAD = 1.5  # over the next column's; a strong sound column would otherwise hide a leak from the ratio
NEARLY_ALL = 0.95  # default rate of a bin,
TELLING_SHARE, TELLING_ROWS = 0.1, 30  # that holds this share of the defaults, and this many
WEAK_IV = 0.02
STRONG_AUC = 0.8  # a column that passes it alone should not also beat all the weaker ones together
CLEAR_LEAD = 0.02
JOINT_ROWS = 20_000

Counts = Mapping[str, tuple[Floats, Floats]]  # for each column, its rows and its defaults by bin
BinsOf = Callable[[str, Indices], Indices]  # the bins of some rows in a column
_AFTER_THE_LOAN = re.compile(
    r"recover|charged? ?off|(write|written) ?off|settlement|\bout(standing)? (prncp|principal)"
    r"|\b(last|next|total) (pymnt|payments?|pmt|rec|received|repaid|paid)\b"
)


def information_value(rows: Floats, defaults: Floats) -> float:
    """From counts by bin. It is the stability index between the defaulters and the rest."""
    return psi(defaults, np.maximum(rows - defaults, 0))


def suspected_leaks(counts: Counts, bins_of: BinsOf, outcomes: Floats) -> dict[str, str]:
    """The columns that may be filled in after the loan is made, and why. One leak does not hide another."""
    values = {name: information_value(*each) for name, each in counts.items()}
    found = {}
    for name, (rows, defaults) in counts.items():
        telling = defaults[(defaults >= NEARLY_ALL * rows) & (defaults >= TELLING_ROWS / 3)].sum()
        if telling >= max(TELLING_SHARE * defaults.sum(), TELLING_ROWS) and defaults.sum() < rows.sum() / 3:
            found[name] = "some of its values occur almost only with a default"
        elif values[name] > WEAK_IV and _AFTER_THE_LOAN.search(" ".join(words_of(name))):
            found[name] = "it is named like a later payment or recovery"
    found |= _dominant(values, 1)
    rest = {name: value for name, value in values.items() if name not in found}
    found |= _dominant(rest, max(1, len(rest) // 4))
    return found | _outranking({name: counts[name] for name in counts if name not in found}, bins_of, outcomes)


def _dominant(values: dict[str, float], most: int) -> dict[str, str]:
    """The columns above a wide gap in information value."""
    names = sorted(values, key=lambda name: -values[name])
    for count in range(min(most, len(names) - 2), 0, -1):
        least = values[names[count - 1]]
        below = values[names[count]]
        if least > min(max(DOMINANT_IV, DOMINANT_RATIO * below), below + DOMINANT_LEAD):
            others = "no other column's" if most == 1 else "no unsuspected column's"
            return {name: f"its IV is {values[name]:.1f}, and {others} is over {below:.1f}" for name in names[:count]}
    return {}


def _outranking(counts: Counts, bins_of: BinsOf, outcomes: Floats) -> dict[str, str]:
    """The strong columns that rank better alone than a sum of all the weaker ones' evidence does."""
    evidence = {}
    alone = {}
    for name, (rows, defaults) in counts.items():
        evidence[name] = np.log((defaults + 0.5) / (np.maximum(rows - defaults, 0) + 0.5))
        order = np.argsort(evidence[name])
        alone[name] = Ranking(defaults[order], (rows - defaults)[order]).auc
    strong = [name for name in counts if alone[name] > STRONG_AUC]
    if not strong or len(counts) - len(strong) < 2:
        return {}
    sample = np.arange(len(outcomes))[:: 1 + len(outcomes) // JOINT_ROWS]
    seen = outcomes[sample]
    terms = np.array([evidence[name][bins_of(name, sample)] for name in counts if name not in strong])
    terms -= terms.mean(axis=1, keepdims=True)
    ranking = Ranking.of(np.linalg.lstsq(terms @ terms.T, terms @ seen)[0] @ terms, seen, np.ones(len(seen)))
    together = ranking.auc if ranking.has_both_classes else 1.0
    return {
        name: f"alone it has an AUC of {alone[name]:.2f}, and the weaker columns together only {together:.2f}"
        for name in strong
        if alone[name] > together + CLEAR_LEAD
    }
