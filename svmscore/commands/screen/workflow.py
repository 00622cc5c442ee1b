"""`screen`: a line for each column. Only the training rows are judged against the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from svmscore.columns.inference import Inference
from svmscore.columns.values import MISSING_LEVEL
from svmscore.config.schema import Direction, Settings
from svmscore.data.dataset import Dataset, dataset_from, training_table
from svmscore.data.leaks import screened_leaks
from svmscore.errors import InputError
from svmscore.features.profile import Profile
from svmscore.features.selection import Binned, root_shares_of
from svmscore.features.summary import ColumnSummary, NumberColumn
from svmscore.features.trend import trend_of
from svmscore.notices import Notice
from svmscore.progress import Progress
from svmscore.risk.screening import information_value
from svmscore.risk.stability import psi

if TYPE_CHECKING:  # it needs the solver
    from svmscore.commands.screen.ratios import Ratio
_SUSPECTS = {
    "id": "id: by its name",
    "row counter": "id: it counts the rows",
    "serial number": "id: by its name and values",
    "unnamed index": "id: an unnamed first column",
    "dates": "date: by its values",
}


@dataclass(frozen=True)
class Screened:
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
    data: Dataset
    columns: list[Screened]  # in the file's order
    profiles: dict[str, tuple[ColumnSummary, Profile]]
    notices: list[Notice]
    ratios: list["Ratio"] | None  # None unless they were asked for
    settings: Settings


def screen(settings: Settings, progress: Progress, with_ratios: bool = False, allow: Sequence[str] = ()) -> Screening:
    if not settings.task_traits.weighs_classes:
        raise InputError(f"screen does not apply to task: {settings.task}, which has no defaults to rank.")
    progress("reading", 0, 1)
    table = training_table(settings)
    data = dataset_from(table, settings, allow)
    settings = data.resolved(settings)
    train = data.train
    root_shares = root_shares_of(data.train.weights)
    lines = {}
    profiles = {}
    evidence = np.empty((len(train.columns), len(train)), np.float32)
    for position, name in enumerate(train.columns):
        progress("screening", position, len(train.columns))
        binned = Binned.of(train.tallies, name, settings)
        profiles[name] = binned.summary, Profile.learn(binned.tally, binned.summary)
        lines[name] = _alone(binned, profiles[name][1], data, information_value(binned.rows, binned.defaults))
        evidence[position] = binned.standardised(root_shares)
    for leak in screened_leaks(train, data.derivation.formulas, settings):
        why = leak.suspicion.why
        suspects = dict.fromkeys(leak.through, f"leak: of its source {leak.column}, {why}") | {
            leak.column: f"leak: {why}"
        }
        lines |= {name: replace(lines[name], suspect=text) for name, text in suspects.items() if name in lines}
    ratios = None
    if with_ratios:
        from svmscore.commands.screen.ratios import suggest_ratios

        progress("trying ratios", 0, 1)
        aucs = {name: each.auc or 0.5 for name, each in lines.items()}
        ratios = suggest_ratios(data, settings, aucs)
    correlations = evidence @ evidence.T
    names = list(lines)
    np.fill_diagonal(correlations, 0)
    for name, row in zip(names, correlations, strict=True):
        if row[closest := int(np.abs(row).argmax())]:
            lines[name] = replace(lines[name], closest=names[closest], correlation=round(float(row[closest]), 4))
    for name, why in data.provenance.left_out_columns.items():
        if name in table.source.columns:
            lines[name] = _left_out(Inference(table, settings.data), name, why)

    return Screening(
        data,
        [lines[name] for name in (*table.source.columns, *settings.data.derive) if name in lines],
        profiles,
        data.notices,
        ratios,
        settings,
    )


def _alone(binned: Binned, profile: Profile, data: Dataset, iv: float) -> Screened:
    summary = binned.summary
    train = data.train
    test = data.test
    name = summary.column
    outcomes = train.outcomes
    weights = train.weights

    trend = None
    if isinstance(summary, NumberColumn):
        values = np.asarray(train.columns[name])
        ordinary = summary.ordinary(values)
        trend = trend_of(values[ordinary], outcomes[ordinary], weights[ordinary])

    return Screened(
        column=name,
        type="number" if trend else "category",
        missing=summary.usual["blank"],
        iv=iv,
        auc=binned.auc,
        trend=trend,
        psi=psi(profile.count(summary, test.columns[name], test.weights), np.array(profile.counts)) if test else None,
    )


def _left_out(inference: Inference, name: str, why: str) -> Screened:
    missing = float(inference.levels(name).isin([MISSING_LEVEL]).mean())
    kind = "empty"
    if missing < 1:
        kind = "number" if inference.number_cells(name).mostly_numbers else "category"
    return Screened(name, kind, missing, suspect=_SUSPECTS.get(why), left_out=why)
