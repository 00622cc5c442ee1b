"""A scorecard as the lines that a clerk adds up."""

from dataclasses import dataclass

from svmscore.core.documents import Document, Records
from svmscore.features.bins import Bin
from svmscore.model.fitted import RiskModel
from svmscore.model.wording import NO_CODE, code_places
from svmscore.risk.table import as_count

Counts = tuple[float, float]  # rows and defaults


@dataclass(frozen=True)
class CardLine:
    """One line of a scorecard: a bin of a column, its points, and the development rows that fell in it."""

    column: str
    bin: Bin
    points: int
    code: str  # of the reason that it would give
    train: Counts
    test: Counts | None


def card_lines(model: RiskModel) -> list[CardLine]:
    """The lines of every column, in the model's order. The base points are not among them."""
    lines = []
    places = code_places(model.code_texts)
    for shape, seen in zip(model.score.encoder.shapes, model.history.bins, strict=True):
        bins = seen.train.bins
        codes = [NO_CODE] * len(bins)
        if reason := model.reasons.get(shape.column):
            codes = [list(places)[code_place] for code_place in reason.codes(shape, bins.examples, places)]
        for place, (line, height, code) in enumerate(zip(bins.lines, shape.at(bins.examples), codes, strict=True)):
            train = seen.train.rows[place], seen.train.defaults[place]
            test = (seen.test.rows[place], seen.test.defaults[place]) if seen.test else None
            lines.append(CardLine(shape.column, line, -int(height), code, train, test))
    return lines


def card_records(model: RiskModel) -> Records:
    """A scorecard as records: the base, and then every line, with the development rows that fell on it."""
    assert model.card
    base: Document = dict.fromkeys(("column", "kind", "low", "high", "level", "points", "code"))
    base |= {"kind": "base", "points": model.card.base_points}
    for name, table in (("train", model.history.train), ("test", model.history.test)):
        base[name] = _figures((table.rows, table.defaults or 0) if table else None)
    records = [base]
    for line in card_lines(model):
        record: Document = {"column": line.column, "kind": line.bin.kind, "low": line.bin.low, "high": line.bin.high}
        record |= {"level": next(iter(line.bin.members), None), "points": line.points, "code": line.code or None}
        records.append(record | {"train": _figures(line.train), "test": _figures(line.test)})
    return records


def _figures(counts: Counts | None) -> Document | None:
    if counts is None:
        return None
    rows, defaults = counts
    return {"rows": as_count(rows), "defaults": as_count(defaults), "rate": defaults / rows if rows else None}
