"""All of `train` with shapes, against LightGBM's cross-validation and fit. Nothing else should be running."""

import compileall
import os
import tempfile
from pathlib import Path
from statistics import median

import svmscore
from benchmarks import commands, datasets
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.rivals import boosted_trees
from benchmarks.speed import describe_machine, timed
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.threads import one_blas_thread
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.fit import fit, prepare

QUICK_TREES = {"learning_rate": 0.05, "num_threads": os.cpu_count()}  # faster than those in the accuracy benchmark
PATIENCE = 50
ROUNDS = 3
LARGE = (1_000_000, 3_000_000, 10_000_000)


def one_fit(settings: Settings) -> float:
    shaped = override(settings, {"method": "shaped"})
    sample = load_dataset(shaped).train
    with one_blas_thread():
        return timed(lambda: fit(prepare(sample, shaped), shaped), 3)


def train(settings: Settings, folder: Path, *options: str, command: str = "train") -> tuple[float, float]:
    """Seconds and peak megabytes of the whole command."""
    data = [str(Path(settings.data.path).resolve()), "--target", settings.data.target]
    data += ["--set", f"split.test_size={settings.split.test_size}"]
    return commands.run(folder, "-m", "svmscore", command, *data, *options)[:2]


def against_trees(name: str, settings: Settings, folder: Path) -> None:
    """The runs take turns, so that a slow spell of the machine falls on both sides."""
    sample = load_dataset(settings).train
    variants = {
        "all of `train`": ["--method", "shaped"],
        "the same, `--jobs 1`": ["--method", "shaped", "--jobs", "1"],
        "`--method scorecard`": ["--method", "scorecard"],
    }
    trees = []
    runs = {work: [] for work in variants}
    for _ in range(ROUNDS):
        trees.append(timed(lambda: boosted_trees(sample, QUICK_TREES, PATIENCE), 1))
        for work, options in variants.items():
            runs[work].append(train(settings, folder, *options))
    theirs = median(trees)
    ours = one_fit(settings)
    print_row(f"{name}: one fit", f"{ours:.2f} s", f"{theirs:.1f} s", ratio(theirs / ours), "")
    for work, timings in runs.items():
        ours = median(seconds for seconds, _ in timings)
        peak = max(megabytes for _, megabytes in timings)
        print_row(f"{name}: {work}", f"{ours:.1f} s", f"{theirs:.1f} s", ratio(theirs / ours), f"{peak:,.0f} MB")


def against_shaped(name: str, folder: Path) -> None:
    settings = datasets.real(name)
    rounds = [
        [
            train(settings, folder, "--method", "shaped")[0],
            train(settings, folder)[0],
            train(settings, folder, "--grid", command="tune")[0],
        ]
        for _ in range(3)
    ]
    shaped, default, tuning = map(median, zip(*rounds, strict=True))
    print_row(name, f"{shaped:.1f} s", ratio(default / shaped), ratio(tuning / shaped))


def large_books(folder: Path) -> None:
    print_header("rows x 10 columns", "all of `train`", "against the first", "peak memory")
    first = None
    for rows in LARGE:
        seconds, peak = train(datasets.bureau(rows, 10, folder), folder, "--method", "shaped")
        first = first or seconds
        print_row(f"{rows:,}", f"{seconds:.1f} s", f"{seconds / first:.1f}", f"{peak:,.0f} MB")


def large_real_book(folder: Path) -> None:
    """Real columns have special codes and heavy ties, which generated ones lack."""
    print_header("3,000,000 rows drawn from gmsc", "all of `train`", "peak memory")
    settings = datasets.enlarged_gmsc(3_000_000, folder)
    for method in ("classic", "shaped", "scorecard"):
        seconds, peak = train(settings, folder, "--method", method)
        print_row(method, f"{seconds:.1f} s", f"{peak:,.0f} MB")


def main() -> None:
    describe_machine()
    compileall.compile_dir(Path(svmscore.__file__).parent, quiet=1)  # as pip does when it installs
    print_header("work", "svmscore", "LightGBM", "LightGBM / svmscore", "peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if (datasets.FOLDER / "gmsc.csv").exists():
            against_trees("gmsc", datasets.real("gmsc"), folder)
        against_trees("50,000 x 150", datasets.bureau(50_000, 150, folder), folder)
        print_header("data", "shaped `train`", "default / shaped", "`tune --grid` / shaped")
        for name in ("gmsc", "lendingclub2018", "bondora") if datasets.FOLDER.exists() else ():
            against_shaped(name, folder)
        large_books(folder)
        if (datasets.FOLDER / "gmsc.csv").exists():
            large_real_book(folder)


if __name__ == "__main__":
    main()
