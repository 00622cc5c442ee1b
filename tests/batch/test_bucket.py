"""`bucket` on a batch: the scored rows, the files that it reads, and what it flags, rejects or refuses."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.reading.files import delimited
from tests.support import RECOVERIES, sets


def test_the_columns_and_ids_of_scored_rows(frame, score):
    frame["id"] = [f"{number:020d}" for number in range(2000)]
    rows = score(frame, "--keep", "housing", "--reasons", "2")
    assert (
        list(rows) == ("id housing score group prediction pd group_pd points flags model_id reason_1 reason_2").split()
    )
    assert rows.id.equals(frame.id) and rows.sort_values("score").pd.is_monotonic_increasing
    assert score(frame.drop(columns="id")).row.tolist() == list(range(1, 2001))


def test_a_row_scores_the_same_alone_and_in_any_layout(frame, score, monkeypatch):
    expected = score(frame)
    for row in (0, (frame.income == "").idxmax()):
        assert score(frame.iloc[[row]]).iloc[0].equals(expected.iloc[row].rename(0))
    monkeypatch.setattr(delimited, "CHUNK", 20_000)
    assert score(frame[frame.columns[::-1]].rename(columns=str.upper).assign(extra=1)).equals(expected)


def test_rates_use_only_known_outcomes(frame, model, cli):
    frame.loc[:499, "default"] = ""
    frame.to_csv("a.csv", index=False)
    table = cli("bucket", "a.csv", "--model", model, "--format", "json").json["data"]
    assert (table["rows"], table["known"], table["defaults"]) == (2000, 1500, (frame.default == "1").sum())
    frame.drop(columns="default").to_csv("a.csv", index=False)
    table = cli("bucket", "a.csv", "--model", model, "--format", "json").json["data"]
    assert table["rows"] == 2000 and table["auc"] is table["defaults"] is table["groups"][0]["rate"] is None


def test_unusual_values_are_scored_and_flagged(frame, score):
    rows = frame.iloc[[0] * 5].reset_index(drop=True)
    rows.loc[0, "housing"], rows.loc[1, "utilisation"], rows.loc[2, "income"] = "boat", "", ""
    rows.loc[3:, "debt_ratio"] = "1e6", "1e300"
    scored = score(rows)
    assert scored["flags"].tolist() == [
        "unseen:housing",
        "blank:utilisation",
        "",
        "range:debt_ratio",
        "range:debt_ratio",
    ]
    assert scored.score[3] == scored.score[4]


def test_a_stop_on_new_levels_names_them(frame, model, cli):
    frame.assign(housing=frame.housing.replace({"rent": "tenant"})).to_csv("renamed.csv", index=False)
    assert 'never had, such as "tenant", in' in cli("bucket", "renamed.csv", "--model", model, code=4).err


@pytest.mark.parametrize(
    ("column", "value", "code"), [("late_payments", "", "feed-blank"), ("housing", "R", "feed-unseen")]
)
def test_a_broken_feed_writes_no_scores(column, value, code, frame, model, cli):
    frame.to_csv("sound.csv", index=False)
    frame.head(100).assign(**{column: value}).to_csv("broken.csv", index=False)
    frame.head(19).assign(**{column: value}).to_csv("tiny.csv", index=False)
    Path("o.csv").write_text("yesterday")
    flags = ["--model", model, "--output", "o.csv", "--format", "json"]
    assert cli("bucket", "sound.csv", "broken.csv", *flags, code=4).codes == [code]
    assert Path("o.csv").read_text() == "yesterday"
    assert cli("bucket", "tiny.csv", *flags).json["flags"][column] == {code.removeprefix("feed-"): 19}
    cli("bucket", "broken.csv", *flags, "--allow", f"{code}:{column}")


def test_a_change_of_unit(frame, train, cli, model):
    frame.assign(utilisation=frame.utilisation.astype(float) * 100).to_csv("a.csv", index=False)
    assert cli("bucket", "a.csv", "--model", model, "--strict", "--format", "json", code=4).codes == ["out-of-range"]
    train(frame.assign(utilisation=frame.utilisation + "%"))
    assert "had % signs" in cli("bucket", "a.csv", code=2).err
    assert "had no % signs" in cli("bucket", "train.csv", "--model", model, code=2).err


def test_every_row_is_scored_rejected_or_skipped(frame, model, cli):
    frame.loc[5, "income"] = "lots"
    frame.iloc[9, 2:] = ""
    lines = frame.to_csv(index=False).splitlines()
    lines[3] += ",extra"
    lines.insert(20, "")
    Path("a.csv").write_text("\n".join([*lines, "Total,,5,,,,,,,,,"]))
    flags = ["bucket", "a.csv", "--model", model, "--output", "o.csv", "--format", "json", *sets("data.id=")]
    assert "line 4" in cli(*flags, code=2).err and not Path("o.csv").exists()
    cli(*flags, "--rejects", "bad.csv", "--max-rejects", "0.001", code=4)
    assert not Path("o.csv").exists() and pd.read_csv("bad.csv").line.tolist() == [4, 7, 11]
    found = cli(*flags, "--rejects", "bad.csv").json
    assert (found["data"]["rows"], found["rejected"], found["skipped"]) == (1997, 3, 2)
    assert set(range(1, 2001)) - set(pd.read_csv("o.csv").row) == {3, 6, 10}


def test_several_files_parquet_and_jobs(frame, model, cli, score):
    expected = score(frame)
    frame[:700].to_csv("a.csv", index=False)
    frame[700:].to_parquet("b.parquet")
    cli("bucket", "a.csv", "b.parquet", "--model", model, "--output", "o.parquet")
    cli("bucket", "a.csv", "b.parquet", "--model", model, "--output", "o.csv.gz", "--jobs", "2")
    for rows in (pd.read_parquet("o.parquet"), pd.read_csv("o.csv.gz", converters={"score": float})):
        assert rows.file.tolist() == ["a.csv"] * 700 + ["b.parquet"] * 1300 and (rows.score == expected.score).all()


def test_a_model_remembers_how_to_read(frame, train, score):
    frame.loc[:99, "credit_lines"], frame.loc[100:199, "credit_lines"] = "-9", "n.a."
    found = train(frame, "data.special={credit_lines: [-9]}", "data.missing=[n.a.]", "split.test_size=0").json
    frame.loc[100, "credit_lines"] = "unknown"
    rows = score(frame, *sets("data.missing=[unknown]"), using="model.json")
    assert np.bincount(rows.group)[1:].tolist() == [group["rows"] for group in found["train"]["groups"]]


def test_formulas_stay_text(frame, score):
    frame.loc[:3, "id"] = "=1+1", "@cmd", "-5", 'a,"b'
    assert score(frame).id[:4].tolist() == ["'=1+1", "'@cmd", "-5", 'a,"b']
    assert score(frame, "--raw-text").id[0] == "=1+1"


def test_refusals(frame, model, cli):
    frame.drop(columns="income").to_csv("a.csv", index=False)
    assert 'no column "income"' in cli("bucket", "a.csv", "--model", model, code=2).err
    assert "is an input" in cli("bucket", "a.csv", "--model", model, "--output", "./a.csv", code=2).err
    assert "can't change" in cli("bucket", "a.csv", "--model", model, *sets("model.C=1"), code=2).err


def test_regression_measures(cli):
    cli("train", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    table = cli("bucket", RECOVERIES, "--output", "o.csv", "--format", "json").json["data"]
    actual = pd.read_csv(RECOVERIES).lgd
    errors = pd.read_csv("o.csv").prediction - actual
    expected = errors.abs().mean(), (errors**2).mean() ** 0.5, 1 - (errors**2).mean() / actual.var(ddof=0)
    assert (table["mae"], table["rmse"], table["r2"]) == pytest.approx(expected) and table["r2"] > 0.5


def test_scoring_applicants_loads_no_heavy_library(model, frame, cli):
    """They would be a fifth of the time of a small batch."""
    frame.drop(columns="default").to_csv("new.csv", index=False)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "svmscore",
        "bucket",
        "new.csv",
        "--model",
        model,
        "-o",
        "o.csv",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split()[-1].split(".")[0] for line in lines}
    assert "numpy" in imported and not imported & {"scipy", "matplotlib", "sklearn", "openpyxl", "sqlglot"}


@pytest.mark.parametrize(("faulty", "code"), [(20, 0), (21, 4)])
def test_rejects_may_reach_their_limit(faulty, code, model, frame, cli):
    frame.loc[: faulty - 1, "income"] = "lots"
    frame.to_csv("new.csv", index=False)
    cli("bucket", "new.csv", "--model", model, "--rejects", "rejects.csv", "--max-rejects", 0.01, code=code)
