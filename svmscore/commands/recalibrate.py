"""The `recalibrate` command: save a model with the same scores, and new PDs or a new policy."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from svmscore.commands import options as o
from svmscore.core.codes import Purpose
from svmscore.core.errors import InputError
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs, write_files


def recalibrate(
    output: Output,
    destination: Annotated[
        Path, Option("--output", "-o", metavar="NEW.json", parser=o.file_path, help="Where to save the new model.")
    ],
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Recent borrowers with outcomes, to refit the PDs to.")
    ] = None,
    model: o.ModelIn = o.DEFAULT_MODEL,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML config with the policy, points or reasons.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting, such as policy.max_pd=0.1. May be repeated."),
    ] = None,
    max_rejects: o.MaxRejects = 0,
) -> None:
    """Save a model with the same scores, and new PDs, policy, points or reasons."""
    from svmscore.commands.views import recalibrate as view
    from svmscore.config.loading import parse_assignments, read_config
    from svmscore.model.file import model_files, previous_path, read_model
    from svmscore.model.fitted import require_risk_model
    from svmscore.training.recalibration.recalibrate import recalibrate as run_recalibration

    if destination == Path("-"):
        raise InputError("a model can't go to standard output, which carries the result.\nName a file.")
    parent = require_risk_model(read_model(model), "recalibrate")
    previous = previous_path(destination) if destination.is_file() else None
    configured = read_config(config) if config else {}
    assigned = parse_assignments(assignments or [])
    outcomes = (configured | assigned).get("data.outcomes")
    check_outputs([], [data, model, config, str(outcomes or "")], models=[destination, previous])
    with output.progress() as progress:
        progress("recalibrating", 0, 1)
        result = run_recalibration(parent, data, configured, assigned, max_rejects)
    output.allow(result.model.lending.allow)
    output.also(Purpose.SETTING_POLICY, result.model.history.has_cut_off)
    recorded = result.model.recording(output.strictness.apply(result.notices))
    files = {} if output.strictness.failure(result.notices) else model_files(recorded, destination)
    write_files(files)
    output.result(result.notices, view.of(result))
    output.wrote(*files)
