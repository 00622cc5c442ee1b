"""A target that is not a column of the file, but a formula of data.derive, such as days_late > 30."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.columns.inference import Inference
from svmscore.columns.schema import ColumnReader
from svmscore.columns.values import Columns, Levels
from svmscore.config.schema import Data, Settings
from svmscore.data.derivation import levels_in
from svmscore.data.special import unspoken_codes
from svmscore.errors import InputError, quoted, set_option
from svmscore.files.batch import Batch, Source
from svmscore.files.mixed import as_text
from svmscore.files.names import find_column
from svmscore.files.reader import Table
from svmscore.formulas.evaluation import derived
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import needed_for
from svmscore.model.inputs import TargetFormula
from svmscore.model.policy_notes import unknown_level_notes


def with_derived_target(table: Table, settings: Settings) -> tuple[Table, Settings, TargetFormula | None]:
    """A training file with its target as a column, the settings without that target's formulas, and the formulas.

    Nothing changes if the target is not derived.
    """
    data = settings.data
    name = find_column(data.target or "", list(data.derive))
    if not name:
        return table, settings, None
    inference = Inference(table, data)
    scope = Scope(settings, table.source.columns, cell_types(inference, {}, data.categorical), ())
    formulas, raw = needed_for([name], scope.derive_all())
    inference.require_no_stray_words(raw[0], data.categorical)
    target = TargetFormula(formulas=formulas, sources=[scope.types[source] for source in raw])
    reader = ColumnReader(target.sources, table.source.separator, table.source, data)
    columns = reader.apply_strictly(table.rows).columns
    _require_no_codes(target, columns, data, table.source.name)

    notices = unknown_level_notes([formula.tree for formula in formulas], levels_in(columns))
    source = replace(table.source, remarks=[*table.source.remarks, *notices])
    made = {formula.name for formula in formulas}
    settings = settings.with_data(derive={key: text for key, text in data.derive.items() if key not in made})
    return Table(source, table.rows).with_column(name, _cells(target, columns)), settings, target


def _require_no_codes(target: TargetFormula, columns: Columns, data: Data, file: str) -> None:
    """999 days late may mean written off, or not reported. Either guess could mislabel many loans."""
    trees = [formula.tree for formula in target.formulas]
    for name, codes in unspoken_codes(columns, trees, data).items():
        raise InputError(
            f"{file}: column {quoted(name)} makes the target, and holds {', '.join(codes)}, which may be a code.\n"
            f"If the outcome is not known there: {set_option('data.special', {name: codes})} ; "
            f"if it is meant as a number: {set_option('data.special', {name: []})}"
        )


def _cells(target: TargetFormula, columns: Columns) -> pa.Array:
    values = derived(target.formulas, columns)[target.name]
    if isinstance(values, Levels):
        return pa.array(values.names).take(values.codes)
    return pa.array(values, from_pandas=True)


class TargetReader:
    """Works out a model's derived target for a later file, as if the file had that column."""

    def __init__(self, target: TargetFormula, separator: str | None, source: Source, data: Data) -> None:
        """`separator` is the training file's."""
        self._target = target
        self.reader = ColumnReader(target.sources, separator, source, data)
        self.name = find_column(target.name, source.columns) or target.name

    @classmethod
    def of(
        cls, target: TargetFormula | None, separator: str | None, source: Source, data: Data
    ) -> "TargetReader | None":
        """None unless the file has all the columns that make the target."""
        if target is None or not all(find_column(name, source.columns) for name in target.source_names):
            return None
        return cls(target, separator, source, data)

    def cells(self, batch: Batch) -> pa.Array:
        """A value that can't be read gives a label that training never met, so the row is still scored."""
        typed = self.reader.apply(batch)
        cells = _cells(self._target, typed.columns)
        if not typed.bad:
            return cells
        is_unreadable = np.isin(np.arange(len(batch)), list(typed.bad))
        return pc.if_else(is_unreadable, f"unreadable {' or '.join(self._target.source_names)}", as_text(cells))
