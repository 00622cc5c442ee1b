"""What each method can do, so that no other layer need ask for one by name."""

from dataclasses import dataclass
from typing import Literal

CurveForm = Literal["rising", "straight"]  # of the log-odds of default against the score
MethodName = Literal["classic", "shaped", "scorecard"]


@dataclass(frozen=True)
class Traits:
    name: MethodName
    has_shapes: bool = True  # each column is one shape, and the score provably rises with it
    has_costs: bool = False  # it takes C, a kernel and a loss; the others estimate their own penalties
    is_table: bool = False  # each shape is a few bins of whole points, which add up to the score
    pd_curve: CurveForm = "rising"
    usual_columns: int | None = None  # where features.max_columns is not given
    usual_interaction: float = 1.0  # model.interaction: auto
    usual_cost: float = 5.0  # C: auto, times the non-defaulters, so that a fit means the same at any size of book


ON_SHAPES = Traits("classic", has_costs=True, usual_interaction=0.3, usual_cost=30.0)
ON_SCALED_COLUMNS = Traits("classic", has_shapes=False, has_costs=True)
SHAPED = Traits("shaped")
SCORECARD = Traits("scorecard", is_table=True, pd_curve="straight", usual_columns=15)


def traits_of(method: MethodName, on_shapes: bool) -> Traits:
    if method == "classic":
        return ON_SHAPES if on_shapes else ON_SCALED_COLUMNS
    return SHAPED if method == "shaped" else SCORECARD
