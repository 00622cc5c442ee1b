"""Reading a training or test file whole into memory."""

from collections.abc import Mapping

from svmscore.config.schema import Settings
from svmscore.core.arrays import Indices
from svmscore.core.errors import InputError
from svmscore.core.memory import release_freed_memory
from svmscore.formulas.where import keep_where
from svmscore.reading.columns.codebook import Codebook
from svmscore.reading.columns.ids import borrower_numbers
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.files.batch import Source
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.reader import Table, open_source


def training_table(settings: Settings) -> Table:
    """Reads the file of data.path, after checking that a file and a target are named."""
    data = settings.data
    if data.path is None or (data.target is None and data.outcomes is None):
        missing = "no data file" if data.path is None else "no target column"
        raise InputError(f"{missing} is named.\nGive both, as in: svmscore train loans.csv --target default")
    wanted = [*filter(None, (data.target, data.id, data.weight)), *(data.columns or []), *data.drop]
    return read_table(data.path, settings, wanted, {})


def read_table(path: str, settings: Settings, wanted: list[str], known: Mapping[str, ColumnType]) -> Table:
    """Opens a file and reads it whole, with its hash. `known` are the column types that are already settled."""
    with open_source(path, settings.data, wanted, hashed=True) as source:
        return whole_table(source, settings, known)


def whole_table(source: Source, settings: Settings, known: Mapping[str, ColumnType]) -> Table:
    """Reads all the rows of an open file that data.where keeps."""
    keep_where(source, Codebook.of(source).applied(settings), known)
    table = Table(source, source.whole())
    release_freed_memory()  # the pieces that it was joined from
    return table


def first_row_with_key(table: Table, key: str | None) -> Indices | None:
    """For each row, the first row with the same value in column `key`; None if no value repeats, or with no key."""
    return borrower_numbers(as_text(table.rows.column(key))) if key else None
