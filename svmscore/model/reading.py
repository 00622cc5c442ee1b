"""How the training file was read, as the model keeps it."""

from typing import Literal

from svmscore.core.record import Record
from svmscore.reading.columns.cells import missing_markers, recoding
from svmscore.reading.files.batch import USUAL_MISSING

Markers = list[str] | dict[str, list[str]]


class SavedReading(Record):
    """Each field is the `data` key of that name. None has a default, so a new default can't move a saved model."""

    missing: Markers
    not_missing: Markers
    special: Markers
    recode: dict[str, dict[str, float]]
    separator: str | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    encoding: str
    header: bool
    sheet: str | None
    id: str | None
    target: str | None
    weight_kind: Literal["count", "relative"] | None
    bad: list[str] | None
    good: list[str] | None

    def of_cells(self, names: list[str]) -> dict[str, object]:
        """For each of these columns whose cells it changes: the markers of a blank, and the recoded words."""
        found = {name: (sorted(missing_markers(self, name)), recoding(self, name)) for name in names}
        return {name: own for name, own in found.items() if own != (sorted(USUAL_MISSING), {})}
