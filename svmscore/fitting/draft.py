"""A fit on its way to being a model, with the parts that every task's model has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmscore.columns.schema import Schema
from svmscore.config.schema import Settings
from svmscore.data.dataset import Dataset
from svmscore.data.derivation import with_sources
from svmscore.data.sample import Sample
from svmscore.errors import InputError
from svmscore.features.bin_table import BinTable
from svmscore.features.bins import Bins
from svmscore.features.ranks import Ranks
from svmscore.features.rules import ColumnRules
from svmscore.features.tallies import LevelTally, NumberTally
from svmscore.fitting.folds import HeldOut
from svmscore.fitting.results import Fit
from svmscore.formulas.tree import Formula
from svmscore.model.decision import Expansion, Polynomial
from svmscore.model.fitted import Optimum
from svmscore.model.reading import SavedReading
from svmscore.model.reasons import Effects, explain_model
from svmscore.model.sources import ranks_of, source_summary
from svmscore.model.wording import saved_reasons, source_codes
from svmscore.risk.observed import Observed
from svmscore.threads import on_threads


@dataclass(frozen=True)
class Draft:
    data: Dataset
    settings: Settings
    fit: Fit
    held: HeldOut | None
    train: Observed
    test: Observed | None

    @cached_property
    def _schema_and_formulas(self) -> tuple[Schema, list[Formula]]:
        derivation = self.data.derivation
        trees = [each.tree for each in derivation.rules]
        return with_sources(self.data.schema, self.fit.encoder.names, trees, derivation.formulas, derivation.types)

    @property
    def schema(self) -> Schema:
        """With only the columns that the model reads."""
        return self._schema_and_formulas[0]

    @cached_property
    def tallies(self) -> list[NumberTally | LevelTally]:
        """For each predictor."""
        tallies = self.fit.sample.tallies
        return on_threads(lambda name: tallies.of(ColumnRules.of(name, self.settings)), self.fit.encoder.names)

    @cached_property
    def tables(self) -> list[BinTable]:
        """For each predictor, in its usual bins."""
        rules = (ColumnRules.of(name, self.settings) for name in self.fit.encoder.names)
        return [BinTable.of(tally, Bins.usual(tally, own)) for tally, own in zip(self.tallies, rules, strict=True)]

    def _predictors_ranks(self) -> dict[str, Ranks]:
        numbers = (each for each in self.tallies if isinstance(each, NumberTally))
        return {each.summary.column: Ranks.of(each.values, each.rows) for each in numbers}

    def parts(self) -> dict[str, object]:
        settings = self.settings
        final = self.fit
        decision = self.fit.solved.decision
        explanation = None
        if isinstance(decision, Polynomial):
            explanation = explain_model(final.encoder, decision, final.x, final.sample.weights, final.reference_weights)
        schema = self.data.schema
        origin = self.data.provenance
        record = settings.model_dump()
        why = "not chosen for the card" if settings.traits.is_table else "beyond features.max_columns"
        passed_over = {name: why for name in schema.names if name not in final.sample.columns}
        schema, formulas = self._schema_and_formulas
        trees = [*(each.tree for each in formulas), *(each.tree for each in self.data.derivation.rules)]
        sources, filters = (
            [
                source_summary(each, self.data.train.sources[each.name], final.sample.weights, settings, trees)
                for each in types
            ]
            for types in (schema.sources, schema.filters)
        )
        record["data"]["path"] = record["split"]["test_path"] = record["tune"]["grid"] = None
        return {
            "settings": record | {"data": record["data"] | {"special": self.data.declared_codes}},
            "method": settings.method,
            "allow": settings.allow,
            "reading": {key: record["data"][key] for key in SavedReading.model_fields}
            | {"weight_kind": self.data.weight_kind},
            "thresholds": record["validation"],
            "columns": schema,
            "formulas": formulas,
            "sources": sources,
            "filters": filters,
            "ranks": self._predictors_ranks() | ranks_of(sources, self.data.train.sources, final.sample.weights),
            "source_codes": source_codes(settings.reasons, (each.name for each in schema.sources)),
            "encoder": final.encoder,
            "decision": decision,
            "optimum": optimum_of(final, settings),
            "explanation": explanation,
            "reason_codes": saved_reasons(settings.reasons, Effects.of(final.encoder, decision, explanation)),
            "provenance": origin.model_copy(update={"left_out_columns": origin.left_out_columns | passed_over}),
        }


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
    solved = final.solved
    soft = settings.model.margin == "soft"
    convex = not isinstance(solved.decision, Expansion) or solved.decision.kernel.convex
    norm = float(np.sqrt(solved.squared_norm)) if convex and solved.squared_norm is not None else None
    margin = final.task.least_margin(final.sample.outcomes, solved.scores)
    return Optimum(
        method=solved.solver,
        C=final.costs.C if soft and settings.traits.has_costs else None,
        interaction=solved.interaction,
        features=[[final.encoder.names[each] for each in own] for own in solved.features] if solved.features else None,
        delta=final.costs.delta if soft and final.task.weighs_classes else None,
        objective=solved.certificate.primal,
        dual_objective=solved.certificate.dual,
        gap=max(solved.certificate.gap, 0.0, *(each.gap for each in solved.stages)) if convex else None,
        certified=convex and solved.certificate.gap <= settings.model.tol,
        support_vectors=int(np.count_nonzero(solved.multipliers)),
        weight_norm=norm,
        functional_margin=margin,
        geometric_margin=margin / norm if margin is not None and norm else None,
        stages=list(solved.stages),
    )
