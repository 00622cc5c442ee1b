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
    """Draw the best candidate's metric for each pair of values of two settings. Brackets mark cuts out of order."""

    def place(candidate: Candidate, key: str) -> float | str:
        if key in ("C", "delta") and getattr(candidate, key):
            return float(f"{getattr(candidate, key):.3g}")
        value = candidate.params.get(key, candidate.params.get(f"model.{key}", ""))
        return value if isinstance(value, int | float) else str(value)

    cells = {
        (place(candidate, keys[0]), place(candidate, keys[1])): candidate
        for candidate in sorted(candidates, key=lambda candidate: candidate.merits(metric).mean())
    }
    rows = sorted({row for row, _ in cells}, key=_numbers_first)
    columns = sorted({column for _, column in cells}, key=_numbers_first)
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
        for (row, column), candidate in cells.items():
            text = f"({candidate.cv(metric):.4f})" if candidate.ordered is False else f"{candidate.cv(metric):.4f}"
            axes.text(columns.index(column), rows.index(row), text, ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(columns)), map(short, columns))
    axes.set_yticks(range(len(rows)), map(short, rows))
    figure.colorbar(image, label=f"cross-validated {metric}")
    return figure


def _numbers_first(value: float | str) -> tuple[bool, float | str]:
    return isinstance(value, str), value


def tuning_section(tuning: Tuning) -> Section:
    """The section that a tuning adds to its winner's report: the verdict, a heat map and the candidates' tables."""
    assert tuning.best
    working = [candidate for candidate in tuning.candidates if candidate.status == "ok"]
    varied = [key for key in tuning.best.params if key.removeprefix("model.") != "C"]
    across = "delta" if tuning.best.delta else (varied or ["epsilon"])[0]
    caption = "Heat map of the best candidate in each cell; in brackets, its cuts are out of order"
    return "Tuning", [
        Text(tune.verdict(tuning, tuning.best), "plain"),
        Figures([(caption, heat_map(working, ("C", across), tuning.metric))], across=1),
        Tabulated(tune.candidate_grid(tuning)),
        Tabulated(tune.rate_grid(tuning), "Outcome by group"),
    ]
