"""`SVMScorer` and `SVMRegressor`: scikit-learn estimators over the same pipeline that the command line runs."""

import inspect
import warnings
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from svmscore.book.scored_file import ScoredBatch
from svmscore.book.scored_rows import with_reasons
from svmscore.config.loading import build_settings
from svmscore.config.schema import Features, Policy, Settings, Svm, non_default_values
from svmscore.config.template import HELP
from svmscore.core.arrays import Floats
from svmscore.core.codes import Purpose
from svmscore.core.errors import CheckFailed, InputError, SvmscoreError, listed
from svmscore.core.notices import Notice, Strictness, grouped_notices, message_of
from svmscore.estimator import frames
from svmscore.estimator.frames import Rows, Values
from svmscore.model.file import model_files, read_model
from svmscore.model.fitted import Model, RiskModel
from svmscore.model.reasons import MAX_REASONS
from svmscore.reports.model_view import facts_of
from svmscore.reports.output import notices_document
from svmscore.risk.groups import assign
from svmscore.training.fitting.develop import Development, develop
from svmscore.writing.atomic import check_outputs, write_files

__all__ = ["SVMRegressor", "SVMScorer", "SvmscoreError", "SvmscoreWarning", "load"]

Names = str | Sequence[str] | None
Markers = Values | Mapping[str, Values]
Documented = TypeVar("Documented")

_DEFAULT = Settings()
_SECTIONS = {
    "features": " ".join(Features.model_fields),
    "model": " ".join(Svm.model_fields),
    "groups": "rule count min_share scale",
    "points": "base odds pdo",
    "policy": " ".join(Policy.model_fields),
    "probability": "folds floor long_run_rate",
    "data": "bad id drop categorical special missing not_missing recode weight_kind where derive infer_from declined",
    "split": "seed",
}
# The config key that each parameter of an estimator stands for.
_KEYS = {name: f"{section}.{name}" for section, names in _SECTIONS.items() for name in names.split()} | {
    "method": "method",
    "reasons": "reasons",
    "allow": "allow",
    "group_cuts": "groups.cuts",
}


class SvmscoreWarning(UserWarning):
    """A stop or a warning of the command line's, or a column that was left out. The message starts with its code."""


class _Estimator(BaseEstimator):
    """What the two estimators share: checking the input, fitting, scoring and saving."""

    _task: str
    _model: Model
    _notices: Sequence[Notice]  # of the fit
    weight_kind: str | None
    allow: Names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the JSON model file that `load` and the command line read. It raises where `train` would stop."""
        self._require_fitted_for_risk()
        strictness = self._strictness("train").also(Purpose.SETTING_POLICY, self._model.history.has_cut_off)
        _raise_stops(strictness.apply(self._notices))
        check_outputs([], [], models=[Path(path)])
        model = self._model.recording(strictness.apply(self._notices))
        lending = model.lending.replaced(allow=list(strictness.allow))
        write_files(model_files(model.replaced(lending=lending).with_id(model.id), Path(path)))

    def predict_group(self, X: Rows) -> np.ndarray:
        """Each row's group, from 1 (the lowest scores)."""
        return assign(self._vetted(X).scores, self._model.rating.cuts) + 1

    def score_frame(self, X: Rows, reasons: int = 0) -> pd.DataFrame:
        """The rows that `svmscore bucket --output` writes, with X's index in place of an id."""
        if reasons not in range(MAX_REASONS + 1):
            raise InputError(f"reasons can't be {reasons!r}.\nGive a whole number from 0 to {MAX_REASONS}.")
        scored = self._vetted(X)
        frame = pa.table(with_reasons(self._model, scored.assessed, int(reasons))).to_pandas()
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def _remember(self, arguments: dict[str, object]) -> None:
        """Store the constructor's arguments as attributes, unchanged, as scikit-learn requires."""
        for name in arguments.keys() & _KEYS:
            setattr(self, name, arguments[name])

    def _checked(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None) -> tuple[Rows, pd.Series, Floats]:
        """Check the arguments of `fit`, and return them as rows, a named series of outcomes, and weights."""
        name = getattr(y, "name", None)
        if (frame := frames.as_frame(X)) is not None:
            X = frame
            names = frame.column_names if isinstance(frame, pa.Table) else list(frame.columns)
            self.feature_names_in_ = np.array(names, object)
            self.n_features_in_ = len(names)
            outcomes = column_or_1d(y, warn=True)
            if len(outcomes) != len(X):
                raise InputError(f"X has {len(X):,} rows and y has {len(outcomes):,}.")
        else:
            X, outcomes = validate_data(
                self, X, y, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan", ensure_min_samples=2
            )
        weights = np.ones(len(X)) if sample_weight is None else check_array(sample_weight, ensure_2d=False, dtype=float)
        if weights.shape != (len(X),) or weights.min() < 0 or not weights.any():
            raise InputError("sample_weight needs one weight for each row: none negative, and not all zero.")
        return X, pd.Series(outcomes, name=name if isinstance(name, str) and name else "target"), weights

    def _develop(self, X: Rows, y: pd.Series, weights: Floats, **values: object) -> Development:
        """Fit a model to all the rows, and adopt it. `values` are config keys that beat the parameters."""
        given = {
            _KEYS[name]: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in self.get_params().items()
        }
        if isinstance(earlier := given.get("data.infer_from"), PathLike):
            given["data.infer_from"] = str(earlier)
        if not isinstance(given.get("features.cuts"), Mapping | None):
            raise InputError(
                "cuts gives each column's edges, as in {'age': [25, 40]}.\nFor the groups', use group_cuts."
            )
        given |= {"task": self._task, "split.test_size": 0} | values
        is_weighted = self.weight_kind and (weights != 1).any()
        weighting = {"data.weight": "sample_weight"} if is_weighted else {"data.weight_kind": None}
        data, settings = frames.frame_dataset(X, y, weights, build_settings(non_default_values(given) | weighting))
        development = develop(data, settings)
        strictness = self._strictness("train").also(Purpose.SETTING_POLICY, settings.has_cut_off)
        notices = strictness.apply(development.notices)
        _warn(notices, also=("left-out-columns", "protected-attribute"))
        self._adopt(development.model, notices)
        self.multipliers_ = np.bincount(
            np.asarray(data.train.positions), np.abs(development.fit.solved.multipliers), len(y)
        )
        self.support_ = np.flatnonzero(self.multipliers_)
        return development

    def _adopt(self, model: Model, notices: Sequence[Notice] = ()) -> None:
        """Take a model as this estimator's own, and set the fitted attributes that come from it."""
        self._model = model
        self._notices = notices
        self.cuts_ = np.array(model.rating.cuts)
        self.summary_ = facts_of(model).document() | notices_document(notices)

    def _strictness(self, command: str) -> Strictness:
        return Strictness.of(command, allow=[self.allow] if isinstance(self.allow, str) else self.allow or ())

    def _require_fitted_for_risk(self) -> None:
        """Raise unless the estimator is fitted and, if it is a scorer, knows which label is the default."""
        check_is_fitted(self)

    def _scores(self, X: Rows) -> Floats:
        """Score X for scikit-learn's own methods, which warn where `bucket` would stop, as a search must go on."""
        table = self._table(X)
        scored, notices = frames.score_table(self._model, table, scoring_blank_rows=True)
        _warn(self._strictness("bucket").apply(notices))
        return scored.scores

    def _vetted(self, X: Rows) -> ScoredBatch:
        """Score X as `bucket` does, and raise where it would stop."""
        self._require_fitted_for_risk()
        scored, notices = frames.score_table(self._model, self._table(X), scoring_blank_rows=False)
        notices = self._strictness("bucket").apply(notices)
        _raise_stops(notices)
        _warn(notices)
        return scored

    def _table(self, X: Rows) -> pa.Table:
        """X as a table with the model's column names: matched by name if it can be, and otherwise by position."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        frame = frames.as_frame(X)
        table = None if frame is None else frames.as_table(frame)
        if table is None or (
            names is None and not set(self._model.inputs.columns.input_names) <= set(table.column_names)
        ):
            return self._matrix(X, names)
        return table

    def _matrix(self, X: Rows, names: Sequence[str] | None) -> pa.Table:
        matrix = check_array(X, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan", estimator=self)
        names = frames.positional_names(self._model, matrix.shape[1]) if names is None else names
        if len(names) != matrix.shape[1] or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)  # for scikit-learn's own error, or warning
        return frames.as_table(matrix, names)


def _documented(estimator: type[Documented]) -> type[Documented]:
    """Add an estimator's parameters to its docstring, in the words of the config that `init` writes."""
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(estimator).parameters.items():
        lines += [f"{name} : default={parameter.default!r}", f"    The config key {_KEYS[name]}: {HELP[_KEYS[name]]}."]
    estimator.__doc__ = "\n".join(lines)
    return estimator


@_documented
class SVMScorer(ClassifierMixin, _Estimator):
    """A class-weighted SVM with risk groups and default probabilities.

    It trains on every row given, and takes data frames with blanks and categories as they are. `decision_function`
    and `predict_proba` follow `classes_`, which is sorted. `predict_pd` and `score_frame` always speak of default.
    `predict` is the sign of a class-weighted score, not PD > 0.5.
    """

    _task = "classification"
    _model: RiskModel
    _default: int  # the place of the default's label in `classes_`
    _is_clear: bool  # whether it is known which label is the default

    def __init__(
        self,
        *,
        method: str = _DEFAULT.method,
        kernel: str = _DEFAULT.model.kernel,
        C: float | str = _DEFAULT.model.C,
        delta: float | str = _DEFAULT.model.delta,
        C_pos: float | None = None,
        C_neg: float | None = None,
        margin: str = _DEFAULT.model.margin,
        loss: str = _DEFAULT.model.loss,
        interaction: float | str = _DEFAULT.model.interaction,
        gamma: float | str = _DEFAULT.model.gamma,
        coef0: float = _DEFAULT.model.coef0,
        degree: int = _DEFAULT.model.degree,
        landmarks: int | None = None,
        tol: float = _DEFAULT.model.tol,
        max_seconds: float = _DEFAULT.model.max_seconds,
        numeric: str = _DEFAULT.features.numeric,
        categories: str | None = None,
        ramps: int = _DEFAULT.features.ramps,
        directions: Mapping[str, str | Mapping[str, float]] | None = None,
        other_directions: str = _DEFAULT.features.other_directions,
        order: Mapping[str, Sequence[str | float]] | None = None,
        merge: Mapping[str, Mapping[str, Sequence[str | float]]] | None = None,
        blanks: str | Mapping[str, str] = _DEFAULT.features.blanks,
        keep: Names = None,
        max_columns: int | None = None,
        max_bins: int = _DEFAULT.features.max_bins,
        min_bin: float | str = _DEFAULT.features.min_bin,
        rule: str = _DEFAULT.groups.rule,
        count: int = _DEFAULT.groups.count,
        min_share: float = _DEFAULT.groups.min_share,
        cuts: Mapping[str, Sequence[float]] | None = None,
        group_cuts: Sequence[float] | None = None,
        scale: Mapping[str, float] | None = None,
        base: float = _DEFAULT.points.base,
        odds: float = _DEFAULT.points.odds,
        pdo: float = _DEFAULT.points.pdo,
        max_pd: float | None = None,
        max_score: float | None = None,
        min_points: float | None = None,
        refer_pd: float | None = None,
        refer_points: float | None = None,
        required: Names = None,
        rules: Sequence[Mapping[str, str]] | None = None,
        offers: Mapping[str, str | float] | None = None,
        reasons: Mapping[str, Mapping[str, object]] | None = None,
        folds: int = _DEFAULT.probability.folds,
        floor: float = _DEFAULT.probability.floor,
        long_run_rate: float | None = None,
        seed: int = _DEFAULT.split.seed,
        bad: Values = None,
        id: str | None = None,
        drop: Names = None,
        categorical: Names = None,
        special: Markers = None,
        missing: Markers = None,
        not_missing: Markers = None,
        recode: Mapping[str, Mapping[str, float]] | None = None,
        weight_kind: str | None = None,
        where: str | None = None,
        derive: Mapping[str, str] | None = None,
        infer_from: str | PathLike[str] | None = None,
        declined: str | None = None,
        allow: Names = None,
    ) -> None:
        self._remember(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to X and y. Rows whose label is missing are left out, unless `infer_from` infers it."""
        X, labels, weights = self._checked(X, y, sample_weight)
        check_classification_targets(np.array(labels.dropna().tolist()))
        self.classes_, place = frames.default_class(labels, weights, self.bad)
        self._is_clear = place is not None
        self._default = 1 if place is None else place
        if not self._is_clear:
            _warn([Notice("label-order", self._unclear_labels)], depth=3)
        good_and_bad = self.classes_[[1 - self._default, self._default]]
        self._develop(X, labels, weights, **{"data.good": good_and_bad[0], "data.bad": good_and_bad[1]})
        self._model = frames.with_python_classes(self._model, good_and_bad)
        return self

    @property
    def _unclear_labels(self) -> str:
        doubt = f"it is not clear which of {listed(self.classes_)} is the default, so this is only a classifier."
        return f"{doubt} For PDs, groups or a saved model, pass bad= and fit again."

    def _require_fitted_for_risk(self) -> None:
        super()._require_fitted_for_risk()
        if not self._is_clear:
            raise InputError(self._unclear_labels)

    def _adopt(self, model: Model, notices: Sequence[Notice] = ()) -> None:
        super()._adopt(model, notices)
        self.mu_ = self._model.rating.mu
        self.sigma_ = self._model.rating.sigma

    def decision_function(self, X: Rows) -> np.ndarray:
        """The score g(x); or minus it, where the default is the first of `classes_`."""
        scores = self._scores(X)
        return scores if self._default else -scores

    def predict(self, X: Rows) -> np.ndarray:
        """Each row's label: the default's where g(x) >= 0, and otherwise the other."""
        defaults = self._scores(X) >= 0
        return self.classes_[np.where(defaults, self._default, 1 - self._default)]

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Each row's probability of each of `classes_`, as rows x classes."""
        scores = self._scores(X)
        pds = self._model.rating.calibration.pd(scores)
        return np.column_stack([1 - pds, pds] if self._default else [pds, 1 - pds])

    def predict_pd(self, X: Rows) -> np.ndarray:
        """Each row's probability of default."""
        scores = self._vetted(X).scores
        return self._model.rating.calibration.pd(scores)

    def margins(self, X: Rows, y: ArrayLike) -> pd.DataFrame:
        """Each row's functional margin y g(x), geometric margin, and slack max(0, 1 - y g(x))."""
        scores = self._scores(X)
        functional = scores * (2 * frames.outcomes_of(self._model, y) - 1)
        geometric = functional / (self._model.history.optimum.weight_norm or np.nan)
        columns = {"functional": functional, "geometric": geometric, "slack": np.maximum(1 - functional, 0)}
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)


@_documented
class SVMRegressor(RegressorMixin, _Estimator):
    """The epsilon-insensitive support vector regression, for loss given default.

    It trains on every row given, and takes data frames with blanks and categories as they are.
    """

    _task = "regression"

    def __init__(
        self,
        *,
        kernel: str = _DEFAULT.model.kernel,
        C: float | str = _DEFAULT.model.C,
        epsilon: float | str = _DEFAULT.model.epsilon,
        margin: str = _DEFAULT.model.margin,
        interaction: float | str = _DEFAULT.model.interaction,
        gamma: float | str = _DEFAULT.model.gamma,
        coef0: float = _DEFAULT.model.coef0,
        degree: int = _DEFAULT.model.degree,
        landmarks: int | None = None,
        tol: float = _DEFAULT.model.tol,
        max_seconds: float = _DEFAULT.model.max_seconds,
        numeric: str = _DEFAULT.features.numeric,
        categories: str | None = None,
        ramps: int = _DEFAULT.features.ramps,
        keep: Names = None,
        max_columns: int | None = None,
        id: str | None = None,
        drop: Names = None,
        categorical: Names = None,
        special: Markers = None,
        missing: Markers = None,
        not_missing: Markers = None,
        recode: Mapping[str, Mapping[str, float]] | None = None,
        weight_kind: str | None = None,
        where: str | None = None,
        derive: Mapping[str, str] | None = None,
        allow: Names = None,
    ) -> None:
        self._remember(locals())

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to X and y. Rows whose target is missing are left out."""
        X, amounts, weights = self._checked(X, y, sample_weight)
        self._develop(X, amounts.astype(float), weights)
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Each row's predicted value of the target."""
        return self._scores(X)


def load(path: str | PathLike[str]) -> SVMScorer | SVMRegressor:
    """The fitted estimator in a model file, whether `save` or the command line wrote it."""
    model = read_model(Path(path))
    estimator = SVMScorer() if isinstance(model, RiskModel) else SVMRegressor()
    changed = non_default_values(model.history.trained_with)
    changed["allow"] = model.lending.allow or None
    estimator.set_params(**{name: changed[_KEYS[name]] for name in estimator.get_params() if _KEYS[name] in changed})
    estimator._adopt(model)
    estimator.n_features_in_ = len(model.inputs.columns.input_names)
    if model.inputs.reading.header:
        estimator.feature_names_in_ = np.array(model.inputs.columns.input_names, object)
    if isinstance(estimator, SVMScorer) and model.inputs.columns.labels:
        good, bad = good_and_bad = frames.typed_labels(model.inputs.columns.labels)
        estimator.classes_ = np.sort(good_and_bad)
        estimator._default = int(bad > good)
        estimator._is_clear = True
    return estimator


def _warn(notices: list[Notice], also: Collection[str] = (), depth: int = 4) -> None:
    """Issue a `SvmscoreWarning` for the stops and warnings among these notices, and for the codes in `also`.

    `depth` is the number of calls up to the user's own line.
    """
    for line in grouped_notices(notices):
        if line[0].is_warning or (line[0].code in also and not line[0].allowed):
            warnings.warn(f"{line[0].code}: {message_of(line)}", SvmscoreWarning, stacklevel=depth)


def _raise_stops(notices: list[Notice]) -> None:
    if stops := [notice for notice in notices if notice.stops]:
        causes = [f"{line[0].code}: {message_of(line)}" for line in grouped_notices(stops)]
        keys = list(dict.fromkeys(notice.key for notice in stops))
        raise CheckFailed("\n".join([*causes, f"To accept it as it is: set_params(allow={keys!r})"]))
