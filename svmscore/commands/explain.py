"""The `explain` command: explain the model, one borrower's score, or a file's blanks or wrong-way moves."""

from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


def explain(
    output: Output,
    data: Annotated[str | None, Argument(metavar="[DATA]", help="The file that holds the borrower.")] = None,
    model: o.ModelIn = o.DEFAULT_MODEL,
    borrower_id: Annotated[str | None, Option("--id", metavar="ID", help="The borrower, by id.")] = None,
    row: Annotated[int | None, Option(min=1, metavar="N", help="The borrower, by row from 1.")] = None,
    directions: Annotated[
        bool, Option("--directions", help="Show how often each column moves DATA's scores the wrong way.")
    ] = False,
    blanks: Annotated[
        bool, Option("--blanks", help="Show how many of DATA's declined would be approved with each column blank.")
    ] = False,
    target_pd: Annotated[
        float | None, o.share("PD", "Find the smallest change that brings the borrower to it.")
    ] = None,
    change: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that may change; else any number. May be repeated.")
    ] = None,
    report: o.Report = None,
    assignments: o.SetData = None,
) -> None:
    """Show what drives one borrower's score, or the model."""
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import explain as view
    from svmscore.config.loading import parse_assignments
    from svmscore.decisions.counterfactual import counterfactual
    from svmscore.decisions.explanation import blank_gains, explain_borrower
    from svmscore.model.file import read_model
    from svmscore.model.fitted import require_risk_model

    fitted = read_model(model)
    output.allow(fitted.lending.allow)
    check_outputs([report], [data, model])
    reminders = fitted.history.provenance.reminders
    if (change and target_pd is None) or (target_pd is not None and borrower_id is None and row is None):
        raise InputError("--target-pd is for one borrower, and --change goes with it.\nGive it with --id or --row.")
    if blanks and directions:
        raise InputError("--blanks and --directions each print a table of their own.\nGive one of them.")
    if (blanks or directions) and (data is None or borrower_id is not None or row is not None):
        option = "--blanks" if blanks else "--directions"
        raise InputError(f"{option} is judged over a whole file.\nGive DATA, and neither --id nor --row.")

    if blanks and data:
        tally, notices = blank_gains(ScoringSetup.of(fitted, parse_assignments(assignments or [])), data)
        output.result(reminders + notices, view.of_blanks(fitted, tally), report)
        return
    if directions and data:
        from svmscore.decisions.wrong_way_moves import wrong_way_moves

        with output.progress() as progress:
            moves, notices = wrong_way_moves(
                ScoringSetup.of(fitted, parse_assignments(assignments or [])), data, progress
            )
        output.result(reminders + notices, view.of_directions(fitted, moves), report)
        return
    if borrower_id is None and row is None:
        unread = Notice("unused-input", f"{data} was not read: to explain a borrower, give --id or --row.")
        output.result([*reminders, unread] if data else reminders, view.of_model(fitted), report)
        return
    if data is None or (borrower_id is not None and row is not None):
        raise InputError("to explain a borrower, give DATA and one of --id and --row.")
    borrower, notices = explain_borrower(
        ScoringSetup.of(fitted, parse_assignments(assignments or [])), data, borrower_id, row
    )
    changed = None
    if target_pd is not None:
        changed = counterfactual(require_risk_model(fitted, "--target-pd"), borrower.columns, target_pd, change or ())
        if not change:
            message = (
                "any number but age could change, though some may not be in the borrower's hands. "
                "Name those with --change."
            )
            notices.append(Notice("any-column", message))
    output.result(reminders + notices, view.of_borrower(fitted, borrower, changed), report)
