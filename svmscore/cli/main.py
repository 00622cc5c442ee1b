"""The entry point: the commands, and how every failure ends."""

import io
import os
import signal
import sys
import traceback
from typing import Annotated

import typer

from svmscore import __version__
from svmscore.cli import bucket, explain, export, init, train, tune, validate
from svmscore.errors import InputError, SvmscoreError, printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help starts several times faster
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train.train, bucket.bucket, tune.tune, validate.validate, explain.explain, export.export, init.init):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"svmscore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Credit-default scoring with an exact quadratic SVM.

    Start with: svmscore train loans.csv --target default
    """


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        app(tune.with_grid_value(arguments), prog_name="svmscore")
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except MemoryError:
        return _report(
            InputError("the job is over the limit of this machine's memory.\nUse fewer rows, columns or --jobs.")
        )
    except SvmscoreError as error:
        return _report(error)
    except Exception:
        traceback.print_exc()
        print("error: this is a bug in svmscore. Please report it with the lines above.", file=sys.stderr)
        return 1
    return 0


def _report(error: SvmscoreError) -> int:
    print("error: " + "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
    return error.exit_code


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would go unused; see svm/threads.py
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # unwinds, so scratch files go
    sys.exit(run(sys.argv[1:]))
