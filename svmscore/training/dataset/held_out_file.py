"""A test file of its own, typed as the training file was."""

from dataclasses import replace

import numpy as np

from svmscore.book.derived_target import TargetReader
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.formulas.evaluation import derived
from svmscore.formulas.tree import needed_for
from svmscore.model.inputs import TargetFormula
from svmscore.outcomes.joining import JoinedTable, with_outcomes
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import Schema, SchemaReader, unknown_labels_warning
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.names import find_column, require_column
from svmscore.training.dataset.derivation import Derivation
from svmscore.training.dataset.exclusions import Exclusions, every_row, filled_rows, left_out_rows_note, usable_rows
from svmscore.training.dataset.repeats import overlap_warning, rows_as_read
from svmscore.training.dataset.sample import Sample
from svmscore.training.dataset.splitting import dated
from svmscore.training.dataset.tables import first_row_with_key, read_table


def read_test_file(
    training: JoinedTable,
    train: Sample,
    weight_kind: str | None,
    schema: Schema,
    derivation: Derivation,
    target_formula: TargetFormula | None,
    notices: list[Notice],
) -> tuple[Sample, Exclusions]:
    """Reads the file of split.test_path into a sample, and counts the rows that it leaves out.

    What is noticed on the way is added to `notices`.
    """
    settings = training.settings
    needed = [column.name for column in (schema.target, schema.weight) if column]
    table = read_table(
        str(settings.split.test_path),
        settings,
        schema.input_names + needed,
        {column.name: column for column in schema.inputs},
    )
    if training.index:
        table = with_outcomes(table, training.index, settings.data)[0]
    elif reader := TargetReader.of(target_formula, schema.separator, table.source, settings.data):
        table = table.with_column(reader.name, reader.cells(table.rows))
    formulas, inputs = needed_for(schema.names, derivation.formulas)
    levels = {name: set(values.names) for name, values in train.columns.items() if isinstance(values, Levels)}
    typed = SchemaReader(schema, table.source, settings.data, needed, levels).apply_strictly(table.rows)
    file = table.source.name
    assert typed.outcomes is not None
    weights = np.ones(len(table.rows)) if typed.weights is None else typed.weights
    id_column = schema.id and find_column(schema.id, table.source.columns)
    columns = derived(formulas, typed.columns)
    sources = {name: values for name, values in typed.columns.items() if name in derivation.types}
    test = every_row(
        columns, sources, typed.outcomes, weights, first_row_with_key(table, id_column), settings.data.weight_kind
    )
    whole_inputs = test.raw(inputs)
    test = usable_rows(test)
    unknown = typed.unknown_labels(schema)
    notices += [*table.source.notices, *left_out_rows_note(file, len(weights) - len(test))]
    test = filled_rows(test, whole_inputs, file, notices)
    if not len(test) or (unknown and not settings.data.good):
        raise InputError(
            f"{file}: column {quoted(schema.target.name)} holds {listed(unknown) or 'no outcome'}, unlike the "
            "training file.\nLabel both files in one way, or set data.bad and data.good."
        )
    notices += [unknown_labels_warning(schema, unknown)] if unknown else []
    real = train.real
    # Two sound tables of counts have the same rows, since each row stands for many borrowers.
    are_counts = weight_kind == "count" and table.source.sha256 != training.table.source.sha256
    notices += overlap_warning(
        rows_as_read(real, inputs, training.table, schema.id if id_column else None),
        rows_as_read(test, inputs, table, id_column),
        float(real.weights.sum()) if are_counts else len(np.unique(np.asarray(real.positions))),
        file,
    )
    if settings.data.date:
        date = require_column(settings.data.date, table.source.columns, file, "data.date")
        test = dated(test, Inference(table, settings.data), date)
    if test.relative:
        test = replace(test, weights=test.weights / test.weights.mean())
    target = require_column(schema.target.name, table.source.columns, file, "data.target")
    return test, Exclusions.of(table, target, typed.outcomes, weights, len(test))
