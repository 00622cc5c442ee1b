"""The fewest changes, and then the smallest, that bring one borrower down to a target PD."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, listed, quoted
from svmscore.features.ranks import Ranks
from svmscore.features.summary import BlankSummary, ColumnSummary, NumberColumn, WatchedColumn
from svmscore.formulas.tree import sources_of
from svmscore.model.fitted import RiskModel
from svmscore.reading.columns.protected import is_personal_age, is_protected
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Columns, Levels, column_of
from svmscore.reading.files.names import find_column, require_column

TRIALS = 8_000_000  # sets of changes that one search may try
FIRST_WIDTH = 4  # sets kept in the first search, which only finds out how many columns must change
ROUNDS = 8
ROUNDING = 1e-12


@dataclass(frozen=True)
class Change:
    """One column's value, before and after it is changed."""

    column: str
    before: float | str
    after: float | str


@dataclass(frozen=True)
class Counterfactual:
    """The changes that bring a borrower to the target PD, or the best found if it was not reached."""

    target: float
    reached: bool
    pd: float
    changes: list[Change]


@dataclass(frozen=True)
class _Moves:
    """The moves that a search may choose from. A move sets one column to another value."""

    owners: Indices  # the column's position
    values: list[float | str]
    costs: Floats  # in training rank
    shifts: Floats  # moves x terms
    gains: Floats  # the change in the score from that move alone
    coupling: Floats  # terms x terms: two moves add shift . coupling . shift


@dataclass(frozen=True)
class _Changeable:
    """A raw column that may change, whether it is a predictor or a formula's source."""

    summary: ColumnSummary
    ranks: Ranks | None  # of a number


def counterfactual(model: RiskModel, row: Columns, target: float, changeable: Sequence[str]) -> Counterfactual:
    """Find the changes that bring the one borrower in `row` to the `target` PD.

    With no `changeable`, any number may change but their age or a protected attribute.
    """
    allowed = _allowed(model, changeable)
    changed = {name: row[name] for name in model.inputs.columns.input_names}
    limit = model.rating.calibration.first_score_above(target) - ROUNDING
    costs: dict[int, float] = {}
    # The search adds up the moves' effects, which is exact unless two of them meet in a formula. Then it goes on.
    for _ in range(ROUNDS if model.inputs.formulas else 1):
        score = model.assess(changed).scores[0]
        moves = _moves(model, changed, allowed)
        if score <= limit or not moves:
            break
        chosen = _best_moves(moves, limit - score, len(allowed))
        for tried in (chosen, sorted(chosen, key=lambda move: moves.gains[move])[:1]):
            trial = changed | {
                allowed[moves.owners[move]].summary.column: column_of([moves.values[move]]) for move in tried
            }
            if model.assess(trial).scores[0] < score:
                changed = trial
                costs = costs | {moves.owners[move]: moves.costs[move] for move in tried}
                break
    for owner in sorted(costs, key=lambda owner: -costs[owner]):
        changed = _taken_back(model, row, changed, allowed[owner], target)
    pd = float(model.rating.calibration.pd(model.assess(changed).scores)[0])
    changes = [
        Change(name, _value(row[name]), _value(values))
        for name, values in changed.items()
        if values is not row[name] and _value(values) != _value(row[name])
    ]
    return Counterfactual(target, pd <= target, pd, changes)


def _allowed(model: RiskModel, changeable: Sequence[str]) -> list[_Changeable]:
    """The raw columns that may change: those named, or else those that are in the borrower's hands."""
    raw = [
        summary
        for summary in model.watched
        if summary.column in model.inputs.scored_inputs and not isinstance(summary, BlankSummary)
    ]
    for name in changeable:
        if found := find_column(name, [formula.name for formula in model.inputs.formulas]):
            sources = listed(sources_of(found, model.inputs.formulas))
            raise InputError(f"--change: {quoted(found)} is derived.\nName its sources instead: {sources}.")
    names = {require_column(name, [summary.column for summary in raw], "the model", "--change") for name in changeable}
    chosen = (summary for summary in raw if summary.column in names or (not names and _is_in_their_hands(summary)))
    return [_Changeable(summary, model.inputs.ranks.get(summary.column)) for summary in chosen]


def _is_in_their_hands(column: WatchedColumn) -> bool:
    return isinstance(column, NumberColumn) and not is_personal_age(column.column) and not is_protected(column.column)


def _best_moves(moves: _Moves, needed: float, most: int) -> list[int]:
    """Choose moves by a narrow search for how many are needed, and then a wide one to that depth."""
    chosen, enough = _search(moves, needed, FIRST_WIDTH, most)
    depth = len(chosen) if enough else most
    better, found = _search(moves, needed, max(FIRST_WIDTH, TRIALS // depth // len(moves.costs)), depth)
    return better if found or not enough else chosen


def _choices(column: _Changeable, now: Column) -> tuple[list[float] | list[str], Floats]:
    """The values that a column may move to, and the cost of each. Another level is as large a move as can be."""
    feature = column.summary
    ranks = column.ranks
    if any(rows[0] for name, rows in feature.conditions(now).items() if name in ("blank", "special")):
        return [], np.empty(0)
    if not isinstance(feature, NumberColumn):
        levels = [level for level in feature.levels if level not in (MISSING_LEVEL, _value(now))]
        return levels, np.ones(len(levels))
    assert ranks
    between = np.interp(np.linspace(0, 1, 101), ranks.shares, ranks.values)
    values = np.setdiff1d(
        ranks.real(np.concatenate([ranks.values, between, feature.bends])), [_value(now), *feature.special]
    )
    return values.tolist(), np.abs(ranks.at(values) - ranks.at(float(_value(now))))


def _moves(model: RiskModel, raw: Columns, allowed: list[_Changeable]) -> _Moves | None:
    """Every move from the borrower's present values that might lower the score. None if there is none."""
    row = model.assess(raw).columns
    polynomial = model.score.polynomial("explain")
    x = model.score.encoder.transform(row)
    owners = []
    values = list[float | str]()
    costs = []
    shifts = []
    for position, column in enumerate(allowed):
        choices, sizes = _choices(column, row[column.summary.column])
        if not choices:
            continue
        changed = model.inputs.changes(_repeated(row, len(choices)), column.summary.column, column_of(choices))
        terms, parts = model.score.encoder.terms_for(changed, len(choices))
        shift = np.zeros((len(choices), len(x)))
        shift[:, terms] = (parts - x[terms]).T
        useful = np.flatnonzero((shift < 0).any(axis=1) if model.traits.has_shapes else shift.any(axis=1))
        owners += [position] * len(useful)
        values += [choices[choice] for choice in useful]
        costs.append(sizes[useful])
        shifts.append(shift[useful])
    if not values:
        return None
    moved = np.vstack(shifts)

    gains = polynomial.scores(x + moved.T) - polynomial.scores(x)
    return _Moves(np.array(owners), values, np.concatenate(costs), moved, gains, polynomial.coupling)


def _search(moves: _Moves, needed: float, width: int, depth: int) -> tuple[list[int], bool]:
    """Find the cheapest set of moves that gains what is needed, or else the best gain, and say if it is enough.

    It tries sets of one move, then of two, and so on: every set, for as long as there are no more than `width` to
    extend. A gain is a change in the score, so lower is better.
    """
    sets = np.empty((1, 0), int)
    best = list[int]()
    best_gain = 0.0
    gains = np.zeros(1)
    costs = np.zeros(1)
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
        best = [*sets[parent].tolist(), move]
        best_gain = gains.flat[found]
        if enough.any():
            return best, True
        kept = _promising(gains.ravel(), costs.ravel(), width * (sets.shape[1] + 1))  # each comes in several orders
        parents, added = np.divmod(kept, len(moves.costs))
        sets, first = np.unique(np.sort(np.column_stack([sets[parents], added])), axis=0, return_index=True)
        kept = kept[first]
        narrow = _promising(gains.flat[kept], costs.flat[kept], width)
        sets = sets[narrow]
        gains = gains.flat[kept[narrow]]
        costs = costs.flat[kept[narrow]]
    return best, False


def _promising(gains: Floats, costs: Floats, count: int) -> Indices:
    """The positions of at most `count` sets that are worth extending: the best gains in each band of cost."""
    possible = np.flatnonzero(np.isfinite(gains))
    if len(possible) <= count:
        return possible
    bands = max(1, count // 200)
    band = (costs[possible] / (costs[possible].max() + ROUNDING) * bands).astype(np.int16)
    by_band = np.split(possible[np.argsort(band, kind="stable")], np.cumsum(np.bincount(band)))
    share = count // bands
    kept = []
    for in_band in by_band:
        if len(in_band) <= share:
            kept.append(in_band)
        else:
            kept.append(in_band[np.argpartition(gains[in_band], share)[:share]])
    return np.concatenate(kept)


def _repeated(row: Columns, count: int) -> dict[str, Column]:
    return {name: values[np.zeros(count, int)] for name, values in row.items()}


def _taken_back(
    model: RiskModel, row: Columns, changed: dict[str, Column], column: _Changeable, target: float
) -> dict[str, Column]:
    """Take one changed number back as far as the target allows, since the search moves by whole percentiles."""
    feature = column.summary
    ranks = column.ranks
    if not ranks or not isinstance(feature, NumberColumn):
        return changed
    near = float(_value(row[feature.column]))
    far = float(_value(changed[feature.column]))
    for _ in range(3):
        values = np.append(ranks.real(np.linspace(near, far, 1000)), far)
        values = values[~np.isin(values, feature.special)]
        trials = _repeated(changed, len(values)) | {feature.column: values}
        enough = model.rating.calibration.pd(model.assess(trials).scores) <= target
        if not enough.any():
            return changed
        near = values[max(int(enough.argmax()) - 1, 0)]
        far = values[enough.argmax()]
    return changed | {feature.column: np.array([far])}


def _value(column: Column) -> float | str:
    return column.names[column.codes[0]] if isinstance(column, Levels) else float(column[0])
