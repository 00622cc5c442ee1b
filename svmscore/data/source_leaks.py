"""Sources that may hold the outcome. A formula can hide that, and `data.drop` does not stop it."""

from collections.abc import Sequence
from dataclasses import dataclass

from svmscore.columns.values import SortedColumns
from svmscore.config.schema import Settings
from svmscore.data.sample import Sample
from svmscore.features.selection import Binned
from svmscore.features.tallies import Tallies
from svmscore.formulas.tree import Formula, sources_of
from svmscore.risk.screening import TOO_GOOD, suspected_leaks


@dataclass(frozen=True)
class SourceLeak:
    source: str
    derived: str
    why: str
    is_plain: bool  # it all but gives the outcome alone


def source_leaks(sample: Sample, formulas: Sequence[Formula], settings: Settings) -> list[SourceLeak]:
    """Behind the sample's columns, and not among them. Each is judged beside those columns."""
    through = {source: name for name in sample.columns for source in sources_of(name, formulas)}
    through = {source: name for source, name in through.items() if source not in sample.columns}
    if not through:
        return []
    raw = [name for name in sample.columns if not sources_of(name, formulas)]
    tallies = Tallies(SortedColumns.of(sample.raw([*raw, *through])), sample.outcomes, sample.weights)
    binned = {name: Binned.of(tallies, name, settings) for name in tallies.columns}
    counts = {name: (each.rows, each.defaults) for name, each in binned.items()}
    suspects = suspected_leaks(counts, lambda name, rows: binned[name].bins[rows], sample.outcomes)
    leaks = []
    for source, name in through.items():
        if binned[source].auc > TOO_GOOD:
            leaks.append(SourceLeak(source, name, f"alone it has an AUC of {binned[source].auc:.3f}", True))
        elif source in suspects:
            leaks.append(SourceLeak(source, name, suspects[source], False))
    return leaks
