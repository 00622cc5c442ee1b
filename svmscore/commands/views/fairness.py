"""What `fairness` shows: approval and accuracy in each segment, and the columns behind each gap."""

from dataclasses import asdict
from functools import partial

from svmscore.core.documents import Document, Records
from svmscore.core.errors import quoted
from svmscore.decisions.segment_fairness import Fairness, Segment
from svmscore.reports.blocks import Block, FactList, OnPage, Section, Tabulated, Text, View
from svmscore.reports.model_page import about_the_model, model_cover
from svmscore.reports.tables import offer_cells
from svmscore.reports.words import Grid, count, fixed, grid_of, percent
from svmscore.risk.points import CardPoints

NO_VERDICT = "These are measurements. Whether a gap is lawful depends on the law that applies, and on its cause."


def document(result: Fairness) -> Document:
    return {
        "model_id": result.model.id,
        "approved": result.approved,
        "reference": result.reference,
        "segments": list(map(asdict, result.segments)),
    }


def records(result: Fairness) -> Records:
    rows = []
    for segment in result.segments:
        row = asdict(segment)
        del row["offers"]
        row["drivers"] = _drivers(segment)
        row |= {f"offer_{name}": mean for name, mean in segment.offers.items()}
        rows.append(row)
    return rows


def segment_grid(result: Fairness) -> Grid:
    rows = [
        [
            segment.segment[:24],
            count(segment.rows),
            percent(segment.approved),
            fixed(segment.ratio, 2),
            "reference"
            if segment.segment == result.reference
            else f"{fixed(segment.ratio_low, 2)}-{fixed(segment.ratio_high, 2)}",
            percent(segment.rate),
            percent(segment.mean_pd),
            fixed(segment.auc),
        ]
        for segment in result.segments
    ]
    return ["Segment", "Rows", "Approved", "Ratio", "95% interval", "Rate", "PD", "AUC"], rows


def driver_facts(result: Fairness) -> FactList:
    card = result.model.card
    title = f"The columns behind each gap in mean {'points' if card else 'score'} from the reference"
    facts = [(segment.segment, _drivers(segment, card)) for segment in result.segments if segment.drivers]
    return FactList(facts, title)


def sentences(result: Fairness) -> list[str]:
    lowest = min(result.segments, key=lambda segment: segment.approved)
    found = [f"{percent(result.approved)} of the book is approved. The reference is {quoted(result.reference)}."]
    if lowest.ratio is not None and lowest.ratio < 1:
        found.append(f"The least approved is {quoted(lowest.segment)}, at {lowest.ratio:.2f} of the reference's rate.")
    return [*found, NO_VERDICT]


def of(result: Fairness) -> View:
    """The view of a model's approval and accuracy by segment."""
    blocks: list[Block] = [
        FactList([("Model", result.model.id), ("Data", result.file)]),
        OnPage(partial(_charts, result)),
        Tabulated(segment_grid(result), f"By {result.by}"),
    ]
    if result.segments[0].offers:
        offers = [{"Segment": segment.segment[:24]} | offer_cells(segment.offers) for segment in result.segments]
        blocks.append(Tabulated(grid_of(offers), "What the approved are offered"))
    if (drivers := driver_facts(result)).facts:
        blocks.append(drivers)
    blocks += [Text(" ".join(sentences(result)), "summary"), about_the_model(result.model)]
    return View(blocks, document(result), records(result), model_cover("Fairness report", result.model))


def _charts(result: Fairness) -> list[Section]:
    from svmscore.commands.views.decision_charts import fairness_figures

    return [("", [fairness_figures(result)])]


def _drivers(segment: Segment, card: CardPoints | None = None) -> str:
    """The columns behind a segment's gap, each with its part of it: in points for a card, and otherwise in score."""
    if card:
        return ", ".join(f"{driver.column} {-driver.gap / card.step:+.1f}" for driver in segment.drivers)
    return ", ".join(f"{driver.column} {driver.gap:+.3f}" for driver in segment.drivers)
