"""Several models run as one, in `bucket` and in the exports."""

import json
import runpy
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from svmscore import load
from svmscore.cli.main import run
from svmscore.model.file import read_model
from tests.export import targets
from tests.support import LENDING_CLUB, loan_book, real, saved, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")


def trained(data, model, where, *flags):
    lenient = ["--allow", "blank-helps", "--allow", "reason-wording", *sets("probability.folds=0")]
    assert run(list(map(str, ["train", data, "--model", model, "--where", where, "-q", *lenient, *flags]))) == 0
    return ["--model", model]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A card for renters and a default model for owners, as options. Those who live with their family have none."""
    folder = tmp_path_factory.mktemp("segments")
    loans = saved(loan_book(6000), folder / "loans.csv")
    renters = sets("method=scorecard", "policy={max_pd: 0.2, offers: {limit: income / 4}}")
    owners = sets("policy={max_pd: 0.1, rules: [{when: arrears >= 2, then: decline, code: K1}]}")
    return [
        *trained(loans, folder / "renters.json", "home = 'rent'", "--target", "default", *renters),
        *trained(loans, folder / "owners.json", "home = 'own'", "--target", "default", *owners),
    ]


@pytest.fixture
def applicants():
    rows = loan_book(600, seed=1).drop(columns="default")
    return rows.assign(home=rows.home.mask(rows.home == "family", ["family", "own", "own", "rent", "rent", None] * 100))


def bucketed(cli, rows, models, *flags):
    cli("bucket", saved(rows, "rows.csv"), *models, "--reasons", 2, "-o", "scored.parquet", *flags)
    return pd.read_parquet("scored.parquet")


def assert_same(found, expected):
    assert {"score", "pd", "decision", "model_id", "reason_1", "flags"} <= set(found)
    for name in found.columns.drop("id", errors="ignore"):
        if expected[name].dtype.kind in "fi":
            np.testing.assert_allclose(found[name].astype(float), expected[name], 1e-12, 1e-9, err_msg=name)
        else:
            assert list(found[name].fillna("")) == list(expected[name].fillna("")), name


def test_each_row_gets_what_its_model_gives_alone(models, applicants, cli):
    scored = bucketed(cli, applicants, models)
    assert list(scored.row) == list(range(1, 601))
    for home, file in {"rent": models[1], "own": models[3]}.items():
        is_inside = applicants.home == home
        alone = load(file).score_frame(applicants[is_inside], reasons=2)
        assert_same(alone.reset_index(drop=True), scored[is_inside].reset_index(drop=True))
    assert scored.limit[applicants.home == "own"].isna().all()
    outside = scored[~applicants.home.isin(["rent", "own"])]
    assert len(outside) > 30 and outside.score.isna().all()
    assert set(zip(outside.decision, outside["flags"], outside.model_id, strict=True)) == {("refer", "outside", "")}


def test_the_json_has_each_models_figures(models, applicants, cli):
    found = cli("bucket", saved(applicants, "rows.csv"), *models, "--format", "json").json
    counts = applicants.home.value_counts()
    assert [model["scored"] for model in found["models"]] == [counts["rent"], counts["own"]]
    assert found["outside"] == 600 - counts["rent"] - counts["own"]
    assert sum(found["decisions"].values()) == 600


@pytest.mark.parametrize("language", ["sqlite", "duckdb", "postgres", "mysql", "python"])
def test_an_export_gives_the_same_rows(language, models, applicants, cli, run_in):
    found = run_in(language, applicants, *models, "--flags", "--reasons", 2)
    assert_same(found, bucketed(cli, applicants, models))


def test_the_test_cases_reach_every_model_and_none(models, cli):
    cli("export", *models, "--to", "python", "-o", "scorer.py", "--test-cases", "cases.csv")
    cases = pd.read_csv("cases.csv", dtype={"expected_model_id": str})
    assert cases.expected_model_id.nunique(dropna=False) == 3
    found = pd.DataFrame(map(runpy.run_path("scorer.py")["score"], targets.records(cases)))
    assert list(found.decision) == list(cases.expected_decision)
    np.testing.assert_allclose(found.score.astype(float), cases.expected_score, atol=1e-9)


def test_the_first_model_that_fits_takes_a_row(models, applicants, cli):
    everyone = trained(saved(loan_book(1500), "all.csv"), "all.json", "default >= 0", "--target", "default")
    applicants = applicants.fillna({"home": "own"})
    scored = bucketed(cli, applicants, [*models[:2], *everyone])
    assert list(scored.model_id == read_model(models[1]).id) == list(applicants.home == "rent")
    assert scored.score.notna().all()
    assert "Name it last" in cli("bucket", "rows.csv", *everyone, *models[:2], code=2).err


def test_each_model_guards_its_own_rows(models, applicants, cli):
    broken = applicants.assign(usage=applicants.usage.mask(applicants.home == "own", applicants.usage * 100))
    stopped = cli("bucket", saved(broken, "rows.csv"), *models, "-o", "scored.csv", code=4)
    assert stopped.err.count("stop [out-of-range]") == 1 and not Path("scored.csv").exists()


def test_a_file_that_is_mostly_in_no_segment_stops(models, applicants, cli):
    renamed = applicants.assign(home=applicants.home.replace({"rent": "R", "own": "O"}))
    stopped = cli("bucket", saved(renamed, "rows.csv"), *models, "-o", "scored.csv", code=4)
    assert "stop [no-segment]" in stopped.err and '"home"' in stopped.err and not Path("scored.csv").exists()
    assert set(bucketed(cli, renamed, models, "--allow", "no-segment").decision) == {"refer"}
    assert set(bucketed(cli, renamed[:5], models).decision) == {"refer"}  # too few rows to judge


def test_a_loss_may_not_leave_out_many_rows(models, applicants, cli):
    routed = applicants[applicants.home.isin(["rent", "own"])].reset_index(drop=True)
    many = routed.assign(home=routed.home.mask(routed.index % 3 == 0, "family"))
    cli("bucket", saved(many, "many.csv"), *models)
    assert "stop [no-segment]" in cli("bucket", "many.csv", *models, "--lgd", 0.5, code=4).err
    few = routed.assign(home=routed.home.mask(routed.index % 20 == 0, "family"))
    cli("bucket", saved(few, "few.csv"), *models, "--lgd", 0.5)


def test_a_workbook_names_each_model_and_totals_their_losses(models, applicants, cli):
    terms = ["--lgd", 0.5, "--report", "loss.xlsx", "--format", "json"]
    found = cli("bucket", saved(applicants, "rows.csv"), *models, *terms).json
    workbook = openpyxl.load_workbook("loss.xlsx")
    ids = [model["model_id"] for model in found["models"]]
    assert {f"{title} {model_id}" for title in ("Model", "Loss of model") for model_id in ids} <= {*workbook.sheetnames}
    losses = {row[0]: row[2] for row in workbook["Expected loss"].values}
    assert losses["All"] == pytest.approx(found["loss"]["expected"], abs=0.5)
    assert losses["home = 'own'"] == pytest.approx(found["models"][1]["loss"]["expected"], abs=0.5)


def test_a_faulty_row_is_set_aside_once(models, applicants, cli):
    rows = applicants.astype(object)
    rows.loc[rows.index[rows.home == "own"][3], "income"] = "lots"
    assert '"lots"' in cli("bucket", saved(rows, "rows.csv"), *models, code=2).err
    scored = bucketed(cli, rows, models, "--rejects", "rejects.csv")
    assert len(scored) == 599 and len(pd.read_csv("rejects.csv")) == 1


def test_what_is_refused(models, applicants, cli):
    assert '"home"' in cli("bucket", saved(applicants.drop(columns="home"), "rows.csv"), *models, code=2).err
    assert "takes one model" in cli("export", *models, "--to", "pmml", code=2).err
    cli("recalibrate", *models[2:], *sets("points.pdo=40"), "-o", "stretched.json")
    assert "different scales" in cli("export", *models[:2], "--model", "stretched.json", "--to", "sql", code=2).err


def test_one_segments_export_approves_nobody_else(target, models, applicants, cli, run_in):
    Path("model.json").write_text(Path(models[3]).read_text())
    rows = applicants[:100]
    found = run_in(target, rows, "--flags").reset_index(drop=True)
    assert list(found["flags"].fillna("").str.contains("outside")) == list(rows.home != "own")
    assert set(found.decision[rows.home != "own"]) == {"refer", "decline"}
    assert "approve" in set(found.decision[rows.home == "own"])


@pytest.fixture(scope="module")
def lending_club(tmp_path_factory):
    """Cards for thin and thick files, as options; and some of the loans."""
    folder = tmp_path_factory.mktemp("club")
    columns = ["loan_amnt", "term", "annual_inc", "inq_last_6mths", "revol_util", "total_acc", "loan_status"]
    loans = pd.read_csv(real("lendingclub.csv.gz"), usecols=columns)
    instalment = "loan_amnt * 0.01 / (1 - POWER(1.01, -term))"
    policy = {
        "max_pd": 0.18,
        "rules": [{"when": f"{instalment} > 0.15 * annual_inc / 12", "then": "decline", "code": "K01"}],
        "offers": {"limit": "ROUND(annual_inc * 0.3 * EXP(-2 * model.pd), -2)"},
    }
    flags = [*LENDING_CLUB, *sets("method=scorecard", f"policy={json.dumps(policy)}")]
    data = saved(loans, folder / "loans.csv")
    thin = trained(data, folder / "thin.json", "total_acc < 12", *flags)
    thick = trained(data, folder / "thick.json", "total_acc >= 12", *flags)
    return [*thin, *thick], loans[::20].drop(columns="loan_status").reset_index(drop=True)


@pytest.mark.parametrize("language", ["duckdb", "postgres", "python"])
def test_thin_and_thick_files_on_lending_club(language, lending_club, cli, run_in):
    cards, rows = lending_club
    scored = bucketed(cli, rows, cards)
    assert_same(run_in(language, rows, *cards, "--flags", "--reasons", 2), scored)
    instalment = rows.loan_amnt * 0.01 / (1 - 1.01**-rows.term)
    assert list(scored.rule == "K01") == list(instalment > 0.15 * rows.annual_inc / 12)
    assert scored.model_id[scored.decision == "approve"].nunique() == 2
    assert (scored.limit.dropna() % 100 == 0).all() and scored.limit.nunique() > 100


def test_their_expected_loss(lending_club, cli):
    cards, rows = lending_club
    flags = ["--exposure", "loan_amnt", "--lgd", "45%", "--stress", 2, "--format", "json"]
    found = cli("bucket", saved(rows, "rows.csv"), *cards, *flags).json["loss"]
    thin, thick = rows[rows.total_acc < 12], rows[rows.total_acc >= 12]
    pds = np.concatenate([load(cards[1]).predict_pd(thin), load(cards[3]).predict_pd(thick)])
    at_risk = 0.45 * np.concatenate([thin.loan_amnt, thick.loan_amnt])
    odds = 2 * pds / (1 - pds)
    assert found["expected"] == pytest.approx(pds @ at_risk)
    assert found["stressed"] == pytest.approx(odds / (1 + odds) @ at_risk)
