"""The `fairness` command: measure how a model treats each segment of the borrowers."""

from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


def fairness(
    output: Output,
    data: o.BookData,
    by: Annotated[str, Option(metavar="COLUMN", help="The segments; it need not be a predictor.")],
    model: o.ModelIn = o.DEFAULT_MODEL,
    bands: Annotated[
        str | None, Option(metavar="25,62", help="Cut a number at these values; a band holds its lower edge.")
    ] = None,
    approve: o.Approve = None,
    report: o.Report = None,
    max_rejects: o.MaxRejects = 0,
    assignments: o.SetData = None,
) -> None:
    """Measure approval, accuracy and what drives the gap, by segment."""
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import fairness as view
    from svmscore.decisions import segment_fairness
    from svmscore.features.bins import band_edges

    setup = ScoringSetup.from_file(model, assignments, "fairness")
    output.allow(setup.model.lending.allow)
    edges = None if bands is None else band_edges(bands)
    check_outputs([report], [data, model, setup.data.outcomes])
    with output.progress() as progress:
        progress("scoring", 0, 1)
        result = segment_fairness.measure(setup, data, by, edges, approve, max_rejects)
    output.result(result.notices, view.of(result), report)
