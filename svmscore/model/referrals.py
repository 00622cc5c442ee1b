"""The fields for which an applicant is referred. They are the first reasons, after any rule that fired."""

from collections.abc import Sequence

import numpy as np

from svmscore.core.arrays import Mask
from svmscore.formulas import expressions as ex
from svmscore.formulas.tree import UNKNOWN, needed_for
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.flags import ConditionExpressions
from svmscore.model.lending import REFER

_ABSENT = ("blank", "special")  # either leaves a rule undecided


def referral_weights(model: Model) -> list[float]:
    """The weight that each watched column has among the reasons when it refers a row.

    That is more than any contribution, less than any rule, and more than any later column.
    """
    return [1e12 * (len(model.watched) - position) for position in range(len(model.watched))]


def referring_fields(model: Model, rows: Assessed) -> Mask:
    """Whether each column is a cause of each row's referral: watched columns x rows."""
    causes = np.zeros((len(model.watched), len(rows)), bool)
    if not model.lending.policy:
        return causes
    positions = {summary.column: position for position, summary in enumerate(model.watched)}
    readers = _rules_reading(model)
    for (column, name), mask in rows.conditions.items():
        if column and model.lending.policy.refers_on(column, name):
            causes[positions[column]] |= mask
        elif name in _ABSENT and column in readers:
            causes[positions[column]] |= mask & (rows.rule_results[readers[column]] == UNKNOWN).any(axis=0)
    return causes & (model.lending.policy.decisions(rows) == REFER)


def referring_fields_expression(
    model: Model, conditions: ConditionExpressions, rule_results: Sequence[ex.Ref]
) -> tuple[list[ex.Stage], dict[str, ex.Ref]]:
    """The same computation as `referring_fields`, as data for the exports.

    It returns the stages; and for each column that can refer, a value that is 1 where it does.
    """
    if not model.lending.policy:
        return [], {}
    readers = _rules_reading(model)
    causes: dict[str, list[ex.Condition]] = {}
    for (column, name), condition in conditions.items():
        if column and model.lending.policy.refers_on(column, name):
            causes.setdefault(column, []).append(ex.holds(condition))
        elif name in _ABSENT and column in readers:
            undecided = ex.AnyOf([ex.Among(rule_results[rule], [UNKNOWN]) for rule in readers[column]])
            causes.setdefault(column, []).append(ex.AllOf([ex.holds(condition), undecided]))
    referred = ex.Ref("referred")
    fields = {column: ex.Ref(f"refers{place}") for place, column in enumerate(causes, 1)}
    values: dict[str, ex.Expression] = {
        fields[column].name: ex.Case([(ex.AllOf([ex.holds(referred), ex.AnyOf(column_causes)]), 1)], 0)
        for column, column_causes in causes.items()
    }
    decided = {referred.name: model.lending.policy.to_expression(ex.Ref("score"), conditions, rule_results, [0, 1, 0])}
    return [("decided", decided), ("cited", values)], fields


def _rules_reading(model: Model) -> dict[str, list[int]]:
    """For each raw column, the positions of the policy's tests that read it, directly or through a formula."""
    readers: dict[str, list[int]] = {}
    for position, tree in enumerate(model.lending.tests):
        for name in needed_for(tree.columns, model.inputs.formulas)[1]:
            readers.setdefault(name, []).append(position)
    return readers
