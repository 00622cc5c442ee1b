"""A target that is not a column of the file, but a formula of data.derive, such as days_late > 30."""

from dataclasses import replace

from svmscore.book.derived_target import target_cells
from svmscore.config.schema import Data, Settings
from svmscore.core.errors import InputError, quoted, set_option
from svmscore.features.special_codes import unmentioned_codes
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import needed_for
from svmscore.model.inputs import TargetFormula
from svmscore.model.policy_notes import unknown_level_notes
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import ColumnReader
from svmscore.reading.columns.values import Columns, levels_in
from svmscore.reading.files.names import find_column
from svmscore.reading.files.reader import Table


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
    return Table(source, table.rows).with_column(name, target_cells(target, columns)), settings, target


def _require_no_codes(target: TargetFormula, columns: Columns, data: Data, file: str) -> None:
    """Stops if a column that makes the target holds what may be a special code, and no setting says which.

    999 days late may mean written off, or not reported. Either guess could mislabel many loans.
    """
    trees = [formula.tree for formula in target.formulas]
    for name, codes in unmentioned_codes(columns, trees, data).items():
        raise InputError(
            f"{file}: column {quoted(name)} makes the target, and holds {', '.join(codes)}, which may be a code.\n"
            f"If the outcome is not known there: {set_option('data.special', {name: codes})} ; "
            f"if it is meant as a number: {set_option('data.special', {name: []})}"
        )
