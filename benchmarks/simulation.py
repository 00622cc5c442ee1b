"""How often `validate` is red on sound and on broken books.

Each run develops a model of its own on one generated book and validates it on a fresh one of the same
size, so the error of the development figures counts too.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.datasets import print_header, print_row
from svmscore.commands.validate.workflow import baseline_places, book_checks
from svmscore.config.loading import build_settings
from svmscore.data.synthetic import borrowers
from svmscore.estimator.frames import as_table, frame_dataset, score_table
from svmscore.executors import executor
from svmscore.fitting.develop import develop
from svmscore.model.fitted import require_risk_model
from svmscore.risk.checks import judged, worst_status
from svmscore.scoring.scorer import Scorer
from svmscore.threads import default_jobs

CASES = ("sound", "tripled defaults", "scores unrelated to outcomes", "a column in the wrong unit")
FORMS = ("loans", "panel", "amounts")
AMOUNTS = ("income", "loan_amount", "utilisation", "debt_ratio", "years_employed")


def in_form(book: pd.DataFrame, form: str, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows and their weights. A panel has 1 to 12 months of each borrower, whose utilisation wanders."""
    if form == "panel":
        book = book.loc[book.index.repeat(random.integers(1, 13, len(book)))]
        book = book.assign(utilisation=(book.utilisation + random.normal(0, 0.03, len(book))).round(3))
    return book, book.loan_amount.to_numpy() if form == "amounts" else np.ones(len(book))


def one_run(size: tuple[int, str], seed: int) -> list[str]:
    """The status of each of the cases."""
    rows, form = size
    random = np.random.default_rng(seed)
    frame, weights = in_form(pd.DataFrame(borrowers(rows, 2 * seed + 10)[0]).drop(columns="opened"), form, random)
    given = {"data.weight": "sample_weight", "data.weight_kind": "relative"} if form == "amounts" else {}
    data, settings = frame_dataset(frame, frame.pop("default"), weights, build_settings(given))
    model = require_risk_model(develop(data, settings).model, "the simulation")

    columns, true_pd = borrowers(rows, 2 * seed + 11)
    fresh = pd.DataFrame(columns)
    # New defaults fall on the survivors in proportion to their risk, until there are three times as many.
    risk = true_pd * (1 - columns["default"])
    tripled = columns["default"].copy()
    tripled[random.choice(rows, 2 * tripled.sum(), replace=False, p=risk / risk.sum())] = 1
    slipped = AMOUNTS[seed % len(AMOUNTS)]
    statuses = []
    for book, unit in (
        (fresh, 1),
        (fresh.assign(default=tripled), 1),
        (fresh.assign(default=random.permutation(fresh.default)), 1),
        (fresh, (100, 12, 0.01)[seed % 3]),
    ):
        book, weights = in_form(book, form, random)
        table = as_table(book.assign(**{slipped: book[slipped] * unit}, sample_weight=weights))
        scored = score_table(model, table, scoring_blank_rows=True)[0]
        seen = Scorer.of(model, {}).judged(scored.rows, table["id"], "the book")[0]
        checks = book_checks(model, seen, baseline_places(model, scored.assessed.columns), settings.validation)
        statuses.append(worst_status(judged(list(checks), settings.validation)))
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 2000, 20_000])
    arguments = parser.parse_args()
    print_header("borrowers", "form", *(f"{case}: red (amber)" for case in CASES))
    for size in product(arguments.rows, FORMS):
        with executor(size, default_jobs(), None) as mapper:
            statuses = np.array(list(mapper(one_run, range(arguments.runs))))
        print_row(
            f"{size[0]:,}",
            size[1],
            *(f"{np.mean(each == 'red'):.1%} ({np.mean(each == 'amber'):.0%})" for each in statuses.T),
        )


if __name__ == "__main__":
    main()
