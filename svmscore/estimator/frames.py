"""Data frames and arrays, put through the same typing as files, for the estimators."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from svmscore.book.scan import scan
from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.book.setup import ScoringSetup
from svmscore.book.vetting.vet import vet
from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError, listed, quoted
from svmscore.core.notices import Notice
from svmscore.model.fitted import Model, RiskModel
from svmscore.reading.columns.cells import MarkerSettings, as_levels, matching_level, missing_markers
from svmscore.reading.columns.labels import Labels, learn_labels
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.typed import frame_column, typed_source
from svmscore.training.dataset.loading import Dataset, dataset_from
from svmscore.training.dataset.tables import whole_table

_WEIGHT = "sample_weight"
Rows = Any  # a data frame, or whatever scikit-learn takes for a matrix; neither library ships its types
Values = str | float | bool | Sequence[str | float | bool] | None


def as_frame(X: Rows) -> pd.DataFrame | pa.Table | None:
    """X, if its columns have names: a pandas frame, or any table with the Arrow interface. None for a matrix."""
    if isinstance(X, pd.DataFrame):
        return X if all(isinstance(name, str) for name in X.columns) else None
    return pa.table(X) if hasattr(X, "__arrow_c_stream__") and len(getattr(X, "shape", "  ")) == 2 else None


def as_table(X: Rows, names: Sequence[str] | None = None) -> pa.Table:
    """X as an Arrow table. A frame keeps its own names; a matrix takes `names`, or else c1, c2, ..."""
    frame = as_frame(X)
    if isinstance(frame, pd.DataFrame):
        return pa.table([frame_column(values) for _, values in frame.items()], list(frame.columns))
    if frame is not None:
        return frame
    return pa.table(list(X.T), [f"c{position + 1}" for position in range(X.shape[1])] if names is None else list(names))


def frame_dataset(X: Rows, y: pd.Series, weights: Floats, settings: Settings) -> tuple[Dataset, Settings]:
    """The training dataset made of X, y and the weights; and the settings, completed to describe it."""
    table = as_table(X)
    target = str(y.name)
    is_matrix = as_frame(X) is None
    if target in table.column_names:
        raise InputError(f"X holds the target column {quoted(target)}.\nDrop it from X.")
    values: dict[str, object] = {"data.target": target}
    if is_matrix:  # its columns are all predictors, even one that counts rows
        values |= {"data.header": False, "data.columns": table.column_names}
    elif coded := [
        field.name for field in table.schema if pa.types.is_dictionary(field.type) and _is_number(field.type.value_type)
    ]:
        values["data.categorical"] = list(dict.fromkeys([*settings.data.categorical, *coded]))
    if (weights != 1).any():
        values["data.weight"] = _WEIGHT
        table = table.append_column(_WEIGHT, pa.array(weights))
    else:
        values["data.weight_kind"] = None
    source = typed_source("X", table.append_column(target, frame_column(y)))
    settings = override(settings, values)
    kept = whole_table(source, settings, {})
    data = dataset_from(kept, settings, keep_all_columns=is_matrix)
    positions = kept.rows.lines[data.train.positions] - 1  # in X, of which `where` may leave out some
    return replace(data, train=replace(data.train, positions=positions)), settings


def score_table(model: Model, table: pa.Table, scoring_blank_rows: bool) -> tuple[ScoredBatch, list[Notice]]:
    """Score a table as one file of borrowers, and return the scored rows and what the vetting finds."""
    setup = ScoringSetup.of(model, {})
    batches: list[ScoredBatch] = []
    scanned = scan(ScoredFile(setup, typed_source("X", table), scoring_blank_rows), [batches.append], False)
    (scored,) = batches
    return scored, vet(setup, [scanned], scored.rows.known).notices


def positional_names(model: Model, width: int) -> list[str]:
    """The names to give the columns of a matrix, which has none of its own.

    They are the model's inputs, in order. If the width says so, they are instead all the numbered columns of the file
    with no header that it was trained from, with or without the target.
    """
    numbered = [
        name
        for name in (*model.inputs.columns.input_names, *model.history.provenance.left_out_columns)
        if re.fullmatch(r"c\d+", name)
    ]
    if len(model.inputs.columns.input_names) != width:
        for names in (numbered, [*numbered, model.inputs.columns.target.name]):
            if len(names) == width:
                return sorted(names, key=lambda name: (len(name), name))
    return model.inputs.columns.input_names


def with_python_classes(model: RiskModel, classes: np.ndarray) -> RiskModel:
    """The model with a note of the Python type and values of `classes` (good, bad), so that `load` can restore them."""
    assert model.inputs.columns.labels
    values = classes.tolist()
    labels = model.inputs.columns.labels.model_copy(
        update={"python_classes": (type(values[0]).__name__, list(map(str, values)))}
    )
    return model.replaced(inputs=model.inputs.replaced(columns=model.inputs.columns.replaced(labels=labels)))


def typed_labels(labels: Labels) -> np.ndarray:
    """The labels (good, bad), in the type that `fit` was given. A file's labels are text, so their type is a guess."""
    texts = [labels.good[0], labels.bad[0]]
    guess = "str"
    if set(map(str.lower, texts)) == {"true", "false"}:
        guess = "bool"
    elif all(text.removeprefix("-").isdecimal() for text in texts):
        guess = "int"
    kind, texts = labels.python_classes or (guess, texts)
    if kind == "bool":
        return np.char.lower(texts) == "true"
    return np.array(texts).astype({"int": int, "float": float}.get(kind, object))


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def default_class(y: pd.Series, weights: Floats, bad: Values) -> tuple[np.ndarray, int | None]:
    """The two classes, sorted; and the place of the default among them, unless that is unclear."""
    classes = np.unique(np.array(y.dropna().tolist(), y.dtype if isinstance(y.dtype, np.dtype) else None))
    if len(classes) != 2:
        raise InputError(f"Only binary classification is supported. y holds {len(classes)} classes: {listed(classes)}.")
    given = None if bad is None else [str(label) for label in np.atleast_1d(bad)]
    levels = as_levels(frame_column(y), frozenset({""}))
    try:
        labels = learn_labels(levels, weights, str(y.name), "y", given, None)
    except InputError:
        if given or len(levels.mass(weights)) < 2:
            raise
        return classes, None
    return classes, int(matching_level(level_name(str(classes[1])), labels.bad) is not None)


def outcomes_of(model: Model, y: ArrayLike) -> Floats:
    """The labels in y as outcomes, read as the model reads them: 1 for a default, 0 for a good loan, else NaN."""
    assert model.inputs.columns.labels
    return model.inputs.columns.labels.outcomes(
        _levels(pd.Series(np.ravel(y)), model.inputs.reading, model.inputs.columns.target.name)
    )


def _levels(y: pd.Series, reading: MarkerSettings, target: str) -> Levels:
    return as_levels(frame_column(y), missing_markers(reading, target))
