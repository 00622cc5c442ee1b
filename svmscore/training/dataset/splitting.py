"""The division into training rows and test rows, which does not depend on the order of the file.

A database promises no order, so the rows are first put in one that depends only on what they hold. Splits, folds and
sums all follow it, so the same rows give the same model however they were saved.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, quoted
from svmscore.reading.columns.dates import read_dates, read_one_date
from svmscore.reading.columns.ids import id_keys
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.lookalikes import is_row_counter
from svmscore.reading.columns.periods import is_calendar, period_name, period_numbers
from svmscore.reading.columns.values import Levels
from svmscore.training.dataset.roles import Roles
from svmscore.training.dataset.sample import Sample, random_split, with_counts_divided

YEARS = 1900, 2100  # such numbers are dates


def row_order(inference: Inference, roles: Roles, outcomes: Floats) -> Indices:
    """The table's row numbers, sorted by the id, then by the other columns, and last by the outcome."""
    return _sorted_by(_sort_keys(inference, roles, outcomes), len(outcomes))


def _sort_keys(inference: Inference, roles: Roles, outcomes: Floats) -> Iterator[np.ndarray]:
    """A number for each row, key by key. A key is worked out only if those before it have left ties.

    Every column of the file counts, predictor or not, so that dropping one does not draw other test rows. They count
    from left to right, so adding one at the end does not either. Numbers come before text, as their order does not
    depend on their spelling.
    """
    table = inference.table
    if roles.id and roles.unasked.get(roles.id) != "row counter":
        yield _id_ranks(table.rows.column(roles.id))
    texts = []
    for name in table.source.columns:
        if name == roles.target:
            continue
        numbers = inference.numbers_in(name)
        if numbers is None:
            texts.append(name)
        elif not is_row_counter(numbers):  # which is often written anew when the rows are saved in another order
            yield numbers
    for name in texts:
        yield _level_ranks(inference.levels(name))
    yield outcomes


def _id_ranks(cells: pa.Array) -> Indices:
    """A number for each row that sorts it by its id. Short ids come first, so that 9 is before 10."""
    ids = id_keys(cells)
    by_text = pc.rank(ids, tiebreaker="dense").to_numpy().astype(np.int64)
    return pc.binary_length(ids).to_numpy().astype(np.int64) * (len(ids) + 1) + by_text


def _level_ranks(levels: Levels) -> Indices:
    return np.argsort(np.argsort(np.array(levels.names, object)))[levels.codes]


def _blanks_last(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.inf, values) if values.dtype.kind == "f" else values


def _sorted_by(keys: Iterable[np.ndarray], count: int) -> Indices:
    """The numbers of `count` rows, sorted by one key after another.

    Each key sorts only the rows that are still tied.
    """
    order = np.arange(count)
    tied = np.arange(count)  # places in `order`
    runs = np.zeros(count, int)  # for each of them, a number that it shares with those that it ties with
    for key in keys:
        values = _blanks_last(key[order[tied]])
        is_one_run = runs[0] == runs[-1]
        moves = np.argsort(values) if is_one_run else np.lexsort((values, runs))
        order[tied] = order[tied][moves]
        values = values[moves]
        ties_with_last = np.append(False, (values[1:] == values[:-1]) & (runs[1:] == runs[:-1]))
        is_tied = ties_with_last | np.append(ties_with_last[1:], False)
        runs = np.cumsum(~ties_with_last)[is_tied]
        tied = tied[is_tied]
        if not len(tied):
            break
    return order


def dated(sample: Sample, inference: Inference, column: str | None) -> Sample:
    """The sample with each row's date or period number, if a `column` holds them."""
    if column is None:
        return sample
    table = inference.table
    levels = inference.levels(column)
    days = period_numbers(levels, inference.reading.date_format)
    if days is None or YEARS[0] <= np.nanmin(days) <= np.nanmax(days) <= YEARS[1]:
        days = read_dates(levels, column, table.source, table.rows.lines, inference.reading.date_format)
    return replace(sample, days=days[np.asarray(sample.positions)])


def has_counts_to_divide(whole: Sample, weight_kind: str | None) -> bool:
    """Whether the weights count separate borrowers, so that a split should divide each row's count."""
    return weight_kind == "count" and not whole.by_id and bool((whole.weights >= 2).any())


def split_sample(
    whole: Sample, inference: Inference, roles: Roles, settings: Settings, weight_kind: str | None
) -> tuple[Sample, Sample | None]:
    """Divides the rows into training and test rows, by date or at random.

    Relative weights are then rescaled, so that their mean over the training rows is 1.
    """
    split = settings.split
    task = settings.task_traits
    if has_counts_to_divide(whole, weight_kind):
        whole = with_counts_divided(whole, split.seed, task)
    if roles.date and split.test_from:
        train, test = _split_by_date(whole, inference, roles.date, split.test_from)
    else:
        train, test = random_split(whole, 0 if split.test_path else split.test_size, split.seed, task)
    if not task.trainable(train.outcomes):
        file = inference.table.source.name
        raise InputError(f"{file}: the split leaves a single class to train on.\nUse more rows, or hold out fewer.")
    if not whole.relative:
        return train, test
    unit = train.weights.mean()  # so that no fit depends on the weights' unit
    return replace(train, weights=train.weights / unit), test and replace(test, weights=test.weights / unit)


def _split_by_date(whole: Sample, inference: Inference, column: str, test_from: str) -> tuple[Sample, Sample | None]:
    assert whole.days is not None and whole.positions is not None
    if np.isnan(whole.days).any():
        undated = np.isin(np.arange(len(inference.table.rows)), whole.positions[np.isnan(whole.days)])
        remedy = "Fill it in, or remove the row."
        raise inference.reject(undated, column, "but split.date needs a date on every row", remedy)
    later = whole.days >= first_test_date(whole.days, test_from, inference.reading.date_format)
    if later.all() or not later.any():
        raise InputError(
            f"split.test_from: {quoted(test_from)} leaves no {'training' if later.all() else 'test'} rows.\n"
            f"The dates run from {period_name(whole.days.min())} to {period_name(whole.days.max())}."
        )
    return whole[np.flatnonzero(~later)], whole[np.flatnonzero(later)]


def first_test_date(days: np.ndarray, test_from: str, given_format: str | None) -> np.datetime64 | float:
    """Reads split.test_from as a date or as a period number, whichever `days` holds."""
    if is_calendar(days):
        return read_one_date(test_from, "split.test_from", given_format)
    if not re.fullmatch(r"-?[0-9]+", test_from.strip()):
        raise InputError(
            f"split.test_from can't be {quoted(test_from)}, as split.date holds period numbers.\n"
            f"Give the first test period, from {days.min():.0f} to {days.max():.0f}."
        )
    return float(test_from)
