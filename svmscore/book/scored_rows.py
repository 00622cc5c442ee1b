"""The columns of a scored row, which every writer of them shares."""

import numpy as np
import pyarrow as pa

from svmscore.book.citations import Citations
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.flags import flag_texts, flagged
from svmscore.reading.columns.values import Levels


def scored_columns(model: Model, rows: Assessed, cited: Citations | None) -> dict[str, pa.Array]:
    """The output columns of these rows: the model's outputs, the flags, its id, and any reasons in `cited`."""
    columns = {
        name: pa.array(values, pa.string() if values.dtype.kind in "OU" else None, from_pandas=True)
        for name, values in model.outputs(rows).items()
    }
    columns["flags"] = flag_texts(flagged(model.watched, rows.conditions), len(rows))
    columns["model_id"] = pa.repeat(model.id, len(rows))
    return columns | cited.output_columns() if cited else columns


def with_reasons(model: Model, rows: Assessed, count: int) -> dict[str, pa.Array]:
    """The output columns of these rows, with `count` reasons for each."""
    return scored_columns(model, rows, Citations.of(model, rows, count) if count else None)


def scored_schema(model: Model, reasons: int) -> pa.Schema:
    """The names and types of the output columns, found by scoring no rows."""
    columns = {
        column.name: Levels(np.empty(0, int), []) if column.kind == "category" else np.empty(0)
        for column in model.inputs.columns.inputs
    }
    return pa.table(with_reasons(model, model.assess(columns), reasons)).schema
