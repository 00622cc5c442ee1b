"""A history's files, read down to the few numbers that each row contributes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from svmscore.arrays import Indices, Mask
from svmscore.columns.cells import as_levels, missing_markers, special_codes
from svmscore.columns.ids import are_blank_ids, id_keys
from svmscore.columns.inference import Inference
from svmscore.columns.periods import as_periods, dates_of_files, is_calendar, period_numbers
from svmscore.columns.schema import ColumnType
from svmscore.columns.values import Columns, Levels
from svmscore.config.loading import build_settings, parse_assignments
from svmscore.config.schema import Reading, Settings
from svmscore.data.derivation import levels_in, unknown_level_notes
from svmscore.errors import InputError, quoted
from svmscore.files.batch import Batch, Source, no_rows
from svmscore.files.mixed import as_text
from svmscore.files.names import find_column, named, require_column
from svmscore.files.origins import Origins
from svmscore.files.reader import Table, open_source
from svmscore.formulas.conditions import ConditionReader, kinds_shown
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import TRUE, UNKNOWN, Node
from svmscore.formulas.where import keep_where
from svmscore.notices import Notice
from svmscore.progress import Progress

MAX_PERIODS = 1200
MAX_STATES = 40
READING_PART = 60  # percent of the run, roughly
_KEYS = {f"data.{key}" for key in (*Reading.model_fields, "where", "derive", "categorical")}


@dataclass(frozen=True)
class Definition:
    id: str
    period: str
    opened: str | None
    state: str | None
    conditions: dict[str, str]  # by option
    window: int


@dataclass(frozen=True)
class LoanHistory:
    """The rows are in the order of their loans' first appearance, and then of their periods."""

    name: str
    id_name: str
    ids: pa.Array  # for each loan
    opened: Indices  # for each loan
    is_calendar: bool  # periods are then months from January 1970
    loans: Indices
    periods: Indices
    met: dict[str, Mask]  # by option
    undecided: Mask  # where a blank leaves --default so
    states: Levels | None
    notices: list[Notice]

    def period_names(self, periods: Indices) -> pa.Array:
        return pa.array(periods.astype("datetime64[M]").astype(str) if self.is_calendar else periods)


def history_settings(assignments: list[str]) -> Settings:
    changes = parse_assignments(assignments)
    if others := sorted(changes.keys() - _KEYS):
        raise InputError(
            f"--set {others[0]} does not apply to a history.\nHere you can set {', '.join(sorted(_KEYS))}."
        )
    return build_settings(changes)


def read_history(paths: Sequence[str], definition: Definition, settings: Settings, progress: Progress) -> LoanHistory:
    rows = _Rows(definition, settings)
    for done, path in enumerate(paths):
        for share in rows.read(path):
            progress("reading", int(READING_PART * (done + share) / len(paths)), 100)
    progress("sorting", READING_PART, 100)
    return rows.history()


@dataclass
class _Rows:
    definition: Definition
    settings: Settings
    id_name: str = ""
    sources: list[Source] = field(default_factory=list)
    lines: list[Indices] = field(default_factory=list)  # by file
    parts: defaultdict[str, list[pa.Array]] = field(default_factory=lambda: defaultdict(list))  # by option
    undecided: list[Mask] = field(default_factory=list)
    trees: dict[str, Node] = field(default_factory=dict)
    levels: dict[str, set[str]] = field(default_factory=dict)  # of the categories that the conditions read

    def read(self, path: str) -> Iterator[float]:
        """Gives the share that has been read, after each batch."""
        own = self.definition
        asked = {"--id": own.id, "--period": own.period, "--opened": own.opened}
        lines = [np.empty(0, np.int32)]
        with open_source(path, self.settings.data, [own.id, own.period]) as source:
            derived_state = own.state and find_column(own.state, list(self.settings.data.derive))
            asked["--state"] = None if derived_state else own.state
            found = {key: require_column(name, source.columns, source.name, key) for key, name in asked.items() if name}
            self.id_name = self.id_name or found["--id"]
            keep_where(source, self.settings, {})
            reader = None
            for batch in source.batches:
                if batch.malformed:
                    raise source.error(batch.malformed[0])
                if not len(batch):
                    continue
                reader = reader or self._reader(source, batch, derived_state)
                self._keep(batch, found, reader.strictly(batch), derived_state)
                lines.append(batch.lines.astype(np.int32))
                yield source.share_read
        self.sources.append(source)
        self.lines.append(np.concatenate(lines))

    def _reader(self, source: Source, first: Batch, derived_state: str | None) -> ConditionReader:
        data = self.settings.data
        from_cells = cell_types(Inference(Table(source, first), data), {}, data.categorical)
        shown = kinds_shown(self.definition.conditions | data.derive, {})

        def type_of(name: str, expected: str | None) -> ColumnType:
            """A status such as 0, 1, 2 or C may show only its numbers in the first rows."""
            own = from_cells(name, expected)
            if own.kind == "number" and named(name, shown) in ("category", "null") and not special_codes(data, name):
                return own.replaced(kind="category", decimal=None, percent=False)
            return own

        scope = Scope(self.settings, source.columns, type_of, None)
        scope.derive_all()
        self.trees = {option: scope.condition(option, text) for option, text in self.definition.conditions.items()}
        names = [name for tree in self.trees.values() for name in tree.columns]
        return ConditionReader(source, data, scope, [*names, *filter(None, [derived_state])], {})

    def _keep(self, batch: Batch, found: dict[str, str], columns: Columns, derived_state: str | None) -> None:
        for option, name in found.items():
            cells = batch.column(name)
            self.parts[option].append(id_keys(cells) if option == "--id" else as_text(cells).dictionary_encode())
        if derived_state:
            values = columns[derived_state]
            cells = pa.array(values.names).take(values.codes) if isinstance(values, Levels) else pa.array(values)
            self.parts["--state"].append(as_text(cells).dictionary_encode())
        for option, tree in self.trees.items():
            truths = evaluate(tree, columns, len(batch))
            self.parts[option].append(pa.array(truths == TRUE))
            if option == "--default":
                self.undecided.append(truths == UNKNOWN)
        for name, levels in levels_in(columns).items():
            self.levels.setdefault(name, set()).update(levels)

    def history(self) -> LoanHistory:
        origins = Origins.of(self.sources, self.lines)
        if not len(origins.lines):
            raise no_rows(origins.name, sum(each.filtered for each in self.sources))
        encoded = pa.chunked_array(self.parts.pop("--id")).dictionary_encode().combine_chunks()
        loans = encoded.indices.to_numpy()
        if (is_blank := are_blank_ids(encoded.dictionary)).any():
            cause = f"column {quoted(self.id_name)} is blank, but each row needs its loan"
            raise origins.error(int(is_blank[loans].argmax()), cause, "Fill it in, or remove the row.")
        periods, in_months = self._periods(self._levels("--period")[0], self.definition.period, origins)
        if (span := int(np.ptp(periods))) >= MAX_PERIODS:
            furthest = int(np.abs(periods - np.median(periods)).argmax())
            cause = f"with this row the history spans {span + 1:,} periods, over the limit of {MAX_PERIODS:,}"
            raise origins.error(furthest, cause, "Mend its period. Periods must be months, or count up by one.")

        order = np.argsort(loans.astype(np.int64) * MAX_PERIODS + periods, kind="stable")
        loans = loans[order]
        periods = periods[order]
        is_first = np.append(True, loans[1:] != loans[:-1])
        if len(twice := np.flatnonzero(~is_first[1:] & (periods[1:] == periods[:-1]))):
            loan = encoded.dictionary[loans[twice[0]]].as_py()
            cause = f"loan {quoted(loan)} already has a row for this period, at {origins.place(order[twice[0]])}"
            remedy = f"{len(twice):,} rows are such repeats. Keep one for each loan and period."
            raise origins.error(order[twice[0] + 1], cause, remedy)

        opened = self._opened(order[is_first], origins, in_months) if self.definition.opened else periods[is_first]
        return LoanHistory(
            name=origins.name,
            id_name=self.id_name,
            ids=encoded.dictionary,
            opened=opened,
            is_calendar=in_months,
            loans=loans,
            periods=periods,
            met={option: pa.chunked_array(self.parts.pop(option)).to_numpy()[order] for option in self.trees},
            undecided=np.concatenate(self.undecided)[order],
            states=self._states()[order] if self.definition.state else None,
            notices=list(self._notices()),
        )

    def _levels(self, option: str) -> tuple[Levels, list[str]]:
        """With the file's own spelling of each."""
        encoded = pa.chunked_array(self.parts.pop(option)).unify_dictionaries().combine_chunks()
        name = getattr(self.definition, option.removeprefix("--"))
        levels = as_levels(encoded.dictionary, missing_markers(self.settings.data, name))
        spellings = encoded.dictionary.take(np.unique(levels.codes, return_index=True)[1]).to_pylist()
        return levels[encoded.indices.to_numpy()], spellings

    def _periods(self, column: Levels, name: str, origins: Origins) -> tuple[Indices, bool]:
        """And whether they are calendar months."""
        given_format = self.settings.data.date_format
        periods = period_numbers(column)
        if periods is None:
            periods = as_periods(dates_of_files(column, name, origins, given_format))
        if (is_blank := np.isnan(periods)).any():
            cause = f'column {quoted(name)} is blank, or stands for "never"'
            raise origins.error(int(is_blank.argmax()), cause, "Fill it in, or leave the loan out with --where.")
        return periods.astype(np.int32), is_calendar(periods)

    def _opened(self, firsts: Indices, origins: Origins, in_months: bool) -> Indices:
        name = str(self.definition.opened)
        opened, opened_in_months = self._periods(self._levels("--opened")[0][firsts], name, origins[firsts])
        if opened_in_months != in_months:
            raise InputError(
                f"{origins.name}: only one of {quoted(name)} and {quoted(self.definition.period)} holds dates.\n"
                "Write both as dates, or both as period numbers."
            )
        return opened

    def _states(self) -> Levels:
        levels, spellings = self._levels("--state")
        if len(levels.names) > MAX_STATES:
            raise InputError(
                f"--state {quoted(self.definition.state)} has {len(levels.names):,} values, over the limit of "
                f"{MAX_STATES}.\nDerive bands, and name those: --state band --set "
                """'data.derive={band: "CASE WHEN dpd >= 90 THEN 90 WHEN dpd >= 30 THEN 30 ELSE 0 END"}'"""
            )
        names = [spelt if name else "(blank)" for name, spelt in zip(levels.names, spellings, strict=True)]
        return Levels(levels.codes, names)

    def _notices(self) -> Iterator[Notice]:
        for source in self.sources:
            yield from source.notices
        yield from unknown_level_notes(self.trees.values(), {name: sorted(own) for name, own in self.levels.items()})
