"""`explain --target-pd`: the fewest changes, and then the smallest, that bring a borrower to a PD."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.columns.values import MISSING_LEVEL, Column, Columns, Levels, column_of
from svmscore.features.ranks import Ranks
from svmscore.features.summary import NumberColumn
from svmscore.files.names import require_column
from svmscore.model.fitted import RiskModel

TRIALS = 8_000_000  # sets of changes that one search may try
SCOUTS = 4  # sets kept in the first search, which only finds out how many columns must change
ROUNDING = 1e-12


@dataclass(frozen=True)
class Change:
    column: str
    before: float | str
    after: float | str


@dataclass(frozen=True)
class Counterfactual:
    target: float
    reached: bool
    pd: float
    changes: list[Change]


@dataclass(frozen=True)
class _Moves:
    """Each is one column at another value."""

    owners: Indices  # the column's position
    values: list[float | str]
    costs: Floats  # in training rank
    shifts: Floats  # moves x terms
    gains: Floats  # the change in the score from that move alone
    coupling: Floats  # terms x terms: two moves add shift . coupling . shift


def counterfactual(model: RiskModel, row: Columns, target: float, changeable: Sequence[str]) -> Counterfactual:
    """`row` has one borrower. With no `changeable`, any number may change."""
    names = model.encoder.names
    allowed = {require_column(name, names, "the model", "--change") for name in changeable} or {
        each.column for each in model.encoder.columns if isinstance(each, NumberColumn)
    }
    needed = model.calibration.first_score_above(target) - ROUNDING - model.scores(row)[0]
    changed, moves = dict(row), _moves(model, row, allowed)
    if needed < 0 and moves:
        chosen, enough = _search(moves, needed, SCOUTS, len(allowed))
        depth = len(chosen) if enough else len(allowed)
        better, found = _search(moves, needed, max(SCOUTS, TRIALS // depth // len(moves.costs)), depth)
        chosen = better if found or not enough else chosen
        changed |= {names[moves.owners[each]]: column_of([moves.values[each]]) for each in chosen}
        for each in sorted(chosen, key=lambda each: -moves.costs[each]):
            changed = _eased(model, row, changed, moves.owners[each], target)
    pd = float(model.calibration.pd(model.scores(changed))[0])
    changes = [
        Change(name, _value(row[name]), _value(changed[name])) for name in names if changed[name] is not row[name]
    ]
    return Counterfactual(target, pd <= target, pd, changes)


def _ranks(model: RiskModel, position: int) -> Ranks | None:
    feature = model.encoder.columns[position]
    return model.baseline.profiles[position].training_ranks(feature) if isinstance(feature, NumberColumn) else None


def _choices(model: RiskModel, position: int, now: Column) -> tuple[list[float] | list[str], Floats]:
    """Another level is as large a move as there can be."""
    feature, ranks = model.encoder.columns[position], _ranks(model, position)
    if any(rows[0] for name, rows in feature.conditions(now).items() if name in ("blank", "special")):
        return [], np.empty(0)
    if not isinstance(feature, NumberColumn):
        levels = [each for each in feature.levels if each not in (MISSING_LEVEL, _value(now))]
        return levels, np.ones(len(levels))
    assert ranks
    between = np.interp(np.linspace(0, 1, 101), ranks.shares, ranks.values)
    values = np.setdiff1d(
        ranks.real(np.concatenate([ranks.values, between, feature.bends])), [_value(now), *feature.special]
    )
    return values.tolist(), np.abs(ranks.at(values) - ranks.at(float(_value(now))))


def _moves(model: RiskModel, row: Columns, allowed: set[str]) -> _Moves | None:
    encoder, polynomial, x = model.encoder, model.polynomial("explain"), model.encoder.transform(row)
    owners, values, costs, shifts = [], list[float | str](), [], []
    for position, name in enumerate(encoder.names):
        choices, sizes = _choices(model, position, row[name]) if name in allowed else ([], np.empty(0))
        if not choices:
            continue
        own, shift = encoder.owners == position, np.zeros((len(choices), len(x)))
        shift[:, own] = (encoder.part(position, column_of(choices)) - x[own]).T
        useful = np.flatnonzero(shift.sum(axis=1) < 0 if model.traits.has_shapes else shift.any(axis=1))
        owners += [position] * len(useful)
        values += [choices[each] for each in useful]
        costs.append(sizes[useful])
        shifts.append(shift[useful])
    if not values:
        return None
    moved, curved, coupling = np.vstack(shifts), len(polynomial.upper), np.zeros((len(x), len(x)))
    coupling[:curved, :curved] = polynomial.upper + polynomial.upper.T
    gains = polynomial.scores(x + moved.T) - polynomial.scores(x)
    return _Moves(np.array(owners), values, np.concatenate(costs), moved, gains, coupling)


def _search(moves: _Moves, needed: float, width: int, depth: int) -> tuple[list[int], bool]:
    """Sets of one move, then of two, and so on: the cheapest that gains what is needed, or else the best gain.

    It tries every set for as long as there are no more than `width` to extend.
    """
    sets, best, best_gain = np.empty((1, 0), int), list[int](), 0.0
    gains, costs = np.zeros(1), np.zeros(1)
    for _ in range(depth):
        gains = gains[:, None] + moves.gains + moves.shifts[sets].sum(axis=1) @ moves.coupling @ moves.shifts.T
        costs = costs[:, None] + moves.costs
        for taken in sets.T:
            gains[moves.owners[taken][:, None] == moves.owners] = np.inf
        enough = gains <= needed
        found = np.where(enough, costs + ROUNDING * gains, np.inf).argmin() if enough.any() else gains.argmin()
        if gains.flat[found] >= best_gain:
            break
        parent, move = divmod(int(found), len(moves.costs))
        best, best_gain = [*sets[parent].tolist(), move], gains.flat[found]
        if enough.any():
            return best, True
        kept = _promising(gains.ravel(), costs.ravel(), width * (sets.shape[1] + 1))  # each comes in several orders
        parents, added = np.divmod(kept, len(moves.costs))
        sets, first = np.unique(np.sort(np.column_stack([sets[parents], added])), axis=0, return_index=True)
        kept = kept[first]
        narrow = _promising(gains.flat[kept], costs.flat[kept], width)
        sets, gains, costs = sets[narrow], gains.flat[kept[narrow]], costs.flat[kept[narrow]]
    return best, False


def _promising(gains: Floats, costs: Floats, count: int) -> Indices:
    """The best gains in each band of cost."""
    possible = np.flatnonzero(np.isfinite(gains))
    if len(possible) <= count:
        return possible
    bands = max(1, count // 200)
    band = (costs[possible] / (costs[possible].max() + ROUNDING) * bands).astype(np.int16)
    by_band = np.split(possible[np.argsort(band, kind="stable")], np.cumsum(np.bincount(band)))
    share = count // bands
    return np.concatenate(
        [each if len(each) <= share else each[np.argpartition(gains[each], share)[:share]] for each in by_band]
    )


def _eased(
    model: RiskModel, row: Columns, changed: dict[str, Column], position: int, target: float
) -> dict[str, Column]:
    """The search moves by percentiles. This takes one number back as far as the target allows."""
    feature, ranks = model.encoder.columns[position], _ranks(model, position)
    if not ranks or not isinstance(feature, NumberColumn):
        return changed
    near, far = float(_value(row[feature.column])), float(_value(changed[feature.column]))
    for _ in range(3):
        values = np.append(ranks.real(np.linspace(near, far, 1000)), far)
        values = values[~np.isin(values, feature.special)]
        trials = {name: each[np.zeros(len(values), int)] for name, each in changed.items()} | {feature.column: values}
        enough = model.calibration.pd(model.scores(trials)) <= target
        if not enough.any():
            return changed
        near, far = values[max(int(enough.argmax()) - 1, 0)], values[enough.argmax()]
    return changed | {feature.column: np.array([far])}


def _value(column: Column) -> float | str:
    return column.names[column.codes[0]] if isinstance(column, Levels) else float(column[0])
