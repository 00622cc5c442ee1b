"""A fit on its way to being a model, with the parts that every task's model has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError
from svmscore.core.threads import on_threads
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import Bins
from svmscore.features.ranks import Ranks
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import LevelTally, NumberTally
from svmscore.model.history import History, Optimum
from svmscore.model.inputs import Inputs, SavedReading
from svmscore.model.rating import Bands
from svmscore.model.reasons import explain_model
from svmscore.model.score import Score
from svmscore.model.score_function import Expansion, Polynomial
from svmscore.model.sources import level_shares_of, ranks_of, source_summary
from svmscore.reading.columns.loan_date import follows_the_date
from svmscore.risk.observed import Observed
from svmscore.training.dataset.derivation import with_sources
from svmscore.training.dataset.loading import Dataset
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.columns import why_not_chosen
from svmscore.training.fitting.folds import HeldOut
from svmscore.training.fitting.results import Fit


@dataclass(frozen=True)
class UnratedFit:
    """A finished fit that has no groups or PDs yet. It makes the parts that every task's model has."""

    data: Dataset
    settings: Settings
    fit: Fit
    held: HeldOut | None
    train: Observed
    test: Observed | None

    @cached_property
    def tallies(self) -> list[NumberTally | LevelTally]:
        """The training rows' tally of each predictor, in the encoder's order."""
        tallies = self.fit.sample.tallies
        return on_threads(lambda name: tallies.of(ColumnRules.of(name, self.settings)), self.fit.encoder.names)

    @cached_property
    def tables(self) -> list[BinTable]:
        """The training rows' table of each predictor, in its usual bins."""
        all_rules = (ColumnRules.of(name, self.settings) for name in self.fit.encoder.names)
        return [
            BinTable.of(tally, Bins.usual(tally, rules)) for tally, rules in zip(self.tallies, all_rules, strict=True)
        ]

    @cached_property
    def inputs(self) -> Inputs:
        """What the model knows of its input: only the columns that it reads, and how they looked in training."""
        derivation = self.data.derivation
        rule_trees = list(derivation.strategy.trees.values())
        schema, formulas = with_sources(
            self.data.schema, self.fit.encoder.names, rule_trees, derivation.formulas, derivation.types
        )
        trees = [*rule_trees, *(formula.tree for formula in formulas)]
        raw = self.data.train.sources
        weights = self.fit.sample.weights
        sources = [source_summary(column, raw[column.name], weights, self.settings, trees) for column in schema.sources]
        numbers = (tally for tally in self.tallies if isinstance(tally, NumberTally))
        ranks = {tally.summary.column: Ranks.of(tally.values, tally.rows) for tally in numbers}
        shares = level_shares_of(self.fit.encoder.columns, self.fit.sample.columns, weights)
        ranks |= ranks_of(sources, raw, weights)
        reading = self.settings.data.model_dump(include=set(SavedReading.model_fields))
        return Inputs(
            reading=SavedReading.model_validate(reading | {"weight_kind": self.data.weight_kind}),
            columns=schema,
            formulas=formulas,
            sources=sources,
            segment=derivation.segment,
            ranks=ranks,
            level_shares=shares | level_shares_of(sources, raw, weights),
            follow_the_date=[name for name in ranks if self._follows_the_date(name)],
            target_formula=self.data.target_formula,
        )

    def _follows_the_date(self, name: str) -> bool:
        months = self.data.months
        return months is not None and follows_the_date(np.asarray(self.data.train.raw([name])[name]), months)

    @cached_property
    def score(self) -> Score:
        """The model's score: the encoder and the score function, with an explanation if that is a polynomial."""
        final = self.fit
        decision = final.solved.decision
        explanation = None
        if isinstance(decision, Polynomial):
            explanation = explain_model(final.encoder, decision, final.x, final.sample.weights, final.reference_weights)
        return Score(method=self.settings.method, encoder=final.encoder, decision=decision, explanation=explanation)

    def history(self, rating: Bands) -> History:
        """The record of how the model was made: settings less paths, optimum, provenance and group tables."""
        settings = self.settings.with_data(
            path=None, outcomes=None, infer_from=None, special=self.data.declared_codes
        ).model_dump()
        settings["split"]["test_path"] = settings["tune"]["grid"] = None
        why = why_not_chosen(self.settings)
        provenance = self.data.provenance
        passed_over = {name: why for name in self.data.schema.names if name not in self.fit.sample.columns}
        return History(
            settings=settings,
            thresholds=settings["validation"],
            optimum=optimum_of(self.fit, self.settings),
            provenance=provenance.replaced(left_out_columns=provenance.left_out_columns | passed_over),
            train=rating.table(self.train),
            test=rating.table(self.test) if self.test else None,
        )


def observe(final: Fit, test: Sample | None) -> tuple[Observed, Observed | None]:
    """The training and test rows with the scores that `bucket` would give them."""
    decision = final.solved.decision
    train = final.sample.observed(decision.scores(final.x) if isinstance(decision, Polynomial) else final.solved.scores)
    if test is None:
        return train, None
    with np.errstate(over="ignore", invalid="ignore"):
        scores = decision.scores(final.encoder.transform(test.columns))
    if not np.isfinite(scores).all():
        raise InputError("a test row holds a number too large to score.\nMend it, or use features.numeric: rank.")
    return train, test.observed(scores)


def optimum_of(final: Fit, settings: Settings) -> Optimum:
    """What a model records of its solve: the costs, the objective, the duality gap and the margins."""
    solved = final.solved
    soft = settings.model.margin == "soft"
    convex = not isinstance(solved.decision, Expansion) or solved.decision.kernel.convex
    norm = float(np.sqrt(solved.squared_norm)) if convex and solved.squared_norm is not None else None
    margin = final.task.least_margin(final.sample.outcomes, solved.scores)
    features = None
    if solved.features:
        features = [[final.encoder.names[shape] for shape in summed] for summed in solved.features]
    return Optimum(
        method=solved.solver,
        C=final.costs.C if soft and settings.traits.has_costs else None,
        interaction=solved.interaction,
        features=features,
        delta=final.costs.delta if soft and final.task.weighs_classes else None,
        objective=solved.certificate.primal,
        dual_objective=solved.certificate.dual,
        gap=max(solved.certificate.gap, 0.0, *(stage.gap for stage in solved.stages)) if convex else None,
        certified=convex and solved.certificate.gap <= settings.model.tol,
        support_vectors=int(np.count_nonzero(solved.multipliers)),
        weight_norm=norm,
        functional_margin=margin,
        geometric_margin=margin / norm if margin is not None and norm else None,
        stages=list(solved.stages),
    )
