"""The columns that `features.max_columns` leaves to a fit."""

from svmscore.columns.values import SortedColumns
from svmscore.config.schema import Settings
from svmscore.data.sample import Sample
from svmscore.features.selection import Evidence
from svmscore.features.tallies import Tallies


def best_of(sample: Sample, settings: Settings) -> Sample:
    count = settings.most_columns
    if not count or count >= len(sample.columns):
        return sample
    evidence = Evidence.of(Tallies(SortedColumns.of(sample.columns), sample.outcomes, sample.weights), settings)
    return sample.only(evidence.best(count, settings.features.keep))
