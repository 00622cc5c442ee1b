"""The base of everything that is read from a config or a model file."""

from typing import Self

from pydantic import BaseModel, ConfigDict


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
