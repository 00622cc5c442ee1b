"""`screen`: a line for each column. Only the training rows are judged against the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from svmscore.columns.cells import code_text
from svmscore.columns.inference import Inference
from svmscore.columns.values import MISSING_LEVEL
from svmscore.config.schema import Direction, Settings
from svmscore.data.column_notes import special_option
from svmscore.data.dataset import Dataset, dataset_from, training_table
from svmscore.data.source_leaks import source_leaks
from svmscore.errors import InputError, listed
from svmscore.features.codes import likely_codes
from svmscore.features.profile import Profile
from svmscore.features.selection import Binned, root_shares_of
from svmscore.features.summary import ColumnSummary, NumberColumn
from svmscore.features.tallies import NumberTally
from svmscore.features.trend import trend_of
from svmscore.formulas.tree import sources_of
from svmscore.notices import Notice
from svmscore.progress import Progress
from svmscore.risk.discrimination import Ranking
from svmscore.risk.screening import TOO_GOOD, information_value, suspected_leaks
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


def screen(settings: Settings, progress: Progress, with_ratios: bool = False) -> Screening:
    if not settings.task_traits.weighs_classes:
        raise InputError(f"screen does not apply to task: {settings.task}, which has no defaults to rank.")
    progress("reading", 0, 1)
    table = training_table(settings)
    data = dataset_from(table, settings)
    settings = data.resolved(settings)
    train = data.train
    root_shares = root_shares_of(data.train.weights)
    codes = {}
    lines = {}
    profiles = {}
    counts = {}
    bins = {}
    evidence = np.empty((len(train.columns), len(train)), np.float32)
    for position, name in enumerate(train.columns):
        progress("screening", position, len(train.columns))
        binned = Binned.of(train.tallies, name, settings)
        profiles[name] = binned.summary, Profile.learn(binned.tally)
        counts[name] = binned.rows, binned.defaults
        if isinstance(binned.tally, NumberTally) and (found := likely_codes(binned.tally)):
            codes[name] = found
        lines[name] = _alone(binned, profiles[name][1], data, information_value(*counts[name]))
        bins[name] = binned.bins.astype(np.int16)
        evidence[position] = binned.standardised(root_shares)
    for name, why in suspected_leaks(counts, lambda name, rows: bins[name][rows], train.outcomes).items():
        lines[name] = replace(lines[name], suspect=f"leak: {why}")
    for leak in source_leaks(train, data.derivation.formulas, settings):
        lines[leak.derived] = replace(lines[leak.derived], suspect=f"leak: of its source {leak.source}, {leak.why}")
    for name in lines:
        for source in sources_of(name, data.derivation.formulas):
            if source in lines and lines[source].suspect and not lines[name].suspect:
                lines[name] = replace(lines[name], suspect=f"leak: its source {source} is a suspect")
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
    notices = [*data.notices, *_codes_note(codes, list(train.columns), settings)]
    return Screening(
        data,
        [lines[name] for name in (*table.source.columns, *settings.data.derive) if name in lines],
        profiles,
        notices,
        ratios,
        settings,
    )


def _codes_note(codes: dict[str, list[float]], columns: list[str], settings: Settings) -> Iterator[Notice]:
    if not codes:
        return
    texts = {name: list(map(code_text, own)) for name, own in codes.items()}
    distinct = ", ".join(map(code_text, sorted({code for own in codes.values() for code in own})))
    message = f"{distinct} look like special codes in {listed(codes, 5)}, but are read as amounts."
    yield Notice("possible-special", f"{message} If they are codes: {special_option(texts, columns, settings)}")


def _alone(binned: Binned, profile: Profile, data: Dataset, iv: float) -> Screened:
    summary = binned.summary
    train = data.train
    test = data.test
    name = summary.column
    outcomes = train.outcomes
    weights = train.weights
    auc = Ranking.of(binned.evidence[binned.bins], outcomes, weights).auc
    trend = None
    if isinstance(summary, NumberColumn):
        values = np.asarray(train.columns[name])
        ordinary = summary.ordinary(values)
        trend = trend_of(values[ordinary], outcomes[ordinary], weights[ordinary])
        by_value = Ranking.of(np.where(ordinary, values, summary.median), outcomes, weights).auc
        auc = max(auc, by_value, 1 - by_value)
    return Screened(
        column=name,
        type="number" if trend else "category",
        missing=summary.usual["blank"],
        iv=iv,
        auc=auc,
        trend=trend,
        psi=psi(profile.count(summary, test.columns[name], test.weights), np.array(profile.counts)) if test else None,
        suspect=f"leak: alone it has an AUC of {auc:.3f}" if auc > TOO_GOOD else None,
    )


def _left_out(inference: Inference, name: str, why: str) -> Screened:
    missing = float(inference.levels(name).isin([MISSING_LEVEL]).mean())
    kind = "empty"
    if missing < 1:
        kind = "number" if inference.number_cells(name).mostly_numbers else "category"
    return Screened(name, kind, missing, suspect=_SUSPECTS.get(why), left_out=why)
