"""The `outcomes` command: make a file of outcomes from a history of loans."""

import sys
from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs, descriptor_of


def outcomes(
    output: Output,
    data: Annotated[list[str], Argument(metavar="HISTORY...", help="A row for each loan and period, in any order.")],
    loan_id: Annotated[str, Option("--id", metavar="COLUMN", help="The loan.")],
    period: Annotated[str, Option(metavar="COLUMN", help="A date, YYYYMM or a whole number.")],
    default: Annotated[str, Option(metavar="CONDITION", help="What a default is, such as 'dpd >= 90'.")],
    window: Annotated[int, Option(min=0, max=1200, metavar="N", help="Count the defaults over N periods.")],
    destination: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write the outcomes: CSV, .parquet or .jsonl.")
    ] = None,
    opened: Annotated[
        str | None, Option(metavar="COLUMN", help="When the loan was made; otherwise, its first period.")
    ] = None,
    as_of: Annotated[
        list[str] | None,
        Option(metavar="PERIOD", help="Follow the loans from this period, not from opening. May be repeated."),
    ] = None,
    closed: Annotated[str | None, Option(metavar="CONDITION", help="True of a repaid loan's last row.")] = None,
    indeterminate: Annotated[
        str | None, Option(metavar="CONDITION", help="Leave out loans that meet this but don't default.")
    ] = None,
    state: Annotated[str | None, Option(metavar="COLUMN", help="Show the roll rates between its values.")] = None,
    bands: Annotated[
        str | None, Option(metavar="EDGES", help="Cut a numeric --state at these values, such as 1,30,60,90.")
    ] = None,
    report: o.Report = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="data.KEY=VALUE", help="How the files were saved, or data.derive.")
    ] = None,
) -> None:
    """Turn a monthly history into one outcome for each loan."""
    from svmscore.commands.views import outcomes as view
    from svmscore.features.bins import band_edges
    from svmscore.outcomes.histories import loan_outcomes
    from svmscore.outcomes.histories.history import Request
    from svmscore.outcomes.histories.reading import history_settings
    from svmscore.writing.rows import row_format, write_rows

    conditions = {"--default": default, "--closed": closed, "--indeterminate": indeterminate}
    given = {option: text for option, text in conditions.items() if text is not None}
    edges = None if bands is None else band_edges(bands)
    request = Request(loan_id, period, opened, state, given, window, tuple(as_of or ()), edges)
    settings = history_settings(assignments or [])
    check_outputs([destination, report], data)
    if destination:
        row_format(destination)
    to_stdout = bool(destination) and descriptor_of(str(destination)) == 1
    if to_stdout:
        output.stream = sys.stderr
    with output.progress() as progress:
        result = loan_outcomes.outcomes(data, request, settings, progress)
        shown = view.of(result)
        output.report(result.notices, shown, report)  # first, so that its failure leaves the old outcomes
        is_written = destination and not output.strictness.failure(result.notices)
        if destination and is_written:
            progress("writing", 0, 1)
            write_rows(result.table, destination)
    output.result(result.notices, shown)
    output.wrote(report, is_written and not to_stdout and destination)
