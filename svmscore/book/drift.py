"""How far rows have moved from those of development, column by column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmscore.config.schema import Thresholds
from svmscore.core.arrays import Indices
from svmscore.model.fitted import RiskModel
from svmscore.reading.columns.values import Columns
from svmscore.risk import checks
from svmscore.risk.checks import Check
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed


def baseline_bins(model: RiskModel, columns: Columns) -> Indices:
    """Each row's bin in each baseline table: predictors x rows. The checks need no more of the predictors."""
    pairs = zip(model.score.encoder.names, model.history.baseline.tables, strict=True)
    kind = np.min_scalar_type(max(len(table.bins) for table in model.history.baseline.tables))
    return np.array([table.bins.place(columns[name]) for name, table in pairs], kind)


def stability_checks(model: RiskModel, rows: Observed, bins: Indices, limits: Thresholds) -> Iterator[Check]:
    """A check of drift for the groups, and then one for each predictor. `bins` is from `baseline_bins`."""
    baseline = model.history.baseline
    weighings = [rows]
    # Amounts would shift any column that goes with size, if training had none. Then both ways of counting must agree.
    if rows.relative and model.inputs.columns.weight is None:
        weighings.append(replace(rows, weights=(rows.weights > 0).astype(float)))
    effects = [weighed.design_effect() for weighed in weighings]
    names = ["groups", *model.score.encoder.names]
    trained = [baseline.group_rows, *(table.rows for table in baseline.tables)]
    for name, counts, places in zip(names, trained, (assign(rows.scores, model.rating.cuts), *bins), strict=True):
        then = np.array(counts) / baseline.design_effect
        found = []
        for weighed, effect in zip(weighings, effects, strict=True):
            now = np.bincount(places, weighed.weights / effect, len(then))
            bin_effects = weighed.design_effects(places, len(then)) / effect
            found.append(checks.stability_check(name, now, then, limits, bin_effects))
        yield min(found, key=lambda check: check.value)
