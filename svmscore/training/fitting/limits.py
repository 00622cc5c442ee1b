"""The limits on a fit's time and memory.

One that would take hours, or not fit in memory, is refused before it starts.
"""

import numpy as np

from svmscore.config.schema import Settings, Svm
from svmscore.core.errors import InputError
from svmscore.core.memory import machine_memory, release_freed_memory
from svmscore.core.notices import Notice
from svmscore.features.numeric import INDICATOR_FROM
from svmscore.features.terms import Term
from svmscore.svm.hessian import LARGEST_FACTORISATION, WOODBURY_BELOW
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.backends import curved_terms

MAX_QUADRATIC_FEATURES = 300
MAX_EXACT_KERNEL_ROWS = 50_000
MAX_SHAPED_TERMS = 10_000  # about 500 columns of numbers
SLOW_UNKNOWNS, SLOW_CELLS = 4000, 1e8  # of the Newton system, and rows x terms
SLOW_KERNEL_ROWS = 15_000
BYTES_A_CELL, BYTES_A_ROW = 44, 200  # at the peak of a fit with shapes: the final one, and a fold beside it
SPARE_CELLS = 40_000_000  # rows x columns, in all the folds that are held together
MOST_ROWS_HELD = 1_000_000  # beyond this, a fold's own blocks of rows fill the cores


def check_limits(terms: list[Term], rows: int, model: Svm) -> None:
    """Refuses a classic fit that has too many features, too many rows for its kernel, or too little memory."""
    curved = curved_terms(terms, model)
    if curved > MAX_QUADRATIC_FEATURES:
        raise InputError(
            f"the columns make {curved:,} features, over the limit of {MAX_QUADRATIC_FEATURES} for the quadratic map.\n"
            "Use features.numeric: shape, the linear kernel, or fewer columns: --set features.max_columns=40"
        )
    if model.uses_libsvm and rows > MAX_EXACT_KERNEL_ROWS:
        raise InputError(
            f"{rows:,} training rows are over the limit of {MAX_EXACT_KERNEL_ROWS:,} for an exact {model.kernel} fit.\n"
            + _kernel_remedy(model)
        )
    width = len(terms) + (model.landmarks or 0)
    # The Newton system is solved in the terms until the band has fewer than WOODBURY_BELOW rows for each.
    unknowns = min(width + curved * (curved + 1) // 2, min(rows, LARGEST_FACTORISATION) / WOODBURY_BELOW)
    _require_memory(8 * (rows * (3 * width + 30) + 4 * unknowns**2), "columns, features.ramps or model.landmarks")


def check_shaped_limits(terms: int, columns: int, rows: int) -> None:
    """Refuses a fit with shapes that has too many terms, or too little memory."""
    if terms > MAX_SHAPED_TERMS:
        raise InputError(
            f"the columns make {terms:,} terms, over the limit of {MAX_SHAPED_TERMS:,} for shapes.\n"
            "Lower features.max_columns, or leave it unset, and svmscore will choose the number."
        )
    _require_memory(
        rows * (BYTES_A_CELL * columns + BYTES_A_ROW) + 64 * terms**2, "or fewer columns: --set features.max_columns=50"
    )


def is_large(sample: Sample, settings: Settings) -> bool:
    """Whether a fit with shapes should spend a little time to save memory."""
    return settings.traits.has_shapes and not folds_in_memory(sample, settings)


def is_long(sample: Sample) -> bool:
    """Whether the sample has so many rows that a stage should keep nothing that it can make again."""
    return len(sample) > MOST_ROWS_HELD


def make_room(sample: Sample) -> None:
    """Gives freed memory back to the system, before a stage that needs much.

    It does so only on a long book: on a small one it would cost more time than the memory is worth.
    """
    if is_long(sample):
        release_freed_memory()


def folds_in_memory(sample: Sample, settings: Settings) -> int:
    """How many folds may be held beside the final fit. A fold that is being solved counts as two."""
    if not settings.traits.has_shapes or is_long(sample):  # a classic fit's memory goes by its terms
        return 0
    return int(min(SPARE_CELLS, machine_memory() / 200) // (len(sample) * len(sample.columns)))


def slow_fit_note(sample: Sample, settings: Settings) -> list[Notice]:
    """A notice if the fit will take minutes. It goes by the columns alone, so that it can come before the work."""
    model = settings.model
    rows = len(sample)
    most = settings.features.max_columns or len(sample.columns)
    blanks = sum(
        isinstance(values, np.ndarray) and np.isnan(values).mean() > INDICATOR_FROM
        for values in sample.columns.values()
    )
    features = (len(sample.columns) + blanks) * min(most / len(sample.columns), 1)
    terms = features * (features + 3) / 2 if curved_terms([Term("", "value")], model) else features
    if not settings.traits.has_shapes and min(rows, terms) > SLOW_UNKNOWNS and rows * terms > SLOW_CELLS:
        size = f"{rows:,} rows and about {terms:,.0f} terms will take minutes, or longer"
        remedy = "--set features.max_columns=40"
        if settings.task_traits.weighs_classes:
            remedy = f"features.numeric: shape, or {remedy}"
        return [Notice("slow-fit", f"{size}. Use {remedy}")]
    if model.uses_libsvm and rows > SLOW_KERNEL_ROWS:
        return [Notice("slow-fit", f"an exact kernel on {rows:,} rows will take minutes. {_kernel_remedy(model)}")]
    return []


def _kernel_remedy(model: Svm) -> str:
    approximable = model.kernel != "sigmoid" and model.coef0 >= 0
    return "Approximate it: --set model.landmarks=300" if approximable else "Use fewer rows, or another kernel."


def _require_memory(needed: float, fewer: str) -> None:
    if needed > (available := machine_memory()):
        raise InputError(
            f"this fit needs about {needed / 1e9:,.1f} GB of memory, over the limit of the machine's "
            f"{available / 1e9:,.1f} GB.\nUse fewer rows, {fewer}"
        )
