"""What the tests share besides fixtures: data paths, made-up loans, real processes and a reference solver."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "sample" / "borrowers.csv"
RECOVERIES = ROOT / "data" / "sample" / "recoveries.csv"
REAL = Path(os.environ.get("SVMSCORE_DATA", ROOT.parent / "shared" / "data")).resolve()
COMMAND = [sys.executable, "-m", "svmscore"]
TARGETS = {
    "gmsc": "SeriousDlqin2yrs",
    "taiwan": "default_payment_next_month",
    "hmeq": "BAD",
    "heloc": "RiskPerformance",
    "germancredit": "creditability",
    "polish_5year": "class",
    "homecredit": "bad",
}


def real(name):
    """The path of a real data file. Skips the test if the file is absent."""
    if not (REAL / name).exists():
        pytest.skip(f"{name} is absent: point SVMSCORE_DATA at the folder of real data")
    return REAL / name


def sets(*assignments):
    """The arguments that pass each `key=value` with `--set`."""
    return [word for assignment in assignments for word in ("--set", assignment)]


def process(*arguments, **options):
    """Runs a command to its end in a process of its own, and captures its output."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, **{"text": True, "timeout": 120} | options
    )


def phi(rows, interaction=1.0):
    """The quadratic map, written out, for rows x features."""
    first, second = np.triu_indices(rows.shape[1])
    return np.hstack([rows, interaction * rows[:, first] * rows[:, second]])


def clarabel_optimum(terms, sign, margin, cost=None, squared=False):
    """Solves the SVM with Clarabel's interior-point method, as a reference.

    Returns (objective, w, b), or None if infeasible. With no cost the margin is hard.
    """
    import clarabel
    from scipy import sparse

    rows, size = terms.shape
    slacks = 0 if cost is None else rows
    curvature = np.concatenate([np.ones(size), [0], 2 * cost if squared else np.zeros(slacks)])
    slopes = np.concatenate([np.zeros(size + 1), np.zeros(slacks) if squared or cost is None else cost])
    margins = np.hstack([-sign[:, None] * terms, -sign[:, None], -np.eye(rows, slacks)])
    limits = np.vstack([margins, np.hstack([np.zeros((slacks, size + 1)), -np.eye(slacks)])])
    scale = 1 if cost is None else 1 / min(cost.sum(), 1)
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-11
    solution = clarabel.DefaultSolver(
        sparse.diags(curvature * scale, format="csc"),
        slopes * scale,
        sparse.csc_matrix(limits),
        np.concatenate([-margin, np.zeros(slacks)]),
        [clarabel.NonnegativeConeT(len(limits))],
        options,
    ).solve()
    if "Infeasible" in str(solution.status):
        return None
    return solution.obj_val / scale, np.array(solution.x[:size]), solution.x[size]


LENDING_CLUB = ["--target", "loan_status", "--bad", "Charged Off", *sets("data.good=Fully Paid")]
KNOWN_AT_APPLICATION = (
    "loan_amnt, term, int_rate, installment, grade, emp_length, home_ownership, annual_inc, verification_status, "
    "purpose, addr_state, dti, delinq_2yrs, inq_last_6mths, open_acc, pub_rec, revol_bal, revol_util, total_acc"
)


def loan_book(rows=3000, seed=0):
    """Made-up loans, of which about one in eight defaults."""
    random = np.random.default_rng(seed)
    age, arrears = random.integers(19, 75, rows), random.poisson(0.5, rows)
    usage, income = random.beta(2, 3, rows).round(3), random.lognormal(10.4, 0.55, rows).round(-1)
    home = random.choice(["own", "rent", "family"], rows)
    risk = (
        -3.6 + 3 * usage + 0.7 * arrears - 0.025 * (age - 45) - 0.8 * (np.log(income) - 10.4) + 0.6 * (home == "rent")
    )
    default = (random.logistic(size=rows) < risk).astype(int)
    return pd.DataFrame(
        {"age": age, "usage": usage, "arrears": arrears, "income": income, "home": home, "default": default}
    )


def start(*arguments):
    """Starts a command in a process group of its own, ready to be sent signals, and returns the process."""
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [
            signal.signal(signal_number, signal.SIG_DFL) for signal_number in (signal.SIGINT, signal.SIGHUP)
        ],
    )


def wait_until(condition, job):
    """Waits until `condition()` holds, and fails if the process `job` ends first."""
    while True:
        with suppress(FileNotFoundError):  # the job's scratch files come and go
            if condition():
                return
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.005)


def saved(table, name):
    """Writes a frame as CSV, and returns the file's name."""
    table.to_csv(name, index=False)
    return name
