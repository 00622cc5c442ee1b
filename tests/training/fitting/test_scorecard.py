"""The card is the model: a clerk with the CSV gets what `bucket` gets."""

import csv
import io
import shlex

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from svmscore.features.edges import BinLimits, best_runs, round_edges
from tests.support import SAMPLE, TARGETS, loan_book, real, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
CARD = "method=scorecard"


def clerk(card, borrower):
    total, by_column = 0, {}
    for line in card:
        by_column.setdefault(line["column"], []).append(line)
    for name, lines in by_column.items():
        cell = borrower.get(name, "").strip().lower()
        fitting = {line["kind"]: line for line in lines if _fits(line, "" if cell in ("na", "?") else cell)}
        total += int(
            next(fitting[kind] for kind in ("base", "blank", "special", "range", "level", "other") if kind in fitting)[
                "points"
            ]
        )
    return total


def _fits(line, cell):
    if not cell or line["kind"] in ("base", "other", "blank"):
        return line["kind"] == "base" or line["kind"] == ("other" if cell else "blank")
    if line["kind"] == "range":
        return float(line["low"] or "-inf") <= float(cell) < float(line["high"] or "inf")
    return cell == line["level"] if line["kind"] == "level" else float(cell) == float(line["level"])


@pytest.mark.parametrize("name", ["sample", "hmeq", "heloc", "germancredit", "polish_5year"])
def test_a_clerk_gets_buckets_points(name, cli):
    path, target = (SAMPLE, "default") if name == "sample" else (real(f"{name}.csv"), TARGETS[name])
    settings = sets(
        CARD, "probability.folds=2", "data.special=[-7, -8, -9]", "policy.min_points=540", "allow=[blank-helps]"
    )
    trained = cli("train", path, "--target", target, "--format", "json", *settings).json
    card = list(csv.DictReader(io.StringIO(cli("export", "--to", "table").out)))
    cli("bucket", path, "-o", "scored.csv", "--rejects", "rejects.csv")
    scored = pd.read_csv("scored.csv")
    with open(path, newline="") as file:
        points = np.array([clerk(card, borrower) for borrower in csv.DictReader(file)])
    assert list(scored.points) == list(points) and scored.points.dtype.kind == "i"
    assert ((scored.decision == "decline") == (points < 540)).all() and (scored.decision == "refer").mean() < 0.001
    assert (scored.groupby("points")[["score", "pd", "group"]].nunique() == 1).all().all()
    inside = scored[scored.pd.between(0.001, 0.999)]
    assert np.abs(600 + 20 * np.log2((1 / inside.pd - 1) / 50) - inside.points).max() <= 0.5
    assert trained["train"]["mean_pd"] == pytest.approx(trained["train"]["rate"]) and trained["solver"]["certified"]

    assert [line["points"] for line in trained["scorecard"]] == [int(line["points"]) for line in card]
    assert len(trained["columns"]) <= 15
    for column in trained["columns"]:
        lines = [line for line in trained["scorecard"] if line["column"] == column]
        ranges = [line for line in lines if line["kind"] == "range"]
        assert sum(line["train"]["rows"] for line in lines) == trained["train"]["rows"]
        assert sum(line["test"]["defaults"] for line in lines) == trained["test"]["defaults"]
        assert len(ranges) <= 8 and np.diff([line["points"] for line in ranges]).all()
        assert len(ranges) < 2 or min(line["train"]["rows"] for line in ranges) >= min(
            30, 0.02 * trained["train"]["rows"]
        )


def test_edges_are_round_and_a_counts_are_whole():
    random = np.random.default_rng(0)
    amounts, rows = np.unique(random.lognormal(7, 1, 20_000).round(2), return_counts=True)
    edges = round_edges(amounts, rows)
    assert len(edges) > 40 and max(len(f"{edge:g}".strip("0")) for edge in edges) <= 3
    counts, rows = np.unique(random.poisson(40, 20_000).astype(float), return_counts=True)
    assert not (round_edges(counts, rows) % 1).any()


@pytest.mark.parametrize("seed", range(10))
def test_the_bins_are_the_best_by_brute_force(seed):
    random = np.random.default_rng(seed)
    rows, heights, limits = random.integers(1, 9, 9) * 1.0, random.normal(size=9), BinLimits(4, 6, 0.5, False)

    def cost(starts):
        runs = np.split(np.arange(9), starts)
        if len(runs) > limits.most or min(rows[run].sum() for run in runs) < limits.least_rows:
            return np.inf
        return sum(
            rows[run] @ (heights[run] - np.average(heights[run], weights=rows[run])) ** 2 + limits.charge
            for run in runs
        )

    every = ([start for start in range(1, 9) if choice >> start & 1] for choice in range(0, 512, 2))
    assert cost(best_runs(rows, 0 * rows, rows, rows * heights, limits)) == pytest.approx(min(map(cost, every)))


def test_noise_is_never_kept(train):
    random = np.random.default_rng(1)
    book = loan_book(6000).assign(noise=random.random(6000), rare=random.random(6000) < 0.002)
    assert train(book, CARD).json["columns"] == ["age", "usage", "arrears", "income", "home"]


def test_a_weight_of_two_is_the_row_twice(train):
    book, settings = (
        loan_book(1200).assign(n=np.resize([1, 2], 1200)),
        [CARD, "split.test_size=0", "probability.folds=0"],
    )
    weighted = train(book, *settings, "data.weight=n").json["scorecard"]
    assert train(book.loc[book.index.repeat(book.n)].drop(columns="n"), *settings).json["scorecard"] == weighted


def test_recalibrating_keeps_the_table_and_moves_its_line(train, cli):
    train(loan_book(), CARD, "policy.min_points=545", "points={base: 660, odds: 72, pdo: 40}")
    later = loan_book(3000, 1)
    later.loc[::12, "default"] = 1
    later.to_csv("later.csv", index=False)
    cli("recalibrate", "later.csv", "-o", "new.json")
    before, after = (load(path).score_frame(later) for path in ("model.json", "new.json"))
    assert before[["points", "decision", "score"]].equals(after[["points", "decision", "score"]])
    assert after.pd.mean() == pytest.approx(later.default.mean())
    assert np.corrcoef(np.log(1 / after.pd - 1), after.points)[0, 1] == pytest.approx(1)
    assert "new fit" in cli("recalibrate", *sets("points.pdo=20"), "-o", "new.json", code=2).err


def test_cutoff_works_in_whole_points(train, cli):
    book = loan_book()
    train(book, CARD)
    found = cli("cutoff", "train.csv", "--approve", 0.7, "--format", "json").json
    assert f"policy.min_points={found['chosen']['points']} " in found["command"]
    cli(*shlex.split(found["command"])[1:])
    assert (load("model-policy.json").score_frame(book).decision == "approve").sum() == found["chosen"]["rows"]


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_a_policy_in_points_is_inclusive(method, train, cli):
    book = loan_book(1000)
    train(book, f"method={method}")
    points = load("model.json").score_frame(book).points
    low, high = points.sort_values().iloc[[200, 500]].tolist()
    cli("recalibrate", *sets(f"policy={{min_points: {high!r}, refer_points: {low!r}}}"), "-o", "new.json")
    expected = np.select([points >= high, points >= low], ["approve", "refer"], "decline")
    assert list(load("new.json").score_frame(book).decision) == list(expected)


@pytest.mark.parametrize(
    "groups", ["rule: monotone", "rule: pd, scale: {A: 0.05, B: 0.2, C: 1}", "rule: fixed, cuts: [0]"]
)
def test_every_group_rule(groups, train):
    rates = [group["rate"] for group in train(loan_book(), CARD, f"groups={{{groups}}}").json["train"]["groups"]]
    assert rates[0] < rates[-1]


def test_tune_and_target_pd(cli):
    book = loan_book(1500)
    book.to_csv("loans.csv", index=False)
    cli("tune", "loans.csv", "--target", "default", "--jobs", 1, "--model", "model.json", *sets(CARD, "tune.folds=2"))
    row = int(load("model.json").predict_pd(book).argmax())
    found = cli("explain", "loans.csv", "--row", row + 1, "--target-pd", 0.1, "--format", "json").json
    assert found["base_points"] + sum(part["points"] for part in found["contributions"]) == found["points"]
    changed = book[row : row + 1].assign(
        **{change["column"]: change["to"] for change in found["counterfactual"]["changes"]}
    )
    assert load("model.json").predict_pd(changed)[0] == found["counterfactual"]["pd"] <= 0.1


def test_users_text_stays_text_in_the_table(train, cli):
    train(loan_book().replace({"rent": "=1+1"}).rename(columns={"age": "@age"}), CARD)
    cells = {cell for line in csv.reader(io.StringIO(cli("export", "--to", "table").out)) for cell in line}
    assert {"'=1+1", "'@age"} <= cells


def test_only_a_card_has_a_table(shaped_model, cli):
    assert "--method scorecard" in cli("export", "--to", "table", "--model", shaped_model, code=2).err
