"""A scorecard as the lines that a clerk adds up."""

from dataclasses import dataclass

from svmscore.documents import Document, Records
from svmscore.features.bins import Bin, binning_of
from svmscore.model.fitted import RiskModel
from svmscore.model.wording import NO_CODE, code_places
from svmscore.risk.table import as_count


@dataclass(frozen=True)
class CardLine:
    column: str
    bin: Bin
    points: int
    code: str  # of the reason that it would give


def card_lines(model: RiskModel) -> list[CardLine]:
    """Each column's, in the model's order. The base is not among them."""
    lines = []
    places = code_places(model.code_texts)
    for shape, profile, bins in zip(model.encoder.shapes, model.baseline.profiles, model.bins, strict=True):
        examples = binning_of(shape, profile, on_card=True).examples
        codes = [NO_CODE] * len(bins)
        if reason := model.reasons.get(shape.column):
            codes = [list(places)[each] for each in reason.codes(shape, examples, places)]
        for each, height, code in zip(bins, shape.at(examples), codes, strict=True):
            lines.append(CardLine(shape.column, each, -int(height), code))
    return lines


def card_records(model: RiskModel) -> Records:
    """The base, and then every line, with the development rows that fell on it."""
    assert model.card

    def figures(rows: float | None, defaults: float | None) -> Document | None:
        if rows is None or defaults is None:
            return None
        return {"rows": as_count(rows), "defaults": as_count(defaults), "rate": defaults / rows if rows else None}

    base: Document = dict.fromkeys(("column", "kind", "low", "high", "level", "points", "code"))
    base |= {"kind": "base", "points": model.card.base_points, "train": figures(model.train.rows, model.train.defaults)}
    records = [base | {"test": figures(model.test.rows, model.test.defaults) if model.test else None}]
    for line in card_lines(model):
        own = line.bin
        record: Document = {"column": line.column, "kind": own.kind, "low": own.low, "high": own.high}
        record |= {"level": own.level, "points": line.points, "code": line.code or None}
        record |= {"train": figures(own.rows, own.defaults), "test": figures(own.test_rows, own.test_defaults)}
        records.append(record)
    return records
