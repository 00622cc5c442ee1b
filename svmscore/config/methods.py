"""What each method can do, so that no other layer need ask for one by name."""

from dataclasses import dataclass
from typing import Literal

CurveForm = Literal["rising", "straight"]  # of the log-odds of default against the score
MethodName = Literal["classic", "shaped", "scorecard"]


@dataclass(frozen=True)
class Traits:
    """What one method can do, and the defaults that go with it."""

    name: MethodName
    has_shapes: bool = True  # each column is one shape, and the score provably rises with it
    has_costs: bool = False  # it takes C, a kernel and a loss; the others estimate their own penalties
    is_table: bool = False  # each shape is a few bins of whole points, which add up to the score
    pd_curve: CurveForm = "rising"
    usual_columns: int | None = None  # where features.max_columns is not given
    usual_interaction: float = 1.0  # model.interaction: auto
    group_6_share: float = 0.02  # of the training rows, that `delta: auto` lowers delta to reach


ON_SHAPES = Traits("classic", has_costs=True, usual_interaction=0.1, group_6_share=0.05)
# On the columns themselves, each step down costs ranking power.
ON_SCALED_COLUMNS = Traits("classic", has_shapes=False, has_costs=True, group_6_share=0.005)
SHAPED = Traits("shaped")
SCORECARD = Traits("scorecard", is_table=True, pd_curve="straight", usual_columns=15)


def traits_of(method: MethodName, on_shapes: bool) -> Traits:
    """A method's traits. `on_shapes` matters only to the classic method, as the others always have shapes."""
    if method == "classic":
        return ON_SHAPES if on_shapes else ON_SCALED_COLUMNS
    return SHAPED if method == "shaped" else SCORECARD
