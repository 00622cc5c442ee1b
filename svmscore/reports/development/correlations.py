"""A map of how far the columns say the same thing."""

import numpy as np
from matplotlib.figure import Figure

from svmscore.core.arrays import Floats
from svmscore.core.errors import printable
from svmscore.features.selection import Strength
from svmscore.reports.blocks import Figures
from svmscore.reports.charts import chart, new_axes

MAPPED_COLUMNS = 20


def correlation_figure(strength: Strength) -> Figures:
    names = strength.names[:MAPPED_COLUMNS]
    which = "the columns" if names == strength.names else f"the first {len(names)} columns"
    caption = f"Correlations between the weights of evidence of {which}, in training"
    return Figures([(caption, _heat_map(names, strength.correlations[: len(names), : len(names)]))], across=1)


@chart
def _heat_map(names: list[str], matrix: Floats) -> Figure:
    side = max(0.27 * len(names), 1.5)
    figure, axes = new_axes("", "", (7.4, side + 0.5))
    image = axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(matrix):
        if row != column:
            colour = "white" if abs(value) > 0.6 else "black"
            text = f"{value:z.2f}".replace("0.", ".")
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=6, color=colour, in_layout=False
            )
    places = np.arange(len(names)) + 0.5
    axes.set_xticks(places, [f"({number})" for number in range(1, len(names) + 1)], fontsize=7)
    axes.set_yticks(places, [f"{printable(name)[:30]} ({number})" for number, name in enumerate(names, 1)], fontsize=7)
    axes.invert_yaxis()
    figure.colorbar(image, label="correlation", aspect=40)
    return figure
