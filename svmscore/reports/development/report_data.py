"""The model, the data and the scored rows that every section of the development report draws on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.model.fitted import Model, RiskModel
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable
from svmscore.training.dataset.loading import Dataset
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.develop import Development

BATCH_ROWS = 50_000  # scored at once, so that a report needs no more memory than the fit did


@dataclass(frozen=True)
class ScoredSet:
    """The training rows or the test rows, with their scores, outcomes and table of groups.

    `sample`, `seen` and `expected` line up row by row. The borrowers' ids are not kept.
    """

    name: str  # Train or Test
    sample: Sample
    seen: Observed
    table: GroupTable
    expected: Floats  # each row's PD; in regression, its prediction

    def batches(self) -> Iterator[Sample]:
        """The sample, `BATCH_ROWS` rows at a time."""
        for start in range(0, len(self.sample), BATCH_ROWS):
            yield self.sample[np.arange(start, min(start + BATCH_ROWS, len(self.sample)))]


@dataclass(frozen=True)
class ReportData:
    """All that the development report is made from: the data, the settings, the model and its scored rows."""

    data: Dataset
    settings: Settings
    model: Model
    risk_model: RiskModel | None  # the same model, if it gives PDs
    sets: list[ScoredSet]  # the real training rows, and the test rows if there are any

    @classmethod
    def of(cls, data: Dataset, development: Development) -> "ReportData":
        """Gather the report's data. Rows with an inferred outcome are left out of the training set."""
        model = development.model
        risk_model = model if isinstance(model, RiskModel) else None

        def scored(name: str, sample: Sample, seen: Observed, table: GroupTable) -> ScoredSet:
            expected = risk_model.rating.calibration.pd(seen.scores) if risk_model else seen.scores
            return ScoredSet(name, sample, seen, table, expected)

        real = development.train.real
        table = model.history.train if real is development.train else model.rating.table(real)
        sets = [scored("Train", data.train.real, real, table)]
        if data.test and development.test and model.history.test:
            sets.append(scored("Test", data.test, development.test, model.history.test))
        return cls(data, development.settings, model, risk_model, sets)

    @property
    def train(self) -> ScoredSet:
        return self.sets[0]

    @property
    def tables(self) -> dict[str, GroupTable]:
        """Each set's table of groups, by the set's name."""
        return {scored.name: scored.table for scored in self.sets}
