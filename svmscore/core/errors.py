"""Failures that are the user's to mend, each with the exit code it ends in."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_CONTROLS = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"  # the last: bytes of a name that is not UTF-8


class SvmscoreError(ValueError):
    """The base of all errors that are shown to the user.

    Its message gives the cause and, on a second line, the remedy.
    """

    exit_code = 2
    status = "invalid"


class InputError(SvmscoreError):
    """A bad command line, config, data file or model file, or an output that can't be written."""


class NoModel(SvmscoreError):
    """A failure to fit: the input is sound, but these settings give no usable model."""

    exit_code = 3
    headline = "no usable model"

    def explained(self, remedy: str) -> "NoModel":
        """This error with its headline and a remedy.

        A solver knows only the cause; the layer that knows the settings adds the remedy.
        """
        return type(self)(f"{self.headline}: {self}.\n{remedy}")


class ConstantScores(NoModel):
    """The fit gives every borrower the same score."""

    status = "constant"
    headline = "constant scores, so no usable model"


class NotSeparable(NoModel):
    """A hard margin was asked for, and no score function meets it on every row."""

    status = "not-separable"
    headline = "the data is not separable"


class NotConverged(NoModel):
    """The solver stopped before it reached the optimum."""

    status = "not-converged"
    headline = "not converged"


class CheckFailed(SvmscoreError):
    """A run that failed its checks: a stop, a red validation, a code under --deny, or a warning under --strict."""

    exit_code = 4


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it can't move the cursor or reverse a line."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def quoted(value: object, limit: int = 60) -> str:
    """A value in double quotes for a message, on one line and cut short after `limit` characters."""
    text = str(value).replace("\n", "\\n")
    return f'"{text[:limit]}..."' if len(text) > limit else f'"{text}"'


def listed(values: Iterable[object], limit: int = 8) -> str:
    """The first `limit` values, quoted and joined by commas, with "..." if there are more."""
    first = [quoted(value) for value in islice(values, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def suggestion(name: str, known: Iterable[str], opening: str = "The choices are") -> str:
    """A remedy for a misspelt name: the nearest known one, or else the choices."""
    by_lower = {choice.lower(): choice for choice in known}
    close = get_close_matches(name.lower()[:100], by_lower, n=1)
    if close:
        return f"Did you mean {quoted(by_lower[close[0]])}?"
    return f"{opening} {listed(by_lower.values(), 20)}."


def set_option(key: str, value: object) -> str:
    """The `--set KEY=VALUE` option for a setting, ready to paste into a shell.

    The value is written as JSON, which is also YAML, and the shell's quotes go round it.
    """
    text = re.sub(_CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
    return f"--set {shell_word(f'{key}={text}')}"


def shell_word(text: str) -> str:
    """The text quoted, if need be, to paste into a shell as one word. Windows's cmd knows only double quotes."""
    if os.name != "nt" or shlex.quote(text) == text:
        return shlex.quote(text)
    return '"' + text.replace('"', '""') + '"'
