"""Out-of-fold scores: each training row scored by a model, and features, that never saw it."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from svmscore.config.methods import Traits
from svmscore.config.schema import Features, Settings
from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.errors import NoModel
from svmscore.core.memory import release_freed_memory
from svmscore.core.progress import Progress, silent
from svmscore.core.threads import on_threads, thread_count
from svmscore.features.encoder import Encoder
from svmscore.features.rules import check_rules
from svmscore.reading.columns.values import Columns
from svmscore.risk.group_rules import TrainingScores, group_rule
from svmscore.risk.groups import assign
from svmscore.training.dataset.sample import Sample, rows_of, shuffled_positions
from svmscore.training.fitting.fit import prepare
from svmscore.training.fitting.limits import folds_in_memory, is_large
from svmscore.training.fitting.results import Fit, Method

CACHE_BYTES = 1_000_000_000


class TooFewRows(NoModel):
    """The folds have too few rows of one class to train on, or to be judged by."""

    status = "too-few-rows"


@dataclass
class Fold:
    """One fold: the method as prepared on the `kept` rows, and the columns of the `held` rows that it will score."""

    kept: Indices
    held: Indices
    method: Method
    held_columns: Columns
    _encoded: tuple[Encoder, Floats] | None = None

    def scores(self, fitted: Fit) -> Floats:
        """The held rows' scores under this fold's fit. Candidates that share an encoder share its work."""
        encoded = self._encoded
        if encoded is None or encoded[0] is not fitted.encoder:
            encoded = self._encoded = fitted.encoder, fitted.encoder.transform(self.held_columns)
        return fitted.solved.decision.scores(encoded[1])


@dataclass
class _Cache:
    """What has been prepared under one choice of method and feature settings."""

    features: tuple[Traits, Features] | None
    whole: Method | None = None
    fold_numbers: dict[int, Indices] = field(default_factory=dict)  # by the count of folds
    folds: dict[tuple[int, int], Fold] = field(default_factory=dict)


class CrossValidation:
    """A training sample, prepared for fitting as a whole or fold by fold.

    With `caching` it keeps what it has prepared while the feature settings stay the same.
    """

    def __init__(self, sample: Sample, caching: bool = False) -> None:
        self.sample = sample
        self._caching = caching
        self._cache = _Cache(None)

    def prepared(self, settings: Settings) -> Method:
        """The method, prepared on the whole sample."""
        cache = self._cache_for(settings)
        if cache.whole is None:
            check_rules(self.sample.columns, settings)
            cache.whole = prepare(self.sample, settings)
        return cache.whole

    def fold_numbers(self, settings: Settings, count: int) -> Indices:
        """For each row, which of `count` folds holds it out."""
        cache = self._cache_for(settings)
        if count not in cache.fold_numbers:  # not the split's own seed, so that the folds are independent of it
            places = shuffled_positions(self.sample, settings.split.seed + 1, settings.task_traits)
            cache.fold_numbers[count] = (places * count).astype(np.int8)
        return cache.fold_numbers[count]

    def fold(self, settings: Settings, numbers: Indices, count: int, number: int) -> Fold:
        """The fold that holds out the rows with this `number`. `numbers` are from `fold_numbers`."""
        cache = self._cache_for(settings)
        fold = cache.folds.get((count, number)) or self._fold(settings, numbers == number)
        if self._caching and fold.method.nbytes * (len(cache.folds) + 2) < CACHE_BYTES:
            cache.folds[count, number] = fold
        return fold

    def _fold(self, settings: Settings, is_held: Mask) -> Fold:
        kept = np.flatnonzero(~is_held)
        held = np.flatnonzero(is_held)
        sample = self.sample[kept]
        if not settings.task_traits.trainable(sample.outcomes):
            raise TooFewRows("a fold has too few borrowers of one class to train on.")
        return Fold(kept, held, prepare(sample, settings), rows_of(self.sample.columns, held))

    def _cache_for(self, settings: Settings) -> _Cache:
        cache = self._cache  # one read, as a cluster's threads may share this object
        if cache.features != (settings.traits, settings.features) or not self._caching:
            cache = _Cache((settings.traits, settings.features))
        if self._caching:
            self._cache = cache
        return cache


@dataclass(frozen=True)
class HeldOut:
    """Each training row's out-of-fold score, and the fold that held it out."""

    scores: Floats  # on the final model's scale
    folds: Indices


def held_out_scores(
    cross_validation: CrossValidation, settings: Settings, final: Fit, count: int, progress: Progress = silent
) -> HeldOut:
    """Fits `count` folds with what `final` chose, and scores each row by the fold that held it out."""
    size = len(cross_validation.sample)
    scores = np.empty(size)
    numbers = cross_validation.fold_numbers(settings, count)
    done = itertools.count(1)
    filled = np.flatnonzero(np.bincount(numbers))

    def score(number: int) -> None:
        if is_large(cross_validation.sample, settings):
            release_freed_memory()
        fold = cross_validation.fold(settings, numbers, count, number)
        fitted = fold.method.for_fold(settings, final, fold.kept)
        on_both_scales = fitted.solved.scores, final.solved.scores[fold.kept], fitted.sample.weights
        scores[fold.held] = settings.task_traits.aligned(fold.scores(fitted), *on_both_scales)
        progress("folds", next(done), count)

    progress("folds", 0, count)
    at_once = max(1, min(thread_count(), folds_in_memory(cross_validation.sample, settings) // 2))
    together = filled.tolist()
    alone = together.pop() if len(together) % at_once == 1 else None  # it can have all the threads to itself
    on_threads(score, together, at_once)
    if alone is not None:
        score(alone)
    return HeldOut(scores, np.searchsorted(filled, numbers))


def cuts_and_groups(settings: Settings, final: Fit, held: HeldOut | None) -> tuple[list[float], Indices]:
    """The model's cuts, and the group of each training row when it was held out."""
    rule = group_rule(settings)
    in_sample = final.solved.scores
    held_out = final.sample.observed(held.scores if held else in_sample)
    cuts = rule.cuts(TrainingScores(held_out, in_sample, *final.moments, final.pd_curve(settings)))
    return cuts, assign(held_out.scores, cuts)
