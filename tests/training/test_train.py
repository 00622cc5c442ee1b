"""`init` and `train` from end to end: labels, weights, dates, test rows, groups, warnings and refusals."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.develop import develop
from tests.support import RECOVERIES, ROOT, SAMPLE, sets


def test_init_then_the_bare_commands(cli):
    cli("init", "--sample")
    for name in ("data/sample/borrowers.csv", "configs/default.yaml"):
        assert Path(name).read_text() == (ROOT / name).read_text()
    table = cli("train", "--strict").out
    assert "Test: 3,000 borrowers" in table and "\x1b" not in table and max(map(len, table.splitlines())) <= 80
    assert cli("bucket").out.split("Train:")[1] == table.split("Train:")[1]
    assert "Winner" in cli("tune", "--grid", "--jobs", "1").out
    assert "--force" in cli("init", "--sample", code=2).err
    assert "unused-config" in cli("train", SAMPLE, "--target", "default").err


def test_init_on_a_file(cli, frame):
    frame.to_csv("loans.csv", index=False)
    cli("init", "loans.csv", "--target", "DEFAULT")
    assert cli("train", "--format", "json").json["target"]["rows"] == 2000


@pytest.mark.parametrize(
    "config", sorted(set((ROOT / "configs").glob("*.yaml")) - {ROOT / "configs/grid.yaml"}), ids=lambda path: path.stem
)
def test_every_example_config(config, cli):
    found = cli("train", "--config", config, "--format", "json").json
    data = RECOVERIES if found["model"]["task"] == "regression" else SAMPLE
    scored = cli("bucket", data, "--format", "json", "--allow", "feed-blank", "--allow", "feed-unseen").json["data"]
    for train, test, whole in zip(found["train"]["groups"], found["test"]["groups"], scored["groups"], strict=True):
        assert train["rows"] + test["rows"] == whole["rows"]


def test_the_groups_follow_from_the_scores(frame, train, score):
    found = train(frame, "split.test_size=0").json
    rows, sound = score(frame, using="model.json"), frame.default == "0"
    mu, sigma = rows.score[sound].mean(), rows.score[sound].std(ddof=0)
    assert found["cuts"] == pytest.approx([mu - sigma, mu - sigma / 2, mu, mu + sigma / 2, mu + sigma, 0])
    assert found["model"]["C"] == 5 / sound.sum() and found["test"] is None
    assert [group["defaults"] for group in found["train"]["groups"]] == (~sound).groupby(rows.group).sum().tolist()
    assert ((rows.group == 7) == (rows.prediction == 1)).all() and ((rows.score >= 0) == (rows.prediction == 1)).all()


@pytest.mark.parametrize(("numeric", "wanted"), [("shape", 0.05), ("rank", 0.005)])
def test_auto_delta_is_the_first_step_down_that_fills_group_6(numeric, wanted, frame, train):
    settings = "model.kernel=linear", "split.test_size=0", "model.C=0.001", f"features.numeric={numeric}"
    found = train(frame, *settings).json
    delta = found["model"]["delta"]
    steps = np.log(delta / train(frame, *settings, "model.delta=balanced").json["model"]["delta"]) / np.log(0.9)
    assert steps == pytest.approx(round(steps)) and steps > 0.5
    assert found["ordered"] and found["train"]["groups"][5]["share"] >= wanted and found["model"]["C"] == 0.001
    before = train(frame, *settings, f"model.delta={delta / 0.9}").json
    assert not before["ordered"] or before["train"]["groups"][5]["share"] < wanted


def test_cuts_out_of_order_and_empty_groups(frame, train, cli):
    result = train(frame, "model.delta=60")
    assert "cuts-out-of-order" in result.codes and result.json["cuts"] == sorted(result.json["cuts"])
    assert train(frame, "groups.rule=fixed", "groups.cuts=[-99, 0]").json["train"]["groups"][0]["rate"] is None
    assert re.search(r"below -99.00 +0 +0.0% +0 +- +-\n", cli("bucket").out)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["model.kernel=linear", "model.delta=0.2"], "model.delta"),
        (["model.margin=hard"], "not separable"),
        (["model.kernel=rbf", "model.gamma=5", "model.C=0.001", "features.numeric=standard"], "constant scores"),
        (["model.kernel=poly", "model.degree=3", "model.C=1", "model.max_seconds=0.001"], "model.max_seconds"),
    ],
)
def test_no_usable_model_is_exit_3_and_no_file(settings, words, frame, train):
    assert words in train(frame, *settings, code=3).err and not Path("model.json").exists()


@pytest.mark.parametrize("settings", [["features.numeric=none", "model.C=1"], ["model.C=1e15"], ["model.C=1e300"]])
def test_hopeless_settings_end_certified_or_with_a_remedy(settings, frame):
    from svmscore.config.loading import build_settings, parse_assignments
    from svmscore.core.errors import NotConverged

    values = parse_assignments([*settings, "probability.folds=0", "model.delta=balanced", "split.test_size=0.8"])
    try:
        chosen = build_settings(values | {"data.path": str(SAMPLE), "data.target": "default"})
        assert develop(load_dataset(chosen), chosen).model.history.optimum.gap <= 1e-6
    except NotConverged as error:
        assert "Lower model.C" in str(error) or "features.numeric" in str(error)


@pytest.mark.parametrize(
    "extra", [[], ["features.ramps=4", "model.loss=squared_hinge"], ["model.kernel=poly", "features.numeric=standard"]]
)
def test_weight_2_is_the_row_written_twice(extra, frame, train):
    weights, frame = np.random.default_rng(0).integers(0, 4, len(frame)), frame.drop(columns="id")
    settings = ["split.test_size=0", "probability.folds=0", "model.tol=1e-11", *extra]
    weighted = train(frame.assign(w=weights), "data.weight=w", *settings).json
    repeated = train(frame.loc[frame.index.repeat(weights)], *settings).json
    assert weighted["solver"]["objective"] == pytest.approx(repeated["solver"]["objective"], rel=1e-9)
    for key in ("mu", "sigma"):
        assert weighted[key] == pytest.approx(repeated[key], abs=1e-5)
    # A prudent PD, for a group with no defaults, takes repeated rows for one borrower.
    assert weighted["group_pd"][2:] == pytest.approx(repeated["group_pd"][2:], abs=1e-5)
    assert [group["rate"] for group in weighted["train"]["groups"]] == [
        group["rate"] for group in repeated["train"]["groups"]
    ]


def test_class_costs_can_be_given_directly(frame, train):
    assert (
        train(frame, "model.C_neg=0.25", "model.C_pos=2").json["model"]
        == train(frame, "model.C=0.25", "model.delta=8").json["model"]
    )


@pytest.mark.parametrize(
    ("labels", "flags"),
    [
        (("bad", "good"), []),
        (("TRUE", "false"), []),
        (("+1", "-1"), []),
        (("a", "z"), ["--bad", "A"]),
        (("0", "1"), ["--bad", "0"]),
    ],
)
def test_the_sign_does_not_depend_on_the_labels(labels, flags, frame, train):
    relabelled = frame.assign(default=frame.default.map(dict(zip("10", labels, strict=True))))
    assert train(relabelled, flags=flags).json["model"]["id"] == train(frame).json["model"]["id"]


def test_unclear_labels_are_never_guessed(frame, train, cli):
    for bad, good in (("0", "1"), ("2", "1"), ("late", "paid")):
        assert "--bad" in train(frame.assign(default=frame.default.map({"1": bad, "0": good})), code=2).err
    frame.rename(columns={"default": "is_good"}).to_csv("a.csv", index=False)
    assert "--bad" in cli("train", "a.csv", "--target", "is_good", code=2).err
    assert "single class" in train(frame.assign(default="0"), code=2).err
    assert "never holds" in train(frame, flags=["--bad", "7"], code=2).err
    frame.loc[:9, "default"], frame.loc[10:14, "default"] = "current", ""
    assert "data.good" in train(frame, flags=["--bad", "1"], code=2).err
    assert train(frame, "data.good=0", flags=["--bad", "1"]).json["left_out"]["rows"] == 15


def test_columns_are_left_out_by_name_with_the_reason(frame, train):
    extras = {
        "n": range(5, 2005),
        "same": "x",
        "nothing": "",
        "notes": [f"call {i}" for i in range(2000)],
        "BranchID": list(range(20)) * 100,
    }
    unique = np.random.default_rng(0).permutation(900_000)[:2000]
    found = train(frame.assign(**extras, paid_in=unique), "data.drop=[housing]").json
    assert found["left_out"]["columns"] == {
        "id": "id",
        "opened": "dates",
        "housing": "in data.drop",
        "n": "row counter",
        "same": "constant",
        "nothing": "empty",
        "notes": "free text",
        "BranchID": "id",
    }
    assert "paid_in" in found["columns"]
    assert 'Did you mean "income"' in train(frame, "data.drop=[incme]", code=2).err


def test_none_no_and_na_are_what_the_settings_say(frame, train):
    frame["housing"] = frame.housing.map({"rent": "None", "own": "no", "mortgage": "NA", "other": "x"})
    for settings, expected in (([], ["", "no", "none", "x"]), (["data.not_missing=[NA]"], ["na", "no", "none", "x"])):
        train(frame, *settings)
        assert json.loads(Path("model.json").read_text())["encoder"]["columns"][7]["levels"] == expected


def test_warnings_strict_and_allow(frame, train):
    frame = frame.assign(Sex=["f", "m"] * 1000, recovered=frame.default.astype(int) * 100 + np.arange(2000) % 7)
    warnings = {
        (warning["code"], warning["column"]) for warning in train(frame, flags=["--strict"], code=4).json["warnings"]
    }
    assert ("leak", "recovered") in warnings
    assert not Path("model.json").exists()
    train(
        frame,
        "data.drop=[recovered]",
        flags=["--deny", "protected-attribute", "--allow", "protected-attribute:age"],
        code=4,
    )
    assert "Sex" not in train(frame, "data.drop=[recovered]").json["columns"]
    allowed = train(frame, "data.drop=[recovered]", flags=["--strict", "--allow", "protected-attribute:Sex"])
    assert allowed.codes == [] and "Sex" in allowed.json["columns"]


def test_nothing_is_learned_from_test_rows(frame, train, cli):
    late = frame.opened >= "2024-07-01"
    settings = "split.date=opened", "split.test_from=2024-07-01"
    found = train(frame, *settings).json
    assert found["test"]["rows"] == late.sum()
    frame[late].to_csv("later.csv", index=False)
    from_file = train(frame[~late], flags=["--test", "later.csv"]).json
    assert (from_file["model"]["id"], from_file["test"]) == (found["model"]["id"], found["test"])
    frame.loc[late, ["income", "default", "housing"]] = "1", "1", "boat"
    assert train(frame, *settings).json["model"]["id"] == found["model"]["id"]


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d", "%b %d, %Y", "%d.%m.%Y 09:30", "%b-%Y"]
)
def test_date_spellings(spelling, frame, train):
    respelt = frame.assign(opened=pd.to_datetime(frame.opened).dt.strftime(spelling))
    assert (
        train(respelt, "split.date=opened", "split.test_from=2024-07-01").json["test"]["rows"]
        == (frame.opened >= "2024-07").sum()
    )


def test_day_against_month_is_never_guessed(frame, train):
    firsts, settings = (
        frame.assign(opened=pd.to_datetime(frame.opened).dt.strftime("01/%m/%Y")),
        ["split.date=opened", "split.test_from=2024-07"],
    )
    assert "data.date_format" in train(firsts, *settings, code=2).err
    assert (
        train(firsts, *settings, "data.date_format=%d/%m/%Y").json["test"]["rows"] == (frame.opened >= "2024-07").sum()
    )


def test_rows_that_share_an_id_stay_together(frame, train):
    found = train(frame.head(400).loc[np.repeat(range(400), 7)], "data.id=id").json
    assert all(group["rows"] % 7 == 0 for table in ("train", "test") for group in found[table]["groups"])


def test_the_same_bytes_again_and_a_different_model_is_kept(frame, train):
    train(frame)
    first = Path("model.json").read_bytes()
    train(frame)
    assert Path("model.json").read_bytes() == first and not Path("model.json.prev").exists()
    train(frame, "model.C=0.01")
    assert Path("model.json.prev").read_bytes() == first != Path("model.json").read_bytes()


def test_pds_are_out_of_fold(frame, train):
    overfit = train(
        frame.head(700), "features.numeric=rank", "model.C=100", "model.delta=balanced", "probability.folds=5"
    ).json
    flattered = train(
        frame.head(700), "features.numeric=rank", "model.C=100", "model.delta=balanced", "probability.folds=0"
    ).json
    assert overfit["pd_out_of_fold"] and not flattered["pd_out_of_fold"]
    assert overfit["group_pd"][1] > 10 * flattered["group_pd"][1]


def test_csv_format(frame, cli):
    frame.to_csv("a.csv", index=False)
    table = pd.read_csv(io.StringIO(cli("train", "a.csv", "--target", "default", "--format", "csv").out))
    assert table.groupby("set").rows.sum().to_dict() == {"train": 1400, "test": 600} and len(table) == 14


def test_what_does_not_apply_is_refused_by_name(frame, train, cli):
    train(frame, "model.kernel=rbf", "model.landmarks=30", "model.C=0.1")
    for command in (
        ["bucket", "train.csv", "--output", "o.csv", "--reasons", "2"],
        ["explain"],
        ["export", "--to", "sql"],
    ):
        assert "rbf" in cli(*command, code=2).err
    assert cli("validate", "train.csv", "--format", "json").json["status"] != "red"
    cli("train", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    assert "regression" in cli("validate", RECOVERIES, code=2).err


def test_a_misspelt_level_is_named(frame, train):
    frame.loc[:9, "housing"] = "rnet"
    (note,) = [notice for notice in train(frame).json["notes"] if notice["code"] == "rare-levels"]
    assert "housing" in note["message"] and "rnet" in note["message"]


def test_spreadsheet_day_numbers_are_not_taken_for_dates(frame, train):
    days = (pd.to_datetime(frame.opened) - pd.Timestamp("1899-12-30")).dt.days
    refusal = train(frame.assign(opened=days), "split.date=opened", "split.test_from=2024-07-01", code=2)
    assert "format the column as dates" in refusal.err
