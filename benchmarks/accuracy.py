"""Test AUC and Brier score on 22 public sets over three seeded splits, beside the usual rivals."""

import argparse
from itertools import product

import numpy as np
from sklearn.metrics import brier_score_loss, roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from benchmarks.rivals import RIVALS
from svmscore.commands.screen.workflow import screen
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.data.dataset import Dataset, load_dataset
from svmscore.executors import executor
from svmscore.fitting.develop import Development, develop
from svmscore.progress import silent
from svmscore.threads import default_jobs

NAMES = tuple(datasets.SETS)
SEEDS = range(3)
OURS: dict[str, dict[str, object]] = {
    "default": {},
    "shaped": {"method": "shaped"},
    "card": {"method": "scorecard"},
    "shaped, neutral blanks": {"method": "shaped", "features.blanks": "neutral"},
    "shaped, worst blanks": {"method": "shaped", "features.blanks": "worst"},
    "shaped, with ratios": {"method": "shaped"},
}
METHODS = (*OURS, *RIVALS)


def developed(method: str, data: Dataset, settings: Settings) -> Development:
    settings = override(settings, OURS[method])
    if method.endswith("with ratios"):
        ratios = screen(settings, silent, with_ratios=True).ratios or []
        settings = override(settings, {"data.derive": {each.name: each.formula for each in ratios}})
        data = load_dataset(settings)
    return develop(data, settings)


def one_split(methods: list[str], case: tuple[str, int]) -> list[tuple[float, float, float]]:
    """For each method: AUC, Brier score, and the mean PD less the default rate in standard errors of that rate."""
    settings = datasets.real(case[0], **{"split.seed": case[1]})
    data = load_dataset(settings)
    results = []
    outcomes = data.test.outcomes
    for method in methods:
        if method in RIVALS:
            scores = pd = RIVALS[method](data, data.resolved(settings))
        else:
            ours = developed(method, data, settings)
            scores = ours.test.scores
            pd = ours.model.rating.calibration.pd(ours.test.scores)
        miss = (pd.mean() - outcomes.mean()) / (outcomes.std() / np.sqrt(len(outcomes)))
        results.append((roc_auc_score(outcomes, scores), brier_score_loss(outcomes, pd), miss))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    methods = parser.parse_args().methods
    with executor(methods, default_jobs(), None) as mapper:
        results = np.array(list(mapper(one_split, product(NAMES, SEEDS)))).reshape(
            len(NAMES), len(SEEDS), len(methods), 3
        )
    aucs, briers, misses = results.transpose(3, 0, 1, 2)
    print_header("test AUC", *methods)
    for name, means in zip(NAMES, aucs.mean(axis=1), strict=True):
        print_row(name, *(f"{each:.3f}" for each in means))
    print_row("mean", *(f"{each:.4f}" for each in aucs.mean(axis=(0, 1))))
    print_row("mean Brier score", *(f"{each:.4f}" for each in briers.mean(axis=(0, 1))))
    print_row("worst miss of the mean PD", *(f"{each:.1f}" for each in np.abs(misses).max(axis=(0, 1))))


if __name__ == "__main__":
    main()
