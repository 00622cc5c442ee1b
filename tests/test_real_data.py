"""The public data sets, through the command line. Each test skips where its file is absent."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import KNOWN_AT_APPLICATION, LENDING_CLUB, REAL, TARGETS, real, sets

OPTIMA = REAL.parent / "reference" / "optima.json"
CASES = json.loads(OPTIMA.read_text())["cases"] if OPTIMA.exists() else []


def trained(cli, name, *assignments):
    return cli("train", real(f"{name}.csv"), "--target", TARGETS[name], "--format", "json", *sets(*assignments)).json


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']}-{case['C']}")
def test_reference_optima(case, cli):
    pd.read_csv(real(case["file"]), dtype=str, nrows=case["first_rows"]).to_csv("rows.csv", index=False)
    settings = [f"data.columns={json.dumps(case['columns'])}", f"model.C={case['C']}", f"model.delta={case['delta']}"]
    settings += [
        "allow=[protected-attribute, code-as-number]",
        "features.numeric=standard",
        "split.test_size=0",
        "model.tol=1e-9",
        "probability.folds=0",
    ]
    found = cli(
        "train", "rows.csv", "--target", case["target"], "--bad", case["positive"], "--format", "json", *sets(*settings)
    ).json
    assert found["solver"]["objective"] == pytest.approx(case["objective"], rel=2e-6)
    assert (found["mu"], found["sigma"]) == pytest.approx((case["mu"], case["sigma"]), abs=1e-3)
    assert found["ordered"] == case["ordered"]
    for key in ("rows", "defaults"):
        assert [group[key] for group in found["train"]["groups"]] == pytest.approx(
            case[key], abs=max(3, sum(case["rows"]) / 1000)
        )


@pytest.mark.parametrize(
    ("name", "settings", "least_auc"),
    [
        ("gmsc", [], 0.845),
        ("taiwan", [], 0.74),
        ("hmeq", [], 0.9),
        ("heloc", ["data.special=[-7,-8,-9]"], 0.77),
        ("germancredit", [], 0.7),
        ("germancredit", ["model.C=1"], 0.62),
        ("polish_5year", [], 0.85),
    ],
)
def test_ranks_well_and_is_calibrated(name, settings, least_auc, cli):
    found = trained(cli, name, *settings)
    test = found["test"]
    assert found["ordered"] and found["solver"]["gap"] <= 1e-6 and test["auc"] > least_auc
    assert abs(test["mean_pd"] - test["rate"]) < 2 * np.sqrt(test["rate"] * (1 - test["rate"]) / test["rows"])


def test_monotone_groups_on_gmsc(cli):
    test = trained(cli, "gmsc", "groups.rule=monotone")["test"]
    rates = [group["rate"] for group in test["groups"]]
    assert len(rates) == 7 and (np.diff(rates) > 0).all() and test["group_auc"] >= 0.84


@pytest.mark.parametrize(
    ("file", "flags", "rows", "defaults", "note"),
    [
        ("taiwan_two_headers.csv", ["--target", "default payment next month"], 30_000, 6636, "skipped 1 "),
        ("bankloan_fr.csv", ["--target", "defaut"], 700, 183, ""),
        ("bankloan_zh_bom.csv", ["--target", "违约", "--bad", "是"], 700, 183, "left out 150 rows"),
        ("bankloan_gbk.csv", ["--target", "违约", *sets("data.encoding=gbk")], 735, 198, "41 rows are duplicates"),
        ("german.data", ["--target", "c21", "--bad", "2", *sets("data.header=false")], 1000, 300, ""),
        ("lc_2016Q2_excel.csv", [*LENDING_CLUB, *sets("allow=[leak, possible-leak]")], 3202, 14, "skipped 4 "),
    ],
)
def test_files_as_their_owners_saved_them(file, flags, rows, defaults, note, cli):
    result = cli("train", real(f"as-saved/{file}"), *flags, "--format", "json", *sets("probability.folds=0"))
    assert (result.json["target"]["rows"], result.json["target"]["defaults"]) == (rows, defaults)
    assert note in result.err and not {"id", "ID"} & set(result.json["columns"])


def test_lending_club_out_of_time(cli):
    flags = [real("lendingclub.csv.gz"), *LENDING_CLUB, "--format", "json"]
    flags += sets("split.date=issue_d", "split.test_from=2011-07-01", "probability.folds=0", "model.delta=balanced")
    assert "leak" in cli("train", *flags, *sets(f"data.columns=[{KNOWN_AT_APPLICATION}, recoveries]"), code=4).codes
    honest = cli("train", *flags, *sets(f"data.columns=[{KNOWN_AT_APPLICATION}]"))
    assert "leak" not in honest.codes and 0.66 < honest.json["test"]["auc"] < 0.74


def test_loss_given_default(cli):
    flags = [
        real("lgd.csv"),
        "--target",
        "lgd_time",
        "--format",
        "json",
        *sets("task=regression", "data.columns=[LTV, purpose1]"),
    ]
    bands = cli("train", *flags).json["test"]["groups"]
    assert bands[-1]["actual"] > 2 * bands[0]["actual"]
    assert "model.epsilon" in cli("train", *flags, *sets("model.kernel=linear", "model.epsilon=1.5"), code=3).err


@pytest.mark.parametrize(
    ("file", "least_auc"),
    [
        ("gmsc.csv", 0.855),
        ("hmeq.csv", 0.92),
        ("heloc.csv", 0.795),
        ("polish_5year.csv", 0.92),
        ("homecredit.csv.gz", 0.7),
    ],
)
def test_the_shaped_model(file, least_auc, cli):
    flags = "--target", TARGETS[file.split(".")[0]], "--method", "shaped", *sets("probability.folds=2")
    found = cli("train", real(file), *flags, "--format", "json").json
    assert found["ordered"] and found["solver"]["gap"] <= 1e-6 and found["test"]["auc"] > least_auc
    assert {
        direction["against"]
        for direction in cli("explain", real(file), "--directions", "--format", "json").json["directions"]
    } - {None} == {0}


def test_screen_points_at_lending_clubs_payments(cli):
    found = cli("screen", real("lendingclub.csv.gz"), *LENDING_CLUB, "--format", "json").json["columns"]
    leaks = {column["column"] for column in found if (column["suspect"] or "").startswith("leak")}
    assert {"recoveries", "total_pymnt", "total_rec_prncp", "last_pymnt_amnt"} <= leaks
    assert not leaks & set(KNOWN_AT_APPLICATION.split(", "))
