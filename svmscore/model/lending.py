"""The lender's own choices, which turn a score into a decision: the policy, and the wording of reasons."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from svmscore import expressions as ex
from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Policy, Reason
from svmscore.errors import InputError, listed, quoted
from svmscore.files.names import named, require_column
from svmscore.model.feed import Conditions, Described
from svmscore.record import Record
from svmscore.risk.calibration import BEYOND_ANY_SCORE, Calibration

DECISIONS = np.array(["approve", "refer", "decline"])
APPROVE, REFER, DECLINE = range(3)
_UNSURE = ("blank", "unseen", "range")


class SavedPolicy(Record):
    """It acts on scores, so that every export decides alike. A PD limit is the last score within it."""

    approve_to: float
    refer_to: float
    required: list[str]

    @classmethod
    def of(cls, policy: Policy, calibration: Calibration, names: list[str]) -> "SavedPolicy | None":
        def last_score(pd: float) -> float:
            return math.nextafter(calibration.first_score_above(pd), -math.inf)

        approve_to = policy.max_score if policy.max_pd is None else last_score(policy.max_pd)
        if approve_to is None:
            return None
        refer_to = approve_to if policy.refer_pd is None else max(last_score(policy.refer_pd), approve_to)
        required = [require_column(name, names, "the model", "policy.required") for name in policy.required]
        return cls(approve_to=approve_to, refer_to=refer_to, required=required)

    def decisions(self, scores: Floats, conditions: Conditions) -> Indices:
        """Positions in DECISIONS."""
        return np.maximum(self.by_score(scores), self.at_best(conditions, len(scores)))

    def by_score(self, scores: Floats) -> Indices:
        return np.searchsorted([self.approve_to, self.refer_to], scores)

    def at_best(self, conditions: Conditions, count: int) -> Indices:
        """The decision that each row would get with the safest of scores."""
        decisions = np.full(count, APPROVE)
        for (column, name), rows in conditions.items():
            if column in self.required and name in _UNSURE:
                decisions[rows] = REFER
        return decisions

    def describe(self, score: ex.Ref, conditions: Described) -> ex.Expression:
        unsure = [
            (ex.holds(each), "refer")
            for (column, name), each in conditions.items()
            if column in self.required and name in _UNSURE
        ]
        beyond = [
            (ex.Compare(score, ">", self.refer_to), "decline"),
            (ex.Compare(score, ">", self.approve_to), "refer"),
        ]
        return ex.Case([*beyond[: 1 + (self.refer_to > self.approve_to)], *unsure], "approve")


OPEN_POLICY = SavedPolicy(approve_to=BEYOND_ANY_SCORE, refer_to=BEYOND_ANY_SCORE, required=[])


class SavedReason(Record):
    code: str
    text: str
    blank_code: str  # for a blank or a special code
    blank_text: str


def saved_reasons(reasons: Mapping[str, Reason], names: list[str]) -> list[SavedReason]:
    """For each column. Entries for other columns are passed over, so that one list can serve every model."""
    if not reasons:
        return []
    found = {name: own for name in names if (own := named(name, reasons))}
    if lacking := [name for name in names if name not in found]:
        raise InputError(
            f"reasons gives no code for {listed(lacking, 20)}.\nOnce there are codes, every column needs one."
        )
    texts: dict[str, str] = {}
    for wording in (each for own in found.values() for each in (own, own.blank) if each and each.text):
        if texts.setdefault(wording.code, wording.text) != wording.text:
            raise InputError(f"reasons gives the code {quoted(wording.code)} two texts.\nGive each code one.")
    codes = ((own.code, (own.blank or own).code) for own in found.values())
    return [
        SavedReason(code=code, text=texts.get(code, ""), blank_code=blank, blank_text=texts.get(blank, ""))
        for code, blank in codes
    ]


def code_texts(reasons: Mapping[str, SavedReason]) -> dict[str, str]:
    """In the order of the columns, which breaks ties."""
    return {
        code: text
        for each in reasons.values()
        for code, text in ((each.code, each.text), (each.blank_code, each.blank_text))
    }


def by_code(reasons: Mapping[str, SavedReason], by_column: Floats, conditions: Conditions) -> Floats:
    """Codes x rows: the contributions of the columns that share each code, summed."""
    position = {code: each for each, code in enumerate(code_texts(reasons))}
    sums = np.zeros((len(position), by_column.shape[1]))
    for (name, reason), part in zip(reasons.items(), by_column, strict=True):
        absent = conditions.get((name, "blank"), False) | conditions.get((name, "special"), False)
        sums[position[reason.code]] += np.where(absent, 0, part)
        sums[position[reason.blank_code]] += np.where(absent, part, 0)
    return sums


def describe_by_code(
    reasons: Mapping[str, SavedReason], by_column: Sequence[ex.Ref], conditions: Described
) -> list[ex.Expression]:
    terms: dict[str, list[ex.Expression]] = {code: [] for code in code_texts(reasons)}
    for (name, reason), part in zip(reasons.items(), by_column, strict=True):
        if reason.code == reason.blank_code:
            terms[reason.code].append(part)
            continue
        absent = ex.AnyOf(
            [ex.holds(conditions[name, each]) for each in ("blank", "special") if (name, each) in conditions]
        )
        terms[reason.code].append(ex.Case([(absent, 0.0)], part))
        terms[reason.blank_code].append(ex.Case([(absent, part)], 0.0))
    return list(map(ex.Sum, terms.values()))
