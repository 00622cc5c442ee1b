"""The one table of codes: what each means, how loudly it is said, and which runs it stops.

A finding only says what was seen. What it does to a run follows from this table and from what the run is for.
"""

from dataclasses import dataclass
from enum import Flag, auto
from typing import Literal

# A count is routine, and goes in the summary. A note advises, or says what was done. A warning is of a poor result.
Level = Literal["count", "note", "warning"]


class Purpose(Flag):
    """What a run does that a fault could make wrong. Most runs do several of these things."""

    ANY = auto()
    FITTING = auto()  # it fits a model
    SAVING = auto()  # it saves a model, or the outcomes for one
    SETTING_POLICY = auto()  # that model approves and declines by its score
    DECIDING = auto()  # its results rest on the scores of a file
    JUDGING = auto()  # its results rest on telling defaults from repaid loans
    CHOOSING = auto()  # it fits PDs, or chooses a cut-off
    TRUSTING_RATES = auto()  # and does that by the file's default rates
    COUNTING_APPROVALS = auto()  # it gives the share of all applicants who are approved


NOTHING = Purpose(0)
PURPOSES = {  # of each command, whatever its options
    "train": Purpose.FITTING | Purpose.SAVING | Purpose.JUDGING,
    "tune": Purpose.FITTING | Purpose.SAVING | Purpose.JUDGING,
    "outcomes": Purpose.SAVING,
    "bucket": Purpose.DECIDING,
    "explain": Purpose.DECIDING,
    "cutoff": Purpose.DECIDING | Purpose.JUDGING,
    "compare": Purpose.DECIDING | Purpose.JUDGING,
    "fairness": Purpose.DECIDING | Purpose.JUDGING | Purpose.COUNTING_APPROVALS,
    "recalibrate": Purpose.DECIDING | Purpose.JUDGING | Purpose.SAVING | Purpose.CHOOSING | Purpose.TRUSTING_RATES,
    "validate": Purpose.JUDGING,  # it is red, and not stopped, where `bucket` would stop
}

CHECKS = (  # the names of `validate`'s checks, which can be allowed as codes can
    *("auc_fall", "jeffreys", "hosmer_lemeshow", "too_few_defaults", "largest_share", "no_skill"),
    *("early_defaults", "replay"),
)


@dataclass(frozen=True)
class Code:
    """One row of the table: what a code means, and what it does to a run."""

    level: Level  # where it does not stop the run
    meaning: str
    stops: Purpose = NOTHING  # a run with any of these purposes
    stops_if_slight: Purpose = NOTHING
    concerns: Purpose = Purpose.ANY  # in any other run it is only a note
    is_amber: bool = False  # in `validate`


CODES = {
    # The file
    "skipped-files": Code("note", "Some files in the folder were not read", stops=Purpose.ANY),
    "skipped-lines": Code("count", "Some lines of the file are not rows"),
    "filtered-rows": Code("count", "A filter left rows out"),
    "left-out-rows": Code("count", "Some rows could not be used"),
    "left-out-columns": Code("count", "Some columns could not be used"),
    "duplicate-rows": Code("count", "Some rows are repeats"),
    "rare-levels": Code("count", "Some levels are too rare to have a value of their own"),
    "repeated-ids": Code("count", "Some borrowers have several rows"),
    "panel": Code("note", "The file looks like a history"),
    "overlapping-files": Code("warning", "The files hold the same borrowers"),
    "shared-ids": Code("note", "Some borrowers are in both the training and the test rows"),
    "empty-file": Code("warning", "One of the files has no rows", is_amber=True),
    "unended-line": Code("note", "The file may have been cut off"),
    "nested-column": Code("warning", "A column holds nested data"),
    "mixed-column": Code("warning", "A column mixes a few numbers with words"),
    "code-as-number": Code("note", "Numbers that are codes were read as categories"),
    "possible-special": Code("note", "Some numbers look like special codes"),
    "placeholder-dates": Code("note", 'Dates that stand for "never" were read as blanks'),
    "kinds-of-missing": Code("note", "Different kinds of missing value are treated alike"),
    "divided-counts": Code("note", "Rows that stand for many borrowers were divided"),
    "weight-scale": Code("warning", "The weights may not be counts of borrowers", stops=Purpose.FITTING),
    # The settings
    "unused-config": Code("warning", "The default config was not read", stops=Purpose.FITTING),
    "unused-setting": Code("note", "A setting has no effect"),
    "unused-input": Code("note", "An input was not used"),
    "unknown-level": Code(
        "note", "A formula names a level that the data lacks", stops=Purpose.SAVING | Purpose.DECIDING
    ),
    "protected-attribute": Code("note", "A column may be a protected attribute", stops=Purpose.SAVING),
    "segment": Code("note", "The model is for only some applicants"),
    "rules-dropped": Code("warning", "The new policy lacks some of the stored rules or offers", stops=Purpose.SAVING),
    "negative-offer": Code("note", "An offer would be negative for some applicants, who are referred"),
    # The fit
    "leak": Code("warning", "The outcome seems to have leaked into the predictors", stops=Purpose.FITTING),
    "possible-leak": Code(
        "warning",
        "A column may be known only after the loan is made",
        stops=Purpose.SAVING,
        stops_if_slight=Purpose.SETTING_POLICY,
    ),
    "test-overlap": Code("warning", "The test file repeats training rows", stops=Purpose.FITTING),
    "test-unlike-training": Code("warning", "The test file is unlike the training file", stops=Purpose.FITTING),
    "unlike-old-model": Code("warning", "The file is unlike what the old model was trained on", stops=Purpose.ANY),
    "not-inferred": Code("warning", "The declined were not inferred", stops=Purpose.ANY),
    "psi": Code("warning", "A column has already shifted between the training and the test rows"),
    "no-skill": Code("warning", "The model may rank no better than chance", stops=Purpose.SETTING_POLICY),
    "few-defaults": Code("warning", "There are too few defaults for reliable figures", stops=Purpose.SETTING_POLICY),
    "folds-failed": Code(
        "warning", "The PDs are too favourable, as cross-validation failed", stops=Purpose.SETTING_POLICY
    ),
    "blank-helps": Code("note", "An applicant can gain by leaving a value out", stops=Purpose.SETTING_POLICY),
    "cuts-out-of-order": Code("warning", "The groups are not cut as the method intends"),
    "crowded-group": Code("warning", "One group holds most of the borrowers"),
    "rates-out-of-order": Code("warning", "A safer group defaults more than a riskier one"),
    "fewer-groups": Code("warning", "The data supports fewer groups than were asked for"),
    "pd-misses-test": Code("warning", "The PDs miss the test rows' default rate", stops=Purpose.SETTING_POLICY),
    "label-order": Code("warning", "It is not clear which label is the default"),
    "overfit": Code("note", "The model fits its training rows much better than others"),
    "wide-file": Code("note", "The model uses only some of a wide file's columns"),
    "weak-column": Code("note", "A column adds no more than chance"),
    "direction-contradicted": Code("note", "The data goes against a direction that was imposed"),
    "empty-safest-group": Code("note", "The safest group is nearly empty"),
    "no-default-group": Code("note", "The lowest PDs rest on no defaults"),
    "in-sample-pd": Code("note", "The PDs are too favourable, as they come from the rows that were fitted"),
    "uncertified": Code("note", "The fit is not proved to be the best one"),
    "slow-fit": Code("note", "The fit is slow"),
    "private-model": Code("note", "The model file holds borrowers' rows"),
    # Reasons
    "reason-wording": Code("note", "A reason's wording can be false for some applicants", stops=Purpose.SAVING),
    "reason-side": Code("note", "A reason's wording should be checked against the side that gets it"),
    # The feed
    "feed-blank": Code("warning", "A column is blank far more often than in training", stops=Purpose.DECIDING),
    "feed-unseen": Code("warning", "A column often holds levels that training never met", stops=Purpose.DECIDING),
    "feed-constant": Code("warning", "A column that varied is now mostly one value", stops=Purpose.DECIDING),
    "special-codes": Code("warning", "Special codes are far commoner than in training", stops=Purpose.DECIDING),
    "out-of-range": Code("warning", "A column's values are unlike those in training", stops=Purpose.DECIDING),
    "too-many-rejects": Code("warning", "Too many rows are faulty", stops=Purpose.ANY),
    "rejected-rows": Code("count", "Faulty rows were set aside"),
    "no-segment": Code("warning", "Too many rows are in no model's segment", stops=Purpose.ANY),
    "outside-rows": Code("count", "Some rows are in no model's segment"),
    "flagged-rows": Code("count", "Some rows hold values unlike those in training"),
    "formula-text": Code("count", "Some text was marked so that a spreadsheet won't run it"),
    # Outcomes
    "lost-loans": Code("warning", "Many loans leave the history with no outcome", stops=Purpose.ANY),
    "history-gaps": Code("warning", "The history has gaps", stops=Purpose.ANY),
    "unmatched-outcomes": Code("warning", "The outcomes' ids don't match", stops=Purpose.ANY),
    "other-periods": Code("count", "Rows that the as-of outcomes do not follow were set aside"),
    "joined-outcomes": Code("count", "Outcomes were joined from a file of their own"),
    "unknown-labels": Code("warning", "Some outcomes are neither good nor bad", stops=Purpose.JUDGING),
    "immature-outcomes": Code(
        "warning",
        "The loans may not have been watched for as long as the PDs assume",
        stops=Purpose.TRUSTING_RATES | Purpose.SETTING_POLICY,
        concerns=Purpose.JUDGING | Purpose.SAVING,
    ),
    "other-definition": Code(
        "warning",
        "The outcomes count another kind of default than the PDs do",
        stops=Purpose.TRUSTING_RATES,
        concerns=Purpose.JUDGING,
    ),
    "unranked-outcomes": Code(
        "warning", "The scores don't rank these outcomes", stops=Purpose.TRUSTING_RATES, concerns=Purpose.JUDGING
    ),
    "no-weights": Code("note", "The weights are absent, so each row counts once", stops=Purpose.CHOOSING),
    "thin-outcomes": Code("warning", "The riskier applicants have no outcomes", stops=Purpose.SETTING_POLICY),
    "booked-only": Code("note", "The file holds only those who got a loan", stops=Purpose.COUNTING_APPROVALS),
    "unlogged-rows": Code("count", "Some rows are not in the log of decisions"),
    "no-outcome": Code("count", "Some rows have no outcome"),
    "training-file": Code("note", "The model is judged on rows that it learned from"),
    "skipped-check": Code("note", "The data could not support some checks"),
    # One command's own
    "percent-like": Code("warning", "A share may have been given as a percentage", stops=Purpose.ANY),
    "target-unmet": Code("warning", "No cut-off meets the target", stops=Purpose.ANY),
    "rival-order": Code("note", "The rival's default rates go against its order", stops=Purpose.ANY),
    "blank-comparison": Code("count", "Some rows have no value for the rival"),
    "coarse-approval": Code("note", "Tied scores keep the approval rate from its target"),
    "small-segments": Code("note", "No segment is large enough to compare with"),
    "new-column": Code("note", "The model now reads another column"),
    "any-column": Code("note", "Any number was allowed to change"),
    "beside-table": Code("note", "The points table alone does not give the decision"),
    "renamed-output": Code("note", "An output was renamed"),
    "untested-dialect": Code("note", "This SQL dialect is not tested"),
}
