"""The training rows and the test rows."""

from dataclasses import replace

import numpy as np

from svmscore.columns.dates import read_dates, read_one_date
from svmscore.columns.inference import Inference
from svmscore.config.schema import Settings
from svmscore.data.roles import Roles
from svmscore.data.sample import Sample, random_split, with_counts_divided
from svmscore.errors import InputError, quoted


def dated(sample: Sample, inference: Inference, column: str | None) -> Sample:
    if column is None:
        return sample
    table = inference.table
    days = read_dates(inference.levels(column), column, table.source, table.rows.lines, inference.reading.date_format)
    return replace(sample, days=days[np.asarray(sample.lines)])


def has_counts_to_divide(whole: Sample, weight_kind: str | None) -> bool:
    return weight_kind == "count" and not whole.by_id and bool((whole.weights >= 2).any())


def split_sample(
    whole: Sample, inference: Inference, roles: Roles, settings: Settings, weight_kind: str | None
) -> tuple[Sample, Sample | None]:
    split = settings.split
    task = settings.task_traits
    if has_counts_to_divide(whole, weight_kind):
        whole = with_counts_divided(whole, split.seed, task)
    if roles.date and split.test_from:
        train, test = _split_by_date(whole, inference, roles.date, split.test_from)
    else:
        train, test = random_split(whole, 0 if split.test_path else split.test_size, split.seed, task)
    if not task.trainable(train.outcomes):
        file = inference.table.source.name
        raise InputError(f"{file}: the split leaves a single class to train on.\nUse more rows, or hold out fewer.")
    if not whole.relative:
        return train, test
    unit = train.weights.mean()  # so that no fit depends on the weights' unit
    return replace(train, weights=train.weights / unit), test and replace(test, weights=test.weights / unit)


def _split_by_date(whole: Sample, inference: Inference, column: str, test_from: str) -> tuple[Sample, Sample | None]:
    assert whole.days is not None and whole.lines is not None
    if np.isnat(whole.days).any():
        undated = np.isin(np.arange(len(inference.table.rows)), whole.lines[np.isnat(whole.days)])
        remedy = "Fill it in, or remove the row."
        raise inference.reject(undated, column, "but split.date needs a date on every row", remedy)
    later = whole.days >= read_one_date(test_from, "split.test_from", inference.reading.date_format)
    if later.all() or not later.any():
        raise InputError(
            f"split.test_from: {quoted(test_from)} leaves no {'training' if later.all() else 'test'} rows.\n"
            f"The dates run from {whole.days.min()} to {whole.days.max()}."
        )
    return whole[np.flatnonzero(~later)], whole[np.flatnonzero(later)]
