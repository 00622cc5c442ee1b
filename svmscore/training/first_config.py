"""`init`: writes a first, commented config, either checked against its data or with made-up data beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from svmscore.config.loading import override
from svmscore.config.schema import Settings
from svmscore.config.template import config_template
from svmscore.core.documents import Document
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice
from svmscore.training.dataset.loading import load_dataset
from svmscore.training.synthetic import sample_csv, sample_history_csv
from svmscore.writing.atomic import check_outputs, write_files

SAMPLE_PATH = Path("data/sample/borrowers.csv")
HISTORY_PATH = SAMPLE_PATH.with_name("history.csv")


@dataclass(frozen=True)
class Plan:
    """The files that `init` will write, with their text. `source` is the data file, which none may overwrite."""

    files: dict[Path, str]
    source: str | None
    notices: list[Notice]


def plan(settings: Settings, destination: Path, sample: bool, force: bool, allow: Sequence[str]) -> Plan:
    """Works out what `init` will write, and writes nothing.

    With `sample` that includes the sample data. Otherwise the data file is read, to check it and to learn its labels.
    """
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
        learned: Document = {"data.target": data.schema.target.name}
        if labels:
            learned["data.bad"] = settings.data.bad or labels.bad
        settings = override(settings, learned)
    config = {destination: config_template(settings, destination)}
    source = None if sample else settings.data.path
    return Plan(config | files, source, notices)


def write_plan(planned: Plan) -> list[Path]:
    """Writes the planned files, making their folders if need be, and gives their paths."""
    for path in planned.files:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path} can't be written: {error.strerror}.") from None
    check_outputs(planned.files, [planned.source])
    write_files({str(path): text for path, text in planned.files.items()})
    return list(planned.files)
