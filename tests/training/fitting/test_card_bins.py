"""What a card must keep apart, and what it must not."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.support import loan_book

CARD = "method=scorecard"


def lines_of(result, column):
    return [line for line in result.json["scorecard"] if line["column"] == column and line["train"]["rows"]]


def test_each_special_code_is_a_bin(train):
    book = loan_book()
    is_coded = book.index % 2 == 0
    says_default = (book.default == 1) ^ (book.index % 10 == 0) ^ (book.index % 14 == 0)
    book["since"] = np.where(is_coded, np.where(says_default, -7, -8), book.index % 60)
    lines = lines_of(train(book, CARD, "data.special={since: [-7, -8]}"), "since")
    points = [line["points"] for line in lines if line["kind"] == "special"]
    assert len(points) == 2
    assert abs(points[0] - points[1]) > 30


@pytest.mark.parametrize("spelling", [("n", "y"), (0, 1)])
def test_a_small_bin_stays_where_its_rate_differs_beyond_doubt(spelling, train):
    book = loan_book(8000)
    is_bankrupt = np.random.default_rng(1).random(len(book)) < np.where(book.default, 0.05, 0.005)
    book["bankrupt"] = np.where(is_bankrupt, spelling[1], spelling[0])
    others, bankrupts = sorted(lines_of(train(book, CARD), "bankrupt"), key=lambda line: -line["train"]["rows"])
    assert bankrupts["train"]["rows"] < 0.02 * others["train"]["rows"]
    assert bankrupts["points"] < others["points"] - 30


def test_the_users_own_min_bin_holds(train):
    book = loan_book(8000)
    book["bankrupt"] = (np.random.default_rng(1).random(len(book)) < np.where(book.default, 0.05, 0.005)) * 1
    assert len(lines_of(train(book, CARD, "features.min_bin=0.05"), "bankrupt")) <= 1


def test_ratios_that_differ_by_rounding_alone_get_the_same_points(train, score):
    random = np.random.default_rng(0)
    share = random.choice([0.5, 0.6, 0.7, 0.8, 0.9], 4000)
    value = random.uniform(5e4, 5e5, 4000).round(-1) + 0.1
    book = pd.DataFrame({"loan": (share * value).round(2), "value": value, "default": random.random(4000) < share**4})
    train(book, CARD, "data.derive={ltv: loan / value}", "data.drop=[loan, value]")
    points = score(book, using="model.json").points.groupby(share)
    assert (book.loan / book.value).nunique() > 5
    assert list(points.nunique()) == [1] * 5
    assert points.first().nunique() == 5


def test_rarity_is_judged_after_merging(train):
    book = loan_book(1200)
    is_north = (book.default == 1) ^ (np.random.default_rng(0).random(len(book)) < 0.3)
    book["zone"] = [f"z{row % 100 + 100 * north}" for row, north in zip(book.index, is_north, strict=True)]
    zones = {"south": sorted(set(book.zone[~is_north])), "north": sorted(set(book.zone[is_north]))}
    result = train(book, CARD, f"features.merge={{zone: {zones}}}", "split.test_size=0")
    assert len({line["points"] for line in lines_of(result, "zone")}) == 2


def test_labels_are_whole_and_tied_levels_share_a_line(cli):
    book = loan_book().assign(income=lambda book: book.income * 100_000)
    book["home"] = book.home + (book.index % 6).astype(str)
    book.to_csv("book.csv", index=False)
    command = "train", "book.csv", "--target", "default", "--method", "scorecard", "--set", "probability.folds=0"
    homes = [line["points"] for line in lines_of(cli(*command, "--format", "json"), "home")]
    printed = cli(*command).out
    home_lines = re.search(r"^home .*?missing", printed, re.MULTILINE | re.DOTALL)[0]
    assert ",000,000 to under " in printed
    assert "…" not in printed
    assert not re.search(r"\d\.0 ", printed)  # counts are whole
    assert home_lines.count("%") // 2 == len(set(homes)) < 18
