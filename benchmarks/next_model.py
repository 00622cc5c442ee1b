"""The next model, trained on a book that the last one chose: on the booked alone, and with --infer-from.

A model is developed on one third of a set. Of the next third it books the safest 65%, and only those keep their
outcomes. The last third judges. Each set is taken in all three rotations.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

from benchmarks import datasets
from benchmarks.datasets import print_header, print_row
from svmscore.config.loading import override
from svmscore.core.errors import SvmscoreError
from svmscore.core.executors import executor
from svmscore.core.threads import default_jobs
from svmscore.estimator.frames import score_table
from svmscore.model.file import model_text
from svmscore.model.fitted import RiskModel
from svmscore.reading.files.mixed import as_text
from svmscore.training.dataset.loading import dataset_from, load_dataset
from svmscore.training.dataset.tables import training_table
from svmscore.training.fitting.develop import develop
from svmscore.training.recalibration.recalibrate import recalibrate

BOOKED = 0.65
FEWEST_DEFAULTS = 300  # in a set, so that a third's booked loans have a few dozen
MOST_ROWS = 45_000


def one_rotation(method: str, case: tuple[str, int]) -> list[float] | None:
    """The old, naive and inferring models' AUCs; then their PDs for the once declined, and those applicants' rate."""
    name, rotation = case
    settings = datasets.real(name, **{"split.test_size": 0, "method": method})
    table = training_table(settings)
    whole = dataset_from(table, settings).train
    if whole.outcomes.sum() < FEWEST_DEFAULTS:
        return None
    rows = np.arange(0, len(whole), 1 + len(whole) // MOST_ROWS)
    first, second, last = (rows[(rotation + third) % 3 :: 3] for third in range(3))
    target = str(settings.data.target)
    cells = pa.table({column: as_text(table.rows.column(column)) for column in table.source.columns})

    with tempfile.TemporaryDirectory() as folder:

        def trained(chosen: np.ndarray, is_known: np.ndarray | bool, **given: object) -> RiskModel:
            chosen_cells = cells.take(whole.positions[chosen])
            labels = np.where(is_known, whole.outcomes[chosen], np.nan)
            parquet.write_table(
                chosen_cells.drop_columns(target).append_column("bad", pa.array(labels)), Path(folder, "t.parquet")
            )
            values = {"data.path": str(Path(folder, "t.parquet")), "data.target": "bad", "data.bad": "1"}
            own_settings = override(settings, values | given)
            return develop(load_dataset(own_settings), own_settings).model

        def scores(model: RiskModel, chosen: np.ndarray) -> np.ndarray:
            chosen_cells = cells.take(whole.positions[chosen]).drop_columns(target)
            return score_table(model, chosen_cells, scoring_blank_rows=True)[0].scores

        old = trained(first, True)
        limit = float(np.quantile(scores(old, second), BOOKED))
        old = recalibrate(old, None, {}, {"policy.max_score": limit}, 0).model
        Path(folder, "old.json").write_text(model_text(old))
        booked = scores(old, second) <= limit
        models = [old, trained(second, booked), trained(second, booked, **{"data.infer_from": f"{folder}/old.json"})]

    outcomes = whole.outcomes[last]
    judged = [scores(model, last) for model in models]
    declined = judged[0] > limit
    pds = [
        model.rating.calibration.pd(model_scores[declined]).mean()
        for model, model_scores in zip(models, judged, strict=True)
    ]
    return [*(roc_auc_score(outcomes, model_scores) for model_scores in judged), *pds, outcomes[declined].mean()]


def tried(method: str, case: tuple[str, int]) -> list[float] | None:
    """The booked may have too few defaults for any model."""
    try:
        return one_rotation(method, case)
    except SvmscoreError as error:
        print(f"{case}: {str(error).splitlines()[0]}", file=sys.stderr)
        return None


def print_figures(name: str, figures: np.ndarray) -> None:
    print_row(name, *(f"{auc:.4f}" for auc in figures[:3]), *(f"{rate:.1%}" for rate in figures[3:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="shaped")
    parser.add_argument("--sets", nargs="+", default=list(datasets.SETS))
    arguments = parser.parse_args()
    sides = ("old", "booked alone", "inferred")
    print_header("set", *(f"AUC: {side}" for side in sides), *(f"PD: {side}" for side in sides), "real rate")
    means = []
    with executor(arguments.method, default_jobs(), None) as mapper:
        for name in arguments.sets:
            results = list(mapper(tried, [(name, rotation) for rotation in range(3)]))
            if all(results):
                means.append(np.mean(results, axis=0))
                print_figures(name, means[-1])
    print_figures(f"mean of {len(means)}", np.mean(means, axis=0))


if __name__ == "__main__":
    main()
