"""What a method is asked for, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmscore.config.schema import Settings
from svmscore.config.tasks import Moments, Task
from svmscore.core.arrays import Floats, Indices, Mask, mean_and_sd
from svmscore.features.encoder import Encoder
from svmscore.model.history import SolverName, StageOptimum
from svmscore.model.score_function import ScoreFunction
from svmscore.risk.calibration import CurveSpec
from svmscore.risk.points import CardPoints
from svmscore.svm.problem import Certificate, Start
from svmscore.training.dataset.sample import Sample

FOLD_TOL = 1e-4  # a fold's fit only ranks its held rows, and a tighter gap does not move their AUC


def for_folds(settings: Settings) -> Settings:
    """The settings with the looser tolerance that is enough for a fold."""
    looser = settings.model.model_copy(update={"tol": max(settings.model.tol, FOLD_TOL)})
    return settings.model_copy(update={"model": looser})


@dataclass(frozen=True)
class Costs:
    """What a unit of loss costs: C for a non-defaulter, and delta * C for a defaulter."""

    C: float
    delta: float

    def by_row(self, sample: Sample) -> Floats:
        """Each row's cost, times its weight."""
        return self.C * sample.weights * np.where(sample.outcomes == 1, self.delta, 1.0)


@dataclass(frozen=True)
class Solved:
    """What a solver gives back: the score function, each training row's score, and the certificate of the optimum."""

    solver: SolverName
    decision: ScoreFunction
    scores: Floats
    multipliers: Floats  # signed: w is their sum with phi(x)
    certificate: Certificate
    squared_norm: float | None  # None where the penalties differ by term, so that w has no one length
    seconds: float  # with those of the fits it was warm-started from
    start: Start | None  # for a nearby problem on the same features
    stages: Sequence[StageOptimum] = ()  # those with estimated penalties
    interaction: float | None = None  # where the fit settled it
    features: list[list[int]] | None = None  # on shapes, those that add up to each feature


@dataclass(frozen=True)
class Fit:
    """A score fitted to a sample: the encoder that makes its features, and the SVM that was solved on them."""

    sample: Sample
    encoder: Encoder
    x: Floats  # features x rows
    solved: Solved
    costs: Costs
    task: Task
    shapes_margin: Mask | None = None  # the rows that had a loss in stage 1, from which a fold starts
    card: CardPoints | None = None  # once the shapes are in whole points

    @cached_property
    def moments(self) -> Moments:
        """The mean and standard deviation, mu and sigma, of the reference rows' scores."""
        return mean_and_sd(self.solved.scores, self.reference_weights)

    def lightened(self) -> "Fit":
        """The fit without its large arrays, which the folds do not need."""
        return replace(self, x=np.empty(0))

    def restored(self) -> "Fit":
        """The fit with its features made again, if `lightened` dropped them."""
        return self if self.x.size else replace(self, x=self.encoder.transform(self.sample.columns))

    def pd_curve(self, settings: Settings) -> CurveSpec:
        """The kind of curve that turns this fit's scores into PDs. A card fixes its slope."""
        return CurveSpec(settings.traits.pd_curve, self.card.pd_slope if self.card else None)

    @property
    def reference_weights(self) -> Floats:
        """The weights of the rows behind mu and sigma. For a classifier, a defaulter's is 0."""
        return self.task.reference_weights(self.sample.outcomes, self.sample.weights)


class Method(ABC):
    """A way to fit, holding what it learns from a sample before any solving. Only `features` settings go into that."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """About how much memory it holds."""

    @abstractmethod
    def first(self, settings: Settings) -> Fit:
        """The first fit, at the costs that the settings give, or at the automatic ones."""

    @abstractmethod
    def at_delta(self, settings: Settings, previous: Fit, delta: float) -> Fit:
        """The fit at another delta, building on the `previous` one. It is a step of the search for delta."""

    @abstractmethod
    def for_fold(self, settings: Settings, final: Fit, rows: Indices) -> Fit:
        """A fold's fit, with what `final` chose. This sample is those `rows` of the final one."""

    @staticmethod
    def finished(settings: Settings, final: Fit, held_out: Floats) -> Fit:
        """The fit as it is saved, once its out-of-fold scores are known."""
        return final


def with_seconds_of(earlier: Fit, later: Fit) -> Fit:
    """The later fit, with the seconds of the one that it built on."""
    return replace(later, solved=replace(later.solved, seconds=earlier.solved.seconds + later.solved.seconds))
