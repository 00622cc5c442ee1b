"""Where a value goes among a column's bins."""

import numpy as np
import pytest

from svmscore.features.bins import Bins


@pytest.mark.parametrize(("holds_low", "places"), [(True, [0, 1, 1, 2, 3, 4]), (False, [0, 0, 1, 1, 3, 4])])
def test_a_value_on_an_edge_goes_where_the_label_says(holds_low, places):
    bins = Bins.of_ranges([10, 20], special=[-9], holds_low=holds_low)
    assert list(bins.place(np.array([5, 10, 15, 20, -9, np.nan]))) == places
    assert bins.labels[0] == ("under 10" if holds_low else "up to 10")
