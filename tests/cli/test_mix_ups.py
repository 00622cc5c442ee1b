"""Everyday slips that would otherwise end in a wrong number and exit 0."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support import RECOVERIES, SAMPLE


@pytest.mark.parametrize("setting", ["data.target=defualt", "data.weight=wieght", "data.missing={incme: [-999]}"])
@pytest.mark.parametrize("command", ["bucket", "validate"])
def test_a_misspelt_column_in_set(command, setting, model, cli):
    assert "has no column" in cli(command, SAMPLE, "--model", model, "--set", setting, code=2).err


def test_a_respelt_label_is_not_taken_for_one_that_training_left_out(frame, train, cli):
    frame["default"] = frame.default.map({"1": "Charged Off", "0": "Fully Paid"}).mask(frame.index < 50, "Current")
    train(frame, "data.good=Fully Paid", flags=["--bad", "Charged Off"])
    cli("bucket", "train.csv", "--strict")
    frame.replace("Charged Off", "Charged-Off").to_csv("new.csv", index=False)
    assert "charged-off" in cli("bucket", "new.csv", "--strict", code=4).err


def test_a_regression_target_in_another_unit(cli):
    losses, flags = pd.read_csv(RECOVERIES), ("--target", "lgd", "--set", "task=regression", "--format", "json")
    assert cli("train", RECOVERIES, *flags).codes == []
    losses.assign(lgd=[f"{lgd:.1%}" for lgd in losses.lgd + 0.001]).to_csv("percent.csv", index=False)
    scored = cli("bucket", "percent.csv", "--format", "json")
    assert scored.codes == ["unknown-labels"] and scored.json["data"]["mae"] is None
    assert scored.json["scored"] == len(losses)
    losses.assign(lgd=losses.lgd * 1e5).to_csv("amounts.csv", index=False)
    amounts = cli("train", "amounts.csv", *flags)
    assert amounts.codes == [] and amounts.json["test"]["r2"] > 0.55


def test_amounts_as_weights(frame, train):
    named = frame.assign(name=[f"person {row}x" for row in frame.index], exposure=frame.loan_amount)
    assert "weight-scale" in train(named, "data.weight=exposure", code=4).codes
    train(named, "data.weight=exposure", "data.weight_kind=relative")
    assert "person" not in Path("model.json").read_text()


@pytest.mark.parametrize("settings", [[], ["data.categorical=branch_id"]])
def test_a_branch_is_not_the_borrower(settings, frame, train):
    branches = np.where(frame.index % 2, 0, frame.index % 300)
    frame.insert(0, "branch_id", branches)
    found = train(frame.rename(columns={"id": "deal_id"}), *settings).json
    assert ("branch_id" in found["columns"]) == bool(settings)
    assert json.loads(Path("model.json").read_text())["columns"]["id"] == "deal_id"


def test_a_test_file_is_checked(frame, train):
    def warnings_with(test, code):
        test.to_csv("test.csv", index=False)
        found = train(frame[:1400], flags=["--test", "test.csv"], code=code).codes
        return {warning_code for warning_code in found if warning_code.startswith("test-")}

    assert warnings_with(frame[1400:], 0) == set()
    assert warnings_with(frame[1200:], 4) == {"test-overlap"}
    assert warnings_with(frame[1400:].assign(utilisation=""), 4) == {"test-unlike-training"}


@pytest.mark.parametrize(
    "resave",
    [
        lambda rows: rows.astype({"credit_lines": float, "default": float}),
        lambda rows: rows.assign(housing=rows.housing.str.upper()),
        lambda rows: rows.assign(utilisation=rows.utilisation.astype(float) * (1 + 1e-15)),
        lambda rows: rows.assign(id=[f"T{number}" for number in range(len(rows))]),
    ],
    ids=["decimal points", "letter case", "last digits", "new ids"],
)
def test_training_rows_are_known_however_the_test_file_writes_them(frame, train, resave):
    resave(frame[:600]).to_csv("test.csv", index=False)
    assert "test-overlap" in train(frame[:1400], flags=["--test", "test.csv"], code=4).codes


def test_ids_show_an_overlap_among_rows_that_are_alike(frame, train):
    coarse = frame[["id", "late_payments", "housing", "purpose", "default"]]
    coarse[1200:].to_csv("test.csv", index=False)
    assert "test-overlap" in train(coarse[:1400], flags=["--test", "test.csv"], code=4).codes


def test_two_tables_of_counts_are_no_overlap(train):
    loans = pd.read_csv(SAMPLE)[["late_payments", "housing", "purpose", "default"]]
    loans = loans.assign(late_payments=loans.late_payments.clip(upper=1))
    earlier, later = (part.value_counts().rename("n").reset_index() for part in (loans[:7000], loans[7000:]))
    later.to_csv("test.csv", index=False)
    assert "test-overlap" not in train(earlier, "data.weight=n", flags=["--test", "test.csv"]).codes
    assert "test-overlap" in train(later, "data.weight=n", flags=["--test", "test.csv"], code=4).codes


def test_rows_alike_by_chance_are_no_overlap(frame, train):
    coarse = frame[["late_payments", "housing", "purpose", "default"]]
    coarse[1400:].to_csv("test.csv", index=False)
    assert "test-overlap" not in train(coarse[:1400], flags=["--test", "test.csv"]).codes


def test_validate_can_leave_out_the_rows_that_bucket_rejects(frame, model, cli):
    frame.loc[:4, "income"] = "lots"
    frame.to_csv("new.csv", index=False)
    command = "validate", "new.csv", "--model", model, "--format", "json"
    assert "--max-rejects" in cli(*command, code=2).err
    assert "5 faulty rows" in cli(*command, "--max-rejects", "0.001", code=2).err
    found = cli(*command, "--max-rejects", "0.01").json
    assert (found["rejected"], found["data"]["rows"]) == (5, 1995)


def test_two_outputs_cannot_share_stdout(model, cli):
    assert "both name" in cli("bucket", SAMPLE, "--model", model, "--output", "-", "--rejects", "-", code=2).err


def test_explain_says_when_it_did_not_read_the_file(model, cli):
    assert "unused-input" in cli("explain", SAMPLE, "--model", model).err


@pytest.mark.parametrize(("kept", "warned"), [(1, False), (0.3, True)])
def test_a_test_file_at_another_default_rate(kept, warned, frame, train):
    earlier, later = frame[: len(frame) // 2], frame[len(frame) // 2 :].copy()
    later.loc[later.index % 10 >= 10 * kept, "default"] = "0"
    later.to_csv("later.csv", index=False)
    assert ("pd-misses-test" in train(earlier, flags=["--test", "later.csv"]).codes) == warned
    shifted = train(earlier, "probability.long_run_rate=0.2", flags=["--test", "later.csv"])
    assert "pd-misses-test" not in shifted.codes
