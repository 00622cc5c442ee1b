"""The guard against a broken feed: what is far commoner in a file than it was in training."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from svmscore.arrays import Floats, Mask, quantiles
from svmscore.errors import quoted
from svmscore.features.ranks import Ranks
from svmscore.files.names import find_column
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.flags import Conditions, conditions_of, flagged
from svmscore.notices import Notice

FEWEST_ROWS = 20
LEAST_RISE = 0.20
CHANCE = 1e-4
SEVERAL_FOLD = 3
TAIL = 0.2  # of training's sizes; the typical size must have moved into one, as well as several-fold
ALMOST_ALL = 0.95
VARIETY_LEFT = 0.05  # of the share of training rows that were not at the commonest value
CONSTANT_CHANCE = 1e-5

_SURGES = {
    "blank": ("feed-blank", "blank"),
    "unseen": ("feed-unseen", "a level that training seldom or never had"),
    "range": ("out-of-range", "outside its training range"),
    "special": ("special-codes", "a special code"),
}
_REMEDY = "Check the feed."


@dataclass
class FeedTally:
    rows: int = 0
    flagged_rows: int = 0
    conditions: Counter[tuple[str, str]] = field(default_factory=Counter)
    flags: Counter[tuple[str, str]] = field(default_factory=Counter)
    sizes: Counter[tuple[str, str]] = field(default_factory=Counter)  # of a number: stated, nonzero, smaller, larger
    repeats: Counter[tuple[str, float]] = field(default_factory=Counter)  # of each batch's likeliest constant

    @classmethod
    def of(cls, model: Model, rows: Assessed) -> "FeedTally":
        flags = flagged(model.watched, rows.conditions)
        filters = [each for each in model.guarded[len(model.watched) :] if each.column in rows.columns]
        conditions = rows.conditions | conditions_of(filters, rows.columns)
        tally = cls(len(rows), _count(np.any(list(flags.values()), axis=0)))
        tally.conditions.update({key: _count(mask) for key, mask in conditions.items()})
        tally.flags.update({key: _count(mask) for key, mask in flags.items()})
        for name in model.inputs.columns.input_names:
            if name in model.inputs.ranks:
                tally._measure(name, np.asarray(rows.columns[name]), conditions, model.inputs.ranks[name])
        return tally

    def _measure(self, name: str, values: Floats, conditions: Conditions, ranks: Ranks) -> None:
        absent = [conditions[key] for key in ((name, "blank"), (name, "special")) if key in conditions]
        stated = values[~np.any(absent, axis=0)] if absent else values
        if not len(stated):
            return
        sizes = np.abs(stated)
        small, large = _usual_sizes(ranks)
        zeros = _count(sizes == 0)
        self.sizes[name, "stated"] = len(stated)
        self.sizes[name, "nonzero"] = len(stated) - zeros
        self.sizes[name, "smaller"] = _count(sizes < small) - zeros if small else 0
        self.sizes[name, "larger"] = _count(sizes > large)
        some = np.sort(stated[:: 1 + len(stated) // 100])
        middle = float(some[len(some) // 2])
        self.repeats[name, middle] = _count(stated == middle)

    def __add__(self, other: "FeedTally") -> "FeedTally":
        return FeedTally(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))

    def flags_by_column(self) -> dict[str, dict[str, int]]:
        by_column: dict[str, dict[str, int]] = {}
        for (column, name), count in sorted(self.flags.items()):
            by_column.setdefault(column, {})[name] = count
        return by_column

    def surges(self, model: Model, file: str) -> list[Notice]:
        """Far more common than in training, and clearly not by chance. A change of unit explains an odd range."""
        rescaled = list(self._rescaled(model, file))
        said = {each.key for each in rescaled}
        return [*rescaled, *(each for each in self._commoner(model, file) if each.key not in said)]

    def _commoner(self, model: Model, file: str) -> Iterator[Notice]:
        usual = {feature.column: feature.usual for feature in model.guarded}
        filters = [each.name for each in model.inputs.columns.filters]
        for (column, name), count in self.conditions.items():
            share = count / self.rows
            before = usual[column].get(name, 0.0)
            if name not in _SURGES or share - before < LEAST_RISE - 1e-12 or not _is_clear(count, self.rows, before):
                continue
            code, what = _SURGES[name]
            shares = f"{count:,} rows ({share:.0%}), against {before:.0%} in training"
            finding = f"{file}: column {quoted(column)} is {what} in {shares}."
            if column in filters:
                finding += f" The model was trained only where {model.history.trained_with.get('data.where')}."
            yield Notice(code, finding, column, _REMEDY, mild=name == "range" and column not in filters)

    def _rescaled(self, model: Model, file: str) -> Iterator[Notice]:
        for (column, name), count in self.sizes.items():
            nonzero = self.sizes[column, "nonzero"]
            if name in ("smaller", "larger") and 2 * count > nonzero and _is_clear(count, nonzero, TAIL):
                limit = _usual_sizes(model.inputs.ranks[column])[name == "larger"]
                side = "over" if name == "larger" else "under"
                finding = (
                    f"column {quoted(column)} is several times {name} in {file} than in training: "
                    f"{count / nonzero:.0%} of its values are {side} {limit:,.6g} in size."
                )
                yield Notice("out-of-range", finding, column, "Has its unit changed? Check the feed.")

    def constants(self, model: Model, file: str, chosen_by: Collection[str]) -> Iterator[Notice]:
        """`chosen_by` are the columns by which these rows were picked."""
        for (column, value), count in self.repeats.items():
            stated = self.sizes[column, "stated"]
            commonest = float(model.inputs.ranks[column].mass.max())
            is_constant = count >= max(ALMOST_ALL, 1 - VARIETY_LEFT * (1 - commonest)) * stated

            if (
                is_constant
                and not find_column(column, list(chosen_by))
                and _is_clear(count, stated, commonest, CONSTANT_CHANCE)
            ):
                rows = f"{count:,} of {stated:,} rows of {file}"
                finding = f"column {quoted(column)} is {value:,.10g} in {rows}, but it varied in training."
                yield Notice("feed-constant", finding, column, _REMEDY)


def feed_checks(model: Model, files: Sequence[tuple[str, FeedTally]], chosen_by: Collection[str] = ()) -> list[Notice]:
    """File by file, so that sound files can't dilute a broken one; and together, so that small ones can't hide.

    One value in one file is no fault, as files may be divided by it.
    """
    name = files[0][0] if len(files) == 1 else "all the files"
    together = sum((tally for _, tally in files), FeedTally())
    found = [notice for file, tally in files for notice in tally.surges(model, file)]
    said = {(each.key, each.mild) for each in found}
    found += [each for each in together.surges(model, name) if (each.key, each.mild) not in said]
    return [*found, *together.constants(model, name, chosen_by)]


def _count(rows: Mask | np.bool_) -> int:
    return int(np.count_nonzero(rows))


def _usual_sizes(ranks: Ranks) -> tuple[float, float]:
    """Of the values other than 0, which is 0 in any unit."""
    sizes = np.abs(ranks.values)
    mass = ranks.mass * (sizes > 0)
    if not mass.any():
        return 0.0, np.inf
    low, median, high = quantiles(sizes[mass > 0], mass[mass > 0], np.array([TAIL, 0.5, 1 - TAIL])).tolist()
    if ranks.only_these:  # a count or a term in another unit would leave its few values altogether
        low, high = sizes[mass > 0].min(), sizes.max()
    return min(low, median / SEVERAL_FOLD), max(high, median * SEVERAL_FOLD)


def _is_clear(count: int, rows: int, usual: float, chance: float = CHANCE) -> bool:
    if count < FEWEST_ROWS:
        return False
    from svmscore.risk.binomial import binomial_p

    return bool(binomial_p(count, rows, usual) < chance)
