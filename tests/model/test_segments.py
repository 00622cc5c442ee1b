"""A model knows whom it is for, and approves nobody else."""

import pandas as pd
import pytest

from svmscore.model.file import read_model
from tests.support import ROOT, loan_book, saved, sets

CARD = ["--target", "default", "--method", "scorecard", *sets("policy.max_pd=0.2", "probability.folds=0")]


@pytest.fixture(scope="module")
def loans():
    rows = loan_book(3000)
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.index % 900, "D")
    first_credit = opened - pd.to_timedelta(rows.age.to_numpy() * 37 % 4000, "D")
    return rows.assign(
        product=["card", "car", "card"] * 1000,
        opened=opened.strftime("%Y-%m-%d"),
        first_credit=first_credit.strftime("%Y-%m-%d"),
        year=opened.year,
    )


def segment_of(file="model.json"):
    return [condition.text for condition in read_model(file).segment]


@pytest.mark.parametrize(
    ("where", "segment"),
    [
        ("product = 'card' AND usage < 0.8", ["product = 'card'", "usage < 0.8"]),
        ("product = 'card' OR usage < 0.3", ["product = 'card' OR usage < 0.3"]),
        ("opened < DATE '2022-01-01' AND usage < 0.8", ["usage < 0.8"]),
        ("year <= 2021", []),
        ("default IN (0, 1) AND (default = 0 OR income > 5000)", []),
        ("months_between(opened, first_credit) >= 24", ["months_between(opened, first_credit) >= 24"]),
    ],
)
def test_a_segment_is_the_part_of_a_filter_that_says_who(where, segment, loans, cli):
    cli("train", saved(loans, "loans.csv"), *CARD, "--where", where, *sets("data.drop=[year]"))
    assert segment_of() == segment


def test_a_few_rows_from_outside_are_referred_and_many_stop(loans, cli):
    trained = cli("train", saved(loans, "loans.csv"), *CARD, "--where", "product = 'card'")
    assert "is for rows where product = 'card'" in trained.err
    cards = loans[loans["product"] == "card"][:400].reset_index(drop=True)
    cli("bucket", saved(cards, "cards.csv"), "-o", "inside.csv")
    cards.loc[:9, "product"] = ["car"] * 5 + [None] * 5
    cli("bucket", saved(cards, "mixed.csv"), "-o", "mixed_out.csv")
    before, after = pd.read_csv("inside.csv"), pd.read_csv("mixed_out.csv", keep_default_na=False)
    assert (before.decision[:10] == "approve").sum() > 5
    assert list(after.decision[:10]) == list(before.decision[:10].replace("approve", "refer"))
    assert list(after.decision[10:]) == list(before.decision[10:])
    assert list(after["flags"].str.contains("outside")) == [True] * 10 + [False] * 390
    assert "outside the model's segment" in cli("bucket", "loans.csv", code=4).err


def test_one_model_does_without_a_segments_column(loans, cli):
    cli("train", saved(loans, "loans.csv"), *CARD, "--where", "product = 'card'")
    found = cli("bucket", saved(loans.drop(columns="product"), "bare.csv"), "--format", "json").json
    assert found["decisions"]["approve"] > 2000


def test_the_printed_line_takes_a_column_out_of_the_segment(loans, cli):
    trained = cli("train", saved(loans, "loans.csv"), *CARD, "--where", "product = 'card' AND usage < 0.99")
    assert "out-of-range:product" in trained.err
    cli("recalibrate", *sets("allow=[out-of-range:product]"), "-o", "wider.json")
    assert segment_of("wider.json") == ["usage < 0.99"]
    assert cli("bucket", "loans.csv", "--model", "wider.json", "--format", "json").json["decisions"]["refer"] < 10


def test_pds_that_were_fitted_to_one_product_are_for_it_alone(loans, cli):
    cli("train", saved(loans, "loans.csv"), *CARD, *sets("data.drop=[product, year]"))
    later = loan_book(3000, seed=1).assign(product=loans["product"])
    cli("recalibrate", saved(later, "later.csv"), "--where", "product = 'card'", "-o", "cards.json")
    assert segment_of("cards.json") == ["product = 'card'"]
    assert "outside the model's segment" in cli("bucket", "later.csv", "--model", "cards.json", code=4).err


def test_a_model_of_an_earlier_format_has_the_segment_of_its_filter(frame, cli):
    """Its filter also had a condition on the date."""
    model = ROOT / "tests" / "saved_models" / "format_5" / "scorecard_segment.json"
    assert segment_of(model) == ["credit_lines >= 3"]
    cli("bucket", saved(frame, "rows.csv"), "--model", model, "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    assert set(scored.decision[frame.credit_lines.astype(int) < 3]) == {"refer", "decline"}


def test_a_date_that_only_the_segment_reads_can_be_unreadable(loans, cli):
    where = "months_between(opened, first_credit) >= 1"
    cli("train", saved(loans, "loans.csv"), *CARD, "--where", where, *sets("data.drop=[year]"))
    rows = loans[:200].copy()
    rows.loc[0, "first_credit"] = "unknown"
    cli("bucket", saved(rows, "rows.csv"), "-o", "out.csv")
    assert list(pd.read_csv("out.csv")["flags"].str.contains("outside", na=False)) == list(rows.index == 0)
