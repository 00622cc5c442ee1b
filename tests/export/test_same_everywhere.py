"""The command line, the estimator, each SQL engine, the Python file and PMML give the same row."""

import json

import numpy as np
import pandas as pd
import pytest

from svmscore.features.summary import NumberColumn
from svmscore.model.file import read_model
from tests.support import KNOWN_AT_APPLICATION, LENDING_CLUB, RECOVERIES, SAMPLE, TARGETS, real, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")

FAMILIES = [
    ["method=shaped"],
    [],
    ["features.ramps=4", "features.categories=onehot", "probability.long_run_rate=0.04"],
    ["method=shaped", "model.interaction=0", "probability.floor=0.01"],
    ["model.kernel=poly", "features.numeric=standard"],
    ["model.kernel=linear", "features.numeric=none", "data.drop=[income, loan_amount]"],
    ["method=scorecard", "features.keep=[debt_ratio, housing]", "features.blanks={income: neutral, purpose: worst}"],
    [
        "method=shaped",
        "features.blanks={housing: neutral, purpose: worst, years_employed: worst, income: neutral}",
        "features.directions={credit_lines: valley}",
        "features.cuts={debt_ratio: [0.2, 0.4]}",
        "features.merge={housing: {settled: [own, mortgage]}}",
    ],
]


def drawn_book(random):
    book = pd.read_csv(SAMPLE).sample(2500, random_state=random).reset_index(drop=True)
    book["verified"] = random.random(len(book)) < 0.6 - 0.3 * book.default
    book["branch"] = random.integers(1, 5, len(book)) + book.default * (random.random(len(book)) < 0.3)
    book.loc[random.random(len(book)) < 0.05 + 0.1 * book.default, "credit_lines"] = -9
    return book


def drawn_lending(random, book, seed):
    codes = {name: {"code": f"R{random.integers(6)}"} for name in book}
    codes["years_employed"]["blank"] = codes["credit_lines"]["blank"] = {"code": "B", "text": "Nothing is reported"}
    if seed > 2:
        codes["credit_lines"] |= {"low": {"code": "L"}, "high": {"code": "R1"}, "special": {"-9": {"code": "S"}}}
        codes["housing"]["levels"] = {"rent": {"code": "T", "text": "Renting"}}
    rules = ["groups.scale={A: 0.02, B: 0.05, C: 0.15, D: 1}", "groups.rule=pd"], ["groups.rule=monotone"], []
    return [
        *rules[seed % 3],
        f"policy={{max_pd: {random.uniform(0.04, 0.1):.3f}, refer_pd: 0.2, required: [debt_ratio, housing]}}",
        f"points={{base: {random.integers(300, 700)}, odds: 20, pdo: 40}}",
        *[f"reasons={json.dumps(codes)}"] * (seed % 3 < 2),
    ]


def awkward_rows(random, book, model):
    """Blanks, unseen levels, knots and values out of range, in random cells; and rows on each side of each cut."""
    rows = book.iloc[:300].drop(columns=model.inputs.columns.target.name).copy()
    for feature in model.score.encoder.columns:
        if isinstance(feature, NumberColumn):
            span = feature.high - feature.low
            odd = [*feature.bends, *feature.special, feature.low - span, feature.high + span, 0.0, *[np.nan] * 4]
            rows[feature.column] = rows[feature.column].astype(float)
        elif rows[feature.column].dtype.kind in "bi":
            continue
        else:
            odd = ["never seen", None, " NA ", *(f" {level.upper()}\t" for level in feature.levels)]
        changed = np.flatnonzero(random.random(len(rows)) < 0.25)
        rows.loc[changed, feature.column] = [odd[pick] for pick in random.integers(len(odd), size=len(changed))]
    return rows


def beside_cuts(rows, column):
    """By bisection: pairs of rows a hair either side of a change of group or decision."""
    from svmscore import load

    def classes(values):
        scored = scorer.score_frame(rows.assign(**{column: values}))
        return (scored.group.astype(str) + scored.decision).to_numpy()

    scorer, low, high = load("model.json"), np.full(len(rows), 0.05), np.full(len(rows), 0.95)
    scorer.set_params(allow=["feed-constant", "out-of-range"])
    start = classes(low)
    for _ in range(22):
        same = classes(middle := (low + high) / 2) == start
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return [rows.assign(**{column: bound}) for bound in (low, high)]


@pytest.mark.parametrize("seed", range(len(FAMILIES)))
def test_drawn_models_and_awkward_rows(seed, target, once, agrees, trained):
    random = np.random.default_rng(seed)
    book = drawn_book(random)
    book.to_csv("book.csv", index=False)
    settings = [*FAMILIES[seed], *drawn_lending(random, book, seed), "data.special=[-9]", "data.categorical=[branch]"]
    once(seed, "book.csv", "--target", "default", *sets(*settings))
    if (seed, "rows") not in trained:
        rows = awkward_rows(random, book, read_model("model.json"))
        trained[seed, "rows"] = pd.concat([rows, *beside_cuts(rows[:30], "utilisation")], ignore_index=True)
    expected = agrees(target, trained[seed, "rows"], reasons=4 - seed % 3)
    assert expected.decision.nunique() == 3 and expected.group.nunique() > 3
    assert all(expected["flags"].str.contains(flag).any() for flag in ("blank:", "unseen:", "range:"))


def test_regression(target, once, agrees):
    once("regression", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    agrees(target, pd.read_csv(RECOVERIES, nrows=300), reasons=2)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("hmeq", "classic"),
        ("hmeq", "shaped"),
        ("heloc", "scorecard"),
        ("lendingclub", "shaped"),
        ("lendingclub", "scorecard"),
    ],
)
def test_real_data(name, method, target, once, agrees, trained):
    if name == "lendingclub":
        path, options = real("lendingclub.csv.gz"), [*LENDING_CLUB, *sets(f"data.columns=[{KNOWN_AT_APPLICATION}]")]
    else:
        path, options = real(f"{name}.csv"), ["--target", TARGETS[name], *sets("data.special=[-7,-8,-9]")]
    once((name, method), path, *options, "--method", method, *sets("policy.max_pd=0.15", "model.delta=balanced"))
    if (name, method, "rows") not in trained:
        rows = pd.read_csv(path, usecols=read_model("model.json").score.encoder.names, nrows=6000).dropna(how="all")
        trained[name, method, "rows"] = rows[:: len(rows) // 500].reset_index(drop=True)
    agrees(target, trained[name, method, "rows"], reasons=3)


@pytest.mark.parametrize("method", ["shaped", "scorecard"])
def test_on_hmeq_no_set_of_blanks_helps_under_worst(method, target, once, agrees):
    once(("worst", method), real("hmeq.csv"), "--target", "BAD", "--method", method, *sets("features.blanks=worst"))
    stated = pd.read_csv(real("hmeq.csv")).drop(columns="BAD")[::30].reset_index(drop=True)
    withheld = np.random.default_rng(0).random(stated.shape) < 0.25
    both = pd.concat([stated, stated.mask(withheld)], ignore_index=True)
    both = both[np.tile(both[len(stated) :].notna().any(axis=1), 2)].reset_index(drop=True)
    before, after = np.split(agrees(target, both).score.to_numpy(), 2)
    assert (after >= before - 1e-12).all() and (after > before).any()


def test_users_text_stays_text(target, frame, train, agrees):
    names = {"rent": "o'neil; -- 🏠", "own": "Égalité Ж\n]]> R&D", "mortgage": 'back\\slash"""{x}%s', "other": "NA"}
    frame = frame.assign(housing=frame.housing.map(names), utilisation=frame.utilisation + "%")
    frame.loc[:99, "credit_lines"], frame.loc[100:199, "credit_lines"] = "-9", "-99.0"
    columns = {"housing": 'a"`; DROP TABLE x; --', "income": "score", "purpose": "c1", "loan_amount": "<a>]]> &b"}
    frame = frame.rename(columns=columns | {"late_payments": "__import__('os').abort()"})
    wording = {name: {"code": "'\"]]>", "text": "it's\n\\ <b> é"} for name in frame}
    train(frame, "data.special=[-9]", "data.missing=[-99]", f"reasons={json.dumps(wording)}")
    frame.iloc[::2, 9] = " " + frame.iloc[::2, 9].str.upper() + "\t"
    frame.loc[:4, "c1"], frame.loc[5:9, "debt_ratio"] = "boat", ["NA", "", "1e9", "-3", " 0.5 "]
    agrees(target, frame[:300], reasons=2)


def test_recoded_words(target, frame, train, agrees):
    frame.loc[::7, "years_employed"], frame.loc[1::7, "years_employed"] = "New", "Über 30"
    train(frame, "data.recode={years_employed: {new: 0, über 30: 31}}", "probability.folds=0")
    agrees(target, frame[:100])


def test_a_category_of_many_levels(target, frame, train, agrees):
    frame["region"] = [f"région {row % 40}" for row in range(len(frame))]
    train(frame[["region", "utilisation", "default"]], "probability.folds=0", "split.test_size=0")
    agrees(target, frame[:100], reasons=1)
