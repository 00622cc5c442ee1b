"""Each column's mean contribution to the score, in a book or in its segments."""

from dataclasses import dataclass, field

import numpy as np

from svmscore.book.scored_file import ScoredBatch, ScoredFile
from svmscore.core.arrays import Floats, Indices
from svmscore.model.fitted import Model
from svmscore.reading.columns.values import Levels
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column


@dataclass
class ContributionSums:
    """Running sums of each column's weighted contributions, by the text of the `by` cell.

    They are summed as the batches pass, so that no row's contributions need be kept.
    """

    model: Model
    by: str | None = None
    sums: list[Floats] = field(default_factory=list)  # columns x the batch's distinct cells
    firsts: list[Indices] = field(default_factory=list)  # the first row of the book with each of those cells
    done: int = 0

    def note(self, file: ScoredFile, scored: ScoredBatch) -> None:
        """Add a batch's rows to the sums."""
        codes = np.zeros(len(scored.scores), int)
        if column := self.by and find_column(self.by, file.source.columns):
            codes = as_text(scored.batch.column(column)).dictionary_encode().indices.to_numpy()
        firsts = np.unique(codes, return_index=True)[1]
        score = self.model.score
        parts = score.contributions(scored.assessed.columns) if score.explanation else ()  # a kernel model has none
        sums = [np.bincount(codes, scored.rows.weights * part, len(firsts)) for part in parts]
        self.sums.append(np.reshape(sums, (len(parts), len(firsts))))
        self.firsts.append(self.done + firsts)
        self.done += len(codes)

    def by_segment(self, segments: Levels) -> Floats:
        """The sums in each segment: columns x segments. `segments` has a level for each row of the book."""
        sums = np.hstack(self.sums)
        codes = segments.codes[np.concatenate(self.firsts)]
        count = len(segments.names)
        return np.reshape([np.bincount(codes, column_sums, count) for column_sums in sums], (len(sums), count))

    @property
    def whole(self) -> Floats:
        """Each column's sum over the whole book."""
        return np.hstack(self.sums).sum(axis=1)
