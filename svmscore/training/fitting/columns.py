"""The columns that a fit is given: those that `features.max_columns` leaves, or the soundest of a wide file."""

from collections.abc import Iterator

from svmscore.config.schema import Settings
from svmscore.core.notices import Notice
from svmscore.features.selection import Evidence
from svmscore.training.dataset.sample import Sample

# The penalties keep shapes sound up to about a column for each default. Time grows steeply beyond the widest.
ALWAYS_NARROW = 30
WIDEST = 150
DEFAULTS_A_CHOSEN_COLUMN = 3  # columns that were chosen for their fit overfit sooner
FEWEST_CHOSEN = 20


def with_chosen_columns(sample: Sample, settings: Settings) -> Sample:
    """The sample, with only the columns to be fitted."""
    given = settings.most_columns
    if not chooses_columns(sample, settings) or (given and given >= len(sample.columns)):
        return sample
    evidence = Evidence.of(sample.tallies, settings)
    kept = settings.features.keep
    if not given:
        kept = [*kept, *settings.policy.required]
        most = int(min(_fewer_class(sample) / DEFAULTS_A_CHOSEN_COLUMN, WIDEST))
        return sample.only(evidence.best_of_wide_file(FEWEST_CHOSEN, max(most, FEWEST_CHOSEN, len(kept)), kept))
    if _is_wide(sample, settings):
        return sample.only(evidence.best_of_wide_file(given, given, kept))
    return sample.only(evidence.best(given, kept))


def chooses_columns(sample: Sample, settings: Settings) -> bool:
    """Whether the fit may leave out some of the sample's columns."""
    return bool(settings.most_columns) or _is_wide(sample, settings)


def why_not_chosen(settings: Settings) -> str:
    """The reason that a model records for the columns that its fit passed over."""
    if settings.traits.is_table:
        return "not chosen for the card"
    return "beyond features.max_columns" if settings.most_columns else "not chosen from a wide file"


def wide_file_note(sample: Sample, chosen: int, settings: Settings) -> Iterator[Notice]:
    """Says so if the fit chose among the sample's columns without being asked to."""
    offered = len(sample.columns)
    if settings.most_columns or chosen == offered:
        return
    cause = "to fit quickly" if offered <= _fewer_class(sample) else "for so few defaults"
    finding = (
        f"{offered:,} columns are too many {cause}, so the model uses the {chosen} that predict best. "
        "Each fold chose its own, so the PDs allow for the choice."
    )
    remedy = "List any that must stay in features.keep. For another number, set features.max_columns."
    yield Notice("wide-file", finding, remedy=remedy)


def _is_wide(sample: Sample, settings: Settings) -> bool:
    """Whether a fit with shapes has too many columns for its defaults, or to be quick."""
    return settings.traits.has_shapes and len(sample.columns) > min(max(_fewer_class(sample), ALWAYS_NARROW), WIDEST)


def _fewer_class(sample: Sample) -> float:
    """The number of defaults; or of non-defaulters, if they are fewer."""
    defaults = float(sample.weights @ sample.outcomes)
    return min(defaults, float(sample.weights.sum()) - defaults)
