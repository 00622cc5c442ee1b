"""The same rows give the same model, in any order."""

import numpy as np
import pytest

from svmscore.training.dataset.splitting import _sorted_by
from tests.support import loan_book


def with_ids(book):
    return book.assign(loan_id=[f"L{number}" for number in range(len(book))])


def as_panel(book):
    return book.assign(customer_id=book.index // 3)


def coarse(book):
    return book.assign(age=book.age // 30, usage=book.usage.round(), income=book.income // 60_000)


def as_counts(book):
    return coarse(book).value_counts().reset_index()


def with_serials(book):
    return book.assign(ticket=np.cumsum(np.random.default_rng(0).integers(1, 9, len(book))))


def with_blanks(book):
    return book.assign(age=book.age.mask(book.index % 3 == 0), default=book.default.mask(book.index % 7 == 0))


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (with_ids, ["method=scorecard"]),
        (as_panel, []),
        (coarse, []),
        (as_counts, ["data.weight=count"]),
        (with_serials, ["method=shaped"]),
        (with_blanks, ["features.numeric=rank"]),
    ],
)
def test_shuffled_rows_give_the_same_model(make, settings, train):
    book = make(loan_book(1500))
    expected = train(book, *settings).json
    found = train(book.sample(frac=1, random_state=0), *settings).json
    assert found["model_id"] == expected["model_id"] and found["test"] == expected["test"]


def test_a_counter_that_is_written_anew_does_not_count(train):
    book = loan_book(1500)
    ids = [train(rows.reset_index(drop=True).reset_index(names="n")).json["model_id"] for rows in (book, book[::-1])]
    assert ids[0] == ids[1]


def test_dropping_a_column_or_adding_one_keeps_the_test_rows(train):
    book = loan_book(1500)

    def test_rates(rows, *settings):
        lines = train(rows, "method=scorecard", "features.keep=[home]", *settings).json["scorecard"]
        return {line["level"]: line["test"] for line in lines if line["column"] == "home" and line["level"]}

    assert test_rates(book) == test_rates(book, "data.drop=[age]") == test_rates(book.assign(other=book.usage**2))


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_sorted_key_by_key(seed):
    keys = np.random.default_rng(seed).choice([0.0, 1.0, 2.0, np.nan], (4, 300))
    ranks = np.nan_to_num(keys, nan=9)
    assert ranks.T[_sorted_by(keys, 300)].tolist() == sorted(ranks.T.tolist())
