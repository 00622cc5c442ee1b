"""`train`: read the data, develop a model, and keep it."""

from contextlib import suppress
from pathlib import Path

from svmscore.config.schema import Settings
from svmscore.fitting.develop import Dataset, Development, develop
from svmscore.model.file import model_text
from svmscore.model.fitted import Model
from svmscore.progress import Progress, silent
from svmscore.workflows.dataset import load_dataset


def train(settings: Settings, progress: Progress = silent) -> tuple[Dataset, Development]:
    progress("reading", 0, 1)
    data = load_dataset(settings)
    return data, develop(data, settings, progress)


def previous_path(path: Path) -> Path:
    return path.with_name(path.name + ".prev")


def model_files(model: Model, path: Path) -> dict[str | Path, str | bytes]:
    """What to write: the model and, if it replaces a different one, that one as .prev."""
    text = model_text(model).encode()
    files: dict[str | Path, str | bytes] = {path: text}
    with suppress(OSError):
        if path.is_file() and (old := path.read_bytes()) != text:
            files[previous_path(path)] = old
    return files
