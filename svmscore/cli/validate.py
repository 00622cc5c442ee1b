from typing import Annotated

from typer import Argument, Option

from svmscore.cli import options as o
from svmscore.errors import CheckFailed


def validate(
    data: Annotated[str, Argument(metavar="DATA", help="Borrowers, with outcomes if they are known.")],
    model: o.ModelIn = o.DEFAULT_MODEL,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Repeat the checks by segment, or by month for dates.")
    ] = None,
    report: o.Report = None,
    max_rejects: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="Leave out bad rows up to this share, rather than stop.")
    ] = 0,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A data key, or a threshold such as validation.psi_red=0.3."),
    ] = None,
    output_format: o.OutputFormat = o.Format.table,
    quiet: o.Quiet = False,
    strict: o.Strict = False,
    allow: o.Allow = None,
) -> None:
    """Check a model on new data. Red is exit 4."""
    from svmscore.cli.output import Output
    from svmscore.config.loading import override, parse_assignments
    from svmscore.model.file import read_model
    from svmscore.render import documents, terminal
    from svmscore.tables.atomic import check_outputs, write_texts
    from svmscore.workflows import validate as workflow
    from svmscore.workflows.scoring import Scorer

    output, fitted = (Output(output_format, quiet, strict, allow), workflow.require_risk_model(read_model(model)))
    check_outputs([report], [data, model])
    changes = parse_assignments(assignments or [])
    thresholds = {key: changes.pop(key) for key in list(changes) if key.startswith("validation.")}
    with output.progress() as progress:
        progress("validating", 0, 1)
        result = workflow.validate(
            Scorer.of(fitted, changes), data, by, override(fitted.settings, thresholds).validation, max_rejects
        )
        notices = output.policy.apply(result.notices)
        if report:
            from svmscore.render.report import validation_report

            write_texts({report: validation_report(result, notices)})
    document, records = documents.validation_document(result), documents.check_records(result)
    output.result(notices, lambda screen: terminal.show_validation(screen, result), document, records)
    output.wrote(report)
    if result.status == "red":
        raise CheckFailed(f"validation is red: {sum(check.status == 'red' for check in result.checks)} checks failed.")
    if failure := output.policy.failure(notices):
        raise failure
