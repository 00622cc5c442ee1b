"""The measure of the guard on the feed: how many broken feeds it stops, and how many sound batches.

For each real set, a model of at most 15 columns is trained on two rows in three, and approves the safest 80%. Feeds of
up to 2,000 of the other rows are then broken in one column at a time. A broken feed counts if the cut-off would decide
3% of its rows otherwise.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from svmscore.book.booked import developed_scores
from svmscore.book.vetting.feed import NO_WORDS
from svmscore.core.executors import executor
from svmscore.core.threads import default_jobs
from svmscore.estimator.frames import as_table, score_table
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.model.fitted import RiskModel, require_risk_model
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.develop import develop
from svmscore.training.recalibration.recalibrate import recalibrate

FEED_ROWS = 2000
FEWEST_IN_SEGMENT = 30
MOST_LEVELS = 4  # of a column, the commonest, that each make a batch
MATTERS = 0.03  # of the decisions


class Case(NamedTuple):
    is_broken: bool
    kind: str
    subject: str
    stops: list[str]


def some(values: pd.Series, share: float) -> np.ndarray:
    return np.random.default_rng(0).random(len(values)) < share


def all_nines(values: pd.Series) -> float:
    return 10 ** np.ceil(np.log10(values.abs().max() + 2)) - 1


BREAK_A_NUMBER: dict[str, list[Callable[[pd.Series], pd.Series]]] = {
    "another unit": [lambda values: values * 100, lambda values: values / 100, lambda values: values * 12],
    "45% of the rows in another unit": [
        lambda values: values.mask(some(values, 0.45), values * 100),
        lambda values: values.mask(some(values, 0.45), values / 100),
    ],
    "all zeros, or 90%": [lambda values: values * 0, lambda values: values.mask(some(values, 0.9), 0)],
    "all blank": [lambda values: values * np.nan],
    "40% more blanks": [lambda values: values.mask(some(values, 0.4))],
    "the sign reversed": [lambda values: -values],
    "shifted by five standard deviations": [lambda values: values + 5 * values.std()],
    "15% of the rows are all nines": [lambda values: values.mask(some(values, 0.15), all_nines(values))],
    "stuck at its mean": [lambda values: values * 0 + round(values.mean(), 2)],
    "its logarithm": [lambda values: np.log1p(values.clip(lower=0)) if values.median() > 10 else values],
}
BREAK_A_CATEGORY: dict[str, list[Callable[[pd.Series], pd.Series]]] = {
    "all blank": [lambda values: values.where(np.zeros(len(values), bool))],
    "40% more blanks": [lambda values: values.mask(some(values, 0.4))],
    "renamed levels": [lambda values: values.where(values.isna(), "code " + values.astype(str))],
    'a flag that is all "no"': [lambda values: values.where(values.isna(), next(iter(values[is_no(values)]), values))],
}


def is_no(values: pd.Series) -> pd.Series:
    return values.astype(str).str.lower().isin(NO_WORDS)


def live_model(name: str, rows: pd.DataFrame) -> RiskModel:
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "train.csv"), index=False)
        changes = {"data.path": str(Path(folder, "train.csv")), "split.test_size": 0, "features.max_columns": 15}
        settings = datasets.real(name, **changes)
        model = require_risk_model(develop(load_dataset(settings), settings).model, "this benchmark")
    return recalibrate(model, None, {}, {"policy.max_score": np.quantile(developed_scores(model), 0.8)}, 0).model


def vetted(model: RiskModel, rows: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Whether the cut-off approves each row; and what would stop `bucket`."""
    assert model.lending.policy
    scored, notices = score_table(model, as_table(rows), scoring_blank_rows=True)
    stops = [notice.finding for notice in notices if notice.colour == "red"]
    return scored.scores <= model.lending.policy.approve_to, stops


def broken_feeds(model: RiskModel, feed: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for summary in model.watched:
        name = summary.column
        values = feed[name]
        breaks = BREAK_A_CATEGORY
        if isinstance(summary, NumberColumn):
            values = pd.to_numeric(values, errors="coerce")
            breaks = BREAK_A_NUMBER
        for kind, changes in breaks.items():
            for change in changes:
                yield kind, name, feed.assign(**{name: change(values)})


def sound_batches(model: RiskModel, held: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    target = model.inputs.columns.target.name
    applicants = held.drop(columns=target)
    for seed in range(3):
        for size in (20, 200):
            yield "20 or 200 random rows", str(size), applicants.sample(size, random_state=seed)

    summaries = {summary.column: summary for summary in model.watched}
    for name, values in applicants.items():
        summary = summaries.get(str(name))
        if isinstance(summary, CategoryColumn):
            kind = "one level of a category"
        elif summary is None and not pd.api.types.is_numeric_dtype(values):
            kind = "one level of a category that the model does not read"
        else:
            continue
        sizes = values[~is_no(values)].value_counts()[:MOST_LEVELS]
        for level in sizes.index[sizes >= FEWEST_IN_SEGMENT]:
            yield kind, f"{name} = {level}", applicants[values == level][:FEED_ROWS]

    numbers = applicants[list(model.inputs.regions)].select_dtypes("number")
    amounts = [name for name, values in numbers.items() if values.median() > 500 and values.skew() > 0.5]
    if amounts:
        inflated = applicants.assign(**{str(name): (applicants[name] * 1.35).round() for name in amounts})
        yield "amounts 35% larger", "", inflated[:FEED_ROWS]

    scores = score_table(model, as_table(applicants), scoring_blank_rows=True)[0].scores
    for share in (0.5, 0.8):
        yield "booked loans, with their outcomes", str(share), held[scores <= np.quantile(scores, share)][:FEED_ROWS]


def cases_of(model: RiskModel, held: pd.DataFrame) -> Iterator[Case]:
    feed = held.drop(columns=model.inputs.columns.target.name)[:FEED_ROWS]
    approved = vetted(model, feed)[0]
    for kind, subject, rows in broken_feeds(model, feed):
        now_approved, stops = vetted(model, rows)
        if np.mean(now_approved != approved) >= MATTERS:
            yield Case(True, kind, subject, stops)
    for kind, subject, rows in sound_batches(model, held):
        yield Case(False, kind, subject, vetted(model, rows)[1])


def divided(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows, and the others in a random order."""
    rows = pd.read_csv(datasets.path_of(name), low_memory=False)
    is_held = np.arange(len(rows)) % 3 == 0
    return rows[~is_held], rows[is_held].sample(frac=1, random_state=0)


def one_set(_: None, name: str) -> list[Case]:
    train, held = divided(name)
    return [case._replace(subject=f"{name}: {case.subject}") for case in cases_of(live_model(name, train), held)]


def print_rates(cases: list[Case]) -> None:
    print_header("feed", "cases", "stopped")
    for is_broken, title in ((True, "broken"), (False, "sound")):
        chosen = [case for case in cases if case.is_broken == is_broken]
        print_row(f"**{title}**", f"**{len(chosen):,}**", f"**{np.mean([bool(case.stops) for case in chosen]):.1%}**")
        stopped = Counter(case.kind for case in chosen if case.stops)
        for kind, count in Counter(case.kind for case in chosen).items():
            print_row(kind, count, f"{stopped[kind] / count:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list each case that the guard gets wrong")
    shows_errors = parser.parse_args().errors
    with executor(None, default_jobs(), None) as mapper:
        cases = [case for found in mapper(one_set, datasets.SETS) for case in found]
    print_rates(cases)
    for case in cases:
        if shows_errors and case.is_broken != bool(case.stops):
            print(case.kind, case.subject, *case.stops[:1], sep=" | ")


if __name__ == "__main__":
    main()
