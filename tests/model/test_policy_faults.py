"""Ways in which a policy could go wrong in silence."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.cli.main import run
from tests.support import loan_book, saved, sets

CARD = ["--target", "default", "--method", "scorecard", *sets("policy.max_pd=0.15", "probability.folds=0")]


def rules(*conditions, then="decline", first=1):
    listed = [{"when": when, "then": then, "code": f"K{code}"} for code, when in enumerate(conditions, first)]
    return sets(f"policy.rules={json.dumps(listed)}")


def offers(**formulas):
    return sets(f"policy.offers={json.dumps(formulas)}")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    flags = ["--model", str(folder / "card.json"), "-q"]
    assert run(["train", str(saved(loan_book(4000), folder / "loans.csv")), *CARD, *flags]) == 0
    return folder / "card.json"


@pytest.fixture
def store(cli, card):
    """Changes the card's policy, to model.json."""
    return lambda *flags, code=0: cli("recalibrate", "--model", card, *flags, "-o", "model.json", code=code)


@pytest.fixture
def applicants():
    rows = loan_book(1000, seed=1)
    return rows.assign(bankrupt=np.where(rows.index % 10 == 0, "Y", "N"), outgoings=20_000)


@pytest.fixture
def decide(cli, applicants):
    def scored(*flags):
        cli("bucket", saved(applicants, "apps.csv"), "-o", "out.csv", "--reasons", 3, *flags)
        return pd.read_csv("out.csv")

    return scored


@pytest.mark.parametrize("when", ["bankrupt = 'yes'", "bankrupt = 'true'", "bankrupt IN ('1')"])
def test_another_spelling_of_yes_stops_whichever_command_first_sees_the_values(when, applicants, store, cli):
    saved(applicants, "apps.csv")
    assert 'Did you mean "y"' in cli("train", "apps.csv", *CARD, *rules(when), code=4).err
    store(*rules(when))
    assert "stop [unknown-level]" in cli("bucket", "apps.csv", code=4).err


def test_a_level_that_nobody_has_today_is_no_slip(applicants, store, cli):
    store(*rules("bankrupt = 'Y'"))
    cli("bucket", saved(applicants.assign(bankrupt="N"), "apps.csv"))


@pytest.mark.parametrize(
    ("first", "second"), [(rules("arrears > 3"), rules("usage > 0.9", first=9)), (offers(a="1"), offers(b="2"))]
)
def test_a_list_that_drops_a_stored_rule_prints_the_whole_list(first, second, store, cli):
    store(*first)
    stopped = cli("recalibrate", *second, "-o", "next.json", code=4).err
    assert "stop [rules-dropped]" in stopped
    cli("recalibrate", *shlex.split(stopped.split("To keep them all: ")[1].splitlines()[0]), "-o", "next.json")
    policy = json.loads(Path("next.json").read_text())["policy"]
    assert len(policy["rules"] + policy["offers"]) == 2


def test_a_negative_offer_is_referred_unless_it_is_allowed(applicants, store, decide):
    store(*offers(limit="income - outgoings"))
    scored = decide()
    is_negative = applicants.income < 20_000
    assert set(scored.decision[is_negative]) == {"refer", "decline"} and scored.limit[is_negative].isna().all()
    assert "refer" not in set(scored.decision[~is_negative])
    store(*offers(limit="income - outgoings"), *sets("allow=[negative-offer:limit]"))
    assert "approve" in set(decide().query("limit < 0").decision)


def test_negative_offers_are_counted_when_the_offer_is_stored(applicants, cli):
    trained = cli("train", saved(applicants, "apps.csv"), *CARD, *offers(limit="income - 20000"))
    assert "note [negative-offer]" in trained.err


def test_a_far_number_that_only_an_offer_reads_is_referred(applicants, cli, decide):
    applicants["wage"] = applicants.income
    flags = [*offers(limit="wage / 2"), *sets("data.drop=[wage, bankrupt]")]
    cli("train", saved(applicants, "loans.csv"), *CARD, *flags)
    approved = decide().query("decision == 'approve'").index[0]
    applicants.loc[approved, "wage"] = 999_999
    assert decide().decision[approved] == "refer"


def test_a_code_that_was_only_found_changes_no_rule(applicants, cli, decide):
    applicants["months_since_ccj"] = np.where(applicants.index % 3, -1, applicants.index % 71)
    rule = rules("months_since_ccj BETWEEN 0 AND 6")
    trained = cli(
        "train",
        saved(applicants, "loans.csv"),
        "--target",
        "default",
        *rule,
        *sets("policy.max_pd=0.15"),
        "--format",
        "json",
    )
    assert "possible-special" in trained.notes
    scored = decide()
    assert list(scored.rule.fillna("")) == list(np.where(applicants.months_since_ccj.between(0, 6), "K1", ""))


@pytest.mark.parametrize("limit", ["policy.max_score=600", "policy.min_points=0.15"])
def test_a_cut_off_on_the_wrong_scale(limit, store):
    assert "everyone would be on one side" in store(*sets(limit, "policy.max_pd="), code=2).err


def test_only_what_refused_an_applicant_is_a_reason(applicants, store, decide):
    store(*rules("bankrupt = 'Y'"))
    scored = decide()[applicants.bankrupt == "Y"]
    assert set(scored.reason_code_1) == {"K1"}
    assert list(scored.reason_1.notna()) == list(scored.pd > 0.15)


def test_a_rule_on_a_column_and_the_model_is_a_reason_and_the_scores_follow(applicants, store, decide):
    store(*rules("bankrupt = 'Y' AND model.pd > 0.05"))
    fired = decide().query("rule == 'K1'")
    assert (fired.pd <= 0.15).sum() > 10
    assert set(fired.reason_code_1) == {"K1"} and fired.reason_1.notna().all()


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        (rules("age >= 70"), 4),
        (rules("age + 10 > 75 AND arrears > 0", then="refer"), 4),
        (offers(rate="CASE WHEN age >= 62 THEN 0.1 ELSE 0.08 END"), 4),
        (rules("age < 21"), 0),
        (offers(rate="CASE WHEN age < 25 THEN 0.1 ELSE 0.08 END"), 0),
    ],
)
def test_being_62_or_over_may_not_count_against_anyone(policy, code, store):
    assert ("stop [protected-attribute]" in store(*policy, code=code).err) == bool(code)


def test_every_missing_reason_is_listed_at_once(cli):
    saved(loan_book(2000), "loans.csv")
    refused = cli("train", "loans.csv", *CARD, *sets("reasons={usage: {code: R1, text: High usage}}"), code=2).err
    assert all(f'"{name}": {{"code"' in refused for name in ("age", "arrears", "income", "home"))


def test_the_cost_of_mending_a_helpful_blank_is_shown(cli):
    loans = loan_book(5000)
    is_never = (loans.default == 0) & (loans.index % 2 == 0) | (loans.index % 10 == 0)
    loans["months_since_late"] = np.where(is_never, np.nan, 1 + loans.index % 60)
    stopped = cli("train", saved(loans, "loans.csv"), *CARD, code=4).err
    assert "stop [blank-helps]" in stopped and "Requiring it would refer" in stopped


def test_the_stated_approval_allows_for_required_columns(cli):
    loans = loan_book(4000)
    loans["income"] = loans.income.mask(loans.index % 2 == 0)
    cli("train", saved(loans, "loans.csv"), *CARD, *sets("features.blanks=worst"))
    stored = cli("recalibrate", *sets("policy.required=[income]"), "-o", "next.json", "--format", "json").json
    decisions = cli("bucket", "loans.csv", "--model", "next.json", "--format", "json").json["decisions"]
    assert stored["development_approved"]["after"] == pytest.approx(decisions["approve"] / 4000, abs=0.1)


def test_a_name_that_postgresql_would_cut_is_refused(store, cli):
    store(*offers(**{"к" * 32 + "а": "1", "к" * 32 + "б": "2"}))
    assert "cuts a name at 63" in cli("export", "--to", "sql", "--dialect", "postgres", code=2).err
