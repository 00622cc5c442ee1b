"""Reject inference: outcomes for the applicants who were turned down, from an earlier model's PDs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.feed import Feed, feed_findings
from svmscore.book.vetting.feed_tally import FeedTally
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.formulas.conditions import ConditionReader
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import TRUE
from svmscore.model.file import read_model
from svmscore.model.fitted import RiskModel, require_risk_model
from svmscore.model.history import InferredRows
from svmscore.model.lending import APPROVE
from svmscore.model.policy_notes import unknown_level_notes
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.periods import as_periods
from svmscore.reading.columns.values import Column, Levels, levels_in
from svmscore.reading.files.names import find_column, require_column
from svmscore.reading.files.reader import Table
from svmscore.risk.table import as_count
from svmscore.training.dataset.leaks import KNOWN_AT_DECISION
from svmscore.training.dataset.roles import Roles
from svmscore.training.dataset.sample import Sample

PD_GRAIN = 2.0**-24  # so that a pair's weights add up to exactly one row
CHANCE = 1e-6
TELLING = 0.5  # of the declined, who share a value ...
RARER = 10  # ... that is this many times as rare among the booked
_UNLIKE_REMEDY = (
    "That model would infer wrong outcomes. Mend the file; or, if the declined never had such a column, train that "
    "model again with the column in data.drop."
)
_AS_SAVED = ("data.decimal", "data.thousands", "data.date_format", "data.missing", "data.not_missing", "data.recode")


@dataclass(frozen=True)
class MarkedDeclines:
    """The applicants whom data.declined marks as turned down."""

    rows: Mask
    sources: list[str]  # the columns that it reads
    notices: list[Notice]

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "MarkedDeclines | None":
        """Evaluates data.declined on every row of the file; None if it is not set."""
        data = settings.data
        if not data.declined:
            return None
        if not data.infer_from:
            raise InputError(
                "data.declined marks the declined, but there is no model to infer their outcomes from.\n"
                "Add --infer-from MODEL.json. If you have no earlier model, first train one without data.declined."
            )
        scope = Scope(settings, table.source.columns, cell_types(Inference(table, data), {}, data.categorical), ())
        tree = scope.condition("data.declined", data.declined)
        reader = ConditionReader(table.source, data, scope, tree.columns, {})
        columns = reader.strictly(table.rows)
        notices = list(unknown_level_notes([tree], levels_in(columns)))
        return cls(evaluate(tree, columns, len(table.rows)) == TRUE, [column.name for column in reader.types], notices)


@dataclass(frozen=True)
class EarlierModel:
    """The model of --infer-from, with its score for each row of the training file, and who was turned down."""

    model: RiskModel
    scores: Floats
    is_declined: Mask
    is_marked: bool  # whether data.declined says who was, and not the model's policy
    notices: list[Notice]

    @classmethod
    def of(cls, table: Table, settings: Settings, marked: MarkedDeclines | None) -> "EarlierModel":
        """Loads the model, scores every row with it, and notes where the file is unlike its training data."""
        path = str(settings.data.infer_from)
        model = require_risk_model(read_model(path), "--infer-from")
        if not model.lending.policy and not marked:
            raise InputError(
                f"{path} has no policy, so it is not known whom it declined.\n"
                "Name the model that was live, or mark the declined with a condition in data.declined."
            )
        source = table.source
        for name in model.inputs.columns.input_names:
            require_column(name, source.columns, source.name, f"the model of --infer-from, {path},")
        setup = ScoringSetup.of(model, {key: value for key, value in settings.changed().items() if key in _AS_SAVED})
        setup = replace(setup, schema=setup.schema.replaced(weight=None))
        rows = model.assess(setup.reader(source).apply_strictly(table.rows).columns)
        feed = Feed(source.name, FeedTally.of(model, rows), source.where_columns, bool(source.where))
        faults = feed_findings(model, [feed])
        notices = [
            replace(fault, code="unlike-old-model", finding=f"for {path}: {fault.finding}", remedy=_UNLIKE_REMEDY)
            for fault in faults
        ]
        is_declined = marked.rows if marked else model.decide(rows) != APPROVE
        return cls(model, rows.scores, is_declined, marked is not None, notices)

    @property
    def columns(self) -> list[str]:
        """The names of its predictors, and of the raw columns that it reads."""
        return [*self.model.score.encoder.names, *self.model.inputs.columns.input_names]

    def take_up(self, train: Sample, known: Sample, unknown: Sample) -> float:
        """The share with an outcome, among the applicants of training's periods who were not turned down."""
        with_outcome = known.weights[_in_periods_of(train, known)].sum()
        is_not_declined = ~self.is_declined[np.asarray(unknown.positions)]
        without = unknown.weights[is_not_declined & _in_periods_of(train, unknown)].sum()
        return float(with_outcome / (with_outcome + without))

    def inferred_into(
        self, train: Sample, test: Sample | None, everyone: Sample, unknown: Sample, take_up: float
    ) -> Sample:
        """The training rows, and then each of the declined twice: as a default, and as repaid.

        The pair is weighted by the earlier model's PD, shifted to fit the real outcomes. `unknown` are the rows that
        lack only an outcome, and `everyone` is every row of the file.
        """
        declined = unknown[np.flatnonzero(self._can_infer(unknown, train, test))]
        if not len(declined):
            return train
        real_positions = np.asarray(train.positions)
        positions = np.asarray(declined.positions)
        calibration = self.model.rating.calibration
        rate = float(np.average(train.outcomes, weights=train.weights))
        shifted = calibration.shifted(calibration.shift_to(rate, self.scores[real_positions], train.weights))
        pds = np.clip(np.round(shifted.pd(self.scores[positions]) / PD_GRAIN) * PD_GRAIN, PD_GRAIN, 1 - PD_GRAIN)

        in_file_order = everyone[np.argsort(np.asarray(everyone.positions))]
        weights = take_up * declined.weights  # as many of them would have gone elsewhere, too
        if train.relative:  # the split has rescaled the training rows'
            weights = weights * train.weights.sum() / in_file_order.weights[real_positions].sum()
        units = declined.units if train.by_id else declined.units + train.units.max() + 1
        return replace(
            in_file_order[np.concatenate([real_positions, positions, positions])],
            outcomes=np.concatenate([train.outcomes, np.ones(len(positions)), np.zeros(len(positions))]),
            weights=np.concatenate([train.weights, weights * pds, weights * (1 - pds)]),
            units=np.concatenate([train.units, units, units]),
            inferred=np.arange(len(train) + 2 * len(positions)) >= len(train),
        )

    def _can_infer(self, unknown: Sample, train: Sample, test: Sample | None) -> Mask:
        """Which `unknown` rows were declined in training's periods, have a score, and are no test borrower's."""
        positions = np.asarray(unknown.positions)
        chosen = self.is_declined[positions] & np.isfinite(self.scores[positions]) & _in_periods_of(train, unknown)
        if test and train.by_id:  # a borrower's rows stay on one side
            chosen &= ~np.isin(unknown.units, np.setdiff1d(test.units, train.units))
        return chosen

    def record(self, train: Sample, take_up: float) -> InferredRows:
        """What the model's history keeps about the inferred rows."""
        weights = train.weights * (False if train.inferred is None else train.inferred)
        return InferredRows(
            model_id=self.model.id,
            rows=as_count(weights.sum()),
            defaults=as_count(weights @ train.outcomes),
            take_up=take_up,
        )

    def doubts(self, train: Sample, unknown: Sample, roles: Roles, settings: Settings) -> Iterator[Notice]:
        """Notices that cast doubt on the inference, such as a column that gives the old decision away."""
        yield from self.notices
        yield from self._passed_over(train, unknown, roles)
        if train.inferred is None:
            return
        for name, values in train.columns.items():
            if find_column(name, self.columns):
                continue
            telling = _telling_value(values, train.inferred)
            if not telling:
                continue
            value, among_declined, among_others = telling
            finding = (
                f"column {quoted(name)} may give the old decision away: it is {value} for {among_declined:.0%} of the "
                f"declined, and for {among_others:.0%} of the others."
            )
            mend = {"data.drop": [*settings.data.drop, name]}
            yield Notice("possible-leak", finding, name, mend=mend, question=KNOWN_AT_DECISION)

    def _passed_over(self, train: Sample, unknown: Sample, roles: Roles) -> Iterator[Notice]:
        """A notice if the declined who should have been inferred were not, or if too many were."""
        from svmscore.risk.binomial import jeffreys_p

        is_declined = self.is_declined[np.asarray(unknown.positions)]
        undated = 0 if unknown.days is None else int(np.count_nonzero(np.isnan(unknown.days[is_declined])))
        real = train.real
        booked_anyway = self.is_declined[np.asarray(real.positions)]
        pds = self.model.rating.calibration.pd(self.scores[np.asarray(real.positions)])
        level = real.outcomes[~booked_anyway].sum() / max(pds[~booked_anyway].sum(), 1e-9)
        expected = min(level, 1) * pds[booked_anyway].sum()
        rows = int(booked_anyway.sum())
        defaults = int(real.outcomes[booked_anyway].sum())
        who = "data.declined marks" if self.is_marked else f"model {self.model.id} does not approve"
        if undated > is_declined.sum() / RARER:
            finding = f"{undated:,} of the declined have no {quoted(roles.date)}, so they can't be inferred."
            yield Notice("not-inferred", finding, remedy="Use the date of the application, which every row has.")
        elif expected > RARER * defaults and 1 - jeffreys_p(defaults, rows, expected / rows) < CHANCE:
            finding = (
                f"{rows:,} rows that {who} have an outcome, but only {defaults:,} "
                f"default, where about {expected:,.0f} should. The declined seem to be marked as good."
            )
            yield Notice("not-inferred", finding, remedy="Leave their outcome blank, or give --outcomes.")
        elif train.inferred is None:
            finding = (
                f"nothing can be inferred: in the periods of the training rows, no row that {who} lacks an outcome."
            )
            yield Notice(
                "not-inferred", finding, remedy="Give all the applications, the declined too.", degree="slight"
            )
        elif unknown.days is None and "dates" in roles.unasked.values() and (~is_declined).sum() > len(real) / RARER:
            finding = "many of the approved have no outcome yet, but the declined of all periods are inferred."
            yield Notice("not-inferred", finding, remedy="To keep to the same periods, set data.date.", degree="remark")


def _in_periods_of(train: Sample, rows: Sample) -> Mask:
    """Which of the rows fall in a period that has training rows. Without dates, all do."""
    if train.days is None or rows.days is None:
        return np.ones(len(rows), bool)
    return np.isin(as_periods(rows.days), as_periods(train.days))


def _telling_value(values: Column, inferred: Mask) -> tuple[str, float, float] | None:
    """The inferred rows' commonest value, in words, with its share among them and among the other rows.

    It is None unless that value all but tells the two apart.
    """
    codes = values.codes if isinstance(values, Levels) else np.nan_to_num(values, nan=np.inf)
    distinct, counts = np.unique(codes[inferred], return_counts=True)
    here = float(counts.max() / counts.sum())
    commonest = distinct[counts.argmax()]
    elsewhere = float(np.mean(codes[~inferred] == commonest))
    if here < TELLING or here <= RARER * elsewhere or counts.max() <= 2 * RARER:
        return None
    if isinstance(values, Levels):
        words = quoted(values.names[commonest]) if values.names[commonest] else "blank"
    else:
        words = f"{commonest:,.10g}" if np.isfinite(commonest) else "blank"
    return words, here, elsewhere
