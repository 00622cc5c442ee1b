"""One book as different systems report it. Each history gives the true default rate, or stops with the cause."""

import decimal

import numpy as np
import pandas as pd
import pytest

from tests.outcomes.histories.generated import MONTHLY, lenders_history, month_names, written
from tests.support import saved, sets

FLAGS = [*MONTHLY, "--opened", "opened", "--window", 12, "-o", "out.csv", "--format", "json"]
COLUMNS = ["id", "month", "opened", "dpd", "status"]


@pytest.fixture(scope="module")
def book():
    return lenders_history()


@pytest.fixture(scope="module")
def true_rate(book):
    mature = book[(book.t0 + 12 <= book.t.max()) & (book.age <= 12)]
    return (mature.groupby("id").dpd.max() >= 90).mean()


def is_in_half(book):
    return book.id.astype(int) % 2 == 0


def with_defaults_kept(book):
    """Loans stay on the book once they are in default."""
    defaults = book[book.dpd == 90]
    later = [defaults.assign(t=defaults.t + gap, age=defaults.age + gap) for gap in range(1, 30)]
    rows = pd.concat([book, *later])
    rows = rows[rows.t <= book.t.max()]
    return rows.assign(month=month_names(rows.t))


def blank_once_charged_off(book):
    rows = with_defaults_kept(book)
    return rows.assign(dpd=rows.dpd.astype("Int64").mask(is_in_half(rows) & (rows.dpd >= 90)))


def away_in_collections(book):
    """They are absent from 60 days on, and come back cured after the window."""
    rows = with_defaults_kept(book)
    is_away = is_in_half(rows) & (rows.dpd >= 60)
    return rows.assign(dpd=rows.dpd.mask(is_away, 0))[~(is_away & (rows.age <= 14))]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda book: book[~(is_in_half(book) & (book.dpd >= 90))], "last seen in arrears"),
        (blank_once_charged_off, "last seen in arrears"),
        (away_in_collections, "last seen in arrears"),
        (lambda book: book.assign(dpd=book.dpd.where(book.dpd > 0)), "COALESCE"),
        (lambda book: book.assign(dpd=book.dpd.where(book.t < 20, book.dpd // 30)), "changed its unit"),
        (lambda book: book.assign(id=book.id.where(book.t != 29, book.id.str.lstrip("0"))), "only by leading zeros"),
    ],
    ids=["sold", "blank", "away", "blank for none", "unit", "zeros"],
)
def test_a_history_that_hides_defaults_stops(change, words, book, cli, tmp_path):
    assert words in cli("outcomes", saved(change(book)[COLUMNS], "h.csv"), *FLAGS, code=4).err
    assert not (tmp_path / "out.csv").exists()


def fortnightly(book):
    """The first row of each month is always clean."""
    early = book.assign(month=book.month + "-01", dpd=0, status="open")
    return pd.concat([book.assign(month=book.month + "-15"), early])


def packed(book, spelling):
    return book.assign(**{name: pd.to_datetime(book[name]).dt.strftime(spelling) for name in ("month", "opened")})


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (lambda book: book, []),
        (lambda book: book[(book.age >= 1 + is_in_half(book)) | (book.status == "repaid") | (book.t == 29)], []),
        (fortnightly, []),
        (lambda book: packed(book, "%YM%m"), []),
        (lambda book: packed(book, "%m%Y"), sets("data.date_format='%m%Y'")),
        (lambda book: packed(book, "%y%m"), sets("data.date_format='%y%m'")),
        (lambda book: book.assign(dpd=book.dpd.where(book.dpd > 0)), ["--default", "COALESCE(dpd, 0) >= 90"]),
    ],
    ids=["sound", "late first statement", "fortnightly", "2021M01", "mmyyyy", "yymm", "blank for none"],
)
def test_an_ordinary_history_gives_the_true_rate(change, flags, book, true_rate, cli):
    usual = [word for word in FLAGS if "--default" not in flags or word not in ("--default", "dpd >= 90")]
    found = cli("outcomes", saved(change(book)[COLUMNS], "h.csv"), *usual, *flags).json
    assert found["rate"] == pytest.approx(true_rate)
    assert found["left_out"]["older"] == found["left_out"]["lost"] == 0


@pytest.mark.parametrize(
    "stored",
    [
        lambda book: {"dpd": pd.to_timedelta(book.dpd, unit="D")},
        lambda book: {name: pd.PeriodIndex(book[name], freq="M") for name in ("month", "opened")},
        lambda book: {"id": [decimal.Decimal(f"{int(loan)}.00") for loan in book.id]},
    ],
    ids=["duration", "period", "decimal"],
)
def test_no_stored_type_is_read_as_its_ticks(stored, book, cli):
    book = book.assign(id=book.id.astype(int))[COLUMNS]
    cli("outcomes", saved(book, "h.csv"), *FLAGS)
    expected = pd.read_csv("out.csv", dtype=str)
    book.assign(**stored(book)).to_parquet("h.parquet")
    cli("outcomes", "h.parquet", *FLAGS)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", dtype=str), expected)


def test_a_code_for_not_reported_is_no_default(book, true_rate, cli):
    is_coded = np.random.default_rng(0).random(len(book)) < 0.005
    result = cli("outcomes", saved(book.assign(dpd=book.dpd.mask(is_coded, 999))[COLUMNS], "h.csv"), *FLAGS)
    assert result.json["rate"] == pytest.approx(true_rate, abs=0.002)
    assert "999" in result.notes["possible-special"]["message"]


def test_loans_that_were_unreported_for_months_are_lost(book, cli):
    rows = with_defaults_kept(book)
    is_transferred = rows.id.astype(int) % 40 == 0
    cli("outcomes", saved(rows[~(is_transferred & rows.age.between(6, 13))][COLUMNS], "h.csv"), *FLAGS)
    at_five = rows[is_transferred & (rows.age == 5) & (rows.t0 + 12 <= 29)]
    expected = at_five.id[(at_five.dpd < 90) & (at_five.status == "open")]
    assert {loan for loan, (verdict, _) in written().items() if verdict == "lost"} == set(expected)


@pytest.mark.parametrize("as_quarters", [False, True])
def test_a_history_that_is_kept_by_the_quarter(as_quarters, book, cli):
    rows = with_defaults_kept(book).sort_values("t")
    rows = rows.assign(t=rows.t // 3 * 3 + 2).drop_duplicates(["id", "t"], keep="last")
    rows["month"] = month_names(rows.t)
    if as_quarters:
        rows["t0"] = rows.t0 // 3 * 3 + 2
        rows = rows.assign(**{name: pd.PeriodIndex(rows[name], freq="M").asfreq("Q") for name in ("month", "opened")})
    found = cli("outcomes", saved(rows[COLUMNS], "h.csv"), *FLAGS).json
    inside = rows[(rows.t0 + 12 <= 29) & (rows.t - rows.t0 <= 12)]
    assert found["rate"] == pytest.approx((inside.groupby("id").dpd.max() >= 90).mean())
    assert found["left_out"]["older"] == found["left_out"]["lost"] == 0


def test_day_numbers_are_named_as_such(book, cli):
    days = {name: (pd.to_datetime(book[name]) - pd.Timestamp("1960")).dt.days for name in ("month", "opened")}
    assert "day number" in cli("outcomes", saved(book.assign(**days)[COLUMNS], "h.csv"), *FLAGS, code=2).err


def test_curves_end_where_the_rows_do(book, cli):
    found = cli("outcomes", saved(book[book.age <= 12][COLUMNS], "h.csv"), *FLAGS).json
    assert found["maturity"][-1]["age"] == 12
    assert found["caught"] is None


def test_written_off_loans_do_not_cure_in_the_roll_rates(book, cli):
    flags = [*FLAGS, "--state", "dpd", "--bands", "1,90"]
    rolls = cli("outcomes", saved(book[COLUMNS], "h.csv"), *flags).json["rolls"]
    earlier = book[book.t < 29]
    assert {move["to"]: move["rows"] for move in rolls if "90 and" in move["from"]} == {"gone": sum(earlier.dpd == 90)}
    assert sum(move["rows"] for move in rolls if move["to"] == "closed") == sum(earlier.status == "repaid")
    assert len({move["from"] for move in rolls}) == 3
