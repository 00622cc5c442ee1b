"""A target that is a formula, such as days_late > 30, worked out from a file's cells."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.config.schema import Data
from svmscore.formulas.evaluation import derived
from svmscore.model.inputs import TargetFormula
from svmscore.reading.columns.schema import ColumnReader
from svmscore.reading.columns.values import Columns, Levels
from svmscore.reading.files.batch import Batch, Source
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column


def target_cells(target: TargetFormula, columns: Columns) -> pa.Array:
    """The target's value in each row, as cells that a file might have held."""
    values = derived(target.formulas, columns)[target.name]
    if isinstance(values, Levels):
        return pa.array(values.names).take(values.codes)
    return pa.array(values, from_pandas=True)


class TargetReader:
    """Works out a model's derived target for a later file, as if the file had that column."""

    def __init__(self, target: TargetFormula, separator: str | None, source: Source, data: Data) -> None:
        """Prepare to read the target's sources from this file. `separator` is the training file's."""
        self._target = target
        self.reader = ColumnReader(target.sources, separator, source, data)
        self.name = find_column(target.name, source.columns) or target.name

    @classmethod
    def of(
        cls, target: TargetFormula | None, separator: str | None, source: Source, data: Data
    ) -> "TargetReader | None":
        """A reader, or None unless the target is derived and the file has all the columns that make it."""
        if target is None or not all(find_column(name, source.columns) for name in target.source_names):
            return None
        return cls(target, separator, source, data)

    def cells(self, batch: Batch) -> pa.Array:
        """The target's cells for a batch.

        A value that can't be read gives a label that training never met, so the row is still scored.
        """
        typed = self.reader.apply(batch)
        cells = target_cells(self._target, typed.columns)
        if not typed.bad:
            return cells
        is_unreadable = np.isin(np.arange(len(batch)), list(typed.bad))
        return pc.if_else(is_unreadable, f"unreadable {' or '.join(self._target.source_names)}", as_text(cells))
