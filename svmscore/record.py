"""The base of everything that is read from a config or a model file."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, with no unknown keys and no NaN, so a damaged file fails where it is read."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
