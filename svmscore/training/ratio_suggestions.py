"""`screen --ratios`: derived columns worth adding, judged on the training rows alone."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError
from svmscore.core.threads import one_blas_thread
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
    """A suggested derived column: a ratio or a difference of two numbers, with its gain as a chi-square."""

    name: str
    formula: str
    gain: float


def suggest_ratios(data: Dataset, settings: Settings, aucs: Mapping[str, float]) -> list[Ratio]:
    """The ratios and differences of the strongest numbers that would add most to a shaped fit.

    `aucs` gives the AUC, alone, of each column that may be used.
    """
    sample = data.train.only(aucs)
    if len(sample) > MOST_ROWS:
        positions = shuffled_positions(sample, settings.split.seed, settings.task_traits)
        sample = sample[np.flatnonzero(positions < MOST_ROWS / len(sample))]
    numbers: dict[str, Floats] = {}
    for name in sorted(aucs, key=lambda column: -aucs[column]):
        values = sample.columns[name]
        if not isinstance(values, Levels) and len(numbers) < MOST_COLUMNS:
            values = np.where(np.isin(values, special_codes(settings.data, name)), np.nan, values)
            if len(np.unique(values[~np.isnan(values)])) > FEWEST_VALUES:
                numbers[name] = values
    if len(numbers) < 2:
        return []
    features = settings.features.model_copy(update={"max_columns": None})
    shaped = for_folds(Settings(method="shaped", data=settings.data, features=features))
    with one_blas_thread():
        fit = prepare(sample, shaped).first(shaped)
    loss = Loss(2 * sample.outcomes - 1, fit.costs.by_row(sample), sample.weights)
    taken = [*data.schema.names, *data.provenance.left_out_columns, data.schema.target.name]
    ratios = []
    for candidate, gain in suggested(numbers, fit.solved.scores, loss):
        name = _unused_name(candidate, taken)
        taken.append(name)
        formula = f"{in_sql(candidate.first)} {candidate.operator} {in_sql(candidate.second)}"
        ratios.append(Ratio(name, formula, gain))
    return ratios


def _unused_name(candidate: Candidate, taken: list[str]) -> str:
    """A name for the new column, such as debt_over_income, that is not yet `taken`."""
    words = f"{candidate.first} {'over' if candidate.operator == '/' else 'less'} {candidate.second}"
    name = "_".join(re.findall(r"[^\W_]+", words))
    while find_column(name, taken):
        name += "_2"
    return name


def in_sql(column: str) -> str:
    """A column's name as a formula must write it: in double quotes, unless it reads as a column without them."""
    from svmscore.formulas.syntax import WrittenFormula

    with suppress(InputError):
        if column.isidentifier() and WrittenFormula("", f"{column} - {column}").column_names() == [column, column]:
            return column
    return '"' + column.replace('"', '""') + '"'
