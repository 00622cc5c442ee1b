"""`compare`: a model against another model or a column, by AUC and by whom each would approve."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from svmscore import load
from svmscore.risk.discrimination import auc_difference_error
from svmscore.risk.observed import Observed
from svmscore.risk.ranking import Ranking

BY_BAND = ["--against-column", "band", "--higher-is", "riskier"]


def delong(outcomes, first, second):
    """The difference and its standard error, from every pair of a defaulter and a non-defaulter."""
    wins = [(np.sign(scores[outcomes == 1, None] - scores[outcomes == 0]) + 1) / 2 for scores in (first, second)]
    lead = wins[0] - wins[1]
    return lead.mean(), np.sqrt(
        sum(placements.var(ddof=1) / len(placements) for placements in (lead.mean(0), lead.mean(1)))
    )


def test_against_a_grade(book, ask):
    book["band"] = book.band.mask(book.index < 9)
    book.to_csv("book.csv", index=False)
    found = ask("compare", *BY_BAND, "--approve", 0.8, "--exposure", "loan_amount").json
    rows = book.loc[book.index.repeat(book.n)].dropna(subset="band").reset_index()
    known = rows.dropna(subset="default")
    lead, error = delong(known.default.to_numpy(), known.score.to_numpy(), known.band.map(ord).to_numpy())
    assert found["auc"] == pytest.approx(roc_auc_score(known.default, known.score)) and found["blank"] == 9
    assert [found[key] for key in ("difference", "difference_low", "difference_high", "p_value")] == pytest.approx(
        [lead, lead - 1.959964 * error, lead + 1.959964 * error, 2 * norm.sf(abs(lead) / error)], rel=1e-5
    )
    theirs = rows.band.rank(method="max") <= 0.8 * len(rows)
    ours = rows.score.rank(method="max") <= theirs.sum()
    assert [found["approved"], found["against_approved"]] == pytest.approx([ours.mean(), theirs.mean()])
    sets = {"both": ours & theirs, "in": ours & ~theirs, "out": ~ours & theirs, "neither": ~ours & ~theirs}
    for name, in_set in sets.items():
        assert [found["swap"][name][key] for key in ("rows", "defaults", "exposure")] == pytest.approx(
            [in_set.sum(), rows.default[in_set].sum(), rows.loan_amount[in_set].sum()]
        )
    assert {(cell["group"], cell["against"]): [cell["rows"], cell["defaults"]] for cell in found["migration"]} == {
        key: [len(defaults), defaults.sum()] for key, defaults in rows.groupby(["group", "band"]).default
    }


def test_against_a_model(book, ask, model):
    found, known = ask("compare", "--against", model).json, book.dropna(subset="default")
    expected = roc_auc_score(known.default, load(model).decision_function(known), sample_weight=known.n)
    assert found["against_auc"] == pytest.approx(expected)
    assert found["approved"] == pytest.approx(np.average(book.score < 0, weights=book.n), abs=0.01)


def test_a_policys_own_decisions_are_its_side(book, ask, cli):
    cli("recalibrate", "--set", "policy={max_pd: 0.1, required: [income]}", "--output", "policy.json")
    rival = ["--against-column", "id", "--higher-is", "safer", "--exposure", "loan_amount"]
    swap, within_limit = ask("compare", "--model", "policy.json", *rival).json["swap"], book[book.pd <= 0.1]
    approved = within_limit.dropna(subset="income")
    assert swap["both"]["exposure"] + swap["in"]["exposure"] == approved.n @ approved.loan_amount
    assert len(approved) < len(within_limit)


def test_a_coarse_rival_is_noted_with_its_next_step(book, ask):
    book.assign(band=book.utilisation > 0.8).to_csv("book.csv", index=False)
    remedy = ask("compare", *BY_BAND, "--approve", 0.5).notes["coarse-approval"]["message"].split()[-2:]
    found = ask("compare", *BY_BAND, *remedy).json
    assert found["against_approved"] == pytest.approx(np.average(book.utilisation <= 0.8, weights=book.n))


def test_special_codes_are_not_ranked_or_banded(frame, train, cli):
    frame.loc[:99, "credit_lines"] = "-9"
    train(frame, "data.special=[-9]")
    rival = ["--against-column", "credit_lines", "--higher-is", "riskier"]
    assert cli("compare", "train.csv", *rival, "--format", "json").json["blank"] == 100
    segments = cli("fairness", "train.csv", "--by", "credit_lines", "--bands", 5, "--format", "json").json["segments"]
    assert [segment["segment"] for segment in segments] == ["under 5", "5 and over", "code -9"] and segments[2][
        "rows"
    ] == 100


@pytest.mark.parametrize("code", [-9, 999])
def test_codes_are_found_in_a_column_that_training_never_saw(code, book, ask):
    bureau = (850 - 300 * book.utilisation.rank(pct=True)).round()
    rival = ["--against-column", "bureau", "--higher-is", "safer"]
    book.assign(bureau=bureau.mask(book.id < 60)).to_csv("book.csv", index=False)
    with_blanks = ask("compare", *rival).json
    book.assign(bureau=bureau.mask(book.id < 60, code)).to_csv("book.csv", index=False)
    with_codes = ask("compare", *rival).json
    assert (with_codes["blank"], with_codes["against_auc"]) == (60, with_blanks["against_auc"])
    assert any(f"special code ({code})" in note["message"] for note in with_codes["notes"])
    segments = ask("fairness", "--by", "bureau", "--bands", 700).json["segments"]
    assert (segments[-1]["segment"], segments[-1]["rows"]) == (f"code {code}", book.n[:60].sum())


@pytest.mark.parametrize("trained", ["[gone]", "{bureau: [gone]}"])
@pytest.mark.parametrize("given", ["[no hit]", "{bureau: [no hit]}"])
def test_markers_of_a_blank_reach_a_column_that_the_model_does_not_read(trained, given, frame, train, cli):
    frame["bureau"] = [str(300 + row % 500) for row in range(len(frame))]
    frame.loc[:9, "bureau"] = "gone"
    train(frame, "data.drop=bureau", f"data.missing={trained}")
    frame.loc[10:29, "bureau"] = "no hit"
    frame.to_csv("later.csv", index=False)
    frame[["id", "default"]].to_csv("outcomes.csv", index=False)
    rival = ["--against-column", "bureau", "--higher-is", "safer", "--outcomes", "outcomes.csv"]
    assert cli("compare", "later.csv", *rival, "--set", f"data.missing={given}", "--format", "json").json["blank"] == 30


def test_against_itself(book, ask):
    found = ask("compare", "--against", "model.json").json
    assert (found["difference"], found["p_value"], found["swap"]["in"]["rows"]) == (0, 1, 0)


def test_the_order_and_the_direction(book, ask):
    plain = ask("compare", *BY_BAND).json
    assert ask("compare", *BY_BAND[:3], "safer", "--order", "D,c,B,A").json == plain
    assert '"D"' in ask("compare", *BY_BAND, "--order", "A,B,C", code=2).err
    assert "--higher-is" in ask("compare", *BY_BAND[:2], code=2).err


def test_a_column_of_many_values_is_cut_in_tenths(book, ask):
    migration = pd.DataFrame(
        ask("compare", "--against-column", "loan_amount", "--higher-is", "safer").json["migration"]
    )
    assert (migration.groupby("against").rows.sum() / book.n.sum()).tolist() == pytest.approx([0.1] * 10, abs=0.02)


@pytest.mark.parametrize("kind", ["loans", "ties", "panel", "amounts"])
def test_the_paired_test_holds_its_size(kind):
    random, rejected = np.random.default_rng(0), []
    for _ in range(600):
        outcomes = (random.random(800) < 0.15).astype(float)
        first, second = outcomes + random.standard_normal(800) + random.standard_normal((2, 800))
        if kind == "ties":
            first, second = first.round(), second.round()
        ids = np.repeat(np.arange(800), 6 if kind == "panel" else 1)
        weights = random.lognormal(9, 0.6, 800) if kind == "amounts" else np.ones(len(ids))
        rows = Observed(
            first[ids], outcomes[ids], weights, borrowers=ids if kind == "panel" else None, relative=kind == "amounts"
        )
        lead = np.subtract(*(Ranking.of(scores[ids], rows.outcomes, weights).auc for scores in (first, second)))
        rejected.append(abs(lead) > 1.96 * auc_difference_error(rows, second[ids]))
    assert 0.025 < np.mean(rejected) < 0.075
