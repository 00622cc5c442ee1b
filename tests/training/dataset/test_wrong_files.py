"""Training files that are well formed, and would give a wrong model."""

import json
import shlex
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.reading.columns.protected import is_protected
from tests.support import LENDING_CLUB, loan_book, real, saved, sets

POLICY = "policy.max_pd=0.15"


@pytest.fixture
def loans():
    return loan_book(4000)


@pytest.fixture
def random():
    return np.random.default_rng(5)


def stops(result):
    return {(warning["code"], warning["column"]) for warning in result.json["warnings"] if warning["stops"]}


def mend(result):
    (line,) = (printed for printed in result.err.splitlines() if printed.startswith("To mend it: "))
    return shlex.split(line.removeprefix("To mend it: "))


def with_noise(loans, random, columns=25):
    return loans.assign(**{f"n{place}": random.normal(size=len(loans)).round(2) for place in range(columns)})


@pytest.mark.parametrize("command", ["train", "tune"])
def test_leaks_stop_with_one_mend(command, loans, random, cli):
    loans["overdue"] = loans.default * 120 + random.integers(0, 20, len(loans))
    loans["collected"] = loans.default * random.integers(0, 3, len(loans)) * 100
    flags = [saved(loans, "loans.csv"), "--target", "default", "--model", "m.json", "--method", "scorecard"]
    result = cli(command, *flags, code=4)
    assert not Path("m.json").exists()
    assert "leak" in result.out.split("\n\n")[-1]
    assert mend(result) == ["--set", 'data.drop=["overdue", "collected"]']
    cli("train", *flags, *mend(result))


def test_a_value_that_never_defaults(loans, random, train):
    granted = (loans.default == 1) | (random.random(len(loans)) < 0.75)
    loans["spend"] = np.where(granted, random.integers(10, 900, len(loans)), np.nan)
    assert stops(train(loans, code=4)) == {("possible-leak", "spend")}


def test_a_top_grade_is_no_leak(random, train):
    grade = random.integers(0, 6, 12000)
    default = random.random(12000) < np.array([0, 0.004, 0.015, 0.05, 0.1, 0.2])[grade]
    noise = {name: random.normal(size=12000).round(2) for name in "xyz"}
    assert not stops(train(pd.DataFrame({"grade": np.array(list("abcdef"))[grade], "default": default * 1, **noise})))


@pytest.mark.parametrize("rows", [80, 400, 4000])
def test_correlated_ratios_are_no_leak(rows, random, train):
    strength = random.normal(size=rows)
    ratios = {f"r{place}": (strength + random.normal(0, 0.4 if place < 5 else 4, rows)).round(3) for place in range(9)}
    default = (random.logistic(size=rows) < -3.5 - 2.4 * strength) * 1
    assert not stops(train(pd.DataFrame(ratios | {"default": default})))


def test_following_the_messages_clears_lending_club_of_leaks(cli):
    flags = [real("lendingclub.csv.gz"), *LENDING_CLUB, "--method", "scorecard"]
    first = cli("train", *flags, code=4)
    assert len(first.err.splitlines()) < 10
    found = cli("train", *flags, *mend(first), "--format", "json").json
    assert 0.67 < found["test"]["auc"] < 0.74
    assert not [
        name for name in found["columns"] if any(word in name for word in ("pymnt", "rec_", "recover", "settle"))
    ]


def test_a_protected_attribute_is_left_out_unless_allowed(loans, random, train):
    loans["s"] = random.choice(["Male", "Female"], len(loans))
    assert train(loans).json["left_out"]["columns"] == {"s": "protected attribute"}
    assert "s" in train(loans, "allow=protected-attribute:s").json["columns"]
    assert "s" in train(loans, flags=["--allow", "protected-attribute"]).json["columns"]
    for setting in ("data.derive={f: \"s = 'male'\"}", "policy.rules=[{when: \"s = 'male'\", then: refer, code: K}]"):
        assert stops(train(loans, setting, code=4)) == {("protected-attribute", "s")}


@pytest.mark.parametrize(
    "name",
    "family_status estado_civil Género Geschlecht пол 性别 jenis_kelamin national_origin public_assistance NAT".split(),
)
def test_protected_names(name):
    assert is_protected(name)


@pytest.mark.parametrize(
    "name", "foreign_currency_loan age blacklist status policy essex_branch nat_bank_trades".split()
)
def test_names_that_are_not_protected(name):
    assert not is_protected(name, ["a", "f", "single"])


def test_age_stays_with_a_note_if_the_elderly_score_worse(loans, train):
    assert "protected-attribute" not in train(loans, "method=shaped").notes
    found = train(loans.assign(age=94 - loans.age), "method=shaped")
    assert "age" in found.json["columns"]
    assert found.notes["protected-attribute"]["column"] == "age"


@pytest.mark.parametrize("key", [None, "obligor", "zq", "Company"])
def test_a_borrowers_rows_stay_together(key, random, train):
    book = with_noise(loan_book(600), random)
    if key is None:
        rows = pd.concat([book] * 3)
    else:
        book[key] = random.permutation(600) * 3 + 1000 if key == "Company" else [f"x{row}" for row in range(600)]
        rows = pd.concat([book.assign(month=month) for month in range(3)])
    found = train(rows.sample(frac=1, random_state=0), "features.numeric=rank").json
    assert found["test"]["ids"] * 3 == found["test"]["rows"]
    assert found["test"]["auc"] < 0.8
    assert key not in found["columns"]


def test_rows_that_are_alike_by_chance_are_not_tied_together(loans, train):
    assert train(loans[["arrears", "home", "age", "default"]]).json["test"]["ids"] is None


def test_a_long_loan_number_is_an_id(loans, random, train):
    loans["nummer"] = [f"0{number}" for number in random.choice(10**10, len(loans), replace=False) + 10**10]
    assert "nummer" not in train(loans).json["columns"]


def test_repeated_settings(loans, train, cli):
    Path("own.yaml").write_text("data: {drop: [income]}")
    found = train(loans, "data.drop=age", "data.drop=[home]", flags=["--config", "own.yaml"]).json
    assert found["columns"] == ["usage", "arrears", "income"]
    assert "twice" in train(loans, "split.seed=1", "split.seed=2", code=2).err
    assert "--where" in train(loans, flags=["--where", "age > 20", "--where", "age < 70"], code=2).err


def test_a_config_that_would_be_ignored(loans, train):
    Path("configs").mkdir()
    Path("configs/default.yaml").write_text("data: {path: x.csv, target: default}")
    assert train(loans).codes == ["unused-config"]
    Path("configs/default.yaml").write_text("data: {path: x.csv, target: default, drop: [age]}")
    assert "data.drop" in train(loans, code=4).err
    train(loans, "data.drop=age")


def test_special_codes_are_found(loans, random, train):
    never = random.random(len(loans)) < np.where(loans.default, 0.1, 0.5)
    loans["since"] = np.where(never, -9, random.integers(0, 80 - 30 * loans.default))
    declared = train(loans, "data.special={since: [-9]}").json
    found = train(loans)
    assert found.json["model_id"] == declared["model_id"]
    assert found.notes["possible-special"]["column"] == "since"
    assert train(loans, "data.special={since: []}").json["model_id"] != declared["model_id"]


def test_a_zip_code_is_a_category(loans, random, train):
    loans["zip"] = random.choice(np.arange(10115, 90000, 7000), len(loans))
    assert train(loans).json["model_id"] == train(loans, "data.categorical=zip").json["model_id"]


def test_many_words_among_amounts(loans, train):
    assert "data.missing" in train(loans.assign(income=loans.income.mask(loans.index % 9 == 0, "no hit")), code=2).err


@pytest.mark.parametrize("code", ["no-skill", "few-defaults"])
def test_a_weak_model_gets_no_policy(code, loans, random, train, cli):
    if code == "no-skill":
        loans["default"] = random.permutation(loans.default)
    else:
        loans = loans.drop(loans.index[loans.default == 1][25:])[:500]
    assert (code, None) in stops(train(loans, POLICY, code=4))
    assert code in train(loans).codes
    assert code in cli("recalibrate", "--set", POLICY, "--output", "new.json", code=4).err


def test_flattering_figures_stop(loans, train):
    assert stops(train(loans, flags=["--test", saved(loans[:500], "test.csv")], code=4)) == {("test-overlap", None)}
    assert ("weight-scale", None) in stops(train(loans.assign(w=loans.income), "data.weight=w", code=4))


def test_regression_follows_the_targets_scale(loans, random, cli):
    def r2(loss):
        flags = ["--target", "default", "--format", "json", *sets("task=regression")]
        return cli("train", saved(loans.assign(default=loss), "losses.csv"), *flags).json["test"]["r2"]

    loss = loans.income * (0.1 + loans.usage) * random.normal(1, 0.2, len(loans))
    assert r2(loss) == pytest.approx(r2(loss * 1e-7), abs=1e-3)
    assert r2(loss) > 0.8


@pytest.mark.parametrize("method", ["classic", "shaped", "scorecard"])
def test_a_rare_level_is_stored_nowhere(method, train, cli):
    loans = loan_book(600)
    loans["referee"] = [f"Zebedee {row} 555" if row < 45 else "none" for row in range(600)]
    derive = "data.derive={unbacked: \"referee = 'none'\"}"
    result = train(loans, f"method={method}", derive, "features.keep=referee", flags=["--report", "page.html"])
    texts = [result.out, Path("model.json").read_text(), Path("page.html").read_text()]
    texts += [cli("export", "--to", target).out for target in ("sql", "python", "pmml")]
    assert not [text for text in texts if "zebedee" in text.lower()]


def test_a_kernel_model_is_private(train):
    train(loan_book(400))
    assert "private-model" in train(loan_book(400), "model.kernel=rbf").notes
    assert stat.S_IMODE(Path("model.json").stat().st_mode) == 0o600


def test_a_blank_that_helps_stops_a_policy(loans, random, train, cli):
    loans["arrears"] = loans.arrears.mask((loans.arrears == 0) & (random.random(len(loans)) < 0.3))
    result = train(loans, "method=shaped", POLICY, code=4)
    assert stops(result) == {("blank-helps", "arrears")}
    train(loans, "method=shaped", POLICY, flags=mend(result))
    train(loans, POLICY, "features.numeric=rank", code=4)
    train(loans, "method=shaped")
    flags = ["recalibrate", "--set", POLICY, "--output", "new.json"]
    cli(*flags, *mend(cli(*flags, code=4)))
    cli(*flags, "--set", "allow=blank-helps")


@pytest.mark.parametrize(("level", "code"), [("famliy", 4), ("hostel", 0)])
def test_a_misspelt_knock_out(level, code, loans, train, cli):
    rule = f"policy.rules=[{{when: \"home = '{level}'\", then: decline, code: K1}}]"
    assert "unknown-level" in train(loans, rule, code=code).err
    train(loans)
    assert "unknown-level" in cli("recalibrate", "--set", rule, "--output", "new.json", code=code).err


def test_an_accepted_stop_is_recorded_and_repeated(loans, train, cli):
    loans["overdue"] = loans.default * 120 + loans.age
    train(loans, "method=scorecard", flags=["--allow", "leak", "--allow", "leek"])
    assert json.loads(Path("model.json").read_text())["allow"] == []
    assert "note [leak]" in cli("explain", "--strict").err
    assert "note [leak]" in cli("export", "--to", "sql").err
    cli("validate", "train.csv", "--report", "page.html", code=None)
    assert "overdue&#34; may hold the outcome" in Path("page.html").read_text()


def test_one_line_for_a_code(loans, train):
    for name in ("sex", "race", "religion", "gender", "caste"):
        loans[name] = loans.home
    (line,) = (printed for printed in train(loans).err.splitlines() if "[protected-attribute]" in printed)
    assert all(name in line for name in ("sex", "race", "religion", "gender", "caste"))
    assert line.count("--allow") == 1


def test_a_balanced_sample_is_not_stopped_for_a_few_more_defaults(train):
    book = loan_book(3000)
    balanced = pd.concat([book[book.default == 1][:260], book[book.default == 0][:240]])
    assert train(balanced).json["target"]["defaults"] == 260
    assert "majority" in train(book.assign(default=1 - book.default), code=2).err
