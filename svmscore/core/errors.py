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
    """Its message gives the cause and, on a second line, the remedy."""

    exit_code = 2
    status = "invalid"


class InputError(SvmscoreError):
    """A bad command line, config, data file or model file, or an output that can't be written."""


class NoModel(SvmscoreError):
    """The input is sound but these settings give no usable model."""

    exit_code = 3
    headline = "no usable model"

    def explained(self, remedy: str) -> "NoModel":
        """A solver knows only the cause; the layer that knows the settings adds the remedy."""
        return type(self)(f"{self.headline}: {self}.\n{remedy}")


class ConstantScores(NoModel):
    status = "constant"
    headline = "constant scores, so no usable model"


class NotSeparable(NoModel):
    status = "not-separable"
    headline = "the data is not separable"


class NotConverged(NoModel):
    status = "not-converged"
    headline = "not converged"


class CheckFailed(SvmscoreError):
    """A stop, a red validation, or a warning under --strict."""

    exit_code = 4


def printable(text: str) -> str:
    """Control characters spelt out, so that users' text can't move the cursor or reverse a line."""
    return re.sub(_CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def quoted(value: object, limit: int = 60) -> str:
    text = str(value).replace("\n", "\\n")
    return f'"{text[:limit]}..."' if len(text) > limit else f'"{text}"'


def listed(values: Iterable[object], limit: int = 8) -> str:
    first = [quoted(value) for value in islice(values, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A remedy for a misspelt name: the nearest known one, or else the choices."""
    by_lower = {each.lower(): each for each in known}
    close = get_close_matches(name.lower()[:100], by_lower, n=1)
    if close:
        return f"Did you mean {quoted(by_lower[close[0]])}?"
    return f"The choices are {listed(by_lower.values(), 20)}."


def set_option(key: str, value: object) -> str:
    """A remedy that can be pasted into a shell as it is: JSON is YAML, and the shell's quotes go round it."""
    text = re.sub(_CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
    return f"--set {shell_word(f'{key}={text}')}"


def shell_word(text: str) -> str:
    """For pasting. Windows's cmd knows only double quotes."""
    if os.name != "nt" or shlex.quote(text) == text:
        return shlex.quote(text)
    return '"' + text.replace('"', '""') + '"'
