"""A stopping signal unwinds the run, so that scratch files go. A library may swallow that, so it is remembered too."""

import signal
import sys

_received: list[int] = []


def handle_signals() -> None:
    """For the command line's own process. A signal that the caller ignores, as `nohup` does, stays ignored."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    report = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None if _received else report(unraisable)


def signalled_exit_code() -> int | None:
    return 128 + _received[0] if _received else None


def stop_if_signalled() -> None:
    if _received:
        raise SystemExit(signalled_exit_code())


def _stop(number: int, frame: object) -> None:
    _received.append(number)
    stop_if_signalled()
