"""Each borrower gets the wording that is true of them."""

import json

import numpy as np
import pytest

from tests.support import loan_book, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
PLAIN = {name: {"code": name.upper()} for name in ("age", "usage", "arrears", "income", "home")}
WORDED = PLAIN | {
    "age": {"low": {"code": "YOUNG"}, "high": {"code": "OLD"}},
    "home": {"code": "HOME", "blank": {"code": "UNSTATED"}, "levels": {"Rent": {"code": "RENT"}}},
    "income": {"code": "INCOME", "blank": {"code": "UNSTATED"}, "special": {"-9": {"code": "REFUSED"}}},
}


@pytest.fixture
def book():
    random, book = np.random.default_rng(2), loan_book(4000)
    book.loc[(abs(book.age - 45) > 20) & (random.random(4000) < 0.25), "default"] = 1
    book.loc[random.random(4000) < 0.02 + 0.15 * book.default, "income"] = -9
    book.loc[random.random(4000) < 0.02 + 0.15 * book.default, "income"] = np.nan
    # Blanks this safe put the reference borrower below even a clean record.
    book.loc[(random.random(4000) < 0.6) & (book.default == 0), "arrears"] = np.nan
    return book


def lend(train, book, method, reasons, code=0):
    return train(
        book,
        f"method={method}",
        "data.special=[-9]",
        "policy.max_pd=0.15",
        f"reasons={json.dumps(reasons)}",
        "allow=[possible-leak, blank-helps]",
        code=code,
    )


@pytest.mark.parametrize("method", ["shaped", "scorecard"])
def test_who_gets_each_code(method, book, train, score, cli):
    trained = lend(train, book, method, WORDED)
    scored = score(book, "--reasons", 4, using="model.json")
    codes = scored.filter(like="reason_code")

    def given(code, rows=True):
        return book[(codes == code).any(axis=1) & rows]

    assert given("YOUNG").age.max() < 50 < given("OLD").age.min()
    assert set(given("RENT").home) == {"rent"} and "rent" not in set(given("HOME").home)
    assert (
        set(given("REFUSED").income) == {-9}
        and given("UNSTATED").income.isna().all()
        and given("INCOME").income.min() > 0
    )
    assert given("ARREARS").arrears.min() == 1

    found = cli("bucket", "new.csv", "--reasons", 4, "-o", "again.csv", "--format", "json").json
    counts = {"refer": 0} | scored.decision.value_counts().to_dict()
    assert found["decisions"] == trained.json["decisions"] == counts
    declined = scored.decision == "decline"
    for reason in found["reasons"]:
        assert reason["any"] == len(given(reason["code"], declined))
        assert reason["first"] == (codes.reason_code_1[declined] == reason["code"]).sum()
    young = next(reason for reason in found["reasons"] if reason["code"] == "YOUNG")
    assert young["values"] == {"age": f"19 to {given('YOUNG', declined).age.max()}"}
    assert cli("recalibrate", "new.csv", "-o", "new.json", "--format", "json").json["decisions"]["refer"] == 0


def test_a_wording_that_can_be_false_stops_until_it_is_mended(book, train, cli):
    def doubted(notices):
        return {notice["column"] for notice in notices if notice["code"] == "reason-wording"}

    stopped = lend(train, book, "shaped", PLAIN, code=4).json
    assert doubted(stopped["warnings"]) == {"age"} and doubted(stopped["notes"]) == {"home"}
    mended = lend(train, book, "shaped", WORDED).json
    assert not doubted(mended["warnings"] + mended["notes"])
    again = cli("recalibrate", "-o", "new.json", "--format", "json", *sets(f"reasons={json.dumps(PLAIN)}"), code=4)
    assert doubted(again.json["warnings"]) == {"age"}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"age": {"low": {"code": "A"}}}, '"age" has no code'),
        ({"home": {"code": "A", "low": {"code": "B"}}}, '"home" is a category'),
        ({"home": {"code": "A", "levels": {"rant": {"code": "B"}}}}, 'Did you mean "rent"'),
        ({"age": {"code": "A", "special": {"-7": {"code": "B"}}}}, 'no special code "-7"'),
        ({"age": {"code": "A", "special": {"code": "B"}}}, "{special: {VALUE: {code:"),
    ],
)
def test_wording_that_fits_no_one_is_refused(entry, words, train):
    assert words in train(loan_book(400), "method=shaped", f"reasons={json.dumps(PLAIN | entry)}", code=2).err


def test_a_wording_that_most_borrowers_would_get_is_noted(frame, train):
    def notes_at(cut):
        settings = "data.columns=[income]", "reasons={income: {code: R1, text: Income is low}}"
        return train(
            frame,
            "method=scorecard",
            *settings,
            f"features.cuts={{income: [{cut}]}}",
            "features.directions={income: down}",
        ).notes

    assert "most borrowers" in notes_at(100_000)["reason-side"]["message"]
    assert "reason-side" not in notes_at(30_000)
