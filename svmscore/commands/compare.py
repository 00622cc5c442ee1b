"""The `compare` command: set a model against another model, or against a score in a column."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.errors import InputError
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


class Sense(StrEnum):
    """What a higher value in the rival's column means."""

    riskier = "riskier"
    safer = "safer"


def compare(
    output: Output,
    data: o.BookData,
    model: o.ModelIn = o.DEFAULT_MODEL,
    against: Annotated[Path | None, Option(metavar="MODEL.json", help="Another model.")] = None,
    against_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Or a column with today's score or grade.")
    ] = None,
    higher_is: Annotated[
        Sense | None, Option(case_sensitive=False, help="What a higher value of that column means.")
    ] = None,
    order: Annotated[
        str | None,
        Option(metavar="A,B,C", help="Its values from lowest to highest, unless A, B, ... or G1, G2, ... is right."),
    ] = None,
    approve: o.Approve = None,
    exposure: o.Exposure = None,
    report: o.Report = None,
    max_rejects: o.MaxRejects = 0,
    assignments: o.SetData = None,
) -> None:
    """Compare the model with another, or with a score in use."""
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import compare as view
    from svmscore.decisions import comparison

    setup = ScoringSetup.from_file(model, assignments, "compare")
    output.allow(setup.model.lending.allow)
    rival: ScoringSetup | comparison.RivalColumn
    if against and not (against_column or higher_is or order):
        for_rival = [assignment for assignment in assignments or [] if not assignment.startswith("data.outcomes=")]
        if setup.outcomes:  # they are the same for both
            for_rival = [assignment for assignment in for_rival if not assignment.startswith("data.target=")]
        rival = ScoringSetup.from_file(against, for_rival, "compare --against")
        output.allow(rival.model.lending.allow)
    elif against_column and higher_is and not against:
        rival = comparison.RivalColumn(against_column, higher_is == Sense.riskier, order.split(",") if order else None)
    else:
        raise InputError(
            "compare needs one rival.\nGive --against MODEL.json, or --against-column COLUMN with --higher-is."
        )
    check_outputs([report], [data, model, against, setup.data.outcomes])
    with output.progress() as progress:
        progress("scoring", 0, 1)
        result = comparison.compare(setup, rival, data, approve, exposure, max_rejects)
    output.result(result.notices, view.of(result), report)
