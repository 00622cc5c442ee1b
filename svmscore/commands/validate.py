"""The `validate` command: check a model that is in use against recent applications and their outcomes."""

from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.core.documents import dotted_values
from svmscore.core.errors import CheckFailed
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


def validate(
    output: Output,
    data: Annotated[list[str], Argument(metavar="DATA...", help="All the applications, in one file or several.")],
    model: o.ModelIn = o.DEFAULT_MODEL,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Repeat it all by segment; by month, for dates; or by `file`.")
    ] = None,
    decisions: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="What `bucket` or an export decided at the time. May be repeated."),
    ] = None,
    report: o.Report = None,
    max_rejects: o.MaxRejects = 0,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A data key, or a threshold such as validation.psi_red=0.3."),
    ] = None,
) -> None:
    """Check a live model's decisions, outcomes and drift. Red is exit 4."""
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import validate as view
    from svmscore.config.loading import build_settings, parse_assignments
    from svmscore.model.file import read_model
    from svmscore.model.fitted import require_risk_model
    from svmscore.monitoring import validation

    fitted = require_risk_model(read_model(model), "validate")
    output.allow(fitted.lending.allow)

    changes = parse_assignments(assignments or [])
    thresholds = {key: changes.pop(key) for key in list(changes) if key.startswith("validation.")}
    limits = build_settings(dotted_values({"validation": fitted.history.thresholds}) | thresholds).validation
    setup = ScoringSetup.of(fitted, changes)
    check_outputs([report], [*data, *(decisions or []), model, setup.data.outcomes])
    with output.progress() as progress:
        progress("validating", 0, 1)
        result = validation.validate(setup, data, by, limits, max_rejects, output.strictness.allow, decisions or ())
    output.result(result.notices, view.of(result), report)
    if result.status == "red":
        names = dict.fromkeys(check.name for check in result.checks if check.status == "red")
        raise CheckFailed(f"validation is red on {', '.join(names)}.")
