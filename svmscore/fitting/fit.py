"""The one `fit` behind train, tune, the PD folds and the estimators."""

from dataclasses import dataclass, replace

import numpy as np

from svmscore.arrays import Floats, mean_and_sd
from svmscore.config.schema import Settings
from svmscore.errors import ConstantScores, NoModel, NotConverged, NotSeparable
from svmscore.features.encoder import Encoder, learn_encoder, learn_features
from svmscore.fitting.limits import check_limits
from svmscore.fitting.machine import Machine, Solved
from svmscore.fitting.sample import Sample
from svmscore.risk.groups import sigma_cuts_in_order
from svmscore.svm.problem import Start

AUTO_C = 5.0  # over the number of non-defaulters
DELTA_STEP, DELTA_STEPS = 0.9, 20
LEAST_GROUP_6 = 0.005


@dataclass(frozen=True)
class Prepared:
    """A sample with the features learned from it."""

    sample: Sample
    encoder: Encoder
    x: Floats

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> "Prepared":
        features = learn_features(sample.columns, sample.outcomes, sample.weights, settings)
        check_limits(features, len(sample), settings.model)
        return cls(sample, *learn_encoder(features, sample.columns, sample.weights, settings))


@dataclass(frozen=True)
class Costs:
    """C- = C and C+ = delta * C."""

    C: float
    delta: float


@dataclass(frozen=True)
class Fit:
    solved: Solved
    costs: Costs
    mu: float
    sigma: float
    seconds: float  # with those of the fits it was warm-started from

    @property
    def ordered(self) -> bool:
        return sigma_cuts_in_order(self.mu, self.sigma)

    def ordered_under(self, rule: str) -> bool:
        """Only the sigma rule's cuts can be out of order."""
        return self.ordered or rule != "sigma"


def fit(prepared: Prepared, settings: Settings, costs: Costs | None = None, start: Start | None = None) -> Fit:
    """Fit at `costs`, or else at those that the settings give or leave to be chosen."""
    sample = prepared.sample
    machine = Machine(prepared.x, prepared.encoder.plain, sample.outcomes, sample.weights, settings)
    chosen = costs or initial_costs(sample, settings)
    try:
        first = _fit_at(machine, sample, chosen, start)
    except NoModel as error:
        raise type(error)(f"{_HEADLINES[type(error)]}: {error}.\n{_remedy(error, settings, chosen)}") from None
    return _walk_delta(machine, sample, first) if costs is None and walks_delta(settings) else first


def walks_delta(settings: Settings) -> bool:
    model = settings.model
    weighs_classes = not settings.regression and model.margin == "soft" and model.C_pos is None
    return weighs_classes and model.delta == "auto" and settings.groups.rule == "sigma"


def initial_costs(sample: Sample, settings: Settings) -> Costs:
    model = settings.model
    if settings.regression or model.margin == "hard":
        return Costs(1.0 if isinstance(model.C, str) else model.C, 1.0)
    if model.C_pos and model.C_neg:
        return Costs(model.C_neg, model.C_pos / model.C_neg)
    good, bad = sample.class_weights
    return Costs(
        AUTO_C / good if isinstance(model.C, str) else model.C,
        good / bad if isinstance(model.delta, str) else model.delta,
    )


def _fit_at(machine: Machine, sample: Sample, costs: Costs, start: Start | None) -> Fit:
    solved = machine.solve(costs.C * sample.weights * np.where(sample.outcomes == 1, costs.delta, 1.0), start)
    sound = sample.reference_weights(regression=machine.epsilon is not None)
    return Fit(solved, costs, *mean_and_sd(solved.scores, sound), solved.seconds)


def _walk_delta(machine: Machine, sample: Sample, balanced: Fit) -> Fit:
    """Lower delta until the cuts are in order with room for group 6; failing that, in order; failing that, balanced."""
    current, first_ordered = balanced, None
    for steps_left in range(DELTA_STEPS, -1, -1):
        if current.ordered:
            scores = current.solved.scores
            in_group_6 = (scores >= current.mu + current.sigma) & (scores < 0)
            if np.average(in_group_6, weights=sample.weights) >= LEAST_GROUP_6:
                return current
            first_ordered = first_ordered or current
        if not steps_left:
            break
        try:
            lower = _fit_at(
                machine, sample, Costs(current.costs.C, current.costs.delta * DELTA_STEP), current.solved.start
            )
        except (ConstantScores, NotConverged):
            break
        current = replace(lower, seconds=lower.seconds + (current.seconds if current.solved.start else 0))
    return first_ordered or balanced


_HEADLINES = {
    ConstantScores: "constant scores, so no usable model",
    NotSeparable: "the data is not separable",
    NotConverged: "not converged",
}


def _remedy(error: NoModel, settings: Settings, costs: Costs) -> str:
    model = settings.model
    if isinstance(error, NotSeparable):
        return "Use model.margin: soft" + (
            ", or a wider model.epsilon." if settings.regression else ", which lets classes overlap."
        )
    if isinstance(error, NotConverged):
        if settings.features.numeric == "none":
            return "Unscaled features are the usual cause: set features.numeric to rank or standard."
        if model.uses_libsvm:
            return "Lower model.C, raise model.max_seconds, or approximate the kernel with model.landmarks."
        return "Lower model.C, use features.numeric: rank, or loosen model.tol."
    kernel = "" if model.explicit else " With this kernel, also try model.gamma: scale and a larger model.C."
    if settings.regression:
        return f"Lower model.epsilon (now {model.epsilon:g}), or add columns that predict the target.{kernel}"
    return f"At delta {costs.delta:.3g} one class may weigh too little: try model.delta: balanced.{kernel}"
