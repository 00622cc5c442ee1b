"""Whether a model gives again the decisions that a log has under its id."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from svmscore.book.book import Book
from svmscore.book.decision_log import UNLOGGED
from svmscore.core.arrays import Indices
from svmscore.core.errors import listed
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import DECISIONS, as_written
from svmscore.risk.checks import Check, colour

MOST_SHOWN = 5


def without_new_referrals(model: RiskModel) -> RiskModel:
    """The model as release 2.0 applied it, to replay that release's decisions.

    It did not refer a far number, a negative offer, or a row outside the segment.
    """
    policy = model.lending.policy
    if policy is None:
        return model
    policy = policy.replaced(limits={}, offers=list(map(as_written, policy.offers)))
    return model.replaced(inputs=model.inputs.replaced(segment=[]), lending=model.lending.replaced(policy=policy))


@dataclass(frozen=True)
class ReplayFigures:
    """How many logged decisions were replayed, and how many of them came out differently."""

    rows: int
    differ: int
    newly_referred: int  # approved then, for what only a later release refers; they are not in `differ`


@dataclass(frozen=True)
class Difference:
    """One applicant whose logged decision is not the one that the model gives now."""

    id: str
    logged: str
    logged_points: str
    replayed: str
    points: float


@dataclass(frozen=True)
class Replay:
    """A log's decisions set against the model's own: the counts, and the first few that differ."""

    figures: ReplayFigures
    first_differences: list[Difference]

    @classmethod
    def of(cls, book: Book, decisions: Indices, as_before: Indices) -> "Replay | None":
        """Replay a book's log. None without a log or a policy.

        `decisions` has each row's decision today, and `as_before` that from the model `without_new_referrals`.
        """
        model = book.setup.risk_model
        logged = book.logged
        if logged is None or not model.lending.policy:
            return None
        is_ours = pc.equal(logged.texts["model_id"], model.id).to_numpy(zero_copy_only=False)
        # An id's last entry is for its last application.
        loans = logged.ids.dictionary_encode().indices.to_numpy()
        last_rows = len(loans) - 1 - np.unique(loans[::-1], return_index=True)[1]
        rows = np.sort(last_rows[is_ours[last_rows] & (logged.decisions[last_rows] != UNLOGGED)])
        changed = rows[logged.decisions[rows] != decisions[rows]]
        differing = changed[logged.decisions[changed] != as_before[changed]]
        shown = differing[:MOST_SHOWN]
        points = model.rating.points.of_scores(book.rows.scores[shown], model.rating.calibration)
        differences = [
            Difference(
                logged.ids[row].as_py(),
                DECISIONS[logged.decisions[row]],
                logged.texts["points"][row].as_py(),
                DECISIONS[decisions[row]],
                replayed_points,
            )
            for row, replayed_points in zip(shown.tolist(), points.tolist(), strict=True)
        ]
        return cls(ReplayFigures(len(rows), len(differing), len(changed) - len(differing)), differences)

    @property
    def checks(self) -> list[Check]:
        """The replay's check, which is red if any decision differs. There is none if no row was replayed."""
        figures = self.figures
        if not figures.rows:
            return []
        finding = (
            f"{figures.differ:,} of {figures.rows:,} logged decisions are not what this model gives for the same rows, "
            f"such as {listed(difference.id for difference in self.first_differences)}"
        )
        return [Check("replay", "decisions", figures.differ, worst=colour(False, figures.differ > 0), finding=finding)]
