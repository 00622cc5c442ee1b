"""The one pass through a file to be scored. It counts what every command must know; collectors take the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from svmscore.files.batch import BadRow
from svmscore.model.feed import FeedTally
from svmscore.scoring.file import Scored, ScoredFile
from svmscore.scoring.outcomes import OutcomeTally

Collector = Callable[[Scored], object]


@dataclass
class Scan:
    feed: FeedTally = field(default_factory=FeedTally)
    outcomes: OutcomeTally = field(default_factory=OutcomeTally)
    rejected: int = 0
    first_rejected: BadRow | None = None


def scan(file: ScoredFile, collectors: Sequence[Collector], setting_aside: bool, advice: str = "") -> Scan:
    """A faulty row is an error, with this advice, unless such rows are being set aside."""
    found = Scan()
    for scored in file.batches(setting_aside, advice):
        found.feed += FeedTally.of(file.scorer.model, scored.assessed)
        found.outcomes.note(scored, file.scorer.schema)
        found.rejected += len(scored.bad)
        found.first_rejected = found.first_rejected or next(iter(scored.bad), None)
        for collect in collectors:
            collect(scored)
    return found
