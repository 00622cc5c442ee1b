"""What training saw in a raw column that is no predictor, but that a formula, a rule or the row filter reads."""

from collections.abc import Sequence

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.threads import on_threads
from svmscore.features.ranks import Ranks
from svmscore.features.summary import FEWEST_TO_LEARN, BlankSummary, CategoryColumn, NumberColumn, WatchedColumn
from svmscore.formulas.blanks import blank_rule
from svmscore.formulas.tree import Node
from svmscore.reading.columns.cells import matching_level, special_codes
from svmscore.reading.columns.lookalikes import why_useless
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Columns, Levels

MOST_LEVELS = 1000


def source_summary(
    column: ColumnType, values: Column, weights: Floats, settings: Settings, trees: Sequence[Node]
) -> WatchedColumn:
    """Summarise a source column's values. A category lists its common levels, and those that `trees` look for."""
    name = column.name
    dates = list[float]()
    if isinstance(values, Levels):
        mass = values.mass(weights)
        if len(mass) <= MOST_LEVELS and why_useless(values) != "free text":
            return _category(name, mass, settings, trees)
        blank = values.isin([MISSING_LEVEL])
    elif column.kind == "number":
        return NumberColumn.summarise(name, values, weights, special_codes(settings.data, name))[0]
    else:
        blank = np.isnan(values)
        if not blank.all():
            dates = [np.nanmin(values), np.nanmax(values)]
    return BlankSummary(column=name, usual={"blank": np.average(blank, weights=weights)}, dates=dates)


def _category(name: str, mass: dict[str, float], settings: Settings, trees: Sequence[Node]) -> CategoryColumn:
    sought = [level for tree in trees for node in tree.walk() if node.column == name for level in node.levels]
    common = [level for level, weight in mass.items() if weight >= FEWEST_TO_LEARN]
    levels = sorted({*common, *(matching_level(level, mass) or level for level in sought)})
    summary = CategoryColumn.summarise(name, mass, levels, sum(mass.values()))
    # A formula says for itself what a blank does, but it takes a misspelt level for "any other".
    is_unsure = "unseen" in summary.unlearned and blank_rule(name, settings.features) != "neutral"
    return summary.model_copy(update={"unlearned": ["unseen"] if is_unsure else []})


def ranks_of(summaries: Sequence[WatchedColumn], columns: Columns, weights: Floats) -> dict[str, Ranks]:
    """The ranks of the values in each number among these columns, by name."""
    numbers = [summary for summary in summaries if isinstance(summary, NumberColumn)]

    def ranks(summary: NumberColumn) -> Ranks:
        values = np.asarray(columns[summary.column])
        return Ranks.of(*NumberColumn.summarise(summary.column, values, weights, summary.special)[1:])

    names = [summary.column for summary in numbers]
    return dict(zip(names, on_threads(ranks, numbers), strict=True))


def level_shares_of(
    summaries: Sequence[WatchedColumn], columns: Columns, weights: Floats
) -> dict[str, dict[str, float]]:
    """For each category among these columns, the share of the rows in each level that it lists."""
    shares = {}
    for summary in summaries:
        if isinstance(summary, CategoryColumn) and isinstance(values := columns[summary.column], Levels):
            mass = values.mass(weights)
            total = sum(mass.values())
            shares[summary.column] = {level: mass.get(level, 0) / total for level in summary.levels if level}
    return shares
