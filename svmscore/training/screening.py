"""`screen`: how well each column predicts alone, and what is suspect in it.

Only the training rows are judged against the outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from svmscore.config.schema import Direction, Settings
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.core.progress import Progress
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import BLANK, Bins
from svmscore.features.rules import ColumnRules
from svmscore.features.selection import Evidence
from svmscore.features.tallies import NumberTally
from svmscore.features.trend import trend_of
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.values import MISSING_LEVEL
from svmscore.training.dataset.leaks import Power
from svmscore.training.dataset.loading import Dataset, dataset_from
from svmscore.training.dataset.sample import Sample
from svmscore.training.dataset.tables import training_table

if TYPE_CHECKING:  # it needs the solver
    from svmscore.training.ratio_suggestions import Ratio
_SUSPECTS = {
    "id": "id: by its name",
    "row counter": "id: it counts the rows",
    "serial number": "id: by its name and values",
    "unnamed index": "id: an unnamed first column",
    "dates": "date: by its values",
}


@dataclass(frozen=True)
class Screened:
    """One column's line in the screening. A column that is left out has no figures but its share of blanks."""

    column: str
    type: str
    missing: float
    iv: float | None = None
    auc: float | None = None
    trend: Direction | None = None
    psi: float | None = None
    closest: str | None = None
    correlation: float | None = None
    suspect: str | None = None
    left_out: str | None = None  # why `train` would not use it


@dataclass(frozen=True)
class Screening:
    """What `screen` found: a line for each column, each predictor's table, and any ratios to suggest."""

    data: Dataset
    columns: list[Screened]  # in the file's order
    tables: dict[str, BinTable]
    notices: list[Notice]
    ratios: list["Ratio"] | None  # None unless they were asked for
    settings: Settings


def screen(settings: Settings, progress: Progress, with_ratios: bool = False, allow: Sequence[str] = ()) -> Screening:
    """Reads the training file, judges each column alone, and marks the suspected leaks and each column's closest."""
    if not settings.task_traits.weighs_classes:
        raise InputError(f"screen does not apply to task: {settings.task}, which has no defaults to rank.")
    progress("reading", 0, 1)
    table = training_table(settings)
    data = dataset_from(table, settings, allow)
    settings = data.resolved(settings)
    train = data.train
    real = train.real
    lines = {}
    tables = {}
    for position, name in enumerate(train.columns):
        progress("screening", position, len(train.columns))
        lines[name], tables[name] = _screened_alone(name, data, real, settings)
    for leak in data.leaks(settings):
        why = leak.suspicion.why
        suspects = dict.fromkeys(leak.through, f"leak: of its source {leak.column}, {why}")
        suspects[leak.column] = f"leak: {why}"
        lines |= {name: replace(lines[name], suspect=text) for name, text in suspects.items() if name in lines}
    ratios = None
    if with_ratios:
        from svmscore.training.ratio_suggestions import suggest_ratios

        progress("trying ratios", 0, 1)
        aucs = {name: line.auc or 0.5 for name, line in lines.items()}
        ratios = suggest_ratios(replace(data, train=real), settings, aucs)
    strength = Evidence.of(train.tallies, settings).strength(list(lines))
    for name in lines:
        if closest := strength.closest(name):
            lines[name] = replace(lines[name], closest=closest[0], correlation=closest[1])
    for name, why in data.provenance.left_out_columns.items():
        if name in table.source.columns:
            lines[name] = _left_out(Inference(table, settings.data), name, why)

    return Screening(
        data,
        [lines[name] for name in (*table.source.columns, *settings.data.derive) if name in lines],
        tables,
        data.notices,
        ratios,
        settings,
    )


def _screened_alone(name: str, data: Dataset, real: Sample, settings: Settings) -> tuple[Screened, BinTable]:
    """One predictor's line and table. Its AUC and PSI are from the `real` rows, whose outcomes were not inferred."""
    rules = ColumnRules.of(name, settings)
    tally = data.train.tallies.of(rules)
    table = BinTable.of(tally, Bins.usual(tally, rules))
    real_tally = tally
    real_table = table
    if real is not data.train:
        real_tally = real.tallies.of(rules)
        real_table = BinTable.of(real_tally, Bins.usual(real_tally, rules))
    line = Screened(
        column=name,
        type="number" if isinstance(tally, NumberTally) else "category",
        missing=table.rows[table.bins.labels.index(BLANK)] / sum(table.rows),
        iv=table.iv,
        auc=Power.of(real_tally, real_table).auc,
        trend=trend_of(tally) if isinstance(tally, NumberTally) else None,
        psi=data.test.table(name, real_table.bins).psi_from(real_table) if data.test else None,
    )
    return line, table


def _left_out(inference: Inference, name: str, why: str) -> Screened:
    """The line of a column that `train` would not use."""
    missing = float(inference.levels(name).isin([MISSING_LEVEL]).mean())
    kind = "empty"
    if missing < 1:
        kind = "number" if inference.number_cells(name).mostly_numbers else "category"
    return Screened(name, kind, missing, suspect=_SUSPECTS.get(why), left_out=why)
