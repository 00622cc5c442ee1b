"""How often `validate` is red on sound and on broken books, whole or with only the safer loans booked.

Each run develops a model of its own on one generated book and validates it on a fresh one, so the error of the
development figures counts too.
"""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import print_header, print_row
from svmscore.book.booked import developed_scores
from svmscore.book.setup import ScoringSetup
from svmscore.config.loading import build_settings
from svmscore.config.schema import Thresholds
from svmscore.core.executors import executor
from svmscore.core.threads import default_jobs
from svmscore.estimator.frames import as_table, frame_dataset, score_table
from svmscore.model.fitted import RiskModel, require_risk_model
from svmscore.model.lending import APPROVE
from svmscore.monitoring.validation import validate
from svmscore.training.fitting.develop import develop
from svmscore.training.recalibration.recalibrate import recalibrate
from svmscore.training.synthetic import borrowers

CASES = ("sound", "tripled defaults", "scores unrelated to outcomes", "a column in the wrong unit")
FORMS = ("loans", "panel", "amounts")
AMOUNTS = ("income", "loan_amount", "utilisation", "debt_ratio", "years_employed")
BOOKED_CASES = ("sound", "sound, booked alone", "sound, by month", "tripled defaults", "scores unrelated to outcomes")
BOOKED_SHARES = (0.5, 0.65, 0.8)
BOOKED_DEFAULTS = 100


def in_form(book: pd.DataFrame, form: str, random: np.random.Generator) -> pd.DataFrame:
    """A panel has 1 to 12 months of each borrower, whose utilisation wanders."""
    if form == "panel":
        book = book.loc[book.index.repeat(random.integers(1, 13, len(book)))]
        book = book.assign(utilisation=(book.utilisation + random.normal(0, 0.03, len(book))).round(3))
    return book.assign(sample_weight=book.loan_amount if form == "amounts" else 1.0)


def developed(rows: int, form: str, seed: int, random: np.random.Generator) -> RiskModel:
    frame = in_form(pd.DataFrame(borrowers(rows, 2 * seed + 10)[0]).drop(columns="opened"), form, random)
    given = {"data.weight": "sample_weight", "data.weight_kind": "relative"} if form == "amounts" else {}
    weights = frame.pop("sample_weight").to_numpy()
    data, settings = frame_dataset(frame, frame.pop("default"), weights, build_settings(given))
    return require_risk_model(develop(data, settings).model, "the simulation")


def tripled(defaults: pd.Series, true_pd: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """New defaults fall on the survivors in proportion to their risk. An unknown outcome stays so."""
    outcomes = defaults.to_numpy(float, copy=True)
    risk = true_pd * (outcomes == 0)
    outcomes[random.choice(len(risk), 2 * int(defaults.sum()), replace=False, p=risk / risk.sum())] = 1
    return outcomes


@contextmanager
def on_disk(book: pd.DataFrame) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "book.parquet")
        book.to_parquet(path, index=False)
        yield str(path)


def status_of(model: RiskModel, book: pd.DataFrame, by: str | None = None) -> str:
    with on_disk(book) as path:
        return validate(ScoringSetup.of(model, {}), [path], by, Thresholds(), 0, ()).status


def whole_run(size: tuple[int, str], seed: int) -> list[str]:
    """The status of each of the cases."""
    rows, form = size
    random = np.random.default_rng(seed)
    model = developed(rows, form, seed, random)
    columns, true_pd = borrowers(rows, 2 * seed + 11)
    fresh = pd.DataFrame(columns)
    slipped = AMOUNTS[seed % len(AMOUNTS)]
    statuses = []
    for book, unit in (
        (fresh, 1),
        (fresh.assign(default=tripled(fresh.default, true_pd, random)), 1),
        (fresh.assign(default=random.permutation(fresh.default)), 1),
        (fresh, (100, 12, 0.01)[seed % 3]),
    ):
        book = in_form(book, form, random)
        statuses.append(status_of(model, book.assign(**{slipped: book[slipped] * unit})))
    return statuses


def booked_run(size: tuple[int, float], seed: int) -> tuple[list[str], float]:
    """The status of each of the booked cases; and how far `recalibrate` moves approval on the sound one."""
    rows, share = size
    random = np.random.default_rng(seed)
    model = developed(rows, "loans", seed, random)
    limit = float(model.rating.calibration.pd(np.quantile(developed_scores(model), [share]))[0])
    model = recalibrate(model, None, {}, {"policy.max_pd": limit}, 0).model

    # Applications come in until the booked loans have just enough defaults.
    columns, true_pd = borrowers(80_000, 2 * seed + 11)
    fresh = pd.DataFrame(columns).assign(month=random.integers(1, 13, len(true_pd)))
    is_booked = model.decide(score_table(model, as_table(fresh), scoring_blank_rows=True)[0].assessed) == APPROVE
    fresh["default"] = fresh.default.where(is_booked)
    count = np.searchsorted(fresh.default.fillna(0).cumsum(), BOOKED_DEFAULTS) + 1
    fresh = fresh[:count]
    booked = fresh.dropna(subset="default")
    shuffled = pd.Series(random.permutation(booked.default), booked.index)
    statuses = [
        status_of(model, fresh),
        status_of(model, booked),
        status_of(model, fresh, "month"),
        status_of(model, fresh.assign(default=tripled(fresh.default, true_pd[:count], random))),
        status_of(model, fresh.assign(default=shuffled)),
    ]
    with on_disk(fresh) as path:
        shares = recalibrate(model, path, {}, {}, 0).development_approved
    return statuses, abs(shares["after"] - shares["before"])


def rates(statuses: list[list[str]]) -> list[str]:
    return [
        f"{np.mean(book_statuses == 'red'):.1%} ({np.mean(book_statuses == 'amber'):.1%})"
        for book_statuses in np.array(statuses).T
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 2000, 20_000], help="of the whole books")
    parser.add_argument("--developed", type=int, nargs="+", default=[5000, 20_000], help="rows, for the booked ones")
    parser.add_argument("--only", choices=["whole", "booked"])
    arguments = parser.parse_args()
    if arguments.only != "booked":
        print_header("borrowers", "form", *(f"{case}: red (amber)" for case in CASES))
        for size in product(arguments.rows, FORMS):
            with executor(size, default_jobs(), None) as mapper:
                print_row(f"{size[0]:,}", size[1], *rates(list(mapper(whole_run, range(arguments.runs)))))
    if arguments.only != "whole":
        print_header("developed on", "booked", *(f"{case}: red (amber)" for case in BOOKED_CASES), "approval moves by")
        for size in product(arguments.developed, BOOKED_SHARES):
            with executor(size, default_jobs(), None) as mapper:
                statuses, moves = zip(*mapper(booked_run, range(arguments.runs)), strict=True)
            print_row(f"{size[0]:,}", f"{size[1]:.0%}", *rates(statuses), f"{100 * np.mean(moves):.1f} points")


if __name__ == "__main__":
    main()
