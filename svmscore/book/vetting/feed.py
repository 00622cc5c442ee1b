"""The guard against a broken feed.

A sound file is a part of the book that the model was trained on. A part that was a twentieth of that book can be at
most twenty times as dense anywhere. So a column is broken if, beyond chance:

1. it is crowded: a tenth of the rows are where training had under a twentieth as many;
2. it has emptied: what is not blank, 0 or "no" has fallen under a fifth of its share;
3. it has moved: most of its values are blank, new, of the other sign, or several times their usual size.

If a file is plainly one segment, the last two rules allow for whatever a segment of that size could hold.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from svmscore.book.vetting.feed_tally import FeedTally
from svmscore.core.errors import listed, quoted
from svmscore.core.notices import Notice
from svmscore.features.regions import Regions
from svmscore.features.summary import CategoryColumn, WatchedColumn
from svmscore.model.fitted import Model
from svmscore.model.flags import OUTSIDE
from svmscore.model.segment import columns_read, segment_text
from svmscore.reading.files.names import find_column

FEWEST_ROWS = 20  # an applicant in a smaller file is guarded only by referral
CHANCE = 1e-4
SMALLEST_PART = 1 / 20  # of the book, that a sound file is taken to be unless it shows a smaller one
BOOKED_PART = 1 / 3  # of the applicants, at the least
CROWD = 0.1  # of the rows
LEAST_HEAP = 1 / 8  # of the rows at one value; a new round amount can be popular
EMPTIED = 1 / 5  # of the usual share
LEAST_RISE = 0.2  # of the rows, in blanks, codes or new levels
MOST_NAMED = 3  # new levels, in one message
NO_WORDS = ("n", "no", "false", "0", "none")

_ABSENCES = {
    "blank": ("feed-blank", "blank"),
    "special": ("special-codes", "a special code"),
    "unseen": ("feed-unseen", "a level that training seldom or never had"),
    "range": ("out-of-range", "outside its training range"),
}


@dataclass(frozen=True)
class Feed:
    """A file, as the guard sees it."""

    name: str
    tally: FeedTally
    chosen_by: Collection[str] = ()  # the columns that --where reads
    is_filtered: bool = False


def feed_findings(model: Model, feeds: Sequence[Feed], may_lack: Collection[str] = ()) -> list[Notice]:
    """A notice for each way in which a column of these files seems broken.

    The files are judged one by one, so that sound ones can't dilute a broken one; and together, so that small ones
    can't hide. `may_lack` are the columns in which whole kinds of applicant are known to be absent, as among booked
    loans.
    """
    guards = [_Guard(model, feed, may_lack) for feed in feeds if feed.tally.rows >= FEWEST_ROWS]
    if len(feeds) == 1:
        return [notice for guard in guards for notice in guard.findings()]
    # Files may have been divided by a column, which then has one value in each.
    dividers = set.intersection(*(set(guard.stuck) for guard in guards)) if len(guards) > 1 else set()
    found = [notice for guard in guards for notice in guard.findings() if notice.column not in dividers]
    said = {(notice.key, notice.degree) for notice in found}
    tally = sum((feed.tally for feed in feeds), FeedTally())
    together = _Guard(model, Feed("all the files", tally, feeds[0].chosen_by, feeds[0].is_filtered), may_lack)
    return found + [notice for notice in together.findings() if (notice.key, notice.degree) not in said]


def unrouted_findings(models: Sequence[Model], unrouted: int, rows: int, totals_loss: bool) -> list[Notice]:
    """A notice if too many rows are in no segment of several models. Such rows are referred, with no score.

    That is safe for a product that has no model, but not for a total loss, which would leave them out.
    """
    is_most = 2 * unrouted > rows >= FEWEST_ROWS
    spoils_total = totals_loss and unrouted >= LEAST_RISE * rows
    if not (is_most or spoils_total):
        return []
    columns = columns_read(condition for model in models for condition in model.segment)
    lack = "no score and no expected loss" if totals_loss else "no score"
    finding = f"{unrouted:,} of {rows:,} rows ({unrouted / rows:.0%}) are in no model's segment, so they have {lack}."
    remedy = (
        f"Check how the file writes {listed(columns)}. "
        "If that is right, give those rows a --model, or leave them out with --where."
    )
    return [Notice("no-segment", finding, remedy=remedy)]


@dataclass(frozen=True)
class _Guard:
    """Judges one feed against what the model saw in training."""

    model: Model
    feed: Feed
    may_lack: Collection[str]

    def findings(self) -> Iterator[Notice]:
        """The findings on the model's segment; and then for each column, the first finding of each code."""
        yield from self._segment_findings()
        for summary in self.model.watched:
            name = summary.column
            found = [*self._number_findings(name), *self._condition_findings(summary), *self._yes_no_findings(name)]
            by_code: dict[str, Notice] = {}
            for notice in found:
                by_code.setdefault(notice.code, notice)
            yield from by_code.values()

    @cached_property
    def heaps(self) -> dict[str, Counter[float | str]]:
        return self.feed.tally.heaps_by_column()

    @cached_property
    def stuck(self) -> dict[str, float | str]:
        """The columns that have one value in every row, with that value."""
        return {
            column: value for (column, value), count in self.feed.tally.heaps.items() if count == self.feed.tally.rows
        }

    @cached_property
    def segments(self) -> dict[str, float]:
        """The columns that make the file plainly one segment, each with that segment's share of training."""
        inputs = self.model.inputs
        shares = {}
        for summary in self.model.watched:
            name = summary.column
            value = self.stuck.get(name)
            if isinstance(summary, CategoryColumn) and isinstance(value, str) and value not in NO_WORDS:
                if value in summary.levels:
                    shares[name] = inputs.level_shares.get(name, {}).get(value) or 1 / len(summary.levels)
                elif summary.usual["unseen"] >= SMALLEST_PART:  # such as a small branch, which no model lists
                    shares[name] = SMALLEST_PART
            elif isinstance(value, float) and value and inputs.regions[name].share_at(value) >= SMALLEST_PART:
                shares[name] = inputs.regions[name].share_at(value)
        return shares

    @cached_property
    def part(self) -> float:
        """The share of the training book that the file is known to be picked from."""
        return min([SMALLEST_PART if self.feed.is_filtered else 1, *self.segments.values()])

    def _is_spared(self, name: str) -> bool:
        """Whether the file was picked by this column, so that it need not look like training."""
        return name in self.segments or find_column(name, list(self.feed.chosen_by)) is not None

    def _is_required(self, name: str, condition: str) -> bool:
        """Whether the policy requires this column, and so refers a row that is in this condition."""
        policy = self.model.lending.policy
        return bool(policy and name in policy.required and policy.refers_on(name, condition))

    def _is_crowded(self, count: int, rows: int, usual: float) -> bool:
        """Rule 1: whether `count` of the `rows` is too many for a place that had the share `usual` in training."""
        most = max(CROWD, usual / min(SMALLEST_PART, self.part / 2))
        return count >= most * rows and _is_beyond_chance(count, rows, most / 4)

    def _has_emptied(self, name: str, count: int, rows: int, usual: float) -> bool:
        """Rule 2: whether `count` of the `rows` is too few for the values that had the share `usual` in training."""
        least = 1 - (1 - usual) / self.part
        is_expected = name in self.may_lack or name in self.model.inputs.follow_the_date
        return (
            not is_expected and count < EMPTIED * least * rows and _is_beyond_chance(rows - count, rows, 1 - least / 2)
        )

    def _has_moved(self, name: str, count: int, rows: int, usual: float, least_rise: float) -> bool:
        """Rule 3: whether `count` of the `rows` is `least_rise` or more above what the `usual` share allows."""
        most = usual / min(self.part, BOOKED_PART if name in self.may_lack else 1)
        return count >= (most + least_rise) * rows and _is_beyond_chance(count, rows, most + least_rise / 4)

    def _notice(self, code: str, name: str, what: str, count: int, rows: int, usual: float) -> Notice:
        counted = "rows" if rows == self.feed.tally.rows else "rows with a value"
        shares = f"{count:,} of {rows:,} {counted} ({count / rows:.0%}), against {usual:.0%} in training"
        remedy = "Has its unit changed? Check the feed." if what.startswith("several") else "Check the feed."
        return Notice(code, f"{self.feed.name}: column {quoted(name)} is {what} in {shares}.", name, remedy)

    def _condition_findings(self, summary: WatchedColumn) -> Iterator[Notice]:
        """Findings on a column's blanks, special codes, new levels, and numbers that are just outside their range."""
        name = summary.column
        rows = self.feed.tally.rows
        for condition, (code, what) in _ABSENCES.items():
            count = self.feed.tally.conditions[name, condition]
            usual = summary.usual.get(condition, 0.0)
            if not count or (usual and self._is_spared(name)):
                continue
            is_creeping = condition == "range"
            # A few rows that are referred decide nothing wrongly.
            is_referred = condition in getattr(summary, "unsure", ()) or self._is_required(name, condition)
            # Where rare levels were common, as towns are, any part of the book may have many more of them.
            may_rise = condition == "unseen" and usual >= SMALLEST_PART
            if (
                (not may_rise and self._has_moved(name, count, rows, usual, LEAST_RISE))
                or (not is_creeping and not is_referred and self._is_crowded(count, rows, usual))
                or (condition != "range" and self._has_emptied(name, rows - count, rows, 1 - usual))
            ):
                if condition == "unseen":
                    what += self._commonest_new_levels(summary)
                notice = self._notice(code, name, what, count, rows, usual)
                yield replace(notice, degree="slight") if is_creeping else notice

    def _commonest_new_levels(self, summary: WatchedColumn) -> str:
        """Words to append, with the levels that many rows have and the model does not list; or nothing."""
        if not isinstance(summary, CategoryColumn):
            return ""
        known = set(summary.known_levels)
        heaps = self.heaps.get(summary.column, Counter())
        new = [level for level, _ in heaps.most_common() if level not in known]
        return f", such as {listed(new, MOST_NAMED)}," if new else ""

    def _segment_findings(self) -> Iterator[Notice]:
        """Findings that many rows are outside the model's segment, so it is the wrong model. A few are referred."""
        tally = self.feed.tally
        for name, condition in {condition.column: condition for condition in self.model.segment}.items():
            count = tally.conditions[name, OUTSIDE]
            if count >= LEAST_RISE * tally.rows and _is_beyond_chance(count, tally.rows, LEAST_RISE / 4):
                finding = (
                    f"{self.feed.name}: in column {quoted(name)}, {count:,} of {tally.rows:,} rows "
                    f"({count / tally.rows:.0%}) are outside the model's segment. It was trained only where "
                    f"{segment_text(self.model.segment)}."
                )
                remedy = "Choose its rows with --where, or give `bucket` a --model for each segment."
                is_of_levels = any(node.levels for node in condition.tree.walk())
                yield Notice("feed-unseen" if is_of_levels else "out-of-range", finding, name, remedy)

    def _number_findings(self, name: str) -> Iterator[Notice]:
        """Findings on a number whose values have crowded into a rare region, moved, heaped up or turned to 0."""
        regions = self.model.inputs.regions.get(name)
        stated = self.feed.tally.stated(name)
        if not regions or not stated or self._is_spared(name):
            return
        nonzero = stated - self.feed.tally.heaps[name, 0]
        usually_nonzero = float((regions.sample != 0).mean())
        moves_on = name in self.model.inputs.follow_the_date
        for place, (region, usual) in enumerate(zip(regions.regions, regions.usual.tolist(), strict=True)):
            count = self.feed.tally.in_regions[name, place]
            if region.kind == "rare":
                if count and not moves_on and self._is_crowded(count, stated, usual):
                    yield self._notice("out-of-range", name, region.words, count, stated, usual)
            elif 2 * count > nonzero:
                of_nonzero = usual / usually_nonzero
                if self._has_moved(name, count, nonzero, of_nonzero, max(of_nonzero, 0.3)):
                    yield self._notice("out-of-range", name, region.words, count, nonzero, of_nonzero)
        if not moves_on:
            yield from self._heap_findings(name, regions, stated)
        if self._has_emptied(name, nonzero, stated, usually_nonzero):
            yield self._notice("feed-constant", name, "0", stated - nonzero, stated, 1 - usually_nonzero)

    def _heap_findings(self, name: str, regions: Regions, stated: int) -> Iterator[Notice]:
        """Findings on a number that has far more rows at one value than training had."""
        for value, count in self.heaps.get(name, Counter()).most_common(2):
            usual = regions.share_at(float(value))
            if not self._is_crowded(count, stated, usual):
                continue
            # A heap that has only moved, as when a cap is raised, is no larger than training's was.
            heap = regions.largest_heap if value else 0
            if count > max(min(2 * heap, (1 + heap) / 2), LEAST_HEAP) * stated:
                yield self._notice("feed-constant", name, f"{value:,.10g}", count, stated, usual)

    def _yes_no_findings(self, name: str) -> Iterator[Notice]:
        """Findings on a category whose levels have all but gone, save for its "no"."""
        shares = self.model.inputs.level_shares.get(name, {})
        stated = self.feed.tally.stated(name)
        for word in (word for word in NO_WORDS if shares.get(word) and not self._is_spared(name)):
            count = self.feed.tally.heaps[name, word]
            usual = shares[word] / sum(shares.values())
            if self._has_emptied(name, stated - count, stated, 1 - usual):
                yield self._notice("feed-constant", name, quoted(word), count, stated, usual)


def _is_beyond_chance(count: int, rows: int, share: float) -> bool:
    """Whether so many of the rows would be beyond chance, if that were the true share."""
    if rows < FEWEST_ROWS:
        return False
    from svmscore.risk.binomial import binomial_p

    return bool(binomial_p(count, rows, share) < CHANCE)
