"""Formulas and rules give the same in every target, and the same as an interpreter that knows only SQL's rules."""

import datetime
import json
import math
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np
import pandas as pd
import pytest

from tests.export.targets import input_names, records
from tests.support import LENDING_CLUB, loan_book, real, saved, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
CODE = -9.0


def strict(function):
    return lambda *values: None if None in values else function(*values)


def bounded(value):
    return None if value is None or abs(value) > 1e150 else value * (abs(value) >= 1e-150)


ARITHMETIC = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b if b else None,
}
COMPARISONS = {
    "<": float.__lt__,
    "<=": float.__le__,
    ">": float.__gt__,
    ">=": float.__ge__,
    "=": float.__eq__,
    "<>": float.__ne__,
}


def drawn_number(random, depth):
    """A formula's text, and its meaning as a function of a row."""
    choice = random.integers(3) if depth == 0 else random.integers(2, 11)
    if choice in (0, 2):
        name = str(random.choice(["a", "b", "c"]))
        return name, lambda row: None if row[name] == CODE else row[name]
    if choice == 1:
        number = float(random.choice([0, 1, 3, -2, 0.1, 1e149, 1e-149]))
        return f"({number!r})", lambda row: number
    if choice == 3:
        if random.random() < 0.5:
            return "days_between(d, e)", lambda row: strict(lambda d, e: float((d - e).days))(row["d"], row["e"])
        return "months_between(d, e)", lambda row: strict(lambda d, e: 12.0 * (d.year - e.year) + d.month - e.month)(
            row["d"], row["e"]
        )
    (left, first), (right, second) = drawn_number(random, depth - 1), drawn_number(random, depth - 1)
    if choice == 4:
        return f"COALESCE({left}, {right})", lambda row: second(row) if first(row) is None else first(row)
    if choice == 5:
        name, pick = [("LEAST", min), ("GREATEST", max)][random.integers(2)]
        return f"{name}({left}, abs({right}))", lambda row: strict(lambda a, b: pick(a, abs(b)))(
            first(row), second(row)
        )
    if choice == 6:
        when, holds = drawn_condition(random, depth - 1)
        return f"CASE WHEN {when} THEN {left} ELSE -{right} END".replace(
            "--", "- -"
        ), lambda row: first(row) if holds(row) else bounded(strict(float.__neg__)(second(row)))
    sign = "+-*/"[choice - 7]
    return f"({left} {sign} {right})", lambda row: bounded(
        strict(ARITHMETIC[sign])(bounded(first(row)), bounded(second(row)))
    )


def drawn_condition(random, depth):
    choice = random.integers(4 if depth == 0 else 10)
    if choice == 0:
        return "home NOT IN ('Own', 'boat')", lambda row: strict(lambda home: home not in ("own", "boat"))(row["home"])
    if choice == 1:
        return f"a = {CODE}", lambda row: strict(lambda a: a == CODE)(row["a"])
    if choice == 2:
        days = datetime.date(2000, 2, 29), datetime.date(2021, 3, 1)
        return f"d BETWEEN DATE '{days[0]}' AND '{days[1]}'", lambda row: strict(lambda d: days[0] <= d <= days[1])(
            row["d"]
        )
    if choice == 3:
        text, value = drawn_number(random, depth)
        return f"{text} IS NULL", lambda row: value(row) is None
    if choice < 8:
        (left, first), (right, second) = drawn_number(random, depth), drawn_number(random, depth - 1)
        sign = str(random.choice(list(COMPARISONS)))
        return f"{left} {sign} {right}", lambda row: strict(COMPARISONS[sign])(first(row), second(row))
    (left, first), (right, second) = drawn_condition(random, depth - 1), drawn_condition(random, depth - 1)
    word, decisive = [("AND", False), ("OR", True)][choice - 8]

    def joined(row):
        truths = [first(row), second(row)]
        return not decisive if decisive in truths else None if None in truths else decisive

    return f"NOT ({left} {word} {right})", joined


def awkward_book(random, rows):
    book = loan_book(rows)[["usage", "home", "default"]]
    for name in "abc":
        book[name] = random.choice([0, 0, 1, 3, -2, 0.1, 7.5, CODE, 1e140, -1e-140, 1e300, np.nan], rows)
    days = ["2000-02-29", "2000-03-01", "1900-02-28", "2021-03-01", "2021-03-02", "2024-12-31", "1969-01-15", None]
    book["d"], book["e"] = (random.choice(days, rows) for _ in "de")
    return book.assign(home=book.home.mask(random.random(rows) < 0.1))


@pytest.mark.parametrize("seed", range(2))
def test_random_formulas(seed, target, once, agrees):
    random = np.random.default_rng(seed)
    book, drawn = awkward_book(random, 400), [drawn_condition(random, 2) for _ in range(25)]
    rules = [{"when": text, "then": "refer", "code": f"K{place}"} for place, (text, _) in enumerate(drawn)]
    book.to_csv("book.csv", index=False)
    settings = sets("data.columns=[usage]", f"data.special=[{CODE}]", f"policy.rules={json.dumps(rules)}")
    once(("formulas", seed), "book.csv", "--target", "default", *settings)
    expected = agrees(target, book[:120])

    dated = book[:120].assign(**{name: pd.to_datetime(book[name]).dt.date for name in "de"})
    for row, fired in zip(
        dated.astype(object).where(dated.notna(), None).to_dict("records"), expected.rule, strict=True
    ):
        truths = (holds(row) for _, holds in drawn)
        assert fired == ";".join(
            f"K{place}" + "?" * (truth is None) for place, truth in enumerate(truths) if truth is not False
        )


@pytest.fixture(params=["classic", "scorecard"])
def lending_club(request, once):
    derive = {
        "loan_to_income": "loan_amnt / annual_inc",
        "file_age": "months_between(issue_d, earliest_cr_line)",
        "aim": "CASE WHEN purpose IS NULL THEN NULL WHEN purpose = 'small_business' THEN 'firm' ELSE 'own' END",
    }
    rules = [
        {"when": "file_age < 40 AND aim <> 'firm'", "then": "decline", "code": "K1", "text": "Thin file"},
        {"when": "revol_util > 95 OR home_ownership = 'OTHER'", "then": "refer", "code": "K2"},
    ]
    path = real("lendingclub.csv.gz")
    settings = [f"data.derive={json.dumps(derive)}", f"policy.rules={json.dumps(rules)}", "policy.max_pd=0.15"]
    settings += ["data.columns=[int_rate, inq_last_6mths]", "features.keep=[file_age, aim]", f"method={request.param}"]
    once(
        ("derived", request.param),
        path,
        *LENDING_CLUB,
        "--where",
        "term = 36 AND issue_d >= DATE '2010-01-01'",
        *sets(*settings),
    )
    return path


def test_lending_club(lending_club, target, agrees, trained):
    if "derived rows" not in trained:
        rows = pd.read_csv(lending_club, usecols=input_names())
        trained["derived rows"] = pd.concat([rows[::200], rows[rows.annual_inc.isna()]], ignore_index=True)
    rows = trained["derived rows"]
    stored = rows
    if target in ("postgres", "duckdb", "python"):
        stored = rows.assign(issue_d=pd.to_datetime(rows.issue_d).dt.date)
    expected = agrees(target, rows, reasons=2, stored=stored, types={"issue_d": "DATE"} if stored is not rows else None)
    assert {"", "K1", "K2", "K1?;K2?"} <= set(expected.rule)
    assert set(expected.reason_text_1[expected.rule == "K1"]) == {"Thin file"}


def test_the_test_cases_reach_a_zero_divisor_and_a_blank_source(lending_club, cli, run_in):
    cli("export", "--to", "python", "-o", "scorer.py", "--test-cases", "cases.csv")
    cases = pd.read_csv("cases.csv", float_precision="round_trip")
    assert (cases.annual_inc == 0).any() and cases.annual_inc.isna().any() and cases.earliest_cr_line.isna().any()
    found = run_in("duckdb", cases[input_names()])
    assert list(found.score) == pytest.approx(list(cases.expected_score), abs=1e-9)
    assert list(found.rule) == list(cases.expected_rule.fillna("")) and cases.expected_decision.nunique() == 3


def real_number(function):
    """None where the function has no real result, or none in range."""

    def result(*values):
        try:
            return bounded(function(*values))
        except (ValueError, OverflowError):
            return None

    return strict(result)


def half_away_from_zero(places):
    exact = Context(prec=400, rounding=ROUND_HALF_UP)
    return lambda value: float(Decimal(repr(value)).quantize(Decimal(1).scaleb(-places), context=exact))


def test_powers_logarithms_and_rounding(target, once, run_in, cli):
    functions = {
        "POWER(a, b)": math.pow,
        "LN(a)": lambda a, b: math.log(a),
        "EXP(a)": lambda a, b: math.exp(a),
        "ROUND(a)": lambda a, b: half_away_from_zero(0)(a),
        "ROUND(a, 2)": lambda a, b: half_away_from_zero(2)(a),
        "ROUND(a, -2)": lambda a, b: half_away_from_zero(-2)(a),
    }
    firsts = [0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.675, 1.005, 0.49, 250, -350, 149.99, -8, 800, -800, 1e140, None]
    pairs = pd.DataFrame([(a, b) for a in firsts for b in (0, 3, -36, 0.5)], columns=["a", "b"], dtype=float)
    book = loan_book(10 * len(pairs))[["usage", "default"]].join(pd.concat([pairs] * 10, ignore_index=True))
    offers = {f"f{place}": text for place, text in enumerate(functions)}
    settings = ["data.columns=[usage]", "data.special={a: [], b: []}", f"policy.offers={json.dumps(offers)}"]
    once("functions", saved(book, "book.csv"), "--target", "default", *sets(*settings, "allow=[negative-offer]"))
    rows = pairs.assign(usage=0.1)
    found = run_in(target, rows)
    for name, function in zip(offers, functions.values(), strict=True):
        expected = [real_number(function)(row["a"], row["b"]) for row in records(rows)]
        np.testing.assert_allclose(found[name].astype(float), np.array(expected, float), 1e-13, err_msg=offers[name])
