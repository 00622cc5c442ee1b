"""Notes and warnings. They are values in a result; the command line decides how to show them."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace

from svmscore.errors import CheckFailed, InputError, quoted, suggestion

# Routine: nothing to decide.
# Each code with what it means to a reader of a report. Notes are advice, and routine counts.
NOTES = {
    "any-column": "Any number was allowed to change",
    "beside-table": "The points table alone does not give the decision",
    "blank-comparison": "Some rows have no value for the rival",
    "blank-helps": "An applicant can gain by leaving a value out",
    "coarse-approval": "Tied scores keep the approval rate from its target",
    "code-as-number": "A code may have been read as an amount",
    "direction-contradicted": "The data goes against a direction that was imposed",
    "divided-counts": "Rows that stand for many borrowers were divided",
    "duplicate-rows": "Some rows are repeats",
    "empty-safest-group": "The safest group is nearly empty",
    "filtered-rows": "A filter left rows out",
    "flagged-rows": "Some rows hold values unlike those in training",
    "formula-text": "Some text was marked so that a spreadsheet won't run it",
    "in-sample-pd": "The PDs are too favourable, as they come from the rows that were fitted",
    "kinds-of-missing": "Different kinds of missing value are treated alike",
    "left-out-columns": "Some columns could not be used",
    "left-out-rows": "Some rows could not be used",
    "no-default-group": "The lowest PDs rest on no defaults",
    "no-outcome": "Some rows have no outcome",
    "no-reason": "Some declines have no reason",
    "no-skill": "The model may rank no better than chance",
    "no-weights": "The weights are absent, so each row counts once",
    "overfit": "The model fits its training rows much better than others",
    "possible-leak": "A column may be known only after the loan is made",
    "possible-special": "Special codes may have been read as amounts",
    "rare-levels": "Some levels are too rare to have a value of their own",
    "reason-blank": "A blank can raise the risk without giving a reason code",
    "reason-side": "A reason's wording should be checked against the side that gets it",
    "reason-wording": "A reason's wording can be false for some applicants",
    "rejected-rows": "Faulty rows were set aside",
    "renamed-output": "An output was renamed",
    "repeated-ids": "Some borrowers have several rows",
    "repeated-option": "An option was given twice",
    "rival-order": "The rival's default rates go against its order",
    "shared-ids": "Some borrowers are in both the training and the test rows",
    "skipped-check": "The data could not support some checks",
    "skipped-files": "Some files in the folder were not read",
    "skipped-lines": "Some lines of the file are not rows",
    "slow-fit": "The fit is slow",
    "small-segments": "No segment is large enough to compare with",
    "target-unmet": "No cut-off meets the target",
    "training-file": "The model is judged on rows that it learned from",
    "uncertified": "The fit is not proved to be the best one",
    "unended-line": "The file may have been cut off",
    "unknown-level": "A formula names a level that training never met",
    "untested-dialect": "This SQL dialect is not tested",
    "unused-input": "An input was not used",
    "unused-setting": "A setting has no effect",
    "weak-column": "A column adds no more than chance",
}
# A person must decide: --strict stops on these.
WARNINGS = {
    "crowded-group": "One group holds most of the borrowers",
    "cuts-out-of-order": "The groups are not cut as the method intends",
    "few-defaults": "There are too few defaults for reliable figures",
    "fewer-groups": "The data supports fewer groups than were asked for",
    "folds-failed": "The PDs are too favourable, as cross-validation failed",
    "label-order": "The wrong label may have been taken for a default",
    "leak": "The outcome seems to have leaked into the predictors",
    "mixed-column": "A column mixes numbers and words",
    "nested-column": "A column holds nested data",
    "out-of-range": "A column may be in another unit than in training",
    "pd-misses-test": "The PDs miss the test rows' default rate",
    "percent-like": "A share may have been given as a percentage",
    "protected-attribute": "The model may use a protected attribute",
    "rates-out-of-order": "A safer group defaults more than a riskier one",
    "special-codes": "Special codes are far commoner than in training",
    "target-scale": "The target's scale does not suit the automatic settings",
    "test-overlap": "The test file repeats training rows",
    "test-unlike-training": "The test file is unlike the training file",
    "thin-outcomes": "Risky rows seldom have an outcome",
    "unknown-labels": "Some outcomes are neither good nor bad",
    "unranked-outcomes": "The scores don't rank these outcomes",
    "unused-config": "The default config was not read",
    "weight-scale": "The weights may not be counts of borrowers",
}
# These stop `bucket`, `cutoff` and `recalibrate`, with or without --strict.
FEED_CHECKS = {
    "feed-blank": "A column is blank far more often than in training",
    "feed-unseen": "A column often holds levels that training never met",
    "too-many-rejects": "Too many rows are bad",
}
MEANINGS = NOTES | WARNINGS | FEED_CHECKS


@dataclass(frozen=True)
class Notice:
    code: str
    message: str
    column: str | None = None
    allowed: bool = False
    stops: bool = False  # with or without --strict

    def __post_init__(self) -> None:
        assert self.code in MEANINGS, self.code

    @property
    def is_warning(self) -> bool:
        return self.code not in NOTES and not self.allowed

    @property
    def level(self) -> str:
        if self.is_warning:
            return "warning"
        return "accepted" if self.allowed else "note"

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
            for entry in entries:
                code = entry.partition(":")[0]
                if code not in MEANINGS:
                    nearest = suggestion(code, sorted(MEANINGS))
                    raise InputError(f"{option}: {quoted(code)} is not a note's or warning's code.\n{nearest}")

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
