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
    labels: dict[str, dict[str, str]]  # by column, then by code; both as levels are spelt
    columns: list[str]  # all of them, labelled or not

    @classmethod
    def of(cls, source: Source) -> "Codebook":
        labels = {
            column: {level_name(code): level_name(label) for code, label in own.items()}
            for column, own in source.value_labels.items()
        }
        return cls({column: own for column, own in labels.items() if own}, source.columns)

    def label(self, column: str, value: str) -> str:
        """The value as it is, unless it is a code that has a label."""
        own = named(column, self.labels) or {}
        return value if level_name(value) in own.values() else own.get(level_name(value), value)

    def codes(self, column: str, value: str) -> list[str]:
        """The codes that have this label."""
        own = named(column, self.labels) or {}
        return [code for code, label in own.items() if level_key(label) == level_key(level_name(value))]

    def applied(self, settings: Settings) -> Settings:
        """With levels by label, special codes by code, and markers of a blank by both."""
        if not self.labels:
            return settings
        features = settings.features
        order = {column: self._levels(column, levels) for column, levels in features.order.items()}
        merge = {
            column: {name: self._levels(column, levels) for name, levels in groups.items()}
            for column, groups in features.merge.items()
        }
        by_level = {key: own for key, own in (("order", order), ("merge", merge)) if own}
        data = self.applied_to_data(settings.data, str(settings.data.target))
        update = {"data": data, "features": features.model_copy(update=by_level)}
        return settings.model_copy(update=update | {"reasons": self.applied_to_reasons(settings.reasons)})

    def applied_to_reasons(self, reasons: Mapping[str, Reason]) -> dict[str, Reason]:
        def by_label(column: str, reason: Reason) -> Reason:
            levels = {self.label(column, level): wording for level, wording in reason.levels.items()}
            return reason.model_copy(update={"levels": levels}) if levels else reason

        return {column: by_label(column, reason) for column, reason in reasons.items()}

    def applied_to_data(self, data: Data, target: str) -> Data:
        update = {
            "missing": self._by_column(data.missing, self._markers),
            "special": self._by_column(data.special, self._special),
            "bad": data.bad and self._levels(target, data.bad),
            "good": data.good and self._levels(target, data.good),
        }
        return data.model_copy(update={key: each for key, each in update.items() if each != getattr(data, key)})

    def _levels(self, column: str, values: Sequence[str]) -> list[str]:
        return [self.label(column, value) for value in values]

    def _markers(self, column: str, value: str) -> list[str]:
        return [value, self.label(column, value), *self.codes(column, value)]

    def _special(self, column: str, value: str) -> list[str]:
        """Another column's label is no code in this one."""
        if not np.isnan(code_number(value)):
            return [value]
        is_label = any(self.codes(each, value) for each in self.labels)
        return self.codes(column, value) if is_label else [value]

    def _by_column(self, given: Markers, spellings: Callable[[str, str], list[str]]) -> Markers:
        """One list for all columns becomes a list for each, if any column spells it otherwise."""
        found = {}
        for column in given if isinstance(given, Mapping) else self.columns:
            spelt = (each for value in for_column(given, column) for each in spellings(column, value))
            found[column] = list(dict.fromkeys(spelt))
        return given if all(own == for_column(given, column) for column, own in found.items()) else found
