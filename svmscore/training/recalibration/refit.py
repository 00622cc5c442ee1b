"""Fitting a model's PDs, groups and baseline again, to a later book."""

from dataclasses import dataclass

import numpy as np

from svmscore.book.book import BinPlaces, Book
from svmscore.book.booked import developed_scores
from svmscore.config.schema import Settings
from svmscore.core.notices import Notice
from svmscore.features.bin_table import BinTable
from svmscore.model.fitted import RiskModel
from svmscore.model.history import Baseline
from svmscore.risk.calibration import LEAST_PD, Calibration, CurveSpec
from svmscore.risk.group_rules import MasterScale, TrainingScores, group_rule
from svmscore.risk.groups import assign
from svmscore.risk.observed import Observed
from svmscore.training.fitting.risk_diagnostics import no_default_note
from svmscore.training.fitting.risk_model import auc_figures, score_parts


@dataclass(frozen=True)
class Refit:
    """The parts of a model that a later book replaces, and what was noticed in fitting them."""

    calibration: Calibration
    cuts: list[float]
    baseline: Baseline
    notices: list[Notice]


def refit(parent: RiskModel, book: Book, settings: Settings, contributions: dict[str, float] | None) -> Refit:
    """Fits the PDs to a book's outcomes, or only shifts the old ones if those are of the safer loans alone.

    `contributions` are each column's mean in the book.
    """
    if why := book.vetting.selection.safer:
        return _shifted(parent, book, settings, why)
    seen = book.rows.known
    rule = group_rule(settings)
    curve = CurveSpec(parent.traits.pd_curve)
    cuts = parent.rating.cuts
    if settings.groups.scale:  # grades follow the PDs; other groups stay where they were
        cuts = rule.cuts(TrainingScores(seen, seen.scores, parent.rating.mu, parent.rating.sigma, curve))
    groups = assign(seen.scores, cuts)
    calibration = rule.calibrate(seen, groups, seen.scores, cuts, curve)
    return Refit(
        calibration,
        cuts,
        _baseline(parent, book, cuts, contributions),
        list(no_default_note(seen, groups, calibration)),
    )


def _shifted(parent: RiskModel, book: Book, settings: Settings, why: str) -> Refit:
    """Shifts the old PDs to a new level, and keeps their curve's shape.

    The safer loans show the level of risk, but not how it climbs beyond them.
    """
    scores = developed_scores(parent)
    developed = Observed(scores, np.full(len(scores), np.nan), np.ones(len(scores)))
    seen = book.rows.known
    calibration = parent.rating.calibration.model_copy(update={"floor": max(settings.probability.floor, LEAST_PD)})
    if rate := settings.probability.long_run_rate:
        shift = calibration.shift_to(rate, developed.scores, developed.weights)
    else:
        shift = calibration.shift_to(seen.mean(seen.outcomes), seen.scores, seen.weights)
    calibration = calibration.shifted(shift)
    cuts = parent.rating.cuts
    baseline = parent.history.baseline.model_copy(update={"group_pd_high": []})
    if settings.groups.scale:
        cuts = [calibration.first_score_above(limit) for limit in list(settings.groups.scale.values())[:-1]]
        # Each grade's interval is from those of the old groups that it lies across.
        middles = (
            np.clip([cuts[0], *cuts], scores[0], scores[-1]) / 2 + np.clip([*cuts, cuts[-1]], scores[0], scores[-1]) / 2
        )
        old_groups = assign(middles, parent.rating.cuts)
        intervals = {
            name: np.take(getattr(calibration, name), old_groups).tolist() for name in ("group_pd_low", "group_pd_high")
        }
        calibration = MasterScale(settings).with_grade_pds(calibration.model_copy(update=intervals), developed, cuts)
        group_rows = developed.by_group(cuts)[0] / len(scores) * sum(baseline.group_rows)
        baseline = baseline.model_copy(update={"group_rows": group_rows.tolist()})
    done = f"So the old PDs were shifted, by {np.exp(shift):.2f} times in their odds, and development's baseline stays."
    finding = done if book.vetting.selection.was_chosen_by_score else f"{book.source.name}: {why}. {done}"
    return Refit(calibration, cuts, baseline, [Notice("thin-outcomes", finding, degree="remark")])


def _baseline(
    parent: RiskModel, book: Book[BinPlaces], cuts: list[float], contributions: dict[str, float] | None
) -> Baseline:
    """A baseline of this book's counts, in the parent's bins.

    A shaped model's default rates by bin stay with its explanation.
    """
    rows = book.rows
    tables = [
        BinTable.of_places(table.bins, places, rows.outcomes, rows.weights)
        for table, places in zip(parent.history.baseline.tables, book.kept.bins, strict=True)
    ]
    return Baseline(
        **auc_figures(rows.known.by_borrower),
        auc_source="recalibration",
        group_rows=rows.by_group(cuts)[0].tolist(),
        scores=score_parts(rows),
        contributions=contributions,
        tables=tables,
        design_effect=rows.design_effect(),
        defaults=float(rows.weights[rows.outcomes == 1].sum()),
    )
