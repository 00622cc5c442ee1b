"""The table that every command prints: borrowers and outcomes by group, with the overall measures."""

from collections.abc import Sequence

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.records import Record
from svmscore.risk.calibration import Calibration
from svmscore.risk.discrimination import auc_interval
from svmscore.risk.groups import assign, equal_cuts
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking

Count = int | float  # a sum of weights
ByGroup = dict[str, Floats | Sequence[float]]


class GroupRow(Record):
    """One group's line of the table.

    `rows` counts every borrower; `known`, those with an outcome, on which the rates rest.
    """

    group: int
    grade: str | None = None
    score_from: float | None
    score_to: float | None
    rows: Count
    share: float | None
    known: Count | None = None
    defaults: Count | None = None
    rate: float | None = None
    rate_low: float | None = None
    rate_high: float | None = None
    pd: float | None = None
    predicted: float | None = None
    actual: float | None = None


class GroupTable(Record):
    """A line for each group, and the measures over all the rows. A measure that does not apply is None."""

    rows: Count
    known: Count | None = None
    defaults: Count | None = None
    rate: float | None = None
    effective: float | None = None  # the independent borrowers behind the intervals, where that is not `known`
    ids: int | None = None  # where several rows share one
    auc: float | None = None
    auc_low: float | None = None
    auc_high: float | None = None
    group_auc: float | None = None
    gini: float | None = None
    ks: float | None = None
    mean_pd: float | None = None
    brier: float | None = None
    mae: float | None = None
    rmse: float | None = None
    r2: float | None = None
    groups: list[GroupRow]

    def graded(self, grades: Sequence[str]) -> "GroupTable":
        """The table with each group named by its grade; unchanged if there are no grades."""
        groups = [row.model_copy(update={"grade": grade}) for row, grade in zip(self.groups, grades, strict=False)]
        return self.model_copy(update={"groups": groups}) if grades else self


def default_table(
    cuts: Sequence[float], seen: Observed, calibration: Calibration | None = None, rows: Floats | None = None
) -> GroupTable:
    """The table of defaults by group, with the AUC and the other measures.

    `rows` is the count by group of all borrowers, where some have no outcome.
    """
    known, defaults = seen.by_group(cuts, seen.outcomes)
    by_group: ByGroup = {"pd": calibration.group_pd} if calibration else {}
    overall: dict[str, float] = {}
    if known.any():
        from svmscore.risk.binomial import jeffreys_interval

        real = seen.real
        real_known, real_defaults = (known, defaults) if real is seen else real.by_group(cuts, real.outcomes)
        effective_rows, effective_defaults = real_known, real_defaults
        if not real.independent:
            effective_rows, effective_defaults = real.effective_counts(assign(real.scores, cuts), len(known))
        low, high = (
            np.where(real_known > 0, end, np.nan) for end in jeffreys_interval(effective_defaults, effective_rows)
        )
        by_group |= {
            "known": known,
            "defaults": defaults,
            "rate": _ratio(defaults, known),
            "rate_low": low,
            "rate_high": high,
        }
        overall = {"known": known.sum(), "defaults": defaults.sum(), "rate": seen.mean(seen.outcomes)}
        if not seen.independent:
            overall["effective"] = real_known.sum() / real.design_effect(real.outcomes)
        if seen.borrowers is not None:
            overall["ids"] = len(np.unique(seen.borrowers))
        if calibration:
            pd = calibration.pd(seen.scores)
            overall |= {"mean_pd": seen.mean(pd), "brier": seen.mean((pd - seen.outcomes) ** 2)}
        ranking = real.ranking
        if ranking.has_both_classes:
            overall |= {"auc": ranking.auc, "gini": 2 * ranking.auc - 1, "ks": ranking.ks}
            overall |= dict(zip(("auc_low", "auc_high"), auc_interval(real, ranking), strict=True))
            overall["group_auc"] = Ranking(real_defaults, real_known - real_defaults).auc
    return _table(cuts, known if rows is None else rows, overall, by_group)


def regression_table(cuts: Sequence[float], seen: Observed, rows: Floats | None = None) -> GroupTable:
    """The table of mean predicted and actual values by group, with the errors and R2.

    `rows` is the count by group of all borrowers, where some have no outcome.
    """
    known, predicted, actual = seen.by_group(cuts, seen.scores, seen.outcomes)
    by_group: ByGroup = {}
    overall: dict[str, float] = {}
    if known.any():
        by_group = {"known": known, "predicted": _ratio(predicted, known), "actual": _ratio(actual, known)}
        errors = seen.scores - seen.outcomes
        spread = seen.mean((seen.outcomes - seen.mean(seen.outcomes)) ** 2)
        overall = {"known": known.sum(), "mae": seen.mean(np.abs(errors)), "rmse": seen.mean(errors**2) ** 0.5}
        overall["r2"] = 1 - seen.mean(errors**2) / spread if spread > 0 else np.nan
    return _table(cuts, known if rows is None else rows, overall, by_group)


def calibration_points(seen: Observed, calibration: Calibration) -> tuple[Floats, ...]:
    """For each tenth of the scores: the mean PD, the default rate, and the two ends of its interval."""
    from svmscore.risk.binomial import jeffreys_interval

    cuts = equal_cuts(seen.scores, seen.weights, 10)
    sums = [
        *seen.by_group(cuts, calibration.pd(seen.scores)),
        *seen.effective_counts(assign(seen.scores, cuts), len(cuts) + 1),
    ]
    weights, pd, rows, defaults = (by_tenth[sums[0] > 0] for by_tenth in sums)
    return pd / weights, defaults / rows, *jeffreys_interval(defaults, rows)


def as_count(weight: float) -> Count:
    """A sum of weights, as an int if it is whole."""
    return int(weight) if float(weight).is_integer() else float(weight)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def _table(cuts: Sequence[float], rows: Floats, overall: dict[str, float], by_group: ByGroup) -> GroupTable:
    """Put the figures into a `GroupTable`, with None for NaN."""

    def plain(values: dict[str, float]) -> dict[str, Count | None]:
        counts = ("rows", "known", "defaults", "ids")
        return {
            key: None if np.isnan(value) else (as_count if key in counts else float)(value)
            for key, value in values.items()
        }

    by_group = by_group | {"rows": rows, "share": _ratio(rows, rows.sum())}
    by_group |= {"score_from": [np.nan, *cuts], "score_to": [*cuts, np.nan]}
    groups = [
        GroupRow.model_validate({"group": group + 1} | plain({key: values[group] for key, values in by_group.items()}))
        for group in range(len(rows))
    ]
    return GroupTable.model_validate({"groups": groups} | plain(overall | {"rows": rows.sum()}))
