"""The outcomes met while scoring, and what to say about those that are unknown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from svmscore.book.scored_file import Scored
from svmscore.book.setup import Scorer
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.outcomes.matching import Matches
from svmscore.reading.columns.schema import Schema, unknown_labels_warning


@dataclass
class OutcomeTally:
    without: int = 0
    unknown_labels: Counter[str] = field(default_factory=Counter)
    unweighted: bool = False
    matches: Matches = field(default_factory=Matches)

    def note(self, scored: Scored, schema: Schema) -> None:
        self.matches += scored.matches
        if scored.typed.outcomes is not None:
            self.without += int(np.isnan(scored.typed.outcomes).sum())
            self.unknown_labels.update(scored.typed.unknown_labels(schema))
            self.unweighted |= schema.weight is not None and scored.typed.weights is None

    def __add__(self, other: "OutcomeTally") -> "OutcomeTally":
        labels = self.unknown_labels + other.unknown_labels
        unweighted = self.unweighted or other.unweighted
        return OutcomeTally(self.without + other.without, labels, unweighted, self.matches + other.matches)

    def notices(self, scorer: Scorer, file: str) -> Iterator[Notice]:
        if scorer.outcomes:
            yield from self.matches.notices(scorer.outcomes.file, file)
        if scorer.outcomes and scorer.schema.labels and scorer.outcomes.lists_only_defaults:
            finding = f"{scorer.outcomes.file.name} holds only defaults, so every rate would be 100%."
            yield Notice("unmatched-outcomes", finding, remedy="List the other booked loans too.")
        if self.without:
            yield Notice(
                "no-outcome", f"{self.without:,} rows have no known outcome: they are scored, but are in no rate."
            )
        if unknown := scorer.outcomes.unknown_labels if scorer.outcomes else self.unknown_labels:
            yield unknown_labels_warning(scorer.schema, unknown)
        if self.unweighted:
            assert scorer.schema.weight
            finding = f"the data lacks the model's weight column, {quoted(scorer.schema.weight.name)}."
            remedy = "Add it; or, if these rows are a whole book and each counts once: --set data.weight="
            yield Notice("no-weights", finding, remedy=remedy)
