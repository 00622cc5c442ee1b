"""What each method can do, so that no other layer need ask for one by name."""

from dataclasses import dataclass
from typing import Literal

CurveForm = Literal["rising", "straight"]  # of the log-odds of default against the score


@dataclass(frozen=True)
class Traits:
    name: str
    has_shapes: bool  # each column is one shape, and the score provably rises with it
    is_table: bool  # each shape is a few bins of whole points, which add up to the score
    pd_curve: CurveForm
    usual_columns: int | None = None  # where features.max_columns is not given


TRAITS = {
    each.name: each
    for each in (
        Traits("classic", has_shapes=False, is_table=False, pd_curve="rising"),
        Traits("shaped", has_shapes=True, is_table=False, pd_curve="rising"),
        Traits("scorecard", has_shapes=True, is_table=True, pd_curve="straight", usual_columns=15),
    )
}
