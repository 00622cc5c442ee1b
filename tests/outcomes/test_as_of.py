"""A behavioural score: outcomes as of a period, joined to the history by id and period."""

import runpy

import numpy as np
import pandas as pd
import pytest

from svmscore.cli.main import run
from svmscore.model.file import read_model
from tests.outcomes.histories.generated import MONTHLY, lenders_history
from tests.support import saved, sets

JSON = ["--format", "json"]
DEVELOPED, LATER = ["2021-10", "2022-02"], ["2022-09", "2022-12"]


def make_outcomes(folder, periods, name):
    as_of = [word for period in periods for word in ("--as-of", period)]
    flags = [*MONTHLY, "--window", "6", *as_of, "-o", str(folder / name), "-q"]
    assert run(["outcomes", str(folder / "history.csv"), *flags]) == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A history, its outcomes at two pairs of dates, and a model with a policy from the earlier pair."""
    folder = tmp_path_factory.mktemp("behavioural")
    lenders_history(4000)[["id", "month", "usage", "dpd", "status"]].to_csv(folder / "history.csv", index=False)
    make_outcomes(folder, DEVELOPED, "early.csv")
    make_outcomes(folder, LATER, "later.csv")
    flags = ["--outcomes", str(folder / "early.csv"), "--model", str(folder / "model.json"), "-q"]
    assert run(["train", str(folder / "history.csv"), *flags, *sets("policy.max_pd=0.3")]) == 0
    return folder


@pytest.fixture
def history(folder):
    return pd.read_csv(folder / "history.csv", dtype={"id": str})


def joined_by_hand(history, path):
    outcomes = pd.read_csv(path, dtype={"id": str})
    followed = outcomes[~outcomes.why.isin(["in-default", "closed"])]
    return history.merge(followed[["id", "month", "default"]].astype({"default": "Int64"}), on=["id", "month"])


def test_training_gives_the_model_of_a_join_by_hand(folder, history, cli):
    by_hand = saved(joined_by_hand(history, folder / "early.csv"), "hand.csv")
    flags = ["--target", "default", *sets("data.date=month", "policy.max_pd=0.3"), *JSON]
    model = read_model(folder / "model.json")
    found = cli("train", by_hand, *flags).json
    assert found["model_id"] == model.id
    assert found["columns"] == ["usage", "dpd"]


def test_nothing_from_another_period_reaches_the_model(folder, history, cli):
    is_other = ~history.month.isin(DEVELOPED)
    scrambled = history.assign(usage=history.usage.mask(is_other, 7), dpd=history.dpd.mask(is_other, 500))
    flags = ["--outcomes", folder / "early.csv", *sets("policy.max_pd=0.3"), *JSON]
    result = cli("train", saved(scrambled.sample(frac=1, random_state=0), "h.csv"), *flags)
    assert result.json["model_id"] == read_model(folder / "model.json").id
    assert f"{is_other.sum():,} rows" in "".join(note["message"] for note in result.json["notes"])
    assert result.json["target"]["as_of"] == DEVELOPED


def test_a_loan_stays_on_one_side_of_the_split(folder, history):
    kept = read_model(folder / "model.json").history
    loans = joined_by_hand(history, folder / "early.csv").dropna().id
    assert loans.duplicated().any()
    assert kept.train.ids + kept.test.ids == loans.nunique()


@pytest.mark.parametrize(
    "command",
    [
        ["bucket"],
        ["bucket", "--jobs", "2"],
        ["cutoff", "--bad-rate", "0.05"],
        ["fairness", "--by", "usage", "--bands", "0.3"],
        ["compare", "--against-column", "usage", "--higher-is", "riskier"],
        ["recalibrate", "--output", "new.json"],
    ],
    ids=lambda command: " ".join(command[:2]),
)
def test_every_command_gives_what_a_join_by_hand_does(command, folder, history, cli):
    flags = ["--model", folder / "model.json", *command[1:], *JSON]
    saved(history, "h.csv")
    joined = cli(command[0], "h.csv", "--outcomes", folder / "later.csv", *flags).json
    by_hand = cli(command[0], saved(joined_by_hand(history, folder / "later.csv"), "h.csv"), *flags).json
    unlike = {"notes": None, "filtered": None, "command": None}
    assert joined | unlike == by_hand | unlike


@pytest.mark.parametrize("command", [["screen"], ["tune", "--grid"]], ids=lambda command: command[0])
def test_developing_commands_join_it_too(command, folder, history, cli):
    joined = cli(
        command[0], folder / "history.csv", "--outcomes", folder / "early.csv", *command[1:], "--format", "csv"
    )
    flags = ["--target", "default", *sets("data.date=month"), *command[1:], "--format", "csv"]
    by_hand = cli(command[0], saved(joined_by_hand(history, folder / "early.csv"), "hand.csv"), *flags)
    assert joined.out == by_hand.out


def test_validate_says_that_its_aucs_count_each_loan_once(folder, cli):
    flags = ["--outcomes", folder / "later.csv", "--model", folder / "model.json"]
    assert "With each borrower counted once, the AUC is" in cli("validate", folder / "history.csv", *flags).out


def test_a_later_date_is_validated_as_a_whole_book(folder, history, cli):
    """Nobody was declined, so the rows can show drift even if the model's policy would decline none of them."""
    flags = ["--model", folder / "model.json", "--outcomes", folder / "later.csv", *JSON]
    result = cli("validate", folder / "history.csv", *flags, "--by", "month")
    assert result.json["status"] == "green"
    assert [segment["segment"] for segment in result.json["segments"]] == LATER
    assert result.json["book"]["booked"] is None
    assert "0 of its loans are not in" in result.notes["joined-outcomes"]["message"]
    assert "training-file" not in result.notes

    safer = saved(history[(history.dpd == 0) & (history.usage < 0.3)], "safer.csv")
    found = cli("validate", safer, *flags, code=4).json
    assert {check["name"] for check in found["checks"] if check["status"] == "red"} >= {"psi"}


def test_the_export_scores_the_latest_month(folder, history, cli):
    latest = history[history.month == history.month.max()]
    cli("bucket", saved(latest, "now.csv"), "--model", folder / "model.json", "-o", "scores.csv")
    cli("export", "--model", folder / "model.json", "--to", "python", "-o", "scorer.py")
    score = runpy.run_path("scorer.py")["score"]
    pds = [score(row)["pd"] for row in latest.to_dict("records")]
    np.testing.assert_allclose(pds, pd.read_csv("scores.csv").pd, rtol=1e-9)


@pytest.mark.parametrize(
    ("change", "flags", "words"),
    [
        (lambda rows: rows.drop(columns="month"), [], "in which period each row's values were known"),
        (lambda rows: rows.assign(month=rows.month.str[5:].astype(int)), [], "holds dates in only one"),
        (lambda rows: rows[~rows.month.isin(DEVELOPED)], [], '"month" is not "2021-10"'),
    ],
)
def test_data_that_can_not_be_joined(change, flags, words, folder, history, cli):
    saved(change(history), "h.csv")
    assert words in cli("train", "h.csv", "--outcomes", folder / "early.csv", *flags, code=2).err


def test_a_period_that_the_history_lacks(folder, cli):
    error = cli("outcomes", folder / "history.csv", *MONTHLY, "--window", 6, "--as-of", "2030-01", code=2).err
    assert "They run from 2021-01 to 2023-06" in error
