"""The one `fit` behind train, tune and the estimators: a method's first fit, then the search for delta."""

from svmscore.config.methods import ON_SCALED_COLUMNS, ON_SHAPES, SCORECARD, SHAPED, Traits
from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats
from svmscore.risk.group_rules import group_rule
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.auto_delta import fill_groups
from svmscore.training.fitting.classic import Classic
from svmscore.training.fitting.on_shapes import OnShapes
from svmscore.training.fitting.results import Fit, Method
from svmscore.training.fitting.scorecard import Scorecard
from svmscore.training.fitting.shaped import Shaped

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
    return fill_groups(method, settings, first) if walks_delta(settings) else first


def walks_delta(settings: Settings) -> bool:
    model = settings.model
    free = model.margin == "soft" and model.C_pos is None and model.delta == "auto"
    return free and group_rule(settings).depends_on_delta
