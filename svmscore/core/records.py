"""The shapes of plain data: a `Record` in a config or a model file, and a `Document` that a program reads."""

from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias

from pydantic import BaseModel, ConfigDict

Json: TypeAlias = "None | bool | int | float | str | Sequence[Json] | Mapping[str, Json]"
Document = dict[str, Json]
Records = list[Document]


class Record(BaseModel):
    """The base of every part of a config or a model file.

    It is immutable, with no unknown keys and no NaN, so a damaged file fails where it is read.
    """

    # Some releases of pydantic reserve the prefix of `model_id` for themselves, and warn of it.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, protected_namespaces=()
    )

    def replaced(self, **changes: object) -> Self:
        """A new record with these fields changed.

        Unlike `model_copy`, it is validated again, and keeps nothing that was cached from the old fields.
        """
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | changes)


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
