"""A statistics package's codes and their labels. A setting may name either."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Data, Reason, Settings
from svmscore.reading.columns.cells import code_number
from svmscore.reading.columns.spelling import level_key, level_name
from svmscore.reading.files.batch import Source
from svmscore.reading.files.names import for_column, named

Markers = Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Codebook:
    """The labels of a file's codes, by which it rewrites settings to match the columns as they are read."""

    labels: dict[str, dict[str, str]]  # by column, then by code; both as levels are spelt
    columns: list[str]  # all of them, labelled or not

    @classmethod
    def of(cls, source: Source) -> "Codebook":
        """The codebook of an open file. It has no labels unless the file is from a statistics package."""
        labels = {}
        for column, by_code in source.value_labels.items():
            if by_code:
                labels[column] = {level_name(code): level_name(label) for code, label in by_code.items()}
        return cls(labels, source.columns)

    def label(self, column: str, value: str) -> str:
        """The label of a value that is a labelled code. Other values come back as they are."""
        by_code = named(column, self.labels) or {}
        return value if level_name(value) in by_code.values() else by_code.get(level_name(value), value)

    def codes(self, column: str, value: str) -> list[str]:
        """The codes that have this label."""
        by_code = named(column, self.labels) or {}
        return [code for code, label in by_code.items() if level_key(label) == level_key(level_name(value))]

    def applied(self, settings: Settings) -> Settings:
        """The settings, with levels named by label, special codes by code, and markers of a blank by both."""
        if not self.labels:
            return settings
        features = settings.features
        order = {column: self._levels(column, levels) for column, levels in features.order.items()}
        merge = {
            column: {name: self._levels(column, levels) for name, levels in groups.items()}
            for column, groups in features.merge.items()
        }
        by_level = {key: setting for key, setting in (("order", order), ("merge", merge)) if setting}
        data = self.applied_to_data(settings.data, str(settings.data.target))
        update = {"data": data, "features": features.model_copy(update=by_level)}
        return settings.model_copy(update=update | {"reasons": self.applied_to_reasons(settings.reasons)})

    def applied_to_reasons(self, reasons: Mapping[str, Reason]) -> dict[str, Reason]:
        """The wordings of reasons, with their levels named by label."""

        def by_label(column: str, reason: Reason) -> Reason:
            levels = {self.label(column, level): wording for level, wording in reason.levels.items()}
            return reason.model_copy(update={"levels": levels}) if levels else reason

        return {column: by_label(column, reason) for column, reason in reasons.items()}

    def applied_to_data(self, data: Data, target: str) -> Data:
        """The `data` settings, rewritten as in `applied`.

        `target` is the column that `bad` and `good` are levels of.
        """
        update = {
            "missing": self._by_column(data.missing, self._markers),
            "special": self._by_column(data.special, self._special),
            "bad": data.bad and self._levels(target, data.bad),
            "good": data.good and self._levels(target, data.good),
        }
        return data.model_copy(update={key: value for key, value in update.items() if value != getattr(data, key)})

    def _levels(self, column: str, values: Sequence[str]) -> list[str]:
        return [self.label(column, value) for value in values]

    def _markers(self, column: str, value: str) -> list[str]:
        return [value, self.label(column, value), *self.codes(column, value)]

    def _special(self, column: str, value: str) -> list[str]:
        """The codes that an entry of `data.special` stands for here. Another column's label is no code in this one."""
        if not np.isnan(code_number(value)):
            return [value]
        is_label = any(self.codes(labelled_column, value) for labelled_column in self.labels)
        return self.codes(column, value) if is_label else [value]

    def _by_column(self, given: Markers, spellings: Callable[[str, str], list[str]]) -> Markers:
        """A setting with each value replaced by its `spellings` in each column.

        One list for all columns becomes a list for each, if any column spells it otherwise.
        """
        found = {}
        for column in given if isinstance(given, Mapping) else self.columns:
            spelt = (spelling for value in for_column(given, column) for spelling in spellings(column, value))
            found[column] = list(dict.fromkeys(spelt))
        return given if all(values == for_column(given, column) for column, values in found.items()) else found
