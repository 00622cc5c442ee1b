"""The one screening for columns that hold the outcome. A formula can hide one, so its sources are screened too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.errors import listed, quoted, set_option
from svmscore.core.notices import Degree, Notice
from svmscore.core.threads import on_threads
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import Bins
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import Tallies
from svmscore.formulas.tree import Formula, sources_of
from svmscore.reading.columns.values import Column, Levels, SortedColumns
from svmscore.reading.files.names import find_column
from svmscore.risk.observed import odd_mean_weight
from svmscore.training.dataset.sample import Sample
from svmscore.training.dataset.screening import Power, Suspicion, suspected_leaks

MOST_STRATA = 20
KNOWN_AT_DECISION = "Was it known when the loan was decided?"


@dataclass(frozen=True)
class Leak:
    column: str
    suspicion: Suspicion
    through: list[str]  # the derived columns that it reaches the model by


def screened_leaks(
    sample: Sample, formulas: Sequence[Formula], settings: Settings, known: Sequence[str] = ()
) -> list[Leak]:
    """The `known` columns are not suspected, and nor is one that is derived from them alone."""
    sample = sample.real
    if sample.relative or odd_mean_weight(sample.weights):  # a large loan is no more evidence than a small one
        sample = replace(sample, weights=np.ones(len(sample)))
    through: dict[str, list[str]] = {}
    for name in sample.columns:
        for source in sources_of(name, formulas):
            through.setdefault(source, []).append(name)
    hidden = [name for name in through if name not in sample.columns]
    behind = Tallies(SortedColumns.of(sample.raw(hidden)), sample.outcomes, sample.weights)
    tallies = dict.fromkeys(sample.columns, sample.tallies) | dict.fromkeys(hidden, behind)
    effect = sample.observed(sample.outcomes).design_effect(sample.outcomes)

    def power(name: str) -> Power:
        rules = ColumnRules.of(name, settings)
        tally = tallies[name].of(rules)
        return Power.of(tally, BinTable.of(tally, Bins.usual(tally, rules)).scaled(1 / effect))

    found = suspected_leaks(dict(zip(tallies, on_threads(power, tallies), strict=True)))
    return [
        Leak(name, suspicion, through.get(name, []))
        for name, suspicion in found.items()
        if not all(find_column(source, known) for source in sources_of(name, formulas) or [name])
    ]


def leak_notices(leaks: Sequence[Leak], sample: Sample, settings: Settings) -> Iterator[Notice]:
    for leak in leaks:
        name = leak.column
        finding = f"column {quoted(name)} may hold the outcome: {leak.suspicion.why}."
        if leak.through:
            finding += f" It reaches the model through the formula for {listed(leak.through)}."
        if name in sample.columns and leak.suspicion.is_plain and _is_like_a_weight(sample.columns[name]):
            finding += f" If it is a sampling weight: {set_option('data.weight', name)} ."
        dropped = [*settings.data.drop, *([name] if name in sample.columns else []), *leak.through]
        code = "leak" if leak.suspicion.is_plain else "possible-leak"
        degree: Degree = "slight" if leak.suspicion.may_be_sound else "serious"
        yield Notice(code, finding, name, mend={"data.drop": dropped}, question=KNOWN_AT_DECISION, degree=degree)


def _is_like_a_weight(values: Column) -> bool:
    """A sample that kept all defaulters and a share of the rest has a weight that gives the outcome away."""
    return not isinstance(values, Levels) and bool((values > 0).all()) and len(np.unique(values)) <= MOST_STRATA
