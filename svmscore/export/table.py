"""A card as a CSV file, with a line for each thing that a clerk looks up."""

from svmscore.core.documents import Json
from svmscore.model.card import card_records
from svmscore.model.fitted import RiskModel
from svmscore.writing.rows import csv_text

HEADER = ("column", "kind", "low", "high", "level", "points", "code")


def to_table(model: RiskModel) -> str:
    """The scorecard's points table, as CSV text."""
    lines = [[_cell(record[key]) for key in HEADER] for record in card_records(model)]
    return csv_text([HEADER, *lines])


def _cell(value: Json) -> Json:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value
