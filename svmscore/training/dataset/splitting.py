"""The training rows and the test rows."""

import re
from dataclasses import replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, quoted
from svmscore.reading.columns.dates import read_dates, read_one_date
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.periods import is_calendar, period_name, period_numbers
from svmscore.training.dataset.roles import Roles
from svmscore.training.dataset.sample import Sample, random_split, with_counts_divided

YEARS = 1900, 2100  # such numbers are dates


def dated(sample: Sample, inference: Inference, column: str | None) -> Sample:
    if column is None:
        return sample
    table = inference.table
    levels = inference.levels(column)
    days = period_numbers(levels, inference.reading.date_format)
    if days is None or YEARS[0] <= np.nanmin(days) <= np.nanmax(days) <= YEARS[1]:
        days = read_dates(levels, column, table.source, table.rows.lines, inference.reading.date_format)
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
    if np.isnan(whole.days).any():
        undated = np.isin(np.arange(len(inference.table.rows)), whole.lines[np.isnan(whole.days)])
        remedy = "Fill it in, or remove the row."
        raise inference.reject(undated, column, "but split.date needs a date on every row", remedy)
    later = whole.days >= first_test_date(whole.days, test_from, inference.reading.date_format)
    if later.all() or not later.any():
        raise InputError(
            f"split.test_from: {quoted(test_from)} leaves no {'training' if later.all() else 'test'} rows.\n"
            f"The dates run from {period_name(whole.days.min())} to {period_name(whole.days.max())}."
        )
    return whole[np.flatnonzero(~later)], whole[np.flatnonzero(later)]


def first_test_date(days: np.ndarray, test_from: str, given_format: str | None) -> np.datetime64 | float:
    if is_calendar(days):
        return read_one_date(test_from, "split.test_from", given_format)
    if not re.fullmatch(r"-?[0-9]+", test_from.strip()):
        raise InputError(
            f"split.test_from can't be {quoted(test_from)}, as split.date holds period numbers.\n"
            f"Give the first test period, from {days.min():.0f} to {days.max():.0f}."
        )
    return float(test_from)
