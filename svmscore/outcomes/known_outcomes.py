"""The outcomes of data.outcomes, as a saved model reads them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Data
from svmscore.core.arrays import Floats
from svmscore.core.errors import InputError
from svmscore.outcomes.file import OutcomesFile
from svmscore.outcomes.matching import OutcomeIndex
from svmscore.reading.columns.schema import Schema, SchemaReader

FEWEST_LISTED = 10  # fewer loans may all default by chance


@dataclass(frozen=True)
class KnownOutcomes:
    index: OutcomeIndex
    values: Floats  # for each of its rows, and then NaN for ABSENT
    unknown_labels: Counter[str]

    @classmethod
    def of(cls, schema: Schema, data: Data) -> "KnownOutcomes":
        file = OutcomesFile(data, schema.target.name, schema.id)
        if file.is_ours and not schema.labels:
            raise InputError(f"{file.name} holds defaults, which do not apply to task: regression.")
        if file.is_ours:
            return cls(OutcomeIndex(file), np.append(file.defaults(), np.nan), Counter())
        target_alone = schema.replaced(predictors=[], sources=[], filters=[], weight=None)
        typed = SchemaReader(target_alone, file.table.source, data).apply(file.table.rows)
        assert typed.outcomes is not None
        return cls(OutcomeIndex(file), np.append(typed.outcomes, np.nan), Counter(typed.unknown_labels(schema)))

    @property
    def file(self) -> OutcomesFile:
        return self.index.file

    @property
    def lists_only_defaults(self) -> bool:
        return len(self.values) > FEWEST_LISTED and bool((self.values[:-1] == 1).all())
