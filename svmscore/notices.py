"""Notes and warnings. They are values in a result; the command line decides how to show them."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace

from svmscore.errors import CheckFailed, InputError, quoted, suggestion

# Routine: nothing to decide.
NOTES = frozenset(
    {
        "skipped-lines",
        "left-out-columns",
        "left-out-rows",
        "duplicate-rows",
        "rare-levels",
        "empty-safest-group",
        "in-sample-pd",
        "uncertified",
        "flagged-rows",
        "rejected-rows",
        "formula-text",
        "no-outcome",
        "no-weights",
        "shared-ids",
        "skipped-check",
        "unused-input",
        "direction-contradicted",
        "slow-fit",
        "repeated-option",
        "repeated-ids",
        "divided-counts",
        "unended-line",
        "skipped-files",
        "code-as-number",
        "unused-setting",
        "no-skill",
        "overfit",
        "possible-leak",
        "no-default-group",
        "training-file",
        "no-reason",
        "blank-comparison",
        "coarse-approval",
        "small-segments",
        "any-column",
        "target-unmet",
        "untested-dialect",
        "renamed-output",
        "kinds-of-missing",
        "rival-order",
        "weak-column",
        "blank-helps",
        "reason-wording",
        "reason-side",
        "reason-blank",
        "possible-special",
        "filtered-rows",
        "unknown-level",
        "beside-table",
    }
)
# A person must decide: --strict stops on these.
WARNINGS = frozenset(
    {
        "unused-config",
        "mixed-column",
        "leak",
        "protected-attribute",
        "cuts-out-of-order",
        "crowded-group",
        "rates-out-of-order",
        "fewer-groups",
        "few-defaults",
        "pd-misses-test",
        "folds-failed",
        "unknown-labels",
        "out-of-range",
        "special-codes",
        "label-order",
        "weight-scale",
        "target-scale",
        "test-overlap",
        "test-unlike-training",
        "nested-column",
        "unranked-outcomes",
        "thin-outcomes",
        "percent-like",
    }
)
# These stop `bucket`, `cutoff` and `recalibrate`, with or without --strict.
FEED_CHECKS = frozenset({"feed-blank", "feed-unseen", "too-many-rejects"})


@dataclass(frozen=True)
class Notice:
    code: str
    message: str
    column: str | None = None
    allowed: bool = False
    stops: bool = False  # with or without --strict

    def __post_init__(self) -> None:
        assert self.code in NOTES | WARNINGS | FEED_CHECKS, self.code

    @property
    def is_warning(self) -> bool:
        return self.code not in NOTES and not self.allowed

    @property
    def key(self) -> str:
        return self.code if self.column is None else f"{self.code}:{self.column}"

    def is_among(self, entries: Iterable[str]) -> bool:
        """Each entry is CODE or CODE:COLUMN."""
        return any(entry.lower() in (self.code, self.key.lower()) for entry in entries)


@dataclass(frozen=True)
class Strictness:
    """What --strict, --allow and --deny ask for."""

    strict: bool = False
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    opening: tuple[Notice, ...] = ()  # about the command line itself; they join every result

    def __post_init__(self) -> None:
        for option, entries in (("--allow", self.allow), ("--deny", self.deny)):
            for code in {entry.partition(":")[0] for entry in entries} - (known := NOTES | WARNINGS | FEED_CHECKS):
                raise InputError(
                    f"{option}: {quoted(code)} is not a note's or warning's code.\n{suggestion(code, sorted(known))}"
                )

    def apply(self, notices: Iterable[Notice]) -> list[Notice]:
        return list(
            dict.fromkeys(replace(each, allowed=each.is_among(self.allow)) for each in (*self.opening, *notices))
        )

    def denies(self, notice: Notice) -> bool:
        return notice.is_among(self.deny) and not notice.allowed

    def stops(self, notices: Iterable[Notice]) -> bool:
        return any(each.stops and each.is_warning for each in self.apply(notices))

    def failure(self, notices: Iterable[Notice]) -> CheckFailed | None:
        """Why no model or scores may be written, if that is so."""
        marked = self.apply(notices)
        warnings = [each for each in marked if each.is_warning]
        causes = {
            "the feed looks broken": [each for each in warnings if each.stops and each.code in FEED_CHECKS],
            "the data can't support a policy": [each for each in warnings if each.stops],
            "--strict met a warning": warnings if self.strict else [],
            "--deny met its code": list(filter(self.denies, marked)),
        }
        cause = next(filter(causes.get, causes), None)
        if cause is None:
            return None
        keys = dict.fromkeys(each.key for found in causes.values() for each in found)
        flags = " ".join(f"--allow {shlex.quote(key)}" for key in keys)
        return CheckFailed(f"{cause}, so no model or scores were written.\nMend the cause or, to accept it: {flags}")
