"""Rows are not always borrowers: panels, amounts as weights, and tables of counts."""

import numpy as np
import pandas as pd
import pytest

from svmscore.model.file import read_model
from svmscore.risk.discrimination import auc_error
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking
from svmscore.training.synthetic import borrowers
from tests.support import sets


def measures(found):
    return [check[key] for check in found["checks"] if "psi" not in check["name"] for key in ("value", "p_value")]


@pytest.fixture
def judge(cli, model):
    def run(command, table, *settings, code=0):
        table.to_csv("book.csv", index=False)
        return cli(command, "book.csv", "--model", model, "--format", "json", *sets(*settings), code=code)

    return run


@pytest.fixture
def book():
    return pd.DataFrame(borrowers(500, seed=3)[0])


def test_twelve_copies_of_each_borrower_are_one(book, judge):
    panel = book.loc[book.index.repeat(12)].sample(frac=1, random_state=0)
    once, monthly = judge("validate", book).json, judge("validate", panel).json
    monthly["checks"] = [check for check in monthly["checks"] if check["subject"] != "each borrower once"]
    assert measures(monthly) == pytest.approx(measures(once)) and monthly["status"] == once["status"]
    assert [check["p_value"] for check in monthly["checks"]] == pytest.approx(
        [check["p_value"] for check in once["checks"]]
    )
    table = judge("bucket", panel).json["data"]
    assert (table["rows"], table["effective"], table["auc_low"]) == pytest.approx((6000, 500, once["data"]["auc_low"]))


def test_ids_are_matched_across_files(book, judge, cli, model):
    expected = judge("bucket", book).json["data"]["auc_low"]
    assert cli("bucket", "book.csv", "book.csv", "--model", model, "--format", "json").json["data"][
        "auc_low"
    ] == pytest.approx(expected)


def test_an_id_whose_rows_are_unrelated_costs_little(book, judge):
    assert judge("bucket", book.assign(id=book.index // 5)).json["data"]["effective"] > 400


def test_amounts_are_scale_free(book, judge):
    found = judge("validate", book, "data.weight=loan_amount")
    scaled = judge("validate", book.assign(w=book.loan_amount / 1e4), "data.weight=w", "data.weight_kind=relative")
    assert (found.codes, scaled.codes) == (["weight-scale"], []) and found.json["status"] != "red"
    assert measures(scaled.json) == pytest.approx(measures(found.json))
    amounts, rate = book.loan_amount, found.json["data"]["rate"]
    kish, by_outcome = (amounts**2).sum(), ((amounts * (book.default - rate)) ** 2).sum() / rate / (1 - rate)
    assert found.json["data"]["effective"] == pytest.approx(amounts.sum() ** 2 / max(kish, by_outcome))
    assert judge("validate", book, "data.weight=loan_amount", "data.weight_kind=count", code=4).codes == []
    assert judge("bucket", book.drop(columns="default"), "data.weight=loan_amount").codes == []


def test_a_fit_on_relative_weights_does_not_depend_on_their_unit(frame, train):
    amounts = frame.loan_amount.astype(float)
    first, second = (
        train(frame.assign(w=amounts * unit), "data.weight=w", "data.weight_kind=relative") for unit in (1, 2**-20)
    )
    assert first.json["model_id"] == second.json["model_id"] and "weight-scale" not in first.codes


def test_a_model_trained_on_amounts_remembers_how_few_borrowers_it_saw(frame, train):
    train(frame.assign(w=frame.loan_amount), "data.weight=w", "allow=[weight-scale]")
    saved = read_model("model.json")
    assert 600 < sum(saved.history.baseline.group_rows) / saved.history.baseline.design_effect < 1400
    assert (
        saved.history.baseline.auc - saved.history.baseline.auc_low > 0.02
        and saved.history.baseline.group_pd_high[-1] > saved.rating.calibration.group_pd[-1] + 0.02
    )


@pytest.mark.parametrize("form", ["panel", "amounts"])
def test_errors_against_repeated_sampling(form):
    random, draws = np.random.default_rng(0), []
    for _ in range(400):
        ids = np.repeat(np.arange(300), random.integers(1, 8, 300) if form == "panel" else 1)
        scores = random.standard_normal(300)[ids] + 0.3 * random.standard_normal(len(ids))
        outcomes = (scores + random.logistic(size=300)[ids] + 0.5 * random.standard_normal(len(ids)) > 1) * 1.0
        seen = (
            Observed(scores, outcomes, np.ones(len(ids)), ids)
            if form == "panel"
            else Observed(scores, outcomes, random.lognormal(9, 0.7, 300), relative=True)
        )
        ranking, rate = Ranking.of(scores, outcomes, seen.weights), seen.mean(outcomes)
        draws.append(
            (
                ranking.auc,
                rate,
                auc_error(seen, ranking),
                np.sqrt(rate * (1 - rate) * seen.design_effect(outcomes) / seen.weights.sum()),
            )
        )
    draws = np.array(draws)
    assert draws[:, 2:].mean(axis=0) == pytest.approx(draws[:, :2].std(axis=0), rel=0.1)


@pytest.mark.parametrize("settings", [[], ["data.weight_kind=count"]])
def test_a_table_of_counts_is_divided(settings, train):
    loans = pd.DataFrame(borrowers(40_000, seed=2)[0])
    loans = loans.assign(high=loans.utilisation > 0.5, late=loans.late_payments > 0)[
        ["high", "late", "housing", "default"]
    ]
    counted = train(
        loans.groupby(list(loans)).size().reset_index(name="n"), "data.weight=n", "model.loss=squared_hinge", *settings
    )
    found, expanded = counted.json, train(loans, "model.loss=squared_hinge").json
    assert found["train"]["rows"] + found["test"]["rows"] == 40_000 and found["test"]["rows"] == pytest.approx(
        12_000, rel=0.03
    )
    assert (
        found["test"]["auc"] == pytest.approx(expanded["test"]["auc"], abs=0.025)
        and "weight-scale" not in counted.codes
    )


@pytest.mark.parametrize("command", ["bucket", "validate"])
@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("data.weight=default", "is the target"),
        ("data.weight=housing", "is a category"),
        ("data.target=housing", "is a predictor"),
        ("data.weight=w", 'line 3: column "w" holds "1e+308", a weight that is too large'),
    ],
)
def test_impossible_roles_and_weights(command, setting, words, book, judge):
    assert words in judge(command, book.assign(w=np.where(book.index == 1, 1e308, 1)), setting, code=2).err
