"""The same rows give the same findings in every command, as one file and as several."""

import numpy as np
import pytest

from svmscore import SvmscoreError, load
from tests.support import saved

VETTING = {"feed-blank", "feed-unseen", "feed-constant", "special-codes", "out-of-range"}
VETTING |= {"booked-only", "thin-outcomes", "immature-outcomes", "unranked-outcomes"}
COMMANDS = [
    ["bucket"],
    ["validate"],
    ["explain", "--row", 1],
    ["cutoff", "--max-pd", 0.05],
    ["compare", "--against-column", "income", "--higher-is", "safer"],
    ["fairness", "--by", "area"],
    ["recalibrate", "--output", "new.json"],
]


def some(rows, share):
    return np.random.default_rng(0).random(len(rows)) < share


def is_approved(rows, model):
    return load(model).score_frame(rows).decision == "approve"


BROKEN = {
    "raised": (lambda rows: rows.assign(bureau=rows.bureau + 300), {"out-of-range:bureau"}),
    "part in another unit": (
        lambda rows: rows.assign(usage=rows.usage.mask(some(rows, 0.45), rows.usage / 100)),
        {"out-of-range:usage"},
    ),
    "all no": (lambda rows: rows.assign(arrears="N"), {"feed-constant:arrears"}),
    "a rule's column is lost": (lambda rows: rows.assign(fraud=0), {"feed-constant:fraud"}),
    "nines": (
        lambda rows: rows.assign(bureau=rows.bureau.mask(some(rows, 0.15), 999)),
        {"out-of-range:bureau", "feed-constant:bureau"},
    ),
    "stuck": (lambda rows: rows.assign(bureau=720), {"feed-constant:bureau"}),
    "sign": (lambda rows: rows.assign(amount=-rows.amount), {"out-of-range:amount"}),
    "blank": (lambda rows: rows.assign(income=rows.income.mask(some(rows, 0.3))), {"feed-blank:income"}),
    "renamed": (lambda rows: rows.assign(product=rows["product"] + "s"), {"feed-unseen:product"}),
}
SOUND = {
    "all": lambda rows: rows,
    "one product": lambda rows: rows[rows["product"] == "car"],
    "another product": lambda rows: rows[rows["product"] == "card"],
    "a new base rate": lambda rows: rows.assign(base_rate=6.5),
    "inflation": lambda rows: rows.assign(income=rows.income * 1.35, amount=rows.amount * 1.35),
}


def findings(result):
    """With their columns, whether they are stops, warnings or notes."""
    notices = [*result.json["warnings"], *result.json["notes"]]
    return {
        ":".join(filter(None, [notice["code"], notice["column"]])) for notice in notices if notice["code"] in VETTING
    }


def in_every_command(cli, rows, model):
    """The findings, which must be the same; and the commands that end with exit 4."""
    saved(rows, "whole.csv")
    parts = [saved(rows[part::3], f"part{part}.csv") for part in range(3)]
    runs = [(command, ["whole.csv"]) for command in COMMANDS] + [(command, parts) for command in COMMANDS[:2]]
    found = []
    stopped = set()
    for (name, *options), files in runs:
        result = cli(name, *files, *options, "--model", model, "--format", "json", code=None)
        found.append(findings(result))
        if name == "recalibrate" and "booked-only" in found[0]:  # it says under this code that it kept the PDs' shape
            found[-1].remove("thin-outcomes")
        if result.code:
            assert result.code == 4, result.err
            stopped.add(name)
    assert found == [found[0]] * len(runs)
    return found[0], stopped


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_feed_stops_every_command_and_is_red(case, live, later, cli):
    change, expected = BROKEN[case]
    found, stopped = in_every_command(cli, change(later), live)
    assert {key for key in found if ":" in key} == expected
    assert stopped == {name for name, *_ in COMMANDS}
    with pytest.raises(SvmscoreError, match=min(expected).partition(":")[2]):
        load(live).score_frame(change(later))


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_file_stops_none(case, live, later, cli):
    found, stopped = in_every_command(cli, SOUND[case](later), live)
    assert found <= {"out-of-range:base_rate"}  # a warning that it has crept past its range
    assert stopped <= {"validate"}  # which may see drift


def test_booked_loans(live, later, cli):
    found, stopped = in_every_command(cli, later[is_approved(later, live)], live)
    assert (found, stopped) == ({"booked-only"}, {"fairness"})


def test_applicants_of_whom_only_the_approved_have_outcomes(live, later, cli):
    rows = later.assign(default=later.default.astype("Int64").where(is_approved(later, live)))
    assert in_every_command(cli, rows, live) == ({"thin-outcomes"}, set())


def test_the_latest_loans_are_too_young(live, later, cli):
    rows = later.assign(default=later.default.where(later.opened < "2023-06", 0))
    assert in_every_command(cli, rows, live) == ({"immature-outcomes"}, {"recalibrate"})


def test_a_stopped_run_leads_with_its_cause(live, later, cli):
    saved(later.assign(bureau=later.bureau + 300), "raised.csv")
    printed = cli("bucket", "raised.csv", "--model", live, code=4).out
    assert printed.startswith("STOPPED [out-of-range]")
    assert "Group" not in printed
    assert cli("validate", "raised.csv", "--model", live, code=4).out.startswith('Red: raised.csv: column "bureau"')
