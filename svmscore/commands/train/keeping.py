"""The files that `train` and `tune` keep: the model, its predecessor and the report."""

from pathlib import Path
from typing import TYPE_CHECKING

from svmscore.config.schema import Settings
from svmscore.data.dataset import Dataset
from svmscore.errors import InputError
from svmscore.files.atomic import Files, check_outputs, is_stream
from svmscore.fitting.develop import Development
from svmscore.model.file import model_files, previous_path
from svmscore.notices import Notice

if TYPE_CHECKING:
    from svmscore.render.blocks import Section


def check_destinations(settings: Settings, inputs: list[Path | None], model: Path | None, *others: Path | None) -> None:
    if Path("-") in (model, *others):
        raise InputError(
            "a model, report or config can't go to standard output, which carries the result.\nName a file."
        )
    previous = previous_path(model) if model and model.is_file() and not is_stream(model) else None
    check_outputs(others, [*inputs, *settings.files], models=[model, previous])


def kept_files(
    data: Dataset,
    development: Development,
    notices: list[Notice],
    model: Path | None,
    report: Path | None,
    tuning: "Section | None" = None,
) -> Files:
    files = model_files(development.model.recording(notices), model) if model else {}
    if report:
        from svmscore.commands.train.report.page import development_report

        files[report] = development_report(data, development, notices, tuning).content_for(report)
    return files
