"""An order for a file's rows that depends only on what they hold, as a database promises none.

Splits, folds and sums all follow this order, so the same rows give the same model however they were saved.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.arrays import Floats, Indices
from svmscore.reading.columns.ids import id_keys
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.lookalikes import is_row_counter
from svmscore.reading.columns.values import Levels
from svmscore.training.dataset.roles import Roles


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
    """Short ids come first, so that 9 is before 10."""
    ids = id_keys(cells)
    by_text = pc.rank(ids, tiebreaker="dense").to_numpy().astype(np.int64)
    return pc.binary_length(ids).to_numpy().astype(np.int64) * (len(ids) + 1) + by_text


def _level_ranks(levels: Levels) -> Indices:
    return np.argsort(np.argsort(np.array(levels.names, object)))[levels.codes]


def _blanks_last(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.inf, values) if values.dtype.kind == "f" else values


def _sorted_by(keys: Iterable[np.ndarray], count: int) -> Indices:
    """Each key sorts only the rows that are still tied."""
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
