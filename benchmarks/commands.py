"""Whole commands and large fits, each in a process of its own so that start-up and peak memory count."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.datasets import print_row, ratio
from svmscore.config.schema import Settings
from svmscore.svm.problem import Problem

# A small parent, because a child's peak memory starts from that of the process that forked it.
_WATCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""
_FIT = """
import sys, time, numpy as np
from svmscore.svm import losses, problem, quadratic, soft_margin
from svmscore.core import threads
x, sign, cost = (np.load(f"{name}.npy") for name in ("x", "sign", "cost"))
task = problem.Problem.classification(quadratic.QuadraticMap(len(x), len(x)), x, sign, cost)
times = []
for _ in range(3):
    began = time.perf_counter()
    soft_margin.solve(task, losses.Hinge(), 1e-6)
    times.append(time.perf_counter() - began)
print(sorted(times)[1])
"""
_COPY = """
import time, pandas, pyarrow.csv
scored = pyarrow.csv.read_csv("scored.csv")
began = time.perf_counter()
pandas.read_csv("many.csv")
pyarrow.csv.write_csv(scored, "copy.csv")
print(time.perf_counter() - began)
"""


def run(folder: Path, *arguments: str) -> tuple[float, float, list[str]]:
    """Seconds, peak megabytes and the words printed."""
    began = perf_counter()
    command = [sys.executable, "-c", _WATCHER, sys.executable, *arguments]
    *printed, megabytes = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.split()
    return perf_counter() - began, float(megabytes), printed


def seconds_of(folder: Path, repeats: int, *arguments: str) -> float:
    times = []
    for _ in range(repeats):
        began = perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        times.append(perf_counter() - began)
    return median(times)


def measure(
    name: str, settings: Settings, problem: Problem, yardstick: tuple[str, float], folder: Path, rows: int
) -> None:
    data = [str(Path(str(settings.data.path)).resolve()), "--target", str(settings.data.target)]
    data += ["--set", "features.numeric=rank"]  # the peer's problem
    C = problem.cost.min()
    delta = problem.cost.max() / problem.cost.min()
    grid = f"C: {[float(C * factor) for factor in (0.1, 0.3, 1, 3, 10)]}\n"
    (folder / "grid.yaml").write_text(
        grid + f"delta: {[float(delta * factor) for factor in (0.4, 0.55, 0.7, 0.85, 1)]}\n"
    )
    for work, repeats, arguments in (
        ("all of `train`", 3, ["train", *data]),
        ("`tune --grid`, 5 x 5 x 5 folds", 1, ["tune", *data, "--grid", "grid.yaml"]),
        ("`tune`, searching", 1, ["tune", *data]),
    ):
        ours = seconds_of(folder, repeats, "-m", "svmscore", *arguments)
        print_row(
            f"{work}, {name}",
            f"{ours:.1f} s",
            f"one {yardstick[0]} fit {yardstick[1]:.1f} s",
            ratio(yardstick[1] / ours),
            "",
        )
    _scaling(name, problem, folder)
    _bucket(settings, folder, rows)
    ours = seconds_of(folder, 9, "-m", "svmscore", "--help")
    theirs = seconds_of(folder, 9, "-c", "import pandas")
    print_row("`svmscore --help`", f"{ours:.3f} s", f"`import pandas` {theirs:.3f} s", ratio(theirs / ours), "")


def _scaling(name: str, problem: Problem, folder: Path) -> None:
    random = np.random.default_rng(0)
    results = {}
    for times in (1, 10, 100):
        rows = random.integers(len(problem), size=times * len(problem)) if times > 1 else np.arange(len(problem))
        larger = problem.take(rows)
        for feature in larger.x if times > 1 else ():
            feature += 0.01 * random.standard_normal(len(rows))
        for part, values in (("x", larger.x), ("sign", larger.sign), ("cost", larger.cost / times)):
            np.save(folder / part, values)
        _, megabytes, (seconds,) = run(folder, "-c", _FIT)
        results[times] = float(seconds)
        if times > 1:
            remarks = (
                f"{results[times] / results[1]:.1f} times the time; peak {megabytes:,.0f} MB for a matrix of "
                f"{larger.x.nbytes / 1e6:,.0f} MB"
            )
            print_row(f"one fit, {times} times {name}: {len(rows):,} rows", f"{results[times]:.2f} s", "", "", remarks)


def _bucket(settings: Settings, folder: Path, rows: int) -> None:
    frame = pd.read_csv(str(settings.data.path)).drop(columns=[settings.data.target, "Unnamed: 0"], errors="ignore")
    table = pa.Table.from_pandas(frame)
    peaks = []
    for count in (rows // 5, rows):
        csv.write_csv(table.take(np.arange(count) % len(table)), folder / "many.csv")
        runs = [run(folder, "-m", "svmscore", "bucket", "many.csv", "--output", "scored.csv") for _ in range(3)]
        peaks.append(f"{max(timing[1] for timing in runs):.0f} MB at {count:,} rows")
    ours = median(timing[0] for timing in runs)
    theirs = median(float(run(folder, "-c", _COPY)[2][0]) for _ in range(3))
    print_row(
        f"`bucket --output`, {rows:,} rows",
        f"{ours:.1f} s",
        f"read and write {theirs:.1f} s",
        ratio(theirs / ours),
        "peak " + ", ".join(peaks),
    )
