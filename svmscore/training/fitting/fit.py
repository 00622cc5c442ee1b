"""The one `fit` behind train, tune and the estimators: a method's first fit, and then the search for delta.

`delta: auto` looks for a cost of defaulters at which the seven cuts are in order and every group is filled. Delta
hardly moves the first five cuts against the scores. It moves the last one, at 0: as delta falls, that cut passes
mu + sigma, and then borrowers leave group 7 for group 6.
"""

from dataclasses import dataclass

import numpy as np

from svmscore.config.methods import ON_SCALED_COLUMNS, ON_SHAPES, SCORECARD, SHAPED, Traits
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.core.errors import ConstantScores, NotConverged
from svmscore.risk.group_rules import group_rule
from svmscore.risk.groups import assign, sigma_cuts, sigma_cuts_in_order
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.classic import Classic
from svmscore.training.fitting.on_shapes import OnShapes
from svmscore.training.fitting.results import Fit, Method
from svmscore.training.fitting.scorecard import Scorecard
from svmscore.training.fitting.shaped import Shaped

STEP = 0.9
MOST_STEPS = 20
MOST_HALVINGS = 5
FILLED = 0.02  # of the training rows
METHODS: dict[Traits, type[OnShapes | Classic | Shaped | Scorecard]] = {
    ON_SHAPES: OnShapes,
    ON_SCALED_COLUMNS: Classic,
    SHAPED: Shaped,
    SCORECARD: Scorecard,
}


@dataclass(frozen=True)
class _Trial:
    """A fit at one delta, with how it fills the seven groups."""

    fit: Fit
    shares: Floats | None  # of the training rows in each group; None if the cuts are out of order

    @classmethod
    def of(cls, fit: Fit) -> "_Trial":
        if not sigma_cuts_in_order(*fit.moments):
            return cls(fit, None)
        weights = fit.sample.weights
        groups = assign(fit.solved.scores, sigma_cuts(*fit.moments))
        return cls(fit, np.bincount(groups, weights, 7) / weights.sum())

    def is_low_enough(self, wanted: float) -> bool:
        """Whether group 6 has its share, or as much as group 7 has left."""
        return self.shares is not None and self.shares[5] >= min(wanted, self.shares[6])

    def merit(self, wanted: float) -> tuple[float, float]:
        """A key by which the better filled trial is the greater.

        Groups 6 and 7 must be filled first. After that, the larger the smallest group, the better.
        """
        if self.shares is None:
            return -1.0, 0.0
        return min(*self.shares[5:], wanted, FILLED), self.shares.min()


def fill_groups(method: Method, settings: Settings, first: Fit) -> Fit:
    """The fit with the best filled groups, from `first` downwards in delta. It is `first` if no cuts are in order.

    On a weak model one step can empty group 7, or leave constant scores. That step is then halved, and halved again.
    """
    wanted = settings.traits.group_6_share
    best = too_high = _Trial.of(first)
    if best.is_low_enough(wanted):
        return first
    step = STEP
    halvings = 0
    for _ in range(MOST_STEPS + MOST_HALVINGS):
        trial = _tried(method, settings, too_high.fit, too_high.fit.costs.delta * step)
        if trial and trial.merit(wanted) > best.merit(wanted):
            best = trial
        is_too_high = trial is not None and not trial.is_low_enough(wanted)
        if trial and is_too_high:
            too_high = trial
        if halvings or not is_too_high:
            if best.merit(wanted)[0] >= min(wanted, FILLED) or halvings == MOST_HALVINGS:
                break
            halvings += 1
            step **= 0.5
    return best.fit


def _tried(method: Method, settings: Settings, previous: Fit, delta: float) -> _Trial | None:
    """The trial at this delta, or None if its scores are constant or it does not converge."""
    try:
        return _Trial.of(method.at_delta(settings, previous, delta))
    except (ConstantScores, NotConverged):
        return None


def prepare(sample: Sample, settings: Settings) -> Method:
    """The method that the settings name, with all that it learns from the sample before any solving."""
    return METHODS[settings.traits].of(sample, settings)


def finish(final: Fit, settings: Settings, held_out: Floats | None) -> Fit:
    """Completes a fit with the steps that need out-of-fold scores. If there are none, its training scores serve."""
    return METHODS[settings.traits].finished(settings, final, final.solved.scores if held_out is None else held_out)


def fit(method: Method, settings: Settings) -> Fit:
    """Fits a prepared method, and then searches for delta if the settings leave that open."""
    first = method.first(settings)
    return fill_groups(method, settings, first) if searches_delta(settings) else first


def searches_delta(settings: Settings) -> bool:
    """Whether the fit searches for delta: it is `auto` under a soft margin, and the groups depend on it."""
    model = settings.model
    free = model.margin == "soft" and model.C_pos is None and model.delta == "auto"
    return free and group_rule(settings).depends_on_delta
