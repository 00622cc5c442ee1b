"""`init`: a commented config, checked against its data; or one with made-up data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.config.template import config_template
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.synthetic import sample_csv, sample_history_csv
from svmscore.writing.atomic import check_outputs, write_texts

SAMPLE_PATH = Path("data/sample/borrowers.csv")
HISTORY_PATH = SAMPLE_PATH.with_name("history.csv")


@dataclass(frozen=True)
class Plan:
    files: dict[Path, str]
    source: str | None
    notices: list[Notice]


def plan(settings: Settings, destination: Path, sample: bool, force: bool, allow: Sequence[str]) -> Plan:
    files = {}
    notices = []
    if sample:
        for path, text in ((SAMPLE_PATH, sample_csv()), (HISTORY_PATH, sample_history_csv())):
            if not (path.is_file() and path.read_bytes() == text.encode()):
                files[path] = text
    for path in (destination, *files):
        if path.exists() and not force:
            raise InputError(f"{path} is already there.\nReplace it with --force, or choose another --output.")
    if not sample:
        data = load_dataset(settings, allow)
        labels = data.schema.labels
        notices = data.notices
        settings = override(
            settings,
            {"data.target": data.schema.target.name}
            | ({"data.bad": settings.data.bad or labels.bad} if labels else {}),
        )
    return Plan(
        {destination: config_template(settings, destination)} | files, None if sample else settings.data.path, notices
    )


def carry_out(planned: Plan) -> list[Path]:
    for path in planned.files:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path} can't be written: {error.strerror}.") from None
    check_outputs(planned.files, [planned.source])
    write_texts({str(path): text for path, text in planned.files.items()})
    return list(planned.files)
