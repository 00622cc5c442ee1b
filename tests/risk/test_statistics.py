"""The risk statistics, such as AUC, PSI, cuts and PD curves, against published values and other methods."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from svmscore.config.schema import Points, Probability, Thresholds
from svmscore.features.bin_table import psi
from svmscore.risk import binomial
from svmscore.risk.calibration import calibrate
from svmscore.risk.checks import Check, concentration, judged
from svmscore.risk.discrimination import auc_difference_error, auc_interval
from svmscore.risk.groups import assign, monotone_cuts, sigma_cuts
from svmscore.risk.observed import Observed
from svmscore.risk.points import PointScale
from svmscore.risk.ranking import Ranking


def book(rows, seed=0):
    random = np.random.default_rng(seed)
    scores = random.standard_normal(rows)
    pd = 1 / (1 + np.exp(2 - 1.2 * scores))
    return scores, (random.random(rows) < pd).astype(float), pd


def test_values_published_with_pdtoolkit():
    rows, defaults, pd = np.array([[406, 480, 114], [55, 41, 10], [0.10342906, 0.09952396, 0.09571932]])
    assert binomial.jeffreys_p(defaults, rows, pd) == pytest.approx([0.019959, 0.849552, 0.598649], abs=1e-6)
    assert binomial.binomial_p(defaults, rows, pd) == pytest.approx([0.023892, 0.867441, 0.660553], abs=1e-6)
    assert binomial.hosmer_lemeshow(defaults, rows, pd)[1] == pytest.approx(0.13025, abs=1e-5)


@pytest.mark.parametrize(
    ("pd", "rows", "fewest"), [(0.01, 100, 5), (0.01, 1000, 19), (0.05, 1000, 68), (0.01, 10_000, 125)]
)
def test_critical_values_of_basel_working_paper_14(pd, rows, fewest):
    assert (binomial.binomial_p(np.arange(rows), rows, pd) < 0.01).argmax() == fewest


@pytest.mark.parametrize(("defaults", "percent"), [([0, 0, 0], [0.29, 0.33, 0.76]), ([0, 2, 1], [0.83, 0.95, 1.29])])
def test_values_of_pluto_and_tasche(defaults, percent):
    assert 100 * binomial.most_prudent_pd(np.array(defaults), np.array([100, 400, 300]), 0.9) == pytest.approx(
        percent, abs=0.005
    )


def test_psi_and_concentration():
    assert psi(np.array([37, 33, 35]), np.array([13, 17, 15])) == pytest.approx(0.0243, abs=5e-5)
    assert 1 < psi(np.array([0, 50, 50]), np.array([50, 50, 0])) < np.inf
    assert concentration(np.array([5, 5, 5, 5])) == pytest.approx((0.25, 0, 0))
    assert concentration(np.array([9, 0, 0, 0])) == pytest.approx((1, 3**0.5, 1))


def test_holm_and_homogeneity():
    assert binomial.holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
    counts = np.array([[30, 12, 9], [50, 40, 3]])
    assert binomial.homogeneity_p(*counts) == pytest.approx(
        stats.chi2_contingency(counts, lambda_="log-likelihood").pvalue
    )


def test_auc_and_ks_with_ties_and_weights():
    scores, outcomes, _ = book(500)
    scores, weights = scores.round(1), np.random.default_rng(1).integers(1, 4, 500)
    ranking, (many, labels) = Ranking.of(scores, outcomes, weights), np.repeat([scores, outcomes], weights, axis=1)
    assert ranking.auc == pytest.approx(roc_auc_score(labels, many))
    assert ranking.ks == pytest.approx(stats.ks_2samp(many[labels == 1], many[labels == 0]).statistic)
    assert ranking.auc_error == pytest.approx(Ranking.of(many, labels, np.ones(len(many))).auc_error)


def test_delong_against_a_bootstrap():
    scores, outcomes, _ = book(800)
    random, ones = np.random.default_rng(1), np.ones(800)
    rival = scores + random.standard_normal(800)
    draws = np.array(
        [
            [roc_auc_score(outcomes[rows], ranking[rows]) for ranking in (scores, rival)]
            for rows in random.integers(800, size=(600, 800))
        ]
    )
    assert auc_interval(seen := Observed(scores, outcomes, ones), Ranking.of(scores, outcomes, ones)) == pytest.approx(
        np.quantile(draws[:, 0], [0.025, 0.975]), abs=0.007
    )
    assert auc_difference_error(seen, rival) == pytest.approx(np.diff(draws).std(), rel=0.1)


def test_a_score_on_a_cut_is_in_the_riskier_group():
    cuts = sigma_cuts(-1, 0.5)
    assert assign(np.array([-1e300, *cuts, 1e300]), cuts).tolist() == [0, 1, 2, 3, 4, 5, 6, 6]
    assert sigma_cuts(-0.5, 2) == [-2.5, -1.5, -0.5, 0, 0.5, 1.5]


@pytest.mark.parametrize("seed", range(6))
def test_monotone_cuts_against_brute_force(seed):
    scores, outcomes, _ = book(300, seed)
    scores = (scores * 3).round().clip(-5, 5)

    def merit(cuts):
        groups = assign(scores, cuts)
        rows = np.bincount(groups, minlength=4)
        allowed = rows.min() >= 30 and (np.diff(np.bincount(groups, outcomes) / rows) > 0).all()
        return roc_auc_score(outcomes, groups) if allowed else 0

    best = max(map(merit, combinations(np.arange(-4.5, 5), 3)))
    assert best > 0.5 and merit(monotone_cuts(scores, outcomes, np.ones(300), 4, 0.1)) == pytest.approx(best)


def test_the_pd_curve_finds_the_truth_and_never_falls():
    scores, outcomes, pd = book(50_000)
    pair = scores, assign(scores, [-1, 0, 1])
    calibration = calibrate(Observed(scores, outcomes, np.ones(len(pd))), pair[1], None, [-1, 0, 1], Probability())
    assert np.abs(calibration.pd(scores) - pd).mean() < 0.006
    curve = calibration.pd(np.linspace(-50, 50, 100_001))
    assert (np.diff(curve) >= 0).all() and np.diff(curve).max() < 0.002 and curve[0] >= 0.0005
    shifted = calibrate(
        Observed(scores, outcomes, np.ones(len(pd))), pair[1], None, [-1, 0, 1], Probability(long_run_rate=0.03)
    )
    assert (shifted.pd(scores).mean(), np.array(shifted.group_pd)[pair[1]].mean()) == pytest.approx((0.03, 0.03))


def test_group_pds_are_pooled_prudent_and_borrowed():
    groups = np.repeat([0, 2, 3, 4], 100)
    outcomes = np.concatenate([np.arange(100) < defaults for defaults in (0, 12, 8, 30)]).astype(float)
    calibration = calibrate(
        Observed(groups * 1.0, outcomes, np.ones(400)), groups, None, [1, 2, 3, 4, 5], Probability()
    )
    assert calibration.group_pd == pytest.approx([stats.beta.mean(0.5, 100.5), 0.1, 0.1, 0.1, 0.3, 0.3])
    assert calibration.group_pd_high[2] == pytest.approx(stats.beta.ppf(0.975, 20.5, 180.5))


def test_points():
    assert PointScale(**Points().model_dump()).of(np.array([1 / 51, 1 / 101, 1 / 26])) == pytest.approx([600, 620, 580])


def test_a_colour_must_survive_holms_correction():
    suspect, sound = Check("psi", "a", 0.3, 0.004, worst="red"), Check("psi", "b", 0.0, 0.9)
    colours = [judged([suspect, *[sound] * others], Thresholds())[0].status for others in (1, 4, 19)]
    assert colours == ["red", "amber", "green"]


def test_two_samples_against_scipys_likelihood_ratio_test():
    from scipy.stats import chi2_contingency

    def g_test(defaults, rows, pd, behind):
        table = [[defaults, rows - defaults], [pd * behind, (1 - pd) * behind]]
        return chi2_contingency(table, correction=False, lambda_="log-likelihood")

    assert binomial.two_sample_p(30, 200, 0.1, 500) == pytest.approx(g_test(30, 200, 0.1, 500).pvalue / 2)
    assert binomial.two_sample_p(12, 200, 0.1, 500) == pytest.approx(1 - g_test(12, 200, 0.1, 500).pvalue / 2)


@pytest.mark.parametrize(
    ("check", "status", "why"),
    [
        (Check("jeffreys", "g", 0.1, 0.0012, worst="green"), "green", "immaterial"),
        (Check("jeffreys", "g", 0.1, 0.02, worst="amber"), "green", "many tests"),
        (Check("jeffreys", "g", 0.1, 0.0012, worst="amber", two_sample_p=0.2), "green", "sampling"),
        (Check("jeffreys", "g", 0.1, 0.0012, worst="amber", two_sample_p=0.002), "amber", None),
        (Check("jeffreys", "g", 0.1, 1e-6, worst="red", two_sample_p=0.2), "red", None),
        (Check("jeffreys", "g", 0.1, 0.4, worst="green"), "green", None),
    ],
)
def test_a_small_p_value_that_is_green_says_why(check, status, why):
    others = [Check("psi", "x", 0.0, 0.9)] * 9
    first = judged([check, *others], Thresholds())[0]
    assert (first.status, first.green_because) == (status, why)
