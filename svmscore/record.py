"""The base of everything that is read from a config or a model file."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer


class Record(BaseModel):
    """Immutable, with no unknown keys and no NaN, so a damaged file fails where it is read."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Extended(Record):
    """Its `later_fields` are saved only where they are used, so that a model without them keeps its id."""

    later_fields: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _without_unused(self, dump: SerializerFunctionWrapHandler) -> object:
        values = dump(self)
        for name in self.later_fields:
            if getattr(self, name) == type(self).model_fields[name].default:
                values.pop(name, None)
        return values
