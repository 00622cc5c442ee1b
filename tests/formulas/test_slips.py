"""Formulas that are sound SQL, for something that nobody means."""

import pytest

from tests.support import loan_book


def rule(when):
    return f'policy={{max_pd: 0.5, rules: [{{when: "{when}", then: decline, code: K}}]}}'


@pytest.mark.parametrize(
    ("when", "remedy"),
    [
        ("age > LEAST(income, 250,000)", "Write 250000"),
        ("age > COALESCE(income, 1,250,500.50)", "Write 1250500.50"),
        ("income IN (1,500, 2,500)", "Write 1500"),
        ("income IN (5,000)", "Write 5000"),
        ("age >= 2024-01-01", "DATE '2024-07-01'"),
        ("age >= 31/01/2024", "DATE '2024-07-01'"),
        ("age > LEAST(income, 1,00,000)", "Write 100000"),
        ("age > 01/07/24", "DATE '2024-07-01'"),
        ("age NOT BETWEEN 0 AND NULL", "IS NULL"),
        ("income = NULL", "IS NULL"),
        ("NULL <> home", "IS NULL"),
        ("income > (NULL)", "IS NULL"),
        ("age NOT IN (1, NULL)", "IS NULL"),
        ("1 < age--1", "a - (-1)"),
        ("(" * 14 + "age > 1" + ") IS NULL" * 14, "5,000 parts"),
    ],
)
def test_it_is_refused_with_the_right_spelling(when, remedy, train):
    assert remedy in train(loan_book(300), rule(when), code=2).err


@pytest.mark.parametrize(
    "when",
    [
        "income IN (100,200,300)",
        "age < 18 -- 18 is the limit",
        "age < 18 /* 2024-01-01, 250,000 */",
        "home = '250,000--1' OR age > LEAST(income, 250, 100)",
    ],
)
def test_what_only_looks_like_a_slip_is_taken(when, train):
    train(loan_book(900), rule(when))
