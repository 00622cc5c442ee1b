"""The rules that cut scores into groups, one for each `groups.rule`. Downstream code knows only a rule's cuts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import Floats, Indices
from svmscore.core.notices import Notice
from svmscore.risk.calibration import Calibration, CurveSpec, calibrate, first_score_above, pd_curve
from svmscore.risk.groups import equal_cuts, monotone_cuts, sigma_cuts, sigma_cuts_in_order
from svmscore.risk.observed import Observed
from svmscore.risk.table import GroupTable

BANDS = 7
ALL_BUT_EMPTY = 0.005


@dataclass(frozen=True)
class TrainingScores:
    """The scores of the training rows, and the figures from them that a rule may cut by."""

    held_out: Observed  # in-sample where there are no folds
    in_sample: Floats
    mu: float
    sigma: float
    curve: CurveSpec  # from score to PD


class GroupRule(ABC):
    """A way to choose the cuts between groups, and to give each group its PD."""

    depends_on_delta = False
    crowding_remedy = "Check the cuts."

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def cuts(self, scores: TrainingScores) -> list[float]:
        """The scores at which one group ends and the next begins, lowest first."""

    def in_order(self, mu: float, sigma: float) -> bool:
        """Whether the cuts fall in their intended order at this mu and sigma. Only the sigma rule's can fail to."""
        return True

    def calibrate(
        self,
        held_out: Observed,
        held_groups: Indices,
        training: Floats | None,
        cuts: list[float],
        curve: CurveSpec,
    ) -> Calibration:
        """Learn the PD curve and the groups' PDs, under the settings. The arguments are those of `calibrate`."""
        return calibrate(held_out, held_groups, training, cuts, self.settings.probability, curve)

    def notices(self, train: GroupTable) -> Iterator[Notice]:
        """Anything that the user should know about how the groups came out in training."""
        yield from ()


class SigmaRule(GroupRule):
    """Seven groups, cut at 0 and around the mean of the non-defaulters' scores."""

    depends_on_delta = True
    crowding_remedy = "Raise model.delta, or use groups.rule: monotone."

    def cuts(self, scores: TrainingScores) -> list[float]:
        return sigma_cuts(scores.mu, scores.sigma)

    def in_order(self, mu: float, sigma: float) -> bool:
        return sigma_cuts_in_order(mu, sigma)

    def notices(self, train: GroupTable) -> Iterator[Notice]:
        if (share := train.groups[0].share or 0) < ALL_BUT_EMPTY:
            message = f"group 1 holds only {share:.2%} of the rows; groups.rule: monotone fills every group."
            yield Notice("empty-safest-group", message)


class MonotoneRule(GroupRule):
    """The groups that rank best on held-out scores, with strictly rising default rates."""

    def cuts(self, scores: TrainingScores) -> list[float]:
        seen = scores.held_out
        groups = self.settings.groups
        return monotone_cuts(seen.scores, seen.outcomes, seen.weights, groups.count, groups.min_share)

    def notices(self, train: GroupTable) -> Iterator[Notice]:
        if len(train.groups) < (count := self.settings.groups.count):
            message = f"the data supports {len(train.groups)} groups with rising default rates, not {count}."
            yield Notice("fewer-groups", f"{message} Lower groups.count or groups.min_share.")


class FixedRule(GroupRule):
    """The cuts that the user gave in `groups.cuts`."""

    def cuts(self, scores: TrainingScores) -> list[float]:
        return self.settings.groups.cuts or []


class MasterScale(GroupRule):
    """The grades of `groups.scale`, cut at the scores where the PD passes each grade's limit."""

    crowding_remedy = "Check groups.scale."

    def cuts(self, scores: TrainingScores) -> list[float]:
        probability = self.settings.probability
        limits = list((self.settings.groups.scale or {}).values())
        curve = pd_curve(scores.held_out, scores.in_sample, probability, scores.curve)
        return [first_score_above(*curve, probability.floor, limit) for limit in limits[:-1]]

    def calibrate(
        self,
        held_out: Observed,
        held_groups: Indices,
        training: Floats | None,
        cuts: list[float],
        curve: CurveSpec,
    ) -> Calibration:
        return self.with_grade_pds(super().calibrate(held_out, held_groups, training, cuts, curve), held_out, cuts)

    def with_grade_pds(self, calibration: Calibration, rows: Observed, cuts: list[float]) -> Calibration:
        """The calibration with each grade's PD set to the mean of its borrowers', so that it lies within the grade.

        An empty grade's PD is its middle. The intervals are widened where they would miss the PD.
        """
        tops = np.array(list((self.settings.groups.scale or {}).values()))
        counts, sums = rows.by_group(cuts, calibration.pd(rows.scores))
        middles = ((np.append(0, tops[:-1]) + tops) / 2).clip(calibration.floor, 1 - calibration.floor)
        pd = np.where(counts > 0, sums / np.where(counts > 0, counts, 1), middles)
        low, high = np.minimum(calibration.group_pd_low, pd), np.maximum(calibration.group_pd_high, pd)
        return calibration.model_copy(
            update={"group_pd": pd.tolist(), "group_pd_low": low.tolist(), "group_pd_high": high.tolist()}
        )


class EqualBands(GroupRule):
    """Seven bands that hold about equal shares of the training rows, as a regression uses."""

    def cuts(self, scores: TrainingScores) -> list[float]:
        return equal_cuts(scores.in_sample, scores.held_out.weights, BANDS)


_RULES: dict[str, type[GroupRule]] = {
    "sigma": SigmaRule,
    "monotone": MonotoneRule,
    "fixed": FixedRule,
    "pd": MasterScale,
    "bands": EqualBands,
}


def group_rule(settings: Settings) -> GroupRule:
    """The rule that the settings ask for, unless the task has one of its own."""
    return _RULES[settings.task_traits.own_group_rule or settings.groups.rule](settings)
