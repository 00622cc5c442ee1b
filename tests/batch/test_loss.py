"""Expected loss in `bucket`, and a regression's calibrated mean."""

import numpy as np
import pandas as pd
import pytest

from svmscore.risk.mean_curve import MeanCurve
from svmscore.risk.observed import Observed
from tests.support import RECOVERIES, real, saved, sets


def test_the_loss_is_pd_times_lgd_times_exposure(book, ask):
    found = ask("bucket", "--exposure", "loan_amount", "--lgd", "lgd", "--stress", 1.5, "-o", "out.csv").json["loss"]
    at_risk = book.lgd * book.loan_amount
    np.testing.assert_allclose(pd.read_csv("out.csv").expected_loss, book.pd * at_risk)
    odds = 1.5 * book.pd / (1 - book.pd)
    amounts = {"exposure": book.loan_amount, "expected": book.pd * at_risk, "stressed": odds / (1 + odds) * at_risk}
    for name, amount in amounts.items():
        assert found[name] == pytest.approx((amount * book.n).sum())
        assert [group[name] for group in found["groups"]] == pytest.approx(
            list((amount * book.n).groupby(book.group).sum())
        )


def test_a_stress_changes_no_row(book, ask):
    ask("bucket", "--lgd", 0.45, "-o", "plain.csv")
    ask("bucket", "--lgd", 0.45, "--stress", 3, "-o", "stressed.csv")
    assert pd.read_csv("plain.csv").equals(pd.read_csv("stressed.csv"))


@pytest.mark.parametrize(
    ("change", "flags", "code", "words"),
    [
        ({"balance": -5}, ["--exposure", "balance"], 2, '"-5"'),
        ({"balance": None}, ["--exposure", "balance"], 2, "must be a number"),
        ({"lgd": 45}, ["--lgd", "lgd"], 2, "too large for --lgd"),
        ({"lgd": 4.5}, ["--lgd", "lgd"], 4, "percent-like"),
        ({}, ["--lgd", "45"], 2, "For 45%, give 0.45"),
        ({}, ["--stress", "0"], 2, "--stress can't be 0"),
    ],
)
def test_an_amount_that_makes_no_sense(change, flags, code, words, book, cli):
    rows = pd.read_csv("book.csv").assign(**change)
    assert words in cli("bucket", saved(rows, "odd.csv"), *flags, code=code).err


def test_a_regression_has_no_expected_loss(cli):
    cli("train", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    assert "expected loss" in cli("bucket", RECOVERIES, "--lgd", 0.5, code=2).err


def test_the_mean_curve_rises_and_keeps_the_mean():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 1, 20_000)
    losses = (random.random(20_000) < scores**2) * random.uniform(0.5, 1.5, 20_000)
    curve = MeanCurve.fitted(Observed(scores, losses, np.ones(20_000)))
    grid = np.linspace(0.05, 0.95, 50)
    np.testing.assert_allclose(curve.of(grid), grid**2, atol=0.03)
    assert (np.diff(curve.of(np.linspace(-1, 2, 500))) >= 0).all()
    assert curve.of(scores).mean() == pytest.approx(losses.mean(), rel=1e-3)


def test_the_expected_lgd_of_new_loans_is_their_mean(cli):
    loans = pd.read_csv(real("lgd.csv"))[["LTV", "purpose1", "lgd_time"]].sample(frac=1, random_state=0)
    later = loans[1800:]
    flags = ["--test", saved(later, "later.csv"), "--target", "lgd_time", *sets("task=regression")]
    cli("train", saved(loans[:1800], "past.csv"), *flags)
    cli("bucket", "later.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    error = later.lgd_time.sem()
    assert abs(scored.expected.mean() - later.lgd_time.mean()) < 2 * error
    assert later.lgd_time.mean() - scored.prediction.mean() > 3 * error
