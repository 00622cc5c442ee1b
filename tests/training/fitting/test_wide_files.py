"""A file with more columns than its defaults can bear gives a sound model, with no settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svmscore import load
from svmscore.reading.files import names
from svmscore.svm.additive import Additive

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")


def wide_book(rows, seed, columns=200):
    """Forty columns are noisy views of one risk. `apart` has a weaker risk of its own, and the rest are noise."""
    random = np.random.default_rng(seed)
    risk, apart = random.normal(size=(2, rows))
    values = random.normal(size=(rows, columns))
    values[:, :40] += risk[:, None]
    book = pd.DataFrame(values.round(2)).add_prefix("x").assign(apart=apart.round(2))
    log_odds = 1.2 * risk + 0.7 * apart - 2.5
    return book.assign(default=(random.logistic(size=rows) < log_odds) * 1), log_odds


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_the_columns_that_predict_are_chosen(method, train):
    found = train(wide_book(1500, 0)[0], f"method={method}", "split.test_size=0")
    chosen = found.json["columns"]
    assert "apart" in chosen and sum(name != "apart" and int(name[1:]) >= 40 for name in chosen) <= 2
    assert f"the {len(chosen)} that" in found.notes["wide-file"]["message"]
    assert set(found.json["left_out"]["columns"].values()) == {"not chosen from a wide file"}
    later, log_odds = wide_book(5000, 1)
    reached = roc_auc_score(later.default, load("model.json").decision_function(later))
    assert reached > roc_auc_score(later.default, log_odds) - 0.015


def test_each_fold_chooses_for_itself(train):
    """Columns chosen on all the rows would seem to predict pure noise, out of fold too."""
    book = wide_book(600, 0)[0].iloc[:, 40:].drop(columns="apart")
    found = train(book, "split.test_size=0", "probability.folds=3")
    assert found.json["train"]["auc"] > 0.7 and "no-skill" in found.codes


def test_the_modeller_has_the_last_word(train):
    book = wide_book(500, 0, columns=80)[0]
    kept = train(book, "features.keep=[x70]", "policy.required=[x71]", "policy.max_pd=0.2", "allow=[no-skill]").json[
        "columns"
    ]
    assert {"x70", "x71"} <= set(kept) and len(kept) == 20
    for count in (33, 81):
        found = train(book, f"features.max_columns={count}")
        assert len(found.json["columns"]) == count and "wide-file" not in found.notes
        assert found.json["solver"]["certified"]


def test_a_name_is_looked_up_without_respelling_every_other(monkeypatch):
    special = {f"Attr_{number}": [str(-number)] for number in range(500)}
    respelt = []
    monkeypatch.setattr(names, "loose", lambda name, loose=names.loose: respelt.append(name) or loose(name))
    assert [names.for_column(special, f"attr {number}") for number in range(500)] == list(special.values())
    assert len(respelt) <= 1000


def small_design(places):
    """Each column has six nodes, and a term for each but the first."""
    return Additive.of(places.shape[1], len(places), lambda some: [(np.eye(6)[:, 1:], places[at]) for at in some])


def test_the_inverse_in_the_rows_is_the_hessians():
    random = np.random.default_rng(0)
    design = small_design(random.uniform(0, 5, (8, 30)))
    matrix = np.column_stack([design.scores(unit) for unit in np.eye(41)])
    rows, weights, diagonal = np.arange(0, 30, 2), random.uniform(1, 3, 15), np.append(random.uniform(0.1, 9, 40), 0)
    expected = np.linalg.inv(matrix[rows].T * weights @ matrix[rows] + np.diag(diagonal))
    inverse = design.inverse(rows, weights, diagonal, 700, np.float64)
    assert inverse.core.shape == (15, 15)
    assert np.array([inverse.times(unit) for unit in np.eye(41)]) == pytest.approx(expected)
    assert inverse.diagonal() == pytest.approx(expected.diagonal())


def test_a_rare_code_is_sure_of_a_place_in_the_hessians_sample():
    places = np.random.default_rng(0).integers(0, 5, (2, 100_000)).astype(float)
    places[1, :100] = 5
    chances = small_design(places).with_rare_rows(np.full(100_000, 0.01))
    assert chances[:100].sum() == pytest.approx(20) and (chances[100:] == 0.01).all()
