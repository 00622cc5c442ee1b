"""What differs between predicting a default and predicting an amount, so that no other layer need ask which it is."""

from abc import ABC, abstractmethod

import numpy as np

from svmscore.core.arrays import Floats, Mask, mapped_by_rank, mean_and_sd

AUTO_COST = 5.0  # C: auto, times the non-defaulters, so that a fit means the same at any size of book
AUTO_EPSILON = 0.1  # in units of the target's scale
SHARE_LIKE = 0.05, 1.0  # the standard deviations of a target, such as a loss rate, whose scale is 1

Moments = tuple[float, float]  # mu and sigma


class Task(ABC):
    """What a fit needs to know about the kind of outcome that it predicts."""

    name: str
    unused_keys: tuple[str, ...]  # the settings that it refuses
    metrics: tuple[str, ...]  # for `tune`; the first is the default
    score_metric: str  # the one that judges scores before they are grouped
    weighs_classes: bool
    own_group_rule: str | None  # in place of groups.rule

    @abstractmethod
    def strata(self, outcomes: Floats) -> Mask:
        """The rows that a split must spread evenly."""

    @abstractmethod
    def trainable(self, outcomes: Floats) -> bool:
        """Whether a model can be fitted to these outcomes."""

    @abstractmethod
    def reference_weights(self, outcomes: Floats, weights: Floats) -> Floats:
        """Each row's weight in mu, sigma and the reference borrower."""

    @abstractmethod
    def evidence(self, means: Floats, base: float) -> Floats:
        """A category's feature, from its levels' mean outcomes and the overall one."""

    @abstractmethod
    def targets(self, outcomes: Floats) -> Floats:
        """The outcomes as the solver takes them, which it calls y."""

    @abstractmethod
    def auto_costs(self, outcomes: Floats, weights: Floats) -> tuple[float, float]:
        """The values that `C: auto` and `delta: balanced` stand for."""

    @abstractmethod
    def tube(self, epsilon: float | str, outcomes: Floats, weights: Floats) -> float | None:
        """Half the width of the tube that the solver fits; None where it fits a margin."""

    @abstractmethod
    def cost_divisor(self, outcomes: Floats, weights: Floats) -> float:
        """The size by which C is scaled for a fold, so that C times this stays the same."""

    @abstractmethod
    def aligned(self, scores: Floats, by_fold: Floats, by_final: Floats, weights: Floats) -> Floats:
        """A fold's held-out scores on the final model's scale, given both models' scores of the fold's own rows."""

    @abstractmethod
    def least_margin(self, outcomes: Floats, scores: Floats) -> float | None:
        """The functional margin, the least y g(x) over these rows; None where no margin is fitted."""


class Classification(Task):
    """Predicting a default: an outcome is 1 for a defaulter, and 0 for anyone else."""

    name = "classification"
    unused_keys = ("model.epsilon",)
    metrics = ("group_auc", "auc")
    score_metric = "auc"
    weighs_classes = True
    own_group_rule = None

    def strata(self, outcomes: Floats) -> Mask:
        return outcomes > 0

    def trainable(self, outcomes: Floats) -> bool:
        return 0 < outcomes.sum() < len(outcomes)

    def reference_weights(self, outcomes: Floats, weights: Floats) -> Floats:
        return weights * (1 - outcomes)

    def evidence(self, means: Floats, base: float) -> Floats:
        return np.log(means / (1 - means) * (1 - base) / base)

    def targets(self, outcomes: Floats) -> Floats:
        return 2 * outcomes - 1

    def auto_costs(self, outcomes: Floats, weights: Floats) -> tuple[float, float]:
        good = self.cost_divisor(outcomes, weights)
        return AUTO_COST / good, good / float(weights[outcomes == 1].sum())

    def tube(self, epsilon: float | str, outcomes: Floats, weights: Floats) -> float | None:
        return None

    def cost_divisor(self, outcomes: Floats, weights: Floats) -> float:
        return float(weights[outcomes == 0].sum())

    def aligned(self, scores: Floats, by_fold: Floats, by_final: Floats, weights: Floats) -> Floats:
        return mapped_by_rank(scores, by_fold, by_final, weights)

    def least_margin(self, outcomes: Floats, scores: Floats) -> float | None:
        return float((self.targets(outcomes) * scores).min())


class Regression(Task):
    """Predicting an amount, such as a loss rate."""

    name = "regression"
    unused_keys = (
        *("model.delta", "model.C_pos", "model.C_neg", "model.loss", "data.bad", "data.good", "data.infer_from"),
        "data.declined",
        *("method", "groups", "probability", "points", "policy", "validation"),
    )
    metrics = ("mae",)
    score_metric = "mae"
    weighs_classes = False
    own_group_rule = "bands"

    def strata(self, outcomes: Floats) -> Mask:
        return np.zeros(len(outcomes), bool)

    def trainable(self, outcomes: Floats) -> bool:
        return len(outcomes) > 0

    def reference_weights(self, outcomes: Floats, weights: Floats) -> Floats:
        return weights

    def evidence(self, means: Floats, base: float) -> Floats:
        return means - base

    def targets(self, outcomes: Floats) -> Floats:
        return outcomes

    def auto_costs(self, outcomes: Floats, weights: Floats) -> tuple[float, float]:
        return self._scale(outcomes, weights), 1.0

    def tube(self, epsilon: float | str, outcomes: Floats, weights: Floats) -> float | None:
        return AUTO_EPSILON * self._scale(outcomes, weights) if isinstance(epsilon, str) else epsilon

    @staticmethod
    def _scale(outcomes: Floats, weights: Floats) -> float:
        """The target's scale, for C and epsilon, which are both in its unit.

        It is 1 for a target like a loss rate. Such a rate spans about three standard deviations, so any other target's
        scale is three of its own.
        """
        spread = mean_and_sd(outcomes, weights)[1]
        return 1.0 if SHARE_LIKE[0] <= spread <= SHARE_LIKE[1] or not spread else 3 * spread

    def cost_divisor(self, outcomes: Floats, weights: Floats) -> float:
        return 1.0

    def aligned(self, scores: Floats, by_fold: Floats, by_final: Floats, weights: Floats) -> Floats:
        return scores  # they are predictions, in the target's unit

    def least_margin(self, outcomes: Floats, scores: Floats) -> float | None:
        return None


TASKS: dict[str, Task] = {task.name: task for task in (Classification(), Regression())}
