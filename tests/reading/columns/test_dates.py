"""Training learns how a column's dates are written, and the model keeps to it."""

import numpy as np
import pandas as pd
import pytest

from svmscore.reading.columns.dates import whole_years
from tests.support import loan_book, saved

AGE = "data.derive={file_age: 'months_between(issued, first_credit)'}", "method=scorecard"
YOUNG = "policy={max_pd: 0.99, rules: [{when: file_age < 12, then: decline, code: K}]}"


@pytest.fixture
def book():
    book = loan_book(1000)
    issued = pd.Timestamp("2023-01-01") + pd.to_timedelta(book.index % 365, "D")
    return book.assign(issued=issued, first_credit=issued - pd.to_timedelta(400 + book.index * 11, "D"))


def written(book, spelling):
    return book.assign(**{name: book[name].dt.strftime(spelling) for name in ("issued", "first_credit")})


@pytest.mark.parametrize(
    "years",
    [
        [1965, *range(1990, 2023)],
        [1935, *range(1990, 2023)],
        range(1928, 2006),  # births
        range(1940, 1999),
        range(2010, 2024),
        range(2020, 2056),  # maturities
    ],
    ids=str,
)
def test_the_century_that_a_column_makes_plain(years):
    assert sorted(whole_years({year % 100 for year in years}, 2026)) == list(years)


@pytest.mark.parametrize("digits", [range(30, 61), range(100), [25, 26, 27, 50, 51, 52]])
def test_a_century_that_is_not_plain_is_not_guessed(digits):
    assert whole_years(digits, 2026) is None


def test_old_credit_files_are_not_from_the_future(book, train, score):
    book.loc[::100, "first_credit"] = pd.Timestamp("1965-09-01")
    book = book.assign(first_credit=book.first_credit.dt.strftime("%b-%y"))
    train(book, *AGE, YOUNG)
    assert set(score(book[:1], using="model.json").decision) == {"approve"}


def test_an_unclear_century_names_its_cause(book, train):
    book = book.assign(first_credit=[f"Sep-{60 + row % 10}" for row in book.index])
    assert "four digits" in train(book, *AGE, code=2).err


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%Y-%m-%d"])
def test_one_mistyped_date_swaps_no_other(spelling, book, train, cli):
    train(written(book, spelling), *AGE, YOUNG)
    feed = written(book[:200], "%Y-%m-%d").assign(issued="01/12/2023")
    feed.loc[199, "issued"] = "12/13/2023"
    refused = cli("bucket", saved(feed, "feed.csv"), code=2).err
    assert ("line 201" if spelling.startswith("%d") else "data.date_format") in refused


@pytest.mark.parametrize(
    ("spelling", "never"),
    [
        ("%Y-%m-%d", "9999-12-31"),
        ("%Y-%m-%d", "1900-01-01"),
        ("%Y-%m-%d", "0000-00-00"),
        ("%d/%m/%Y", "31/12/9999"),
        ("%d/%m/%Y", "1899-12-30 00:00:00"),
        ("%Y%m%d", "29991231"),
        ("%Y%m%d", "0"),
        ("%Y%m%d", "99999999"),
    ],
)
def test_a_placeholder_is_a_blank(spelling, never, book, train, score):
    book = written(book, spelling)
    is_never = np.random.default_rng(0).random(len(book)) < np.where(book.default, 0.1, 0.4)
    blank, filled = (
        book.assign(first_credit=book.first_credit.mask(is_never, placeholder)) for placeholder in ("", never)
    )
    expected = train(blank, *AGE).json
    found = train(filled, *AGE)
    assert "file_age" in expected["columns"]
    assert found.json["scorecard"] == expected["scorecard"]
    assert f"{is_never.sum()} rows" in found.notes["placeholder-dates"]["message"]
    assert score(filled, using="model.json").equals(score(blank, using="model.json"))


def test_a_two_digit_year_that_may_come_first_is_asked_about(book, train):
    split = "split.date=issued", "split.test_from=2023-10-01"
    assert "%y/%m/%d" in train(written(book, "%y/%m/%d"), *split, code=2).err
    assert train(written(book, "%d/%m/%y"), *split).json["test"]["rows"] == (book.issued >= "2023-10-01").sum()


def test_a_two_digit_placeholder_is_asked_about(book, train):
    book = written(book.assign(first_credit=book.issued - pd.to_timedelta(book.index, "D")), "%d/%m/%y")
    book.loc[::9, "first_credit"] = "31/12/99"
    assert "data.missing" in train(book, *AGE, code=2).err
    train(book, *AGE, "data.missing={first_credit: 31/12/99}")


def test_a_filter_drops_no_open_account_in_silence(book, train):
    book = written(book, "%Y-%m-%d").rename(columns={"first_credit": "closed"})
    book.loc[::2, "closed"] = "9999-12-31"
    late = "data.where=closed > DATE '2010-01-01'"
    assert "IS NULL" in train(book, late, code=2).err
    assert train(book, f"{late} OR closed IS NULL").json["target"]["rows"] == (book.closed > "2010-01-01").sum()
    assert "IS NULL" in train(book, "data.where=closed = DATE '9999-12-31'", code=2).err


def test_segments_by_a_date_keep_trainings_order(book, train, cli):
    train(written(book, "%d/%m/%Y"), *AGE, "features.keep=[file_age]")
    later = written(book, "%d/%m/%Y").assign(issued=["01/06/2023", "01/07/2023"] * 500)
    found = cli("validate", saved(later, "later.csv"), "--by", "issued", "--format", "json", code=None)
    assert "2023-06" in found.out and "2023-01" not in found.out
