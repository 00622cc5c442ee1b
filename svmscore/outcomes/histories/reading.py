"""A history's files, read into a `LoanHistory`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from svmscore.config.loading import build_settings, parse_assignments
from svmscore.config.schema import Reading, Settings
from svmscore.core.arrays import Indices, Mask
from svmscore.core.errors import InputError, quoted
from svmscore.core.memory import release_freed_memory
from svmscore.core.progress import Progress
from svmscore.features.bins import banded
from svmscore.features.special_codes import likely_codes
from svmscore.formulas.where import keep_where
from svmscore.outcomes.histories.conditions import ConditionColumns, FileConditions
from svmscore.outcomes.histories.history import LoanHistory, Request
from svmscore.reading.columns.cells import as_levels, missing_markers, special_codes
from svmscore.reading.columns.ids import are_blank_ids, id_keys
from svmscore.reading.columns.numbers import given_mark, likeliest_mark, number_cells
from svmscore.reading.columns.periods import MAX_PERIODS, is_calendar, read_periods, whole_periods
from svmscore.reading.columns.values import MISSING_LEVEL, Columns, Levels
from svmscore.reading.files.batch import Batch, Origins, Source, no_rows_error
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column, natural_key, require_column
from svmscore.reading.files.reader import open_source

MAX_STATES = 40
READING_PART = 60  # percent of the run, roughly
_KEYS = {f"data.{key}" for key in (*Reading.model_fields, "where", "derive", "categorical")}


def history_settings(assignments: list[str]) -> Settings:
    """The settings for reading a history, from --set. A key that does not apply to one is refused."""
    changes = parse_assignments(assignments)
    if others := sorted(changes.keys() - _KEYS):
        raise InputError(
            f"--set {others[0]} does not apply to a history.\nHere you can set {', '.join(sorted(_KEYS))}."
        )
    return build_settings(changes)


def read_history(paths: Sequence[str], request: Request, settings: Settings, progress: Progress) -> LoanHistory:
    """Read all the files of a history, and put their rows in order by loan and period."""
    rows = _Rows(request, settings, ConditionColumns(settings))
    for done, path in enumerate(paths):
        for share in rows.read(path):
            progress("reading", int(READING_PART * (done + share) / len(paths)), 100)
    progress("sorting", READING_PART, 100)
    history = rows.history()
    release_freed_memory()
    return history


@dataclass
class _Rows:
    """What is kept of the rows as they are read."""

    request: Request
    settings: Settings
    columns: ConditionColumns
    names: dict[str, str] = field(default_factory=dict)  # by option, as the first file spells them
    sources: list[Source] = field(default_factory=list)
    lines: list[Indices] = field(default_factory=list)  # by file
    parts: defaultdict[str, list[pa.Array]] = field(default_factory=lambda: defaultdict(list))  # by option

    def read(self, path: str) -> Iterator[float]:
        """Read one file and keep what is needed of it. After each batch, yield the share that has been read."""
        request = self.request
        asked = {"--id": request.id, "--period": request.period, "--opened": request.opened}
        lines = [np.empty(0, np.int32)]
        with open_source(path, self.settings.data, [request.id, request.period]) as source:
            derived_state = request.state and find_column(request.state, list(self.settings.data.derive))
            asked["--state"] = None if derived_state else request.state
            found = {key: require_column(name, source.columns, source.name, key) for key, name in asked.items() if name}
            self.names = self.names or found
            keep_where(source, self.settings, {})
            conditions = None
            for batch in source.batches:
                if batch.malformed:
                    raise source.error(batch.malformed[0])
                if not len(batch):
                    continue
                if not conditions:
                    conditions = FileConditions.of(source, batch, request.conditions, self.settings, derived_state)
                columns = conditions.reader.strictly(batch)
                self.columns.keep(conditions, columns)
                self._keep(batch, found, columns, derived_state)
                lines.append(batch.lines.astype(np.int32))
                yield source.share_read
        self.sources.append(source)
        self.lines.append(np.concatenate(lines))

    def _keep(self, batch: Batch, found: dict[str, str], columns: Columns, derived_state: str | None) -> None:
        for option, name in found.items():
            cells = batch.column(name)
            self.parts[option].append(id_keys(cells) if option == "--id" else as_text(cells).dictionary_encode())
        if derived_state:
            values = columns[derived_state]
            cells = pa.array(values.names).take(values.codes) if isinstance(values, Levels) else pa.array(values)
            self.parts["--state"].append(as_text(cells).dictionary_encode())

    def history(self) -> LoanHistory:
        """Turn the rows that were kept into a `LoanHistory`, letting them go on the way to save memory."""
        origins = Origins.of(self.sources, self.lines)
        self.lines = []
        if not len(origins.lines):
            raise no_rows_error(self.sources)
        ids, loans = self._loans(origins)
        met = self.columns.evaluated()
        release_freed_memory()
        dates = self._dates(self._levels("--period")[0], self.request.period, origins)
        in_months = is_calendar(dates)
        periods = whole_periods(dates)
        if (span := int(np.ptp(periods))) >= MAX_PERIODS:
            furthest = int(np.abs(periods - np.median(periods)).argmax())
            cause = f"with this row the history spans {span + 1:,} periods, over the limit of {MAX_PERIODS:,}"
            raise origins.error(furthest, cause, "Mend its period. Periods must be months, or count up by one.")
        order = _in_order(ids, loans, dates, origins)
        del dates

        # A period may have several rows, such as two instalments in a month. The last has the period's state.
        loans = loans[order]
        periods = periods[order]
        is_first = np.append(True, loans[1:] != loans[:-1])
        opened = self._opened(order[is_first], origins, in_months) if self.request.opened else periods[is_first]
        opens_period = is_first | np.append(True, periods[1:] != periods[:-1])
        last_rows = order[np.append(opens_period[1:], True)]

        def in_any_row(rows: Mask) -> Mask:
            """For each loan and period, whether any of its rows is marked."""
            if len(last_rows) == len(order):
                return rows[order]
            return np.logical_or.reduceat(rows[order], np.flatnonzero(opens_period))

        return LoanHistory(
            name=origins.name,
            id_name=self.names["--id"],
            period_name=self.names["--period"],
            ids=ids,
            opened=opened,
            is_calendar=in_months,
            loans=loans[opens_period],
            periods=periods[opens_period],
            met={
                key: rows[last_rows] if key == "--closed" else in_any_row(rows) for key, rows in met.by_option.items()
            },
            undecided=~in_any_row(~met.undecided),
            arrears=[values[last_rows] for values in met.arrears],
            states=self._states(origins)[last_rows] if self.request.state else None,
            notices=[*(notice for source in self.sources for notice in source.notices), *met.notices],
        )

    def _loans(self, origins: Origins) -> tuple[pa.Array, Indices]:
        """The distinct ids, and each row's place among them."""
        encoded = pa.chunked_array(self.parts.pop("--id")).dictionary_encode().combine_chunks()
        loans = encoded.indices.to_numpy()
        if (is_blank := are_blank_ids(encoded.dictionary)).any():
            cause = f"column {quoted(self.names['--id'])} is blank, but each row needs its loan"
            raise origins.error(int(is_blank[loans].argmax()), cause, "Fill it in, or remove the row.")
        return encoded.dictionary, loans

    def _levels(self, option: str) -> tuple[Levels, list[str]]:
        """A column as levels, and the file's own spelling of each."""
        encoded = pa.chunked_array(self.parts.pop(option)).unify_dictionaries().combine_chunks()
        name = getattr(self.request, option.removeprefix("--"))
        levels = as_levels(encoded.dictionary, missing_markers(self.settings.data, name))
        spellings = encoded.dictionary.take(np.unique(levels.codes, return_index=True)[1]).to_pylist()
        return levels[encoded.indices.to_numpy()], spellings

    def _dates(self, column: Levels, name: str, origins: Origins) -> np.ndarray:
        """Each row's day, or its period number. None may be blank."""
        dates = read_periods(column, name, origins, self.settings.data.date_format)
        if (is_blank := np.isnan(dates)).any():
            cause = f'column {quoted(name)} is blank, or stands for "never"'
            raise origins.error(int(is_blank.argmax()), cause, "Fill it in, or leave the loan out with --where.")
        return dates

    def _opened(self, firsts: Indices, origins: Origins, in_months: bool) -> Indices:
        """The period in which each loan was opened, as its first row gives it."""
        name = str(self.request.opened)
        opened = self._dates(self._levels("--opened")[0][firsts], name, origins[firsts])
        if is_calendar(opened) != in_months:
            raise InputError(
                f"{origins.name}: only one of {quoted(name)} and {quoted(self.request.period)} holds dates.\n"
                "Write both as dates, or both as period numbers."
            )
        return whole_periods(opened)

    def _states(self, origins: Origins) -> Levels:
        """Each row's state, with the names in the order in which to show them."""
        levels, spellings = self._levels("--state")
        states = Levels(levels.codes, [name and spelt for name, spelt in zip(levels.names, spellings, strict=True)])
        if self.request.bands:
            states = self._banded(states, self.request.bands, origins)
        else:
            names = sorted(states.names, key=natural_key)
            places = {name: place for place, name in enumerate(names)}
            states = Levels(np.array([places[name] for name in states.names], np.int32)[states.codes], names)
        if len(states.names) > MAX_STATES:
            raise InputError(
                f"--state {quoted(self.request.state)} has {len(states.names):,} values, over the limit of "
                f"{MAX_STATES}.\nIf it is a number, cut it into bands, such as --bands 1,30,60,90"
            )
        return Levels(states.codes, ["(blank)" if name == MISSING_LEVEL else name for name in states.names])

    def _banded(self, states: Levels, edges: list[float], origins: Origins) -> Levels:
        name = str(self.request.state)
        data = self.settings.data
        cells = number_cells(pa.array(states.names), data, name)
        numbers = cells.read(given_mark(data) or likeliest_mark([cells]), True)
        if numbers.unreadable.any():
            row = int(numbers.unreadable[states.codes].argmax())
            cause = f"column {quoted(name)} holds {quoted(states.names[states.codes[row]])}, which is not a number"
            raise origins.error(row, cause, "Leave out --bands, or give that word a number in data.recode.")
        special = special_codes(data, name) or likely_codes(numbers.values[states.codes])
        return banded(numbers.values, edges, special)[states.codes]


def _in_order(ids: pa.Array, loans: Indices, dates: np.ndarray, origins: Origins) -> Indices:
    """The order that sorts the rows by loan, and then by date. A loan may not have two rows of one date."""
    days = dates.astype(np.int64)
    days -= days.min()
    days += loans * (days.max() + 1)
    order = np.argsort(days, kind="stable")
    days = days[order]
    if len(twice := np.flatnonzero(days[1:] == days[:-1])):
        loan = ids[loans[order[twice[0]]]].as_py()
        cause = f"loan {quoted(loan)} already has a row for this period, at {origins.place(order[twice[0]])}"
        remedy = f"{len(twice):,} rows are such repeats. Keep one for each loan and period."
        raise origins.error(order[twice[0] + 1], cause, remedy)
    return order
