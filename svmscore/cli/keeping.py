"""Writing what `train` and `tune` produce: the model, its predecessor, the report and the config."""

from pathlib import Path

from svmscore.config.schema import Settings
from svmscore.errors import InputError
from svmscore.fitting.develop import Dataset, Development
from svmscore.notices import Notice
from svmscore.tables.atomic import check_outputs, write_texts
from svmscore.workflows.train import model_files, previous_path
from svmscore.workflows.tune import Tuning


def check_destinations(settings: Settings, inputs: list[Path | None], model: Path | None, *others: Path | None) -> None:
    if Path("-") in (model, *others):
        raise InputError(
            "a model, report or config can't go to standard output, which carries the result.\nName a file."
        )
    previous = previous_path(model) if model and model.is_file() else None
    check_outputs([model, previous, *others], [*inputs, settings.data.path, settings.split.test_path])


def keep(
    dataset: Dataset,
    development: Development | None,
    notices: list[Notice],
    model: Path | None,
    report: Path | None,
    tuning: Tuning | None = None,
    config: Path | None = None,
) -> list[str | Path]:
    """Returns the paths written."""
    files = model_files(development.model, model) if model and development else {}
    if report and development:
        from svmscore.render.report import development_report
        from svmscore.workflows.evidence import challenger, column_effects

        files[report] = development_report(
            development, column_effects(development), challenger(dataset, development), notices, tuning
        )
    if config and tuning:
        from svmscore.config.template import config_template

        files[config] = config_template(tuning.settings, config)
    write_texts(files)
    return list(files)
