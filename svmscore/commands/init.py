"""The `init` command: write a first config, for a data file or for the made-up sample."""

from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.errors import InputError
from svmscore.reports.blocks import FactList, View
from svmscore.reports.output import Output


def init(
    output: Output,
    data: o.TrainingData = None,
    target: o.Target = None,
    bad: o.Bad = None,
    method: o.Method = None,
    assignments: o.Set = None,
    sample: Annotated[
        bool, Option("--sample", help="Write made-up borrowers and their history to data/sample/, and a config.")
    ] = False,
    destination: Annotated[
        Path, Option("--output", "-o", metavar="FILE", parser=o.file_path, help="Where to write the config.")
    ] = Path("configs/default.yaml"),
    force: Annotated[bool, Option("--force", help="Replace files that are already there.")] = False,
) -> None:
    """Write a commented config for a data file, or a demo."""
    from svmscore.commands.settings import gather_settings
    from svmscore.training import first_config

    if sample == bool(data) or (sample and (target or bad)):
        raise InputError("init takes either DATA with --target, or --sample.")
    if sample:
        data = str(first_config.SAMPLE_PATH)
        target = "default"
    settings = gather_settings(None, assignments, data, target, bad, method)
    output.allow(settings.allow)
    plan = first_config.plan(settings, destination, sample, force, output.strictness.allow)
    written = [] if output.strictness.failure(plan.notices) else list(map(str, first_config.write_plan(plan)))
    command = "svmscore train" + ("" if destination == Path("configs/default.yaml") else f" --config {destination}")
    facts = [("Wrote", ", ".join(written) or "nothing"), ("Next", command)]
    output.result(plan.notices, View([FactList(facts)], {"written": written}, [{"written": path} for path in written]))
