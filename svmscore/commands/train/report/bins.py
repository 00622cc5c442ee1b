"""Each column's bins, with what the training rows and the test rows show in them."""

from dataclasses import dataclass

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.commands.train.report.dossier import Dossier, ScoredSet
from svmscore.features.bins import Bin, Binning, binning_of
from svmscore.features.profile import Profile
from svmscore.features.rules import ColumnRules
from svmscore.features.summary import ColumnSummary
from svmscore.model.fitted import Model
from svmscore.render.shapes import ShapeTable, shape_tables
from svmscore.risk.binomial import jeffreys_interval
from svmscore.risk.screening import information_value
from svmscore.risk.stability import psi, weights_of_evidence


@dataclass(frozen=True)
class BinFigures:
    """Of one set of rows, by bin. A mean is NaN where the bin is empty."""

    rows: Floats
    totals: Floats  # of the outcome: the defaults
    expected: Floats  # the mean PD, or prediction
    borrowers: Floats  # the independent ones that the rows are worth

    @classmethod
    def of(cls, scored: ScoredSet, name: str, binning: Binning) -> "BinFigures":
        seen = scored.seen
        size = len(binning.bins)
        bins = binning.of_values(scored.sample.columns[name])
        rows = np.bincount(bins, seen.weights, size)
        totals = np.bincount(bins, seen.weights * seen.outcomes, size)
        expected = _mean(np.bincount(bins, seen.weights * scored.expected, size), rows)
        return cls(rows, totals, expected, rows / seen.design_effects(bins, size, seen.outcomes))

    @property
    def rates(self) -> Floats:
        return _mean(self.totals, self.rows)

    @property
    def rate_interval(self) -> tuple[Floats, Floats]:
        return jeffreys_interval(np.nan_to_num(self.rates) * self.borrowers, self.borrowers)

    @property
    def _has_both_classes(self) -> bool:
        return bool(0 < self.totals.sum() < self.rows.sum())

    @property
    def woe(self) -> Floats:
        if not self._has_both_classes:
            return np.full(len(self.rows), np.nan)
        has_both = (self.totals > 0) & (self.totals < self.rows)
        return np.where(has_both, weights_of_evidence(self.rows, self.totals), np.nan)

    @property
    def iv(self) -> float | None:
        return information_value(self.rows, self.totals) if self._has_both_classes else None


@dataclass(frozen=True)
class BinnedColumn:
    feature: ColumnSummary
    binning: Binning
    by_set: dict[str, BinFigures]
    effects: Floats  # by bin, in the unit that `effect_name` gives

    @property
    def name(self) -> str:
        return self.feature.column

    @property
    def train(self) -> BinFigures:
        return self.by_set["Train"]

    @property
    def psi(self) -> float | None:
        return psi(self.by_set["Test"].rows, self.train.rows) if "Test" in self.by_set else None

    @property
    def filled(self) -> Indices:
        return np.flatnonzero(sum(each.rows for each in self.by_set.values()))


def binned_columns(dossier: Dossier) -> list[BinnedColumn]:
    """The most important first."""
    model = dossier.model
    tallies = dossier.train.sample.tallies
    binnings = {}
    for feature in model.encoder.columns:
        profile = Profile.learn(tallies.of(ColumnRules.of(feature.column, dossier.settings)), feature)
        binnings[feature.column] = binning_of(feature, profile, on_card=model.traits.is_table)
    effects = _effects(dossier, binnings)
    columns = {}
    for feature in model.encoder.columns:
        name = feature.column
        by_set = {each.name: BinFigures.of(each, name, binnings[name]) for each in dossier.sets}
        columns[name] = BinnedColumn(feature, binnings[name], by_set, effects[name])
    order = model.explanation.importance if model.explanation else columns
    return [columns[name] for name in order]


def effect_name(model: Model) -> str:
    if model.card:
        return "Points"
    return "Effect on score" if model.explanation else "Mean score"


def _effects(dossier: Dossier, binnings: dict[str, Binning]) -> dict[str, Floats]:
    model = dossier.model
    if model.card:
        return {each.column: 0 - each.at(binnings[each.column].examples) for each in model.encoder.shapes}
    if model.traits.has_shapes:
        return {each.shape.column: _shape_by_bin(each) for each in shape_tables(model)}
    return _mean_contributions(dossier, binnings)


def _shape_by_bin(table: ShapeTable) -> Floats:
    return np.array([table.scale * each.height if each.rows else np.nan for each in table.all_bins])


def _mean_contributions(dossier: Dossier, binnings: dict[str, Binning]) -> dict[str, Floats]:
    """A kernel's score can't be divided among the columns, so each is given the whole of it."""
    model = dossier.model
    rows = {name: np.zeros(len(each.bins)) for name, each in binnings.items()}
    totals = {name: np.zeros(len(each.bins)) for name, each in binnings.items()}
    for batch in dossier.train.batches():
        if model.explanation:
            parts = list(model.contributions(batch.columns))
        else:
            parts = [model.scores(batch.columns)] * len(binnings)
        for (name, binning), part in zip(binnings.items(), parts, strict=True):
            bins = binning.of_values(batch.columns[name])
            rows[name] += np.bincount(bins, batch.weights, len(binning.bins))
            totals[name] += np.bincount(bins, batch.weights * part, len(binning.bins))
    return {name: _mean(totals[name], rows[name]) for name in binnings}


def _mean(totals: Floats, rows: Floats) -> Floats:
    return totals / np.where(rows > 0, rows, np.nan)


def bin_label(own: Bin) -> str:
    """A tenth of the rows is named by both of its ends, so that a reader can count it again."""
    if own.kind != "range" or not own.label.startswith("to "):
        return own.label
    ends = [f"{word} {edge:,.8g}" for word, edge in (("over", own.low), ("up to", own.high)) if edge is not None]
    return ", ".join(ends) or "any value"
