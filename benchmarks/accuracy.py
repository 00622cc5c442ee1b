"""Test AUC, Brier score and the seven groups on 29 public sets over three seeded splits, beside the usual rivals."""

import argparse
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from benchmarks.rivals import RIVALS
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.executors import executor
from svmscore.core.progress import silent
from svmscore.core.threads import default_jobs
from svmscore.risk.groups import assign
from svmscore.training.dataset.loading import Dataset, load_dataset
from svmscore.training.fitting.develop import Development, develop
from svmscore.training.screening import screen

NAMES = tuple(datasets.SETS)
SEEDS = range(3)
OURS: dict[str, dict[str, object]] = {
    "default": {},
    "default, linear": {"model.kernel": "linear"},
    "shaped": {"method": "shaped"},
    "card": {"method": "scorecard"},
    "shaped, neutral blanks": {"method": "shaped", "features.blanks": "neutral"},
    "shaped, worst blanks": {"method": "shaped", "features.blanks": "worst"},
    "shaped, with ratios": {"method": "shaped"},
}
METHODS = (*OURS, *RIVALS)
GROUPED = ("default", "shaped", "card")
THIN_GROUP = 0.01


class Figures(NamedTuple):
    """One method on one split. A rival has no groups."""

    auc: float
    brier: float
    pd_miss: float  # the mean PD less the default rate, in standard errors of that rate
    group_auc: float = np.nan
    largest_group: float = np.nan  # its share of the training rows, group 7 aside
    smallest_group: float = np.nan


def developed(method: str, data: Dataset, settings: Settings) -> Development:
    settings = override(settings, OURS[method])
    if method.endswith("with ratios"):
        ratios = screen(settings, silent, with_ratios=True).ratios or []
        settings = override(settings, {"data.derive": {candidate.name: candidate.formula for candidate in ratios}})
        data = load_dataset(settings)
    return develop(data, settings)


def ranking_figures(outcomes: np.ndarray, scores: np.ndarray, pds: np.ndarray) -> Figures:
    miss = (pds.mean() - outcomes.mean()) / (outcomes.std() / np.sqrt(len(outcomes)))
    return Figures(roc_auc_score(outcomes, scores), brier_score_loss(outcomes, pds), miss)


def our_figures(ours: Development) -> Figures:
    rating = ours.model.rating
    test = ours.test
    shares = [group.share or 0 for group in ours.model.history.train.groups]
    return ranking_figures(test.outcomes, test.scores, rating.calibration.pd(test.scores))._replace(
        group_auc=roc_auc_score(test.outcomes, assign(test.scores, rating.cuts)),
        largest_group=max(shares[:-1]),
        smallest_group=min(shares),
    )


def one_split(methods: list[str], case: tuple[str, int]) -> list[Figures]:
    settings = datasets.real(case[0], **{"split.seed": case[1]})
    data = load_dataset(settings)
    results = []
    for method in methods:
        if method in RIVALS:
            pds = RIVALS[method](data, data.resolved(settings))
            results.append(ranking_figures(data.test.outcomes, pds, pds))
        else:
            results.append(our_figures(developed(method, data, settings)))
    return results


def print_ranking(methods: list[str], found: Figures) -> None:
    """Each figure is sets x seeds x methods."""
    print_header("test AUC", *methods)
    for name, means in zip(NAMES, found.auc.mean(axis=1), strict=True):
        print_row(name, *(f"{mean:.3f}" for mean in means))
    print_row("mean", *(f"{mean:.4f}" for mean in found.auc.mean(axis=(0, 1))))
    print_row("mean Brier score", *(f"{mean:.4f}" for mean in found.brier.mean(axis=(0, 1))))
    print_row("worst miss of the mean PD", *(f"{miss:.1f}" for miss in np.abs(found.pd_miss).max(axis=(0, 1))))


def print_groups(methods: list[str], found: Figures) -> None:
    """A set counts by the worst of its splits."""
    print_header(
        "groups", "mean test group AUC", "largest training group, 7 aside", f"sets with one under {THIN_GROUP:.0%}"
    )
    for position, method in enumerate(methods):
        if method not in GROUPED:
            continue
        largest = found.largest_group[:, :, position].max(axis=1)
        thin = np.array(NAMES)[found.smallest_group[:, :, position].min(axis=1) < THIN_GROUP]
        print_row(
            method,
            f"{found.group_auc[:, :, position].mean():.4f}",
            f"{largest.max():.0%} ({NAMES[largest.argmax()]})",
            f"{len(thin)} {' '.join(thin)}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    methods = parser.parse_args().methods
    with executor(methods, default_jobs(), None) as mapper:
        results = np.array(list(mapper(one_split, product(NAMES, SEEDS))))
    found = Figures(*np.moveaxis(results.reshape(len(NAMES), len(SEEDS), len(methods), -1), -1, 0))
    print_ranking(methods, found)
    print_groups(methods, found)


if __name__ == "__main__":
    main()
