"""What formulas cost `bucket`, and what `screen --ratios` costs. Nothing else should be running."""

import json
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

from benchmarks import commands, datasets
from benchmarks.accuracy import NAMES
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.speed import describe_machine

ROWS, ROUNDS = 1_000_000, 7
FORMULAS = {
    "f1": "x1 / x4",
    "f2": "x2 - x3",
    "f3": "x7 / (x10 + 1)",
    "f4": "ABS(x5 - x6)",
    "f5": "LEAST(x2, x8)",
    "f6": "GREATEST(x3, x9) * x4",
    "f7": "COALESCE(x1, x7)",
    "f8": "CASE WHEN x2 > 0 AND x5 < 1 THEN x8 ELSE x9 END",
    "f9": "f1 * x10",
    "f10": "(x5 + x8 + x9) / 3",
}


def bucket_with_formulas(folder: Path) -> None:
    """Each model has ten predictors, from the same ten columns: the columns themselves, or the formulas."""
    training = datasets.bureau(50_000, 10, folder).data.path
    book = datasets.bureau(ROWS, 10, folder).data.path
    raw = list(pd.read_csv(training, nrows=0).columns.drop("default"))
    models = {
        "no formulas": [],
        "ten formulas for predictors": [
            "--set",
            set_value("data.derive", FORMULAS),
            "--set",
            set_value("data.drop", raw),
        ],
        "ten formulas beside the ten columns": ["--set", set_value("data.derive", FORMULAS)],
    }
    for position, options in enumerate(models.values()):
        arguments = [training, "--target", "default", "--method", "shaped", "--model", f"{position}.json", *options]
        commands.run(folder, "-m", "svmscore", "train", *arguments)
    runs = [
        [
            commands.run(folder, "-m", "svmscore", "bucket", book, "--model", f"{position}.json", "--output", "out.csv")
            for position in range(len(models))
        ]
        for _ in range(ROUNDS)
    ]
    seconds = [median(run[0] for run in model_runs) for model_runs in zip(*runs, strict=True)]
    print_header(f"`bucket --output`, {ROWS:,} rows", "time", "against the first", "peak memory")
    for name, duration, last in zip(models, seconds, runs[-1], strict=True):
        print_row(name, f"{duration:.2f} s", ratio(duration / seconds[0]), f"{last[1]:,.0f} MB")


def set_value(key: str, value: object) -> str:
    return f"{key}={json.dumps(value)}"


def screen_over_train(name: str, folder: Path) -> float:
    data = datasets.real(name).data
    arguments = [
        str(Path(data.path).resolve()),
        "--target",
        data.target,
        "--set",
        set_value("data.special", data.special),
    ]
    screening = commands.seconds_of(folder, 3, "-m", "svmscore", "screen", *arguments, "--ratios")
    return screening / commands.seconds_of(folder, 3, "-m", "svmscore", "train", *arguments, "--method", "shaped")


def main() -> None:
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bucket_with_formulas(folder)
        print_header("", *NAMES)
        print_row("`screen --ratios` over `train`", *(ratio(screen_over_train(name, folder)) for name in NAMES))


if __name__ == "__main__":
    main()
