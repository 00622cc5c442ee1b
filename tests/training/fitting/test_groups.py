"""With no settings the seven groups are filled, and development's figures describe the saved model's groups."""

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from svmscore.core.arrays import mapped_by_rank
from svmscore.model.file import read_model
from tests.support import loan_book, real, saved, sets


def coarse_book(rows, seed):
    """A few columns of a few values each, and one flag that says most. Left to itself, the hinge uses only that."""
    random = np.random.default_rng(seed)
    late, region, years, size = (random.integers(0, top, rows) for top in (6, 4, 5, 3))
    risk = -2.4 + 1.1 * (late == 5) + 0.2 * region - 0.2 * years + 0.25 * size
    columns = {"late": late // 5, "region": region, "years": years, "size": size}
    return pd.DataFrame(columns).assign(default=(random.logistic(size=rows) < risk) * 1)


def shares(table):
    return [group["share"] for group in table["groups"]]


def group_psi(found):
    return next(check for check in found["checks"] if (check["name"], check["subject"]) == ("psi", "groups"))


@pytest.mark.parametrize("make", [coarse_book, loan_book])
def test_every_group_is_filled_and_a_like_book_shows_no_shift(make, train, cli):
    found = train(make(8000, 0)).json
    assert found["ordered"] and min(shares(found["train"])) > 0.02 and max(shares(found["train"])) < 0.4
    assert read_model("model.json").history.baseline.group_rows == [row["rows"] for row in found["train"]["groups"]]
    later = cli("validate", saved(make(4000, 1), "later.csv"), "--format", "json").json
    assert group_psi(later)["value"] < 0.01


def test_peru_micro(cli):
    book = pd.read_csv(real("more/peru_micro.csv.gz"))
    is_held = book.index % 10 < 3
    found = cli("train", saved(book[~is_held], "first.csv"), "--target", "bad", "--format", "json").json
    assert min(shares(found["train"])) > 0.02 and max(shares(found["train"])) < 0.4
    assert found["group_pd"] == pytest.approx([group["rate"] for group in found["train"]["groups"]], abs=0.02)
    later = cli("validate", saved(book[is_held], "held.csv"), "--format", "json").json
    assert later["status"] == "green" and group_psi(later)["value"] < 0.01


def test_a_step_that_goes_too_far_is_halved(train):
    """On a weak model, one step of delta takes the cuts from out of order to constant scores."""
    random = np.random.default_rng(0)
    book = pd.DataFrame(random.normal(size=(6000, 2)).round(3), columns=["first", "second"])
    book["default"] = (random.logistic(size=6000) < 0.1 * book["first"] - 1) * 1
    balanced = (1 - book.default).sum() / book.default.sum()
    assert "constant scores" in train(book, "split.test_size=0", f"model.delta={0.9 * balanced}", code=3).err
    found = train(book, "split.test_size=0").json
    assert min(shares(found["train"])) > 0.02 and 0.9 * balanced < found["model"]["delta"] < balanced


def test_a_grid_shows_how_c_and_delta_move_the_groups(cli):
    book = saved(loan_book(2000), "book.csv")
    found = cli("tune", book, "--target", "default", "--grid", "--jobs", 1, "--format", "json", *sets("tune.folds=2"))
    last = {
        (candidate["C"], candidate["delta"]): candidate["train"]["groups"][-1]["share"]
        for candidate in found.json["candidates"]
        if candidate["status"] == "ok" and candidate["ordered"]
    }
    for cost in {cost for cost, _ in last}:
        by_delta = [share for (its_cost, _), share in sorted(last.items()) if its_cost == cost]
        assert by_delta == sorted(by_delta)
    assert len(set(last.values())) > 4


def test_scores_are_mapped_by_rank():
    source = np.random.default_rng(0).normal(size=5000)
    weights = np.ones(5000)
    inside = np.linspace(-2, 2, 9)
    assert mapped_by_rank(inside, source, np.exp(source), weights) == pytest.approx(np.exp(inside), rel=0.01)
    assert mapped_by_rank(np.array([-9.0, 9.0]), source, 2 * source + 1, weights) == pytest.approx([-17, 19])
    piled = np.maximum(source, 0)
    assert mapped_by_rank(np.zeros(1), piled, 3 * piled - 1, weights) == [-1]


def test_a_model_that_memorises_noise_gets_flat_pds(cli):
    """Its training rows are told apart almost perfectly, so only out-of-fold scores can show that it knows nothing."""
    loans = loan_book(600).assign(default=np.random.default_rng(0).random(600) < 0.3)
    memorising = sets("model.kernel=rbf", "model.gamma=2", "model.C=10", "model.delta=balanced", "split.test_size=0")
    found = cli("train", saved(loans, "noise.csv"), "--target", "default", *memorising, "--format", "json").json
    pds = load("model.json").predict_pd(loans)
    assert found["train"]["auc"] > 0.95
    assert pds.min() > 0.15 and pds.max() < 0.5
