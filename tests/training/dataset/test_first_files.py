"""What `train` guesses about a newcomer's file: its label, special codes, leaks, protected columns and format."""

import bz2
import gzip
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer
from svmscore.features.special_codes import likely_codes
from svmscore.reading.columns.lookalikes import why_no_amount
from svmscore.reading.columns.protected import is_protected
from tests.support import loan_book, saved, sets

POLICY = "policy.max_pd=0.15"
RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(680, 60, 3000).clip(300, 850).round()


def even_book():
    book = loan_book(3000)
    return pd.concat([book[book.default == 1], book[book.default == 0][:700]])


@pytest.mark.parametrize("name", ["pago", "status", "outcome_12m"])
def test_an_even_flag_of_unknown_name_is_asked_about(name, cli):
    book = even_book().rename(columns={"default": name})
    error = cli("train", saved(book, "a.csv"), "--target", name, code=2).err
    assert "--bad" in error and f'"1" ({book[name].sum()} rows)' in error and '"0" (700 rows)' in error
    cli("train", "a.csv", "--target", name, "--bad", 1, *sets("probability.folds=0"))


@pytest.mark.parametrize("name", ["y", "TARGET", "class", "label", "is_bad", "SeriousDlqin2yrs", "dpd90_flag", None])
def test_a_neutral_or_telling_name_keeps_1(name):
    book = even_book()
    labels = book.pop("default").rename(name)
    assert SVMScorer(folds=0).fit(book, labels).predict_pd(book)[labels == 1].mean() > labels.mean()


def test_a_question_about_many_labels_counts_them(train):
    book = loan_book(300).assign(default=["paid"] * 200 + ["late"] * 70 + ["sold"] * 30)
    assert '"paid" (200 rows), "late" (70 rows) and "sold" (30 rows)' in train(book, code=2).err


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*SCORES, *[999] * 20], [999]),
        ([*SCORES, *[998] * 5, *[999] * 20], [998, 999]),
        ([*-SCORES, *[-999] * 20], [-999]),
        ([*SCORES / 10, *[99.9] * 20], [99.9]),
        ([*SCORES, 999], []),  # not repeated
        (np.minimum(SCORES + 200, 999), []),  # a cap
        ([*range(199, 1000, 100)] * 50, []),  # prices
        ([12, 24, 36, 48, 60, 96] * 50, []),
    ],
)
def test_nines_that_stand_apart_are_a_code(values, codes):
    assert likely_codes(np.array(values, float)) == codes


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tail_that_always_defaults_is_a_possible_leak(sign, train):
    book = loan_book(4000)
    is_marked = (book.default == 1) & (book.index % 5 == 0)
    found = train(book.assign(balance=sign * RANDOM.uniform(1, 2, 4000) * np.where(is_marked, 10, 1)), code=4)
    assert [(warning["code"], warning["column"]) for warning in found.json["warnings"]] == [
        ("possible-leak", "balance")
    ]


def with_strong_score(apart):
    book = loan_book(6000)
    return book.assign(bureau=(680 - apart * book.default + np.random.default_rng(1).normal(0, 40, 6000)).round())


def test_a_lone_strong_column_warns_and_stops_a_policy(train, cli):
    book = with_strong_score(62)  # an AUC of 0.86
    (warning,) = train(book).json["warnings"]
    question, answers = warning["message"].split(" If so: ")
    yes, no = map(shlex.split, answers.split(" ; if not: "))
    assert question.endswith("Was it known when the loan was decided?") and not warning["stops"]

    error = cli("recalibrate", "--output", "live.json", *sets(POLICY), code=4).err
    assert "known when the loan was decided?" in error
    cli("recalibrate", "--output", "live.json", *sets(POLICY), *yes)
    assert "known when the loan was decided?" in train(book, POLICY, code=4).err
    assert "bureau" in train(book, POLICY, flags=yes).json["columns"]
    assert "bureau" not in train(book, POLICY, flags=no).json["columns"]


def test_a_good_score_passes_and_one_beyond_belief_stops(train):
    assert train(with_strong_score(45), POLICY).codes == []  # an AUC of 0.79
    assert "possible-leak" in train(with_strong_score(85), code=4).codes


@pytest.mark.parametrize(
    ("name", "levels", "expected"),
    [
        ("salutation", ["mr", "ms", "miss"], True),
        ("g", ["m", "w"], True),
        ("applicant_sx", ["m", "f", "d"], True),
        ("household", ["m", "s", "d", "w"], True),
        *((name, [], True) for name in "on_welfare medeni_hal situation_familiale płeć plec giới_tính".split()),
        ("pay_frequency", ["m", "f"], False),
        ("repayment_cycle", ["m", "w"], False),
        ("size", ["s", "m", "l"], False),
        ("state", ["ms", "tx", "mo"], False),
    ],
)
def test_protected_attributes_in_other_spellings(name, levels, expected):
    assert is_protected(name, levels) == expected


def test_the_report_asks_the_modeller_to_confirm_the_columns(train):
    train(loan_book(600), flags=["--report", "r.html"])
    assert "or stands for one: age, usage, arrears, income, home." in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("name", "spelling", "first"),
    [
        ("date", "%y%m%d", "1993"),
        ("granted", "%y%m%d", "1998"),
        ("open_dt", "%d%m%y", "2019"),
        ("open_dt", "%m%d%y", "2019"),
        ("open_date", "%y%m", "2019"),
    ],
)
def test_short_packed_dates_are_no_amounts(name, spelling, first):
    days = pd.date_range(first, periods=300, freq="5D").strftime(spelling)
    assert why_no_amount(name, days.to_numpy(float)) == "dates"
    assert why_no_amount(name, RANDOM.integers(1000, 999_999, 300).astype(float)) is None


@pytest.mark.parametrize("command", ["train", "tune"])
def test_weights_that_add_up_to_one_stop_as_weights(command, cli):
    given = command, saved(loan_book(900).assign(w=1 / 900), "a.csv"), "--target", "default", "--jobs", 1
    assert "stopped by weight-scale" in cli(*given, *sets("data.weight=w"), code=4).err
    assert "weight_kind" in cli(*given, *sets("data.weight=w"), "--allow", "weight-scale", code=3).err


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (gzip.compress(b"RDX3\nX\n\0\0\0\3" + bytes(range(256))), "is R data"),
        (gzip.compress(b"X\n\0\0\0\3" + bytes(range(256))), "is R data"),
        (bz2.compress(b"a,b\n1,2\n"), "is packed with bzip2"),
        (b"\x89PNG" + bytes(range(256)), "is a binary file"),
        ("a,b\n1,é\n".encode("cp1252"), "data.encoding"),
        ("имя,违约\n1,2\n".encode("utf-16"), "data.encoding"),
    ],
    ids=range(6),
)
def test_a_binary_file_is_named_as_one(content, said, cli):
    Path("loans").write_bytes(content)
    assert said in cli("train", "loans", "--target", "b", code=2).err
