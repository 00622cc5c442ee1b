"""The classic method without shapes: an SVM on the columns' ranks and weights of evidence."""

from dataclasses import dataclass, replace

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.errors import NoModel, NotConverged, NotSeparable
from svmscore.features.encoder import Encoder, learn_encoder, learn_features, terms_of
from svmscore.features.terms import Term
from svmscore.svm.problem import Start
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.backends import backend_for
from svmscore.training.fitting.columns import with_chosen_columns
from svmscore.training.fitting.limits import check_limits
from svmscore.training.fitting.results import Costs, Fit, Method, Solved, with_seconds_of


@dataclass(frozen=True)
class Classic(Method):
    """The classic method without shapes, holding a sample's encoded features."""

    sample: Sample
    encoder: Encoder
    x: Floats  # features x rows

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Classic":
        """Prepares the method: chooses the columns, learns their features, and encodes the sample."""
        sample = with_chosen_columns(sample, settings)
        features = learn_features(sample.columns, sample.outcomes, sample.weights, settings)
        check_limits(terms_of(features), len(sample), settings.model)
        return cls(sample, *learn_encoder(features, sample.columns, sample.weights, settings))

    @property
    def nbytes(self) -> int:
        return self.x.nbytes

    def first(self, settings: Settings) -> Fit:
        check_limits(self.encoder.terms, len(self.sample), settings.model)  # `tune` reuses this for other kernels
        return self.at(settings, initial_costs(self.sample, settings))

    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        lower = self.at(settings, Costs(previous.costs.C, delta), previous.solved.start)
        return with_seconds_of(previous, lower) if previous.solved.start else lower

    def for_fold(self, settings: Settings, final: Fit, rows: Indices) -> Fit:
        start = final.solved.start
        fold_terms = [term.column for term in self.encoder.terms]
        final_terms = [term.column for term in final.encoder.terms]
        same_terms = settings.model.explicit and fold_terms == final_terms
        start = replace(start, cost_share=np.asarray(start.cost_share)[rows]) if start and same_terms else None
        return self.at(settings, fold_costs(final, self.sample), start)

    def at(self, settings: Settings, costs: Costs, start: Start | None = None) -> Fit:
        """The fit at these costs, from a warm `start` if there is one."""
        solved = solve_classic(self.x, self.encoder.terms, self.sample, settings, costs, start)
        return Fit(self.sample, self.encoder, self.x, solved, costs, settings.task_traits)


def solve_classic(
    x: Floats, terms: list[Term], sample: Sample, settings: Settings, costs: Costs, start: Start | None
) -> Solved:
    """Solves the classic SVM on `x` (features x rows), by the back end that suits. A failure gains a remedy."""
    backend = backend_for(settings.model)(x, terms, sample, settings)
    try:
        return backend.solve(costs.by_row(sample), start)
    except NoModel as error:
        raise error.explained(_remedy(error, settings, costs, backend.tube)) from None


def fold_costs(final: Fit, fold: Sample) -> Costs:
    """The final fit's costs, rescaled for a fold. A classifier's C keeps its product with the non-defaulters."""
    final_divisor = final.task.cost_divisor(final.sample.outcomes, final.sample.weights)
    fold_divisor = final.task.cost_divisor(fold.outcomes, fold.weights)
    return Costs(final.costs.C * final_divisor / fold_divisor, final.costs.delta)


def initial_costs(sample: Sample, settings: Settings) -> Costs:
    """The costs of the first fit: those that the settings give, or else the automatic C and the balanced delta."""
    model = settings.model
    if model.margin == "hard":
        return Costs(1.0, 1.0)
    if model.C_pos and model.C_neg:
        return Costs(model.C_neg, model.C_pos / model.C_neg)
    auto, balanced = settings.task_traits.auto_costs(sample.outcomes, sample.weights)
    return Costs(
        auto if isinstance(model.C, str) else model.C, balanced if isinstance(model.delta, str) else model.delta
    )


def _remedy(error: NoModel, settings: Settings, costs: Costs, tube: float | None) -> str:
    model = settings.model
    if isinstance(error, NotSeparable):
        return "Use model.margin: soft" + (
            ", which lets classes overlap." if tube is None else ", or a wider model.epsilon."
        )
    if isinstance(error, NotConverged):
        if settings.features.numeric == "none":
            return "Unscaled features are the usual cause: set features.numeric to rank or standard."
        if model.uses_libsvm:
            return "Lower model.C, raise model.max_seconds, or approximate the kernel with model.landmarks."
        return "Lower model.C, or loosen model.tol."
    kernel = "" if model.explicit else " With this kernel, also try model.gamma: scale and a larger model.C."
    if tube is not None:
        return f"Lower model.epsilon (now {tube:g}), or add columns that predict the target.{kernel}"
    return f"At delta {costs.delta:.3g} one class may weigh too little: try model.delta: balanced.{kernel}"
