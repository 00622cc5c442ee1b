"""One setting of the hyperparameters, judged by cross-validation on the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.arrays import Indices
from svmscore.core.documents import Document
from svmscore.core.errors import SvmscoreError
from svmscore.core.threads import one_blas_thread
from svmscore.risk.group_rules import group_rule
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable, default_table, regression_table
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.fit import finish, fit
from svmscore.training.fitting.folds import CrossValidation, HeldOut, TooFewRows, cuts_and_groups, held_out_scores
from svmscore.training.fitting.results import Fit, for_folds
from svmscore.training.fitting.unrated_fit import observe, optimum_of

Params = Document  # a bare key, other than `method`, is model.KEY


@dataclass(frozen=True)
class TuningJob:
    """What every candidate shares. The test rows are shown, and never decide."""

    cross_validation: CrossValidation
    test: Sample | None
    settings: Settings


@dataclass(frozen=True)
class Candidate:
    """One setting of the hyperparameters, and how it did. If it failed, `status` and `message` say why."""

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
        """The metric's mean over the folds, or None if it was not measured."""
        return float(np.mean(self.by_fold[metric])) if metric in self.by_fold else None

    def merits(self, metric: str) -> np.ndarray:
        """The metric in each fold, signed so that higher is better."""
        return np.array(self.by_fold[metric]) * (-1 if metric == "mae" else 1)


def dotted(key: str) -> str:
    """The full name of a grid's key, such as model.C for C."""
    return key if "." in key or key == "method" else f"model.{key}"


def with_params(settings: Settings, params: Params) -> Settings:
    """The settings with a candidate's values."""
    return override(settings, {dotted(key): value for key, value in params.items()})


def evaluate(job: TuningJob, params: Params) -> Candidate:
    """Fits and cross-validates one candidate. One that can't be fitted comes back with its error's status."""
    one_blas_thread()  # for good: a worker's other threads may be in mid-fit when this one ends
    try:
        return _evaluate(job, with_params(job.settings, params), params)
    except SvmscoreError as error:
        return Candidate(params, error.status, " ".join(str(error).splitlines()))


def _evaluate(job: TuningJob, settings: Settings, params: Params) -> Candidate:
    final = fit(job.cross_validation.prepared(settings), settings)
    held = held_out_scores(job.cross_validation, for_folds(settings), final, settings.tune.folds)
    final = finish(final, settings, held.scores)
    cuts, groups = cuts_and_groups(settings, final, held)
    optimum = optimum_of(final, settings)
    train, test = observe(final, job.test)
    judge, table = _JUDGES[settings.task]
    candidate = Candidate(
        params, C=optimum.C, delta=optimum.delta, train=table(cuts, train), test=table(cuts, test) if test else None
    )
    return judge(candidate, settings, final, held, groups)


def _judge_classifier(
    candidate: Candidate, settings: Settings, final: Fit, held: HeldOut, groups: Indices
) -> Candidate:
    ranked = {"auc": held.scores, "group_auc": groups}
    by_fold = {name: _aucs(_by_fold(final.sample.observed(values), held.folds)) for name, values in ranked.items()}
    mu, sigma = final.moments
    return replace(candidate, by_fold=by_fold, mu=mu, sigma=sigma, ordered=group_rule(settings).in_order(mu, sigma))


def _judge_regression(
    candidate: Candidate, settings: Settings, final: Fit, held: HeldOut, groups: Indices
) -> Candidate:
    folds = _by_fold(final.sample.observed(held.scores), held.folds)
    return replace(candidate, by_fold={"mae": [seen.mean(np.abs(seen.scores - seen.outcomes)) for seen in folds]})


_Judge = Callable[[Candidate, Settings, Fit, HeldOut, Indices], Candidate]
_JUDGES: dict[str, tuple[_Judge, Callable[[list[float], Observed], GroupTable]]] = {
    "classification": (_judge_classifier, default_table),
    "regression": (_judge_regression, regression_table),
}


def _by_fold(seen: Observed, folds: np.ndarray) -> list[Observed]:
    return [seen[np.flatnonzero(folds == number)] for number in range(folds.max() + 1)]


def _aucs(folds: list[Observed]) -> list[float]:
    """The AUC of each fold that holds out both classes, on its real rows."""
    rankings = [fold.real.ranking for fold in folds]
    aucs = [ranking.auc for ranking in rankings if ranking.has_both_classes]
    if not aucs:
        raise TooFewRows("no fold holds out both classes.")
    return aucs


def eligible(candidates: list[Candidate]) -> list[Candidate]:
    """The candidates that may win: those that worked and, if any of them has its cuts in order, only those."""
    working = [candidate for candidate in candidates if candidate.status == "ok"]
    return [candidate for candidate in working if candidate.ordered] or working
