"""What each row of a feature matrix stands for."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Term:
    """One row of a feature matrix: the column that it comes from, and what it says of that column."""

    column: str
    kind: Literal["value", "blank", "special", "evidence", "level", "ramp", "shape"]

    @property
    def curved(self) -> bool:
        """Whether it enters the quadratic map's squares and products. Such terms come first."""
        return self.kind != "ramp"
