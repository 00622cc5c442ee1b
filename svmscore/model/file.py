"""The model file: JSON with a format version and a checksum, and nothing that varies between runs."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from pydantic import ValidationError

from svmscore.core.documents import Document
from svmscore.core.errors import InputError
from svmscore.core.records import Record
from svmscore.model.fitted import Model, RiskModel
from svmscore.model.migrations import FORMAT_VERSION, Content, migrated
from svmscore.model.router import routed_models
from svmscore.writing.atomic import Files, Private, is_stream


def model_text(model: Model) -> str:
    """The text of a model's file, with its checksum."""
    content: Document = {"format_version": FORMAT_VERSION, "model_id": model.id, "task": model.task}
    for part in model.model_dump(mode="json").values():
        content |= part
    content["checksum"] = _checksum(json.dumps(content))
    # A line for each part: short enough to load fast, and easy to compare.
    return "{\n" + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()) + "\n}\n"


def read_model(path: str | Path) -> Model:
    """Load a model file of this format or an earlier one. A file that is damaged, or too new, is an input error."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(1024)
            text += file.read() if text.lstrip().startswith("{") else ""  # do not load a large data file in error
        content = json.loads(text)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}.\nName a model with --model, or make one with `svmscore train`."
        ) from None
    except (ValueError, RecursionError):
        raise _damaged(path, "it is not complete JSON") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or version < 1:
        raise _damaged(path, "it has no format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}; this svmscore reads up to {FORMAT_VERSION}.\nUpgrade svmscore."
        )
    if content.pop("checksum", None) != _checksum(text):
        raise _damaged(path, "its checksum does not match, so it was changed after it was saved")
    del content["format_version"]
    model_id = content.pop("model_id", None)
    try:
        model = _in_parts(migrated(content, version))
    except (KeyError, TypeError):
        raise _damaged(path, f"it lacks a part that format {version} has") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return model.with_id(model_id)


def read_models(paths: Sequence[Path]) -> list[Model]:
    """Load several models that are to run as one. Each then needs its segment's columns."""
    if len(set(paths)) < len(paths):
        raise InputError("--model names the same file twice.\nName each model once.")
    return routed_models({str(path): read_model(path) for path in paths})


def _in_parts(content: Content) -> Model:
    """Build a model from a file's content, in which the fields of all its parts lie side by side."""
    model_class = {Model.task: Model, RiskModel.task: RiskModel}[content.pop("task")]
    parts = {}
    for name, part in model_class.model_fields.items():
        part_class = cast(type[Record], part.annotation)
        parts[name] = {key: content.pop(key) for key in part_class.model_fields}
    return model_class.model_validate(parts | content)


def _checksum(text: str) -> str:
    """A hash of the JSON's values, so that reformatting the file, or writing 1.0 as 1, does no harm."""
    content: Document = json.loads(text, parse_int=float)
    content.pop("checksum", None)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _damaged(path: str | Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged or is not a model file: {cause}.\nRestore it (see {path}.prev), or train again."
    )


def previous_path(path: Path) -> Path:
    """Where the model at this path is kept when another replaces it."""
    return path.with_name(path.name + ".prev")


def model_files(model: Model, path: Path) -> Files:
    """The files to write to save a model: the model and, if it replaces a different one, that one as .prev."""
    text = model_text(model)
    files: Files = {path: Private(text) if model.score.holds_rows else text}
    with suppress(OSError):
        if path.is_file() and not is_stream(path) and path.read_bytes() != text.encode():
            files[previous_path(path)] = path
    return files
