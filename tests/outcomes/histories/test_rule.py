"""`outcomes`, against a reference that goes through one loan at a time."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from svmscore.outcomes.histories.history import Request
from svmscore.outcomes.histories.reading import history_settings, read_history
from tests.outcomes.histories import generated
from tests.outcomes.histories.generated import Month, written
from tests.outcomes.histories.generated import ragged_history as history
from tests.support import real, saved, sets

USUAL = ["--id", "loan", "--period", "month", "--default", "dpd >= 90", "--window", 3, "--output", "out.csv"]
CLOSED = ["--closed", "status = 'repaid'"]


def assert_matches(document, rows, window):
    expected = generated.from_opening(rows, window)
    assert written() == expected
    assert {(move["from"], move["to"]): move["rows"] for move in document["rolls"]} == generated.rolls(rows)
    counts = Counter(verdict.partition(" ")[0] for verdict, _ in expected.values())
    assert document["left_out"] == {why: counts[why] for why in ("older", "young", "lost", "indeterminate")}
    assert (document["loans"], document["defaults"]) == (len(expected), counts["1"])
    assert document["rate"] == pytest.approx(counts["1"] / (counts["0"] + counts["1"]))

    default_ages = {}
    for loan, months in generated.by_loan(rows).items():
        first = months[min(months)]
        opened = first.period if first.opened is None else first.opened
        ages = [period - opened for period, row in months.items() if row.default and period >= opened]
        if expected[loan][0] != "older":
            default_ages.setdefault(opened, []).append(min(ages, default=np.inf))
    assert {point["opened"] for point in document["vintages"]} == default_ages.keys()
    for point in document["vintages"]:
        ages = np.array(default_ages[point["opened"]])
        assert (point["loans"], point["defaults"]) == (len(ages), (ages <= point["age"]).sum())


def assert_matches_as_of(cli, command, rows, periods, window):
    cli(*command, *(word for period in periods for word in ("--as-of", period)))
    assert written() == generated.as_of(rows, periods, window)
    return {verdict.partition(" ")[0] for verdict, _ in written().values()}


def as_dates(months, spelling):
    return (pd.PeriodIndex(["2023-06"] * len(months), freq="M") + months.to_numpy()).strftime(spelling)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_opened", [True, False])
def test_every_line_of_the_definition(seed, has_opened, cli):
    table = history(seed, loans=600)
    is_blank = np.random.default_rng(seed).random(len(table)) < 0.3 * seed / 2
    table["days"] = table.dpd.mask(is_blank)
    command = ["outcomes", saved(table, "h.csv"), "--id", "loan", "--period", "month", "--window", 5, "-o", "out.csv"]
    command += ["--default", "days >= 90", *CLOSED, "--indeterminate", "dpd = 60", "--state", "dpd"]
    command += [*["--opened", "opened"] * has_opened, "--allow", "lost-loans"]
    rows = [
        Month(loan, month, opened if has_opened else None, default, status == "repaid", dpd == 60, str(dpd))
        for loan, month, opened, dpd, status, days in table.itertuples(index=False)
        for default in [None if np.isnan(days) else days >= 90]
    ]
    found = cli(*command, "--format", "json").json
    assert all(found["left_out"].values())
    assert_matches(found, rows, 5)
    met = assert_matches_as_of(cli, command, rows, [2, 5, 10], 5)
    assert met == {"in-default", "closed", "young", "1", "lost", "indeterminate", "0"}


def test_card_months(cli):
    table = pd.read_csv(real("more/card_months.csv.gz"), dtype={"STATUS": str})
    table = table[table.ID % 5 == 0]
    command = ["outcomes", saved(table, "h.csv"), "--id", "ID", "--period", "MONTHS_BALANCE", "--window", 12]
    command += ["--default", "STATUS IN (2, 3, 4, 5)", "--closed", "STATUS IN ('C', 'X')", "-o", "out.csv"]
    command += ["--indeterminate", "STATUS = 1", "--state", "STATUS", "--allow", "lost-loans"]
    rows = [
        Month(card, month, None, status in "2345", status in "CX", status == "1", status)
        for card, month, status in table.itertuples(index=False)
    ]
    assert_matches(cli(*command, "--format", "json").json, rows, 12)
    assert_matches_as_of(cli, command, rows, [-36, -24, -6], 12)


def test_dcr_panel(cli):
    path = real("more/dcr_panel.csv.gz")
    command = ["outcomes", path, "--id", "id", "--period", "time", "--opened", "orig_time", "--window", 8]
    command += [
        "--default",
        "default_time = 1",
        "--closed",
        "payoff_time = 1",
        "--state",
        "status_time",
        "-o",
        "out.csv",
    ]
    table = pd.read_csv(path)[["id", "time", "orig_time", "default_time", "payoff_time", "status_time"]]
    rows = [Month(*row[:5], state=str(row[5])) for row in table.itertuples(index=False)]
    assert_matches(cli(*command, "--format", "json").json, rows, 8)
    assert_matches_as_of(cli, command, rows, [32, 40, 56], 8)


@pytest.mark.parametrize("spelling", ["%Y-%m", "%Y%m", "%Y%m28", "28/%m/%Y", "%b-%Y"])
def test_dates_and_several_files_give_what_numbers_do(spelling, cli):
    table = history()
    table = table[table.groupby("loan").month.transform("min") <= table.opened + 1]  # dates allow a later first row
    flags = [*USUAL, *CLOSED, "--opened", "opened", "--allow", "lost-loans"]
    cli("outcomes", saved(table, "h.csv"), *flags)
    expected = written()
    table["opened"] = as_dates(table.opened, "%Y-%m-15")
    early = table[table.month < 5]
    late = table[table.month >= 5].rename(columns=str.upper)
    early.assign(month=as_dates(early.month, spelling)).to_csv("early.csv", index=False, sep=";")
    late.assign(MONTH=as_dates(late.MONTH, "%Y-%m-01")).to_parquet("late.parquet")
    cli("outcomes", "late.parquet", "early.csv", *flags)
    assert written() == expected
    assert pd.read_csv("out.csv").opened.min() == "2023-06"


def test_the_share_that_the_window_catches(cli):
    """A quarter default at age 1, and a quarter at age 5. The late vintage is too young to dilute those."""
    ages = {0: 1, 1: 5, 2: 99, 3: 99}
    rows = [
        (f"{opened}-{loan}", month, opened, 90 * (month - opened == ages[loan]))
        for opened in (1, 6)
        for loan in ages
        for month in range(opened, 9)
    ]
    table = pd.DataFrame(rows, columns=["loan", "month", "opened", "dpd"])
    found = cli("outcomes", saved(table, "h.csv"), *USUAL, "--opened", "opened", "--format", "json").json
    assert found["caught"] == 0.5
    assert [point["rate"] for point in found["maturity"]] == [0, *[0.25] * 4, *[0.5] * 3]


def test_repaid_loans_that_just_vanish_stop_it(cli, tmp_path):
    result = cli("outcomes", saved(history(), "h.csv"), *USUAL, "--report", "h.html", "--state", "dpd", code=4)
    assert "stop [lost-loans]" in result.err
    assert not (tmp_path / "out.csv").exists()
    assert (tmp_path / "h.html").read_text().count("<img") == 3


def test_words_that_come_late_in_a_status(cli):
    table = history().assign(status=0)
    table.iloc[-1, -1:] = 1
    saved(table, "h.csv")
    with open("h.csv", "a") as file:
        file.write("last,5,5,0,C\n")
    cli("outcomes", "h.csv", *USUAL, "--closed", "status = 'C'", "--allow", "lost-loans")
    assert written()["last"] == ("0", 3)


@pytest.mark.parametrize(
    ("change", "flags", "code", "words"),
    [
        (lambda rows: pd.concat([rows, rows[:1]]), [], 2, "already has a row for this period, at h.csv, line 2"),
        (lambda rows: rows.assign(loan=rows.loan.mask(rows.index == 7)), [], 2, '"loan" is blank'),
        (lambda rows: rows.assign(month=rows.month.mask(rows.index == 7)), [], 2, '"month" is blank'),
        (lambda rows: rows.assign(month=rows.month.mask(rows.index == 7, 9999)), [], 2, "over the limit"),
        (lambda rows: rows.assign(month=45_000 + 30 * rows.month), [], 2, "spreadsheet's day number"),
        (lambda rows: rows.assign(opened="2024-01-01"), ["--opened", "opened"], 2, "only one of"),
        (lambda rows: rows.assign(dpd=rows.dpd.astype(str).mask(rows.index == 7, "late")), [], 2, "not a number"),
        (lambda rows: rows.assign(n=rows.index), ["--state", "n"], 2, "--bands 1,30,60,90"),
        (lambda rows: rows[:0], [], 2, "no rows"),
        (lambda rows: rows, sets("policy.max_pd=0.1"), 2, "does not apply to a history"),
        (lambda rows: rows, ["--indeterminate", "status = 'opn'"], 4, 'Did you mean "open"'),
    ],
)
def test_a_faulty_history(change, flags, code, words, cli):
    assert words in cli("outcomes", saved(change(history()), "h.csv"), *USUAL, *CLOSED, *flags, code=code).err


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda rows: rows[rows.month != 6], 4, 'lacks most of its loans in "6"'),
        (lambda rows: rows[(rows.month != 6) | (rows.index % 5 == 0)], 4, 'lacks most of its loans in "6"'),
        (lambda rows: rows.assign(dpd=rows.dpd.where(rows.month < 11)), 4, 'needs in "11", "12"'),
        (lambda rows: rows.assign(dpd=rows.dpd.where(rows.month < 11, rows.dpd // 30)), 4, "changed its unit"),
        (lambda rows: rows[(rows.month < 12) | (rows.index % 5 == 0)], 0, "in its last period"),
        (lambda rows: rows.assign(dpd=rows.dpd.where(rows.dpd > 0)), 0, "note [history-gaps]"),
    ],
)
def test_a_damaged_period(change, code, words, cli):
    flags = [*USUAL, *CLOSED, "--allow", "lost-loans"]
    assert "history-gaps" not in cli("outcomes", saved(history(loans=1000), "h.csv"), *flags).err
    assert words in cli("outcomes", saved(change(history(loans=1000)), "h.csv"), *flags, code=code).err


def test_roll_rates_between_derived_bands(cli):
    band = "data.derive={band: \"CASE WHEN dpd > 0 THEN 'late' ELSE 'current' END\"}"
    flags = [*USUAL, *CLOSED, "--state", "band", *sets(band), "--format", "json"]
    rolls = cli("outcomes", saved(history(), "h.csv"), *flags).json["rolls"]
    assert {roll["from"] for roll in rolls} == {"late", "current"}


def test_the_samples_history_gives_the_samples_outcomes(cli):
    cli("init", "--sample")
    flags = ["--id", "id", "--period", "month", "--opened", "opened", "--default", "dpd >= 90", "--window", 12]
    cli("outcomes", "data/sample/history.csv", *flags, *CLOSED, "-o", "out.csv")
    found = pd.read_csv("out.csv").dropna(subset="default")
    assert list(found.default) == list(pd.read_csv("data/sample/borrowers.csv").default[found.index])


def test_progress_moves_within_one_file(cli):
    pd.DataFrame(
        {"loan": np.arange(600_000) // 10, "month": np.arange(600_000) % 10, "dpd": 0, "note": "x" * 40}
    ).to_csv("h.csv")
    steps = []
    request = Request("loan", "month", None, None, {"--default": "dpd > 0"}, 3)
    read_history(["h.csv"], request, history_settings([]), lambda what, done, total: steps.append(done))
    assert steps == sorted(steps)
    assert len(set(steps)) > 2
