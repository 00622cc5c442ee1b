"""How columns become features: ranks, blanks and special codes, weight of evidence and one-hot levels."""

import numpy as np
import pytest
from scipy import stats

from svmscore.config.loading import build_settings
from svmscore.reading.columns.values import Levels
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.classic import Classic


def prepared(values, outcomes=None, **settings):
    outcomes = np.arange(len(values)) % 2.0 if outcomes is None else outcomes
    sample = Sample({"x": values}, outcomes, np.ones(len(values)), np.arange(len(values)))
    return Classic.of(sample, build_settings({key.replace("_", ".", 1): value for key, value in settings.items()}))


def test_rank_is_the_normal_quantile_of_the_mid_rank():
    values = np.random.default_rng(0).lognormal(0, 2, 5000) * (np.arange(5000) % 3 > 0)
    expected = stats.zscore(stats.norm.ppf(((stats.rankdata(values) - 0.5) / 5000).clip(0.001, 0.999)))
    found = prepared(values)
    assert np.abs(found.x[0] - expected).mean() < 0.01 and len(found.encoder.columns[0].knots) < 50
    assert found.encoder.transform({"x": np.array([-1e9, 1e300])})[0].tolist() == [found.x[0].min(), found.x[0].max()]


def test_blanks_and_special_codes_take_the_median_and_an_indicator():
    values = np.array([1, 2, 9, np.nan, -7, -9])
    x = prepared(values, features_numeric="none", data_special=[-7, -8, -9]).x
    assert x.tolist() == [[1, 2, 9, 2, 2, 2], [0, 0, 0, 1, 0, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 0, 1, 0]]
    assert len(prepared(np.append(np.arange(200.0), np.nan)).x) == 1


def test_weight_of_evidence_and_one_hot():
    levels = Levels(np.repeat([0, 1, 2, 3], [60, 36, 2, 2]), ["a", "", "r", "s"])
    outcomes = (np.arange(100) < 20).astype(float)
    woe = prepared(levels, outcomes, features_numeric="none")
    rate = (20 + 20 * 0.2) / (60 + 20)
    assert woe.x[0, 0] == pytest.approx(np.log(rate / (1 - rate) / (0.2 / 0.8)))
    assert woe.x[0, 96] == woe.x[0, 99] != woe.x[0, 60]
    assert woe.encoder.transform({"x": Levels(np.array([0]), ["new"])}).item() == woe.x[0, 96]
    one_hot = prepared(levels, outcomes, features_numeric="none", features_categories="onehot").x
    assert one_hot.sum(axis=1).tolist() == [36, 60, 4]


def test_thousands_of_levels_do_not_leak_the_label():
    random = np.random.default_rng(0)
    levels = Levels((random.zipf(1.2, 20_000) % 3000), [str(level) for level in range(3000)])
    outcomes = (random.random(20_000) < 0.1).astype(float)
    x = prepared(levels, outcomes).x[0]
    assert (
        stats.mannwhitneyu(x[outcomes == 1], x[outcomes == 0]).statistic / outcomes.sum() / (1 - outcomes).sum() < 0.54
    )
