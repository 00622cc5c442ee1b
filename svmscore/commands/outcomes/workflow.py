"""`outcomes`: one outcome for each loan, or the reason why it has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from svmscore.arrays import Indices
from svmscore.commands.outcomes.curves import Cohort, Maturity, Roll, rolls, vintages
from svmscore.commands.outcomes.gaps import gap_notices
from svmscore.commands.outcomes.history import Definition, LoanHistory, read_history
from svmscore.config.schema import Settings
from svmscore.data.outcomes_file import OUTCOME_COLUMNS
from svmscore.errors import InputError, quoted
from svmscore.files.names import find_column
from svmscore.notices import Notice
from svmscore.progress import Progress

MOST_LOST = 0.05
NEVER = np.iinfo(np.int32).max  # as an age
REASONS = ("older", "young", "lost", "indeterminate")


@dataclass(frozen=True)
class LoanOutcomes:
    file: str
    definition: Definition
    table: pa.Table  # a row for each loan
    defaults: int
    left_out: dict[str, int]
    vintages: list[Cohort]
    maturity: Maturity
    rolls: list[Roll] | None
    notices: list[Notice]

    @property
    def known(self) -> int:
        return len(self.table) - sum(self.left_out.values())

    @property
    def rate(self) -> float | None:
        return self.defaults / self.known if self.known else None


def outcomes(paths: Sequence[str], definition: Definition, settings: Settings, progress: Progress) -> LoanOutcomes:
    history = read_history(paths, definition, settings, progress)
    if find_column(history.id_name, OUTCOME_COLUMNS):
        raise InputError(f"the id can't be named {quoted(history.id_name)}, as an output is.\nRename that column.")
    window = definition.window
    ages = history.periods - history.opened[history.loans]
    loans = _by_loan(history, ages)
    reached = history.periods.max() - history.opened
    default_ages = loans["--default"]

    is_older = loans["first"] > 1 if definition.opened else history.opened == history.periods.min()
    lines = {  # the first that applies decides
        "older": is_older,
        "young": reached < window,
        "default": default_ages <= window,
        "lost": (loans["last"] < window) & ~loans["closed"],
        "indeterminate": loans["--indeterminate"] <= window,
        "good": np.ones(len(reached), bool),
    }
    line = np.argmax(list(lines.values()), axis=0)
    counts = dict(zip(lines, np.bincount(line, minlength=len(lines)).tolist(), strict=True))
    is_default = line == list(lines).index("default")
    columns = [
        history.period_names(history.opened),
        pa.array([{"default": 1, "good": 0}.get(name) for name in lines], pa.int64()).take(line),
        pa.array(default_ages.astype(np.int64), mask=~is_default),
        pa.repeat(window, len(line)),
        pa.array([name if name in REASONS else None for name in lines]).take(line),
    ]

    cohorts = vintages(history, ~is_older, default_ages)
    return LoanOutcomes(
        history.name,
        definition,
        pa.table([history.ids, *columns], [history.id_name, *OUTCOME_COLUMNS]),
        counts["default"],
        {name: counts[name] for name in REASONS},
        cohorts,
        Maturity.of(cohorts),
        rolls(history),
        [*history.notices, *gap_notices(history, ages), *_doubts(counts, definition)],
    )


def _by_loan(history: LoanHistory, ages: Indices) -> dict[str, np.ndarray]:
    """Its first and last ages; the first at which it meets each condition; and whether its last row is closed."""
    none = np.zeros(len(ages), bool)
    rows = {"loan": history.loans, "first": ages, "last": ages, "closed": history.met.get("--closed", none)}
    for option in ("--default", "--indeterminate"):
        rows[option] = np.where(history.met.get(option, none) & (ages >= 0), ages, NEVER)
    functions = {"first": "min", "last": "max", "closed": "last", "--default": "min", "--indeterminate": "min"}
    grouped = pa.table(rows).group_by("loan", use_threads=False).aggregate(list(functions.items())).sort_by("loan")
    return {name: grouped[f"{name}_{function}"].to_numpy() for name, function in functions.items()}


def _doubts(counts: dict[str, int], definition: Definition) -> Iterator[Notice]:
    judged = sum(counts.values()) - counts["older"] - counts["young"]
    if counts["lost"] > MOST_LOST * judged:
        finding = (
            f"{counts['lost']:,} of the {judged:,} loans that are old enough ({counts['lost'] / judged:.0%}) leave the "
            "history within the window, with no default. If they were repaid, leaving them out inflates the rate."
        )
        remedy = "Say what a repaid loan's last row looks like, with --closed."
        if "--closed" in definition.conditions:
            remedy = "Check that --closed covers every way of repaying, and that no period's file is cut short."
        yield Notice("lost-loans", finding, remedy=remedy)
    if not judged:
        finding = f"no loan has been watched from its start for {definition.window} periods, so none has an outcome."
        yield Notice("immature-outcomes", finding, remedy="Shorten --window, or give more of the history.", mild=True)
    elif not counts["default"]:
        yield Notice("few-defaults", "no loan meets --default in the window.", remedy="Check the condition.", mild=True)
