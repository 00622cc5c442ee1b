"""The modeller's own settings hold, under both methods that take them."""

import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer, load
from svmscore.model.file import model_text, read_model
from tests.support import loan_book, real, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
METHODS = pytest.mark.parametrize("method", ["shaped", "scorecard"])


def gapped_book(seed, rows=2500):
    """Blanks are safer than stated values, so a free fit would reward them."""
    random, book = np.random.default_rng(seed), loan_book(rows, seed)
    book["grade"] = np.array(list("abcd"))[(book.arrears + random.integers(0, 2, rows)).clip(0, 3)]
    book.loc[random.random(rows) < 0.04 + 0.1 * book.default, "income"] = -9
    book.loc[:4, "home"] = "boat"
    book.loc[(abs(book.age - 45) > 22) & (random.random(rows) < 0.2), "default"] = 1
    for name in random.choice(["age", "usage", "arrears", "income", "home", "grade"], 4, replace=False):
        book[name] = book[name].mask(random.random(rows) < random.choice([0.002, 0.15]) * (1 - 0.8 * book.default))
    return book.drop(columns="default"), book.default


def fitted(method, seed=0, **settings):
    rows, outcomes = gapped_book(seed)
    settings = {"special": [-9], "order": {"grade": list("abcd")}, "keep": list(rows), "folds": 2} | settings
    return SVMScorer(method=method, **settings).fit(rows, outcomes), rows, outcomes


@METHODS
@pytest.mark.parametrize("seed", range(6))
def test_under_worst_no_set_of_blanks_lowers_a_score(method, seed):
    direction = ["valley", "free", "peak"][seed % 3]
    scorer, rows, _ = fitted(method, seed, blanks="worst", directions={"age": direction})
    assert scorer.summary_["solver"]["certified"]
    anyone = rows.apply(lambda column: np.random.default_rng(len(column.name)).choice(column, 150))
    scores = scorer.decision_function(anyone)
    withheld = [
        anyone.assign(**dict.fromkeys(names, np.nan)) for count in (1, 2, 5) for names in combinations(rows, count)
    ]
    withheld.append(anyone.assign(home="never seen"))
    assert (scorer.decision_function(pd.concat(withheld)) >= np.tile(scores, len(withheld)) - 1e-12).all()


@METHODS
@pytest.mark.parametrize("seed", range(2))
def test_a_neutral_blank_is_the_non_defaulters_mean_and_never_a_reason(method, seed):
    scorer, rows, outcomes = fitted(method, seed, blanks="neutral", **{"interaction": 0} if method == "shaped" else {})
    scorer.set_params(allow=["feed-constant", "feed-blank", "out-of-range"])
    for name in rows:
        stated = rows[name][(outcomes == 0) & rows[name].notna()]
        varied = rows.loc[[9] * (len(stated) + 1)].assign(**{name: [np.nan, *stated]})
        scored = scorer.score_frame(varied, reasons=4)
        figures = scored.points if method == "scorecard" else scored.score
        assert figures.iloc[0] == pytest.approx(figures[1:].mean(), abs=0.5 if method == "scorecard" else 1e-8)
        assert name not in list(scored.iloc[0])


@METHODS
def test_loading_checks_the_proof_for_blanks(method, cli):
    fitted(method, blanks={"usage": "worst"})[0].save("model.json")
    model = read_model("model.json")
    shape = model.score.encoder.columns[1]
    model.score.encoder.columns[1] = shape.model_copy(update={"blank": shape.span[0]})
    Path("model.json").write_text(model_text(model))
    assert "not its worst value" in cli("bucket", code=2).err


@METHODS
@pytest.mark.parametrize("given", ["valley", {"valley": 40}])
def test_a_valley_falls_and_then_rises(method, given):
    scorer, rows, _ = fitted(method, directions={"age": given})
    turn, ages = scorer.summary_["directions"][0]["turn"], np.arange(10.0, 90)
    assert turn == 40 if given != "valley" else 35 < turn < 68
    scores = scorer.decision_function(rows.loc[[9] * len(ages)].assign(age=ages))
    falling, rising = np.diff(scores[ages < turn]), np.diff(scores[ages >= turn])
    assert falling.max() <= 0 > falling.min() and rising.min() >= 0 < rising.max()


@METHODS
def test_cuts_are_the_only_bends(method):
    scorer, rows, _ = fitted(method, cuts={"usage": [0.3, 0.31, 0.6]})
    usage = np.linspace(0.05, 0.9, 171).round(3)
    scores = scorer.decision_function(rows.loc[[9] * len(usage)].assign(usage=usage))
    changes = usage[1:][np.diff(scores) != 0] if method == "scorecard" else usage[1:-1][abs(np.diff(scores, 2)) > 1e-9]
    assert len(changes) > 0 and set(changes) <= {0.3, 0.31, 0.6}
    if method == "scorecard":
        lines = [line for line in scorer.summary_["scorecard"] if (line["column"], line["kind"]) == ("usage", "range")]
        assert [line["low"] for line in lines] == [None, 0.3, 0.31, 0.6]


@METHODS
def test_merged_levels_share_one_value(method):
    scorer, rows, _ = fitted(method, merge={"home": {"unsettled": ["Rent", "boat"]}, "grade": {"low": ["c", "d"]}})
    owner, rent, boat = scorer.decision_function(rows.loc[[9] * 3].assign(home=["own", "rent", "boat"]))
    assert owner < rent == boat
    assert len(set(scorer.decision_function(rows.loc[[9] * 2].assign(grade=["c", "d"])))) == 1


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_a_kept_column_stays_and_counts(method, train):
    book = loan_book().assign(noise=np.random.default_rng(0).random(3000))
    columns = train(book, f"method={method}", "features.max_columns=2", "features.keep=noise").json["columns"]
    assert len(columns) == 2 and "noise" in columns


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["cuts={age: [30, 200]}"], '"age" has a cut at 200'),
        (["cuts={age: [40, 30]}"], '"age" has cuts that do not rise'),
        (["cuts={age: [forty]}"], 'for "age"'),
        (["cuts={home: [1]}"], '"home" is a category'),
        (["cuts={agee: [30]}"], 'Did you mean "age"'),
        (["cuts={age: [30]}", "directions={age: {valley: 45}}"], '"age" turns at 45'),
        (["directions={home: valley}"], '"home" is a category'),
        (["merge={home: {a: [own, rant]}}"], '"home" has no level "rant"'),
        (["merge={home: {a: [own, rent], b: [rent]}}"], '"home" has the level "rent" twice'),
        (["merge={home: {own: [rent]}}"], '"home" has a level "own"'),
        (["merge={age: {a: [20, 21]}}"], '"age" is a number'),
        (["merge={home: {a: [own, rent]}}", "order={home: [own, family, rent]}"], "apart in features.order"),
        (["keep=[age, home]", "max_columns=1"], "more than features.max_columns"),
        (["blanks={age: best}"], 'for "age"'),
    ],
)
def test_a_setting_that_cannot_hold_names_its_column(settings, words, train):
    assert words in train(loan_book(300), "method=shaped", *(f"features.{setting}" for setting in settings), code=2).err


@pytest.mark.parametrize("setting", ["cuts={age: [30]}", "blanks=worst", "merge={home: {a: [own]}}", "max_bins=4"])
def test_ranks_refuse_by_name(setting, train):
    assert (
        f"features.{setting.split('=')[0]} does not apply"
        in train(loan_book(300), "features.numeric=rank", f"features.{setting}", code=2).err
    )


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_explain_measures_what_blanks_are_worth(method, train, cli):
    rows, outcomes = gapped_book(1)
    train(
        rows.assign(default=outcomes),
        f"method={method}",
        "policy={max_pd: 0.15, refer_pd: 0.2, required: [arrears]}",
        "allow=[blank-helps, feed-blank]",
    )
    found = cli("explain", "train.csv", "--blanks", "--format", "json").json["blanks"]
    scorer = load("model.json")
    declined = rows[scorer.score_frame(rows).decision == "decline"]
    for blank in found:
        decisions = scorer.score_frame(declined.assign(**{blank["column"]: np.nan})).decision
        assert blank["helped"] == pytest.approx((decisions == "approve").mean())
    assert max(blank["helped"] for blank in found) > 0.1


def test_following_the_note_on_hmeq_leaves_no_helpful_blank(cli):
    command = [
        "train",
        real("hmeq.csv"),
        "--target",
        "BAD",
        "--format",
        "json",
        *sets("method=shaped", "policy.max_pd=0.2"),
    ]
    notes = [warning for warning in cli(*command, code=4).json["warnings"] if warning["code"] == "blank-helps"]
    assert {"JOB", "DEROG"} <= {note["column"] for note in notes}
    (mend,) = [line for line in cli(*command, code=4).err.splitlines() if line.startswith("To mend it: ")]
    cli(*command, *shlex.split(mend.removeprefix("To mend it: ")))
    helped = {
        blank["column"]: blank["helped"]
        for blank in cli("explain", real("hmeq.csv"), "--blanks", "--format", "json").json["blanks"]
    }
    assert helped["JOB"] == helped["DEROG"] == 0


def test_explain_shows_each_code_and_level(train, cli):
    book = loan_book().assign(home=np.resize(["other", *"abcdefghijklm"], 3000))
    book.loc[:99, "age"], book.loc[100:249, "age"], book.loc[:2, "home"] = -7, -8, "boat"
    train(book, "method=shaped", "data.special=[-7, -8]", "split.test_size=0")
    bins = {shape["column"]: shape["bins"] for shape in cli("explain", "--format", "json").json["shapes"]}
    assert {age_bin["bin"]: age_bin["rows"] for age_bin in bins["age"] if "code" in age_bin["bin"]} == {
        "code -7": 100,
        "code -8": 150,
    }
    assert len({home_bin["bin"] for home_bin in bins["home"]}) == 15


def test_screen_points_out_undeclared_codes(cli):
    book = loan_book()
    book.loc[:99, "age"], book.loc[50:99, "age"], book.loc[:29, "arrears"] = -8, -9, 98
    book.assign(change=book.income - 40_000, step=book.index % 6 - 2).to_csv("loans.csv", index=False)
    command = ["screen", "loans.csv", "--target", "default", "--format", "json"]
    found = [note for note in cli(*command).json["notes"] if note["code"] == "possible-special"]
    assert [note["column"] for note in found] == ["age", "arrears"] and "98" in found[1]["message"]
    assert "possible-special" not in cli(*command, "--set", "data.special={age: [], arrears: []}").notes
