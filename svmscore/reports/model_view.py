"""A model for a person and for a program: what `train` prints, and `bucket` without data."""

import re
from collections.abc import Iterator

from svmscore.config.schema import non_default_values
from svmscore.core.documents import Document
from svmscore.features.shapes import CategoryShape
from svmscore.model.card import card_records
from svmscore.model.fitted import Model, RiskModel
from svmscore.model.history import Provenance, StageOptimum
from svmscore.model.inputs import TargetFormula
from svmscore.model.segment import segment_text
from svmscore.reading.columns.schema import Schema
from svmscore.reports.blocks import Block, FactList, Tabulated, View
from svmscore.reports.card import card_table
from svmscore.reports.tables import decision_facts, group_points, group_records, group_table, table_document
from svmscore.reports.words import Facts, count, interval, percent, short
from svmscore.risk.calibration import BEYOND_ANY_SCORE

MOST_NAMED = 20  # columns in one list; the JSON has them all
COUNTED = ("left-out-columns", "left-out-rows", "filtered-rows")  # the codes whose counts `data_facts` gives

_SHOWN_OPTIONS = re.compile(r"features\.(?!directions|order|cuts|merge|blanks|keep)|model\.(?!C|delta|kernel|margin)")


class ModelFacts:
    """What is shown of any model, as facts, tables and a JSON document. `seconds` is how long its fit took."""

    def __init__(self, model: Model, seconds: float | None = None) -> None:
        self.model = model
        self.seconds = seconds
        self.kernel = str(model.history.trained_with.get("model.kernel"))

        self.tables = {
            name: table for name, table in (("Train", model.history.train), ("Test", model.history.test)) if table
        }

    def view(self) -> View:
        """The model in each output format."""
        records = group_records(train=self.model.history.train, test=self.model.history.test)
        return View(self.blocks(), self.document(), records, counted=COUNTED)

    def blocks(self) -> list[Block]:
        """The model for a person: its facts, and then its tables."""
        tables = [group_table(self.model, name, table) for name, table in self.tables.items()]
        return [FactList(self.facts()), *tables, *self.more_tables()]

    def document(self) -> Document:
        """The model as JSON. The keys about PDs are null here, and `RiskFacts` fills them in."""
        model = self.model
        optimum = model.history.optimum.model_dump()
        origin = model.history.provenance
        labels = model.inputs.columns.labels
        costs = {name: optimum.pop(name) for name in ("C", "delta")}
        return {
            "model_id": model.id,
            "model": {"id": model.id, "task": model.task, "method": model.traits.name, "kernel": self.kernel} | costs,
            "target": {
                "column": model.inputs.columns.target.name,
                "bad": labels.bad if labels else None,
                "good": labels.good if labels else None,
                "window": origin.window,
                "definition": definition_of(model.inputs.target_formula, origin),
                "as_of": origin.as_of,
                "rows": origin.rows,
                "defaults": origin.defaults,
                "share": None if origin.defaults is None else origin.defaults / origin.rows,
            },
            "inferred": origin.inferred_document,
            "columns": model.inputs.columns.names,
            "inputs": model.inputs.columns.input_names,
            "derived": {formula.name: formula.text for formula in model.inputs.formulas},
            "where": model.history.trained_with.get("data.where"),
            "directions": [
                shape.model_dump(include={"column", "direction", "source", "turn"})
                for shape in model.score.encoder.shapes
            ],
            "left_out": {
                "rows": origin.left_out_rows,
                "filtered": origin.filtered_rows,
                "columns": origin.left_out_columns,
            },
            "solver": optimum | {"seconds": self.seconds},
            "cuts": model.rating.cuts,
            **dict.fromkeys(("mu", "sigma", "ordered", "group_pd", "group_pd_low", "group_pd_high", "pd_out_of_fold")),
            "train": table_document(model.history.train),
            "test": table_document(model.history.test),
        }

    def facts(self) -> Facts:
        """The full list of facts: the data, the model, its policy and the proof of its fit."""
        model = self.model
        return [
            *data_facts(model.inputs.columns, model.history.provenance, model.inputs.target_formula),
            *formula_facts(model),
            ("Model", self._description()),
            *_direction_facts(model),
            *imposed_facts(model),
            *self.score_facts(),
            *self.policy_facts(),
            ("Proof", self._proof()),
        ]

    def model_facts(self) -> Facts:
        """The facts about the model and its scores alone, for a page that gives the rest elsewhere."""
        return [("Model", self._description()), *self.score_facts()]

    def _description(self) -> str:
        model = self.model
        words = [model.traits.name if not model.traits.has_costs else self.kernel]
        if model.traits.has_costs and model.traits.has_shapes:
            words = [f"{self.kernel} on shapes"]
        if model.history.trained_with.get("model.margin") == "hard":
            words.append("hard margin")
        options: Document = {"C": model.history.optimum.C, "delta": model.history.optimum.delta}
        for key, value in non_default_values(model.history.trained_with).items():
            if _SHOWN_OPTIONS.match(key):
                options[key.partition(".")[2]] = value
        words += [f"{key} {short(value)}" for key, value in options.items() if value is not None]
        return f"{', '.join(words)}; id {model.id}"

    def _proof(self) -> str:
        optimum = self.model.history.optimum
        if optimum.gap is None:
            return "none, as this kernel is not convex"
        proof = f"within {optimum.gap:.0e} of the optimum" if optimum.gap > 1e-12 else "at the optimum"
        return f"{proof}; the directions hold for every borrower" if self.model.traits.has_shapes else proof

    def solver_facts(self) -> Facts:
        """The facts about the optimum: each stage's objective and gap, and the margins."""
        optimum = self.model.history.optimum
        facts = [(f"Stage {number}", _stage(stage)) for number, stage in enumerate(optimum.stages, 1)]
        if self.model.traits.has_costs:
            gap = "no certificate" if optimum.gap is None else f"gap {optimum.gap:.1e}"
            facts.append(("Solver", f"primal {optimum.objective:.8g}, dual {optimum.dual_objective:.8g}, {gap}"))
        if optimum.features:
            features = "; ".join(" + ".join(columns) for columns in optimum.features)
            facts.append(("Features", f"{features}. Their interaction is {short(optimum.interaction)}"))
        margins = {"functional": optimum.functional_margin, "geometric": optimum.geometric_margin}
        known = ", ".join(f"{name} {short(value)}" for name, value in margins.items() if value is not None)
        vectors = f"{optimum.support_vectors:,} support vectors"
        return [*facts, ("Margins", f"{known}; {vectors}" if known else vectors)]

    def score_facts(self) -> Facts:
        """The facts about the scores and their cuts. Only a risk model has any."""
        return []

    def policy_facts(self) -> Facts:
        """The facts about the segment, the policy and any recalibration. Only a risk model has any."""
        return []

    def more_tables(self) -> list[Tabulated]:
        """The tables that follow the groups. A risk model has one, of its PDs."""
        return []


class RiskFacts(ModelFacts):
    """What is shown of a model that gives PDs, which adds its cuts, PDs, policy and any card."""

    model: RiskModel

    def blocks(self) -> list[Block]:
        return [*super().blocks(), card_table(self.model)] if self.model.card else super().blocks()

    def document(self) -> Document:
        calibration = self.model.rating.calibration
        risk_fields = self.model.rating.model_dump(include={"mu", "sigma", "ordered"})
        risk_fields |= {
            "pd_out_of_fold": calibration.out_of_fold,
            "decisions": self.model.history.decisions,
            "segment": segment_text(self.model.segment) or None,
            "scorecard": card_records(self.model) if self.model.card else None,
        }
        group_pds = calibration.model_dump(include={"group_pd", "group_pd_low", "group_pd_high"})
        return super().document() | risk_fields | group_pds

    def score_facts(self) -> Facts:
        model = self.model
        rule = model.history.trained_with.get("groups.rule")
        cuts = f"{rule} cuts"
        if rule == "sigma":
            cuts = "cuts in order" if model.rating.ordered else "cuts OUT OF ORDER"
        return [("Scores", f"mu {model.rating.mu:.4f}, sigma {model.rating.sigma:.4f} over non-defaulters; {cuts}")]

    def policy_facts(self) -> Facts:
        model = self.model
        facts = [("Segment", segment_text(model.segment))] if model.segment else []
        facts += [("Policy", policy_sentence(model))] if model.lending.policy else []
        facts += decision_facts(model.history.decisions)
        if parent := model.history.provenance.parent:
            facts.append(("Parent", f"recalibrated from {parent}; the train and test tables are from development"))
        return facts

    def more_tables(self) -> list[Tabulated]:
        calibration = self.model.rating.calibration
        rate = self.model.history.trained_with.get("probability.long_run_rate")
        source = "from out-of-fold scores" if calibration.out_of_fold else "IN-SAMPLE, so too favourable"
        if self.model.history.provenance.recalibrated_on:
            source = "refitted to later data"
        shifted = f", shifted to a mean of {percent(rate, 2)}" if isinstance(rate, float) else ""
        points = [f"{self.model.rating.points_at(pd):.0f}" for pd in calibration.group_pd]
        if self.model.card:
            points = group_points(self.model.card, self.model.rating.cuts)
        groups = zip(calibration.group_pd, calibration.group_pd_low, calibration.group_pd_high, strict=True)
        rows = [
            [
                self.model.rating.group_name(group).partition(" ")[2],
                percent(pd, 2),
                interval(low, high, 2),
                points[group],
            ]
            for group, (pd, low, high) in enumerate(groups)
        ]
        header = ["Grade" if self.model.rating.grades else "Group", "PD", "95% interval", "Points"]
        return [Tabulated((header, rows), f"Default probabilities, {source}{shifted}")]


def facts_of(model: Model, seconds: float | None = None) -> ModelFacts:
    """What is shown of a model, in the class that suits its kind."""
    return (RiskFacts if isinstance(model, RiskModel) else ModelFacts)(model, seconds)


def policy_sentence(model: RiskModel) -> str:
    """The policy in words: its limits, required columns, rules and offers."""
    policy = model.lending.policy
    given = model.history.trained_with
    if policy is None:
        return "none"

    def limit(score: float, pd_key: str, points_key: str) -> str:
        if abs(score) > BEYOND_ANY_SCORE / 2:
            return "every score" if score > 0 else "no score"
        pd = given.get(pd_key)
        points = given.get(points_key)
        if model.card:
            within = f" (a PD of {pd:.2%} at most)" if isinstance(pd, float) else ""
            return f"from {model.card.least_points(score)} points{within}"
        if isinstance(pd, float):
            return f"up to a PD of {pd:.2%}"
        return f"from {points:g} points" if isinstance(points, float) else f"up to a score of {score:.6g}"

    parts = [f"approve {limit(policy.approve_to, 'policy.max_pd', 'policy.min_points')}"]
    if policy.refer_to > policy.approve_to:
        parts.append(f"refer {limit(policy.refer_to, 'policy.refer_pd', 'policy.refer_points')}")
    if policy.required:
        parts.append(f"refer if one of these is blank, unseen or out of range: {', '.join(policy.required)}")
    parts += [f"{rule.then} if {rule.when} ({rule.code})" for rule in policy.rules]
    parts += [f"offer {offer.name} = {offer.text}" for offer in policy.offers]
    return "; ".join(parts)


def formula_facts(model: Model) -> Facts:
    """The facts that give `data.where` and each derived column's formula."""
    facts = [("Derived", f"{formula.name} = {formula.text}") for formula in model.inputs.formulas]
    where = model.history.trained_with.get("data.where")
    return [("Where", str(where)), *facts] if where else facts


def definition_of(target: TargetFormula | None, origin: Provenance) -> str | None:
    """What the outcome means, where a file of outcomes or the target's own formula says so."""
    if origin.definition or not target:
        return origin.definition
    *earlier, last = target.formulas
    return ", where ".join([last.text, *(f"{formula.name} = {formula.text}" for formula in earlier)])


def definition_facts(target: TargetFormula | None, origin: Provenance) -> Facts:
    """The fact that says what the outcome means and over which periods, if that is known."""
    definition = definition_of(target, origin)
    if not definition:
        return []
    if origin.as_of:
        definition += f", in the {origin.window} periods after {_some_of(origin.as_of)}"
    elif origin.window is not None:
        definition += f", at ages 0 to {origin.window}"
    return [("Meaning", definition)]


def data_facts(schema: Schema, origin: Provenance, target_formula: TargetFormula | None) -> Facts:
    """The facts about the training data: the target first, and last the columns and what was left out."""
    target = "Target", f"{schema.target.name}, in {count(origin.rows)} rows"
    if schema.labels:
        share = (
            f"{count(origin.defaults)} of {count(origin.rows)} rows ({percent((origin.defaults or 0) / origin.rows)})"
        )
        window = "" if origin.window is None else f", within {origin.window} periods"
        target = "Default", f"{schema.target.name} = {' or '.join(schema.labels.bad)}{window}: {share}"
    left_out = [f"{_some_of(names)} ({why})" for why, names in origin.left_out_by_reason.items()]
    if origin.filtered_rows:
        cause = "not open in an as-of period, or filtered out" if origin.as_of else "data.where"
        left_out.append(f"{origin.filtered_rows:,} rows ({cause})")
    if origin.left_out_rows > origin.filtered_rows:
        left_out.append(
            f"{origin.left_out_rows - origin.filtered_rows:,} rows (no outcome, a weight of 0, or all blank)"
        )
    inferred = [("Inferred", origin.inferred.sentence)] if origin.inferred else []
    columns = [("Columns", _some_of(schema.names)), ("Left out", "; ".join(left_out) or "nothing")]
    return [target, *definition_facts(target_formula, origin), *inferred, *columns]


def _some_of(names: list[str]) -> str:
    shown = ", ".join(names[:MOST_NAMED])
    return f"{shown} and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else shown


def _stage(stage: StageOptimum) -> str:
    penalties = ", ".join(f"{name} {value:.3g}" for name, value in stage.penalties.items())
    return f"primal {stage.objective:.8g}, dual {stage.dual_objective:.8g}, gap {stage.gap:.1e}; penalties: {penalties}"


def _direction_facts(model: Model) -> Iterator[tuple[str, str]]:
    """A fact for each direction, which names the columns that have it."""
    titles = {"up": "Risk up", "down": "Risk down", "valley": "Valley", "peak": "Peak", "free": "Free"}
    for direction, title in titles.items():
        names = []
        for shape in model.score.encoder.shapes:
            if shape.direction == direction:
                turn = "" if shape.turn is None else f" at {shape.turn:,.6g}"
                names.append(f"{shape.column}{turn} (given)" if shape.source == "given" else shape.column)
        if names:
            yield title, ("with " if direction in ("up", "down") else "") + _some_of(names)


def imposed_facts(model: Model) -> Iterator[tuple[str, str]]:
    """The facts about what the modeller imposed: cuts, merged levels and rules for blanks."""
    shapes = model.score.encoder.shapes
    if cut := [shape.column for shape in shapes if getattr(shape, "cuts", None)]:
        yield "Own cuts", ", ".join(cut)
    merged = [shape for shape in shapes if isinstance(shape, CategoryShape) and shape.merged]
    if merged:
        yield "Merged", ", ".join(f"{shape.column} ({', '.join(shape.merged)})" for shape in merged)
    for rule in ("neutral", "worst"):
        if names := [shape.column for shape in shapes if shape.blanks == rule]:
            yield "Blanks", f"{rule} in {'every column' if len(names) == len(shapes) else ', '.join(names)}"
