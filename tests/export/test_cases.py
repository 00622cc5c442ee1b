"""`export --test-cases`: made-up rows that reach every part of a model, and that its export must pass."""

import runpy

import pandas as pd
import pytest

from svmscore.features.summary import NumberColumn
from svmscore.model.file import read_model
from tests.export.targets import assert_agrees


@pytest.fixture
def cases(cli, frame, train):
    def make(method, target="python"):
        frame.loc[:150, "credit_lines"] = "-9"
        train(frame, f"method={method}", "data.special=[-9]", "policy={max_pd: 0.08, refer_pd: 0.12}")
        cli("export", "--to", target, "--flags", "--reasons", 2, "--test-cases", "cases.csv", "--output", "exported")
        return pd.read_csv("cases.csv", dtype=str, keep_default_na=False)

    return make


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_they_reach_every_part_of_the_model_and_hold_no_borrower(method, cases, frame):
    found, model = cases(method), read_model("model.json")
    assert set(found.expected_group) == set("1234567") and found.expected_decision.nunique() == 3
    for feature in model.score.encoder.columns:
        cells = set(found[feature.column])
        if isinstance(feature, NumberColumn):
            assert set(map(float, cells - {""})) > {*feature.bends, *feature.special} and "" in cells
        else:
            assert cells > {*feature.levels, *feature.rare, ""}
    numbers = ["income", "loan_amount", "utilisation", "debt_ratio"]
    made_up, borrowers = (table[numbers].apply(pd.to_numeric) for table in (found, frame))
    assert made_up.merge(borrowers).empty


def test_they_reach_a_narrow_group(frame, train, cli):
    train(frame, "groups={rule: fixed, cuts: [-0.5, -0.499]}")
    cli("export", "--to", "python", "--test-cases", "cases.csv")
    assert set(pd.read_csv("cases.csv").expected_group) == {1, 2, 3}


def test_an_installation_passes_them(target, cases, run_in):
    table = cases("shaped")
    expected = pd.read_csv("cases.csv", keep_default_na=False).filter(like="expected_")
    expected = expected.rename(columns=lambda name: name.removeprefix("expected_"))
    found = run_in(target, table.drop(columns=table.filter(like="expected_")), "--flags", "--reasons", 2)
    assert_agrees(found.drop(columns="id", errors="ignore"), expected)


def test_a_python_file_that_expects_commas_passes_them(frame, train, cli):
    train(
        frame.assign(utilisation=frame.utilisation.str.replace(".", ","))[["utilisation", "default"]], "data.decimal=,"
    )
    cli("export", "--to", "python", "--test-cases", "cases.csv", "--output", "scorer.py")
    score, rows = runpy.run_path("scorer.py")["score"], pd.read_csv("cases.csv", dtype=str).to_dict("records")
    assert [score(row)["score"] for row in rows] == pytest.approx([float(row["expected_score"]) for row in rows])
