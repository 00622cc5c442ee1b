"""Plain JSON data, as a program reads it. It is apart from `Record` so that --help need not load pydantic."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Json: TypeAlias = "None | bool | int | float | str | Sequence[Json] | Mapping[str, Json]"
Document = dict[str, Json]
Records = list[Document]


def dotted_values(sections: Mapping[str, Json]) -> Document:
    """Flatten sections into dotted keys: {"model": {"C": 1}} becomes {"model.C": 1}."""
    values: Document = {}
    for name, section in sections.items():
        if isinstance(section, dict):
            values |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            values[name] = section
    return values


def nested(values: Mapping[str, object]) -> dict[str, object]:
    """Gather dotted keys into sections, the reverse of `dotted_values`. Values that are None are left out."""
    sections: dict[str, dict[str, object]] = {"": {}}
    for dotted, value in values.items():
        section, _, key = dotted.rpartition(".")
        if value is not None:
            sections.setdefault(section, {})[key] = value
    return sections.pop("") | sections
