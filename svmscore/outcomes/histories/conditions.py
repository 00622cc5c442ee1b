"""Which rows of a history meet --default, --closed and --indeterminate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Mask
from svmscore.core.notices import Notice
from svmscore.features.special_codes import found_codes_notes, unmentioned_codes
from svmscore.formulas.conditions import ConditionReader, implied_kinds
from svmscore.formulas.evaluation import derived, evaluate
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import TRUE, UNKNOWN, Formula, Node, needed_for
from svmscore.model.policy_notes import unknown_level_notes
from svmscore.reading.columns.cells import code_number, special_codes
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Columns, Levels, levels_in
from svmscore.reading.files.batch import Batch, Source
from svmscore.reading.files.names import loose, named
from svmscore.reading.files.reader import Table


@dataclass(frozen=True)
class FileConditions:
    """The conditions as one file spells and types their columns."""

    trees: dict[str, Node]  # by option
    formulas: list[Formula]  # those that the trees need
    reader: ConditionReader

    @classmethod
    def of(
        cls, source: Source, first: Batch, texts: Mapping[str, str], settings: Settings, derived_state: str | None
    ) -> "FileConditions":
        """Parse the conditions in `texts` for one file, typing the columns that they read from its first batch."""
        data = settings.data
        from_cells = cell_types(Inference(Table(source, first), data), {}, data.categorical)
        shown = implied_kinds({**texts, **data.derive}, {})

        def type_of(name: str, expected: str | None) -> ColumnType:
            """A column's type, from the first rows and from how the conditions use it.

            A status such as 0, 1, 2 or C may show only its numbers in the first rows.
            """
            found = from_cells(name, expected)
            if found.kind == "number" and named(name, shown) in ("category", "null") and not special_codes(data, name):
                return found.replaced(kind="category", decimal=None, percent=False)
            return found

        scope = Scope(settings, source.columns, type_of, ())
        formulas = scope.derive_all()
        trees = {option: scope.condition(option, text) for option, text in texts.items()}
        names = [name for tree in trees.values() for name in tree.columns]
        reader = ConditionReader(source, data, scope, [*names, *filter(None, [derived_state])], {})
        return cls(trees, needed_for(names, formulas)[0], reader)

    def sources(self, *options: str) -> list[ColumnType]:
        """The raw columns behind these conditions; with no option, behind them all."""
        names = (name for option in options or self.trees for name in self.trees[option].columns)
        raw = needed_for(names, self.formulas)[1]
        return [column for column in self.reader.types if column.name in raw]


@dataclass(frozen=True)
class ConditionResults:
    """Which rows meet each condition, in the order in which the rows were read."""

    by_option: dict[str, Mask]
    undecided: Mask  # where a blank or a special code leaves --default undecided
    arrears: list[Floats]  # the columns that --default reads, with a category's levels as numbers
    notices: list[Notice]


@dataclass
class ConditionColumns:
    """The columns that the conditions read. They are kept to the end, as only the whole history shows its codes."""

    settings: Settings
    batches: list[tuple[FileConditions, Columns]] = field(default_factory=list)

    def keep(self, conditions: FileConditions, columns: Columns) -> None:
        """Keep those of one batch's columns that the conditions read."""
        self.batches.append((conditions, {column.name: columns[column.name] for column in conditions.sources()}))

    def evaluated(self) -> ConditionResults:
        """Evaluate the conditions on every batch, and let the batches go. A special code is a blank, as in training."""
        first = self.batches[0][0]
        codes = self._special_codes()
        notices = [*found_codes_notes(codes, "are taken for blanks"), *self._unknown_levels()]
        met_parts: dict[str, list[Mask]] = {option: [] for option in first.trees}
        undecided = []
        arrears: dict[str, list[Floats]] = {}
        level_numbers: dict[str, float] = {MISSING_LEVEL: np.nan}
        while self.batches:
            conditions, raw = self.batches.pop(0)
            raw = {name: _with_codes_blanked(values, named(name, codes) or []) for name, values in raw.items()}
            columns = derived(conditions.formulas, raw)
            count = len(next(iter(raw.values())))
            for option, tree in conditions.trees.items():
                truth = evaluate(tree, columns, count)
                met_parts[option].append(truth == TRUE)
                if option == "--default":
                    undecided.append(truth == UNKNOWN)
            for column in conditions.sources("--default"):
                arrears.setdefault(loose(column.name), []).append(_as_numbers(raw[column.name], level_numbers))
        by_option = {option: np.concatenate(parts) for option, parts in met_parts.items()}
        return ConditionResults(
            by_option, np.concatenate(undecided), list(map(np.concatenate, arrears.values())), notices
        )

    def _special_codes(self) -> dict[str, list[str]]:
        """The special codes found in each numeric column, other than those that a condition spells out."""
        first = self.batches[0][0]
        trees = [*first.trees.values(), *(formula.tree for formula in first.formulas)]
        codes: dict[str, list[str]] = {}
        for name in (column.name for column in first.sources() if column.kind == "number"):
            parts = [values for _, raw in self.batches if isinstance(values := named(name, raw), np.ndarray)]
            codes |= unmentioned_codes({name: np.concatenate(parts)}, trees, self.settings.data)
        return codes

    def _unknown_levels(self) -> Iterator[Notice]:
        levels: dict[str, set[str]] = {}
        for conditions, raw in self.batches:
            made = {formula.name: formula.levels for formula in conditions.formulas if formula.levels}
            for name, names in (levels_in(raw) | made).items():
                levels.setdefault(name, set()).update(names)
        trees = self.batches[-1][0].trees.values()
        return unknown_level_notes(trees, {name: sorted(names) for name, names in levels.items()})


def _with_codes_blanked(values: Column, codes: list[str]) -> Column:
    if isinstance(values, Levels) or not codes:
        return values
    return np.where(np.isin(values, list(map(code_number, codes))), np.nan, values)


def _as_numbers(values: Column, level_numbers: dict[str, float]) -> Floats:
    """A column as numbers in single precision, which tells states apart well enough.

    A level is given its number in `level_numbers`, to which a new one is added.
    """
    if isinstance(values, Levels):
        numbers = [level_numbers.setdefault(name, len(level_numbers)) for name in values.names]
        return np.array(numbers, np.float32)[values.codes]
    return values.clip(-1e38, 1e38).astype(np.float32)
