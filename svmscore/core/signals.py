"""Stopping cleanly on a signal, such as Ctrl-C.

The signal unwinds the run, so that scratch files go. A library may swallow that exception, so the signal is remembered
too.
"""

import signal
import sys

_received: list[int] = []


def handle_signals() -> None:
    """Make SIGINT, SIGTERM and SIGHUP unwind the run. This is for the command line's own process.

    A signal that the caller ignores, as `nohup` does, stays ignored.
    """
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    report = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None if _received else report(unraisable)


def signalled_exit_code() -> int | None:
    """The shell's exit code for the first signal that came, or None if none has."""
    return 128 + _received[0] if _received else None


def stop_if_signalled() -> None:
    """Raise SystemExit if a signal has come, in case a library swallowed the first one."""
    if _received:
        raise SystemExit(signalled_exit_code())


def _stop(number: int, frame: object) -> None:
    _received.append(number)
    stop_if_signalled()
