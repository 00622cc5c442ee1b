"""The types of what a program reads: a JSON object, and a table as a list of records."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Json: TypeAlias = "None | bool | int | float | str | Sequence[Json] | Mapping[str, Json]"
Document = dict[str, Json]
Records = list[Document]


def dotted_values(sections: Mapping[str, Json]) -> Document:
    """{"model": {"C": 1}} as {"model.C": 1}."""
    values: Document = {}
    for name, section in sections.items():
        values |= (
            {f"{name}.{key}": each for key, each in section.items()} if isinstance(section, dict) else {name: section}
        )
    return values


def nested(values: Mapping[str, object]) -> dict[str, object]:
    """The reverse, without the values that are None."""
    sections: dict[str, dict[str, object]] = {"": {}}
    for dotted, value in values.items():
        section, _, key = dotted.rpartition(".")
        if value is not None:
            sections.setdefault(section, {})[key] = value
    return sections.pop("") | sections
