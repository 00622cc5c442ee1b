"""One borrower at a time: the exported Python file against the estimator. Nothing else should be running."""

import runpy
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks import commands, datasets
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.speed import describe_machine, timed
from svmscore import load

ROWS, FRAMES = 20_000, 100
REPEATS = 15  # a run takes under a second, so one pause of the machine can double it


def measure(method: str, reasons: int, folder: Path) -> None:
    data = datasets.real("gmsc").data
    path = str(Path(data.path).resolve())
    commands.run(folder, "-m", "svmscore", "train", path, "--target", data.target, "--method", method)
    asked = ["--reasons", str(reasons)] if reasons else []
    commands.run(folder, "-m", "svmscore", "export", "--to", "python", "--output", "scorer.py", *asked)
    score = runpy.run_path(str(folder / "scorer.py"))["score"]
    scorer = load(folder / "model.json")
    frame = pd.read_csv(path, nrows=ROWS)[scorer.feature_names_in_]
    rows = frame.to_dict("records")
    frames = [frame[row : row + 1] for row in range(FRAMES)]
    ours = timed(lambda: list(map(score, rows)), REPEATS) / ROWS
    whole = timed(lambda: [scorer.score_frame(one_row, reasons) for one_row in frames], REPEATS) / FRAMES
    bare = timed(lambda: list(map(scorer.predict_pd, frames)), REPEATS) / FRAMES
    cells = (f"{seconds * 1e6:,.0f} µs" for seconds in (ours, whole, bare))
    print_row(method, reasons, *cells, ratio(whole / ours), ratio(bare / ours))


def main() -> None:
    describe_machine()
    print_header("method", "reasons", "exported file", "`score_frame`", "`predict_pd`", "ratio", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for method in ("classic", "shaped", "scorecard"):
            for reasons in (0, 4):
                measure(method, reasons, Path(folder))


if __name__ == "__main__":
    main()
