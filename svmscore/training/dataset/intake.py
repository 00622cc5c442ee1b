"""Every step from a file's rows to those that a model is fitted to, or tested on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats
from svmscore.core.errors import quoted
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.reader import Table


@dataclass(frozen=True)
class Intake:
    file: str
    sha256: str | None
    rows: int  # below the header, with those that data.where leaves out
    left_out: dict[str, int]  # by cause, in the order of the steps
    inferred: int  # of those with no outcome, which come back

    @classmethod
    def of(cls, table: Table, target: str, outcomes: Floats, weights: Floats, kept: int, inferred: int = 0) -> "Intake":
        source = table.source
        unknown = np.isnan(outcomes)
        left_out = {"data.where is not true": source.filtered_by_where, **source.set_aside}
        labels = as_text(table.rows.column(target).filter(pa.array(unknown))).value_counts().to_pylist()
        for each in sorted(labels, key=lambda each: -each["counts"]):
            cause = f"the outcome is {quoted(each['values']) if each['values'] else 'blank'}"
            left_out[cause] = left_out.get(cause, 0) + each["counts"]
        weighted = int(np.count_nonzero(~unknown & (weights > 0)))
        left_out["the weight is 0"] = int(np.count_nonzero(~unknown)) - weighted
        left_out["every predictor is blank"] = weighted - kept
        causes = {cause: rows for cause, rows in left_out.items() if rows}
        return cls(source.name, source.sha256, len(outcomes) + source.filtered, causes, inferred)
