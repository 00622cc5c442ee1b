"""The tuning section of the winner's report."""

import numpy as np
from matplotlib.figure import Figure

from svmscore.commands.views import tune
from svmscore.reports.blocks import Figures, Section, Tabulated, Text
from svmscore.reports.charts import chart, new_axes
from svmscore.reports.words import short
from svmscore.training.tuning.candidates import Candidate
from svmscore.training.tuning.tune import Tuning


@chart
def heat_map(candidates: list[Candidate], keys: tuple[str, str], metric: str) -> Figure:
    """The best candidate in each cell. A bracket marks one whose cuts are out of order."""

    def place(each: Candidate, key: str) -> float | str:
        if key in ("C", "delta") and getattr(each, key):
            return float(f"{getattr(each, key):.3g}")
        value = each.params.get(key, each.params.get(f"model.{key}", ""))
        return value if isinstance(value, int | float) else str(value)

    cells = {
        (place(each, keys[0]), place(each, keys[1])): each
        for each in sorted(candidates, key=lambda each: each.merits(metric).mean())
    }
    rows, columns = (
        sorted({cell[axis] for cell in cells}, key=lambda value: (isinstance(value, str), value)) for axis in (0, 1)
    )
    figure, axes = new_axes(keys[1], keys[0], (6.4, 3.6))
    values = np.array(
        [[cells[row, column].cv(metric) if (row, column) in cells else None for column in columns] for row in rows],
        float,
    )
    image = axes.imshow(
        values,
        cmap="Blues_r" if metric == "mae" else "Blues",
        aspect="auto",
        origin="lower",
        alpha=0.65,
        interpolation="none",
    )
    if len(cells) <= 120:
        for (row, column), each in cells.items():
            text = f"({each.cv(metric):.4f})" if each.ordered is False else f"{each.cv(metric):.4f}"
            axes.text(columns.index(column), rows.index(row), text, ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(columns)), map(short, columns))
    axes.set_yticks(range(len(rows)), map(short, rows))
    figure.colorbar(image, label=f"cross-validated {metric}")
    return figure


def tuning_section(tuning: Tuning) -> Section:
    assert tuning.best
    working = [each for each in tuning.candidates if each.status == "ok"]
    varied = [key for key in tuning.best.params if key.removeprefix("model.") != "C"]
    across = "delta" if tuning.best.delta else (varied or ["epsilon"])[0]
    caption = "Heat map of the best candidate in each cell; in brackets, its cuts are out of order"
    return "Tuning", [
        Text(tune.verdict(tuning, tuning.best), "plain"),
        Figures([(caption, heat_map(working, ("C", across), tuning.metric))], across=1),
        Tabulated(tune.candidate_grid(tuning)),
        Tabulated(tune.rate_grid(tuning), "Outcome by group"),
    ]
