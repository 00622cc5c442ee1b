from typing import Annotated

from typer import Argument, Option

from svmscore.cli import options as o
from svmscore.errors import InputError


def explain(
    data: Annotated[str | None, Argument(metavar="[DATA]", help="The file that holds the borrower.")] = None,
    model: o.ModelIn = o.DEFAULT_MODEL,
    borrower_id: Annotated[str | None, Option("--id", metavar="ID", help="The borrower, by id.")] = None,
    row: Annotated[int | None, Option(min=1, metavar="N", help="The borrower, by row from 1.")] = None,
    assignments: o.SetData = None,
    output_format: o.OutputFormat = o.Format.table,
    quiet: o.Quiet = False,
    strict: o.Strict = False,
    allow: o.Allow = None,
) -> None:
    """Show what drives one borrower's score, or the model."""
    from svmscore.cli.output import Output
    from svmscore.config.loading import parse_assignments
    from svmscore.model.file import read_model
    from svmscore.notices import Notice
    from svmscore.render import documents, terminal
    from svmscore.workflows.explain import explain_borrower
    from svmscore.workflows.scoring import Scorer

    output, fitted = Output(output_format, quiet, strict, allow), read_model(model)
    if borrower_id is None and row is None:
        document, records = documents.explanation_document(fitted), documents.importance_records(fitted)
        unread = Notice("unused-input", f"{data} was not read: to explain a borrower, give --id or --row.")
        output.result(
            [unread] if data else [], lambda screen: terminal.show_explanation(screen, fitted), document, records
        )
        return
    if data is None or (borrower_id is not None and row is not None):
        raise InputError("to explain a borrower, give DATA and one of --id and --row.")
    borrower = explain_borrower(Scorer.of(fitted, parse_assignments(assignments or [])), data, borrower_id, row)
    document = documents.borrower_document(fitted, borrower)
    output.result([], lambda screen: terminal.show_borrower(screen, borrower), document, document["contributions"])
