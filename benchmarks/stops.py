"""How often default settings stop a sound file, and how many held-out applicants a policy refers for an odd value."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from svmscore.core.threads import on_threads, using_threads

FEW_ROWS = 200
OPTIONS = {name: ["--target", str(set_settings["data.target"])] for name, set_settings in datasets.SETS.items()} | {
    "irish2010": ["--target", "bad"],
    "dcr_panel": ["--target", "default_time"],
    "lendingclub": ["--target", "loan_status", "--bad", "Charged Off", "--set", "data.good=Fully Paid"],
    "lgd": ["--target", "lgd_time", "--set", "task=regression", "--set", "data.columns=[LTV, purpose1]"],
}


def run(folder: str, *arguments: str) -> tuple[str, dict]:
    """What stopped the command, if anything did; and its JSON."""
    command = [sys.executable, "-m", "svmscore", *arguments, "--format", "json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        return f"exit {done.returncode}", {}
    found = json.loads(done.stdout)
    stops = dict.fromkeys(warning["code"] for warning in found["warnings"] if warning["stops"])
    return ", ".join(stops) or ("red" if done.returncode else ""), found


def tried(name: str, rows: pd.DataFrame) -> list[str]:
    """It trains on seven rows in ten, and scores the others."""
    is_held = np.arange(len(rows)) % 10 < 3
    with tempfile.TemporaryDirectory() as folder:
        for file, part in {"all.csv": rows, "first.csv": rows[~is_held], "held.csv": rows[is_held]}.items():
            part.to_csv(Path(folder, file), index=False)
        stop = run(folder, "train", "all.csv", *OPTIONS[name])[0]
        if run(folder, "train", "first.csv", *OPTIONS[name], "--set", "split.test_size=0")[0] or stop:
            return [stop or "on 70%", "-", "-", "-"]
        stops = [stop, run(folder, "bucket", "held.csv")[0]]
        if name == "lgd":
            return [*stops, "-", "-"]
        verdict, validated = run(folder, "validate", "held.csv")
        checks = validated.get("checks", [])
        shifts = [
            f"psi:{check['subject']}" for check in checks if check["name"] == "psi" and check["status"] != "green"
        ]
        stops.append(" ".join([verdict, *shifts]).strip())
        allow = "allow=[blank-helps, few-defaults, no-skill]"
        stop = run(folder, "recalibrate", "--set", "policy.max_score=0", "--set", allow, "--output", "policy.json")[0]
        decisions = run(folder, "bucket", "held.csv", "--model", "policy.json")[1].get("decisions")
    return [*stops, f"{decisions['refer'] / is_held.sum():.2%}" if decisions else stop or "-"]


def whole_and_cut(name: str) -> list[str]:
    rows = pd.read_csv(datasets.path_of(name), dtype=str, keep_default_na=False)
    return [*tried(name, rows), *tried(name, rows.sample(FEW_ROWS, random_state=0))]


def main() -> None:
    names = sys.argv[1:] or list(OPTIONS)
    columns = ("train", "bucket", "validate", "referred")
    print_header("data", *columns, *(f"{column}, {FEW_ROWS} rows" for column in columns))
    with using_threads(None):
        for name, cells in zip(names, on_threads(whole_and_cut, names), strict=True):
            print_row(name, *cells)


if __name__ == "__main__":
    main()
