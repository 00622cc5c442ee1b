"""Booked loans, young loans and the declined: what they stop, and what mends it."""

import numpy as np
import pytest

from svmscore.book.vetting.selection import chose_the_loans
from svmscore.risk.observed import Observed
from tests.book.vetting.conftest import POLICY, applicants
from tests.support import saved, sets

JSON = ["--format", "json"]
TRAIN = ["--target", "default", *sets("probability.folds=2"), *JSON]


def test_booked_loans_can_choose_only_a_stricter_cut_off(live, later, decide, cli):
    flags = [saved(later[decide(later).decision == "approve"], "booked.csv"), "--model", live]
    for target in (["--approve", 0.8], ["--max-pd", 0.3], []):
        assert "stop [booked-only]" in cli("cutoff", *flags, *target, code=4).err
    cli("cutoff", *flags, "--max-pd", 0.08)
    cli("cutoff", *flags, "--bad-rate", 0.03)


def test_a_file_with_no_outcomes_is_never_taken_for_booked_loans(live, later, decide, cli):
    approved = later[decide(later).decision == "approve"].drop(columns="default")
    result = cli("validate", saved(approved, "approved.csv"), "--model", live, *JSON, code=4)
    assert "booked-only" not in result.notes


def test_validate_is_not_green_when_it_has_checked_nothing(live, later, decide, cli):
    booked = later[decide(later).decision == "approve"]
    saved(booked[["id"]].assign(default=None), "young.csv")
    found = cli("validate", saved(booked, "booked.csv"), "--outcomes", "young.csv", "--model", live, *JSON).json
    assert found["verdict"].startswith("amber, as nothing could be checked")


def test_a_shift_that_hardly_moves_the_score_is_amber_and_a_waiver_leads(live, later, cli):
    flags = ["--model", live, *JSON]
    found = cli("validate", saved(later.assign(base_rate=4.75), "now.csv"), *flags).json
    assert [(finding["status"], finding["subjects"]) for finding in found["findings"]] == [("amber", ["base_rate"])]
    saved(later.assign(bureau=later.bureau - 45), "worse.csv")
    found = cli("validate", "worse.csv", *flags, code=4).json
    assert ("red", ["bureau"]) in [(finding["status"], finding["subjects"]) for finding in found["findings"]]
    printed = cli("validate", "worse.csv", "--model", live, "--allow", "psi", code=None).out
    assert printed.startswith("Waived by `allow`: psi:groups, psi:bureau")


@pytest.mark.parametrize("code", ["thin-outcomes", "immature-outcomes", "pd-misses-test"])
def test_a_model_with_such_a_doubt_gets_no_policy(code, decide, cli):
    loans = applicants(6000, 2)
    is_recent = loans.opened >= "2023-07"
    outcomes = {
        "thin-outcomes": loans.default.astype("Int64").where(decide(loans).decision == "approve"),
        "immature-outcomes": loans.default.mask(is_recent, 0),
        "pd-misses-test": loans.default.mask(is_recent & (loans.index % 6 == 0), 1),
    }
    flags = [saved(loans.assign(default=outcomes[code]).drop(columns="base_rate"), "loans.csv"), *TRAIN]
    if code == "pd-misses-test":
        flags += sets("split.date=opened", "split.test_from=2023-07-01")
    assert f"stop [{code}]" in cli("train", *flags, *POLICY, code=4).err
    assert code in cli("train", *flags).codes
    policy = [*sets("policy.max_pd=0.15"), "-o", "new.json"]
    assert f"stop [{code}]" in cli("recalibrate", *policy, code=4).err
    if code != "thin-outcomes":  # new PDs mend the others
        cli("recalibrate", saved(applicants(3000, 3), "sound.csv"), *policy)


def test_a_good_year_is_mature_if_its_window_says_so(live, later, cli):
    fewer = later.default.where(later.index % 4 == 0, 0)
    flags = ["--model", live, "-o", "new.json"]
    assert "immature-outcomes" in cli("recalibrate", saved(later.assign(default=fewer), "a.csv"), *flags, code=4).err
    saved(later[["id", "opened"]].assign(default=fewer, default_age=None, window=12, why=None), "o.csv")
    cli("recalibrate", "a.csv", "--outcomes", "o.csv", *flags)


def test_no_winner_if_the_rival_chose_the_loans(cli):
    loans = applicants(8000, 4)
    booked = loans[loans.bureau >= 660]
    cli("train", saved(booked, "booked.csv"), *TRAIN, *sets("data.columns=[income, usage]"))
    flags = ["--against-column", "bureau", "--higher-is", "safer", *JSON]
    assert cli("compare", "booked.csv", *flags).json["undecided"]
    assert not cli("compare", saved(loans, "all.csv"), *flags).json["undecided"]


@pytest.mark.parametrize(
    ("draw", "is_cut"),
    [
        (lambda random: random.normal(size=5000), False),
        (lambda random: random.random(5000), False),
        (lambda random: random.beta(1, 12, 5000), False),
        (lambda random: -random.lognormal(0, 0.5, 5000), False),
        (lambda random: np.sort(random.normal(size=5000))[:3500], True),
        (lambda random: np.sort(random.normal(size=5000))[np.r_[:3500, 3500:5000:20]], True),
    ],
    ids=["normal", "percentile", "pd", "income", "cut off", "with overrides"],
)
def test_a_column_that_ends_at_a_cut_off(draw, is_cut):
    risk = draw(np.random.default_rng(0))
    assert chose_the_loans(risk, Observed(risk, np.zeros(len(risk)), np.ones(len(risk))), None) == is_cut


def test_the_declined_are_those_that_a_condition_marks(live, cli):
    loans = applicants(4000, 5)
    is_declined = loans.index % 4 == 0
    loans = loans.assign(
        status=np.where(is_declined, "R", "A"), default=loans.default.astype("Int64").mask(is_declined)
    )
    flags = [saved(loans, "all.csv"), *TRAIN, "--infer-from", live, *sets("data.derive={sent: \"status = 'R'\"}")]
    found = cli("train", *flags, *sets("data.declined=sent = 1")).json
    assert (found["inferred"]["rows"], found["inferred"]["take_up"]) == (1000, 1)
    assert not {"status", "sent"} & {*found["inputs"], *found["columns"]}


def test_marking_the_declined_with_no_model_to_infer_from_is_refused(cli):
    loans = applicants(500, 5).assign(status=np.arange(500) % 2)
    refused = cli("train", saved(loans, "all.csv"), *TRAIN, *sets("data.declined=status = 1"), code=2)
    assert "Add --infer-from" in refused.err


def test_the_declined_count_for_less_if_few_take_up_their_loan(live, decide, cli):
    door = applicants(9000, 6)
    is_approved = decide(door).decision == "approve"
    has_loan = is_approved & (door.index % 3 == 0)
    saved(door[has_loan][["id", "default"]], "booked.csv")
    found = cli("train", "feed.csv", "--outcomes", "booked.csv", "--infer-from", live, *TRAIN, *POLICY).json
    take_up = has_loan.sum() / is_approved.sum()
    assert found["inferred"]["take_up"] == pytest.approx(take_up)
    assert found["inferred"]["rows"] == pytest.approx(take_up * (~is_approved).sum())
    stated = found["decisions"]["approve"] / sum(found["decisions"].values())
    assert stated == pytest.approx((decide(door, using="model.json").decision == "approve").mean(), abs=0.02)
