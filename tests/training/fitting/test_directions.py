"""Risk moves the promised way for any borrower at all, and a file that says otherwise does not open."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer
from svmscore.config.loading import build_settings
from svmscore.config.schema import Settings
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import Tallies
from svmscore.features.trend import trend_of
from svmscore.model.file import model_text, read_model
from svmscore.reading.columns.values import SortedColumns
from svmscore.training.dataset.loading import load_dataset
from tests.support import SAMPLE

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")
ORDER = ["a", "b", "c", "d", "e"]


def awkward_book(random, rows):
    x = random.standard_normal((rows, 5))
    table = pd.DataFrame(
        {
            "smooth": x[:, 0],
            "skewed": np.exp(2 * x[:, 1]),
            "count": np.floor(np.exp(x[:, 2])),
            "flag": (x[:, 3] > 1) * 1.0,
        }
    )
    table["grade"], table["region"] = (
        np.array(ORDER)[np.digitize(x[:, 4], [-1, 0, 0.5, 1.5])],
        random.choice(list("xyz"), rows),
    )
    risk = x @ random.normal(0, 1, 5) + np.einsum("ij,jk,ik->i", x, random.normal(0, 0.5, (5, 5)), x)
    for name in table:
        table.loc[random.random(rows) < random.choice([0, 0.1]), name] = np.nan
    table.loc[random.random(rows) < 0.05, "count"] = -9
    return table, risk + random.logistic(size=rows) > np.quantile(risk, random.uniform(0.55, 0.9))


@pytest.mark.parametrize("seed", range(25))
def test_no_move_goes_the_wrong_way(seed):
    random = np.random.default_rng(seed)
    table, y = awkward_book(random, random.choice([80, 600, 3000]))
    given = {name: str(random.choice(["up", "down"])) for name in ("smooth", "count")}
    scorer = SVMScorer(method="shaped", directions=given, order={"grade": ORDER}, special=[-9], folds=2, bad=True)
    scorer.fit(table, y, random.choice([1, 1, 2.5], len(y)))
    anyone = pd.DataFrame({name: random.choice(table[name].to_numpy(), 2000) for name in table})  # no real combination
    anyone.loc[:99, "region"], anyone.loc[50:149, "skewed"], anyone.loc[100:199, "smooth"] = "unseen", 1e9, np.nan
    directions = {column["column"]: column["direction"] for column in scorer.summary_["directions"]}
    assert directions.items() >= (given | {"grade": "up"}).items()
    for name, direction in directions.items():
        values = (
            ORDER
            if name == "grade"
            else [-1e6, *sorted(table[name].dropna()[lambda cells: cells != -9]), 1e12]
            if direction != "free"
            else [0]
        )
        low, high = np.array(values)[np.sort(random.integers(len(values), size=(2, 2000)), axis=0)]
        change = scorer.decision_function(anyone.assign(**{name: high})) - scorer.decision_function(
            anyone.assign(**{name: low})
        )
        assert (change * (-1 if direction == "down" else 1) >= -1e-12).all()


@pytest.mark.parametrize("tamper", ["shape", "product", "slope"])
def test_loading_checks_the_proof(tamper, shaped_model, cli):
    model = read_model(shaped_model)
    shape = next(column_shape for column_shape in model.score.encoder.shapes if column_shape.direction == "up")
    if tamper == "shape":
        shape.heights[-1] = shape.heights[-2] - 1e-9
    elif tamper == "product":
        model.score.decision.quadratic[0][1] = 100.0
    else:
        model.score.decision.linear[0] = -0.1
    Path("model.json").write_text(model_text(model))
    assert re.search("does not move up|do not prove its directions", cli("bucket", code=2).err)


def test_reasons_add_up_and_cite_only_what_is_worse_than_the_reference(shaped_model):
    model = read_model(shaped_model)
    columns = load_dataset(build_settings({"data.path": str(SAMPLE), "data.target": "default"})).test.columns
    parts, shapes = model.score.contributions(columns), model.score.encoder.transform(columns)
    assert parts.sum(axis=0) + model.score.reference_score == pytest.approx(model.score.of(columns), abs=1e-12)
    assert ((parts > 0) == (shapes > np.array(model.score.explanation.reference)[:, None])).all()


def test_the_pd_rises_strictly_between_its_floors(shaped_model):
    pds = read_model(shaped_model).rating.calibration.pd(np.linspace(-30, 30, 60_001))
    assert (pds[0], pds[-1]) == (0.0005, 0.9995) and (np.diff(pds[(pds > pds[0]) & (pds < pds[-1])]) > 0).all()


@pytest.mark.parametrize(
    ("slope", "bend", "expected"), [(1, 0, "up"), (-1, 0, "down"), (0, 1, "free"), (0, 0, "free"), (0.5, 1, "free")]
)
def test_trends(slope, bend, expected):
    random = np.random.default_rng(0)
    values = random.standard_normal(5000)
    outcomes = (slope * values + bend * values**2 + random.logistic(size=5000) > 2) * 1.0
    tallies = Tallies(SortedColumns.of({"x": values}), outcomes, np.ones(5000))
    assert trend_of(tallies.of(ColumnRules.of("x", Settings()))) == expected


def test_explain_shows_wrong_way_moves(shaped_model, frame, train, cli, score):
    train(frame, "features.numeric=rank")
    model = "model.json"
    frame.to_csv("a.csv", index=False)
    classic, shaped = (
        {
            direction["column"]: direction
            for direction in cli("explain", "a.csv", "--directions", "--model", path, "--format", "json").json[
                "directions"
            ]
        }
        for path in (model, shaped_model)
    )
    assert {direction["against"] for direction in shaped.values()} == {0, None} and classic["housing"][
        "against"
    ] is None
    values = frame.utilisation.astype(float)
    grid = np.unique(np.quantile(values, np.linspace(0, 1, 21), method="inverted_cdf"))
    moved = np.array([min(grid[grid > value], default=grid[-2]) for value in values])
    change = (score(frame.assign(utilisation=moved), using=model).score - score(frame, using=model).score) * np.sign(
        moved - values
    )
    assert classic["utilisation"]["direction"] == "up" and 0 < classic["utilisation"]["against"] == (change < 0).mean()
