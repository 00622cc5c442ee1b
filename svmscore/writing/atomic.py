"""Outputs appear whole or not at all: each is made in a scratch folder beside it, then renamed."""

import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from svmscore.core.errors import InputError
from svmscore.core.signals import stop_if_signalled

STANDARD_STREAM = "-"
LARGEST_MODEL = 64_000_000  # bytes to search for a model's mark; unless the file was reformatted, it comes first
_DESCRIPTOR_PATH = r"/(?:dev|proc/self)/fd/(\d+)"


class Private(str):
    """The text of an output file that only its owner may read."""


Files = dict[str | Path, str | bytes | Path]  # by destination: its content, or a file to copy with its mode


def check_outputs(
    outputs: Iterable[str | Path | None], inputs: Iterable[str | Path | None], models: Sequence[Path | None] = ()
) -> None:
    """Refuse, before any work, an output that would erase an input, a log or another output, or can't be written.

    `models` are outputs too, and the only ones that may replace a model.
    """
    read = {_identity(0 if path == STANDARD_STREAM else path): "an input" for path in inputs if path}
    taken = {_identity(1): "the standard output", _identity(2): "the standard error"} | read
    for output in (*models, *outputs):
        if output is None:
            continue
        descriptor = descriptor_of(output)
        if descriptor == 1 and sys.__stdout__ is None:
            raise InputError("standard output is closed.\nName a file with --output.")
        identity = _identity(output if descriptor is None else descriptor)
        roles = read if is_stream(output) else taken
        if identity and identity in roles:
            raise InputError(f"{output} is {roles[identity]} of this run.\nChoose another name for the output.")
        if is_stream(output):
            continue
        taken[identity] = "another output"
        if os.path.isdir(output) or os.path.basename(output) in ("", "."):
            raise InputError(f"{output} is a folder.\nName a file.")
        if output not in models and _holds_model(output):
            raise InputError(
                f"{output} is a model, which only a model may replace.\nChoose another name for the output."
            )
        with scratch_folder(output):
            pass
        if os.name == "nt":
            _require_not_held(output)


def _require_not_held(path: str | Path) -> None:
    """Refuse a file that is read-only or that another program has open, as Windows won't replace it."""
    try:
        open(path, "rb+").close()
    except FileNotFoundError:
        pass
    except PermissionError:
        raise InputError(f"{path} is read-only, or open in a program such as Excel.\nClose it there.") from None


def _holds_model(path: str | Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        if file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            file.seek(0)
            return bool(re.search(rb'"format_version"\s*:', file.read(LARGEST_MODEL)))
    return False


@contextmanager
def scratch_folder(destination: str | Path) -> Iterator[Path]:
    """Make a temporary folder on the destination's file system, and remove it after the block.

    A failure to write inside the block becomes an InputError that names the destination.
    """
    beside = tempfile.gettempdir() if is_stream(destination) else os.path.dirname(os.path.realpath(destination))
    folder = Path(beside, f".svmscore-{secrets.token_hex(8)}.tmp")
    try:
        # On Windows a file made in an owner-only folder would stay owner-only once it was moved out.
        folder.mkdir(0o777 if os.name == "nt" else 0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(
            f"{destination} can't be written: {cause}.\nCheck that its folder exists, is writable and has room."
        ) from None


def publish(finished: Path, destination: str | Path, mode_of: str | Path | None = None) -> None:
    """Rename a finished file to its destination, or copy it there if the destination is a stream.

    It takes the permissions of `mode_of`, or else those of the file that it replaces.
    """
    stop_if_signalled()
    descriptor = descriptor_of(destination)
    with finished.open("rb+") as file:
        if descriptor == 1:
            with writing_to_stdout():
                shutil.copyfileobj(file, sys.stdout.buffer)
            return
        if is_stream(destination):  # opening /dev/fd/3 again would empty the file behind it
            with open(destination if descriptor is None else os.dup(descriptor), "wb") as stream:
                shutil.copyfileobj(file, stream)
            return
        os.fsync(file.fileno())
    if os.path.exists(mode_of or destination):
        shutil.copymode(mode_of or destination, finished)
    os.replace(finished, os.path.realpath(destination))


@contextmanager
def writing_to_stdout() -> Iterator[None]:
    """Flush standard output after the block. A failure to write is an InputError, unless the pipe was closed."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` may stop when it has enough
            raise InputError(f"standard output can't be written: {error.strerror}.") from None


def write_files(files: Files) -> None:
    """Write several files. All are written before any is published, so a full disk leaves every old file as it was."""
    if not files:
        return
    destination, *others = files
    content = files[destination]
    with scratch_folder(destination) as folder:
        try:
            written = content.read_bytes() if isinstance(content, Path) else content
            (folder / "part").write_bytes(written.encode() if isinstance(written, str) else written)
        except UnicodeEncodeError:
            raise InputError(
                f"{destination} would hold a name that is not UTF-8.\nRename that file or column."
            ) from None
        write_files({other: files[other] for other in others})
        mode_of = content if isinstance(content, Path) else None
        if isinstance(content, Private):
            mode_of = folder / "part"
            mode_of.chmod(0o600)
        publish(folder / "part", destination, mode_of)


def descriptor_of(path: str | Path) -> int | None:
    """The file descriptor that a name such as `-` or /dev/fd/3 stands for, or None for an ordinary path."""
    named = {STANDARD_STREAM: 1, "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
    name = path if path == STANDARD_STREAM else os.path.abspath(path)
    if name not in named and os.path.islink(name) and os.readlink(name).startswith(("/dev/", "/proc/self/")):
        name = os.readlink(name) if not re.fullmatch(_DESCRIPTOR_PATH, str(name)) else name
    found = re.fullmatch(_DESCRIPTOR_PATH, str(name))
    return int(found[1]) if found else named.get(str(name))


def is_stream(path: str | Path) -> bool:
    """Whether the path is a descriptor, a pipe or a device.

    A stream is written to, never replaced; and it is read once, by this process alone.
    """
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or descriptor_of(path) is not None


def _identity(file: str | Path | int) -> object:
    """A key that is equal for all names of one file, whether or not the file exists yet.

    It is None for what holds nothing that could be lost, such as a terminal or a pipe.
    """
    try:
        status = os.stat(file)
    except OSError:
        return None if isinstance(file, int) else os.path.realpath(file)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
