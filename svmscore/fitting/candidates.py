"""One setting of the hyperparameters, judged by cross-validation on the training rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.errors import SvmscoreError
from svmscore.fitting.develop import observe
from svmscore.fitting.fit import fit
from svmscore.fitting.folds import Study, TooFewRows, cuts_and_groups, held_out_scores
from svmscore.fitting.sample import Sample
from svmscore.risk.discrimination import Ranking
from svmscore.risk.table import GroupTable, Observed, default_table, regression_table
from svmscore.svm.threads import one_thread

FOLD_TOL = 1e-4  # a fold's fit only ranks candidates, and a tighter gap does not move its AUC

Params = dict[str, Any]  # a bare key is model.KEY


@dataclass(frozen=True)
class Contest:
    """What every candidate shares. The test rows are shown, and never decide."""

    study: Study
    test: Sample | None
    settings: Settings


@dataclass(frozen=True)
class Candidate:
    params: Params
    status: str = "ok"
    message: str | None = None
    by_fold: dict[str, list[float]] = field(default_factory=dict)  # by metric
    C: float | None = None
    delta: float | None = None
    mu: float | None = None
    sigma: float | None = None
    ordered: bool | None = None
    train: GroupTable | None = None
    test: GroupTable | None = None

    def cv(self, metric: str) -> float | None:
        return float(np.mean(self.by_fold[metric])) if metric in self.by_fold else None

    def merits(self, metric: str) -> np.ndarray:
        """By fold, with higher better."""
        return np.array(self.by_fold[metric]) * (-1 if metric == "mae" else 1)


def dotted(key: str) -> str:
    return key if "." in key else f"model.{key}"


def with_params(settings: Settings, params: Params) -> Settings:
    return override(settings, {dotted(key): value for key, value in params.items()})


def evaluate(contest: Contest, params: Params) -> Candidate:
    one_thread()  # for good: a worker's other threads may be in mid-fit when this one ends
    try:
        return _evaluate(contest, with_params(contest.settings, params), params)
    except SvmscoreError as error:
        return Candidate(params, error.status, " ".join(str(error).splitlines()))


def _evaluate(contest: Contest, settings: Settings, params: Params) -> Candidate:
    study = contest.study
    prepared = study.prepared(settings)
    final = fit(prepared, settings)
    quicker = settings.model.model_copy(update={"tol": max(settings.model.tol, FOLD_TOL)})
    held = held_out_scores(study, settings.model_copy(update={"model": quicker}), prepared, final, settings.tune.folds)
    cuts, groups = cuts_and_groups(study.sample, settings, final, held)
    train, test = observe(prepared, final, contest.test)
    soft = settings.model.margin == "soft"
    facts: dict[str, Any] = {"C": final.costs.C if soft else None}
    scored = _by_fold(study.sample.observed(held.scores), held.folds)
    if settings.regression:
        by_fold = {"mae": [seen.mean(np.abs(seen.scores - seen.outcomes)) for seen in scored]}
        facts |= {"train": regression_table(cuts, train), "test": test and regression_table(cuts, test)}
    else:
        by_fold = {"auc": _aucs(scored), "group_auc": _aucs(_by_fold(study.sample.observed(groups), held.folds))}
        facts |= {"train": default_table(cuts, train), "test": test and default_table(cuts, test)}
        facts |= {"delta": final.costs.delta if soft else None, "mu": final.mu, "sigma": final.sigma}
        facts["ordered"] = final.ordered_under(settings.groups.rule)
    return Candidate(params, by_fold=by_fold, **facts)


def _by_fold(seen: Observed, folds: np.ndarray) -> list[Observed]:
    return [seen[np.flatnonzero(folds == each)] for each in range(folds.max() + 1)]


def _aucs(folds: list[Observed]) -> list[float]:
    rankings = [Ranking.of(seen.scores, seen.outcomes, seen.weights) for seen in folds]
    aucs = [each.auc for each in rankings if each.has_both_classes]
    if not aucs:
        raise TooFewRows("no fold holds out both classes.")
    return aucs


def eligible(candidates: list[Candidate]) -> list[Candidate]:
    """Those that worked and, if any of them has its cuts in order, only those."""
    working = [each for each in candidates if each.status == "ok"]
    return [each for each in working if each.ordered] or working
