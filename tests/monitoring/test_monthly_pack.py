"""`validate` on a live model's own book."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from svmscore import load
from svmscore.model.file import read_model
from tests.support import loan_book, saved, sets


def check(document, name):
    return next(verdict for verdict in document["checks"] if verdict["name"] == name and verdict["segment"] is None)


def test_each_months_figures(year, cli):
    rows = year.rows
    is_booked = year.is_approved | (rows.index % 10 == 3)
    outcomes = rows.default.where(rows.month < "2025-11")
    found = cli("validate", *year.save(is_booked, default=outcomes), "--model", year.model, "--by", "month").json
    assert found["status"] == "green"
    rows = rows.assign(booked=is_booked, default=outcomes.where(is_booked))
    for figures, (month, month_rows) in zip(
        [found["book"], *found["segments"]], [(None, rows), *rows.groupby("month")], strict=True
    ):
        known = month_rows.dropna(subset="default")
        overrides = month_rows[month_rows.booked & (month_rows.decision == "decline")]
        assert (figures["segment"], figures["rows"], figures["booked"]) == (
            month,
            len(month_rows),
            month_rows.booked.sum(),
        )
        assert figures["decisions"] == {
            name: (month_rows.decision == name).sum() for name in ("approve", "refer", "decline")
        }
        assert figures["rules"] == {"K01": (month_rows.arrears >= 4).sum()}
        assert (figures["overrides"], figures["override_defaults"]) == (len(overrides), overrides.default.sum())
        assert figures["known"] == len(known)
        assert figures["mean_pd"] == (pytest.approx(known.pd.mean()) if len(known) else None)
        assert figures["auc"] == (pytest.approx(roc_auc_score(known.default, known.score)) if len(known) else None)


def test_the_auc_is_held_to_what_the_pds_expect(year, cli):
    booked = year.rows[year.is_approved]
    shift = brentq(lambda shift: expit(logit(booked.pd) + shift).sum() - booked.default.sum(), -3, 3)
    pds = expit(logit(booked.pd) + shift)
    expected = roc_auc_score([1] * len(pds) + [0] * len(pds), [*booked.score] * 2, sample_weight=[*pds, *(1 - pds)])
    found = cli("validate", *year.save(), "--model", year.model).json
    assert check(found, "auc_fall")["expected"] == pytest.approx(expected, abs=1e-6)
    assert expected < read_model(year.model).history.baseline.auc - 0.05


def test_broken_booked_books_are_red(year, cli):
    random = np.random.default_rng(0)
    unrelated = random.random(len(year.rows)) < 0.06
    tripled = random.random(len(year.rows)) < 3 * year.rows.pd
    for outcomes, cause in ((unrelated, "no_skill"), (tripled, "jeffreys")):
        found = cli("validate", *year.save(default=1 * outcomes), "--model", year.model, code=4).json
        assert (found["findings"][0]["check"], found["findings"][0]["status"]) == (cause, "red")


@pytest.mark.parametrize("overrides", [0, 0.05])
def test_booked_loans_alone_cant_show_drift(overrides, year, cli):
    booked = year.rows[year.is_approved | (np.random.default_rng(0).random(len(year.rows)) < overrides)]
    result = cli("validate", saved(booked, "b.csv"), "--model", year.model, "--format", "json")
    assert result.json["status"] == "green"
    assert "can't show drift" in result.json["verdict"]
    assert (result.json["book"]["psi"], result.json["book"]["booked"]) == (None, None)
    broken = saved(booked.assign(income=booked.income * 100), "b.csv")
    assert "income" in cli("validate", broken, "--model", year.model, code=4).out


def test_applicants_who_became_safer_are_drift(year, cli):
    safer = loan_book(12_000, seed=2)
    safer = safer[np.random.default_rng(0).random(len(safer)) < np.exp(-5 * safer.usage)]
    found = cli("validate", saved(safer, "s.csv"), "--model", year.model, "--format", "json", code=4).json
    assert [finding["subjects"] for finding in found["findings"] if finding["status"] == "red"][-1] == ["usage"]


def test_a_shift_is_traced_and_said_once(year, cli, tmp_path):
    rows = year.applications.copy()
    rows.loc[rows.month >= "2025-05", "income"] /= 2
    files = [saved(month_rows, f"{month}.csv") for month, month_rows in rows.groupby("month")]
    flags = ["--model", year.model, "--format", "json"]
    found = cli("validate", *files, *flags, "--by", "month", "--report", "pack.html", code=4).json
    (finding,) = [finding for finding in found["findings"] if finding["subjects"] == ["income"]]
    assert "every segment from 2025-05 on" in finding["finding"]
    page = (tmp_path / "pack.html").read_text()
    assert page.index("psi:income") < page.index("<img") < page.index("<table")

    developed = load(year.model).score_frame(loan_book(6000)).points.mean()
    last = load(year.model).score_frame(rows[rows.month == "2025-12"]).points.mean()
    shifts = found["segments"][-1]["shifts"]
    assert shifts[0]["column"] == "income"
    assert sum(shift["shift"] for shift in shifts) == pytest.approx(last - developed, abs=0.5)

    together = cli("validate", saved(rows, "all.csv"), *flags, "--by", "month", code=4).json
    assert [segment["psi"] for segment in together["segments"]] == [segment["psi"] for segment in found["segments"]]
    accepted = cli("validate", *files, *flags, "--by", "file", "--allow", "psi:income", "--allow", "psi:groups").json
    assert [segment["segment"] for segment in accepted["segments"]] == files


def test_a_figure_with_no_test_has_no_colour(year, cli):
    found = cli("validate", *year.save(), "--model", year.model).json
    assert {check(found, name)["status"] for name in ("auc", "gini", "ks", "brier", "concentration_cv")} == {None}
    assert check(found, "auc_fall")["status"] == "green"


def test_a_file_given_twice(year, cli):
    assert "count twice" in cli("validate", "apps.csv", *year.save(), "--model", year.model, code=2).err


def test_one_broken_or_repeated_file_among_several(year, cli):
    rows = year.applications
    flags = [saved(rows[:5700], "a.csv"), "b.csv", "--model", year.model, "--format", "json"]
    saved(rows[5700:].assign(income=rows.income * 100), "b.csv")
    assert (
        'b.csv: column "income" is several times larger'
        in cli("validate", *flags, code=4).json["findings"][0]["finding"]
    )
    saved(rows, "b.csv")
    assert "overlapping-files" in cli("validate", *flags).codes


def test_segments_are_held_to_their_own_pds(year, cli):
    rows = year.rows.assign(branch=np.where(year.rows.index == 0, "new", "old"))
    flags = [saved(rows, "t.csv"), "--model", year.model, "--format", "json"]
    found = cli("validate", *flags, "--by", "arrears").json["checks"]
    (riskiest,) = [
        verdict
        for verdict in found
        if (verdict["name"], verdict["subject"], verdict["segment"]) == ("jeffreys", "group 7", "2")
    ]
    assert riskiest["expected"] == pytest.approx(rows.pd[(rows.group == 7) & (rows.arrears == 2)].mean())
    for by in ("branch", "file"):
        assert cli("validate", *flags, "--by", by).json["status"] == "green"


def test_training_warns_of_a_column_that_has_shifted(cli):
    loans = loan_book(3000).assign(time=np.arange(3000) // 1000)
    loans.loc[loans.time == 2, "income"] *= 1.8
    flags = [
        "--target",
        "default",
        *sets("split.date=time", "split.test_from=2", "probability.folds=0"),
        "--format",
        "json",
    ]
    found = cli("train", saved(loans, "t.csv"), *flags).json["warnings"]
    assert [notice["column"] for notice in found if notice["code"] == "psi"] == ["income"]
    assert "psi" not in cli("train", "t.csv", *flags, *sets("allow=[psi:income]")).codes


def test_recalibrate_shows_approval_on_developments_rows(year, cli):
    found = cli(
        "recalibrate", "--model", year.model, *sets("policy.max_pd=0.2"), "-o", "n.json", "--format", "json"
    ).json
    pds = load(year.model).predict_pd(loan_book(6000))
    expected = {"before": (pds <= 0.13).mean(), "after": (pds <= 0.2).mean()}
    assert found["development_approved"] == pytest.approx(expected, abs=0.01)
    shares = cli("recalibrate", *year.save(), "--model", year.model, "-o", "n.json").json["development_approved"]
    assert shares["after"] == pytest.approx(shares["before"], abs=0.05)


@pytest.mark.parametrize(
    ("when", "values", "rules"),
    [
        ("bureau < 500", ["450", "700", ""], ["K9", "", "K9?"]),
        ("bureau IS NULL OR bureau = 'Fraud'", ["FRAUD", "clear", ""], ["K9", "", "K9"]),
        ("bureau = TRUE", ["true", "False", ""], ["K9", "", "K9?"]),
        ("bureau IS NOT NULL", ["any words", "", "7"], ["K9", "", "K9"]),
        ("bureau > '2024-01-01'", ["2024-05-13", "2020-01-31", ""], ["K9", "", "K9?"]),
        ("bureau > DATE '2024-01-01'", ["2024-05-13", "2020-01-31", "9999-12-31"], ["K9", "", "K9?"]),
    ],
)
def test_a_rule_on_a_new_column_needs_no_data(when, values, rules, year, cli):
    rule = f'policy.rules=[{{when: "{when}", then: decline, code: K9}}]'
    stored = cli("recalibrate", "--model", year.model, *sets(rule), "-o", "model.json", "--allow", "rules-dropped")
    assert "new-column" in stored.err
    cli("bucket", saved(year.applications[:300].assign(bureau=values * 100), "a.csv"), "-o", "out.csv")
    found = pd.read_csv("out.csv", keep_default_na=False)
    assert list(found.rule) == rules * 100
    assert list(found.points) == list(year.rows.points[:300])
    cli("export", "--to", "python", "-o", "scorer.py", "--test-cases", "cases.csv")
    assert "K9" in set(pd.read_csv("cases.csv").expected_rule)


@pytest.mark.parametrize(("when", "words"), [("incme < 1000", 'Did you mean "income"'), ("pd > 0.1", "write model.pd")])
def test_a_slip_is_no_new_column(when, words, year, cli):
    rule = f"policy.rules=[{{when: {when}, then: decline, code: K9}}]"
    assert words in cli("recalibrate", "--model", year.model, *sets(rule), "-o", "n.json", code=2).err


def test_a_refer_that_was_booked_is_no_override(year, cli):
    cli("recalibrate", "--model", year.model, *sets("policy.refer_pd=0.3"), "-o", "model.json")
    decisions = load("model.json").score_frame(year.rows).decision
    is_booked = (decisions != "decline") | (year.rows.index % 10 == 0)
    book = cli("validate", *year.save(is_booked)).json["book"]
    assert book["decisions"]["refer"] > 500
    assert book["overrides"] == (is_booked & (decisions == "decline")).sum()
