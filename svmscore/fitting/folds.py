"""Out-of-fold scores: each training row scored by a model, and features, that never saw it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from svmscore.arrays import Floats, Indices
from svmscore.config.schema import Settings
from svmscore.errors import NoModel
from svmscore.fitting.fit import Costs, Fit, Prepared, fit
from svmscore.fitting.limits import check_limits
from svmscore.fitting.sample import Sample, shuffled_positions
from svmscore.progress import Progress, silent
from svmscore.risk.groups import assign, equal_cuts, monotone_cuts, sigma_cuts

CACHE_BYTES = 1_000_000_000
REGRESSION_BANDS = 7
LEAST_SIGMA = 1e-6


class TooFewRows(NoModel):
    status = "too-few-rows"


@dataclass(frozen=True)
class Fold:
    kept: Indices
    held: Indices
    prepared: Prepared
    held_x: Floats


class Study:
    """A training sample. With `caching` it keeps its feature matrices while the feature settings stay the same."""

    def __init__(self, sample: Sample, caching: bool = False) -> None:
        self.sample, self._caching = sample, caching
        self._cache: tuple[Hashable, dict[Hashable, Any]] = None, {}

    def prepared(self, settings: Settings) -> Prepared:
        prepared: Prepared = self._cached(settings, "all", lambda: Prepared.of(self.sample, settings))
        check_limits(prepared.encoder.columns, len(self.sample), settings.model)
        return prepared

    def folds(self, settings: Settings, count: int) -> Iterator[Fold]:
        # Not the split's own seed, so that the folds are independent of it.
        places = self._cached(
            settings,
            "places",
            lambda: shuffled_positions(self.sample, settings.split.seed + 1, not settings.regression),
        )
        number = (places * count).astype(int)
        for each in np.flatnonzero(np.bincount(number)):
            yield self._cached(settings, (count, each), partial(self._fold, settings, number == each))

    def _fold(self, settings: Settings, is_held: Indices) -> Fold:
        kept, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        sample = self.sample[kept]
        if not len(kept) or not (settings.regression or all(sample.class_weights)):
            raise TooFewRows("a fold has too few borrowers of one class to train on.")
        prepared = Prepared.of(sample, settings)
        return Fold(kept, held, prepared, prepared.encoder.transform(self.sample[held].columns))

    def _cached(self, settings: Settings, key: Hashable, build: Callable[[], Any]) -> Any:
        features, entries = self._cache  # one read, as a cluster's threads may share this study
        if features != settings.features:
            self._cache = _, entries = settings.features, {}
        if key in entries:
            return entries[key]
        value = build()
        whole = entries.get("all")
        if self._caching and (whole is None or whole.x.nbytes * len(entries) < CACHE_BYTES):
            entries[key] = value
        return value


@dataclass(frozen=True)
class HeldOut:
    scores: Floats  # on the final model's scale
    sigma_groups: Indices  # by each fold's own cuts
    folds: Indices


def held_out_scores(
    study: Study, settings: Settings, prepared: Prepared, final: Fit, count: int, progress: Progress = silent
) -> HeldOut:
    """The folds reuse the final delta, and the final C times the number of non-defaulters."""
    sample = study.sample
    scores, groups, folds = np.empty(len(sample)), np.empty(len(sample), int), np.empty(len(sample), int)
    for number, fold in enumerate(study.folds(settings, count)):
        progress("folds", number, count)
        costs = final.costs
        if not settings.regression:
            costs = Costs(costs.C * sample.class_weights[0] / fold.prepared.sample.class_weights[0], costs.delta)
        same_features = settings.model.explicit and np.array_equal(
            fold.prepared.encoder.owners, prepared.encoder.owners
        )
        own = fit(fold.prepared, settings, costs, final.solved.start_on(fold.kept) if same_features else None)
        raw = own.solved.decision.scores(fold.held_x)
        stretch = final.sigma / own.sigma if min(own.sigma, final.sigma) > LEAST_SIGMA else 1.0
        scores[fold.held] = raw if settings.regression else final.mu + (raw - own.mu) * stretch
        groups[fold.held], folds[fold.held] = assign(raw, sigma_cuts(own.mu, own.sigma)), number
    return HeldOut(scores, groups, folds)


def cuts_and_groups(
    sample: Sample, settings: Settings, final: Fit, held: HeldOut | None
) -> tuple[list[float], Indices]:
    """The model's cuts, and the group of each training row when it was held out."""
    scores, rule = held.scores if held else final.solved.scores, settings.groups
    if settings.regression:
        cuts = equal_cuts(final.solved.scores, sample.weights, REGRESSION_BANDS)
    elif rule.rule == "sigma":
        cuts = sigma_cuts(final.mu, final.sigma)
        if held:
            return cuts, held.sigma_groups
    else:
        cuts = rule.cuts or monotone_cuts(scores, sample.outcomes, sample.weights, rule.count, rule.min_share)
    return cuts, assign(scores, cuts)
