"""Derived columns, row filters and rules in each command."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer, load
from tests.support import loan_book, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
RATIO = ["data.derive={burden: loan / income}", "data.drop=[loan, income]"]
UNDER_AGE = "policy.rules=[{when: age < 25, then: decline, code: K1}, {when: branch = 'x', then: refer, code: K2}]"


@pytest.fixture
def book():
    random, book = np.random.default_rng(4), loan_book(2500)
    book["loan"] = (book.income * random.lognormal(-1 + 0.45 * book.default, 0.3)).round()
    book["opened"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 2500), "D")).strftime(
        "%d/%m/%Y"
    )
    return book.assign(branch=random.choice(["x", "y", "z", ""], 2500, p=[0.1, 0.4, 0.45, 0.05]))


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_a_derived_column_is_the_column_made_beforehand(method, book, train, score):
    made = book.assign(burden=book.loan / book.income)
    expected = train(made, f"method={method}", RATIO[1]).json
    before = score(made, using="model.json")
    found = train(book, f"method={method}", *RATIO).json
    assert found["test"] == expected["test"] and found["model_id"] != expected["model_id"]
    assert list(score(book, using="model.json").score) == list(before.score)


def test_where_is_the_file_cut_by_hand(book, train, cli):
    where = "opened >= DATE '2020-07-01' AND (home <> 'own' OR burden > 0.4)"
    is_kept = (pd.to_datetime(book.opened, dayfirst=True) >= "2020-07-01") & (
        (book.home != "own") | (book.loan / book.income > 0.4)
    )
    expected = train(book[is_kept], *RATIO).json
    found = train(book, *RATIO, flags=["--where", where]).json
    assert (found["model_id"], found["left_out"]["rows"]) == (expected["model_id"], (~is_kept).sum())
    assert cli("bucket", "train.csv", "--format", "json").json["scored"] == len(book)
    scored = cli("bucket", "train.csv", "--where", where, "-o", "rows.csv", "--format", "json").json
    assert scored["filtered"] == (~is_kept).sum() and list(pd.read_csv("rows.csv").row) == list(book.index[is_kept] + 1)
    assert (
        "left out by --where"
        in cli("explain", "train.csv", "--row", (~is_kept).idxmax() + 1, "--where", where, code=2).err
    )

    book[is_kept].to_csv("cut.csv", index=False)
    for command, *flags in (
        ["validate"],
        ["cutoff"],
        ["fairness", "--by", "home"],
        ["compare", "--against-column", "age", "--higher-is", "safer"],
        ["explain", "--blanks"],
        ["recalibrate", "-o", "new.json"],
        ["screen", "--target", "default", *sets(RATIO[0])],
    ):
        filtered = cli(command, "train.csv", "--where", where, *flags, "--format", "csv")
        assert (
            filtered.out == cli(command, "cut.csv", *flags, "--format", "csv").out and "filtered-rows" in filtered.err
        )


def test_a_where_that_keeps_nothing(book, train):
    assert "true of none of its 2,500 rows" in train(book, flags=["--where", "age > 200"], code=2).err


def test_the_estimator_takes_raw_columns(book):
    rules = [{"when": "age < 25", "then": "decline", "code": "K1"}]
    scorer = SVMScorer(
        derive={"burden": "loan / income"}, where="age < 60", rules=rules, folds=0, allow=["out-of-range"]
    )
    scorer.fit(book.drop(columns="default"), book.default)
    assert book.age[scorer.support_].max() < 60
    assert list(scorer.score_frame(book).decision == "decline") == list(book.age < 25)


def test_rules_decide_in_every_command(book, train, score, cli):
    train(book, "policy.max_pd=0.2", "data.drop=[branch]", UNDER_AGE)
    scored = score(book, "--reasons", 1, using="model.json")
    expected = np.select(
        [(book.age < 25) | (scored.pd > 0.2), book.branch.isin(["x", ""])], ["decline", "refer"], "approve"
    )
    assert list(scored.decision) == list(expected)
    assert set(scored.rule[(book.branch == "") & (book.age < 25)]) == {"K1;K2?"}
    assert set(scored.reason_code_1[(book.branch == "") & (book.age >= 25)]) <= {"", "missing:branch"}
    approved = (expected == "approve").mean()
    assert cli("fairness", "new.csv", "--by", "home", "--format", "json").json["approved"] == pytest.approx(approved)
    rival = ["--against-column", "usage", "--higher-is", "riskier", "--format", "json"]
    assert cli("compare", "new.csv", *rival).json["approved"] == pytest.approx(approved, abs=0.003)
    assert (
        cli("explain", "new.csv", "--row", (book.age < 25).idxmax() + 1, "--format", "json")
        .json["rule"]
        .startswith("K1")
    )
    found = cli("cutoff", "new.csv", "--max-pd", 0.2, "--format", "json").json
    assert found["policy"]["approve"] == pytest.approx(approved) == found["chosen"]["approved"]
    everyone = cli("fairness", "new.csv", "--by", "home", "--approve", 1, "--format", "json").json["approved"]
    assert everyone == pytest.approx((scored.rule == "").mean())


def test_recalibrate_changes_the_rules(book, train, cli):
    train(book, "policy.max_pd=0.2", "data.drop=[branch]")

    found = cli("recalibrate", "train.csv", *sets(UNDER_AGE), "-o", "new.json", "--format", "json").json
    assert found["decisions"] == load("new.json").score_frame(book).decision.value_counts().to_dict()
    cli("recalibrate", "--model", "new.json", *sets("policy.rules="), "-o", "newer.json")
    assert "rule" not in load("newer.json").score_frame(book.drop(columns="branch"))


def test_feed_checks_watch_the_sources(book, train, cli):
    train(book, *RATIO)
    book.assign(income=book.income * 1000, loan=book.loan * 1000).to_csv("new.csv", index=False)
    assert {warning["column"] for warning in cli("bucket", "new.csv", "--format", "json", code=4).json["warnings"]} == {
        "loan",
        "income",
    }


def test_a_source_is_flagged_through_its_formula(book, train):
    book = book.assign(gender=book.index % 2, closed=book.default)
    warned = train(book, "data.derive={mix: usage + gender + closed / 100}", "data.drop=[gender, closed]", code=4).json[
        "warnings"
    ]
    assert {("protected-attribute", "gender"), ("leak", "closed")} <= {
        (warning["code"], warning["column"]) for warning in warned
    }


def test_explain_moves_the_raw_columns(book, train, cli):
    train(
        book, "method=shaped", "data.derive={burden: loan / income, against: loan - income * usage}", "data.drop=[loan]"
    )
    scorer = load("model.json")
    row = int(np.argsort(scorer.predict_pd(book))[-200])
    asked = ["--target-pd", 0.05, "--change", "loan", "--change", "income", "--format", "json"]
    found = cli("explain", "train.csv", "--row", row + 1, *asked).json["counterfactual"]
    changed = book[row : row + 1].assign(**{change["column"]: change["to"] for change in found["changes"]})
    assert found["reached"] and scorer.predict_pd(changed)[0] == found["pd"]
    moves = {
        direction["column"]: direction
        for direction in cli("explain", "train.csv", "--directions", "--format", "json").json["directions"]
    }
    assert moves["loan"]["direction"] == "up" and moves["burden"]["against"] == 0 < moves["usage"]["against"]
    assert "loan" in [
        blank["column"] for blank in cli("explain", "train.csv", "--blanks", "--format", "json").json["blanks"]
    ]


def test_worst_passes_through_a_formula(book, train):
    settings = ["method=shaped", "features.blanks={loan: worst}", RATIO[1]]
    train(book, *settings, RATIO[0])
    scorer = load("model.json")
    assert (scorer.decision_function(book.assign(loan=np.nan)) >= scorer.decision_function(book) - 1e-12).all()
    for filling in ("coalesce(loan, 0) / income", "CASE WHEN loan > 5000 THEN 1 ELSE 0 END"):
        assert 'fill in a blank "loan"' in train(book, *settings, f'data.derive={{x: "{filling}"}}', code=2).err
    train(book, *settings, 'data.derive={x: "CASE WHEN loan IS NULL THEN NULL WHEN loan > 5000 THEN 1 ELSE 0 END"}')


def test_a_later_file_may_spell_its_dates_otherwise(book, train, score, cli):
    train(book, "data.derive={since: \"days_between(DATE '2023-01-01', opened)\"}")
    expected = score(book, using="model.json")
    for spelling in ("%Y-%m-%d", "%b %d, %Y", "%d %b %Y"):
        assert score(
            book.assign(opened=pd.to_datetime(book.opened, dayfirst=True).dt.strftime(spelling)), using="model.json"
        ).equals(expected)
    book.assign(opened=book.opened.mask(book.index == 7, "soon")).to_csv("new.csv", index=False)
    assert 'line 9: column "opened" holds "soon"' in cli("bucket", "new.csv", code=2).err


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("loan / incom", 'at character 8 of "loan / incom": there is no column "incom".\nDid you mean "income"?'),
        ("lest(loan, 1)", 'Did you mean "LEAST"?'),
        ("sqrt(loan)", '"SQRT" is not a function'),
        ("home * 2", '"home" is text, where a number is needed'),
        ("home < 'own'", "is text"),
        ("opened - opened", "is a date"),
        ("x + 1", "in a cycle: x uses x"),
        ("default * 2", "is the outcome"),
        ("(SELECT max(age) FROM loans)", "subquery"),
        ("age; DROP TABLE loans", "second statement"),
        ("__import__('os').system('true')", "not allowed"),
        ("loan amount / 2", "double quotes"),
        ("age +", "not a SQL expression"),
        ("1 + 2", "constant"),
        ("days_between(opened, DATE '2021-02-30')", "is not a date"),
        ("(" * 1500 + "age" + ")" * 1500, "deeper than the limit"),
        ("+".join(["age"] * 100), "deeper than the limit"),
        ("age" + " " * 5000 + "+ 1", "4,000 characters"),
    ],
    ids=range(18),
)
def test_a_bad_formula(formula, words, book, train):
    refusal = train(book[:300], f"data.derive={json.dumps({'x': formula})}", code=2).err
    assert words in refusal and "data.derive.x" in refusal


def test_a_misspelt_level_stops(book, train):
    stopped = train(book, "policy.rules=[{when: home = 'rnet', then: refer, code: K}]", code=4)
    assert stopped.codes == ["unknown-level"] and 'Did you mean "rent"' in stopped.err


def test_screen_finds_a_ratio_where_there_is_one(book, cli):
    def ratios(table):
        table.to_csv("loans.csv", index=False)
        return cli("screen", "loans.csv", "--target", "default", "--ratios", "--format", "json").json["ratios"]

    assert ratios(loan_book()) == []
    random = np.random.default_rng(0)
    loan = (book.income * random.lognormal(0, 0.1 + 0.2 * book.default)).round()  # an odd ratio, high or low, is risky
    (found, *_) = ratios(book.drop(columns="loan").assign(**{"the loan": loan}))
    assert found["formula"] in ('"the loan" / income', 'income / "the loan"')
    lines = cli("screen", "loans.csv", "--target", "default", "--ratios").out.splitlines()
    (printed,) = [line for line in lines if line.strip().startswith("--set")]
    assert (
        found["name"]
        in cli("train", "loans.csv", "--target", "default", *shlex.split(printed), "--format", "json").json["columns"]
    )


def test_with_codes_for_rules_alone_the_columns_are_tallied_by_name(frame, train, cli):
    rule = "{when: late_payments >= 3, then: decline, code: K1, text: Arrears}"
    train(frame, "method=scorecard", "policy.max_pd=0.1", f"policy.rules=[{rule}]")
    result = cli("bucket", "train.csv", "--reasons", "2", "--format", "json", "--output", "o.csv")
    declined = pd.read_csv("o.csv").query("decision == 'decline'")
    first = {reason["code"]: reason["first"] for reason in result.json["reasons"] if reason["first"]}
    assert first == dict(declined.reason_code_1.fillna(declined.reason_1).value_counts())
    assert "no-reason" not in result.notes


def test_the_remedy_for_a_helpful_blank_can_be_pasted(frame, train):
    derived = "data.derive={used: 'COALESCE(utilisation, 0) + 0'}", "data.drop=[utilisation]", "method=shaped"
    notes = {note["column"]: note["message"] for note in train(frame, *derived).json["notes"]}
    assert "fills that blank in" in notes["utilisation"]
    train(frame, *derived, flags=shlex.split(notes["years_employed"].partition("required. ")[2]))
