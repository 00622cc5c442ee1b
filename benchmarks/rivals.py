"""The rival scoring methods. Each trains on the same rows and returns its default probabilities for the test rows."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.features.shapes import SIGNS
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.values import Levels
from svmscore.training.dataset.loading import Dataset
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.classic import Classic
from svmscore.training.fitting.fit import prepare

CAREFUL_TREES: dict[str, object] = {
    "learning_rate": 0.03,
    "feature_fraction": 0.7,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "num_threads": 1,
}


def frame_of(sample: Sample) -> pd.DataFrame:
    """The raw columns, under names that every library accepts."""
    return pd.DataFrame(
        {
            f"x{position}": pd.Categorical.from_codes(values.codes, values.names)
            if isinstance(values, Levels)
            else values
            for position, values in enumerate(sample.columns.values())
        }
    )


def logistic(data: Dataset, settings: Settings) -> Floats:
    """On our own rank features, which suit it far better than the raw columns."""
    from sklearn.linear_model import LogisticRegression

    prepared = Classic.of(data.train, override(settings, {"features.numeric": "rank"}))
    model = LogisticRegression(solver="newton-cholesky").fit(prepared.x.T, data.train.outcomes)
    return model.predict_proba(prepared.encoder.transform(data.test.columns).T)[:, 1]


def ridge(data: Dataset, settings: Settings) -> Floats:
    """On our own rank features, with the penalty chosen by 5-fold cross-validation."""
    from sklearn.linear_model import LogisticRegressionCV

    linear = override(settings, {"features.numeric": "rank", "model.kernel": "linear"})
    prepared = Classic.of(data.train, linear)
    model = LogisticRegressionCV(Cs=np.logspace(-5, 0, 11), cv=5, scoring="neg_log_loss", max_iter=1000)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        model.fit(prepared.x.T, data.train.outcomes)
    return model.predict_proba(prepared.encoder.transform(data.test.columns).T)[:, 1]


def weights_of_evidence(
    train: Sample, others: list[Sample], settings: Settings, **options: object
) -> tuple[list[Floats], list[int]]:
    """By optbinning, from `train`: rows x columns for each sample, and the filled bins of each column."""
    from optbinning import BinningProcess

    frames = [frame_of(sample) for sample in (train, *others)]
    categories = list(frames[0].select_dtypes("category"))
    frames = [frame.astype(dict.fromkeys(categories, object)) for frame in frames]
    names = list(frames[0])

    by_column = {name: dict(options) for name in names}
    for name, column in zip(names, train.columns, strict=True):
        codes = {str(code): [code] for code in special_codes(settings.data, column)}
        if codes and name not in categories:
            by_column[name]["special_codes"] = codes
    binning = BinningProcess(names, categorical_variables=categories, binning_fit_params=by_column)
    binning.fit(frames[0], train.outcomes.astype(int))
    evidence = [
        binning.transform(frame, metric_missing="empirical", metric_special="empirical").to_numpy() for frame in frames
    ]
    return evidence, [len(np.unique(column)) for column in evidence[0].T]


def scorecard(data: Dataset, settings: Settings) -> Floats:
    from sklearn.linear_model import LogisticRegression

    (train, test), _ = weights_of_evidence(data.train, [data.test], settings)
    return LogisticRegression(max_iter=1000).fit(train, data.train.outcomes).predict_proba(test)[:, 1]


def boosting_machine(data: Dataset, settings: Settings) -> Floats:
    from interpret.glassbox import ExplainableBoostingClassifier

    model = ExplainableBoostingClassifier(outer_bags=4, n_jobs=1, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(frame_of(data.train), data.train.outcomes).predict_proba(frame_of(data.test))[:, 1]


def boosted_trees(train: Sample, options: dict[str, object], patience: int):
    """The rounds are chosen by 5-fold cross-validation."""
    import lightgbm as lgb

    options = {"objective": "binary", "metric": "auc", "num_leaves": 15, "verbose": -1, "seed": 0} | options
    rows = lgb.Dataset(frame_of(train), train.outcomes, free_raw_data=False)
    history = lgb.cv(options, rows, 3000, nfold=5, callbacks=[lgb.early_stopping(patience, verbose=False)])
    return lgb.train(options, rows, len(history["valid auc-mean"]))


def lightgbm(data: Dataset, settings: Settings, **options: object) -> Floats:
    return np.asarray(boosted_trees(data.train, CAREFUL_TREES | options, 100).predict(frame_of(data.test)))


def monotone_lightgbm(data: Dataset, settings: Settings) -> Floats:
    """With the directions that the shaped model finds."""
    shaped = override(settings, {"method": "shaped"})
    signs = [SIGNS[shape.direction] for shape in prepare(data.train, shaped).first(shaped).encoder.shapes]
    return lightgbm(data, settings, monotone_constraints=signs, monotone_constraints_method="intermediate")


RIVALS: dict[str, Callable[[Dataset, Settings], Floats]] = {
    "logistic regression": logistic,
    "optbinning scorecard": scorecard,
    "Explainable Boosting Machine": boosting_machine,
    "monotone LightGBM": monotone_lightgbm,
    "LightGBM": lightgbm,
}
