"""`outcomes`, against a reference that goes through one loan at a time."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from svmscore.commands.outcomes.history import Definition, history_settings, read_history
from tests.support import real, saved, sets

USUAL = ["--id", "loan", "--period", "month", "--default", "dpd >= 90", "--window", 3, "--output", "out.csv"]
CLOSED = ["--closed", "status = 'repaid'"]


def reference(rows, window):
    """Each row is (loan, period, opened or None, default, closed, indeterminate, state)."""
    by_loan = defaultdict(list)
    for loan, *rest in rows:
        by_loan[loan].append(rest)
    first, last = min(row[1] for row in rows), max(row[1] for row in rows)
    verdicts, vintages, rolls = {}, Counter(), Counter()
    for loan, own in by_loan.items():
        own.sort(key=lambda row: row[0])
        start, given = own[0][:2]
        opened = start if given is None else given
        default_ages = [row[0] - opened for row in own if row[2] and row[0] >= opened]
        if (start == first) if given is None else (start - opened > 1):
            verdict = "older"
        elif last - opened < window:
            verdict = "young"
        elif default_ages and default_ages[0] <= window:
            verdict = f"1 at {default_ages[0]}"
        elif own[-1][0] - opened < window and not own[-1][3]:
            verdict = "lost"
        elif any(row[4] and 0 <= row[0] - opened <= window for row in own):
            verdict = "indeterminate"
        else:
            verdict = "0"
        verdicts[str(loan)] = verdict
        if verdict != "older":
            vintages[opened, "loans"] += 1
            vintages.update(
                (opened, age) for age in range(min(default_ages, default=last - opened + 1), last - opened + 1)
            )
        rolls.update((a[5], b[5]) for a, b in zip(own, own[1:], strict=False) if b[0] == a[0] + 1)
    curves = [
        {"opened": opened, "age": age, "loans": vintages[opened, "loans"], "defaults": vintages[opened, age]}
        for opened in sorted(opened for opened, key in vintages if key == "loans")
        for age in range(last - opened + 1)
    ]
    return verdicts, curves, dict(rolls)


def written():
    table = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    verdicts = table.why + table.default + np.where(table.default_age == "", "", " at " + table.default_age)
    return dict(zip(table.iloc[:, 0], verdicts, strict=True))


def assert_matches(document, rows, window):
    verdicts, curves, rolls = reference(rows, window)
    assert written() == verdicts
    assert document["vintages"] == curves
    assert {(each["from"], each["to"]): each["rows"] for each in document["rolls"]} == rolls
    counts = Counter(each.partition(" ")[0] for each in verdicts.values())
    assert document["left_out"] == {why: counts[why] for why in ("older", "young", "lost", "indeterminate")}
    assert (document["loans"], document["defaults"]) == (len(verdicts), counts["1"])
    assert document["rate"] == pytest.approx(counts["1"] / (counts["0"] + counts["1"]))


def history(seed=0, loans=300):
    random = np.random.default_rng(seed)
    rows = []
    for loan in range(loans):
        opened = int(random.integers(-3, 12))
        months = [
            each
            for each in range(max(opened, 1), min(opened + int(random.integers(2, 14)), 12) + 1)
            if random.random() < 0.95
        ]
        for month in months:
            status = "repaid" if month == months[-1] and random.random() < 0.9 else "open"
            rows.append((f"L{loan}", month, opened, int(random.choice([0, 60, 90], p=[0.9, 0.05, 0.05])), status))
    return pd.DataFrame(rows, columns=["loan", "month", "opened", "dpd", "status"]).sample(frac=1, random_state=seed)


def as_dates(months, spelling):
    return (pd.PeriodIndex(["2023-06"] * len(months), freq="M") + months.to_numpy()).strftime(spelling)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_opened", [True, False])
def test_every_line_of_the_definition(seed, has_opened, cli):
    table = history(seed)
    flags = [*CLOSED, "--indeterminate", "dpd = 60", "--state", "dpd", *["--opened", "opened"] * has_opened]
    found = cli("outcomes", saved(table, "h.csv"), *USUAL, *flags, "--allow", "lost-loans", "--format", "json").json
    rows = [
        (loan, month, opened if has_opened else None, dpd >= 90, status == "repaid", dpd == 60, str(dpd))
        for loan, month, opened, dpd, status in table.itertuples(index=False)
    ]
    assert all(found["left_out"].values())
    assert_matches(found, rows, 3)


def test_card_months(cli):
    table = pd.read_csv(real("more/card_months.csv.gz"), dtype={"STATUS": str})
    table = table[table.ID % 5 == 0]
    flags = ["--id", "ID", "--period", "MONTHS_BALANCE", "--default", "STATUS IN (2, 3, 4, 5)", "--window", 12]
    flags += ["--closed", "STATUS IN ('C', 'X')", "--indeterminate", "STATUS = 1", "--state", "STATUS", "-o", "out.csv"]
    found = cli("outcomes", saved(table, "h.csv"), *flags, "--allow", "lost-loans", "--format", "json").json
    rows = [
        (card, month, None, s in "2345", s in "CX", s == "1", s) for card, month, s in table.itertuples(index=False)
    ]
    assert_matches(found, rows, 12)


def test_dcr_panel(cli):
    path = real("more/dcr_panel.csv.gz")
    flags = ["--id", "id", "--period", "time", "--opened", "orig_time", "--default", "default_time = 1", "--window", 8]
    flags += ["--closed", "payoff_time = 1", "--state", "status_time", "-o", "out.csv"]
    found = cli("outcomes", path, *flags, "--format", "json").json
    table = pd.read_csv(path)[["id", "time", "orig_time", "default_time", "payoff_time", "status_time"]]
    assert_matches(found, [(*row[:5], False, str(row[5])) for row in table.itertuples(index=False)], 8)


@pytest.mark.parametrize("spelling", ["%Y-%m", "%Y%m", "%Y%m28", "28/%m/%Y", "%b-%Y"])
def test_dates_and_several_files_give_what_numbers_do(spelling, cli):
    table = history()
    flags = [*USUAL, *CLOSED, "--opened", "opened"]
    cli("outcomes", saved(table, "h.csv"), *flags)
    expected = written()
    table["opened"] = as_dates(table.opened, "%Y-%m-15")
    early = table[table.month < 5]
    late = table[table.month >= 5].rename(columns=str.upper)
    early.assign(month=as_dates(early.month, spelling)).to_csv("early.csv", index=False, sep=";")
    late.assign(MONTH=as_dates(late.MONTH, "%Y-%m-01")).to_parquet("late.parquet")
    cli("outcomes", "late.parquet", "early.csv", *flags)
    assert written() == expected
    assert pd.read_csv("out.csv").opened.min() == "2023-03"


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
    assert [each["rate"] for each in found["maturity"]] == [0, *[0.25] * 4, *[0.5] * 3]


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
    assert written()["last"] == "0"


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
        (lambda rows: rows.assign(n=rows.index), ["--state", "n"], 2, "Derive bands"),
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
        (lambda rows: rows.assign(dpd=rows.dpd.where(rows.month < 11, rows.dpd // 30)), 0, "changed its unit"),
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
    assert {each["from"] for each in rolls} == {"late", "current"}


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
    definition = Definition("loan", "month", None, None, {"--default": "dpd > 0"}, 3)
    read_history(["h.csv"], definition, history_settings([]), lambda what, done, total: steps.append(done))
    assert steps == sorted(steps)
    assert len(set(steps)) > 2
