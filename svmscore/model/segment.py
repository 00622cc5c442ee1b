"""Whom a model is for: the conditions that chose the rows it was trained or recalibrated on."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from svmscore.core.notices import is_among
from svmscore.core.records import Record
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.scope import Scope
from svmscore.formulas.tree import TRUE, Node, written_out
from svmscore.model.flags import IS_OUTSIDE, OUTSIDE, Conditions
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.values import Columns
from svmscore.reading.files.names import words_of

_PERIODS = {"period", "time", "month", "quarter", "year", "vintage", "cohort", "fy", "yyyymm"}
_OF_THE_LOAN = set("orig origination issue issued open opened opening booking approval application loan fiscal".split())


class SegmentCondition(Record):
    """One of the conditions that a row must meet to be in a model's segment."""

    text: str  # for people; only the tree is worked out
    tree: Node  # on raw columns alone

    @property
    def column(self) -> str:
        """The column under which the rows that fail are counted: the first that the condition reads."""
        return self.tree.columns[0]

    def is_allowed(self, allow: Sequence[str]) -> bool:
        """Whether `allow` lifts the condition, by accepting new values in a column that it reads."""
        return any(
            is_among(code, name, allow) for code in ("out-of-range", "feed-unseen") for name in self.tree.columns
        )


def segment_of(where: str, scope: Scope, is_passing: Callable[[ColumnType], bool]) -> list[SegmentCondition]:
    """The conditions of a `where` that say whom a model is for.

    They are the parts that AND joins, less those that only say which loans were at hand. `is_passing` says whether a
    column is of that kind: the outcome, an id, a period or a year.
    """
    from svmscore.formulas.syntax import WrittenFormula

    conditions = []
    for text in WrittenFormula("where", where).joined_by_and():
        tree = written_out(scope.condition("where", text), list(scope.formulas.values()))
        types = [scope.types[name] for name in tree.columns]
        dates = [column.name for column in types if column.kind == "date"]
        if types and not any(map(is_passing, types)) and not _fixes_a_date(tree, dates):
            conditions.append(SegmentCondition(text=text, tree=tree))
    return conditions


def _fixes_a_date(node: Node, dates: Collection[str]) -> bool:
    """Whether it sets a date against a constant. Against another date, as in the age of a credit file, it does not."""
    are_date_columns = [part.column in dates for part in node.args]
    if are_date_columns and all(are_date_columns):
        return False
    return node.column in dates or any(_fixes_a_date(part, dates) for part in node.args)


def is_named_like_a_period(name: str) -> bool:
    """Whether a name is like `time` or `issue_year`, and not like `term_months` or `time_at_address`."""
    words = set(words_of(name))
    return bool(words & _PERIODS) and words <= _PERIODS | _OF_THE_LOAN


def columns_read(conditions: Iterable[SegmentCondition]) -> list[str]:
    """The columns that these conditions read, each once, in the order in which they come."""
    return list(dict.fromkeys(name for condition in conditions for name in condition.tree.columns))


def rows_outside(segment: Iterable[SegmentCondition], columns: Columns, count: int) -> Conditions:
    """The rows that fail a condition of the segment or leave it undecided, by column and for any column.

    A condition whose columns are absent is passed over.
    """
    found: Conditions = {}
    for condition in segment:
        if all(name in columns for name in condition.tree.columns):
            fails = evaluate(condition.tree, columns, count) != TRUE
            found[condition.column, OUTSIDE] = fails | found.get((condition.column, OUTSIDE), np.zeros(count, bool))
    if found:
        found[IS_OUTSIDE] = np.any(list(found.values()), axis=0)
    return {key: rows for key, rows in found.items() if rows.any()}


def segment_text(segment: Sequence[SegmentCondition]) -> str:
    """The segment as one condition, for people to read."""
    texts = [f"({part.text})" if part.tree.op == "or" and len(segment) > 1 else part.text for part in segment]
    return " AND ".join(texts)
