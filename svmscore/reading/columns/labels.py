"""Which label is a default. Where that is not plain, the user is asked: a reversed sign is the worst error."""

import re
from itertools import permutations

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError, listed, quoted, set_option
from svmscore.core.records import Record
from svmscore.reading.columns.cells import matching_level
from svmscore.reading.columns.spelling import level_key, level_name
from svmscore.reading.columns.values import MISSING_LEVEL, Levels
from svmscore.reading.files.mixed import as_text, numeric_codes
from svmscore.reading.files.names import words_of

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
# In a flag's name, these say that it marks the defaults.
_BAD_NAME = re.compile(
    r"\bbads?\b|\bdef\b|default|defaut|défaut|delinq|dlq|dpd|arrear|overdue|past ?due|\blate\b|charged? ?off"
    r"|writ(e|ten) ?off|bankrupt|insolv|distress|fail|fraud|\bnpl\b|\bloss\b|\bmora\b|moros|impag|inadimpl|ausfall"
    r"|违约|違約|逾期|дефолт|просроч"
)
# And these say nothing either way, so the convention that 1 is the event holds.
_NEUTRAL_WORDS = frozenset("y target class label flag ind indicator var variable train test true c m".split())
_MOST_SHOWN = 10  # labels in a message
_AMPLE = 1 / 3  # of the rows; a class this large is as likely to be the good one


class Labels(Record):
    """Which values of the target are defaults (`bad`), and which are not (`good`)."""

    bad: list[str]
    good: list[str]
    other: list[str] = []  # those that training met and left out
    python_classes: tuple[str, list[str]] | None = None  # as an estimator was given them: their type, and good and bad

    @property
    def levels(self) -> set[str]:
        """Every label that training met, spelt as levels are."""
        return set(map(level_name, [*self.bad, *self.good, *self.other]))

    def spelt_as_in(self, cells: pa.Array) -> "Labels":
        """A copy with the file's own capitals, which people expect to read."""
        spelling = {cell.lower(): cell for cell in reversed(as_text(cells).unique().to_pylist())}
        bad = [spelling.get(label, label) for label in self.bad]
        good = [spelling.get(label, label) for label in self.good]
        return Labels(bad=bad, good=good, other=self.other)

    def outcomes(self, column: Levels) -> Floats:
        """Each row's outcome: 1 for a default, 0 for none, NaN where the label is neither."""
        meaning = dict.fromkeys(map(level_name, self.good), 0.0) | dict.fromkeys(map(level_name, self.bad), 1.0)
        meaning = {level_key(name): outcome for name, outcome in meaning.items()} | meaning
        by_level = np.array([meaning.get(name, meaning.get(level_key(name), np.nan)) for name in column.names])
        return by_level[column.codes]


def learn_labels(
    column: Levels,
    weights: Floats,
    name: str,
    file: str,
    bad: list[str] | None,
    good: list[str] | None,
    is_derived: bool = False,
) -> Labels:
    """Work out the labels of each class, from those that were given and the column's own. It raises if in doubt."""
    mass = {label: weight for label, weight in column.mass(weights).items() if label != MISSING_LEVEL}
    where = f"{file}: column {quoted(name)}"
    if len(mass) < 2:
        holds = f"only {listed(mass)}" if mass else "no labels"
        raise InputError(f"{where} holds {holds}: a single class.\nTraining needs both defaulters and non-defaulters.")
    bad = _present(bad, "data.bad", mass, where)
    good = _present(good, "data.good", mass, where)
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
        numbers = numeric_codes(mass)
        if len(numbers) == len(mass) and max(numbers) > 30:  # such as days late
            column_sql = name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
            condition = set_option("data.derive", {"bad": f"{column_sql} > 30"})
            regression += (
                f"\nIf a default is a value beyond a limit, put your own limit in this: --target bad {condition}"
            )
        raise InputError(
            f"{where} has {len(mass):,} labels: {_counted(mass)}.\n"
            f"Say which count: --bad VALUE --set 'data.good=[VALUE]'. Other rows are left out.{regression}"
        )
    return _inferred(mass, name, where, is_derived or _is_known_name(name))


def _present(given: list[str] | None, key: str, mass: dict[str, float], where: str) -> list[str]:
    """The given labels as the column spells them. One that it never holds is refused."""
    labels = [matching_level(label, mass) or label for label in map(level_name, given or [])]
    for label in labels:
        if label not in mass:
            raise InputError(f"{where} never holds {quoted(label)}, which {key} names.\nIt holds {_counted(mass)}.")
    return labels


_NEAR_EVEN = 1.5  # a sample that was balanced on purpose can fall either side of a half


def _names_a_default(name: str) -> bool:
    return "".join(words_of(name)) in _BAD_LABELS


def _inferred(mass: dict[str, float], name: str, where: str, marks_defaults: bool) -> Labels:
    """Tell which of two labels is the default, by their words or as the set value of a flag. It raises if in doubt."""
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
            elif mass[bad] > _AMPLE * sum(mass.values()) and not marks_defaults:
                doubt = "neither its name nor their shares show which is the default"
            else:
                return Labels(bad=[bad], good=[good])
    raise InputError(f"{where} holds {_counted(mass)}, and {doubt}.\nName the default's label: --bad VALUE")


def _is_known_name(name: str) -> bool:
    """Whether a flag of this name is set for a default, by its words or by convention."""
    words = words_of(name)
    return bool(_BAD_NAME.search(" ".join(words))) or all(word in _NEUTRAL_WORDS or word.isdigit() for word in words)


def _counted(mass: dict[str, float]) -> str:
    """The commonest labels, each with its rows."""
    labels = sorted(mass, key=lambda label: -mass[label]) if len(mass) > 2 else list(mass)
    shown = [f"{quoted(label)} ({mass[label]:,.0f} rows)" for label in labels[:_MOST_SHOWN]]
    if len(labels) > _MOST_SHOWN:
        shown.append(f"{len(labels) - _MOST_SHOWN:,} more")
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
