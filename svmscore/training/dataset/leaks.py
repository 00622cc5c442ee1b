"""Leaks: columns that say too much about the outcome to have been known when the loan was decided.

A suspicion stops `train`, so each test needs enough defaults, and allows for the number of columns that it is tried on.
A formula can hide a leak, so its sources are screened too.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.errors import listed, quoted, set_option
from svmscore.core.notices import Degree, Notice
from svmscore.core.threads import on_threads
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import Bins
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import LevelTally, NumberTally, Tallies
from svmscore.formulas.tree import Formula, sources_of
from svmscore.reading.columns.values import Column, Levels, SortedColumns
from svmscore.reading.files.names import find_column, words_of
from svmscore.risk.observed import odd_mean_weight
from svmscore.risk.ranking import Ranking
from svmscore.training.dataset.sample import Sample

TOO_GOOD = 0.97  # an AUC
BEST_SOUND_AUC = 0.9  # of one column; accounting ratios come near it
BEST_SOUND_IV = 3.3  # that of a normal column with that AUC
CHANCE = 1e-4  # for all the columns together
DOMINANT_IV, DOMINANT_RATIO = 2, 3  # alone, and over the next column's; a good bureau score has an IV near 1
STRONG_IV, STRONG_RATIO, STRONG_AUC = 1.3, 2.5, 0.83  # the same, for a bureau score that was refreshed after the loan
MOST_DOMINANT = 2  # such as the two ends of a range; more are a family of sound measures
TELLING = (0.99, 0.1), (0.95, 1 / 3)  # the default rate of some bins, and the share of the defaults that they hold
TELLING_ROWS = 30
NEAR_RATE = 2 / 3

SAFEST_SHARE, FEWEST_AVOIDED = 0.005, 40  # of the defaults that the next safest bin's rate would give, and their number
WEAK_IV = 0.02

_AFTER_THE_LOAN = re.compile(
    r"recover|charged? ?off|(write|written) ?off|settlement|\bout(standing)? (prncp|principal)"
    r"|\b(last|next|total) (pymnt|payments?|pmt|rec|received|repaid|paid)\b"
)
_BEFORE_THE_LOAN = re.compile(r"\b(prior|prev|previous|past|before|within|since|history|bureau|monthly)\b")
MOST_STRATA = 20
KNOWN_AT_DECISION = "Was it known when the loan was decided?"


@dataclass(frozen=True)
class Power:
    """How well one column predicts alone: its table, counted in independent borrowers, and its AUC."""

    table: BinTable
    auc: float
    stated_auc: float  # by a number's values alone, as a score is used, with no credit for its blanks or bends
    has_telling_tail: bool = False  # a number's highest or lowest values all but always default

    @classmethod
    def of(cls, tally: NumberTally | LevelTally, table: BinTable) -> "Power":
        """Measures a column. Its AUC is by its bins' default rates; or by its values, either way, if that is higher."""
        rows, defaults = table.counts
        order = np.argsort(-table.woe)
        auc = Ranking(defaults[order], (rows - defaults)[order]).auc
        if isinstance(tally, LevelTally):
            return cls(table, auc, auc)
        middle = np.searchsorted(tally.values, tally.summary.median)  # the absent count as typical
        rows = np.insert(tally.rows, middle, tally.absent_rows.sum())
        defaults = np.insert(tally.defaults, middle, tally.absent_defaults.sum())
        by_value = Ranking(defaults, rows - defaults).auc
        by_value = max(by_value, 1 - by_value)
        tails = (_is_telling_tail(tally, table, way) for way in (1, -1))
        return cls(table, max(auc, by_value), by_value, any(tails))

    @cached_property
    def iv(self) -> float:
        return self.table.iv

    @property
    def fewer(self) -> float:
        """The size of the smaller class."""
        return min(sum(self.table.defaults), sum(self.table.rows) - sum(self.table.defaults))


@dataclass(frozen=True)
class Suspicion:
    """Why a column may be a leak, and how sure that is."""

    why: str
    is_plain: bool = False  # it all but gives the outcome alone
    may_be_sound: bool = False  # it is only strong, and no stronger than the best sound columns are


def is_too_good(auc: float, fewer: float, tries: int = 1, sound: float = BEST_SOUND_AUC) -> bool:
    """Whether an AUC is too high for a `sound` one to have reached by luck, in so many `tries`.

    `fewer` is the size of the smaller class. The share that outranks each of its rows is taken to be exponential.
    """
    from scipy.special import gammainc

    return auc > TOO_GOOD and gammainc(fewer, fewer * (1 - auc) * sound / (1 - sound)) * tries < CHANCE


def suspected_leaks(powers: Mapping[str, Power]) -> dict[str, Suspicion]:
    """The columns that may be filled in after the loan is made, and why. One leak does not hide another."""
    found = {}
    for name, power in powers.items():
        if is_too_good(power.auc, power.fewer, len(powers)):
            found[name] = Suspicion(f"alone it has an AUC of {power.auc:.3f}", is_plain=True)
        elif _occurs_only_with_default(power):
            found[name] = Suspicion("some of its values occur almost only with a default")
        elif avoided := _never_with_default(power):
            found[name] = Suspicion(
                f"one of its values almost never defaults, where {avoided:,.0f} defaults would be usual"
            )
    named = [name for name in powers if name not in found and _is_named_for_later(name)]
    if found or any(_is_informative(powers[name], len(named)) for name in named):
        found |= dict.fromkeys(named, Suspicion("it is named like a later payment or recovery"))
    others = {name: power for name, power in powers.items() if name not in found}
    found |= _dominant(others, DOMINANT_IV, DOMINANT_RATIO) or _dominant(others, STRONG_IV, STRONG_RATIO, STRONG_AUC)
    return {name: found[name] for name in powers if name in found}


def _occurs_only_with_default(power: Power) -> bool:
    """Whether some of a column's values all but always default, in a book where defaults are under a third."""
    rows, defaults = power.table.counts
    if defaults.sum() >= rows.sum() / 3:
        return False
    return power.has_telling_tail or any(_has_telling_bins(power, *limits) for limits in TELLING)


def _is_telling_tail(tally: NumberTally, table: BinTable, way: int) -> bool:
    """Whether a number's lowest values, or with `way` -1 its highest, abruptly all but always default.

    It goes by the values, as a tail can hide inside one of the tenths.
    """
    rows = np.cumsum(tally.rows[::way])
    defaults = np.cumsum(tally.defaults[::way])
    all_defaults = defaults[-1] + tally.absent_defaults.sum()
    for rate, share in TELLING:
        ends = np.flatnonzero(defaults >= rate * rows)
        if not len(ends):
            continue
        end = ends[-1]
        held = defaults[end] / (all_defaults or 1)
        # A strong sound column climbs to such a rate, so the values just inside the tail come near it.
        inner = min(np.searchsorted(rows, 1.5 * rows[end]), len(rows) - 1)
        inner_rows = rows[inner] - rows[end]
        is_abrupt = defaults[inner] - defaults[end] + 1.5 * np.sqrt(inner_rows) < NEAR_RATE * inner_rows  # 3 errors
        if held >= share and held * sum(table.defaults) >= TELLING_ROWS and is_abrupt:
            return True
    return False


def _has_telling_bins(power: Power, rate: float, share: float) -> bool:
    """Whether the bins that default at `rate` or more hold `share` of the defaults, with no climb up to them."""
    rows, defaults = power.table.counts
    is_large = defaults >= TELLING_ROWS / 3
    telling = defaults[is_large & (defaults >= rate * rows)].sum()
    # A strong sound column climbs to such a rate, so some of its other values come near it.
    near = defaults[is_large & (defaults < rate * rows) & (defaults > NEAR_RATE * rows)].sum()
    return telling >= max(share * defaults.sum(), TELLING_ROWS, 4 * near)


def _never_with_default(power: Power) -> float:
    """The defaults that the safest bin lacks, if they are far beyond a top grade's step from the next; otherwise 0."""
    rows = np.array(power.table.rows)
    large = rows >= 0.01 * rows.sum()
    rows = rows[large]
    rates = power.table.rates[large]
    if len(rows) < 2:
        return 0.0
    safest, following = np.argsort(rates)[:2]
    expected = float(rows[safest] * rates[following])
    return expected if expected >= FEWEST_AVOIDED and rates[safest] <= SAFEST_SHARE * rates[following] else 0.0


def _is_named_for_later(name: str) -> bool:
    words = " ".join(words_of(name))
    return bool(_AFTER_THE_LOAN.search(words)) and not _BEFORE_THE_LOAN.search(words)


def _is_informative(power: Power, tries: int) -> bool:
    """Whether a column predicts more than weakly, and beyond what chance would give one of `tries` columns."""
    from svmscore.risk.binomial import homogeneity_p

    rows, defaults = power.table.counts
    return power.iv > WEAK_IV and homogeneity_p(defaults, np.maximum(rows - defaults, 0)) * tries < 0.01


def _dominant(powers: Mapping[str, Power], least_iv: float, ratio: float, least_auc: float = 0) -> dict[str, Suspicion]:
    """The columns above a wide gap in information value."""
    from scipy.special import ndtri

    names = sorted(powers, key=lambda name: -powers[name].iv)
    for count in range(min(MOST_DOMINANT, len(names) - 2), 0, -1):
        weakest = powers[names[count - 1]]
        below = powers[names[count]].iv
        # The root of an IV is a difference of means in standard deviations, so its error is that of a mean.
        fewer = max(weakest.fewer, 1e-9)
        root = np.sqrt(max(weakest.iv - weakest.table.degrees / fewer, 0)) + ndtri(0.01 / len(names)) / np.sqrt(fewer)
        is_strong = max(root, 0) ** 2 > least_iv and weakest.stated_auc > least_auc
        if is_strong and weakest.iv > min(ratio * below, below + DOMINANT_IV):
            return {name: _far_the_strongest(powers[name], below) for name in names[:count]}
    return {}


def _far_the_strongest(power: Power, next_iv: float) -> Suspicion:
    alone = f"alone it has an AUC of {power.auc:.2f} and an IV of {power.iv:.1f}"
    why = f"{alone}, and no unsuspected column's IV is over {next_iv:.1f}"
    is_credible = power.auc <= BEST_SOUND_AUC and power.iv <= BEST_SOUND_IV
    return Suspicion(why, may_be_sound=is_credible and power.stated_auc > STRONG_AUC)


@dataclass(frozen=True)
class Leak:
    """A column that may hold the outcome, and why."""

    column: str
    suspicion: Suspicion
    through: list[str]  # the derived columns that it reaches the model by


def screened_leaks(
    sample: Sample, formulas: Sequence[Formula], settings: Settings, known: Sequence[str] = ()
) -> list[Leak]:
    """The suspected leaks among a sample's predictors and the sources of its derived columns.

    The `known` columns are not suspected, and nor is one that is derived from them alone.
    """
    sample = sample.real
    if sample.relative or odd_mean_weight(sample.weights):  # a large loan is no more evidence than a small one
        sample = replace(sample, weights=np.ones(len(sample)))
    through: dict[str, list[str]] = {}
    for name in sample.columns:
        for source in sources_of(name, formulas):
            through.setdefault(source, []).append(name)
    hidden = [name for name in through if name not in sample.columns]
    hidden_tallies = Tallies(SortedColumns.of(sample.raw(hidden)), sample.outcomes, sample.weights)
    tallies = dict.fromkeys(sample.columns, sample.tallies) | dict.fromkeys(hidden, hidden_tallies)
    design_effect = sample.observed(sample.outcomes).design_effect(sample.outcomes)

    def power(name: str) -> Power:
        rules = ColumnRules.of(name, settings)
        tally = tallies[name].of(rules)
        return Power.of(tally, BinTable.of(tally, Bins.usual(tally, rules)).scaled(1 / design_effect))

    found = suspected_leaks(dict(zip(tallies, on_threads(power, tallies), strict=True)))
    return [
        Leak(name, suspicion, through.get(name, []))
        for name, suspicion in found.items()
        if not all(find_column(source, known) for source in sources_of(name, formulas) or [name])
    ]


def leak_notices(leaks: Sequence[Leak], sample: Sample, settings: Settings) -> Iterator[Notice]:
    """A notice for each leak, with the data.drop that would remove it."""
    for leak in leaks:
        name = leak.column
        finding = f"column {quoted(name)} may hold the outcome: {leak.suspicion.why}."
        if leak.through:
            finding += f" It reaches the model through the formula for {listed(leak.through)}."
        if name in sample.columns and leak.suspicion.is_plain and _is_like_a_weight(sample.columns[name]):
            finding += f" If it is a sampling weight: {set_option('data.weight', name)} ."
        dropped = [*settings.data.drop, *([name] if name in sample.columns else []), *leak.through]
        code = "leak" if leak.suspicion.is_plain else "possible-leak"
        degree: Degree = "slight" if leak.suspicion.may_be_sound else "serious"
        yield Notice(code, finding, name, mend={"data.drop": dropped}, question=KNOWN_AT_DECISION, degree=degree)


def _is_like_a_weight(values: Column) -> bool:
    """Whether a column could be a sampling weight: it has a few values, all positive.

    A sample that kept all defaulters and a share of the rest has a weight that gives the outcome away.
    """
    return not isinstance(values, Levels) and bool((values > 0).all()) and len(np.unique(values)) <= MOST_STRATA
