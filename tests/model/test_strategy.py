"""Rules on the model's outputs, and offers."""

import json

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer, load
from tests.support import loan_book, saved, sets

RULES = [{"when": "home = 'rent' AND model.pd > 0.08", "then": "decline", "code": "K05", "text": "Renting"}]
OFFERS = {
    "limit": "CASE WHEN model.group <= 2 THEN LEAST(wage / 2, 30000) ELSE LEAST(wage / 5, 8000) END",
    "rate": "0.06 + 0.6 * model.pd",
}


def stored(cli, parent, rules=RULES, offers=OFFERS, code=0, allow=()):
    changes = sets(f"policy.rules={json.dumps(rules)}", f"policy.offers={json.dumps(offers)}")
    changes += sets(f"allow={json.dumps(allow)}")
    return cli("recalibrate", "--model", parent, *changes, "-o", "model.json", "--allow", "rules-dropped", code=code)


@pytest.fixture
def rows(year, cli):
    """In book.csv, for model.json; with what the strategy should give, worked out by hand."""
    stored(cli, year.model)
    rows = year.rows[:2000].assign(wage=lambda rows: rows.income.where(rows.index % 20 > 0))
    saved(rows[[*year.applications, "wage", "default"]], "book.csv")
    fires = (rows.home == "rent") & (rows.pd > 0.08)
    return rows.assign(
        fires=fires,
        decision=np.select([fires | (rows.pd > 0.13), rows.wage.isna()], ["decline", "refer"], "approve"),
        limit=np.where(rows.group <= 2, np.minimum(rows.wage / 2, 30000), np.minimum(rows.wage / 5, 8000)),
        rate=0.06 + 0.6 * rows.pd,
    )


def test_decisions_offers_and_reasons(rows, cli):
    cli("bucket", "book.csv", "-o", "out.csv", "--reasons", 1)
    found = pd.read_csv("out.csv")
    assert list(found.decision) == list(rows.decision)
    assert list(found.rule == "K05") == list(rows.fires)
    for offer in OFFERS:
        np.testing.assert_allclose(found[offer], rows[offer].where(rows.decision != "decline"))
    assert set(found.reason_1[rows.decision == "refer"]) == {"wage"}
    assert set(found.reason_text_1[rows.fires]) == {"Renting"}
    assert "nan" not in open("out.csv").read()  # noqa: SIM115


def test_a_cut_off_rule_gives_the_best_of_applicants_a_reason(year, cli):
    stored(cli, year.model, [RULES[0] | {"when": "model.points < 9999"}], {})
    assert (load("model.json").score_frame(year.rows, reasons=1).reason_1 != "").mean() > 0.999


def test_explain_shows_the_offers(rows, cli):
    for decision in ("approve", "decline"):
        row = rows[rows.decision == decision].iloc[0]
        found = cli("explain", "book.csv", "--id", row.id, "--format", "json").json
        assert found["rate"] == (pytest.approx(row.rate) if decision == "approve" else None)


def test_cutoff_weighs_what_each_would_be_offered(rows, cli):
    flags = ["--exposure", "limit", "--margin", "rate", "--lgd", "0.5", "--format", "json"]
    widest = cli("cutoff", "book.csv", *flags).json["cutoffs"][-1]
    open_rows = rows[~rows.fires & rows.wage.notna()]
    assert (open_rows.decision == "decline").any()
    assert widest["exposure"] == pytest.approx(open_rows.limit.sum())
    earned = np.where(open_rows.default, -0.5, open_rows.rate) * open_rows.limit
    assert widest["profit"] == pytest.approx(earned.sum())


def test_the_other_commands_follow_the_strategy(rows, cli, year):
    approved = rows[rows.decision == "approve"]
    book = cli("validate", "book.csv", "--format", "json").json["book"]
    assert book["rules"] == {"K05": rows.fires.sum()}
    assert book["offers"] == pytest.approx({"limit": approved.limit.mean(), "rate": approved.rate.mean()})
    segments = cli("fairness", "book.csv", "--by", "home", "--format", "json").json["segments"]
    assert [segment["offers"]["rate"] for segment in segments] == pytest.approx(
        list(approved.groupby("home").rate.mean())
    )
    found = cli(
        "compare", "book.csv", "--model", year.model, "--against", "model.json", "--approve", 0.4, "--format", "json"
    )
    assert found.json["swap"]["in"]["rows"] > 0  # the scores are the same, so only the rival's rule can differ
    found = cli("compare", "book.csv", "--against", year.model, "--format", "json").json
    assert found["approved"] == pytest.approx(len(approved) / len(rows), abs=0.02)


def test_a_later_file_has_a_column_of_an_offers_name(rows, cli):
    saved(pd.read_csv("book.csv").assign(rate=rows.index % 2), "book.csv")
    flags = ["--against-column", "rate", "--higher-is", "riskier", "--format", "json"]
    assert cli("compare", "book.csv", *flags).json["against_auc"] == pytest.approx(0.5, abs=0.05)
    segments = cli("validate", "book.csv", "--by", "rate", "--format", "json").json["segments"]
    assert [segment["segment"] for segment in segments] == ["0", "1"]
    assert "both an offer and a column" in cli("cutoff", "book.csv", "--margin", "rate", code=2).err


def test_a_negative_offer_is_no_amount(rows, cli, year):
    stored(cli, year.model, offers={"limit": "income / 2 - 20000"}, allow=["negative-offer:limit"])
    assert 'the offer "limit" would be -' in cli("cutoff", "book.csv", "--exposure", "limit", code=2).err


@pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
@pytest.mark.parametrize("settings", [{}, {"method": "shaped"}, {"kernel": "rbf", "landmarks": 20}])
def test_every_method_in_the_estimator(settings):
    loans = loan_book(1500)
    rules = [{"when": "model.grade = 'C' OR model.score > 5", "then": "refer", "code": "R"}]
    offers = {"fee": 25.5, "tier": "CASE WHEN model.grade = 'A' THEN 'Gold' ELSE 'Plain' END"}
    scale = {"A": 0.05, "B": 0.2, "C": 1}
    fitted = SVMScorer(rules=rules, offers=offers, rule="pd", scale=scale, folds=0, **settings)
    found = fitted.fit(loans.drop(columns="default"), loans.default).score_frame(loans)
    assert list(found.decision == "refer") == list(found.grade == "C")
    assert list(found.tier == "Gold") == list(found.grade == "A")
    assert set(found.fee) == {25.5}


@pytest.mark.parametrize(
    ("offers", "words"),
    [
        ({"PD": "1"}, "already a column"),
        ({"reason_code_1": "1"}, "already a column"),
        ({"Income": "1"}, "already a column"),
        ({"id": "1"}, "already a column"),
        ({"x": "1", "X": "2"}, "already a column"),
        ({"x": "model.pdd"}, 'Did you mean "model.pd"'),
        ({"x": "CASE WHEN model.grade = 'A' THEN 1 END"}, "has no grades"),
        ({"x": "model.pd +"}, "policy.offers.x"),
        ({"x": "default * 2"}, "is the outcome"),
        ({"x": "model.pd > 8"}, "write 8% as 0.08"),
        ({"x": "545 > model.score"}, "write model.points"),
        ({"x": "model.group IN (7, 9)"}, "from 1 to 7"),
        ({"x": "model.pd", "y": "2 * x"}, "can't use an offer"),
        ({"x": "home"}, "copy of a category"),
    ],
)
def test_a_bad_offer(offers, words, year, cli):
    assert words in stored(cli, year.model, offers=offers, code=2).err


def test_only_the_policy_can_use_the_model(rows, cli):
    assert "not known before a row is scored" in cli("bucket", "book.csv", "--where", "model.pd < 0.1", code=2).err
    saved(rows[["id", "age", "usage", "arrears", "income", "home", "wage", "limit"]], "both.csv")
    assert "its own limit" in cli("bucket", "both.csv", "--keep", "limit", "-o", "out.csv", code=2).err


def test_a_cut_off_rule_needs_a_model_with_skill(cli):
    noise = loan_book(1000).assign(default=lambda rows: np.random.default_rng(0).permutation(rows.default))
    rule = f"policy.rules={json.dumps(RULES)}"
    assert "stop [no-skill]" in cli("train", saved(noise, "n.csv"), "--target", "default", *sets(rule), code=4).err


def test_an_offer_by_sex_stops(year, cli):
    result = stored(cli, year.model, offers={"rate": "CASE WHEN gender = 'F' THEN 0.1 ELSE 0.2 END"}, code=4)
    assert "stop [protected-attribute]" in result.err
