"""The outcomes met while scoring, and what to say about those that are unknown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from svmscore.columns.schema import Schema, unknown_labels_warning
from svmscore.errors import quoted
from svmscore.notices import Notice
from svmscore.scoring.file import Scored
from svmscore.scoring.scorer import Scorer


@dataclass
class OutcomeTally:
    without: int = 0
    unknown_labels: Counter[str] = field(default_factory=Counter)
    unweighted: bool = False

    def note(self, scored: Scored, schema: Schema) -> None:
        if scored.typed.outcomes is not None:
            self.without += int(np.isnan(scored.typed.outcomes).sum())
            self.unknown_labels.update(scored.typed.unknown_labels(schema))
            self.unweighted |= schema.weight is not None and scored.typed.weights is None

    def __add__(self, other: "OutcomeTally") -> "OutcomeTally":
        labels = self.unknown_labels + other.unknown_labels
        return OutcomeTally(self.without + other.without, labels, self.unweighted or other.unweighted)

    def notices(self, scorer: Scorer) -> Iterator[Notice]:
        if self.without:
            yield Notice(
                "no-outcome", f"{self.without:,} rows have no known outcome: they are scored, but are in no rate."
            )
        if self.unknown_labels:
            yield unknown_labels_warning(scorer.schema, self.unknown_labels)
        if self.unweighted:
            assert scorer.schema.weight
            finding = f"the data lacks the model's weight column, {quoted(scorer.schema.weight.name)}."
            remedy = "Add it; or, if these rows are a whole book and each counts once: --set data.weight="
            yield Notice("no-weights", finding, remedy=remedy)
