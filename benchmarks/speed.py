"""Speed and memory, as ratios measured in one run. Nothing else should be running."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks import commands, datasets, peers
from benchmarks.datasets import print_header, print_row, ratio
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.threads import one_blas_thread
from svmscore.svm.losses import Hinge
from svmscore.svm.problem import Problem
from svmscore.svm.quadratic import QuadraticMap
from svmscore.svm.soft_margin import solve
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.classic import Classic, initial_costs

TOLERANCES = (1e-3, 1e-6)
INTERCEPT_SCALES = {"auto": (8, 32), 0.01: (2, 8), 1: (1, 8)}
PATIENCE = {"auto": 12, 0.01: 20, 1: 60}  # a linear peer is stopped at this many times our time


def problem_of(settings: Settings, C: float | str = "auto") -> Problem:
    settings = override(settings, {"features.numeric": "rank"})
    sample = load_dataset(settings).train
    x = Classic.of(sample, settings).x
    costs = initial_costs(sample, settings)
    cost = (costs.C if isinstance(C, str) else C) * np.where(sample.outcomes == 1, costs.delta, 1.0)
    return Problem.classification(QuadraticMap(len(x), len(x)), x, 2 * sample.outcomes - 1, cost)


def timed(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return median(times)


def against_kernel_solvers(name: str, problem: Problem) -> dict[str, float]:
    poly = replace(
        problem.map, linear=np.sqrt(2 * peers.GAMMA * peers.COEF0), square=peers.GAMMA, cross=np.sqrt(2) * peers.GAMMA
    )
    problem = replace(problem, map=poly)
    optimum = solve(problem, Hinge(), 1e-9).certificate.primal
    times = {}
    rivals = {"SVC": peers.libsvm} | ({"intelex": peers.intelex} if importlib.util.find_spec("sklearnex") else {})
    for rival, fit in rivals.items():
        runs = [fit(problem)]
        runs += [fit(problem) for _ in range(4 if runs[0][0] < 3 else 0)]
        ours = timed(lambda: solve(problem, Hinge(), 1e-6))
        times[rival] = median(run[0] for run in runs)
        excess = f"{rival} ended {runs[0][1] / optimum - 1:.0e} above the optimum"
        print_row(
            f"one fit, {name}", f"{ours:.3f} s", f"{rival} {times[rival]:.2f} s", ratio(times[rival] / ours), excess
        )
    return times


def in_passes(name: str, problem: Problem) -> None:
    theta = solve(problem, Hinge(), 1e-6).theta
    with one_blas_thread():
        one_pass = timed(lambda: problem.adjoint(problem.violations(theta)), 21)
    ours = timed(lambda: solve(problem, Hinge(), 1e-6))
    print_row(
        f"one fit, {name}",
        f"{ours:.3f} s",
        f"one pass {one_pass * 1000:.1f} ms",
        "",
        f"the fit costs {ours / one_pass:.0f} passes",
    )


def against_linear_solvers(name: str, problem: Problem, C: float | str) -> None:
    optimum = solve(problem, Hinge(), 1e-9).certificate.primal
    ours = {tol: timed(lambda tol=tol: solve(problem, Hinge(), tol)) for tol in TOLERANCES}
    limit = PATIENCE[C] * max(ours.values())
    runs = {
        rival: [run for scale in INTERCEPT_SCALES[C] for run in _ladder(fit, problem, scale, limit, optimum)]
        for rival, fit in (("LinearSVC", peers.liblinear), ("ReHLine", peers.rehline))
    }
    for tol in TOLERANCES:
        times = []
        ratios = []
        for rival, outcomes in runs.items():
            reached = [seconds for seconds, value in outcomes if value <= optimum * (1 + tol)]
            seconds, sign = (min(reached), "") if reached else (max(run[0] for run in outcomes), "> ")
            times.append(f"{rival} {sign}{seconds:.2f} s")
            ratios.append(sign + ratio(seconds / ours[tol]))
        print_row(f"to {tol:.0e}, {name}, C {C}", f"{ours[tol]:.3f} s", ", ".join(times), ", ".join(ratios), "")


def _ladder(fit: peers.LinearPeer, problem: Problem, scale: float, limit: float, optimum: float) -> list[peers.Outcome]:
    """Ever more iterations, until the peer is at the optimum, stops moving, or has used its time."""
    runs = []
    iterations = 4
    while True:
        runs.append(fit(problem, iterations, scale))
        seconds, value = runs[-1]
        if seconds > limit or value <= optimum * (1 + min(TOLERANCES)) or (len(runs) > 1 and value == runs[-2][1]):
            return runs
        iterations = int(iterations * (2 if seconds < 1 else min(5, max(1.3 * limit / seconds, 1.5))))


def describe_machine() -> None:
    versions = []
    for package in (
        "svmscore",
        "numpy",
        "scipy",
        "scikit-learn",
        "scikit-learn-intelex",
        "rehline",
        "pandas",
        "pyarrow",
    ):
        try:
            versions.append(f"{package} {importlib.metadata.version(package)}")
        except importlib.metadata.PackageNotFoundError:
            versions.append(f"{package} absent")
    kernels = {
        f"{library['internal_api']} ({library.get('architecture')})"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    print(f"Python {platform.python_version()}, {', '.join(versions)}")
    print(f"{platform.machine()}, {os.cpu_count()} cores, BLAS {', '.join(kernels)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small generated data, in place of the real sets")
    quick = parser.parse_args().quick or not (datasets.FOLDER / "gmsc.csv").exists()
    describe_machine()
    print_header("work", "svmscore", "peer", "peer / svmscore", "remarks")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sets = (
            {"generated": datasets.generated(15_000, folder)}
            if quick
            else {name: datasets.real(name) for name in ("taiwan", "gmsc")}
        )
        if not quick:
            against_kernel_solvers("polish_5year", problem_of(datasets.real("polish_5year")))
        for name, settings in sets.items():
            times = against_kernel_solvers(name, problem_of(settings))
            in_passes(name, problem_of(settings))
        yardstick = min(times.items(), key=lambda item: item[1])
        commands.measure(name, settings, problem_of(settings), yardstick, folder, 200_000 if quick else 5_000_000)
        for name, settings in sets.items():
            for C in ("auto",) if quick else PATIENCE:
                against_linear_solvers(name, problem_of(settings, C), C)


if __name__ == "__main__":
    main()
