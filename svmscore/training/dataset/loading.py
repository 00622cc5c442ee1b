"""From a training file and its settings to typed training and test samples, with every row accounted for.

`dataset_from` goes through four stages: it types the file, splits the rows, chooses the predictors, and fills the
samples. It then records the schema, the provenance and the notices. The code below follows that order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import InputError, quoted
from svmscore.core.memory import release_freed_memory
from svmscore.core.notices import Notice
from svmscore.core.threads import threads_for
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
from svmscore.reading.files.batch import Source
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
from svmscore.training.dataset.tables import first_row_with_key, training_table


@dataclass(frozen=True)
class Dataset:
    """A training file, ready to fit: its training and test samples, and all that was learned in reading it."""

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
    applicants: Sample | None  # a random part of all the rows, if many have no outcome and none is inferred
    target_formula: TargetFormula | None
    months: Floats | None  # the month of each training row's loan, if the file shows it

    def resolved(self, settings: Settings) -> Settings:
        """The settings as they apply to this file.

        Columns are named as the file spells them, derived columns inherit their sources' rules for blanks, and the
        special codes that were found are added.
        """
        used = needed_for(self.schema.names, self.derivation.formulas)[0]
        settings = with_inherited_blanks(self.codebook.applied(settings), used)
        return settings.with_data(special=with_codes(settings.data, self.found_codes, self.codebook.columns))

    def leaks(self, settings: Settings) -> list[Leak]:
        """The columns that may hold the outcome.

        With as-of outcomes, the columns in the definition of default are not suspected, as their values were known on
        that date.
        """
        provenance = self.provenance
        known = columns_of(provenance.definition) if provenance.as_of and provenance.definition else []
        return screened_leaks(self.train, self.derivation.formulas, settings, known)

    @property
    def weights_in_doubt(self) -> bool:
        """Whether the weights are of no stated kind, and their mean is too far from 1 for counts."""
        return self.weight_kind is None and odd_mean_weight(self.train.weights) is not None


def load_dataset(settings: Settings, allow: Sequence[str] = ()) -> Dataset:
    """Reads the training file into a dataset, and frees all that the samples do not need.

    `allow` names the findings that are accepted for this run alone, beside those in the settings.
    """
    table = training_table(settings)
    with threads_for(len(table.rows)):
        data = dataset_from(table, settings, allow)
        del table
        release_freed_memory()  # the cells' text
        train = data.train.with_sorted_columns() if settings.traits.has_shapes else data.train
    data = replace(
        data,
        train=train.detached(),
        test=data.test and data.test.detached(),
        applicants=data.applicants and data.applicants.detached(),
    )
    del train
    release_freed_memory()  # the whole table's values
    return data


def dataset_from(
    table: Table, settings: Settings, allow: Sequence[str] = (), keep_all_columns: bool = False
) -> Dataset:
    """Turns a training file's cells into typed training and test samples.

    `keep_all_columns` keeps even the useless ones. It is for the estimator's arrays, whose columns have no names.
    """
    file = _typed_file(table, settings, allow)
    split = _first_split(file)
    predictors = _chosen_predictors(file, split, keep_all_columns)
    samples = _final_samples(file, split, predictors)
    schema = _schema(file, predictors)
    provenance = _provenance(file, predictors, samples)
    notices = [*samples.notices, *_column_notices(file, predictors, schema), *_row_notices(file, samples, provenance)]

    test = samples.test
    outcomes = file.outcomes
    rows_used = len(samples.usable)
    exclusions = [
        Exclusions.of(file.table, file.roles.target, outcomes.values, outcomes.weights, rows_used, samples.inferred)
    ]
    if file.settings.split.test_path:
        test, test_exclusions = read_test_file(
            file.joined, samples.train, file.weight_kind, schema, predictors.derivation, file.target_formula, notices
        )
        test = test.only(predictors.used)
        exclusions.append(test_exclusions)

    return Dataset(
        train=samples.train,
        test=test,
        schema=schema,
        provenance=provenance,
        notices=notices,
        weight_kind=file.weight_kind,
        codebook=file.codebook,
        derivation=predictors.derivation,
        exclusions=exclusions,
        declared_codes=file.settings.data.special,
        found_codes=predictors.taken_codes,
        applicants=samples.applicants,
        target_formula=file.target_formula,
        months=_loan_months(file.table, file.roles, samples.train, file.settings),
    )


@dataclass(frozen=True)
class Outcomes:
    """The target and the weight: each one's type, and its value in every row of the file."""

    target: ColumnType
    labels: Labels | None
    values: Floats  # NaN where unknown
    weight: ColumnType | None
    weights: Floats


@dataclass(frozen=True)
class _TypedFile:
    """Stage 1: a training file with its outcomes beside it, and a role and a type for each column."""

    joined: JoinedTable
    settings: Settings  # as this file spells them
    codebook: Codebook
    inference: Inference
    roles: Roles
    outcomes: Outcomes
    weight_kind: str | None
    target_formula: TargetFormula | None
    marked: MarkedDeclines | None
    derivation: Derivation  # before any special code has been found

    @property
    def table(self) -> Table:
        return self.joined.table

    @property
    def source(self) -> Source:
        return self.table.source

    @property
    def raw_predictors(self) -> dict[str, Column]:
        """The values of the file's own predictors, without the derived ones."""
        return {name: predictor.values for name, predictor in self.roles.predictors.items()}


def _typed_file(table: Table, settings: Settings, allow: Sequence[str]) -> _TypedFile:
    """Derives or joins the outcomes, and gives each column a role and a type."""
    table, settings, target_formula = with_derived_target(table, settings)
    joined = JoinedTable.of(table, settings)
    table = joined.table
    codebook = Codebook.of(table.source)
    settings = codebook.applied(joined.settings)
    inference = Inference(table, settings.data)

    marked = MarkedDeclines.of(table, settings)
    target_sources = target_formula.source_names if target_formula else []
    decline_sources = marked.sources if marked else []
    roles = assign_roles(inference, settings, [*allow, *settings.allow], target_sources, decline_sources)

    outcomes = _outcomes(inference, roles, settings)
    weight_kind: str | None = settings.data.weight_kind
    if not weight_kind and _holds_counts(table, roles, outcomes):
        weight_kind = "count"
    derivation = Derivation.of(inference, settings, roles)
    return _TypedFile(
        joined, settings, codebook, inference, roles, outcomes, weight_kind, target_formula, marked, derivation
    )


def _outcomes(inference: Inference, roles: Roles, settings: Settings) -> Outcomes:
    """Reads the weights and the target. For a classifier, it also learns which labels mean a default."""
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


def _holds_counts(table: Table, roles: Roles, outcomes: Outcomes) -> bool:
    """Whether the file is a table of counts: a cross-tabulation whose weights are whole numbers."""
    whole_numbers = outcomes.weights.max() > 1 and not (outcomes.weights % 1).any()
    return bool(whole_numbers) and is_cross_tabulation(table, roles.target, {roles.weight, roles.id, *roles.unasked})


@dataclass(frozen=True)
class _Split:
    """Stage 2: the rows in order, and divided. They carry no values, which would be copied at each step."""

    everyone: Sample
    usable: Sample  # those with an outcome and a weight
    train: Sample
    test: Sample | None


def _first_split(file: _TypedFile) -> _Split:
    """Links each borrower's rows, puts all the rows in a fixed order, and divides the usable ones."""
    outcomes = file.outcomes
    borrowers = _borrowers(file.table, file.roles, {**file.derivation.sources, **file.raw_predictors}, outcomes)
    everyone = every_row({}, {}, outcomes.values, outcomes.weights, borrowers, file.weight_kind)
    everyone = dated(everyone, file.inference, file.roles.date)
    everyone = everyone.in_order(row_order(file.inference, file.roles, outcomes.values))
    release_freed_memory()
    split = _split_of(file, everyone, usable_rows(everyone))
    release_freed_memory()
    return split


def _borrowers(table: Table, roles: Roles, columns: Columns, outcomes: Outcomes) -> Indices | None:
    """For each row, the first row that it must stay with: one with its id or key, or of which it is a copy.

    Copies are not looked for among weighted rows, which are meant to be alike.
    """
    by_key = (without_crowds(first_row_with_key(table, name)) for name in roles.keys)
    copies = copied_rows(columns, outcomes.values) if columns and not outcomes.weight else None
    return linked(first_row_with_key(table, roles.id), *by_key, copies)


def _split_of(file: _TypedFile, everyone: Sample, usable: Sample) -> _Split:
    train, test = split_sample(usable, file.inference, file.roles, file.settings, file.weight_kind)
    return _Split(everyone, usable, train, test)


@dataclass(frozen=True)
class _Predictors:
    """Stage 3: the columns that the model may use, as judged on the training rows."""

    roles: Roles  # the file's, with the derived columns among them
    derivation: Derivation  # with the special codes that were found
    used: list[str]
    useless: dict[str, str]  # why each was left out
    left_out: dict[str, str]  # why, for every column that is not used
    seen_codes: dict[str, list[str]]  # numbers that look like special codes, by column
    taken_codes: dict[str, list[str]]  # the same, or none if the features can't score codes apart
    earlier: EarlierModel | None  # the model of --infer-from

    @property
    def values(self) -> dict[str, Column]:
        return {name: self.roles.predictors[name].values for name in self.used}


def _chosen_predictors(file: _TypedFile, split: _Split, keep_all_columns: bool) -> _Predictors:
    """Finds special codes, adds the derived columns, and leaves out the columns that can't predict."""
    settings = file.settings
    derivation = file.derivation
    numbers = {name: derivation.sources[name] for name, column in derivation.types.items() if column.kind == "number"}
    seen_codes = found_codes(numbers | file.raw_predictors, np.asarray(split.train.positions), settings.data)
    release_freed_memory()
    taken_codes = seen_codes if settings.features.numeric in ("auto", "shape") else {}
    if taken_codes.keys() & numbers:  # a formula must not do arithmetic on them
        with_taken = settings.with_data(special=with_codes(settings.data, taken_codes, file.source.columns))
        derivation = Derivation.of(file.inference, with_taken, file.roles).with_conditions_of(derivation)

    offered, not_offered = derivation.predictors(settings, file.marked.sources if file.marked else [])
    roles = replace(file.roles, predictors=file.roles.predictors | offered, left_out=file.roles.left_out | not_offered)
    columns = {name: predictor.values for name, predictor in roles.predictors.items()}
    earlier = EarlierModel.of(file.table, settings, file.marked) if settings.data.infer_from else None
    useless = {} if keep_all_columns else _useless_columns(columns, split.train, split.everyone, earlier, settings)
    used = [name for name in columns if name not in useless]

    causes = roles.left_out | useless
    left_out = {name: causes[name] for name in (*file.source.columns, *settings.data.derive) if causes.get(name)}
    if not used:
        reasons = "; ".join(f"{quoted(name)}: {why}" for name, why in list(left_out.items())[:8])
        raise InputError(
            f"{file.source.name} has no column that can be a predictor.\n{reasons or 'Check data.separator.'}"
        )
    _require_no_error_cells(file.inference, {name: columns[name] for name in used})
    return _Predictors(roles, derivation, used, useless, left_out, seen_codes, taken_codes, earlier)


def _useless_columns(
    columns: Columns, train: Sample, everyone: Sample, earlier: EarlierModel | None, settings: Settings
) -> dict[str, str]:
    """Why each column that can't predict is left out, judged on the training rows."""
    useless = {}
    for name, values in columns.items():
        # A column on which the earlier model declined may vary only among the declined.
        rows = everyone if earlier and find_column(name, earlier.model.score.encoder.names) else train
        if why := _why_unusable(values[np.asarray(rows.positions)], rows.weights, ColumnRules.of(name, settings)):
            useless[name] = why
    return useless


def _why_unusable(values: Column, weights: Floats, rules: ColumnRules) -> str | None:
    """Why a column can't predict once its levels are merged, or None if it can."""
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


def _require_no_error_cells(inference: Inference, columns: Columns) -> None:
    """Stops if a category holds one of the file's error cells, which would pass for a level."""
    errors = list(map(level_name, inference.table.source.error_cells))
    for name, values in columns.items():
        if errors and isinstance(values, Levels) and (rows := values.isin(errors)).any():
            raise inference.reject(rows, name, *ERROR_CELL)


@dataclass(frozen=True)
class _Samples:
    """Stage 4: the rows that are fitted and tested, with their values and any inferred outcomes."""

    usable: Sample  # training and test rows together, without values
    train: Sample
    test: Sample | None
    applicants: Sample | None
    inferred: int  # the applicants who were given an outcome
    take_up: float  # the share with an outcome, among the applicants who were not declined
    notices: list[Notice]


def _final_samples(file: _TypedFile, split: _Split, predictors: _Predictors) -> _Samples:
    """Drops the rows that are all blank, infers outcomes for the declined, and attaches the values."""
    file_name = file.source.name
    derivation = predictors.derivation
    notices = [*file.source.notices, *(file.marked.notices if file.marked else [])]
    unusable = len(file.table.rows) - len(split.usable)

    # Only now is it known which rows are blank in every predictor. If there are any, the rest are divided again.
    readable = file.raw_predictors | dict(derivation.sources)
    inputs = {column: readable[column] for column in needed_for(predictors.used, derivation.formulas)[1]}
    filled = filled_rows(split.usable, inputs, file_name, notices)
    if len(filled) < len(split.usable):
        split = _split_of(file, split.everyone, filled)

    train = split.train
    take_up = 1.0
    earlier = predictors.earlier
    if earlier:
        unknown = filled_rows(without_outcome(split.everyone, file.settings), inputs, file_name, [])
        take_up = earlier.take_up(train, split.usable, unknown)
        train = earlier.inferred_into(train, split.test, split.everyone, unknown, take_up)
    train = train.with_values(predictors.values, derivation.sources)
    test = split.test and split.test.with_values(predictors.values, derivation.sources)
    if earlier:
        notices += earlier.doubts(train, unknown, predictors.roles, file.settings)

    # An inferred applicant has two rows: one as a default, and one as repaid.
    inferred = 0 if train.inferred is None else int(train.inferred.sum()) // 2
    applicants = None if inferred else some_applicants(split.everyone, inputs)
    applicants = applicants and applicants.with_values(predictors.values, derivation.sources)
    notices += left_out_rows_note(file_name, unusable - inferred)
    return _Samples(split.usable, train, test, applicants, inferred, take_up, notices)


def _schema(file: _TypedFile, predictors: _Predictors) -> Schema:
    """The types by which a saved model will read every later file."""
    derivation = predictors.derivation
    schema = Schema(
        separator=file.source.separator,
        predictors=[_labelled(predictors.roles.predictors[name].type, file.codebook) for name in predictors.used],
        target=_labelled(file.outcomes.target, file.codebook),
        labels=file.outcomes.labels,
        weight=file.outcomes.weight,
        id=file.roles.id,
        filters=derivation.filters,
    )
    policy_trees = list(derivation.strategy.trees.values())
    return with_sources(schema, predictors.used, policy_trees, derivation.formulas, derivation.types)[0]


def _labelled(column: ColumnType, codebook: Codebook) -> ColumnType:
    """The column's type, with the labels that the codebook gives its values."""
    return column.model_copy(update={"labels": codebook.labels.get(column.name, {})})


def _provenance(file: _TypedFile, predictors: _Predictors, samples: _Samples) -> Provenance:
    """The record, kept in the model, of which file it came from and which rows and columns were left out."""
    usable = samples.usable
    joined = file.joined
    earlier = predictors.earlier
    return Provenance(
        sha256=file.source.sha256,
        rows=as_count(usable.weights.sum()),
        defaults=as_count(usable.weights[usable.outcomes == 1].sum()) if file.outcomes.labels else None,
        left_out_rows=len(file.table.rows) - len(usable) - samples.inferred + file.source.filtered,
        filtered_rows=file.source.filtered,
        left_out_columns=predictors.left_out,
        window=joined.file.window if joined.file else None,
        outcomes=joined.facts(np.asarray(samples.train.positions)),
        inferred=earlier.record(samples.train, samples.take_up) if earlier else None,
    )


def _column_notices(file: _TypedFile, predictors: _Predictors, schema: Schema) -> Iterator[Notice]:
    """What was decided about the columns without being asked, and what looks wrong in them."""
    settings = file.settings
    roles = predictors.roles
    derivation = predictors.derivation
    yield from left_out_columns_notes(predictors.useless | roles.unasked, file.inference, settings)

    levels = levels_in(derivation.sources)
    trees = [*derivation.strategy.trees.values(), *(formula.tree for formula in derivation.formulas)]
    yield from unknown_level_notes(trees, levels)
    yield from protected_sources(predictors.used, derivation.formulas, derivation.strategy.trees, levels)

    codes = {name: found for name, found in predictors.seen_codes.items() if name in schema.input_names}
    yield from found_codes_notes(codes, "are scored apart from its amounts" if predictors.taken_codes else None)
    yield from unused_settings_notes(schema, settings)
    yield from placeholder_notes(schema, file.inference, settings)
    yield from missing_kinds_note(file.source, predictors.used, settings)

    columns = [predictor.values for predictor in roles.predictors.values()]
    yield from duplicates_note(file.table, {roles.id, *roles.unasked}, columns)
    yield from (predictor.notice for predictor in roles.predictors.values() if predictor.notice)
    yield from (notice for notice in roles.notices if notice.column not in predictors.useless)


def _row_notices(file: _TypedFile, samples: _Samples, provenance: Provenance) -> Iterator[Notice]:
    """Where the rows may not be separate borrowers: repeated ids, a history, and weights."""
    usable = samples.usable
    file_name = file.source.name
    yield from repeated_ids_note(usable.units if usable.by_id else None, file_name)
    if (file.roles.id or file.roles.keys) and not provenance.as_of:
        yield from panel_note(usable, file_name, bool(file.joined.file))
    yield from shared_ids_note(samples.train, samples.test)
    if file.weight_kind is None:
        yield from _weight_scale_note(samples.train)
    if has_counts_to_divide(usable, file.weight_kind):
        yield _divided_counts_note(was_told=bool(file.settings.data.weight_kind))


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


def _loan_months(table: Table, roles: Roles, train: Sample, settings: Settings) -> Floats | None:
    """The month of each training row's loan, from the date that was named, or else the file's only one."""
    name = roles.date or only_date(table.rows, table.source.columns)
    if name is None:
        return None
    months = loan_months(table.rows.column(name), table.source, settings.data.date_format)
    return months[np.asarray(train.positions)]
