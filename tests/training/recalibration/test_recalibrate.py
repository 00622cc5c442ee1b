"""`recalibrate` gives a model new PDs, a new scale or a new policy, and leaves its scores alone."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.model.test_file import SAVED
from tests.support import SAMPLE, sets


@pytest.fixture
def downturn():
    """The sample, with a tenth of its non-defaulters turned bad."""
    book = pd.read_csv(SAMPLE)
    book.loc[np.random.default_rng(0).random(len(book)) < 0.1, "default"] = 1
    return book.assign(income=book.income * 2)


@pytest.mark.parametrize("fixture", ["model", "shaped_model"])
def test_new_pds_and_the_same_scores(fixture, request, downturn, cli, score):
    parent = request.getfixturevalue(fixture)
    before = score(downturn, using=parent)
    cli("validate", "new.csv", "--model", parent, code=4)
    found = cli("recalibrate", "new.csv", "--model", parent, "--output", "new.json", "--format", "json").json
    after = score(downturn, using="new.json")
    assert after[["score", "group"]].equals(before[["score", "group"]])
    assert after.pd.mean() == pytest.approx(downturn.default.mean(), abs=1e-3) == found["after"]["mean_pd"]
    assert found["before"]["mean_pd"] == pytest.approx(before.pd.mean())
    assert found["previous_id"] == before.model_id[0] != after.model_id[0] == found["model_id"]
    assert json.loads(Path("new.json").read_text())["provenance"]["parent"] == found["previous_id"]
    assert cli("validate", "new.csv", "--model", "new.json", "--format", "json").json["status"] == "green"


def test_a_weight_of_two_is_the_row_twice(book, ask, cli, score):
    ask("recalibrate", "--output", "weighted.json")
    book.loc[book.index.repeat(book.n)].assign(id=range(book.n.sum())).to_csv("long.csv", index=False)
    cli("recalibrate", "long.csv", "--output", "long.json")
    assert score(book, using="weighted.json").pd.tolist() == pytest.approx(score(book, using="long.json").pd, rel=1e-6)


def test_a_new_scale_floor_and_rate(downturn, cli, score, shaped_model):
    downturn.to_csv("book.csv", index=False)
    changes = sets("groups.scale={A: 0.06, B: 0.1, C: 1}", "probability={floor: 0.035, long_run_rate: 0.08}")
    cli("recalibrate", "book.csv", "--model", shaped_model, "--output", "model.json", *changes)
    rows = score(downturn, using="model.json")
    assert rows.grade.tolist() == pd.cut(rows.pd, [0, 0.06, 0.1, 1], labels=list("ABC")).tolist()
    assert rows.pd.min() >= 0.035 and rows.pd.mean() == pytest.approx(0.08, abs=1e-4)
    cli("validate", "book.csv", "--report", "r.html", code=4)
    stored = cli("recalibrate", "--set", "policy.max_pd=0.1", "--output", "later.json", "--format", "json").json[
        "after"
    ]
    assert [(group["grade"], group["rows"], group["pd"]) for group in stored["groups"]] == [
        (grade, len(group_pds), group_pds.iloc[0]) for grade, group_pds in rows.groupby("grade").group_pd
    ]
    assert "Points" in cli("recalibrate", "--set", "points.pdo=40", "--output", "later.json").out
    cli("bucket")
    cli("explain")


@pytest.mark.parametrize("setting", ["model.C=3", "method=shaped", "features.ramps=4", "groups.rule=monotone"])
def test_a_key_that_needs_a_fit(setting, cli, model):
    error = cli("recalibrate", SAMPLE, "--model", model, "--output", "new.json", "--set", setting, code=2).err
    assert setting.split("=")[0] in error and not Path("new.json").exists()


def test_a_key_that_needs_data(cli, model):
    error = cli("recalibrate", "--model", model, "-o", "new.json", *sets("probability.floor=0.01"), code=2).err
    assert "probability.floor" in error and "DATA" in error


def test_the_id_changes_only_with_an_output(cli, model):
    def changes_id(*settings):
        found = cli("recalibrate", "--model", model, "-o", "new.json", "--format", "json", *sets(*settings)).json
        return found["model_id"] != found["previous_id"]

    assert changes_id("points.pdo=40") and changes_id("policy.max_score=0")
    assert not changes_id() and not changes_id("validation.psi_red=0.3")


@pytest.mark.parametrize(
    "path", [saved_model for saved_model in SAVED if saved_model.stem in ("quadratic", "rbf")], ids=str
)
def test_a_released_model_takes_a_policy(path, cli):
    small = "allow=[no-skill, few-defaults]"
    cli("recalibrate", "--model", path, "--set", "policy.max_pd=0.1", "--set", small, "--output", "model.json")
    cli("bucket", path.parent / "borrowers.tsv", "--output", "o.csv")
    found, expected = pd.read_csv("o.csv"), pd.read_csv(path.with_suffix(".csv"))
    assert found.pd.tolist() == pytest.approx(expected.pd)
    decided = found[(found.decision != "refer") | found["flags"].isna()]
    assert len(decided) > len(found) / 2 and ((decided.decision == "approve") == (decided.pd <= 0.1)).all()


def test_a_referral_band_that_is_all_approved(cli, model):
    result = cli("recalibrate", "--model", model, "-o", "model.json", *sets("policy={max_score: 1, refer_pd: 0.02}"))
    assert "unused-setting" in result.err and "refer up to" not in result.out
    assert "policy: none" in cli("recalibrate", "-o", "new.json", *sets("policy={max_score: , refer_pd: }")).out
