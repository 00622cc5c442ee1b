"""From a training file and its settings to typed training and test samples, with every row accounted for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.columns.codebook import Codebook
from svmscore.columns.ids import borrower_numbers, repeated_ids_note
from svmscore.columns.inference import Inference
from svmscore.columns.labels import Labels, learn_labels
from svmscore.columns.lookalikes import are_objects, why_useless
from svmscore.columns.schema import ERROR_CELL, ColumnType, Schema, SchemaReader, unknown_labels_warning, weight_faults
from svmscore.columns.spelling import level_name
from svmscore.columns.values import Column, Columns, Levels, is_blank
from svmscore.config.schema import Settings
from svmscore.data.borrowers import copied_rows, linked, without_crowds
from svmscore.data.column_notes import (
    NESTED,
    left_out_columns_notes,
    missing_kinds_note,
    placeholder_notes,
    unused_settings_notes,
)
from svmscore.data.declined import EarlierModel
from svmscore.data.derivation import Derivation, levels_in, protected_sources, unknown_level_notes, with_sources
from svmscore.data.intake import Intake
from svmscore.data.joining import JoinedTable, with_outcomes
from svmscore.data.repeats import duplicates_note, is_cross_tabulation, overlap_warning, panel_note, shared_ids_note
from svmscore.data.roles import Roles, assign_roles
from svmscore.data.sample import Sample
from svmscore.data.special import found_codes, found_codes_notes, with_codes
from svmscore.data.splitting import dated, first_test_date, has_counts_to_divide, split_sample
from svmscore.errors import InputError, listed, quoted
from svmscore.features.rules import ColumnRules, common_levels
from svmscore.files.batch import Source
from svmscore.files.mixed import as_text
from svmscore.files.names import find_column, require_column
from svmscore.files.reader import Table, open_source
from svmscore.formulas.blanks import with_inherited_blanks
from svmscore.formulas.evaluation import derived
from svmscore.formulas.tree import needed_for
from svmscore.formulas.where import keep_where
from svmscore.memory import release_freed
from svmscore.model.history import Provenance
from svmscore.notices import Notice
from svmscore.risk.observed import odd_mean_weight
from svmscore.risk.table import as_count

MANY_UNKNOWN = 0.1  # of the rows
MOST_APPLICANTS = 50_000


@dataclass(frozen=True)
class Dataset:
    train: Sample
    test: Sample | None
    schema: Schema
    provenance: Provenance
    notices: list[Notice]
    weight_kind: str | None  # as given, or as found
    codebook: Codebook
    derivation: Derivation
    intakes: list[Intake]  # of the training file, and of a test file if there is one
    declared_codes: list[str] | dict[str, list[str]]  # data.special
    found_codes: dict[str, list[str]]  # special codes that were taken without being declared
    applicants: Sample | None  # some of all the rows, where many have no outcome and none is inferred

    def resolved(self, settings: Settings) -> Settings:
        """As this file spells them, and with what derived columns inherit."""
        used = needed_for(self.schema.names, self.derivation.formulas)[0]
        settings = with_inherited_blanks(self.codebook.applied(settings), used)
        return settings.with_data(special=with_codes(settings.data, self.found_codes, self.codebook.columns))

    @property
    def weights_in_doubt(self) -> bool:
        return self.weight_kind is None and odd_mean_weight(self.train.weights) is not None


@dataclass(frozen=True)
class Outcomes:
    target: ColumnType
    labels: Labels | None
    values: Floats  # NaN where unknown
    weight: ColumnType | None
    weights: Floats


def load_dataset(settings: Settings, allow: Sequence[str] = ()) -> Dataset:
    """`allow` is for this run alone, beside the settings' own."""
    data = dataset_from(training_table(settings), settings, allow)
    release_freed()  # the cells' text
    if settings.traits.has_shapes:
        data = replace(data, train=data.train.sorted())
        release_freed()
    return data


def training_table(settings: Settings) -> Table:
    data = settings.data
    if data.path is None or (data.target is None and data.outcomes is None):
        missing = "no data file" if data.path is None else "no target column"
        raise InputError(f"{missing} is named.\nGive both, as in: svmscore train loans.csv --target default")
    wanted = [*filter(None, (data.target, data.id, data.weight)), *(data.columns or []), *data.drop]
    return _table(data.path, settings, wanted, {})


def _table(path: str, settings: Settings, wanted: list[str], known: Mapping[str, ColumnType]) -> Table:
    with open_source(path, settings.data, wanted, hashed=True) as source:
        return whole_table(source, settings, known)


def whole_table(source: Source, settings: Settings, known: Mapping[str, ColumnType]) -> Table:
    keep_where(source, Codebook.of(source).applied(settings), known)
    table = Table(source, source.whole())
    release_freed()  # the pieces that it was joined from
    return table


def dataset_from(table: Table, settings: Settings, allow: Sequence[str] = (), keep_constants: bool = False) -> Dataset:
    """An array's columns are known by position, so with `keep_constants` none is left out."""
    joined = JoinedTable.of(table, settings)
    table = joined.table
    settings = joined.settings
    source = table.source
    codebook = Codebook.of(source)
    settings = codebook.applied(settings)
    inference = Inference(table, settings.data)
    roles = assign_roles(inference, settings, [*allow, *settings.allow])
    outcomes = _outcomes(inference, roles, settings)
    weight_kind = settings.data.weight_kind or ("count" if _holds_counts(table, roles, outcomes) else None)
    derivation = Derivation.of(inference, settings, roles)
    raw = {name: each.values for name, each in roles.predictors.items()}
    borrowers = _borrowers(table, roles, {**derivation.sources, **raw}, outcomes)
    everyone = dated(_sample({}, {}, outcomes.values, outcomes.weights, borrowers, weight_kind), inference, roles.date)

    numbers = {name: derivation.sources[name] for name, each in derivation.types.items() if each.kind == "number"}
    training_lines = np.asarray(split_sample(_usable(everyone), inference, roles, settings, weight_kind)[0].lines)
    codes = found_codes(numbers | raw, training_lines, settings.data)
    taken_codes = codes if settings.features.numeric in ("auto", "shape") else {}
    if taken_codes.keys() & numbers:  # a formula must not do arithmetic on them
        with_taken = settings.with_data(special=with_codes(settings.data, taken_codes, source.columns))
        derivation = Derivation.of(inference, with_taken, roles)

    offered, not_offered = derivation.predictors(settings)
    roles.predictors |= offered
    roles.left_out |= not_offered
    columns = {name: each.values for name, each in roles.predictors.items()}
    everyone = replace(everyone, columns=columns, sources=derivation.sources)
    whole = _usable(everyone)
    train, test = split_sample(whole, inference, roles, settings, weight_kind)
    earlier = EarlierModel.of(table, settings) if settings.data.infer_from else None
    useless = {} if keep_constants else _useless_columns(train, everyone, earlier, settings)
    used = [name for name in columns if name not in useless]
    left_out = {
        name: why for name in (*source.columns, *settings.data.derive) if (why := (roles.left_out | useless).get(name))
    }
    if not used:
        reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(left_out.items())[:8])
        raise InputError(f"{source.name} has no column that can be a predictor.\n{reasons or 'Check data.separator.'}")
    _require_no_error_cells(inference, {name: columns[name] for name in used})
    notices = source.notices
    unusable = len(table.rows) - len(whole)
    inputs = needed_for(used, derivation.formulas)[1]
    if len(filled := _filled(whole, inputs, source.name, notices)) < len(whole):
        whole = filled
        train, test = split_sample(whole, inference, roles, settings, weight_kind)
    inferred = 0
    if earlier:
        unknown = _filled(_without_outcome(everyone, settings), inputs, source.name, [])
        train = earlier.inferred_into(train, test, everyone, unknown)
        inferred = (len(train) - len(train.real)) // 2
        notices += earlier.doubts(train.only(used), unknown, roles, settings)
    notices += _left_out_rows_note(source.name, unusable - inferred)

    schema = Schema(
        separator=source.separator,
        predictors=[_labelled(roles.predictors[name].type, codebook) for name in used],
        target=_labelled(outcomes.target, codebook),
        labels=outcomes.labels,
        weight=outcomes.weight,
        id=roles.id,
        filters=derivation.filters,
    )
    trees = list(derivation.strategy.trees.values())
    schema = with_sources(schema, used, trees, derivation.formulas, derivation.types)[0]
    provenance = Provenance(
        sha256=source.sha256,
        rows=as_count(whole.weights.sum()),
        defaults=as_count(whole.weights[whole.outcomes == 1].sum()) if outcomes.labels else None,
        left_out_rows=len(table.rows) - len(whole) - inferred + source.filtered,
        filtered_rows=source.filtered,
        left_out_columns=left_out,
        window=joined.file.window if joined.file else None,
        inferred=earlier.record(train) if earlier else None,
    )
    notices += [
        *left_out_columns_notes(useless | roles.unasked, inference, settings),
        *unknown_level_notes([*trees, *(each.tree for each in derivation.formulas)], levels_in(derivation.sources)),
        *protected_sources(used, derivation.formulas, derivation.strategy.trees, levels_in(derivation.sources)),
        *found_codes_notes({name: own for name, own in codes.items() if name in schema.input_names}, bool(taken_codes)),
        *unused_settings_notes(schema, settings),
        *placeholder_notes(schema, inference, settings),
        *missing_kinds_note(source, used, settings),
        *duplicates_note(table, {roles.id, *roles.unasked}, columns.values()),
        *(each.notice for each in roles.predictors.values() if each.notice),
        *(each for each in roles.notices if each.column not in useless),
        *repeated_ids_note(whole.units if whole.by_id else None, source.name),
        *(panel_note(whole, source.name, bool(joined.file)) if roles.id or roles.keys else []),
        *shared_ids_note(train, test),
    ]
    if has_counts_to_divide(whole, weight_kind):
        notices.append(_divided_counts_note(was_told=bool(settings.data.weight_kind)))
    intakes = [Intake.of(table, roles.target, outcomes.values, outcomes.weights, len(whole), inferred)]
    if settings.split.test_path:
        test, test_intake = _test_file(joined, train, settings, schema, derivation, notices)
        intakes.append(test_intake)
    test = test and test.only(used)
    return Dataset(
        train.only(used),
        test,
        schema,
        provenance,
        notices,
        weight_kind,
        codebook,
        derivation,
        intakes,
        settings.data.special,
        taken_codes,
        None if inferred else _applicants(everyone.only(used), inputs),
    )


def _useless_columns(
    train: Sample, everyone: Sample, earlier: EarlierModel | None, settings: Settings
) -> dict[str, str]:
    """A column on which the earlier model declined may vary only among the declined."""
    useless = {}
    for name in train.columns:
        rows = everyone if earlier and find_column(name, earlier.model.score.encoder.names) else train
        if why := _why_unusable(rows.columns[name], rows.weights, ColumnRules.of(name, settings)):
            useless[name] = why
    return useless


def _without_outcome(everyone: Sample, settings: Settings) -> Sample:
    """But for those of the test period, if there is one."""
    chosen = np.isnan(everyone.outcomes) & (everyone.weights > 0)
    if settings.split.test_from and everyone.days is not None:
        chosen &= ~(
            everyone.days >= first_test_date(everyone.days, settings.split.test_from, settings.data.date_format)
        )
    return everyone[np.flatnonzero(chosen)]


def _applicants(everyone: Sample, inputs: list[str]) -> Sample | None:
    if np.isnan(everyone.outcomes).mean() < MANY_UNKNOWN:
        return None
    some = np.random.default_rng(0).permutation(np.flatnonzero(everyone.weights > 0))[:MOST_APPLICANTS]
    return _filled(everyone[some], inputs, "", [])


def _borrowers(table: Table, roles: Roles, columns: Columns, outcomes: Outcomes) -> Indices | None:
    """For each row, the first that must stay with it. Weighted rows are meant to be alike."""
    by_key = (without_crowds(_sharing(table, name)) for name in roles.keys)
    copies = copied_rows(columns, outcomes.values) if columns and not outcomes.weight else None
    return linked(_sharing(table, roles.id), *by_key, copies)


def _sharing(table: Table, key: str | None) -> Indices | None:
    return borrower_numbers(as_text(table.rows.column(key))) if key else None


def _divided_counts_note(was_told: bool) -> Notice:
    if not was_told:
        return Notice(
            "divided-counts", "the rows are a table of counts, so each is divided between the sets and folds."
        )
    message = "each row's count is divided between the sets and folds, as so many separate borrowers."
    doubt = "If a row is one borrower who stands for others, the test figures are too good"
    return Notice("divided-counts", f"{message} {doubt}: --set data.weight_kind=relative")


def _labelled(column: ColumnType, codebook: Codebook) -> ColumnType:
    return column.model_copy(update={"labels": codebook.labels.get(column.name, {})})


def _holds_counts(table: Table, roles: Roles, outcomes: Outcomes) -> bool:
    whole_numbers = outcomes.weights.max() > 1 and not (outcomes.weights % 1).any()
    return bool(whole_numbers) and is_cross_tabulation(table, roles.target, {roles.weight, roles.id, *roles.unasked})


def _sample(
    columns: Columns,
    sources: Columns,
    outcomes: Floats,
    weights: Floats,
    borrowers: Indices | None,
    weight_kind: str | None,
) -> Sample:
    lines = np.arange(len(outcomes))
    return Sample(
        columns,
        outcomes,
        weights,
        lines if borrowers is None else borrowers,
        lines,
        borrowers is not None,
        weight_kind == "relative",
        sources,
    )


def _usable(sample: Sample) -> Sample:
    """The rows that have an outcome and a weight."""
    usable = ~np.isnan(sample.outcomes) & (sample.weights > 0)
    return sample if usable.all() else sample[np.flatnonzero(usable)]


def _filled(sample: Sample, used: list[str], file: str, notices: list[Notice]) -> Sample:
    """Without the rows that `bucket` would reject as all blank."""
    blank = np.ones(len(sample), bool)
    for values in sample.raw(used).values():
        if not blank.any():
            break
        blank &= is_blank(values)
    if not blank.any():
        return sample
    notices.append(Notice("left-out-rows", f"{file}: left out {blank.sum():,} rows in which every predictor is blank."))
    return sample[np.flatnonzero(~blank)]


def _require_no_error_cells(inference: Inference, columns: Columns) -> None:
    errors = list(map(level_name, inference.table.source.error_cells))
    for name, values in columns.items():
        if errors and isinstance(values, Levels) and (rows := values.isin(errors)).any():
            raise inference.reject(rows, name, *ERROR_CELL)


def _test_file(
    training: JoinedTable,
    train: Sample,
    settings: Settings,
    schema: Schema,
    derivation: Derivation,
    notices: list[Notice],
) -> tuple[Sample, Intake]:
    needed = [each.name for each in (schema.target, schema.weight) if each]
    table = _table(
        str(settings.split.test_path),
        settings,
        schema.input_names + needed,
        {each.name: each for each in schema.inputs},
    )
    if training.file:
        table = with_outcomes(table, training.file, training.settings.data)
    formulas, inputs = needed_for(schema.names, derivation.formulas)
    levels = {name: set(values.names) for name, values in train.columns.items() if isinstance(values, Levels)}
    typed = SchemaReader(schema, table.source, settings.data, needed, levels).apply_strictly(table.rows)
    file = table.source.name
    assert typed.outcomes is not None
    weights = np.ones(len(table.rows)) if typed.weights is None else typed.weights
    id_column = schema.id and find_column(schema.id, table.source.columns)
    columns = derived(formulas, typed.columns)
    sources = {name: values for name, values in typed.columns.items() if name in derivation.types}
    test = _sample(columns, sources, typed.outcomes, weights, _sharing(table, id_column), settings.data.weight_kind)
    test = _usable(test)
    unknown = typed.unknown_labels(schema)
    notices += [*table.source.notices, *_left_out_rows_note(file, len(weights) - len(test))]
    test = _filled(test, inputs, file, notices)
    if not len(test) or (unknown and not settings.data.good):
        raise InputError(
            f"{file}: column {quoted(schema.target.name)} holds {listed(unknown) or 'no outcome'}, unlike the "
            "training file.\nLabel both files in one way, or set data.bad and data.good."
        )
    notices += [unknown_labels_warning(schema, unknown)] if unknown else []
    notices += overlap_warning(
        training.table, table, [*filter(None, [schema.id]), *schema.input_names, schema.target.name]
    )
    if settings.data.date:
        date = require_column(settings.data.date, table.source.columns, file, "data.date")
        test = dated(test, Inference(table, settings.data), date)
    if test.relative:
        test = replace(test, weights=test.weights / test.weights.mean())
    target = require_column(schema.target.name, table.source.columns, file, "data.target")
    return test, Intake.of(table, target, typed.outcomes, weights, len(test))


def _outcomes(inference: Inference, roles: Roles, settings: Settings) -> Outcomes:
    weight = None
    weights = np.ones(len(inference.table.rows))
    if roles.weight:
        inferred = inference.number(roles.weight)
        weight = inferred.type
        weights = np.asarray(inferred.values)
        inference.require_no_stray_words(roles.target, None)
        for rows, why in weight_faults(weights):
            if rows.any():
                raise inference.reject(rows, roles.weight, why, "Mend the cell.")
    if settings.task == "regression":
        target = inference.number(roles.target)
        inference.require_no_stray_words(roles.target, None)
        return Outcomes(target.type, None, np.asarray(target.values), weight, weights)
    levels = inference.levels(roles.target)
    data = settings.data
    labels = learn_labels(levels, weights, roles.target, inference.table.source.name, data.bad, data.good)
    labels = labels.spelt_as_in(inference.table.rows.column(roles.target))
    return Outcomes(ColumnType(name=roles.target, kind="category"), labels, labels.outcomes(levels), weight, weights)


def _why_unusable(values: Column, weights: Floats, rules: ColumnRules) -> str | None:
    if isinstance(values, Levels) and rules.merged:
        grouped = [rules.group_of(name)[0] for name in values.names]
        names, codes = np.unique(grouped, return_inverse=True)
        values = Levels(codes[values.codes], names.tolist())
    why = why_useless(values)
    if not isinstance(values, Levels):
        return why
    if why is None and not rules.order and not common_levels(values.mass(weights)):
        why = "every level is rare"
    return NESTED if why and are_objects(values) else why


def _left_out_rows_note(file: str, count: int) -> list[Notice]:
    message = f"{file}: left out {count:,} rows that have no outcome, another label, or a weight of 0."
    return [Notice("left-out-rows", message)] if count else []
