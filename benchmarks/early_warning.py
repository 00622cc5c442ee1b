"""How soon the monthly pack is red on a young book that has gone bad, and how often on a sound one.

Each run develops a model on 6,000 generated loans, with about 300 defaults in training, and gives it a policy. Then
about 1,000 loans are approved and booked each month, at a PD near 3%. A default comes at an age from 3 to 12 months.
"""

import argparse
import tempfile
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
from svmscore.estimator.frames import as_table, score_table
from svmscore.model.fitted import RiskModel, require_risk_model
from svmscore.model.lending import APPROVE
from svmscore.monitoring.validation import validate
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.develop import develop
from svmscore.training.recalibration.recalibrate import recalibrate
from svmscore.training.synthetic import borrowers

DEVELOPED_ON = 6000
APPROVED = 0.85
MONTHS = WINDOW = 12
APPLICATIONS = round(1000 / APPROVED)  # a month
CASES = {"a sound book": 1, "doubled defaults": 2, "tripled defaults": 3}
SHOWN_PACKS = (4, 5, 6, 9, 12)
NEVER = 99


def default_ages(defaults: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.where(defaults, random.integers(3, WINDOW + 1, len(defaults)), NEVER)


def write_outcomes(path: Path, loans: pd.DataFrame, month: int) -> None:
    """What `outcomes` would write in this month, for loans with an id, the month `opened` and a `default_age`."""
    ages = np.minimum(month - loans.opened, WINDOW)
    has_defaulted = loans.default_age <= ages
    is_young = ages < WINDOW
    loans[["id", "opened"]].assign(
        default=has_defaulted.astype(float).mask(is_young),
        default_age=loans.default_age.where(has_defaulted),
        window=WINDOW,
        why=np.where(is_young, "young", ""),
        age=ages,
        definition="dpd >= 90",
    ).to_parquet(path, index=False)


def live_model(folder: Path, seed: int, random: np.random.Generator) -> RiskModel:
    past = pd.DataFrame(borrowers(DEVELOPED_ON, 2 * seed + 10)[0]).assign(opened=0)
    write_outcomes(folder / "outcomes.parquet", past.assign(default_age=default_ages(past.default, random)), WINDOW)
    past.drop(columns=["opened", "default"]).to_parquet(folder / "past.parquet")
    files = {"data.path": str(folder / "past.parquet"), "data.outcomes": str(folder / "outcomes.parquet")}
    settings = build_settings(files)
    model = require_risk_model(develop(load_dataset(settings), settings).model, "the simulation")
    limit = float(np.quantile(developed_scores(model), APPROVED))
    return recalibrate(model, None, {}, {"policy.max_score": limit}, 0).model


def first_red_pack(model: RiskModel, applications: pd.DataFrame, booked: pd.DataFrame, folder: Path) -> int:
    """Each pack is `validate --by opened` on all the applications so far. Any red check counts."""
    for month in range(1, MONTHS + 1):
        applications[applications.opened <= month].to_parquet(folder / "applications.parquet")
        write_outcomes(folder / "outcomes.parquet", booked[booked.opened <= month], month)
        scorer = ScoringSetup.of(model, {"data.outcomes": str(folder / "outcomes.parquet")})
        if validate(scorer, [str(folder / "applications.parquet")], "opened", Thresholds(), 0, ()).status == "red":
            return month
    return NEVER


def one_run(_: None, seed: int) -> tuple[list[int], float]:
    """The first red pack of each case; and the true mean PD of the booked loans."""
    random = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = live_model(folder, seed, random)
        columns, true_pd = borrowers(MONTHS * APPLICATIONS, 2 * seed + 11)
        applications = pd.DataFrame(columns).drop(columns="default")
        applications["opened"] = 1 + np.arange(len(true_pd)) // APPLICATIONS
        is_booked = model.decide(score_table(model, as_table(applications), True)[0].assessed) == APPROVE
        packs = []
        for times in CASES.values():
            ages = default_ages(random.random(len(true_pd)) < times * true_pd, random)
            packs.append(first_red_pack(model, applications, applications.assign(default_age=ages)[is_booked], folder))
    return packs, float(true_pd[is_booked].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    with executor(None, default_jobs(), None) as mapper:
        packs, pds = zip(*mapper(one_run, range(parser.parse_args().runs)), strict=True)
    print_header(f"red by pack, at a PD of {np.mean(pds):.1%}", *map(str, SHOWN_PACKS))
    for case, firsts in zip(CASES, np.array(packs).T, strict=True):
        print_row(case, *(f"{np.mean(firsts <= pack):.1%}" for pack in SHOWN_PACKS))


if __name__ == "__main__":
    main()
