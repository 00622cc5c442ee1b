"""What a second model costs `bucket`. Nothing else should be running."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks import commands, datasets
from benchmarks.datasets import print_header, print_row, ratio
from benchmarks.speed import describe_machine

ROWS = 1_000_000
ROUNDS = 5
SEGMENTS = {"all.json": [], "low.json": ["--where", "x2 < 0"], "high.json": ["--where", "x2 >= 0 OR x2 IS NULL"]}
RUNS = {"one model": ["--model", "all.json"], "two models": ["--model", "low.json", "--model", "high.json"]}
OUTPUTS = {
    "the table": [],
    "the rows": ["--output", "out.csv"],
    "with reasons": ["--output", "out.csv", "--reasons", "4"],
}


def main() -> None:
    describe_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        training = datasets.bureau(50_000, 10, folder).data.path
        book = datasets.bureau(ROWS, 10, folder).data.path
        for model, where in SEGMENTS.items():
            commands.run(folder, "-m", "svmscore", "train", training, "--target", "default", "--model", model, *where)
        print_header(f"`bucket`, {ROWS:,} rows", *RUNS, "two over one")
        for name, output in OUTPUTS.items():
            # They take turns, so that a slow spell of the machine falls on both.
            rounds = [
                [
                    commands.run(folder, "-m", "svmscore", "bucket", book, *models, *output)[0]
                    for models in RUNS.values()
                ]
                for _ in range(ROUNDS)
            ]
            one, two = map(median, zip(*rounds, strict=True))
            print_row(name, f"{one:.2f} s", f"{two:.2f} s", ratio(two / one))


if __name__ == "__main__":
    main()
