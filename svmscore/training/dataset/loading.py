"""From a training file and its settings to typed training and test samples, with every row accounted for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, quoted
from svmscore.core.machine import release_freed, threads_for
from svmscore.core.notices import Notice
from svmscore.features.rules import ColumnRules, common_levels
from svmscore.features.special_codes import found_codes, found_codes_notes, with_codes
from svmscore.formulas.blanks import with_inherited_blanks
from svmscore.formulas.definitions import columns_of
from svmscore.formulas.tree import needed_for
from svmscore.model.history import Provenance
from svmscore.model.inputs import TargetFormula
from svmscore.model.policy_notes import unknown_level_notes
from svmscore.outcomes.joining import JoinedTable
from svmscore.reading.columns.codebook import Codebook
from svmscore.reading.columns.ids import repeated_ids_note
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.labels import Labels, learn_labels
from svmscore.reading.columns.loan_date import loan_months, only_date
from svmscore.reading.columns.lookalikes import are_objects, why_useless
from svmscore.reading.columns.schema import ERROR_CELL, ColumnType, Schema, weight_faults
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import Column, Columns, Levels, levels_in
from svmscore.reading.files.names import find_column
from svmscore.reading.files.reader import Table
from svmscore.risk.observed import odd_mean_weight
from svmscore.risk.table import as_count
from svmscore.training.dataset.borrowers import copied_rows, linked, without_crowds
from svmscore.training.dataset.column_notes import (
    NESTED,
    left_out_columns_notes,
    missing_kinds_note,
    placeholder_notes,
    unused_settings_notes,
)
from svmscore.training.dataset.declined import EarlierModel, MarkedDeclines
from svmscore.training.dataset.derivation import Derivation, protected_sources, with_sources
from svmscore.training.dataset.derived_target import with_derived_target
from svmscore.training.dataset.exclusions import (
    Exclusions,
    every_row,
    filled_rows,
    left_out_rows_note,
    some_applicants,
    usable_rows,
    without_outcome,
)
from svmscore.training.dataset.held_out_file import read_test_file
from svmscore.training.dataset.leaks import Leak, screened_leaks
from svmscore.training.dataset.repeats import duplicates_note, is_cross_tabulation, panel_note, shared_ids_note
from svmscore.training.dataset.roles import Roles, assign_roles
from svmscore.training.dataset.sample import Sample
from svmscore.training.dataset.splitting import dated, has_counts_to_divide, row_order, split_sample
from svmscore.training.dataset.tables import rows_sharing, training_table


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
    exclusions: list[Exclusions]  # of the training file, and of a test file if there is one
    declared_codes: list[str] | dict[str, list[str]]  # data.special
    found_codes: dict[str, list[str]]  # special codes that were taken without being declared
    applicants: Sample | None  # some of all the rows, where many have no outcome and none is inferred
    target_formula: TargetFormula | None
    months: Floats | None  # in which each training row's loan was made, if the file shows that

    def resolved(self, settings: Settings) -> Settings:
        """As this file spells them, and with what derived columns inherit."""
        used = needed_for(self.schema.names, self.derivation.formulas)[0]
        settings = with_inherited_blanks(self.codebook.applied(settings), used)
        return settings.with_data(special=with_codes(settings.data, self.found_codes, self.codebook.columns))

    def leaks(self, settings: Settings) -> list[Leak]:
        """The columns that may hold the outcome. A loan's arrears in an as-of period foretell it, but were known."""
        origin = self.provenance
        known = columns_of(origin.definition) if origin.as_of and origin.definition else []
        return screened_leaks(self.train, self.derivation.formulas, settings, known)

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
    table = training_table(settings)
    with threads_for(len(table.rows)):
        data = dataset_from(table, settings, allow)
        del table
        release_freed()  # the cells' text
        train = data.train.sorted() if settings.traits.has_shapes else data.train
    data = replace(
        data,
        train=train.detached(),
        test=data.test and data.test.detached(),
        applicants=data.applicants and data.applicants.detached(),
    )
    del train
    release_freed()  # the whole table's values
    return data


def dataset_from(table: Table, settings: Settings, allow: Sequence[str] = (), keep_constants: bool = False) -> Dataset:
    """An array's columns are known by position, so with `keep_constants` none is left out."""
    table, settings, target_formula = with_derived_target(table, settings)
    joined = JoinedTable.of(table, settings)
    table = joined.table
    settings = joined.settings
    source = table.source
    codebook = Codebook.of(source)
    settings = codebook.applied(settings)
    inference = Inference(table, settings.data)
    marked = MarkedDeclines.of(table, settings)
    target_sources = target_formula.source_names if target_formula else []
    roles = assign_roles(
        inference, settings, [*allow, *settings.allow], target_sources, marked.sources if marked else []
    )
    outcomes = _outcomes(inference, roles, settings)
    weight_kind = settings.data.weight_kind or ("count" if _holds_counts(table, roles, outcomes) else None)
    derivation = Derivation.of(inference, settings, roles)
    raw = {name: each.values for name, each in roles.predictors.items()}
    borrowers = _borrowers(table, roles, {**derivation.sources, **raw}, outcomes)
    # The rows are put in order and divided without their values, which would have to be copied each time.
    rows = every_row({}, {}, outcomes.values, outcomes.weights, borrowers, weight_kind)
    rows = dated(rows, inference, roles.date).in_order(row_order(inference, roles, outcomes.values))
    release_freed()
    whole = usable_rows(rows)
    train, test = split_sample(whole, inference, roles, settings, weight_kind)
    release_freed()

    numbers = {name: derivation.sources[name] for name, each in derivation.types.items() if each.kind == "number"}
    codes = found_codes(numbers | raw, np.asarray(train.lines), settings.data)
    release_freed()
    taken_codes = codes if settings.features.numeric in ("auto", "shape") else {}
    if taken_codes.keys() & numbers:  # a formula must not do arithmetic on them
        with_taken = settings.with_data(special=with_codes(settings.data, taken_codes, source.columns))
        derivation = Derivation.of(inference, with_taken, roles).with_conditions_of(derivation)

    offered, not_offered = derivation.predictors(settings, marked.sources if marked else [])
    roles.predictors |= offered
    roles.left_out |= not_offered
    columns = {name: each.values for name, each in roles.predictors.items()}
    earlier = EarlierModel.of(table, settings, marked) if settings.data.infer_from else None
    useless = {} if keep_constants else _useless_columns(columns, train, rows, earlier, settings)
    used = [name for name in columns if name not in useless]
    left_out = {
        name: why for name in (*source.columns, *settings.data.derive) if (why := (roles.left_out | useless).get(name))
    }
    if not used:
        reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(left_out.items())[:8])
        raise InputError(f"{source.name} has no column that can be a predictor.\n{reasons or 'Check data.separator.'}")
    _require_no_error_cells(inference, {name: columns[name] for name in used})
    notices = [*source.notices, *(marked.notices if marked else [])]
    unusable = len(table.rows) - len(whole)
    predictors = {name: columns[name] for name in used}
    readable = raw | dict(derivation.sources)
    inputs = {name: readable[name] for name in needed_for(used, derivation.formulas)[1]}
    if len(filled := filled_rows(whole, inputs, source.name, notices)) < len(whole):
        whole = filled
        train, test = split_sample(whole, inference, roles, settings, weight_kind)
    if earlier:
        unknown = filled_rows(without_outcome(rows, settings), inputs, source.name, [])
        take_up = earlier.take_up(train, whole, unknown)
        train = earlier.inferred_into(train, test, rows, unknown, take_up)
    train = train.with_values(predictors, derivation.sources)
    test = test and test.with_values(predictors, derivation.sources)
    if earlier:
        notices += earlier.doubts(train, unknown, roles, settings)
    inferred = 0 if train.inferred is None else int(train.inferred.sum()) // 2
    applicants = None if inferred else some_applicants(rows, inputs)
    notices += left_out_rows_note(source.name, unusable - inferred)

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
        outcomes=joined.facts(np.asarray(train.lines)),
        inferred=earlier.record(train, take_up) if earlier else None,
    )
    notices += [
        *left_out_columns_notes(useless | roles.unasked, inference, settings),
        *unknown_level_notes([*trees, *(each.tree for each in derivation.formulas)], levels_in(derivation.sources)),
        *protected_sources(used, derivation.formulas, derivation.strategy.trees, levels_in(derivation.sources)),
        *found_codes_notes(
            {name: found for name, found in codes.items() if name in schema.input_names},
            "are scored apart from its amounts" if taken_codes else None,
        ),
        *unused_settings_notes(schema, settings),
        *placeholder_notes(schema, inference, settings),
        *missing_kinds_note(source, used, settings),
        *duplicates_note(table, {roles.id, *roles.unasked}, columns.values()),
        *(each.notice for each in roles.predictors.values() if each.notice),
        *(each for each in roles.notices if each.column not in useless),
        *repeated_ids_note(whole.units if whole.by_id else None, source.name),
        *(
            panel_note(whole, source.name, bool(joined.file))
            if (roles.id or roles.keys) and not provenance.as_of
            else []
        ),
        *shared_ids_note(train, test),
    ]
    if weight_kind is None:
        notices += _weight_scale_note(train)
    if has_counts_to_divide(whole, weight_kind):
        notices.append(_divided_counts_note(was_told=bool(settings.data.weight_kind)))
    exclusions = [Exclusions.of(table, roles.target, outcomes.values, outcomes.weights, len(whole), inferred)]
    if settings.split.test_path:
        test, test_exclusions = read_test_file(joined, train, schema, derivation, target_formula, notices)
        test = test.only(used)
        exclusions.append(test_exclusions)
    return Dataset(
        train,
        test,
        schema,
        provenance,
        notices,
        weight_kind,
        codebook,
        derivation,
        exclusions,
        settings.data.special,
        taken_codes,
        applicants and applicants.with_values(predictors, derivation.sources),
        target_formula,
        _loan_months(table, roles, train, settings),
    )


def _loan_months(table: Table, roles: Roles, train: Sample, settings: Settings) -> Floats | None:
    name = roles.date or only_date(table.rows, table.source.columns)
    if name is None:
        return None
    months = loan_months(table.rows.column(name), table.source, settings.data.date_format)
    return months[np.asarray(train.lines)]


def _useless_columns(
    columns: Columns, train: Sample, everyone: Sample, earlier: EarlierModel | None, settings: Settings
) -> dict[str, str]:
    """Why each column that can't predict is left out, judged on the training rows."""
    useless = {}
    for name, values in columns.items():
        # A column on which the earlier model declined may vary only among the declined.
        rows = everyone if earlier and find_column(name, earlier.model.score.encoder.names) else train
        if why := _why_unusable(values[np.asarray(rows.lines)], rows.weights, ColumnRules.of(name, settings)):
            useless[name] = why
    return useless


def _borrowers(table: Table, roles: Roles, columns: Columns, outcomes: Outcomes) -> Indices | None:
    """For each row, the first that must stay with it. Weighted rows are meant to be alike."""
    by_key = (without_crowds(rows_sharing(table, name)) for name in roles.keys)
    copies = copied_rows(columns, outcomes.values) if columns and not outcomes.weight else None
    return linked(rows_sharing(table, roles.id), *by_key, copies)


def _weight_scale_note(train: Sample) -> list[Notice]:
    if odd_mean_weight(train.weights) is None:
        return []
    finding = f"the mean row weight is {train.weights.mean():,.4g}, and each unit of it counts as a borrower."
    remedy = (
        "If the weights are amounts or shares: --set data.weight_kind=relative ; "
        "if they are counts: --set data.weight_kind=count"
    )
    return [Notice("weight-scale", finding, remedy=remedy)]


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


def _require_no_error_cells(inference: Inference, columns: Columns) -> None:
    errors = list(map(level_name, inference.table.source.error_cells))
    for name, values in columns.items():
        if errors and isinstance(values, Levels) and (rows := values.isin(errors)).any():
            raise inference.reject(rows, name, *ERROR_CELL)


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
    labels = learn_labels(
        levels, weights, roles.target, inference.table.source.name, data.bad, data.good, bool(roles.outcome_sources)
    )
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
