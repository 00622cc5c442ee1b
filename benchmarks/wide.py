"""`train` with no settings on wide files, beside the card, LightGBM and a ridge logistic regression."""

import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.rivals import lightgbm, ridge
from benchmarks.shaped import train
from benchmarks.speed import describe_machine
from svmscore.config.schema import Settings
from svmscore.data.dataset import load_dataset
from svmscore.model.file import read_model
from svmscore.threads import cores

SIZES = (400, 100), (5000, 500), (5000, 2000)  # rows and columns
METHODS = {"default": "classic", "shaped": "shaped", "card": "scorecard"}
RIVALS = {"LightGBM": partial(lightgbm, num_threads=cores()), "ridge logistic regression": ridge}
ROUNDS = 3


def compare_on(file: str, settings: Settings, folder: Path) -> None:
    """Our methods take turns, so that a slow spell of the machine falls on all. The rivals get data in memory."""
    runs = {name: [] for name in METHODS}
    for _ in range(ROUNDS):
        for name, method in METHODS.items():
            runs[name].append(train(settings, folder, "--method", method, "--model", f"{name}.json"))
    times = {name: median(seconds for seconds, _ in found) for name, found in runs.items()}
    for name, found in runs.items():
        model = read_model(folder / f"{name}.json")
        peak = max(megabytes for _, megabytes in found)
        figures = f"{model.history.test.auc:.3f}", len(model.score.encoder.names), f"{times[name]:.1f} s"
        print_row(file, name, *figures, ratio(times[name] / times["card"]), f"{peak:,.0f} MB")
    data = load_dataset(settings)
    for name, rival in RIVALS.items():
        began = perf_counter()
        pds = rival(data, data.resolved(settings))
        seconds = perf_counter() - began
        figures = f"{roc_auc_score(data.test.outcomes, pds):.3f}", len(data.schema.names), f"{seconds:.1f} s"
        print_row(file, name, *figures, ratio(seconds / times["card"]), "")


def main() -> None:
    describe_machine()
    print_header("rows x columns", "method", "test AUC", "columns used", "time", "over the card's", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        for rows, columns in SIZES:
            compare_on(f"{rows:,} x {columns:,}", datasets.wide(rows, columns, Path(scratch)), Path(scratch))


if __name__ == "__main__":
    main()
