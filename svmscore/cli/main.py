"""The entry point: how a run starts, and how every failure ends."""

import gc
import glob
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from functools import cache

import typer.main

from svmscore.cli.app import app
from svmscore.commands.tune import with_grid_value
from svmscore.core.errors import InputError, SvmscoreError, printable
from svmscore.core.signals import handle_signals, signalled_exit_code


@cache
def _commands() -> Callable[..., object]:
    """The app as a callable that is built once. Calling the app itself would build every parser again for each run."""
    return typer.main.get_command(app)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        _commands()(with_grid_value(arguments), prog_name="svmscore")
    except (SystemExit, KeyboardInterrupt, Exception) as end:  # a signal in mid-import can surface as any error
        return signalled_exit_code() or _exit_code(end)
    return signalled_exit_code() or 0


def _exit_code(end: BaseException) -> int:
    """The exit code for the exception that ended a run. If that was an error, it is printed too."""
    match end:
        case SystemExit():
            return int(end.code or 0)
        case KeyboardInterrupt():
            return 128 + signal.SIGINT
        case MemoryError():
            return _report(
                InputError("the job is over the limit of this machine's memory.\nUse fewer rows, columns or --jobs.")
            )
        case SvmscoreError():
            return _report(end)
    traceback.print_exception(end)
    print("error: this is a bug in svmscore. Please report it with the lines above.", file=sys.stderr)
    return 1


def _report(error: SvmscoreError) -> int:
    print("error: " + "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
    return error.exit_code


def _prepare_streams() -> None:
    """Make the standard streams safe to use, even if one is closed or can't encode a character.

    A closed stream's descriptor is filled, or the first file opened would take its place.
    """
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            nowhere = open(os.open(os.devnull, os.O_RDWR), "w", errors="backslashreplace", closefd=False)  # noqa: SIM115
            setattr(sys, name, None if name == "stdin" else nowhere)
        elif isinstance(stream, io.TextIOWrapper) and name != "stdin":
            stream.reconfigure(errors="backslashreplace")


def with_patterns_expanded(arguments: list[str]) -> list[str]:
    """The arguments, with a pattern such as *.csv replaced by its files. Windows's shells leave that to the program."""
    expanded = []
    for argument in arguments:
        matches = sorted(glob.glob(argument)) if "*" in argument else []
        expanded += matches or [argument]
    return expanded


def main() -> None:
    """Set up the process, run the command in `sys.argv`, and exit with its code."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would go unused; see core/threads.py
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own keeps what ended threads have freed
    _prepare_streams()
    handle_signals()
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    code = run(with_patterns_expanded(sys.argv[1:]) if os.name == "nt" else sys.argv[1:])
    gc.freeze()  # or leaving would search them all
    if signalled_exit_code() and threading.active_count() > 1:  # leaving would wait for each thread's work
        sys.stderr.flush()
        os._exit(code)
    sys.exit(code)
