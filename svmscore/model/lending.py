"""The lender's own choices, which turn a score into a decision, a limit and a price."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.notices import is_among
from svmscore.core.records import Record
from svmscore.features.ranks import Ranks
from svmscore.features.summary import FAR, UNSURE
from svmscore.formulas import expressions as ex
from svmscore.formulas.blanks import blank_rule, passes_blank
from svmscore.formulas.lowering import is_true, may_be_true
from svmscore.formulas.tree import FALSE, TRUE, UNKNOWN, Formula, Node, Rule, Strategy, needed_for
from svmscore.model.assessed import Assessed
from svmscore.model.flags import IS_OUTSIDE, ConditionExpressions, Limits
from svmscore.model.inputs import Inputs
from svmscore.model.rating import Outputs, Rating
from svmscore.model.score import Score
from svmscore.model.wording import Coded, SavedReason, saved_reasons, source_codes
from svmscore.reading.files.names import require_column
from svmscore.risk.calibration import BEYOND_ANY_SCORE

DECISIONS = np.array(["approve", "refer", "decline"])
APPROVE, REFER, DECLINE = range(3)
_NOT_AS_REQUIRED = ("blank", "unseen", "range")


def never_negative(offers: Sequence[Formula], allow: Sequence[str]) -> list[Formula]:
    """The offers with a negative amount made blank, so that it refers. `allow` may accept one, as for a discount."""
    guarded = []
    for offer in offers:
        if not offer.levels and not is_among("negative-offer", offer.name, allow):
            offer = offer.replaced(tree=Node(op="unless_negative", args=[offer.tree]))
        guarded.append(offer)
    return guarded


def as_written(offer: Formula) -> Formula:
    """An offer without the guard that `never_negative` put on it; the very same object if it has none."""
    return offer.replaced(tree=offer.tree.args[0]) if offer.tree.op == "unless_negative" else offer


def offer_column(offer: Formula, values: Floats, is_declined: Mask) -> np.ndarray:
    """An offer's output column, of numbers or text. It is blank for the declined."""
    values = np.where(is_declined, np.nan, values) + 0.0
    if offer.levels:
        return np.array(["", *offer.levels], object)[np.nan_to_num(values).astype(int)]
    return values


def offer_expression(offer: Formula, value: ex.Ref, declined: ex.Ref) -> ex.Expression:
    """The same computation as `offer_column`, as data for the exports."""
    if not offer.levels:
        return ex.Case([(ex.holds(declined), ex.BLANK)], value)
    named_levels = [(ex.Among(value, [place]), level) for place, level in enumerate(offer.levels, 1)]
    return ex.Case([(ex.holds(declined), ""), (ex.IsBlank(value), ""), *named_levels], "")


class SavedPolicy(Record):
    """The limits, rules and offers by which a model approves, refers or declines.

    The limits are scores, so that every export decides alike. A PD limit is saved as the last score within it.
    """

    approve_to: float
    refer_to: float
    required: list[str]
    rules: list[Rule] = []
    offers: list[Formula] = []
    stated: list[str] = []  # columns whose blank is `worst`, but could get past a rule that fills it in
    limits: Limits = {}

    @classmethod
    def of(cls, settings: Settings, rating: Rating, inputs: Inputs, strategy: Strategy) -> "SavedPolicy | None":
        """The policy that the settings ask for, or None if they give no limit, rule or offer."""

        def limit(pd: float | None, least_points: float | None, score: float | None = None) -> float | None:
            if pd is not None:
                score = math.nextafter(rating.calibration.first_score_above(pd), -math.inf)
            if least_points is not None:
                score = rating.points.highest_score_for(least_points, rating.calibration)
            return None if score is None else rating.points.cut_at(score)

        policy = settings.policy
        rules = strategy.rules
        read = needed_for((name for rule in rules for name in rule.tree.columns), inputs.formulas)[1]
        worst = [name for name in read if blank_rule(name, settings.features) == "worst"]
        stated = filled_by_rules(worst, rules, inputs.formulas)
        approve_to = limit(policy.max_pd, policy.min_points, policy.max_score)
        refer_to = limit(policy.refer_pd, policy.refer_points)
        if approve_to is None:
            if not strategy.trees:
                return None
            approve_to = BEYOND_ANY_SCORE
        names = [*inputs.columns.names, *(source.column for source in inputs.sources)]
        required = [require_column(name, names, "the model", "policy.required") for name in policy.required]
        refer_to = approve_to if refer_to is None else max(refer_to, approve_to)
        return cls(
            approve_to=approve_to,
            refer_to=refer_to,
            required=required,
            stated=stated,
            limits=number_limits(inputs.ranks, inputs.follow_the_date, settings.allow),
            rules=rules,
            offers=never_negative(strategy.offers, settings.allow),
        )

    @property
    def tests(self) -> list[Node]:
        """The formulas to work out for each row: the rules, and then a test for each offer.

        A blank offer leaves its test undecided, so that it refers as an undecided rule does.
        """
        undecided, false = (Node(op="number", numbers=[truth]) for truth in (UNKNOWN, FALSE))
        blanks = (Node(op="is_null", args=[offer.tree]) for offer in self.offers)
        return [
            *(rule.tree for rule in self.rules),
            *(Node(op="case", args=[is_blank, undecided, false]) for is_blank in blanks),
        ]

    @property
    def cut_off_rules(self) -> list[int]:
        """The positions of the rules that use the model. When one fires, the score's reasons are given."""
        return [position for position, rule in enumerate(self.rules) if rule.tree.uses_model]

    def _cut_offs(self, decision: int) -> tuple[float, list[int]]:
        """The highest score that escapes this decision; and the rules that use the model, and give it."""
        rules = [place for place in self.cut_off_rules if self.rules[place].then == DECISIONS[decision]]
        return self.refer_to if decision == DECLINE else self.approve_to, rules

    def refused_by_score(self, rows: Assessed) -> Mask:
        """Whether the score is a cause of each row's refer or decline. A score that only refers does not decline."""
        decisions = self.decisions(rows)
        is_cause = np.zeros(len(rows), bool)
        for decision in (REFER, DECLINE):
            limit, rules = self._cut_offs(decision)
            is_cause |= (decisions == decision) & (
                (rows.scores > limit) | (rows.rule_results[rules] == TRUE).any(axis=0)
            )
        return is_cause

    def refused_by_score_expression(
        self, score: ex.Ref, conditions: ConditionExpressions, rule_results: Sequence[ex.Ref]
    ) -> ex.Expression:
        """The same test as `refused_by_score`, as data for the exports.

        It is 1 where the score is a cause, 0 where only something else refuses the row, and -1 for an approval.
        """
        results: list[ex.Expression] = [-1]
        for decision in (REFER, DECLINE):
            limit, rules = self._cut_offs(decision)
            causes = [ex.Compare(score, ">", limit), *(is_true(rule_results[place]) for place in rules)]
            results.append(ex.Case([(cause, 1) for cause in causes], 0))
        return self.to_expression(score, conditions, rule_results, results)

    def decisions(self, rows: Assessed) -> Indices:
        """Each row's decision, as a position in DECISIONS."""
        return np.maximum(self.by_score(rows.scores), self.at_best(rows))

    def by_score(self, scores: Floats) -> Indices:
        """The decision that each score would get from the limits alone, as a position in DECISIONS."""
        return np.searchsorted([self.approve_to, self.refer_to], scores)

    def refers_on(self, column: str, condition: str) -> bool:
        """Whether a condition in this column, such as a blank, turns an approval into a refer."""
        if column in self.required and condition in _NOT_AS_REQUIRED:
            return True
        if (column, condition) == IS_OUTSIDE:
            return True
        return condition in (UNSURE, FAR) or (condition == "blank" and column in self.stated)

    def at_best(self, rows: Assessed) -> Indices:
        """The decision that each row would get with the safest of scores."""
        decisions = np.full(len(rows), APPROVE)
        for (column, name), unsure in rows.conditions.items():
            if self.refers_on(column, name):
                decisions[unsure] = REFER
        decisions[rows.ruled_out] = REFER
        for rule, rule_results in zip(self.rules, rows.rule_results, strict=False):
            if rule.then == "decline":
                decisions[rule_results == TRUE] = DECLINE
        return decisions

    def to_expression(
        self,
        score: ex.Ref,
        conditions: ConditionExpressions,
        rule_results: Sequence[ex.Ref],
        results: Sequence[ex.Expression],
    ) -> ex.Expression:
        """The same choice as `decisions`, as data for the exports. `results` stand for approve, refer and decline."""
        declines = [
            is_true(truth) for rule, truth in zip(self.rules, rule_results, strict=False) if rule.then == "decline"
        ]
        declines.append(ex.Compare(score, ">", self.refer_to))
        refers = list(map(may_be_true, rule_results))
        if self.refer_to > self.approve_to:
            refers.append(ex.Compare(score, ">", self.approve_to))
        refers += [ex.holds(condition) for key, condition in conditions.items() if self.refers_on(*key)]
        branches = [(cause, results[DECLINE]) for cause in declines]
        branches += [(cause, results[REFER]) for cause in refers]
        return ex.Case(branches, results[APPROVE])

    def fired(self, rule_results: Floats) -> np.ndarray:
        """The codes of the rules that fired in each row, such as `K01;K02?` if the second could not be decided.

        `rule_results` is tests x rows.
        """
        texts = np.full(rule_results.shape[1], "", object)
        for rule, results in zip(self.rules, rule_results, strict=False):
            for truth, mark in ((TRUE, ""), (UNKNOWN, "?")):
                rows = np.flatnonzero(results == truth)
                texts[rows] += np.where(texts[rows] == "", rule.code + mark, f";{rule.code}{mark}").astype(object)
        return texts

    def fired_expression(self, rule_results: Sequence[ex.Ref]) -> ex.Expression:
        """The same text as `fired`, as data for the exports."""
        texts: list[tuple[ex.Condition, str]] = []
        for rule, truth in zip(self.rules, rule_results, strict=False):
            texts += [(is_true(truth), rule.code), (ex.Among(truth, [UNKNOWN]), f"{rule.code}?")]
        return ex.Joined(texts)


OPEN_POLICY = SavedPolicy(approve_to=BEYOND_ANY_SCORE, refer_to=BEYOND_ANY_SCORE, required=[])


class Lending(Record):
    """The part of a model that the lender chooses: its policy, its reason codes and the findings that it allows.

    A regression has no policy, but it may have reasons.
    """

    policy: SavedPolicy | None
    reason_codes: list[SavedReason]  # for each predictor, or none
    source_codes: dict[str, Coded]  # the lender's wording for a source's blank
    allow: list[str]

    @classmethod
    def of(cls, settings: Settings, inputs: Inputs, score: Score, policy: SavedPolicy | None) -> "Lending":
        """Join a policy with the reason codes and the `allow` of the settings."""
        reasons = inputs.columns.codebook.applied_to_reasons(settings.reasons)
        return cls(
            policy=policy,
            reason_codes=saved_reasons(reasons, score.effects),
            source_codes=source_codes(reasons, (source.column for source in inputs.sources)),
            allow=settings.allow,
        )

    @property
    def rules(self) -> list[Rule]:
        return self.policy.rules if self.policy else []

    @property
    def offers(self) -> list[Formula]:
        return self.policy.offers if self.policy else []

    @property
    def limits(self) -> Limits:
        return self.policy.limits if self.policy else {}

    @property
    def strategy(self) -> Strategy:
        return Strategy(self.rules, self.offers)

    @property
    def tests(self) -> list[Node]:
        return self.policy.tests if self.policy else []

    @property
    def knock_outs(self) -> list[tuple[int, Rule, float]]:
        """The rules that read a column, which are reasons: each with its position, and what it adds to its code.

        That is more than any column can, and more than any later rule.
        """
        rules = enumerate(self.rules)
        return [(place, rule, 1e20 * (len(self.rules) - place)) for place, rule in rules if rule.tree.columns]

    def decisions(self, rows: Assessed) -> Indices:
        """Each row's decision, as a position in DECISIONS. With no policy, only scores under 0 are approved."""
        return self.policy.decisions(rows) if self.policy else np.where(rows.scores < 0, APPROVE, DECLINE)

    def outputs(self, rows: Assessed) -> Outputs:
        """The `decision` column if there is a policy, and the `rule` column if it has rules."""
        if not self.policy:
            return {}
        decisions = {"decision": DECISIONS[self.policy.decisions(rows)]}
        return decisions | {"rule": self.policy.fired(rows.rule_results)} if self.rules else decisions

    def to_expression(
        self, score: ex.Ref, conditions: ConditionExpressions, rule_results: list[ex.Ref]
    ) -> dict[str, ex.Expression]:
        """The same columns as `outputs`, as data for the exports."""
        if not self.policy:
            return {}
        decisions = {"decision": self.policy.to_expression(score, conditions, rule_results, DECISIONS.tolist())}
        return decisions | {"rule": self.policy.fired_expression(rule_results)} if self.rules else decisions


def decision_counts(decisions: Indices) -> dict[str, int]:
    """How many rows got each decision, by its name."""
    return dict(zip(DECISIONS.tolist(), np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))


def number_limits(ranks: Mapping[str, Ranks], follow_the_date: Collection[str], allow: Sequence[str]) -> Limits:
    """The limits beyond which each number is referred.

    A number has none if `allow` lifts them, or if it is known to move on, as a base rate is.
    """
    limits = {}
    for name, distribution in ranks.items():
        if name not in follow_the_date and not is_among("out-of-range", name, allow):
            low, high = distribution.limits
            limits[name] = max(low, -ex.HUGE), min(high, ex.HUGE)
    return limits


def filled_by_rules(worst: Iterable[str], rules: Sequence[Rule], formulas: Sequence[Formula]) -> list[str]:
    """The columns among `worst`, whose blank must never help, for which a rule fills in the blank."""
    return [name for name in worst if not all(passes_blank(rule.tree, name, formulas) for rule in rules)]
