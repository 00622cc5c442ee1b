"""The default: the classic SVM, whose features are the columns' shapes."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from svmscore import load
from svmscore.config.loading import build_settings
from svmscore.model.file import read_model
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.fitting.develop import develop
from svmscore.training.fitting.fit import fit
from svmscore.training.fitting.folds import CrossValidation, held_out_scores
from tests.support import clarabel_optimum, loan_book, phi, saved, sets


def wide_book(rows, seed):
    """Twelve columns that matter, so some are only in the sum."""
    book = loan_book(rows, seed)
    noise = np.random.default_rng(seed).normal(size=(7, rows))
    return book.assign(**{f"x{place}": (values + 0.5 * book.default).round(2) for place, values in enumerate(noise)})


def settings_for(book, **values):
    given = {"data.path": saved(book, "book.csv"), "data.target": "default", "split.test_size": 0}
    return build_settings(given | values)


@pytest.mark.parametrize("seed", range(2))
def test_it_is_the_optimum_that_clarabel_and_libsvm_find_on_its_features(seed, cli):
    settings = settings_for(wide_book(700, seed), **{"probability.folds": 0, "model.tol": 1e-10})
    found = develop(load_dataset(settings), settings)
    optimum = found.model.history.optimum
    outcomes = found.fit.sample.outcomes
    shapes = dict(zip(found.model.score.encoder.names, found.fit.x, strict=True))
    features = np.column_stack([sum(shapes[name] for name in names) for names in optimum.features])
    features /= features[:, 0].std()
    features[:, 1:] *= 0.15
    terms = phi(features, optimum.interaction)
    costs = optimum.C * np.where(outcomes == 1, optimum.delta, 1)

    objective, _, _ = clarabel_optimum(terms, 2 * outcomes - 1, np.ones(len(terms)), costs)
    libsvm = SVC(kernel="linear", C=optimum.C, class_weight={1: optimum.delta}, tol=1e-8).fit(terms, outcomes)
    assert list(map(len, optimum.features)) == [12, 1, 1, 1, 1] and optimum.interaction > 0
    assert optimum.objective == pytest.approx(objective, rel=1e-7)
    assert found.train.scores == pytest.approx(libsvm.decision_function(terms), abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_no_move_the_wrong_way_lowers_anyones_score(seed, train):
    book = wide_book(900, seed)
    train(book, "features.directions={usage: up, arrears: up, income: down, age: down}", "model.interaction=1")
    scorer = load("model.json").set_params(allow=["feed-constant", "out-of-range"])
    anyone = book.apply(lambda column: np.random.default_rng(len(column.name)).permutation(column))[:100]
    for name, sign in {"usage": 1, "arrears": 1, "income": -1, "age": -1}.items():
        values = np.quantile(book[name], np.linspace(0, 1, 15))
        scores = np.array([scorer.decision_function(anyone.assign(**{name: value})) for value in values])
        assert (sign * np.diff(scores, axis=0)).min() >= -1e-12


def test_a_model_whose_directions_fail_is_not_opened(model):
    score = read_model(model).score
    backwards = score.decision.replaced(linear=[-weight for weight in score.decision.linear])
    with pytest.raises(ValueError, match="direction"):
        score.replaced(decision=backwards)


def test_fold_scores_are_put_on_the_final_models_scale(cli):
    """A fold's own scale differs, as its C is the final one's over fewer rows."""
    settings = settings_for(loan_book(1500), **{"features.numeric": "rank", "model.C": 1e-4})
    crossing = CrossValidation(load_dataset(settings).train)
    final = fit(crossing.prepared(settings), settings)
    held = held_out_scores(crossing, settings, final, 2)
    good = held.scores[crossing.sample.outcomes == 0]
    assert good.mean() == pytest.approx(final.moments[0], abs=0.1 * final.moments[1])
    assert good.std() == pytest.approx(final.moments[1], rel=0.1)


def test_a_cards_points_are_scaled_on_rows_that_it_did_not_learn_from(train, cli):
    """On noise its own rows would promise PDs that differ, and new borrowers would not."""
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.choice(list("abcdefgh"), (600, 12))).add_prefix("x")
    noise = noise.assign(default=random.random(600) < 0.3)
    card = "method=scorecard", "split.test_size=0", f"features.keep={list(noise)[:-1]}"
    spreads = []
    for folds in (0, 5):
        train(noise, *card, f"probability.folds={folds}")
        spreads.append(load("model.json").predict_pd(noise).std())
    assert spreads[1] < spreads[0] / 2


def test_screen_the_report_and_explain_share_their_bins(cli):
    book = loan_book(2500)
    book.loc[:199, "age"] = -9
    book.loc[200:399, "income"] = np.nan
    given = saved(book, "book.csv"), "--target", "default"
    screened = {column["column"]: column["iv"] for column in cli("screen", *given, "--format", "json").json["columns"]}
    cli("train", *given, "--report", "r.html", *sets("probability.folds=0"))
    page = html.unescape(Path("r.html").read_text())
    explained = cli("explain").out

    reported = sorted(float(iv) for iv in re.findall(r"Train IV (\d\.\d+)", page))
    assert reported == pytest.approx(sorted(screened.values()), abs=5e-4)
    for table in read_model("model.json").history.baseline.tables:
        for label, rows in zip(table.bins.labels, table.rows, strict=True):
            if rows:
                assert re.search(rf"^{re.escape(label)} +{rows:,.0f} ", explained, re.MULTILINE)
                assert re.search(rf">{re.escape(label)}</t[dh]><td[^>]*>{rows:,.0f}<", page)
