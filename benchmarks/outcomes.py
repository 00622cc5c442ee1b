"""`outcomes` on a history of ten million rows, against the same rules in pandas, in time and peak memory."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import commands
from benchmarks.datasets import print_header, print_row

MONTHS, WINDOW = 40, 12
# Only the flag: no checks, vintages or roll rates.
_PANDAS = """
import sys, pandas as pd
history, destination, window = sys.argv[1], sys.argv[2], int(sys.argv[3])
kinds = {"month": "category", "opened": "category", "dpd": "int16"}
rows = pd.read_csv(history, engine="pyarrow", usecols=["loan", *kinds], dtype=kinds)
for name in ("month", "opened"):
    rows[name] = pd.PeriodIndex(rows[name].cat.categories, freq="M").asi8[rows[name].cat.codes]
rows["default"] = (rows.dpd >= 90) & (rows.month - rows.opened <= window)
loans = rows.groupby("loan", sort=False).agg({"opened": "first", "default": "max"})
loans.default.astype("Int8").where(rows.month.max() - loans.opened >= window).to_csv(destination)
"""


def write_history(path: Path, rows: int) -> None:
    """Month by month, as a lender's extracts come."""
    random = np.random.default_rng(0)
    opened = random.integers(0, MONTHS, rows * 2 // (MONTHS + 1))
    ids = np.char.add("L", np.arange(10_000_000, 10_000_000 + len(opened)).astype(str))
    names = (np.datetime64("2021-01") + np.arange(MONTHS)).astype(str)
    for month, name in enumerate(names):
        is_open = opened <= month
        overdue = random.choice([0, 30, 60, 90], is_open.sum(), p=[0.96, 0.025, 0.01, 0.005])
        balance = random.integers(100, 50_000, is_open.sum())
        columns = {
            "loan": ids[is_open],
            "month": name,
            "opened": names[opened[is_open]],
            "dpd": overdue,
            "balance": balance,
        }
        pd.DataFrame(columns).to_csv(path, mode="a", header=not month, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    print_header("rows", "svmscore: s", "MB", "pandas over svmscore: time", "memory")
    as_of = [word for month in np.datetime64("2022-05") + np.arange(12) for word in ("--as-of", str(month))]
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as folder:
            history, ours, theirs = (Path(folder, name) for name in ("history.csv", "ours.csv", "theirs.csv"))
            write_history(history, rows)
            options = ["--id", "loan", "--period", "month", "--opened", "opened", "--state", "dpd", "--output", ours]
            command = ["-m", "svmscore", "outcomes", history, "--default", "dpd >= 90", "--window", WINDOW, *options]
            seconds, memory, _ = commands.run(Path(folder), *map(str, command))
            peer = commands.run(Path(folder), "-c", _PANDAS, str(history), str(theirs), str(WINDOW))
            flags = [
                pd.read_csv(output, index_col="loan", usecols=["loan", "default"]).default.sort_index()
                for output in (ours, theirs)
            ]
            pd.testing.assert_series_equal(*flags)
            print_row(
                f"{rows:,}", f"{seconds:.1f}", f"{memory:,.0f}", f"{peer[0] / seconds:.2f}", f"{peer[1] / memory:.2f}"
            )
            seconds, memory, _ = commands.run(Path(folder), *map(str, command), *as_of)
            print_row(f"{rows:,}, as of twelve months", f"{seconds:.1f}", f"{memory:,.0f}", "", "")


if __name__ == "__main__":
    main()
