"""A cut-off by term, a limit and a price give the same rows everywhere."""

import json

import pandas as pd
import pytest

from svmscore.model.file import read_model
from tests.support import LENDING_CLUB, loan_book, real, saved, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")


def policy(rules, offers):
    return sets(f"policy.rules={json.dumps(rules)}", f"policy.offers={json.dumps(offers)}")


def test_a_card_on_lending_club(target, once, agrees, trained):
    if "strategy rows" not in trained:
        columns = ["term", "annual_inc", "inq_last_6mths", "purpose", "revol_util", "loan_status"]
        trained["strategy rows"] = pd.read_csv(real("lendingclub.csv.gz"), usecols=columns)
        saved(trained["strategy rows"], "club.csv")
    rules = [{"when": "term = 60 AND model.points < 535", "then": "decline", "code": "K05"}]
    offers = {
        "limit": "CASE WHEN model.pd <= 0.08 THEN LEAST(annual_inc / 2, 30000) ELSE LEAST(annual_inc / 5, 8000) END",
        "rate": "0.06 + 0.6 * model.pd",
    }
    once(
        "strategy",
        "club.csv",
        *LENDING_CLUB,
        *sets("method=scorecard", "policy.min_points=525"),
        *policy(rules, offers),
    )
    rows = trained["strategy rows"][read_model("model.json").inputs.columns.input_names][::100]
    expected = agrees(target, rows.reset_index(drop=True), reasons=2)
    assert set(expected.decision[expected.points.between(525, 534)]) >= {"approve", "decline"}
    assert expected.rate.isna().tolist() == (expected.decision == "decline").tolist()


def test_every_output_in_the_test_cases(target, once, cli, agrees):
    rules = [
        {"when": "model.grade = 'C' AND home = 'rent'", "then": "decline", "code": "K1"},
        {"when": "model.score BETWEEN -0.5 AND -0.499", "then": "refer", "code": "K2"},
        {"when": "arrears > 3", "then": "decline", "code": "K3", "text": "Arrears"},
    ]
    offers = {
        "Fee in €": 25,
        "tier": "CASE WHEN model.points >= 570 THEN 'It''s Gold' WHEN income > 0 THEN 'Plain' END",
        "share": "model.group / 4 + 1 / (arrears - 2)",
    }
    settings = sets("groups={rule: pd, scale: {A: 0.05, B: 0.2, C: 1}}")
    once("offers", saved(loan_book(1500), "t.csv"), "--target", "default", *settings, *policy(rules, offers))
    cli("export", "--to", "python", "-o", "scorer.py", "--test-cases", "cases.csv")
    cases = pd.read_csv("cases.csv", float_precision="round_trip")
    expected = agrees(target, cases[read_model("model.json").inputs.columns.input_names], reasons=2)
    assert list(expected.share) == pytest.approx(list(cases.expected_share), nan_ok=True)
    assert {"K1", "K2", "K3"} <= {code for fired in expected.rule for code in fired.split(";")}
    assert set(expected.tier) == {"It's Gold", "Plain", ""}
    assert set(expected.decision[cases.arrears == 2]) <= {"refer", "decline"}


def test_a_far_number_is_referred_everywhere(target, once, agrees):
    loans = loan_book(2000)
    once("far numbers", saved(loans, "loans.csv"), "--target", "default", *sets("policy.max_pd=0.15"))
    safe = {"age": 50, "usage": 0.1, "arrears": 0, "income": 60_000, "home": "own"}
    changes = [{}, {"age": 80}, {"age": 150}, {"income": 1.3 * loans.income.max()}, {"income": 8 * loans.income.max()}]
    found = agrees(target, pd.DataFrame([safe | change for change in changes]), reasons=1)
    assert list(found.decision) == ["approve", "approve", "refer", "approve", "refer"]
