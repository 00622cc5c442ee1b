"""`outcomes`: an outcome for each loan, from its opening or from an as-of period; or the reason why it has none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.core.progress import Progress
from svmscore.formulas.definitions import written_definition
from svmscore.outcomes.file import OUTCOME_COLUMNS
from svmscore.outcomes.histories.curves import Cohort, Maturity, Rolls, rolls, vintages
from svmscore.outcomes.histories.faults import gap_notices, lost_loans_notices
from svmscore.outcomes.histories.history import LoanHistory, Request
from svmscore.outcomes.histories.reading import read_history
from svmscore.outcomes.histories.rule import Gaps, Verdicts, Windows, judge
from svmscore.reading.columns.periods import read_one_period
from svmscore.reading.files.names import find_column

_OUTCOMES = {"default": 1, "good": 0}  # by the rule's line


@dataclass(frozen=True)
class LoanOutcomes:
    """The outcomes made from a history: the table to write, with its counts and curves."""

    file: str
    request: Request
    definition: str
    table: pa.Table  # a row for each loan, or for each loan and as-of period
    defaults: int
    left_out: dict[str, int]  # how many rows have no outcome, by reason
    vintages: list[Cohort]
    maturity: Maturity
    rolls: Rolls | None
    notices: list[Notice]

    @property
    def known(self) -> int:
        """How many rows of the table have an outcome."""
        return len(self.table) - sum(self.left_out.values())

    @property
    def rate(self) -> float | None:
        return self.defaults / self.known if self.known else None


def outcomes(paths: Sequence[str], request: Request, settings: Settings, progress: Progress) -> LoanOutcomes:
    """Read a history from its files, and give each loan its outcome or the reason why it has none."""
    _require_sound_request(request)
    history = read_history(paths, request, settings, progress)
    notices = [*history.notices, *gap_notices(history)]
    moves = rolls(history)
    gaps = Gaps.of(history)
    verdicts = [judge(history, gaps, windows, request.window) for windows in _windows(history, request, settings)]
    counts = Counter[str]()
    for part in verdicts:
        counts.update(part.counts)
    notices += [*lost_loans_notices(history, verdicts), *_doubts(counts, request)]

    conditions = request.conditions
    definition = written_definition(conditions["--default"], conditions.get("--indeterminate"), settings.data.derive)
    cohorts = [cohort for part in verdicts for cohort in vintages(history, part)]
    return LoanOutcomes(
        history.name,
        request,
        definition,
        pa.concat_tables(_table(history, part, request, definition) for part in verdicts),
        counts["default"],
        {line: count for line, count in counts.items() if line not in _OUTCOMES},
        cohorts,
        Maturity.of(cohorts),
        moves,
        notices,
    )


def _require_sound_request(request: Request) -> None:
    for option, name in {"--id": request.id, "--period": request.as_of and request.period}.items():
        if name and find_column(name, ["opened", *OUTCOME_COLUMNS]):
            raise InputError(f"{option} can't be named {quoted(name)}, as an output is.\nRename that column.")
    if request.bands and not request.state:
        raise InputError("--bands cuts the column of --state, but none is named.\nAdd it, as in --state dpd.")
    if request.as_of and not request.window:
        raise InputError("under --as-of the window is the next N periods, so it can't be 0.\nGive --window 1 or more.")


def _windows(history: LoanHistory, request: Request, settings: Settings) -> Iterator[Windows]:
    """The windows to judge: one set from the loans' opening, or a set for each as-of period."""
    if not request.as_of:
        yield Windows.from_opening(history, bool(request.opened))
    date_format = settings.data.date_format
    asked = {read_one_period(text, "--as-of", history.is_calendar, date_format): text for text in request.as_of}
    for period, text in sorted(asked.items()):
        windows = Windows.as_of(history, period)
        if not len(windows.loans):
            first, last = history.period_names(np.array([history.first_period, history.last_period])).to_pylist()
            raise InputError(
                f"--as-of {text}: {history.name} has no row in that period.\n"
                f"Name one of its periods. They run from {first} to {last}, in steps of {history.step}."
            )
        yield windows


def _table(history: LoanHistory, verdicts: Verdicts, request: Request, definition: str) -> pa.Table:
    """The rows of the file of outcomes, for one set of windows."""
    count = len(verdicts.line)
    columns = {
        "default": pa.array(map(_OUTCOMES.get, verdicts.lines), pa.int64()).take(verdicts.line),
        "default_age": pa.array(verdicts.default_ages, pa.int64(), mask=~verdicts.has_defaulted),
        "window": pa.repeat(request.window, count),
        "why": pa.array([None if line in _OUTCOMES else line for line in verdicts.lines]).take(verdicts.line),
        "age": pa.array(verdicts.ages, pa.int64()),
        "definition": pa.repeat(definition, count),
    }
    keys = {
        history.id_name: history.ids.take(verdicts.windows.loans),
        history.period_name if request.as_of else "opened": history.period_names(verdicts.windows.starts),
    }
    return pa.table(keys | {name: columns[name] for name in OUTCOME_COLUMNS})


def _doubts(counts: Counter[str], request: Request) -> Iterator[Notice]:
    """A notice if no loan has an outcome yet, or if none defaults."""
    if not any(counts[line] for line in ("default", "lost", "indeterminate", "good")):
        finding = f"no loan has been watched for the whole window of {request.window}, so none has an outcome yet."
        remedy = "`validate` can already use this file for an early warning. To train, shorten --window."
        yield Notice("immature-outcomes", finding, remedy=remedy)
    elif not counts["default"]:
        yield Notice("few-defaults", "no loan meets --default in the window.", remedy="Check the condition.")
