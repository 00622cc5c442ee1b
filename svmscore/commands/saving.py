"""The files that `train` and `tune` keep: the model, its predecessor and the report."""

from pathlib import Path
from typing import TYPE_CHECKING

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.model.file import model_files, previous_path
from svmscore.training.dataset.loading import Dataset
from svmscore.training.fitting.develop import Development
from svmscore.writing.atomic import Files, check_outputs, is_stream

if TYPE_CHECKING:
    from svmscore.reports.blocks import Section


def check_destinations(settings: Settings, inputs: list[Path | None], model: Path | None, *others: Path | None) -> None:
    """Refuse, before any work, a model or other output that can't be written where it was asked for."""
    if Path("-") in (model, *others):
        raise InputError(
            "a model, report or config can't go to standard output, which carries the result.\nName a file."
        )
    previous = previous_path(model) if model and model.is_file() and not is_stream(model) else None
    check_outputs(others, [*inputs, *settings.files], models=[model, previous])


def files_to_write(
    data: Dataset,
    development: Development,
    notices: list[Notice],
    model: Path | None,
    report: Path | None,
    tuning: "Section | None" = None,
) -> Files:
    """The files to write for a fitted model: those of `model` and `report`, where each is given."""
    files = model_files(development.model.recording(notices), model) if model else {}
    if report:
        from svmscore.reports.development.page import development_report

        files[report] = development_report(data, development, notices, tuning).content_for(report)
    return files
