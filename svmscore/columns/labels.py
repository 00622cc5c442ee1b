"""Which label is a default. Where that is not plain, the user is asked: a reversed sign is the worst error."""

from itertools import permutations

import numpy as np
import pyarrow as pa

from svmscore.arrays import Floats
from svmscore.columns.cells import matching_level
from svmscore.columns.spelling import level_key, level_name
from svmscore.columns.values import MISSING_LEVEL, Levels
from svmscore.errors import InputError, listed, quoted
from svmscore.files.mixed import as_text
from svmscore.files.names import words_of
from svmscore.record import Record

_FLAGS = (("1", "0"), ("1", "-1"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"))  # (set, clear)
_BAD_LABELS = frozenset("bad default defaulted defaulter chargedoff chargeoff writtenoff writeoff bankrupt".split())
_GOOD_LABELS = frozenset(
    "good repaid paid fullypaid paidoff paidinfull performing nondefault nodefault notdefault nondefaulter".split()
)

_GOOD_WORDS = frozenset(
    (
        "good repaid paid repay repayment approved accepted performing creditworthy creditability solvent success "
        "ok healthy current not non no survived alive"
    ).split()
)


class Labels(Record):
    bad: list[str]
    good: list[str]
    other: list[str] = []  # those that training met and left out
    python_classes: tuple[str, list[str]] | None = None  # as an estimator was given them: their type, and good and bad

    @property
    def levels(self) -> set[str]:
        return set(map(level_name, [*self.bad, *self.good, *self.other]))

    def spelt_as_in(self, cells: pa.Array) -> "Labels":
        """With the file's own capitals, which people expect to read."""
        spelling = {cell.lower(): cell for cell in reversed(as_text(cells).unique().to_pylist())}
        bad, good = ([spelling.get(each, each) for each in labels] for labels in (self.bad, self.good))
        return Labels(bad=bad, good=good, other=self.other)

    def outcomes(self, column: Levels) -> Floats:
        """1 for a default, 0 for none, NaN where the label is neither."""
        meaning = dict.fromkeys(map(level_name, self.good), 0.0) | dict.fromkeys(map(level_name, self.bad), 1.0)
        meaning = {level_key(name): outcome for name, outcome in meaning.items()} | meaning
        return np.array([meaning.get(name, meaning.get(level_key(name), np.nan)) for name in column.names])[
            column.codes
        ]


def learn_labels(
    column: Levels, weights: Floats, name: str, file: str, bad: list[str] | None, good: list[str] | None
) -> Labels:
    mass = {label: weight for label, weight in column.mass(weights).items() if label != MISSING_LEVEL}
    where = f"{file}: column {quoted(name)}"
    if len(mass) < 2:
        holds = f"only {listed(mass)}" if mass else "no labels"
        raise InputError(f"{where} holds {holds}: a single class.\nTraining needs both defaulters and non-defaulters.")
    bad, good = _present(bad, "data.bad", mass, where), _present(good, "data.good", mass, where)
    if set(bad) & set(good):
        raise InputError(f"{listed(set(bad) & set(good))} is in both data.bad and data.good.\nKeep it in one.")
    others = [label for label in mass if label not in bad + good]
    if bad and good:
        return Labels(bad=bad, good=good, other=others)
    if (bad or good) and len(others) == 1:
        return Labels(bad=bad or others, good=good or others)
    if (bad or good) and not others:
        raise InputError(f"{where} is left with a single class: every label is in data.{'bad' if bad else 'good'}.")
    if len(mass) > 2:
        regression = " For a continuous target: --set task=regression" if len(mass) > 20 else ""
        raise InputError(
            f"{where} has {len(mass):,} labels: {listed(sorted(mass, key=lambda label: -mass[label]))}.\n"
            f"Say which count: --bad VALUE --set 'data.good=[VALUE]'. Other rows are left out.{regression}"
        )
    return _inferred(mass, name, where)


def _present(given: list[str] | None, key: str, mass: dict[str, float], where: str) -> list[str]:
    labels = [matching_level(label, mass) or label for label in map(level_name, given or [])]
    for label in labels:
        if label not in mass:
            raise InputError(f"{where} never holds {quoted(label)}, which {key} names.\nIt holds {listed(mass)}.")
    return labels


_NEAR_EVEN = 1.5  # a sample that was balanced on purpose can fall either side of a half


def _names_a_default(name: str) -> bool:
    return "".join(words_of(name)) in _BAD_LABELS


def _inferred(mass: dict[str, float], name: str, where: str) -> Labels:
    for bad, good in permutations(mass):
        if _names_a_default(bad) and "".join(words_of(good)) in _GOOD_LABELS:
            return Labels(bad=[bad], good=[good])
    doubt = "it is not clear which is the default"
    for bad, good in _FLAGS:
        if set(mass) == {bad, good}:
            if _GOOD_WORDS & set(words_of(name)) or name.lower().startswith(("good", "repaid", "nondef")):
                doubt = f"its name suggests that {quoted(bad)} is a good outcome"
            elif mass[bad] > mass[good] * (_NEAR_EVEN if _names_a_default(name) else 1):
                doubt = f"{quoted(bad)} is the majority, which defaults seldom are"
            else:
                return Labels(bad=[bad], good=[good])
    counts = " and ".join(f"{quoted(label)} ({weight:,.0f} rows)" for label, weight in mass.items())
    raise InputError(f"{where} holds {counts}, and {doubt}.\nName the default's label: --bad VALUE")
