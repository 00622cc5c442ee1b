"""`tune --grid`: every combination of the listed values."""

from collections.abc import Mapping
from itertools import product
from math import prod

from svmscore.config.loading import require_known_key, typed_value
from svmscore.config.schema import Settings
from svmscore.core.documents import Document, Json, dotted_values
from svmscore.core.errors import InputError, quoted
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.additive import first_delta
from svmscore.training.fitting.classic import initial_costs
from svmscore.training.fitting.fit import searches_delta
from svmscore.training.tuning.candidates import Params, dotted

MAX_CANDIDATES = 10_000


def expand(grid: Mapping[str, Json], where: str) -> list[Params]:
    """Checks a grid, and lists every combination of its values. `where` names the grid in an error."""
    axes: dict[str, list[Json]] = {}
    for key, values in dotted_values(grid).items():
        require_known_key(dotted(key), where)
        if not dotted(key).startswith(("method", "model.", "features.")):
            raise InputError(
                f"{where}: {quoted(key)} can't be tuned.\nA grid takes method, and model and features keys."
            )
        if dotted(key) in map(dotted, axes) or values in ([], None):
            raise InputError(f"{where}: {quoted(key)} needs one list of values, given once.")
        axes[key] = values if isinstance(values, list) else [values]
    count = prod(map(len, axes.values()))
    if not axes or count > MAX_CANDIDATES:
        raise InputError(f"{where} makes {count if axes else 0:,} candidates; the limit is 1 to {MAX_CANDIDATES:,}.")
    typed = ([typed_value(dotted(key), value, where) for value in values] for key, values in axes.items())
    return [dict(zip(axes, values, strict=True)) for values in product(*typed)]


def default_grid(sample: Sample, settings: Settings) -> Document:
    """The grid to try when none is given: C around its automatic value, and delta from balanced downwards.

    A method without C has a grid of its own. A value that the user fixed stays.
    """
    if not settings.traits.has_costs:
        return _shaped_grid(sample, settings)
    costs = initial_costs(sample, settings)
    model = settings.model
    grid: Document = {}
    if model.margin == "soft" and model.C_pos is None:
        grid["C"] = [rounded(costs.C * factor) for factor in (0.1, 1, 10)] if model.C == "auto" else [model.C]
        if settings.task_traits.weighs_classes:
            # On shapes a low delta gives constant scores, and the range that fills the groups is narrow.
            is_searched = settings.traits.has_shapes and searches_delta(settings)
            lowest = "auto" if is_searched else rounded(costs.delta * 0.4)
            deltas: list[Json] = [lowest, *(rounded(costs.delta * factor) for factor in (0.6, 0.8)), "balanced"]
            grid["delta"] = deltas if model.delta == "auto" else [model.delta]
    if not grid:
        raise InputError(
            "the default grid is over C and delta, which these settings do not use.\nGive a grid of your own."
        )
    return grid


def _shaped_grid(sample: Sample, settings: Settings) -> Document:
    """The grid of a shaped model or a card: three deltas, with and without stage 2, or with fewer and more bins."""
    model = settings.model
    features = settings.features
    delta = first_delta(sample, settings)
    grid: Document = {"delta": [model.delta]}
    if model.delta == "auto":
        grid["delta"] = [rounded(delta / 2), "auto", rounded(delta * 2)]
    if settings.traits.is_table:
        given = "max_bins" in features.model_fields_set
        return grid | {"features.max_bins": [features.max_bins] if given else [5, features.max_bins]}
    given = "interaction" in model.model_fields_set
    return grid | {"interaction": [model.interaction] if given else [0.0, settings.interaction]}


def rounded(value: float) -> float:
    """The value to three significant figures."""
    return float(f"{value:.3g}")
