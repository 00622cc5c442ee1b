"""`train` with no settings on wide files, beside the card, LightGBM and a ridge logistic regression."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import NamedTuple

from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.rivals import lightgbm, ridge
from benchmarks.shaped import train
from benchmarks.speed import describe_machine
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.threads import cores
from svmscore.model.file import read_model
from svmscore.training.dataset.loading import Dataset, load_dataset

SIZES = (400, 100), (5000, 500), (5000, 2000)  # rows and columns
METHODS = {"default": "classic", "shaped": "shaped", "card": "scorecard"}
RIVALS = {"LightGBM": partial(lightgbm, num_threads=cores()), "ridge logistic regression": ridge}
SEEDS = range(3)


class Run(NamedTuple):
    auc: float
    columns: int
    seconds: float
    megabytes: float = 0  # not measured for a rival


def our_run(method: str, settings: Settings, folder: Path) -> Run:
    seconds, megabytes = train(settings, folder, "--method", method, "--set", f"split.seed={settings.split.seed}")
    model = read_model(folder / "model.json")
    return Run(model.history.test.auc, len(model.score.encoder.names), seconds, megabytes)


def rival_run(name: str, data: Dataset, settings: Settings) -> Run:
    """On data that is already in memory."""
    began = perf_counter()
    pds = RIVALS[name](data, data.resolved(settings))
    return Run(roc_auc_score(data.test.outcomes, pds), len(data.schema.names), perf_counter() - began)


def compare_on(file: str, settings: Settings, folder: Path) -> None:
    """The methods take turns, so that a slow spell of the machine falls on all."""
    runs = {name: [] for name in (*METHODS, *RIVALS)}
    for seed in SEEDS:
        seeded = override(settings, {"split.seed": seed})
        for name, method in METHODS.items():
            runs[name].append(our_run(method, seeded, folder))
        data = load_dataset(seeded)
        for name in RIVALS:
            runs[name].append(rival_run(name, data, seeded))
    cards_seconds = median(run.seconds for run in runs["card"])
    for name, found in runs.items():
        aucs, columns, times, peaks = zip(*found, strict=True)
        by_split = " ".join(f"{auc:.3f}" for auc in aucs)
        timing = f"{median(times):.1f} s", ratio(median(times) / cards_seconds)
        peak = f"{max(peaks):,.0f} MB" if max(peaks) else ""
        print_row(file, name, f"{mean(aucs):.3f} ({by_split})", median(columns), *timing, peak)


def main() -> None:
    describe_machine()
    print_header("rows x columns", "method", "test AUC", "columns used", "time", "over the card's", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        for rows, columns in SIZES:
            compare_on(f"{rows:,} x {columns:,}", datasets.wide(rows, columns, Path(scratch)), Path(scratch))


if __name__ == "__main__":
    main()
