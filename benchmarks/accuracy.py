"""Test AUC and Brier score on seven public sets over five seeded splits, beside the usual rivals."""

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
from svmscore.executors import default_jobs, executor
from svmscore.fitting.develop import Development, develop
from svmscore.progress import silent
from svmscore.tuning.tune import tune_dataset

NAMES = ("gmsc", "taiwan", "hmeq", "heloc", "germancredit", "polish_5year", "homecredit")
SEEDS = range(5)
OURS: dict[str, dict[str, object]] = {
    "svmscore, shaped": {"method": "shaped"},
    "svmscore, shaped, neutral blanks": {"method": "shaped", "features.blanks": "neutral"},
    "svmscore, shaped, worst blanks": {"method": "shaped", "features.blanks": "worst"},
    "svmscore, shaped, with ratios": {"method": "shaped"},
    "svmscore, scorecard": {"method": "scorecard"},
    "svmscore, classic": {},
    "svmscore, classic, tuned": {},
}
METHODS = (*OURS, *RIVALS)


def developed(method: str, data: Dataset, settings: Settings) -> Development:
    settings = override(settings, OURS[method])
    if method.endswith("tuned"):
        return tune_dataset(data, settings, None, 1, None, silent).winner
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
            scores = pd = RIVALS[method](data, settings)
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
    for measure, title in enumerate(("test AUC", "Brier score")):
        print_header(title, *NAMES, "mean")
        for method, means in zip(methods, results[..., measure].mean(axis=1).T, strict=True):
            print_row(method, *(f"{each:.4f}" for each in (*means, means.mean())))
    print_header("worst miss of the mean PD, in standard errors", *NAMES)
    for method, misses in zip(methods, np.abs(results[..., 2]).max(axis=1).T, strict=True):
        print_row(method, *(f"{each:.1f}" for each in misses))


if __name__ == "__main__":
    main()
