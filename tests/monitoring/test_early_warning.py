"""What a file of outcomes tells a model, and how `validate` uses it to judge loans that are still young."""

import hashlib
import re

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from svmscore.cli.main import run
from svmscore.formulas.definitions import same_definition, written_definition
from svmscore.model.file import read_model
from tests.outcomes.histories.generated import lenders_history
from tests.support import saved

JSON = ["--format", "json"]


def make_files(folder, name, rows, default="dpd >= 90", window=12):
    """NAME.csv holds the applications, and NAME_out.csv their outcomes."""
    rows[rows.age == 0][["id", "opened", "usage"]].to_csv(folder / f"{name}.csv", index=False)
    rows.to_csv(folder / "history.csv", index=False)
    flags = ["--id", "id", "--period", "month", "--opened", "opened", "--closed", "status = 'repaid'", "-q"]
    flags += ["--default", default, "--window", str(window), "-o", str(folder / f"{name}_out.csv")]
    assert run(["outcomes", str(folder / "history.csv"), *flags]) == 0
    return [folder / f"{name}.csv", "--outcomes", folder / f"{name}_out.csv"]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("early")
    files = make_files(folder, "past", lenders_history(5000))
    assert run(["train", *map(str, files), "--model", str(folder / "live.json"), "-q"]) == 0
    return folder / "live.json"


def young_book(risk=1.0):
    return lenders_history(3000, months=8, seed=1, risk=risk)


def early_check(document):
    return next(check for check in document["checks"] if check["name"] == "early_defaults" and not check["segment"])


def test_the_model_keeps_what_its_outcomes_mean(live, cli):
    kept = read_model(live).history.provenance
    path = live.parent / "past_out.csv"
    ages = pd.read_csv(path).query("default == 1").default_age
    assert (kept.window, kept.definition) == (12, "dpd >= 90")
    assert kept.outcomes.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert kept.outcomes.timing.shares == pytest.approx([(ages <= age).mean() for age in range(13)], abs=0.04)
    assert kept.outcomes.timing.shares[:3] == [0, 0, 0]
    assert "dpd >= 90" in cli("bucket", "--model", live).out


def test_the_figures_are_the_sum_of_each_pd_times_its_share(live, cli, tmp_path):
    files = make_files(tmp_path, "young", young_book())
    found = cli("validate", *files, "--model", live, "--by", "opened", *JSON).json
    loans = pd.read_csv("young.csv").merge(pd.read_csv("young_out.csv"))
    shares = np.array(read_model(live).history.provenance.outcomes.timing.shares)
    loans["expected"] = load(live).score_frame(loans).pd * shares[loans.age]

    def figures(rows):
        return pytest.approx(
            {"loans": len(rows), "defaults": rows.default_age.count(), "expected": rows.expected.sum()}
        )

    assert found["book"]["early"] == figures(loans)
    assert [segment["early"] for segment in found["segments"]] == [figures(rows) for _, rows in loans.groupby("opened")]
    assert found["status"] == "green"


def test_a_young_book_that_goes_bad_is_red_and_leads_the_page(live, cli, tmp_path):
    files = make_files(tmp_path, "young", young_book(risk=4))
    found = cli("validate", *files, "--model", live, "--report", "pack.html", *JSON, code=4).json
    assert found["findings"][0]["check"] == "early_defaults"
    assert found["book"]["known"] == 0
    page = (tmp_path / "pack.html").read_text()
    assert re.search('<img[^>]* alt="([^"]*)"', page)[1].startswith("2021-01: ")
    cli("validate", *files, "--model", live, "--allow", "early_defaults")


@pytest.mark.parametrize(("risk", "status"), [(1, "green"), (4, "red")])
def test_a_shorter_window_is_tested_in_the_same_way(risk, status, live, cli, tmp_path):
    files = make_files(tmp_path, "young", young_book(risk), window=5)
    found = cli("validate", *files, "--model", live, *JSON, code=None).json
    assert found["book"]["early"]["defaults"] == pd.read_csv("young_out.csv").default_age.count()
    assert early_check(found)["status"] == status


def test_a_model_that_stores_no_shares(live, cli, tmp_path):
    """It takes those of the file's mature loans. Without enough of those, each loan is held to its whole PD."""
    past = pd.read_csv(live.parent / "past.csv").merge(pd.read_csv(live.parent / "past_out.csv")[["id", "default"]])
    cli("train", saved(past, "plain.csv"), "--target", "default")
    for rows, knows_timing in ((young_book(), False), (lenders_history(4000, months=24, seed=2), True)):
        files = make_files(tmp_path, "new", rows)
        found = cli("validate", *files, *JSON).json
        loans = pd.read_csv("new.csv").merge(pd.read_csv("new_out.csv"))
        young = loans[loans.why == "young"]
        ages = loans.default_age[loans.default == 1]
        shares = young.age.map(lambda age, ages=ages: (ages <= age).mean()) if knows_timing else 1
        expected = (load("model.json").score_frame(young).pd * shares).sum()
        assert found["book"]["early"]["expected"] == pytest.approx(expected)


def test_another_definition_judges_the_ranking_alone(live, cli, tmp_path):
    flags = [*make_files(tmp_path, "new", lenders_history(seed=2), default="dpd >= 60"), "--model", live, *JSON]
    result = cli("validate", *flags)
    names = {check["name"] for check in result.json["checks"]}
    assert "auc" in names
    assert not names & {"jeffreys", "hosmer_lemeshow", "early_defaults"}
    assert "stop [other-definition]" in cli("recalibrate", *flags, "-o", "new.json", code=4).err
    assert "stop [other-definition]" in cli("cutoff", *flags, "--bad-rate", 0.05, code=4).err
    cli("cutoff", *flags, "--approve", 0.5)
    cli("recalibrate", *flags, "-o", "new.json", "--allow", "other-definition")
    assert read_model("new.json").history.provenance.definition == "dpd >= 60"


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("dpd >= 90", "(90.0 <= DPD)", True),
        ("dpd >= 90 OR status IN ('co', 'bk')", "Status in ('BK', 'CO') or dpd>=90", True),
        ("dpd >= 90", "dpd > 90", False),
        ("dpd >= 90", "90 >= dpd", False),
        ("a = 1 AND (b = 1 OR c = 1)", "a = 1 AND b = 1 OR c = 1", False),
        ("dpd >= 90", "dpd >= 90; indeterminate: dpd >= 60", False),
        ("dpd >= 90", "ninety days late!", False),
    ],
)
def test_definitions_are_compared_as_formulas(first, second, is_same):
    assert same_definition(first, second) == is_same


def test_a_derived_column_is_written_out_in_the_definition():
    assert same_definition(written_definition("late", None, {"late": "dpd >= 90"}), "dpd >= 90")


def test_a_file_from_an_earlier_release_has_fewer_facts(live, cli, tmp_path):
    files = make_files(tmp_path, "new", lenders_history(seed=2))
    made = pd.read_csv("new_out.csv", dtype=str).drop(columns=["age", "definition"])
    saved(made.assign(default_age=made.default_age.where(made.why.isna())), "new_out.csv")
    found = cli("validate", *files, "--model", live, *JSON).json
    assert found["book"]["early"] is None
    assert "jeffreys" in {check["name"] for check in found["checks"]}
