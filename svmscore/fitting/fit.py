"""The one `fit` behind train, tune and the estimators: a method's first fit, then the walk down delta."""

import numpy as np

from svmscore.arrays import Floats
from svmscore.config.schema import Settings
from svmscore.data.sample import Sample
from svmscore.errors import ConstantScores, NotConverged
from svmscore.fitting.classic import Classic
from svmscore.fitting.on_shapes import OnShapes
from svmscore.fitting.results import Fit, Method
from svmscore.fitting.scorecard import Scorecard
from svmscore.fitting.shaped import Shaped
from svmscore.methods import ON_SCALED_COLUMNS, ON_SHAPES, SCORECARD, SHAPED, Traits
from svmscore.risk.group_rules import group_rule
from svmscore.risk.groups import sigma_cuts_in_order

DELTA_STEP, DELTA_STEPS = 0.9, 20
LEAST_GROUP_6 = 0.005


METHODS: dict[Traits, type[OnShapes | Classic | Shaped | Scorecard]] = {
    ON_SHAPES: OnShapes,
    ON_SCALED_COLUMNS: Classic,
    SHAPED: Shaped,
    SCORECARD: Scorecard,
}


def prepare(sample: Sample, settings: Settings) -> Method:
    return METHODS[settings.traits].of(sample, settings)


def finish(final: Fit, settings: Settings, held_out: Floats | None) -> Fit:
    """Without out-of-fold scores, its own serve."""
    return METHODS[settings.traits].finished(settings, final, final.solved.scores if held_out is None else held_out)


def fit(method: Method, settings: Settings) -> Fit:
    first = method.first(settings)
    return _walk_delta(method, settings, first) if walks_delta(settings) else first


def walks_delta(settings: Settings) -> bool:
    model = settings.model
    free = model.margin == "soft" and model.C_pos is None and model.delta == "auto"
    return free and group_rule(settings).depends_on_delta


def _walk_delta(method: Method, settings: Settings, first: Fit) -> Fit:
    """Lower delta until the cuts are in order with room for group 6; failing that, in order; failing that, stay."""
    current = first
    first_ordered = None
    for steps_left in range(DELTA_STEPS, -1, -1):
        if sigma_cuts_in_order(*current.moments):
            scores = current.solved.scores
            in_group_6 = (scores >= sum(current.moments)) & (scores < 0)
            if np.average(in_group_6, weights=current.sample.weights) >= LEAST_GROUP_6:
                return current
            first_ordered = first_ordered or current
        if not steps_left:
            break
        try:
            current = method.at_delta(settings, current, current.costs.delta * DELTA_STEP)
        except (ConstantScores, NotConverged):
            break
    return first_ordered or first
