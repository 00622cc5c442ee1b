"""The table of groups, in the words of each task."""

from abc import ABC, abstractmethod

from svmscore.documents import Document, Records
from svmscore.render.screen import Screen
from svmscore.render.words import Grid, count, fixed, interval, percent, short
from svmscore.risk.calibration import BEYOND_ANY_SCORE
from svmscore.risk.table import GroupRow, GroupTable


class TableStyle(ABC):
    header: tuple[str, ...]
    rows_are: str
    outcome_title: str
    measure_name: str
    outcome_is_rate: bool

    @abstractmethod
    def outcome(self, row: GroupRow) -> float | None: ...

    @abstractmethod
    def outcome_text(self, row: GroupRow) -> str: ...

    @abstractmethod
    def measure(self, table: GroupTable) -> str:
        """The one figure by which to compare tables."""

    @abstractmethod
    def measures(self, table: GroupTable) -> str: ...

    @abstractmethod
    def own_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
        """By heading. `known` says whether any row of the table has an outcome."""

    def title(self, name: str, table: GroupTable) -> str:
        title = f"{name}: {count(table.rows)} {self.rows_are}"
        if table.ids is not None:
            title = f"{name}: {count(table.rows)} rows of {table.ids:,} loans"
        elif table.effective is not None:
            title = f"{name}: a weight of {count(table.rows)}, worth {table.effective:,.0f} borrowers"
        if table.known and table.known != table.rows:
            title += f", {count(table.known)} with an outcome"
        return title if table.defaults is None else f"{title}, {count(table.defaults)} defaults ({percent(table.rate)})"

    def grid(self, table: GroupTable) -> Grid:
        cuts = [row.score_to for row in table.groups[:-1]]
        digits = next((each for each in range(2, 9) if len({fixed(cut, each) for cut in cuts}) == len(set(cuts))), 9)
        own = [self.own_cells(row, bool(table.known)) for row in table.groups]
        return ["Grade" if table.groups[0].grade else self.header[0], *self.header[1:], "Share", *own[0]], [
            [
                row.grade or str(row.group),
                _score_range(row, digits),
                count(row.rows),
                percent(row.share),
                *cells.values(),
            ]
            for row, cells in zip(table.groups, own, strict=True)
        ]

    def show(self, screen: Screen, name: str, table: GroupTable) -> None:
        screen.heading(self.title(name, table))
        screen.table(*self.grid(table), [self.outcome(row) if table.known else row.share for row in table.groups])
        if measures := self.measures(table):
            screen.line(measures)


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

    def own_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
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

    def own_cells(self, row: GroupRow, known: bool) -> dict[str, str]:
        return {"Predicted": fixed(row.predicted), "Actual": fixed(row.actual)} if known else {}


STYLES: dict[str, TableStyle] = {"classification": _DefaultRates(), "regression": _Means()}


def table_document(table: GroupTable | None) -> Document | None:
    return table.model_dump() if table else None


def group_records(**tables: GroupTable | None) -> Records:
    return [{"set": name} | row.model_dump() for name, table in tables.items() if table for row in table.groups]


def _score_range(row: GroupRow, digits: int) -> str:
    start = None if row.score_from is None or row.score_from <= -BEYOND_ANY_SCORE else row.score_from
    end = None if row.score_to is None or row.score_to >= BEYOND_ANY_SCORE else row.score_to
    if (start or 0) >= BEYOND_ANY_SCORE or (end or 0) <= -BEYOND_ANY_SCORE:
        return "none"  # a grade that no PD of this model falls in
    if start is None:
        return "all" if end is None else f"below {fixed(end, digits)}"
    return f"{fixed(start, digits)} and up" if end is None else f"{fixed(start, digits)} to {fixed(end, digits)}"
