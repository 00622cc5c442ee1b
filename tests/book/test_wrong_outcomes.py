"""Outcome files that are well formed, and would give wrong PDs or a wrong cut-off."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit

from tests.support import loan_book, saved, sets


@pytest.mark.parametrize("declined", ["absent", "without outcomes"])
def test_booked_loans_shift_the_old_curve(declined, live, later, decide, cli):
    before = decide(later)
    approved = before.decision == "approve"
    book = later[approved] if declined == "absent" else later.assign(default=later.default.where(approved))
    result = cli("recalibrate", saved(book, "booked.csv"), "--model", live, "--output", "new.json", "--strict")
    after = decide(later, using="new.json")

    assert "shifted" in result.err
    assert np.ptp((logit(after.pd) - logit(before.pd))[before.pd.between(0.01, 0.9)]) < 1e-9
    assert np.ptp(logit(after.group_pd) - logit(before.group_pd)) < 1e-9
    assert after.pd[approved].mean() == pytest.approx(later.default[approved].mean())
    assert abs((after.decision == "approve").mean() - approved.mean()) < 0.06
    assert json.loads(Path("new.json").read_text())["baseline"] == json.loads(live.read_text())["baseline"]


def test_grades_follow_a_shifted_curve(live, later, decide, cli):
    booked = saved(later[decide(later).decision == "approve"], "booked.csv")
    scale = sets("groups.scale={A: 0.03, B: 0.1, C: 0.3, D: 1}")
    cli("recalibrate", booked, "--model", live, "--output", "new.json", *scale)
    rows = decide(later, using="new.json")
    assert (rows.grade == np.array(list("ABCD"))[np.searchsorted([0.03, 0.1, 0.3], rows.pd)]).all()
    assert rows.group_pd[rows.grade == "D"].mean() == pytest.approx(rows.pd[rows.grade == "D"].mean(), abs=0.03)


def test_a_whole_book_is_refitted(live, later, cli):
    assert "shifted" not in cli("recalibrate", saved(later, "all.csv"), "--model", live, "--output", "new.json").err


def test_a_cut_off_stays_within_the_rows(live, later, decide, cli):
    before = decide(later)
    booked = saved(later[before.decision == "approve"], "booked.csv")
    flags = ["--model", live, "--bad-rate", "0.5", "--format", "json"]
    assert "stop [booked-only]" in cli("cutoff", booked, *flags, code=4).err
    command = cli("cutoff", booked, *flags, "--allow", "booked-only").json["command"]
    cli(*command.split()[1:-1], "new.json")
    assert decide(later, using="new.json").decision.equals(before.decision)


@pytest.mark.parametrize("command", [["recalibrate", "--output", "new.json"], ["cutoff", "--bad-rate", "0.05"]])
def test_young_loans_stop(command, live, later, cli):
    young = later.assign(default=later.default.where(later.index % 5 == 0, 0))
    result = cli(*command, saved(young, "young.csv"), "--model", live, code=4)
    assert "immature-outcomes" in result.err
    assert "oversampled" in result.err
    assert not Path("new.json").exists()


@pytest.mark.parametrize(
    "command",
    [
        ["recalibrate", "--output", "new.json"],
        ["cutoff"],
        ["validate"],
        ["fairness", "--by", "home"],
        ["compare", "--against-column", "usage", "--higher-is", "riskier"],
    ],
)
def test_a_new_label_stops_whatever_uses_outcomes(command, live, later, cli):
    labels = later.default.astype(str).mask((later.default == 1) & (later.index % 3 == 0), "written off")
    result = cli(*command, saved(later.assign(default=labels), "new.csv"), "--model", live, "--format", "json", code=4)
    assert [warning["code"] for warning in result.json["warnings"] if warning["stops"]] == ["unknown-labels"]


def test_a_new_label_leaves_scores_but_no_rates(live, later, cli):
    labels = later.default.astype(str).mask(later.index % 9 == 0, "written off")
    found = cli("bucket", saved(later.assign(default=labels), "new.csv"), "--model", live, "--format", "json").json
    assert found["scored"] == len(later)
    assert found["data"]["rate"] is None


def test_validation_without_outcomes_says_so(live, later, cli):
    flags = saved(later.rename(columns={"default": "flag"}), "new.csv"), "--model", live
    assert "only drift was checked" in cli("validate", *flags, "--report", "page.html").out.splitlines()[-1]
    assert "only drift was checked" in Path("page.html").read_text()
    assert cli("validate", *flags, "--format", "json").json["drift_only"]


def test_absent_weights_stop_new_pds(train, later, cli):
    loans = loan_book()
    sampled = loans[(loans.default == 1) | (loans.index % 3 == 0)]
    train(sampled.assign(w=3 - 2 * sampled.default), "data.weight=w")
    saved(later, "new.csv")
    assert "no-weights" in cli("recalibrate", "new.csv", "--output", "new.json", code=4).err
    cli("cutoff", "new.csv", "--approve", "0.8", code=4)
    cli("cutoff", "new.csv")
    cli("recalibrate", "new.csv", "--output", "new.json", "--set", "data.weight=")


@pytest.mark.parametrize("target", [["--lgd", "0.6", "--margin", "4"], ["--max-pd", "0.00001"]])
def test_a_senseless_target_chooses_nothing(target, live, later, cli):
    assert (
        cli("cutoff", saved(later, "new.csv"), "--model", live, *target, "--format", "json", code=4).json["chosen"]
        is None
    )


def test_a_known_shift_can_be_allowed(live, later, cli):
    saved(later.assign(age=later.age // 2 + 10).drop(columns="default"), "new.csv")
    cli("validate", "new.csv", "--model", live, "--set", "validation.psi_red=0.5", code=4)
    cli("recalibrate", "--model", live, "--output", "new.json", "--set", "allow=[psi:age]")
    checks = cli(
        "validate", "new.csv", "--model", "new.json", "--set", "validation.psi_red=0.5", "--format", "json"
    ).json["checks"]
    assert [check["subject"] for check in checks if check["green_because"] == "allowed"] == ["age"]
