"""Tables whose columns come with types: Parquet files, and whatever else Arrow can hold."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.core.errors import InputError, quoted
from svmscore.reading.files.batch import Batch, Source, column_names
from svmscore.reading.files.delimited import MAX_CELL
from svmscore.reading.files.mixed import MIXED, from_objects, mixed

if TYPE_CHECKING:
    import pandas as pd

BATCH_CELLS = 1_000_000
PANDAS_PERIOD = "pandas.period"
_TICKS_A_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_parquet(file: IO[bytes], name: str, constants: Mapping[str, str | None]) -> Source:
    """Open a Parquet file. `constants` are added as columns of one value; they come from the folders above a part."""
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file, pre_buffer=False, coerce_int96_timestamp_unit="us")  # nanoseconds end in 2262
    stored = parquet.schema_arrow.names
    added = {key: value for key, value in constants.items() if key not in stored}
    source = _empty_source(name, [*stored, *added])

    def parts() -> Iterator[pa.Table]:
        names = dict(zip([*stored, *added], source.columns, strict=True))
        to_read = [column for column in stored if source.needed is None or names[column] in source.needed] or stored[:1]
        for part in parquet.iter_batches(
            max(1000, BATCH_CELLS // max(len(to_read), 1)), columns=to_read, use_threads=False
        ):
            columns = {names[column]: _with_periods_as_dates(part, column) for column in to_read}
            for key, value in added.items():
                columns[names[key]] = pa.repeat(pa.scalar(value, pa.string()), len(part))
            yield pa.table(columns)

    source.batches = _batches(parts(), name)
    return source


def _with_periods_as_dates(part: pa.RecordBatch, name: str) -> pa.Array:
    """A column as it is stored; but pandas periods, which are stored as counts from 1970, become dates."""
    column = part[name]
    field = part.schema.field(name)
    metadata = field.metadata or {}
    if isinstance(field.type, pa.ExtensionType) and field.type.extension_name == PANDAS_PERIOD:
        column = column.storage
        description = field.type.__arrow_ext_serialize__()
    elif metadata.get(b"ARROW:extension:name") == PANDAS_PERIOD.encode():
        description = metadata[b"ARROW:extension:metadata"]
    else:
        return column
    import pandas as pd

    ordinals = column.fill_null(pd.NaT.value).to_numpy()
    return frame_column(pd.Series(pd.PeriodIndex.from_ordinals(ordinals, freq=json.loads(description)["freq"])))


def typed_source(name: str, table: pa.Table) -> Source:
    """A Source for an Arrow table that is already in memory."""
    source = _empty_source(name, table.column_names)
    source.batches = _batches([table.rename_columns(source.columns)], name)
    return source


def frame_column(values: "pd.Series") -> pa.Array:
    """A pandas column as an Arrow array, with its numbers kept as numbers."""
    import pandas as pd

    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.PeriodDtype):
        is_quarterly = values.dtype.name.startswith("period[Q")  # a quarter stands for its last month, as in text
        values = (
            values.dt.to_timestamp(freq="M", how="end").dt.normalize() if is_quarterly else values.dt.to_timestamp()
        )
    value_type = values.dtype.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        return from_objects(values.where(values.notna(), None).tolist())
    keeps_type = value_type.kind in "biufm" or isinstance(value_type, pd.ArrowDtype)
    converted = pa.array(values if keeps_type else values.astype("string"), from_pandas=True)
    return converted.combine_chunks() if isinstance(converted, pa.ChunkedArray) else converted


def _empty_source(name: str, header: list[str]) -> Source:
    """A Source with these columns and no batches yet. A column that was a pandas index with no name stays unnamed."""
    return Source(
        name,
        column_names(["" if column.startswith("__index_level_") else column for column in header], name),
        line_word="row",
    )


def _batches(parts: Iterable[pa.Table], file: str) -> Iterator[Batch]:
    first = 1
    for part in parts:
        columns = {name: _plain(part[name].combine_chunks(), name, file) for name in part.column_names}
        yield Batch(pa.table(columns), np.arange(first, first + len(part)))
        first += len(part)


def _plain(column: pa.Array, name: str, file: str) -> pa.Array:
    """A column as a Batch holds it: numbers stay numbers, a decimal is mixed, and other types become text."""
    kind = column.type
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == MIXED:
        return column
    if pa.types.is_duration(kind):  # in days, whatever the unit of its ticks
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), 86_400.0 * _TICKS_A_SECOND[kind.unit])
    try:
        if pa.types.is_dictionary(kind):
            return _plain(column.cast(kind.value_type), name, file)
        if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
            return from_objects(column.to_pylist())
        text = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # such as bytes that are not text
        return from_objects(column.to_pylist())
    if (pc.max(pc.binary_length(text)).as_py() or 0) > MAX_CELL:
        raise InputError(f"{file}: a cell in column {quoted(name)} is over the limit of 1 MB.")
    if not pa.types.is_decimal(kind):
        return text
    whole = pc.replace_substring_regex(text, r"\.0+$", "")  # an id such as 1001.000 is 1001
    return mixed(whole, text.cast(pa.float64()))  # a direct cast is not exact
