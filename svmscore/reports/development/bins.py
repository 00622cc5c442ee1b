"""Each column's bins, with what the training rows and the test rows show in them."""

from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Floats, Indices
from svmscore.features.bin_table import BinTable, usual_table
from svmscore.features.bins import Bins
from svmscore.features.summary import ColumnSummary
from svmscore.model.fitted import Model
from svmscore.reading.columns.values import by_value
from svmscore.reports.development.report_data import ReportData, ScoredSet
from svmscore.reports.shapes import shape_tables
from svmscore.risk.binomial import jeffreys_interval


@dataclass(frozen=True)
class BinFigures:
    """What one set of rows shows in each bin of a column."""

    table: BinTable
    expected: Floats  # the mean PD, or prediction; NaN where the bin is empty
    borrowers: Floats  # the independent ones that the rows are worth

    @classmethod
    def of(cls, scored: ScoredSet, name: str, bins: Bins) -> "BinFigures":
        seen = scored.seen
        places = by_value(scored.sample.columns, name, bins.place)
        table = BinTable.of_places(bins, places, seen.outcomes, seen.weights)
        expected = table.means(np.bincount(places, seen.weights * scored.expected, len(bins)))
        return cls(table, expected, table.rows / seen.design_effects(places, len(bins), seen.outcomes))

    @property
    def rows(self) -> Floats:
        return np.array(self.table.rows)

    @property
    def rate_interval(self) -> tuple[Floats, Floats]:
        """The low and high ends of the 95% interval of each bin's default rate."""
        return jeffreys_interval(np.nan_to_num(self.table.rates) * self.borrowers, self.borrowers)

    @property
    def woe(self) -> Floats:
        """Each bin's weight of evidence; NaN for one that lacks defaulters or non-defaulters."""
        rows, defaults = self.table.counts
        if not self.table.has_both_classes:
            return np.full(len(rows), np.nan)
        return np.where((defaults > 0) & (defaults < rows), self.table.woe, np.nan)


@dataclass(frozen=True)
class BinnedColumn:
    """One column's bins, with each set's figures and the model's effect in each."""

    feature: ColumnSummary
    bins: Bins  # those shown: a card's own, or the usual ones
    by_set: dict[str, BinFigures]
    usual: dict[str, BinTable]  # by set, as `screen` has them
    effects: Floats  # by bin, in the unit that `effect_name` gives

    @property
    def name(self) -> str:
        return self.feature.column

    @property
    def train(self) -> BinFigures:
        return self.by_set["Train"]

    @property
    def psi(self) -> float | None:
        """The column's shift from the training rows to the test rows, if there are any."""
        return self.usual["Test"].psi_from(self.usual["Train"]) if "Test" in self.usual else None

    @property
    def filled(self) -> Indices:
        """The bins that have rows in any set."""
        return np.flatnonzero(sum(figures.rows for figures in self.by_set.values()))


def binned_columns(report: ReportData) -> list[BinnedColumn]:
    """Each of the model's columns in bins, the most important first."""
    model = report.model
    usual = {
        name: usual_table(report.train.sample.tallies, name, report.settings).bins for name in model.score.encoder.names
    }
    shown = usual | {shape_table.shape.column: shape_table.seen.train.bins for shape_table in shape_tables(model)}
    effects = _effects(report, shown)
    columns = {}
    for feature in model.score.encoder.columns:
        name = feature.column
        by_set = {scored.name: BinFigures.of(scored, name, shown[name]) for scored in report.sets}
        tables = {scored.name: scored.sample.table(name, usual[name]) for scored in report.sets}
        columns[name] = BinnedColumn(feature, shown[name], by_set, tables, effects[name])
    order = model.score.explanation.importance if model.score.explanation else columns
    return [columns[name] for name in order]


def effect_name(model: Model) -> str:
    """The heading for a bin's effect, which depends on the kind of model."""
    if model.card:
        return "Points"
    return "Effect on score" if model.score.explanation else "Mean score"


def _effects(report: ReportData, bins: dict[str, Bins]) -> dict[str, Floats]:
    """The effect of each bin, by column: a card's points, a shape's height, or else a mean contribution."""
    model = report.model
    if model.card:
        return {shape.column: 0 - shape.at(bins[shape.column].examples) for shape in model.score.encoder.shapes}
    if model.traits.has_shapes:
        return {shape_table.shape.column: shape_table.effects for shape_table in shape_tables(model)}
    return _mean_contributions(report, bins)


def _mean_contributions(report: ReportData, bins: dict[str, Bins]) -> dict[str, Floats]:
    """Each column's mean part in the scores of each bin's training rows.

    A kernel's score can't be divided among the columns, so each is given the whole of it.
    """
    model = report.model
    totals = {name: np.zeros(len(column_bins)) for name, column_bins in bins.items()}
    for batch in report.train.batches():
        parts = (
            model.score.contributions(batch.columns)
            if model.score.explanation
            else [model.score.of(batch.columns)] * len(bins)
        )
        for (name, column_bins), part in zip(bins.items(), parts, strict=True):
            totals[name] += np.bincount(column_bins.place(batch.columns[name]), batch.weights * part, len(column_bins))
    return {
        name: report.train.sample.table(name, column_bins).means(totals[name]) for name, column_bins in bins.items()
    }
