"""The guard on the feed, and on one applicant."""

import json

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from svmscore.features.ranks import Ranks
from svmscore.features.regions import Regions, counts_in
from svmscore.model.file import read_model
from tests.support import ROOT, loan_book, saved, sets

JSON = ["--format", "json"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.normal(680, 60, rows).round(),
        lambda random, rows: random.lognormal(8, 1.5, rows),
        lambda random, rows: random.poisson(0.4, rows) * 1.0,
        lambda random, rows: np.where(random.random(rows) < 0.7, 0, random.standard_t(3, rows)),
    ],
)
def test_the_stored_ranks_give_each_regions_share_of_training(draw):
    values = draw(np.random.default_rng(0), 20_000)
    regions = Regions.of(Ranks.of(*np.unique(values, return_counts=True)))
    measured = [np.abs(values) if region.is_about_size else values for region in regions.regions]
    counts = [
        np.sum((measure > region.low) & (measure < region.high))
        for measure, region in zip(measured, regions.regions, strict=True)
    ]
    assert counts_in(regions.regions, np.sort(values)).tolist() == counts
    np.testing.assert_allclose(regions.usual, np.array(counts) / len(values), atol=0.006)


def test_a_rare_amount_is_not_taken_for_another_unit(cli):
    loans = loan_book(12_000)
    debts = np.random.default_rng(0).lognormal(6, 2, len(loans)).round(2)
    loans["debt"] = np.where(loans.index % 125 == 0, debts, 0)
    cli("train", saved(loans, "loans.csv"), "--target", "default", *sets("probability.folds=0"))
    cli("bucket", "loans.csv", "--strict")
    assert "several times larger" in cli("bucket", saved(loans.assign(debt=loans.debt * 1000), "cents.csv"), code=4).err


def test_one_product_is_still_guarded(live, later, cli):
    cars = later[later["product"] == "car"]
    for change in ({"income": cars.income / 12}, {"bureau": np.nan}):
        assert (
            next(iter(change)) in cli("bucket", saved(cars.assign(**change), "cars.csv"), "--model", live, code=4).err
        )


def test_files_that_were_divided_by_a_column(live, later, cli):
    files = [saved(rows, f"{flag}.csv") for flag, rows in later.groupby("arrears")]
    cli("bucket", *files, "--model", live)
    cli("bucket", "N.csv", "--model", live, code=4)
    cli("bucket", saved(later, "all.csv"), "--model", live, "--where", "arrears = 'N'")


def test_an_empty_file_among_several_is_named(live, later, cli):
    files = [saved(later, "full.csv"), saved(later[:0], "empty.csv"), "--model", live, *JSON]
    assert cli("bucket", *files).codes == ["empty-file"]
    found = cli("validate", *files).json
    assert found["status"] == "amber"
    assert found["findings"][0]["finding"] == "empty.csv has no rows."


@pytest.fixture
def safe(later, decide):
    """One applicant who is well within the cut-off."""
    return later.loc[[decide(later).query("decision == 'approve'").score.idxmin()]]


def test_a_far_number_is_judged_by_its_own_tail(live, safe, decide):
    highest = {summary.column: getattr(summary, "high", None) for summary in read_model(live).watched}
    changes = [("bureau", 999), ("income", 999_999), ("bureau", 860), ("income", 1.3 * highest["income"])]
    rows = pd.concat([safe.assign(**{name: value}) for name, value in [*changes, ("base_rate", 7)]])
    found = decide(rows.reset_index(drop=True))
    assert list(found.decision) == ["refer", "refer", "approve", "approve", "approve"]
    assert list(found.reason_1[:2]) == ["bureau", "income"]


def test_a_stored_allow_lifts_the_referral(live, safe, decide, cli):
    cli("recalibrate", "--model", live, *sets("allow=[out-of-range:bureau]"), "-o", "open.json")
    assert list(decide(safe.assign(bureau=999), using="open.json").decision) == ["approve"]


def test_a_model_of_format_5_guards_its_feed_and_its_applicants(cli):
    folder = ROOT / "tests" / "saved_models" / "format_5"
    path = folder / "default_offers.json"
    rows = pd.read_csv(folder / "borrowers.tsv", sep="\t")
    scorer = load(path)
    decisions = scorer.score_frame(rows).decision
    richest = read_model(path).inputs.ranks["income"].values[-1]
    safe = rows[decisions == "approve"][:1]
    assert list(scorer.score_frame(safe.assign(income=8 * richest)).decision) == ["refer"]
    assert read_model(path).id == json.loads(path.read_text())["model_id"]
    part = rows.assign(income=rows.income.mask(rows.index % 5 < 2, rows.income / 100))
    assert "stop [out-of-range]" in cli("bucket", saved(part, "part.csv"), "--model", path, code=4).err


def test_scored_rows_are_not_taken_for_a_header(live, later, cli):
    cli("bucket", saved(later, "all.csv"), "--model", live, "--reasons", 4, "-o", "scored.csv")
    error = cli("validate", "scored.csv", "--model", live, code=2).err
    assert 'has no column "bureau", nor "income"' in error


def test_a_rule_may_look_for_a_no_that_training_never_saw(later, cli):
    saved(later.assign(flag=["y"] * 5 + [None] * (len(later) - 5)), "loans.csv")
    rule = """policy.rules=[{when: "flag = 'n'", then: refer, code: K1}]"""
    cli("train", "loans.csv", "--target", "default", *sets("data.drop=[flag]", "probability.folds=0", rule))
    cli("bucket", "loans.csv")
