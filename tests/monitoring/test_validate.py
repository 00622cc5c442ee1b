"""The red, amber and green checks of `validate`, on sound, broken and drifting books."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.training.synthetic import borrowers
from tests.support import SAMPLE, sets


@pytest.fixture
def book():
    return pd.DataFrame(borrowers(6000, seed=7)[0])


@pytest.fixture
def validate(cli, model):
    def check(table, *flags, code=0):
        table.to_csv("book.csv", index=False)
        return cli("validate", "book.csv", "--model", model, "--format", "json", *flags, code=code).json

    return check


def coloured(found, status):
    return {
        (verdict["name"], verdict["subject"], verdict["segment"])
        for verdict in found["checks"]
        if verdict["status"] == status
    }


def test_a_sound_book(book, validate):
    found = validate(book)
    assert found["status"] == "green"
    assert {"auc", "auc_fall", "jeffreys", "binomial", "hosmer_lemeshow", "brier", "psi", "most_prudent_pd"} <= {
        verdict["name"] for verdict in found["checks"]
    }
    assert validate(book, "--by", "housing")["status"] != "red"


def test_broken_books_are_red_and_still_reported(book, validate):
    more = pd.concat([book, *[book[book.default == 1]] * 2])
    assert ("jeffreys", "overall", None) in coloured(validate(more, "--report", "r.html", code=4), "red")
    assert "jeffreys" in Path("r.html").read_text()
    shuffled = book.assign(default=np.random.default_rng(0).permutation(book.default))
    assert ("auc_fall", "scores", None) in coloured(validate(shuffled, code=4), "red")


def test_without_labels_only_stability_is_checked(book, validate):
    monthly = book.drop(columns="default").assign(income=book.income / 12)
    found = validate(monthly, code=4)
    assert ("psi", "income", None) in coloured(found, "red") and "jeffreys" not in {
        verdict["name"] for verdict in found["checks"]
    }
    assert validate(monthly, *sets("validation.psi_red=99"), "--allow", "out-of-range")["status"] == "amber"


def test_outcomes_that_are_not_in_yet_are_amber(book, validate):
    assert coloured(validate(book.assign(default=0)), "amber") >= {("too_few_defaults", "overall", None)}


def test_by_month_finds_the_drifted_one(book, validate, cli, model):
    book.loc[book.opened.astype(str).str.startswith("2024-03"), "loan_amount"] *= 100
    assert {segment for _, _, segment in coloured(validate(book, "--by", "opened", code=4), "red")} - {None} == {
        "2024-03"
    }
    assert "2024-03" in cli("validate", "book.csv", "--model", model, "--by", "opened", code=4).out


def test_a_small_shift_in_many_rows_is_green_and_the_table_says_why(cli, model):
    book = pd.read_csv(SAMPLE)
    book.assign(income=book.income * 1.08).to_csv("richer.csv", index=False)
    shown = cli("validate", "richer.csv", "--model", model).out
    assert re.search(r"psi +income .* <0\.0001 +green +immaterial", shown) and "Green for 'immaterial'" in shown
    assert max(len(line) for line in shown.splitlines() if " green" in line) <= 80
