"""The scorecard against optbinning, on the first split of the accuracy benchmark. With --speed, run nothing else."""

import argparse
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks import datasets, rivals
from benchmarks.accuracy import NAMES
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.speed import describe_machine, timed
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.executors import executor
from svmscore.core.threads import default_jobs, one_blas_thread, using_threads
from svmscore.training.dataset.loading import Dataset, load_dataset
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.develop import develop
from svmscore.training.fitting.fit import fit, prepare

FEW = 10
SEEDS = range(1)  # one split, as tuning optbinning is slow
BINNINGS: list[dict[str, object]] = [
    {},
    {"min_prebin_size": 0.02, "max_n_prebins": 30, "monotonic_trend": "auto_heuristic"},  # "auto" is too slow here
    {"monotonic_trend": "auto_asc_desc", "max_pvalue": 0.05},
]
PENALTIES = (0.1, 1.0)
CARDS = (
    "svmscore, ten columns",
    "optbinning, ten columns",
    "svmscore, the default 15",
    "optbinning, all columns",
)
Result = tuple[float, float, int]  # AUC, log loss, bins


def regression(evidence: Floats, outcomes: Floats, C: float) -> LogisticRegression:
    return LogisticRegression(C=C, solver="newton-cholesky").fit(evidence, outcomes)


def forward_selection(evidence: Floats, outcomes: Floats, count: int | None) -> list[int]:
    """Each step adds the column that lowers the log loss most."""
    columns = list(range(evidence.shape[1]))
    if count is None or count >= len(columns):
        return columns
    chosen: list[int] = []

    def loss_with(column: int) -> float:
        x = evidence[:, [*chosen, column]]
        return log_loss(outcomes, regression(x, outcomes, 1.0).predict_proba(x)[:, 1])

    while len(chosen) < count:
        chosen.append(min((column for column in columns if column not in chosen), key=loss_with))
    return chosen


def optbinning_cards(
    train: Sample, test: Sample, settings: Settings, binning: int
) -> dict[tuple[int | None, float], Result]:
    """By the number of columns and the regression's C."""
    (fitted, held), bins = rivals.weights_of_evidence(train, [test], settings, **BINNINGS[binning])
    results = {}
    for count in (FEW, None):
        chosen = forward_selection(fitted, train.outcomes, count)
        for C in PENALTIES:
            pd = regression(fitted[:, chosen], train.outcomes, C).predict_proba(held[:, chosen])[:, 1]
            results[count, C] = judged(test.outcomes, pd, sum(bins[column] for column in chosen))
    return results


def best_optbinning(data: Dataset, settings: Settings) -> list[Result]:
    """With ten columns and with all, each under the settings that rank best over three folds of the training rows."""
    train = data.train
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(train.outcomes, train.outcomes))
    tried = [
        [optbinning_cards(train[kept], train[held], settings, binning) for kept, held in folds]
        for binning in range(len(BINNINGS))
    ]
    results = []
    for count in (FEW, None):
        aucs = {
            (binning, C): sum(fold[count, C][0] for fold in tried[binning])
            for binning, C in product(range(len(BINNINGS)), PENALTIES)
        }
        binning, C = max(aucs, key=aucs.__getitem__)
        results.append(optbinning_cards(train, data.test, settings, binning)[count, C])
    return results


def our_card(data: Dataset, settings: Settings, columns: int | None) -> Result:
    """Bins are counted as optbinning's are: the different values that the training rows get."""
    card = develop(data, override(settings, {"method": "scorecard", "features.max_columns": columns}))
    bins = sum(len(np.unique(column)) for column in card.fit.x)
    return judged(data.test.outcomes, card.model.rating.calibration.pd(card.test.scores), bins)


def judged(outcomes: Floats, pd: Floats, bins: int) -> Result:
    return roc_auc_score(outcomes, pd), log_loss(outcomes, pd), bins


def one_split(_: None, case: tuple[str, int]) -> list[Result]:
    settings = datasets.real(case[0], **{"split.seed": case[1]})
    data = load_dataset(settings)
    with one_blas_thread():
        theirs_few, theirs_all = best_optbinning(data, data.resolved(settings))
    return [our_card(data, settings, FEW), theirs_few, our_card(data, settings, None), theirs_all]


def accuracy() -> None:
    with executor(None, default_jobs(), None) as mapper:
        results = np.array(list(mapper(one_split, product(NAMES, SEEDS))))
    by_set = results.reshape(len(NAMES), len(SEEDS), len(CARDS), 3).mean(axis=1)
    print_header("test AUC", *CARDS)
    for name, aucs in zip(NAMES, by_set[..., 0], strict=True):
        print_row(name, *(f"{auc:.3f}" for auc in aucs))
    for title, means in zip(("mean", "log loss", "bins"), by_set.mean(axis=0).T, strict=True):
        print_row(title, *(f"{figure:.4g}" for figure in means))


def speed_on(name: str) -> tuple[float, float, float]:
    """optbinning at its defaults, which are its fastest; our one fit; and our whole model, with its five folds."""
    settings = datasets.real(name, method="scorecard")
    plain = load_dataset(datasets.real(name))
    with using_threads(None):
        theirs = timed(lambda: rivals.scorecard(plain, settings), 3)
        whole = timed(lambda: develop(plain, settings), 3)
        with one_blas_thread():
            one_fit = timed(lambda: fit(prepare(plain.train, settings), settings), 3)
    return theirs, one_fit, whole


def speed() -> None:
    describe_machine()
    theirs, one_fit, whole = np.array([speed_on(name) for name in datasets.FIRST_SETS]).T
    print_header("", *datasets.FIRST_SETS, "mean")
    print_row("optbinning, seconds", *(f"{duration:.2f}" for duration in (*theirs, theirs.mean())))
    for title, ours in (("over our fit", one_fit), ("over our fit, folds and PDs", whole)):
        print_row(title, *map(ratio, [*(theirs / ours), (theirs / ours).mean()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    if parser.parse_args().speed:
        speed()
    else:
        accuracy()


if __name__ == "__main__":
    main()
