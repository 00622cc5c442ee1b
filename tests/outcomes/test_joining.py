"""`--outcomes` gives what a join by hand does."""

import json

import pandas as pd
import pytest

from svmscore.model.file import read_model
from tests.support import loan_book, saved, sets

QUICK = [*sets("probability.folds=0"), "--format", "json"]


def as_made(rows, window=12):
    """As `outcomes` writes them."""
    return pd.DataFrame(
        {"id": rows.id, "opened": 1, "default": rows.default, "default_age": None, "window": window, "why": None}
    )


@pytest.fixture
def loans():
    return loan_book(1500).assign(id=[f"{row:05}" for row in range(1500)])


@pytest.fixture
def windowed(cli, loans):
    """model.json, trained on a window of 12, with the labels of another system."""
    saved(loans.drop(columns="default"), "apps.csv")
    cli("train", "apps.csv", "--outcomes", saved(as_made(loans), "o.csv"), "--target", "paid", "--bad", "0", *QUICK)


def test_training_gives_the_model_of_a_join_by_hand(cli, loans):
    known = loans.assign(default=loans.default.where(loans.index % 7 > 0))
    expected = cli("train", saved(known, "whole.csv"), "--target", "default", *QUICK).json
    shuffled = as_made(known).assign(default_age=known.default).sample(frac=1, random_state=0)
    wrong = loans.assign(default=1 - loans.default)
    found = cli("train", saved(wrong, "apps.csv"), "--outcomes", saved(shuffled, "o.csv"), *QUICK).json
    assert found["model_id"] == expected["model_id"]
    assert found["target"]["window"] == 12
    assert "o.csv" not in json.dumps(read_model("model.json").history.settings)


def test_a_test_file_and_a_config_are_joined_too(cli, loans, tmp_path):
    (tmp_path / "in").mkdir()
    saved(loans[["id"]].assign(status=loans.default.map({0: "good", 1: "bad"}), leak=loans.default), "in/o.csv")
    saved(loans[:1000].drop(columns="default"), "in/a.csv")
    saved(loans[1000:].drop(columns="default"), "in/b.csv")
    (tmp_path / "in/c.yaml").write_text(
        "data: {path: a.csv, outcomes: o.csv, target: status}\nsplit: {test_path: b.csv}"
    )
    found = cli("train", "--config", "in/c.yaml", *QUICK).json
    assert found["test"]["defaults"] == loans.default[1000:].sum()
    assert "leak" not in found["columns"]


@pytest.mark.parametrize(
    "command",
    [
        ["bucket"],
        ["cutoff", "--bad-rate", "0.05"],
        ["fairness", "--by", "home"],
        ["compare", "--against-column", "usage", "--higher-is", "riskier"],
        ["recalibrate", "--output", "new.json"],
    ],
    ids=lambda command: command[0],
)
def test_every_command_gives_what_a_join_by_hand_does(command, cli, year):
    joined = cli(command[0], *year.save(), "--model", year.model, *command[1:]).json
    saved(year.applications.assign(default=year.rows.default.where(year.is_approved)), "hand.csv")
    by_hand = cli(command[0], "hand.csv", "--model", year.model, *command[1:], "--format", "json").json
    assert {**joined, "notes": None} == {**by_hand, "notes": None}


def test_one_is_a_default_whatever_the_models_labels(windowed, cli, loans):
    assert read_model("model.json").inputs.columns.labels.bad == ["0"]
    found = cli("bucket", "apps.csv", "--outcomes", "o.csv", "--format", "json").json["data"]
    assert found["defaults"] == loans.default.sum()
    assert found["auc"] > 0.7


def test_another_window_judges_the_ranking_alone(windowed, cli, loans):
    flags = ["apps.csv", "--outcomes", saved(as_made(loans, window=6), "early.csv"), "--format", "json"]
    names = {check["name"] for check in cli("validate", *flags).json["checks"]}
    assert "auc" in names
    assert not names & {"jeffreys", "hosmer_lemeshow", "too_few_defaults"}
    assert "--window 12" in cli("recalibrate", *flags, "-o", "new.json", code=4).err
    cli("cutoff", *flags, "--bad-rate", "0.05", code=4)
    cli("cutoff", *flags, "--approve", "0.5")
    cli("recalibrate", *flags, "-o", "new.json", "--allow", "immature-outcomes")
    assert read_model("new.json").history.provenance.window == 6


@pytest.mark.parametrize("command", ["train", "validate", "bucket"])
@pytest.mark.parametrize(
    ("ids", "code", "words"),
    [
        (lambda ids: ids.str.lstrip("0").replace("", "0").where(ids.index % 2 == 0, ids), 4, "only by leading zeros"),
        (lambda ids: "X" + ids, 4, "no id in common"),
        (lambda ids: ids.mask(ids.index == 9, ids[3]), 2, 'line 11: id "00003" is also on line 5'),
        (lambda ids: ids.mask(ids.index == 9), 2, "line 11"),
    ],
)
def test_a_bad_join(command, ids, code, words, year, cli, loans):
    saved(as_made(loans).assign(id=ids(loans.id)), "o.csv")
    flags = QUICK if command == "train" else ["--model", year.model]
    assert words in cli(command, saved(loans, "apps.csv"), "--outcomes", "o.csv", *flags, code=code).err


def test_outcomes_that_are_well_formed_but_wrong(year, cli):
    flags = [*year.save(), "--model", year.model]
    made = as_made(year.rows)
    for table, code, words in (
        (made.assign(id=made.id.str.lower().where(made.index % 9 > 0, made.id)), 4, "zeros or case"),
        (made[made.default == 1], 4, "holds only defaults"),
        (made.assign(why="young", default=0), 2, "too young to have an outcome"),
    ):
        saved(table, "booked.csv")
        assert words in cli("validate", *flags, code=code).err


def test_ids_that_a_data_frame_made_decimal(year, cli):
    rows = year.rows.assign(id=year.rows.index)
    saved(as_made(rows).astype({"id": float, "default": bool, "window": float}), "o.csv")
    flags = ["--outcomes", "o.csv", "--model", year.model, "--format", "json"]
    assert cli("bucket", saved(rows, "apps.csv"), *flags).json["data"]["known"] == len(rows)


def test_other_processes_join_too(year, cli):
    flags = [*year.save()[1:], "--model", year.model]
    files = [saved(year.applications[start::2], f"{start}.csv") for start in (0, 1)]
    assert cli("bucket", *files, *flags, "--jobs", 2).json["data"]["known"] == year.is_approved.sum()


def test_no_output_may_replace_the_outcomes(year, cli):
    for command, option in (("bucket", "--output"), ("validate", "--report"), ("recalibrate", "--output")):
        assert "is an input" in cli(command, *year.save(), "--model", year.model, option, "booked.csv", code=2).err


def test_a_split_by_period_numbers(cli, loans, tmp_path):
    loans["time"] = loans.index % 30 - 10
    flags = ["--target", "default", *sets("split.date=time"), *QUICK]
    found = cli("train", saved(loans, "t.csv"), *flags, *sets("split.test_from=12"), "--report", "r.html").json
    assert found["test"]["rows"] == (loans.time >= 12).sum()
    assert "-10 to -9" in (tmp_path / "r.html").read_text()
    assert "period numbers" in cli("train", "t.csv", *flags, *sets("split.test_from=2024-01-01"), code=2).err


def test_a_panel_is_pointed_to_outcomes(cli, loans):
    panel = loans[:400].loc[lambda rows: rows.index.repeat(4)].assign(income=lambda rows: rows.income + range(1600))
    found = cli("train", saved(panel, "p.csv"), "--target", "default", *QUICK)
    assert "svmscore outcomes" in found.notes["panel"]["message"]
    joined = cli("train", "p.csv", "--outcomes", saved(as_made(loans), "o.csv"), *QUICK, code=4)
    assert "stop [possible-leak]" in joined.err
