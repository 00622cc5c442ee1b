"""`screen --ratios`: derived columns worth adding, judged on the training rows alone."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError
from svmscore.core.machine import one_thread
from svmscore.features.ratios import MOST_COLUMNS, Candidate, Loss, suggested
from svmscore.reading.columns.cells import special_codes
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.names import find_column
from svmscore.training.dataset.loading import Dataset
from svmscore.training.dataset.sample import shuffled_positions
from svmscore.training.fitting.fit import prepare
from svmscore.training.fitting.results import for_folds

MOST_ROWS = 20_000
FEWEST_VALUES = 10


@dataclass(frozen=True)
class Ratio:
    name: str
    formula: str
    gain: float


def suggest_ratios(data: Dataset, settings: Settings, aucs: Mapping[str, float]) -> list[Ratio]:
    """`aucs` are of each column that may be used, alone."""
    sample = data.train.only(aucs)
    if len(sample) > MOST_ROWS:
        positions = shuffled_positions(sample, settings.split.seed, settings.task_traits)
        sample = sample[np.flatnonzero(positions < MOST_ROWS / len(sample))]
    numbers: dict[str, Floats] = {}
    for name in sorted(aucs, key=lambda each: -aucs[each]):
        values = sample.columns[name]
        if not isinstance(values, Levels) and len(numbers) < MOST_COLUMNS:
            values = np.where(np.isin(values, special_codes(settings.data, name)), np.nan, values)
            if len(np.unique(values[~np.isnan(values)])) > FEWEST_VALUES:
                numbers[name] = values
    if len(numbers) < 2:
        return []
    features = settings.features.model_copy(update={"max_columns": None})
    shaped = for_folds(Settings(method="shaped", data=settings.data, features=features))
    with one_thread():
        fit = prepare(sample, shaped).first(shaped)
    loss = Loss(2 * sample.outcomes - 1, fit.costs.by_row(sample), sample.weights)
    taken = [*data.schema.names, *data.provenance.left_out_columns, data.schema.target.name]
    ratios = []
    for candidate, gain in suggested(numbers, fit.solved.scores, loss):
        taken.append(_name(candidate, taken))
        ratios.append(
            Ratio(taken[-1], f"{in_sql(candidate.first)} {candidate.operator} {in_sql(candidate.second)}", gain)
        )
    return ratios


def _name(candidate: Candidate, taken: list[str]) -> str:
    words = f"{candidate.first} {'over' if candidate.operator == '/' else 'less'} {candidate.second}"
    name = "_".join(re.findall(r"[^\W_]+", words))
    while find_column(name, taken):
        name += "_2"
    return name


def in_sql(column: str) -> str:
    """In double quotes, unless it reads as a column without them."""
    from svmscore.formulas.syntax import Written

    with suppress(InputError):
        if column.isidentifier() and Written("", f"{column} - {column}").column_names() == [column, column]:
            return column
    return '"' + column.replace('"', '""') + '"'
