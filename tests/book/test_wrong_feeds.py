"""Feeds and applicants that would get a wrong decision or a wrong reason."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore import SvmscoreError, SVMScorer, SvmscoreWarning, load
from tests.support import ROOT, loan_book, saved

POLICY = "policy.max_pd=0.15"
WORDINGS = {
    name: f"{{code: {name.upper()}, text: About {name}}}" for name in ("age", "usage", "arrears", "income", "home")
}
REASONS = [f"reasons.{name}={wording}" for name, wording in WORDINGS.items()]


def stops(cli, table, *flags):
    result = cli("bucket", saved(table, "feed.csv"), "--format", "json", "--output", "out.csv", *flags, code=None)
    found = {f"{warning['code']}:{warning['column']}" for warning in result.json["warnings"] if warning["stops"]}
    assert result.code == (4 if found else 0)
    assert Path("out.csv").exists() != bool(found)
    Path("out.csv").unlink(missing_ok=True)
    return found


@pytest.mark.parametrize("factor", [100, 12, 1 / 12, 1 / 1000])
def test_a_changed_unit_stops(factor, live, later, cli):
    assert stops(cli, later.assign(income=later.income * factor), "--model", live) == {"out-of-range:income"}


def test_creep_does_not_stop(live, later, cli):
    assert not stops(cli, later.assign(usage=later.usage + 0.25, age=later.age + 13), "--model", live)
    assert "out-of-range" in cli("bucket", "feed.csv", "--model", live, "--strict", code=4).err


def test_a_column_of_zeros_stops(live, later, cli):
    zeros = later.assign(arrears=0)
    assert stops(cli, zeros, "--model", live) == {"feed-constant:arrears"}
    assert not stops(cli, zeros[:19], "--model", live)
    assert not stops(cli, later, "--model", live, "--where", "arrears = 0")
    assert not stops(cli, zeros, "--model", live, "--allow", "feed-constant:arrears")


def test_files_may_be_divided_by_a_column(live, later, cli):
    files = [saved(part, f"part{value}.csv") for value, part in later.groupby("arrears")]
    cli("bucket", *files, "--model", live, "--strict")


@pytest.mark.parametrize("change", [{"arrears": np.nan}, {"home": "rnet"}, {"arrears": -1}, {"income": 1e9}])
def test_no_unknown_value_turns_a_decline(change, later, decide):
    declined = later[(decide(later).decision == "decline").to_numpy()]
    for start in (0, 19, 38):
        assert "approve" not in set(decide(declined[start : start + 19].assign(**change)).decision)


def test_an_unlearned_blank_scores_as_the_worst(train, decide):
    train(loan_book(), "method=shaped")
    one = loan_book(1)
    stated = decide(pd.concat([one.assign(arrears=arrears) for arrears in range(12)]), using="model.json")
    assert decide(one.assign(arrears=np.nan), using="model.json").score[0] == pytest.approx(stated.score.max())


def test_neutral_refers_nobody(train, later, decide):
    train(loan_book(), "method=shaped", "features.blanks=neutral", POLICY)
    assert "refer" not in set(decide(later[:19].assign(arrears=np.nan, home="boat"), using="model.json").decision)


def test_an_earlier_model_keeps_its_score_and_refers(cli):
    folder = ROOT / "tests" / "saved_models" / "format_3"
    rows = pd.read_csv(folder / "borrowers.tsv", sep="\t", dtype=str)[:1]
    both = pd.concat([rows.assign(late_payments="0"), rows.assign(late_payments="")])
    flags = ["--model", folder / "scorecard.json", "--set", "policy.max_pd=0.9", "--output", "new.json"]
    cli("recalibrate", *flags)
    cli("bucket", saved(both, "two.csv"), "--model", "new.json", "--output", "out.csv")
    scored = pd.read_csv("out.csv")
    assert scored.score[0] == scored.score[1]
    assert list(scored.decision) == ["approve", "refer"]


def test_a_blank_does_not_get_past_a_rule_that_fills_it_in(train, decide):
    loans = loan_book().assign(judgments=lambda table: table.index % 7 // 6)
    rule = 'policy.rules=[{when: "COALESCE(judgments, 0) > 0", then: decline, code: K1}]'
    train(loans, "method=scorecard", "features.blanks=worst", POLICY, rule)
    safe = loans[:1].assign(age=70, usage=0.05, arrears=0, income=90000, home="own")
    rows = decide(
        pd.concat([safe.assign(judgments=judgments) for judgments in (0, 2, np.nan)]),
        "--reasons",
        "1",
        using="model.json",
    )
    assert list(rows.decision) == ["approve", "decline", "refer"]
    assert rows.reason_1[2] == "judgments"


@pytest.mark.parametrize(("trained", "fed", "code"), [("card", "payday", "feed-unseen"), (36, 60, "out-of-range")])
def test_the_filters_columns_are_watched(trained, fed, code, train, later, cli):
    train(
        loan_book().assign(kind=trained, day="2024-01-05"), f"data.where=kind = {trained!r} AND day < DATE '2025-01-01'"
    )
    assert stops(cli, later.assign(kind=fed)) == {f"{code}:kind"}
    assert not stops(cli, later.assign(kind=trained, day="2026-01-01"))
    assert not stops(cli, later)


def test_a_data_file_that_is_not_read(live, later, cli):
    Path("parts").mkdir()
    later.to_parquet("parts/a.parquet")
    Path("parts/README.md").write_text("Applications")
    cli("bucket", "parts", "--model", live)
    saved(later, "parts/b.csv")
    assert "skipped-files" in cli("bucket", "parts", "--model", live, code=4).err


def test_a_number_that_was_cut_off(live, later, cli):
    text = later[["age", "usage", "arrears", "home", "income"]][:50].to_csv(index=False) + "40,0.5,0,own,45000"
    Path("feed.csv").write_text(text)
    cli("bucket", "feed.csv", "--model", live)
    Path("feed.csv").write_text(text[:-3])
    assert "line 52" in cli("bucket", "feed.csv", "--model", live, code=2).err


def test_only_a_model_replaces_a_model(live, later, cli):
    shutil.copy(live, "other.json")
    for command in (["bucket", saved(later, "feed.csv")], ["export", "--to", "sql"]):
        assert "is a model" in cli(*command, "--model", live, "--output", "other.json", code=2).err
    assert Path("other.json").read_text() == live.read_text()


def test_one_wording_for_both_sides_stops(train):
    loans = loan_book(6000)
    loans["age"] = np.where(loans.index % 2, loans.age, 150 - loans.age)
    assert "reason-wording" in train(loans, "method=shaped", *REASONS, code=4).codes
    train(loans, "method=shaped", *REASONS[1:], "reasons.age={low: {code: A1}, high: {code: A2}}")


def test_a_blank_gets_a_true_wording(train, later, decide):
    train(loan_book(), "method=scorecard", POLICY, *REASONS)
    rows = decide(later[:19].assign(income=np.nan), "--reasons", "4", using="model.json")
    texts = set(rows.filter(like="reason_text").to_numpy().ravel())
    assert "No value is known for income" in texts
    assert "About income" not in texts


@pytest.mark.parametrize("setting", ["policy.required=age", "policy.rules=[{when: age < 18, then: decline, code: K}]"])
def test_the_missing_field_comes_first(setting, train, later, decide):
    train(loan_book(), "method=scorecard", "features.blanks=neutral", POLICY, setting, *REASONS)
    rows = decide(later[:19].assign(age=np.nan), "--reasons", "2", using="model.json")
    referred = rows[rows.decision == "refer"]
    assert len(referred) > 5
    assert set(referred.reason_1) == {"age"}
    assert set(referred.reason_code_1) == {"missing:age"}


def test_no_decline_lacks_a_reason(train, later, decide, cli):
    card = train(loan_book(), "method=scorecard", "policy.max_pd=0.01", *REASONS).json["scorecard"]
    rows = decide(later, "--reasons", "1", using="model.json")
    declined = rows[rows.decision == "decline"]
    assert "" not in {*declined.reason_1, *declined.reason_code_1}

    best = pd.DataFrame(card).groupby("column").points.max()
    found = cli("explain", "feed.csv", "--row", declined.points.idxmax() + 1, "--format", "json").json
    assert max(part["contribution"] for part in found["contributions"]) <= 0
    shortfalls = {part["column"]: best[part["column"]] - part["points"] for part in found["contributions"]}
    assert shortfalls[found["reasons"][0]] == max(shortfalls.values())


def test_age_moves_only_when_asked(live, cli):
    saved(loan_book(1).assign(age=20, arrears=2, usage=0.8), "one.csv")
    flags = ["explain", "one.csv", "--model", live, "--row", "1", "--target-pd", "0.0006", "--format", "json"]
    assert "age" not in [change["column"] for change in cli(*flags).json["counterfactual"]["changes"]]
    assert [change["column"] for change in cli(*flags, "--change", "age").json["counterfactual"]["changes"]] == ["age"]


@pytest.mark.parametrize("labels", [("repaid", "default"), ("good", "bad"), (0, 1)])
def test_labels_in_python(labels, tmp_path):
    from sklearn.metrics import log_loss, roc_auc_score

    loans = loan_book()
    defaulted = loans.pop("default")
    y = np.array(labels)[defaulted]
    SVMScorer().fit(loans, y).save(tmp_path / "m.json")
    scorer = load(tmp_path / "m.json")
    assert list(scorer.classes_) == sorted(labels)
    assert scorer.predict_pd(loans).mean() == pytest.approx(defaulted.mean(), abs=0.01)
    assert roc_auc_score(y, scorer.decision_function(loans)) > 0.7
    assert log_loss(y, scorer.predict_proba(loans)) == pytest.approx(log_loss(defaulted, scorer.predict_pd(loans)))
    assert ((scorer.predict(loans) == labels[1]) == (scorer.score_frame(loans).score >= 0)).all()


def test_unclear_labels_make_only_a_classifier(tmp_path):
    loans = loan_book()
    y = np.array(["x", "y"])[loans.pop("default")]
    with pytest.warns(SvmscoreWarning, match="label-order"):
        scorer = SVMScorer().fit(loans, y)
    assert set(scorer.predict(loans)) == {"x", "y"}
    for method, argument in ((scorer.predict_pd, loans), (scorer.predict_group, loans), (scorer.save, tmp_path / "m")):
        with pytest.raises(SvmscoreError, match="bad="):
            method(argument)


def test_python_raises_where_the_command_stops(live, later, tmp_path):
    scorer = load(live)
    broken = later.assign(income=later.income * 100)
    for method in (scorer.score_frame, scorer.predict_pd, scorer.predict_group):
        with pytest.raises(SvmscoreError, match="out-of-range"):
            method(broken)
        with pytest.raises(SvmscoreError, match="blank"):
            method(pd.DataFrame(np.nan, [0], later.columns))
    with pytest.warns(SvmscoreWarning, match="out-of-range"):
        scorer.decision_function(broken)
    assert len(scorer.set_params(allow="out-of-range").predict_pd(broken)) == len(broken)

    with pytest.warns(SvmscoreWarning, match="leak"):
        leaky = SVMScorer().fit(later.rename(columns={"default": "status"}), later.default)
    with pytest.raises(SvmscoreError, match="leak"):
        leaky.save(tmp_path / "m.json")
