"""A target that is a condition on a plain file."""

import numpy as np
import pytest

from tests.support import loan_book, saved, sets

JSON = ["--format", "json"]
DERIVED = ["--target", "bad", *sets("data.derive={bad: days_late > 30}")]


def late_loans(seed=0):
    loans = loan_book(1500, seed)
    random = np.random.default_rng(seed)
    days = np.where(loans.default, random.integers(31, 200, len(loans)), random.integers(0, 31, len(loans)))
    return loans.assign(days_late=np.where(loans.index % 20 == 0, np.nan, days))


def as_column(loans):
    return loans.assign(bad=loans.default.where(loans.days_late.notna())).drop(columns=["default", "days_late"])


def test_it_gives_what_a_column_of_outcomes_does(cli):
    saved(late_loans().drop(columns="default"), "days.csv")
    saved(late_loans(1).drop(columns="default"), "later_days.csv")
    found = cli("train", "days.csv", *DERIVED, "--test", "later_days.csv", "--model", "derived.json", *JSON).json
    saved(as_column(late_loans(1)), "later.csv")
    expected = cli("train", saved(as_column(late_loans()), "bad.csv"), "--target", "bad", "--test", "later.csv", *JSON)
    assert "days_late" not in found["inputs"]
    assert [found[key] for key in ("columns", "train", "test")] == [
        expected.json[key] for key in ("columns", "train", "test")
    ]

    validated = cli("validate", "later_days.csv", "--model", "derived.json", *JSON).json
    assert validated["data"] == cli("validate", "later.csv", *JSON).json["data"]
    applicants = saved(late_loans(1).drop(columns=["default", "days_late"]), "apps.csv")
    assert cli("bucket", applicants, "--model", "derived.json", *JSON).json["scored"] == 1500


@pytest.mark.parametrize(
    "setting",
    [
        "data.derive={weeks: days_late / 7}",
        "policy.rules=[{when: days_late > 5, then: decline, code: K1}]",
    ],
)
def test_its_sources_never_reach_the_model(setting, cli):
    saved(late_loans().drop(columns="default"), "days.csv")
    assert "days_late" in cli("train", "days.csv", *DERIVED, *sets(setting), code=2).err


def test_its_sources_are_left_out_even_if_they_are_listed(cli):
    saved(late_loans().drop(columns="default"), "days.csv")
    found = cli("train", "days.csv", *DERIVED, *sets("data.columns=[usage, days_late]"), *JSON).json
    assert found["inputs"] == ["usage"]


def test_a_count_of_days_is_told_how_to_become_a_target(cli):
    saved(late_loans().drop(columns="default"), "days.csv")
    error = cli("train", "days.csv", "--target", "days_late", code=2).err
    assert 'data.derive={"bad": "days_late > 30"}' in error


def test_a_code_in_its_source_is_asked_about(cli):
    loans = late_loans().drop(columns="default")
    saved(loans.fillna(999), "days.csv")
    assert "may be a code" in cli("train", "days.csv", *DERIVED, code=2).err
    found = cli("train", "days.csv", *DERIVED, *sets("data.special={days_late: [999]}"), *JSON).json
    assert found["target"]["rows"] == loans.days_late.count()
