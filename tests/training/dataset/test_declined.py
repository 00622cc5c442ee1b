"""`--infer-from`, and comparing on a book that one model chose."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from svmscore import SVMScorer, load
from svmscore.config.loading import build_settings
from svmscore.model.file import read_model
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.folds import CrossValidation
from tests.support import loan_book, saved, sets

TARGET = ["--target", "default"]
NO_TEST = sets("split.test_size=0", "probability.folds=0")


def shifted_pds(rows, booked):
    odds = logit(rows.pd)
    return expit(odds + brentq(lambda shift: expit(odds[booked] + shift).sum() - rows.default[booked].sum(), -3, 3))


@pytest.fixture
def infer(year, cli):
    def run(*flags, command="train", **options):
        return cli(command, *year.save(), *TARGET, "--infer-from", year.model, *flags, **options)

    return run


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_the_next_model_knows_the_declined(method, infer, year):
    found = infer("--method", method, *sets("probability.folds=2")).json
    later = loan_book(6000, seed=2)
    was_declined = load(year.model).score_frame(later).decision == "decline"
    pds = load("model.json").predict_pd(later)
    assert pds[was_declined].mean() == pytest.approx(later.default[was_declined].mean(), abs=0.05)
    assert roc_auc_score(later.default, pds) > roc_auc_score(later.default, load(year.model).predict_pd(later)) - 0.015
    assert found["inferred"]["rows"] == (~year.is_approved).sum()
    assert found["train"]["rows"] + found["test"]["rows"] == len(year.rows)
    assert found["test"]["rows"] == pytest.approx(0.3 * year.is_approved.sum(), abs=2)
    assert found["left_out"]["rows"] == 0


def test_it_is_the_file_with_each_decline_entered_twice(infer, year, cli):
    found = infer(*NO_TEST, *sets("features.numeric=rank")).json
    rows = year.rows
    booked = year.is_approved
    pds = shifted_pds(rows, booked)[~booked]
    inferred = {"model_id": rows.model_id[0], "rows": len(pds), "defaults": pytest.approx(pds.sum()), "take_up": 1}
    assert found["inferred"] == inferred
    scores = load("model.json").decision_function(rows)
    assert found["train"]["auc"] == pytest.approx(roc_auc_score(rows.default[booked], scores[booked]))
    assert found["train"]["defaults"] == pytest.approx(rows.default[booked].sum() + pds.sum())

    plain = year.applications.assign(default=rows.default, w=1.0)
    twice = [plain[booked], plain[~booked].assign(default=1, w=pds), plain[~booked].assign(default=0, w=1 - pds)]
    flags = [*TARGET, *NO_TEST, *sets("data.weight=w", "features.numeric=rank"), "--format", "json"]
    by_hand = cli("train", saved(pd.concat(twice), "twice.csv"), *flags).json
    assert (found["mu"], found["sigma"]) == pytest.approx((by_hand["mu"], by_hand["sigma"]), abs=1e-3)


def test_an_interval_rests_on_real_rows(infer):
    found = infer(*NO_TEST).json
    riskiest = found["train"]["groups"][-1]
    assert riskiest["rows"] > 100
    assert riskiest["rate_low"] is None
    assert found["group_pd_high"][-1] - found["group_pd_low"][-1] > 0.9


def test_a_pair_stays_in_one_fold(year, cli):
    year.save()
    given = {"data.path": "apps.csv", "data.outcomes": "booked.csv", "data.target": "default"}
    settings = build_settings(given | {"data.infer_from": str(year.model)})
    train = load_dataset(settings).train
    folds = pd.Series(CrossValidation(train).fold_numbers(settings, 5)).groupby(train.positions)
    assert folds.size().max() == 2
    assert folds.nunique().max() == 1


def test_only_periods_with_real_training_outcomes_are_inferred(year, cli):
    rows = year.rows
    flags = year.save(default=rows.default.where(rows.month != "2025-02"))
    split = sets("split.date=month", "split.test_from=2025-10", "probability.folds=0")
    result = cli("train", *flags, *TARGET, "--infer-from", year.model, *split)
    assert (
        result.json["inferred"]["rows"]
        == (~year.is_approved & (rows.month < "2025-10") & (rows.month != "2025-02")).sum()
    )
    assert "psi" not in result.codes


def test_the_baseline_is_of_all_the_applicants(infer, year):
    infer(*sets("split.test_size=0.6", "probability.folds=0"))
    developed = np.mean(read_model("model.json").history.baseline.scores)
    assert developed == pytest.approx(load("model.json").decision_function(year.rows).mean(), abs=0.02)


def test_tune_screen_the_report_and_the_estimator_say_so(infer, year, tmp_path):
    (tmp_path / "grid.yaml").write_text("delta: [3]")
    tuned = infer("--grid", "grid.yaml", *sets("tune.folds=2"), *NO_TEST, "--report", "r.html", command="tune").json
    screened = infer(*sets("split.test_size=0"), command="screen").json
    labels = year.rows.default.where(year.is_approved)
    fitted = SVMScorer(infer_from=year.model, folds=0).fit(year.applications, labels)
    assert tuned["inferred"] == screened["inferred"] == fitted.summary_["inferred"]
    assert "an assumption, not evidence" in (tmp_path / "r.html").read_text()
    assert tuned["best"]["cv"] < 0.72  # on all applicants it is about 0.78


def test_a_model_or_file_that_cant_serve(year, cli, model):
    flags = [*year.save(), *TARGET, *NO_TEST]
    assert "has no policy" in cli("train", *flags, "--infer-from", model, code=2).err
    flags += ["--infer-from", year.model]
    saved(year.applications.drop(columns="usage"), "apps.csv")
    assert '"usage", which the model of --infer-from' in cli("train", *flags, code=2).err
    saved(year.applications.assign(income=year.rows.income / 12), "apps.csv")
    assert "stop [unlike-old-model]" in cli("train", *flags, code=4).err
    saved(year.applications.assign(funded=(year.rows.index % 50).where(year.is_approved)), "apps.csv")
    assert '"funded" may give the old decision away: it is' in cli("train", *flags, code=4).err


def test_the_declined_must_be_there_to_infer(year, cli):
    rows = year.applications.assign(default=year.rows.default.where(year.is_approved))
    flags = [*TARGET, *NO_TEST, "--infer-from", year.model, "--format", "json"]
    undated = saved(rows.assign(month=rows.month.where(year.is_approved)), "t.csv")
    assert 'have no "month"' in cli("train", undated, *flags, *sets("data.date=month"), code=4).err
    assert "marked as good" in cli("train", saved(rows.fillna({"default": 0}), "t.csv"), *flags, code=4).err
    assert "not-inferred" in cli("train", saved(rows[year.is_approved], "t.csv"), *flags).codes


def test_training_on_the_booked_alone_is_warned_of(year, cli):
    assert "thin-outcomes" in cli("train", *year.save(), *TARGET, *NO_TEST).codes
    assert "thin-outcomes" not in cli("train", *year.save(year.rows.index % 3 > 0), *TARGET, *NO_TEST).codes


def test_no_winner_on_the_booked_alone(year, cli):
    cli("train", saved(loan_book(3000, seed=3).drop(columns="usage"), "t.csv"), *TARGET, *NO_TEST)
    flags = ["--against", year.model, "--approve", "0.6"]
    found = cli("compare", *year.save(), *flags).json
    assert (found["undecided"], found["winner"]) == (True, None)
    swap = found["swap"]
    assert swap["in"]["known"] < swap["in"]["rows"] / 2
    pds = {"mean_pd": load("model.json").predict_pd(year.rows), "against_mean_pd": year.rows.pd}
    for name, model_pds in pds.items():
        assert sum(swap_set["rows"] * swap_set[name] for swap_set in swap.values()) == pytest.approx(model_pds.sum())
    assert "No winner" in cli("compare", saved(year.rows[year.is_approved], "b.csv"), *flags).out
    by_column = ["--model", year.model, "--against-column", "usage", "--higher-is", "riskier"]
    assert "No winner" in cli("compare", "b.csv", *by_column).out
    assert cli("compare", *year.save(year.rows.index % 3 > 0), *flags).json["winner"] == "against"


def test_a_test_borrowers_declined_application_is_not_inferred(year, cli):
    """Each borrower applies twice. If one of the two is a test row, the other must not be trained on."""
    rows = year.rows.assign(id=year.rows.index // 2, default=year.rows.default.where(year.is_approved).astype("Int64"))
    path = saved(rows[[*year.applications, "default"]], "twice.csv")
    data = load_dataset(
        build_settings({"data.path": path, "data.target": "default", "data.infer_from": str(year.model)})
    )
    trained_on, tested_on = (set(rows.id[sample.positions]) for sample in (data.train, data.test))
    assert len(tested_on & set(rows.id[~year.is_approved])) > 100
    assert data.train.inferred.any() and not trained_on & tested_on
