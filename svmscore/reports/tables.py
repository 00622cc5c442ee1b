"""The tables that several commands show: the groups, the decisions and the reasons."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from svmscore.book.citations import ReasonTally
from svmscore.core.documents import Document, Records
from svmscore.model.fitted import Model
from svmscore.reports.blocks import Tabulated
from svmscore.reports.words import DASH, Facts, Grid, count, fixed, grid_of, interval, percent, short
from svmscore.risk.calibration import BEYOND_ANY_SCORE
from svmscore.risk.points import CardPoints
from svmscore.risk.table import GroupRow, GroupTable


class TableStyle(ABC):
    """How a table of groups is worded for one task: default rates for classification, or means for regression."""

    header: tuple[str, ...]
    rows_are: str
    outcome_title: str
    measure_name: str
    outcome_is_rate: bool

    @abstractmethod
    def outcome(self, row: GroupRow) -> float | None:
        """A group's default rate, or its actual mean."""

    @abstractmethod
    def outcome_text(self, row: GroupRow) -> str:
        """A group's `outcome` as text."""

    @abstractmethod
    def measure(self, table: GroupTable) -> str:
        """The one figure by which to compare tables."""

    @abstractmethod
    def measures(self, table: GroupTable) -> str:
        """The line of figures that goes under a table."""

    @abstractmethod
    def task_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
        """A group's cells that depend on the task, by heading. `known` is whether the table has outcomes."""

    def title(self, name: str, table: GroupTable) -> str:
        """A table's title: its name, and how many rows, outcomes and defaults it has."""
        title = f"{name}: {count(table.rows)} {self.rows_are}"
        if table.ids is not None:
            title = f"{name}: {count(table.rows)} rows of {table.ids:,} loans"
        elif table.effective is not None:
            title = f"{name}: a weight of {count(table.rows)}, worth {table.effective:,.0f} borrowers"
        if table.known and table.known != table.rows:
            title += f", {count(table.known)} with an outcome"
        return title if table.defaults is None else f"{title}, {count(table.defaults)} defaults ({percent(table.rate)})"

    def block(self, name: str, table: GroupTable, card: CardPoints | None = None) -> Tabulated:
        """The groups as a table, with a line for each. A card's are given in points."""
        cuts = [row.score_to for row in table.groups[:-1] if row.score_to is not None]
        digits = _digits_to_tell_apart(cuts)
        ranges = group_points(card, cuts) if card else [_score_range(row, digits) for row in table.groups]
        group, score, size = self.header
        rows = []
        for row, span in zip(table.groups, ranges, strict=True):
            cells = {"Grade": row.grade} if row.grade else {group: str(row.group)}
            cells |= {"Points" if card else score: span, size: count(row.rows), "Share": percent(row.share)}
            rows.append(cells | self.task_cells(row, bool(table.known)))
        bars = [self.outcome(row) if table.known else row.share for row in table.groups]
        return Tabulated(grid_of(rows), self.title(name, table), self.measures(table), bars=bars)


class _DefaultRates(TableStyle):
    header = ("Group", "Score", "Borrowers")
    rows_are = "borrowers"
    outcome_title = "Default rate by group"
    measure_name = "AUC"
    outcome_is_rate = True

    def outcome(self, row: GroupRow) -> float | None:
        return row.rate

    def outcome_text(self, row: GroupRow) -> str:
        return percent(row.rate)

    def measure(self, table: GroupTable) -> str:
        return fixed(table.auc)

    def measures(self, table: GroupTable) -> str:
        if table.auc is None:
            return ""
        auc = f"AUC {table.auc:.3f} ({fixed(table.auc_low)}-{fixed(table.auc_high)})"
        return f"{auc}   group AUC {fixed(table.group_auc)}   KS {fixed(table.ks)}   mean PD {percent(table.mean_pd)}"

    def task_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
        if not known:
            return {"PD": percent(row.pd, 2)}
        return {
            "Defaults": count(row.defaults),
            "Rate": percent(row.rate),
            "95% interval": interval(row.rate_low, row.rate_high),
        }


class _Means(TableStyle):
    header = ("Band", "Prediction", "Rows")
    rows_are = "rows"
    outcome_title = "Actual mean by band"
    measure_name = "MAE"
    outcome_is_rate = False

    def outcome(self, row: GroupRow) -> float | None:
        return row.actual

    def outcome_text(self, row: GroupRow) -> str:
        return fixed(row.actual)

    def measure(self, table: GroupTable) -> str:
        return short(table.mae)

    def measures(self, table: GroupTable) -> str:
        return "" if table.mae is None else f"MAE {short(table.mae)}   RMSE {short(table.rmse)}   R2 {fixed(table.r2)}"

    def task_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
        return {"Predicted": fixed(row.predicted), "Actual": fixed(row.actual)} if known else {}


STYLES: dict[str, TableStyle] = {"classification": _DefaultRates(), "regression": _Means()}


def group_table(model: Model, name: str, table: GroupTable) -> Tabulated:
    """A model's table of groups. The training table also says how many of its rows were inferred."""
    block = STYLES[model.task].block(name, table, model.card)
    inferred = model.history.provenance.inferred
    if not inferred or table is not model.history.train:
        return block
    legend = f"With {count(inferred.rows)} inferred rows. The intervals and the AUC are of the real rows alone."
    return replace(
        block, title=f"{block.title}, {count(round(inferred.defaults, 1))} inferred", footer=f"{block.footer}\n{legend}"
    )


def group_points(card: CardPoints, cuts: Sequence[float]) -> list[str]:
    """The range of a card's total points in each group, as text. A score on a cut is in the riskier group."""
    least = [card.least_points(math.nextafter(cut, -math.inf)) for cut in np.clip(cuts, -1e6, 1e6)]
    between = [f"{low} to {high - 1}" if low < high else "none" for high, low in pairwise(least)]
    return [f"{least[0]} and up", *between, f"under {least[-1]}"] if least else ["all"]


def table_document(table: GroupTable | None) -> Document | None:
    """A table of groups as JSON, if there is one."""
    return table.model_dump() if table else None


def group_records(**tables: GroupTable | None) -> Records:
    """A CSV record for each group of each table, with the table's keyword as its `set`."""
    return [{"set": name} | row.model_dump() for name, table in tables.items() if table for row in table.groups]


def _digits_to_tell_apart(cuts: list[float]) -> int:
    """The fewest decimals, from 2 to 9, at which different cuts look different."""
    for digits in range(2, 9):
        if len({fixed(cut, digits) for cut in cuts}) == len(set(cuts)):
            return digits
    return 9


def _score_range(row: GroupRow, digits: int) -> str:
    start = None if row.score_from is None or row.score_from <= -BEYOND_ANY_SCORE else row.score_from
    end = None if row.score_to is None or row.score_to >= BEYOND_ANY_SCORE else row.score_to
    if (start or 0) >= BEYOND_ANY_SCORE or (end or 0) <= -BEYOND_ANY_SCORE:
        return "none"  # a grade that no PD of this model falls in
    if start is None:
        return "all" if end is None else f"below {fixed(end, digits)}"
    return f"{fixed(start, digits)} and up" if end is None else f"{fixed(start, digits)} to {fixed(end, digits)}"


def decision_facts(decisions: Mapping[str, int] | None) -> Facts:
    """The fact that gives each decision's count and share, if there are decisions."""
    if not decisions:
        return []
    total = sum(decisions.values()) or 1
    shares = (f"{name} {count(rows)} ({percent(rows / total)})" for name, rows in decisions.items())
    return [("Decisions", ", ".join(shares))]


def offer_text(value: float | str | None) -> str:
    """An offer as text, or a dash if there is none."""
    if isinstance(value, str) or value is None:
        return value or DASH
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def offer_cells(means: Mapping[str, float | None]) -> dict[str, str]:
    """A cell for the mean of each offer, by heading."""
    return {f"Mean {name}": offer_text(mean) for name, mean in means.items()}


def reason_grid(cited: ReasonTally, texts: Mapping[str, str], most_words: int | None = None) -> Grid:
    """How often each reason code was given, the commonest first, with the values held in each of its columns."""
    rows = []
    for code, any_rank in (+cited.any).most_common():
        held = [
            f"{column}: {values.text(most_words)}"
            for (held_code, column), values in cited.held.items()
            if held_code == code
        ]
        first, *others = [*filter(None, [texts.get(code)]), *held] or [""]
        rows.append([code, count(cited.first[code]), count(any_rank), first])
        rows += [["", "", "", line] for line in others]
    return ["Code", "First", "Any", "Text, and the values of those who got it"], rows
