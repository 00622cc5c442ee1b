"""Which rows belong to one borrower."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.arrays import Indices, Mask
from svmscore.core.notices import Notice
from svmscore.reading.files.batch import USUAL_MISSING
from svmscore.reading.files.mixed import as_text

MANY_NEAR = 20  # ids that match another only loosely
NEAR_SHARE = 0.02  # of the loans


def borrower_numbers(ids: pa.Array | pa.ChunkedArray) -> Indices | None:
    """For each row, the first row with its id; None if no id comes twice. A blank id matches no other."""
    if len(ids) < 2 or pc.all(pc.less(ids[:-1], ids[1:])).as_py():
        return None
    encoded = (ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids).dictionary_encode()
    if len(encoded.dictionary) == len(ids):
        return None
    codes = encoded.indices.to_numpy()
    rows = np.arange(len(ids))
    is_blank = are_blank_ids(encoded.dictionary)
    first = np.where(is_blank[codes], rows, np.unique(codes, return_index=True)[1][codes])
    return None if (first == rows).all() else first


def repeated_ids_note(borrowers: Indices | None, file: str) -> list[Notice]:
    """A note of how many borrowers the rows belong to, given `borrower_numbers`. Empty if no id comes twice."""
    if borrowers is None:
        return []
    message = f"{file}: {len(borrowers):,} rows belong to {len(np.unique(borrowers)):,} borrowers."
    return [Notice("repeated-ids", f"{message} Splits, tests and intervals keep each one's rows together.")]


def id_keys(cells: pa.Array) -> pa.Array:
    """Ids as two files would agree on them: without the .0 of a data frame, or the apostrophe that guards a formula."""
    ids = as_text(cells)
    if pc.any(pc.or_(pc.match_substring(ids, ".0"), pc.starts_with(ids, "'"))).as_py():
        return pc.replace_substring_regex(ids, r"^(\d+)\.(?:0{1,2}|0{4,})$|^'([-=+@].*)$", r"\1\2")
    return ids


def loose_id(borrower_id: str) -> str:
    """An id without what a spreadsheet or another system may change: its leading zeros and its case."""
    return borrower_id.lower().lstrip("0")


def many_match_loosely(near: int, loans: int) -> bool:
    """Whether so many of the loans' ids match another only loosely that they must be the same loans."""
    return near >= MANY_NEAR or near > NEAR_SHARE * loans


def are_blank_ids(ids: pa.Array) -> Mask:
    """Which ids are empty, or a usual marker of a missing value such as NA."""
    return pc.is_in(pc.utf8_lower(ids), pa.array(USUAL_MISSING)).to_numpy(zero_copy_only=False)
