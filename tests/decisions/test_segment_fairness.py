"""`fairness`: each segment's approval rate, its ratio to the reference, and the columns that drive the gap."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svmscore.risk.approval import ratio_interval
from tests.support import TARGETS, real


def test_each_segments_figures(book, ask):
    found = ask("fairness", "--by", "years_employed", "--bands", "2,8", "--approve", 0.75).json["segments"]
    rows = book.loc[book.index.repeat(book.n)].reset_index()
    rows["approved"] = rows.score.rank(method="max") <= 0.75 * len(rows)
    segments = rows.groupby(pd.cut(rows.years_employed, [-np.inf, 2, 8, np.inf], right=False), dropna=False)
    assert len(found) == 4
    for figures, (_, members) in zip(found, segments, strict=True):
        known = members.dropna(subset="default")
        expected = {"rows": len(members), "approved": members.approved.mean(), "rate": known.default.mean()}
        expected |= {"ratio": members.approved.mean() / segments.approved.mean().max(), "mean_pd": known.pd.mean()}
        expected |= {"auc": roc_auc_score(known.default, known.score) if known.default.any() else None}
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
        assert figures["ratio_low"] <= figures["ratio"] <= figures["ratio_high"]


def test_the_drivers_add_up_to_the_gap_in_score(book, ask, frame, train, score):
    train(frame[["utilisation", "income", "housing", "default"]])
    found = ask("fairness", "--by", "band").json
    scores = score(book, using="model.json").score
    means = (scores * book.n).groupby(book.band.str.lower()).sum() / book.n.groupby(book.band.str.lower()).sum()
    for segment in found["segments"]:
        gap = means[segment["segment"].lower()] - means[found["reference"].lower()]
        assert sum(driver["gap"] for driver in segment["drivers"]) == pytest.approx(gap)
    assert found["segments"][-1]["drivers"][0]["column"] == "utilisation"


@pytest.mark.parametrize(("count", "others_weigh", "leads"), [(29, 1, False), (40, 3, False), (40, 1, True)])
def test_the_reference_has_30_rows_and_2_percent_of_the_book(count, others_weigh, leads, book, ask):
    safest = book.score.rank(method="first") <= count
    book = book.assign(side=np.where(safest, "few", "many"), n=np.where(safest, 1, others_weigh))
    book.to_csv("book.csv", index=False)
    assert ask("fairness", "--by", "side").json["reference"] == ("few" if leads else "many")


def test_a_refer_is_no_approval(book, ask, cli):
    policy = "policy={max_pd: 0.05, refer_pd: 0.2, required: [years_employed]}"
    cli("recalibrate", "--set", policy, "--output", "policy.json")
    approved = (book.pd <= 0.05) & book.years_employed.notna()
    found = ask("fairness", "--by", "housing", "--model", "policy.json").json["approved"]
    assert found == pytest.approx(np.average(approved, weights=book.n))


def test_a_number_needs_bands_and_the_remedy_works(book, ask):
    ask("fairness", "--by", "income", ask("fairness", "--by", "income", code=2).err.split()[-1])


@pytest.mark.parametrize(("shares", "sizes"), [((0.5, 0.8), (40, 400)), ((0.9, 0.95), (300, 60))])
def test_the_ratios_interval_covers(shares, sizes):
    draws = np.random.default_rng(0).binomial(sizes, shares, (3000, 2)) / sizes
    low, high = np.transpose([ratio_interval(*zip(draw, sizes, strict=True)) for draw in draws])
    assert 0.935 < np.mean((low <= shares[0] / shares[1]) & (shares[0] / shares[1] <= high)) < 0.975


def test_the_young_on_gmsc(cli):
    cli("train", real("gmsc.csv"), "--target", TARGETS["gmsc"], "--set", "probability.folds=0")
    found = cli(
        "fairness", real("gmsc.csv"), "--by", "age", "--bands", "25,62", "--approve", 0.8, "--format", "json"
    ).json
    assert 0.5 < found["segments"][0]["ratio"] < 0.8 and found["segments"][-1]["ratio"] == 1
