"""The options that several commands share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option
from typer.models import OptionInfo

DEFAULT_MODEL = Path("model.json")


def file_path(text: str) -> Path:
    """Parse an option that names a file. A folder is refused here, as a `Path` would drop its closing slash."""
    if str(text).endswith(("/", "/.", os.sep)):
        raise BadParameter(f"{text} is a folder. Name a file.")
    return Path(text)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise BadParameter(f"{text} is not a share. Give a number from 0 to 1, such as 0.8 for 80%.")


def share(metavar: str, help: str) -> OptionInfo:
    """An option whose value is a number from 0 to 1."""
    return Option(metavar=metavar, parser=_share, help=help)


TrainingData = Annotated[
    str | None,
    Argument(metavar="[DATA]", help="A file of borrowers, or a folder of Parquet parts; - for standard input."),
]
Config = Annotated[Path | None, Option(metavar="FILE", help="A YAML config. Without DATA: configs/default.yaml.")]
Target = Annotated[str | None, Option(metavar="COLUMN", help="The outcome column.")]
Bad = Annotated[list[str] | None, Option(metavar="VALUE", help="The label of a default. May be repeated.")]
Test = Annotated[str | None, Option(metavar="FILE", help="Test on this file, in place of a split.")]
InferFrom = Annotated[
    str | None,
    Option(metavar="MODEL.json", help="Infer the outcomes of the rows that this model declined, from its PDs."),
]
Method = Annotated[
    str | None,
    Option(
        metavar="classic|shaped|scorecard",
        help="classic, the default: the quadratic SVM. shaped: for a little more ranking power. scorecard: for a table "
        "of points that people add up.",
    ),
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting, such as data.drop=[zip]. May be repeated.")
]
SetData = Annotated[
    list[str] | None,
    Option("--set", metavar="data.KEY=VALUE", help="How this file was saved, if unlike the training file."),
]
ModelIn = Annotated[Path, Option(metavar="FILE", help="The model file.")]
ModelsIn = Annotated[
    list[Path] | None,
    Option("--model", metavar="FILE", help="The model file; model.json unless given. Repeat it for several segments."),
]
Report = Annotated[
    Path | None,
    Option(
        metavar="FILE", parser=file_path, help="Write a report: one HTML page, or a workbook if FILE ends in .xlsx."
    ),
]
Reasons = Annotated[int, Option(min=0, max=4, metavar="N", help="Add each row's N main reasons.")]

BookData = Annotated[str, Argument(metavar="DATA", help="Borrowers, with outcomes if they are known.")]
MaxRejects = Annotated[float, share("SHARE", "Leave out rows that can't be read, up to this share, rather than stop.")]
Approve = Annotated[float | None, share("SHARE", "Approve this share, lowest scores first.")]
Exposure = Annotated[
    str | None, Option(metavar="COLUMN", help="Each loan's amount, or an offer's name; 1 unless given.")
]
Jobs = Annotated[
    int | None, Option(min=1, max=256, metavar="N", help="Processes to use. The result does not depend on it.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster, in place of --jobs.")]
