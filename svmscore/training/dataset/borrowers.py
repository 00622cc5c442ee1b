"""Which rows must stay together in a split or a fold: those of one borrower, and copies of one row."""

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.reading.columns.values import Column, Columns, Levels
from svmscore.training.dataset.repeats import row_hashes

FIRST_ROWS = 300  # whose values of a column are followed through the file
FEWEST_PAIRS = 50
FEWEST_KEYS = 100
LARGEST_SHARE = 0.05  # a value on more of the rows is a placeholder, or a branch
COPIED = 0.9  # of the agreement that chance leaves to be explained
CLEAR_COLLISIONS = 25  # that chance would give; to see none is beyond it
LEAST_REPEATS = 0.01  # of the rows
BEYOND_CHANCE = 4  # times the repeats among the same values, shuffled


def is_panel_key(name: str, columns: Columns) -> bool:
    """Whether the rows that share a value are one borrower's: each has another period, or they are near copies."""
    key = _codes(columns[name])
    head = key[:FIRST_ROWS]
    if (head != np.floor(head)).any():
        return False
    rows = np.flatnonzero(np.isin(key, head))
    values, counts = np.unique(key[rows], return_counts=True)
    is_shared = counts[counts > 1].sum() >= 0.8 * len(rows) and len(rows) - len(values) >= FEWEST_PAIRS
    if not is_shared or counts.max() > len(key) / FEWEST_KEYS * 3 or len(np.unique(key)) < FEWEST_KEYS:
        return False
    rows = rows[np.argsort(key[rows], kind="stable")]
    is_pair = key[rows[:-1]] == key[rows[1:]]
    is_text = isinstance(columns[name], Levels)  # several amounts can follow from one amount
    copied = 0
    for other in columns.keys() - {name}:
        other_codes = np.nan_to_num(_codes(columns[other][rows]), nan=np.inf)
        agreement = (other_codes[:-1] == other_codes[1:])[is_pair].mean()
        if agreement and not is_text:  # it is no period, and only text is judged by its copies
            continue
        shares = np.unique(other_codes, return_counts=True)[1] / len(other_codes)
        chance = shares @ shares
        collisions = (chance - 1 / len(other_codes)) * (counts * (counts - 1) / 2).sum()
        may_be_period = not agreement and collisions >= CLEAR_COLLISIONS
        if may_be_period and len(np.unique([key[rows], other_codes], axis=1).T) == len(rows):
            return True
        if chance < 0.5 and agreement - chance > COPIED * (1 - chance):
            copied += 1
    return is_text and copied >= max(3, len(columns) / 4)


def _codes(values: Column) -> Floats:
    return values.codes.astype(float) if isinstance(values, Levels) else values


def without_crowds(borrowers: Indices | None) -> Indices | None:
    """The same grouping of rows, less any group too large to be one borrower. It is for a key that nobody named."""
    if borrowers is None:
        return None
    is_crowd = np.bincount(borrowers)[borrowers] > max(LARGEST_SHARE * len(borrowers), 2)
    return np.where(is_crowd, np.arange(len(borrowers)), borrowers)


def copied_rows(columns: Columns, outcomes: Floats) -> Indices | None:
    """For each row, the first that it is a copy of; None unless there are more copies than chance would make."""
    count = len(outcomes)
    hashes = row_hashes(columns.values(), count)
    if _repeats(hashes) < max(LEAST_REPEATS * count, 5):
        return None
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    known = np.nan_to_num(outcomes, nan=np.inf)
    is_mixed = np.bincount(group, known != known[first][group]) > 0
    is_repeated = np.bincount(group) > 1
    # Borrowers who are alike by chance, as those with no bureau record are, do not all share an outcome.
    if is_mixed.sum() > 0.02 * is_repeated.sum() or len(np.unique(known[first][is_repeated])) < 2:
        return None
    copies = np.where(is_mixed[group], np.arange(count), first[group])
    random = np.random.default_rng(0)
    by_chance = _repeats(row_hashes((values[random.permutation(count)] for values in columns.values()), count))
    return copies if _repeats(copies) >= max(LEAST_REPEATS * count, BEYOND_CHANCE * by_chance, 5) else None


def _repeats(values: np.ndarray) -> int:
    """How many of the values repeat an earlier one."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def linked(*links: Indices | None) -> Indices | None:
    """Merges several groupings of the rows, so that rows which any of them joins are one group.

    Each link, like the result, gives for each row the first row of its group. The result is None if no rows are joined.
    """
    found = [link for link in links if link is not None and (link != np.arange(len(link))).any()]
    if len(found) < 2:
        return next(iter(found), None)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(found[0])
    ends = np.tile(np.arange(count), len(found)), np.concatenate(found)
    groups = connected_components(coo_array((np.ones(len(ends[0])), ends), (count, count)), directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]
