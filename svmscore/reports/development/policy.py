"""The policy, tried on the development rows: decisions, rules, reasons, and what a blank is worth."""

from dataclasses import dataclass, field

import numpy as np

from svmscore.book.citations import Citations, ReasonTally
from svmscore.core.arrays import Floats, Indices
from svmscore.formulas.tree import TRUE, UNKNOWN
from svmscore.model.blanks import BlankTally
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE, DECISIONS
from svmscore.reports.blocks import Block, Section, Tabulated, Text
from svmscore.reports.development.report_data import ScoredSet
from svmscore.reports.model_view import policy_sentence
from svmscore.reports.tables import reason_grid
from svmscore.reports.words import count, grid_of, percent
from svmscore.risk.observed import Observed
from svmscore.training.dataset.sample import Sample

REASONS_GIVEN = 4


@dataclass
class Trial:
    """What the model does with the training rows and the test rows."""

    decisions: dict[str, Indices] = field(default_factory=dict)  # by set
    rule_results: list[Floats] = field(default_factory=list)  # rules x rows, by batch
    cited: ReasonTally = field(default_factory=ReasonTally)
    blanks: BlankTally = field(default_factory=lambda: BlankTally(0, {}))

    @classmethod
    def of(cls, model: RiskModel, sets: list[ScoredSet]) -> "Trial":
        trial = cls()
        for scored in sets:
            trial.decisions[scored.name] = np.concatenate([trial._decide(model, batch) for batch in scored.batches()])
        return trial

    def _decide(self, model: RiskModel, batch: Sample) -> Indices:
        """Decide a batch, and tally its rule results, reasons and blanks."""
        inputs = model.inputs.columns.input_names
        rows = model.assess(batch.raw(inputs))
        decisions = model.decide(rows)
        self.rule_results.append(rows.rule_results.astype(np.float32))
        if model.score.explanation:  # a kernel model gives no reasons, and would score every row again for each column
            self.cited.note(Citations.to_tally(model, rows, REASONS_GIVEN), rows, decisions != APPROVE, batch.weights)
            self.blanks += BlankTally.of(model, rows, batch.weights, inputs)
        return decisions


def policy_section(model: RiskModel, sets: list[ScoredSet]) -> Section:
    """The section on the policy: its decisions, its rules, who gets each reason, and what a blank is worth."""
    trial = Trial.of(model, sets)
    opening = "The model has no policy. Below, a score of 0 or more counts as a decline, and any other as an approval."
    if model.lending.policy:
        opening = f"The policy is: {policy_sentence(model)}."
    blocks: list[Block] = [Text(opening, "plain"), _decisions_table(trial, sets)]
    if model.lending.rules:
        blocks.append(_rules_table(model, trial, sets))
    if not model.score.explanation:
        blocks.append(Text("This kernel gives no reasons. `svmscore explain DATA --blanks` tries the blanks."))
    if +trial.cited.any:
        legend = (
            f"Rows that are not approved, in training and test together, each with up to {REASONS_GIVEN} reasons. "
            "First counts those whose main reason it is. Who gives the values that they hold: "
            "the wording must be true of them all."
        )
        blocks.append(Tabulated(reason_grid(trial.cited, model.code_texts), "Who gets each reason", legend))
    if trial.blanks.declined:
        blocks.append(_blanks_block(model, trial.blanks))
    return "The policy", blocks


def _decisions_table(trial: Trial, sets: list[ScoredSet]) -> Tabulated:
    rows = []
    for scored in sets:
        for position, decision in enumerate(DECISIONS.tolist()):
            with_decision = np.flatnonzero(trial.decisions[scored.name] == position)
            if not len(with_decision):
                continue
            seen = scored.seen[with_decision]
            weight = seen.weights.sum()
            cells = {"Set": scored.name, "Decision": decision, "Rows": count(weight)}
            cells["Share"] = percent(weight / scored.seen.weights.sum())
            cells["Defaults"] = count(float(seen.weights @ seen.outcomes))
            cells["Rate"] = percent(seen.mean(seen.outcomes))
            cells["Mean PD"] = percent(seen.mean(scored.expected[with_decision]))
            rows.append(cells)
    return Tabulated(grid_of(rows), "Decisions")


def _rules_table(model: RiskModel, trial: Trial, sets: list[ScoredSet]) -> Tabulated:
    everyone = Observed.joined([scored.seen for scored in sets])
    rows = []
    for rule, rule_results in zip(model.lending.rules, np.concatenate(trial.rule_results, axis=1), strict=False):
        fired = everyone[np.flatnonzero(rule_results == TRUE)]
        cells = {"Code": rule.code, "When": rule.when, "Then": rule.then, "Wording": rule.text}
        cells["Fired"] = count(fired.weights.sum())
        cells["Their default rate"] = percent(fired.mean(fired.outcomes) if len(fired.scores) else None)
        cells["Undecided"] = count(everyone.weights[rule_results == UNKNOWN].sum())
        rows.append(cells)
    legend = "Training and test rows together. A rule that a blank leaves undecided refers the applicant."
    return Tabulated(grid_of(rows), "Rules", legend)


def _blanks_block(model: RiskModel, tally: BlankTally) -> Block:
    declined = f"the {count(tally.declined)} declined"
    helping = sorted((name for name, weight in tally.helped.items() if weight), key=lambda name: -tally.helped[name])
    if not helping:
        return Text(
            f"Nobody gains by a blank: none of {declined} would be approved for leaving one column blank.", "plain"
        )
    rules = {shape.column: shape.blanks for shape in model.score.encoder.shapes}
    rows = []
    for name in helping:
        rule = rules.get(name, "learned") if name in model.score.encoder.names else "by its formulas"
        rows.append([name, rule, count(tally.helped[name]), percent(tally.shares[name])])
    legend = (
        f"Those of {declined}, in training and test together, who would be approved if that column alone were blank. "
        "No other column's blank helps anyone."
    )
    return Tabulated((["Column", "A blank is", "Would be approved", "Share"], rows), "What a blank is worth", legend)
