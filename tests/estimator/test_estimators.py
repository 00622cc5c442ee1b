"""The scikit-learn estimators: their conventions and inputs, and agreement with other solvers and the commands."""

import subprocess
import sys
import warnings
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmscore import SVMRegressor, SvmscoreError, SVMScorer, SvmscoreWarning, load
from tests.support import SAMPLE, clarabel_optimum, phi, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")


def expected_failures(estimator):
    if not isinstance(estimator, SVMScorer):
        return {}
    return {"check_classifiers_train": "predict cuts at a score of 0, which the class weight keeps from a PD of 50%"}


@parametrize_with_checks(
    [SVMScorer(), SVMScorer(method="shaped"), SVMRegressor()], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks(estimator, check):
    if "sample_weight_equivalence" in str(check):
        if version("scikit-learn").startswith("1.6."):
            pytest.skip("this version's check gives the two fits of a binary classifier different labels")
        estimator = clone(estimator).set_params(tol=1e-10)  # the check compares two fits to seven digits
    check(estimator)


@pytest.fixture
def moons():
    x, y = make_moons(200, noise=0.2, random_state=0)
    return x, StandardScaler().fit_transform(x), y


@pytest.fixture
def borrowers():
    table = pd.read_csv(SAMPLE, nrows=2000)
    return table, table.pop("default")


@pytest.mark.parametrize(
    "textbook",
    [
        {"kernel": "linear", "C": 1},
        {"kernel": "poly", "degree": 3, "coef0": 3, "C": 5},
        {"kernel": "poly", "degree": 2, "coef0": 1, "C": 5},
        {"kernel": "poly", "degree": 2, "coef0": 0, "C": 5},
        {"kernel": "rbf", "gamma": 5, "C": 0.001},
        {"kernel": "sigmoid", "coef0": 0, "C": 1},
    ],
    ids=str,
)
def test_kernels_agree_with_svc_and_survive_saving(textbook, moons, tmp_path):
    x, standardised, y = moons
    ours = SVMScorer(numeric="standard", delta=1, tol=1e-9, allow=["leak", "possible-leak"], **textbook).fit(x, y)
    expected = SVC(tol=1e-9, **textbook).fit(standardised, y).decision_function(standardised)
    assert ours.decision_function(x) == pytest.approx(expected, abs=1e-3 * expected.std())
    ours.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").decision_function(x) == ours.decision_function(x)).all()


@pytest.mark.parametrize(
    "textbook",
    [
        {"kernel": "linear", "C": 1, "epsilon": 1.5},
        {"kernel": "poly", "degree": 2, "coef0": 0, "C": 100, "epsilon": 0.5},
        {"kernel": "rbf", "C": 3, "epsilon": 0.1},
    ],
    ids=str,
)
def test_regression_agrees_with_svr(textbook, moons, tmp_path):
    x, standardised, _ = moons
    y = 3 * x[:, 0] + 2 * x[:, 1] ** 2 + np.random.default_rng(0).standard_normal(len(x))
    ours = SVMRegressor(numeric="standard", tol=1e-9, **textbook).fit(x, y)
    assert ours.predict(x) == pytest.approx(
        SVR(tol=1e-9, **textbook).fit(standardised, y).predict(standardised), abs=2e-3
    )
    ours.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").predict(x) == ours.predict(x)).all()


def test_every_row_as_a_landmark_is_the_exact_kernel(moons):
    x, standardised, y = moons
    ours = SVMScorer(numeric="standard", kernel="rbf", C=2, delta=1, landmarks=200, tol=1e-9).fit(x, y)
    assert ours.decision_function(x) == pytest.approx(
        SVC(C=2, tol=1e-9).fit(standardised, y).decision_function(standardised), abs=2e-3
    )


def test_ramps_interaction_and_squared_hinge_agree_with_clarabel(moons):
    x, standardised, y = moons
    ours = SVMScorer(numeric="standard", ramps=4, interaction=0.3, loss="squared_hinge", C=0.5, delta=2, tol=1e-10).fit(
        x, y
    )
    ramps = []
    for column in x.T:
        knots = np.unique(np.quantile(column, [0.002, 0.02, 0.25, 0.5, 0.75, 0.95, 0.98, 0.998], method="inverted_cdf"))
        ramps += [((column - low) / (high - low)).clip(0, 1) for low, high in zip(knots, knots[1:], strict=False)]
    terms = np.column_stack([phi(standardised, 0.3), *(2 * (ramp - ramp.mean()) for ramp in ramps)])
    _, w, b = clarabel_optimum(terms, 2.0 * y - 1, np.ones(len(y)), 0.5 * (1 + y), squared=True)
    assert ours.decision_function(x) == pytest.approx(terms @ w + b, abs=1e-4)


def test_margins_and_multipliers_meet_the_optimality_conditions(moons):
    x, standardised, y = moons
    ours = SVMScorer(numeric="standard", kernel="linear", C=1, delta=1, tol=1e-10).fit(x, y)
    oracle, margins = SVC(kernel="linear", tol=1e-9).fit(standardised, y), ours.margins(x, y)
    assert set(ours.support_) == set(oracle.support_)
    assert ours.multipliers_[oracle.support_] == pytest.approx(np.abs(oracle.dual_coef_[0]), abs=1e-3)
    assert ours.multipliers_[margins.slack > 1e-4] == pytest.approx(1)
    assert margins.geometric.to_numpy() == pytest.approx(margins.functional / np.linalg.norm(oracle.coef_), rel=1e-4)
    assert ours.summary_["solver"]["functional_margin"] == pytest.approx(margins.functional.min())


def test_it_equals_the_command_line_both_ways(borrowers, cli, score):
    table, y = borrowers
    table.assign(default=y).to_csv("loans.csv", index=False)
    cli("train", "loans.csv", "--target", "default", *sets("split.test_size=0"))
    rows, ours = score(table, using="model.json"), SVMScorer().fit(table, y)
    for estimator in (ours, load("model.json")):
        shuffled = table[table.columns[::-1]]
        assert (estimator.decision_function(shuffled) == rows.score).all()
        assert (estimator.predict_pd(table) == rows.pd).all()
        assert (estimator.predict_group(table) == rows.group).all()
        assert (estimator.predict(table) == rows.prediction).all()
    ours.save("saved.json")
    assert score(table, using="saved.json").equals(rows)
    assert (ours.predict_proba(table)[:, 1] == rows.pd).all()


def test_in_a_pipeline_and_a_grid_search(moons):
    x, _, y = moons
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVMScorer(folds=0)), {"svmscorer__C": [1e-3, 1]}, scoring="roc_auc"
    )
    assert search.fit(x, y).best_score_ > 0.9


def test_the_score_is_risk_whatever_the_labels(borrowers):
    table, y = borrowers
    expected = SVMScorer(folds=0).fit(table, y).decision_function(table)
    words = SVMScorer(folds=0).fit(table, y.map({1: "bad", 0: "good"}))
    assert (words.score_frame(table).score == expected).all()
    assert list(words.classes_) == ["bad", "good"] and (words.decision_function(table) == -expected).all()
    assert (words.predict(table) == np.where(expected >= 0, "bad", "good")).all()
    assert (SVMScorer(folds=0, bad=0).fit(table, 1 - y).score_frame(table).score == expected).all()


def test_a_broken_frame_is_not_scored_in_silence(borrowers):
    table, y = borrowers
    ours = SVMScorer(folds=0).fit(table, y)
    with pytest.warns(SvmscoreWarning, match="feed-blank"):
        ours.predict(table.assign(utilisation=np.nan))
    with pytest.raises(SvmscoreError, match="utilisation"):
        ours.predict(table.drop(columns="utilisation"))


def test_pandas_column_types():
    X = pd.read_csv(SAMPLE, nrows=2000)
    y = X.pop("default")
    plain = X.assign(
        band=pd.cut(X.loan_amount, 3).astype(str), code=[f"c{remainder}" for remainder in X.credit_lines % 3]
    )
    typed = X.assign(
        band=pd.cut(X.loan_amount, 3),
        code=pd.Categorical(X.credit_lines % 3),
        opened=pd.to_datetime(X.opened).dt.to_period("Q"),
        late_payments=pd.arrays.SparseArray(X.late_payments),
    )
    expected, found = (SVMScorer(folds=0).fit(features, y).decision_function(features) for features in (plain, typed))
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    "labels", [("0", "1"), (0.0, 1.0), (False, True), ("False", "True"), (-1, 1), ("good", "Bad ")], ids=str
)
def test_labels_keep_their_type(labels, borrowers, tmp_path):
    table, y = borrowers
    y = y.map(dict(enumerate(labels)))
    SVMScorer(folds=0).fit(table, y).save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert [(label, type(label)) for label in loaded.classes_.tolist()] == [
        (label, type(label)) for label in sorted(labels)
    ]
    assert loaded.score(table, y) > 0.7


def test_a_model_with_no_header(borrowers, cli):
    table, y = borrowers
    numbers = table.select_dtypes("number")
    pd.concat([table.id, numbers, y], axis=1).to_csv("h.csv", header=False, index=False)
    cli("train", "h.csv", "--target", "c9", *sets("data.header=false", "probability.folds=0"))
    cli("bucket", "h.csv", "-o", "o.parquet")
    named = numbers.set_axis([f"c{number}" for number in range(2, 9)], axis=1).assign(note="text")
    for X in (numbers.to_numpy(), np.column_stack([y, numbers]), named.iloc[:, ::-1]):
        assert (load("model.json").predict_pd(X) == pd.read_parquet("o.parquet").pd).all()


@pytest.mark.parametrize("kind", ["polars", "arrow", "objects"])
def test_any_frame(kind, borrowers):
    import polars
    import pyarrow

    table, y = borrowers
    convert = {
        "polars": polars.from_pandas,
        "arrow": pyarrow.Table.from_pandas,
        "objects": lambda rows: rows.astype(object),
    }[kind]
    expected, ours = (
        SVMScorer(folds=0).fit(table, y),
        SVMScorer(folds=0).fit(convert(table), polars.Series(y.to_numpy())),
    )
    assert list(ours.feature_names_in_) == list(table)
    assert (ours.decision_function(convert(table.iloc[:, ::-1])) == expected.decision_function(table)).all()


def test_a_column_that_is_left_out_is_said(borrowers):
    table, y = borrowers
    with pytest.warns(SvmscoreWarning, match='left-out-columns.*"opened"'):
        SVMScorer(folds=0, id="id").fit(table, y)
    with warnings.catch_warnings(action="error"):
        SVMScorer(folds=0, id="id", drop="opened").fit(table, y)


def test_no_interactions_means_no_limit_on_the_quadratic_map():
    x = np.random.default_rng(0).normal(size=(400, 301))
    assert SVMScorer(numeric="rank", interaction=0, folds=0).fit(x, x[:, 0] > 0).score(x, x[:, 0] > 0) > 0.9


def test_using_it_changes_nothing_global(model):
    state = "csv.field_size_limit(), signal.getsignal(15), logging.root.level, dict(os.environ), numpy.geterr()"
    code = f"import csv, logging, os, signal, numpy, pandas, sklearn; before = {state}\nfrom svmscore import load\n"
    code += f"load({str(model)!r}).predict(pandas.read_csv({str(SAMPLE)!r})); assert before == ({state})"
    subprocess.run([sys.executable, "-c", code], check=True)
