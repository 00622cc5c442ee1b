"""Config files, flags and --set, merged into checked settings."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from svmscore.config.combinations import check_combination
from svmscore.config.schema import Settings
from svmscore.config.yaml_text import parse_yaml, read_yaml
from svmscore.core.documents import Document, Json, nested
from svmscore.core.errors import InputError, quoted, suggestion
from svmscore.core.records import Record

DEFAULT_CONFIG = Path("configs/default.yaml")
PATH_KEYS = ("data.path", "data.outcomes", "data.infer_from", "split.test_path")
_PUNCTUATION_KEYS = ("data.separator", "data.decimal", "data.thousands", "data.date_format")


class GridFile(NamedTuple):
    """A grid for `tune`, as read from a file: the file's name, and the values to try for each key."""

    name: str
    axes: Document


def read_config(path: Path) -> Document:
    """Read a config file's values by dotted key, with its paths made relative to the working folder."""
    values: Document = {}
    for name, value in read_yaml(path).items():
        values |= _flattened(name, value, str(path))
    for key in PATH_KEYS:
        if isinstance(given := values.get(key), str) and given != "-":
            values[key] = os.path.relpath(os.path.realpath(path.parent / os.path.expanduser(given)))
    _validated(values, f"{path}: ")
    return values


def parse_assignments(assignments: Iterable[str]) -> Document:
    """The values that the `--set key=value` options give, by dotted key."""
    values: Document = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        key = key.strip()
        if not equals:
            raise InputError(f"--set {quoted(assignment)} has no value.\nWrite it as --set section.key=value")
        bare_punctuation = key in _PUNCTUATION_KEYS and (len(text) == 1 or text.startswith("%"))
        is_formula = key == "data.where" and text.strip() and not re.fullmatch(r'"[^"]*"|null', text.strip())
        given = text if bare_punctuation or is_formula else parse_yaml(text, f"--set {key}")
        for dotted, value in _flattened(key, given, "--set").items():
            values[dotted] = _joined(dotted, values[dotted], value) if dotted in values else value
    return values


def _joined(key: str, first: Json, second: Json) -> Json:
    """The one value of a key that --set gives twice. Lists and mappings add up; anything else must agree."""
    if first == second:
        return first
    if key == "reasons" and isinstance(first, dict) and isinstance(second, dict):
        for column in first.keys() & second.keys():
            _agreed(f"reasons.{column}", first[column], second[column])
        return first | second
    if first is None or second is None:
        return _agreed(key, first, second)
    return _added(key, typed_value(key, first, "--set"), typed_value(key, second, "--set"))


def _added(key: str, first: Json, second: Json) -> Json:
    if isinstance(first, list) and isinstance(second, list):
        return [*first, *(entry for entry in second if entry not in first)]
    if isinstance(first, dict) and isinstance(second, dict):
        shared = first.keys() & second.keys()
        return first | second | {name: _added(f"{key}.{name}", first[name], second[name]) for name in shared}
    return _agreed(key, first, second)


def _agreed(key: str, first: Json, second: Json) -> Json:
    if first != second:
        raise InputError(f"{key} is given twice, as {quoted(first)} and as {quoted(second)}.\nKeep one.")
    return first


def merged(earlier: Document, later: Document) -> Document:
    """Merge two sets of values by dotted key. The later value wins, but reasons are replaced column by column."""
    first, second = earlier.get("reasons"), later.get("reasons")
    both: Document = (
        {"reasons": first | second} if isinstance(first, dict) and isinstance(second, dict) and second else {}
    )
    return earlier | later | both


def build_settings(values: Mapping[str, object]) -> Settings:
    """Make settings from values by dotted key, checking each alone and then all together."""
    settings = _validated(values, "")
    check_combination(settings)
    return settings


def override(settings: Settings, values: Mapping[str, object]) -> Settings:
    """A copy of the settings with these values by dotted key, checked anew."""
    return build_settings(settings.flat(only_given=True) | dict(values))


def typed_value(key: str, value: Json, where: str) -> Json:
    """One setting's value, checked and given the schema's type. `where` tells an error where it came from."""
    return _validated({key: value}, f"{where}: ").flat()[key]


def portable_values(settings: Settings, destination: Path) -> Document:
    """What differs from the defaults, with paths as a config at `destination` must give them."""
    values = settings.changed()
    for key in PATH_KEYS:
        if values.get(key, "-") != "-":
            values[key] = os.path.relpath(os.path.realpath(str(values[key])), destination.resolve().parent)
    return values


def require_known_key(key: str, where: str) -> None:
    """Refuse a dotted key that is not a setting, and suggest the one that may have been meant."""
    known = Settings().flat()
    if key not in known:
        leaf = key.rpartition(".")[2].lower()
        same_leaf = [setting for setting in known if setting.rpartition(".")[2].lower() == leaf]
        remedy = f"Did you mean {quoted(same_leaf[0])}?" if same_leaf else suggestion(key, known)
        raise InputError(f"{where}: {quoted(key)} is not a setting.\n{remedy}")


def _flattened(name: str, value: Json, where: str) -> Document:
    """One entry, which may be a whole section, as values by dotted key. An unknown key is refused."""
    values: Document = {name: value}
    if name in Settings.model_fields and isinstance(getattr(Settings(), name), Record):
        if not isinstance(value, dict | None):
            raise InputError(f"{where}: {quoted(name)} is a section.\nGive it `key: value` lines, indented.")
        values = {f"{name}.{key}": entry for key, entry in (value or {}).items()}
    elif name.startswith("reasons."):  # one column's entry
        values = {"reasons": {name.partition(".")[2]: value}}
    elif isinstance(value, dict) and "." not in name and name != "reasons":
        raise InputError(f"{where}: {quoted(name)} is not a section.\n{suggestion(name, Settings.model_fields)}")
    for key in values:
        require_known_key(key, where)
    return values


def _validated(values: Mapping[str, object], where: str) -> Settings:
    """Settings from values by dotted key, with pydantic's first complaint reworded as an InputError."""
    try:
        return Settings.model_validate(nested(values))
    except ValidationError as error:
        problems = error.errors()
        cause = problems[0]["msg"]
        if problems[0]["type"] == "extra_forbidden":
            cause = "no such key. If it is part of a text that holds a comma, put that text in quotes"
        if problems[0]["loc"][0] == "reasons":
            place_text = ".".join(map(str, problems[0]["loc"]))
            form = "COLUMN: {code: R01, text: ...}"
            if problems[0]["loc"][2:3] in (("special",), ("levels",)):
                form = f"COLUMN: {{{problems[0]['loc'][2]}: {{VALUE: {{code: R01, text: ...}}}}}}"
            if problems[0]["type"] == "model_type":
                cause = "a wording is wanted here, with a code and a text"
            raise InputError(f"{where}{place_text}: {cause}.\nWrite it as {form}") from None
        if problems[0]["loc"][:2] == ("policy", "rules"):
            steps = [f"rule {step + 1}" if isinstance(step, int) else step for step in problems[0]["loc"][2:]]
            raise InputError(
                f"{where}{', '.join(['policy.rules', *steps])}: {cause}.\n"
                'Write it as [{when: "age < 18", then: decline, code: K01, text: Under age}]'
            ) from None
        place = problems[0]["loc"][:2]
        wanted = (problem["msg"].split(", unable")[0] for problem in problems if problem["loc"][:2] == place)
        demands = " or ".join(dict.fromkeys(map(_as_demand, wanted)))
        key = ".".join(map(str, place))
        raise InputError(f"{where}{_culprit(key, values.get(key), problems)}.\nIt should be {demands}.") from None


def _culprit(key: str, value: object, problems: list[ErrorDetails]) -> str:
    """The words that say which value is wrong. In a setting with an entry for each column, they name the entry."""
    if isinstance(value, dict):
        for column in (step for problem in problems for step in problem["loc"][2:4]):
            if column in value:
                return f"{key} can't be {quoted(value[column])} for {quoted(column)}"
    return f"{key} can't be {quoted(value)}"


def _as_demand(message: str) -> str:
    sized = re.fullmatch(r"(\w+) should have (.*) after validation.*", message)
    if sized:
        return f"a {sized[1].lower()} of {sized[2]}"
    return message.removeprefix("Input should be ").replace("a valid dictionary", "a {key: value} mapping")
