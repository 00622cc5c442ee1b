"""A shaped fit is optimal: both of its stages, written out from docs/method.md and solved by Clarabel."""

from itertools import combinations, product

import clarabel
import numpy as np
import pytest
from scipy import sparse, stats

from svmscore.config.loading import build_settings
from svmscore.reading.columns.values import Levels
from svmscore.svm import constrained, constraints
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.fit import fit, prepare


def constrained_optimum(terms, sign, cost, penalties, normals):
    """The objective and the scores. The last term is the intercept."""
    rows, size = terms.shape
    limits = sparse.bmat([[-sign[:, None] * terms, -sparse.identity(rows)], [sparse.csr_matrix(-normals), None]], "csc")
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-11
    solution = clarabel.DefaultSolver(
        sparse.diags(np.append(penalties, 2 * cost), format="csc"),
        np.zeros(size + rows),
        limits,
        np.append(-np.ones(rows), np.zeros(len(normals))),
        [clarabel.NonnegativeConeT(limits.shape[0])],
        options,
    ).solve()
    return solution.obj_val, terms @ solution.x[:size]


def book(seed, rows=900):
    """Few distinct values, so that the rank table is exact. The risk bends, and interacts against the directions."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 30, (4, rows)) / 10 - 1.5
    level = random.integers(0, 3, rows)
    risk = x[0] + np.sin(3 * x[0]) - 0.5 * x[1] + 2 * x[0] * x[1] + x[2] ** 2 + 0.5 * level - 2.5
    x[1, random.random(rows) < 0.1] = np.nan
    columns = dict(zip("abcd", x, strict=True)) | {"e": Levels(level, ["p", "q", "r"])}
    outcomes = (random.random(rows) < 1 / (1 + np.exp(-risk))) * 1.0
    return Sample(columns, outcomes, random.integers(1, 3, rows) * 1.0, np.arange(rows))


SIGNS = {"a": 1, "b": -1, "c": 0, "d": 1}


def fitted(sample, **values):
    directions = {name: ("free", "up", "down")[sign] for name, sign in SIGNS.items()}
    given = {"method": "shaped", "features.directions": directions, "model.delta": 2, "model.tol": 1e-10}
    settings = build_settings(given | values)
    return fit(prepare(sample, settings), settings)


def stage_1_terms(sample):
    """The terms, whether each is a ramp, and the normals of the directions."""
    terms, is_ramp, slopes = [], [], []
    for name, sign in SIGNS.items():
        values = sample.columns[name]
        blank = np.isnan(values)
        many = np.repeat(values[~blank], sample.weights[~blank].astype(int))
        distinct, first = np.unique(many, return_index=True)
        normals = stats.norm.ppf(((stats.rankdata(many) - 0.5) / len(many)).clip(0.001, 0.999))[first]
        z = np.interp(np.where(blank, np.median(many), values), distinct, normals)
        levels = [*np.linspace(0, 1, 13), 0.005, 0.02, 0.95, 0.98, 0.995]
        knots, linear = (
            np.unique(np.interp(np.quantile(many, levels, method="inverted_cdf"), distinct, normals)),
            len(terms),
        )
        terms.append(z), is_ramp.append(False)
        for start, width in zip(knots, np.diff(knots), strict=False):
            slopes.append({linear: sign, len(terms): sign / np.sqrt(width)})
            terms.append(np.sqrt(width) * ((z - start) / width).clip(0, 1)), is_ramp.append(True)
        if blank.any():
            terms.append(blank), is_ramp.append(False)
    terms += [*(sample.columns["e"].codes == level for level in range(3)), np.ones(len(sample))]
    normals = np.array([[slope.get(term, 0) for term in range(len(terms))] for slope in slopes])
    return np.array(terms).T, np.array(is_ramp + [False] * 3), normals


def costs(sample):
    return 2 * sample.outcomes - 1, sample.weights * (1 + sample.outcomes)


@pytest.fixture(params=["pivoting", "interior point", "sampled, two-level Hessian"])
def path(request, monkeypatch):
    if request.param == "interior point":
        monkeypatch.setattr(constraints, "MAX_PIVOTS", 0)
    elif request.param != "pivoting":
        monkeypatch.setattr(constrained, "SAMPLED_ROWS", 300)
        monkeypatch.setattr(constrained, "COUPLED_DIRECTIONS", 6)


@pytest.mark.parametrize("seed", range(4))
def test_stage_1(seed, path):
    sample = book(seed)
    ours, (terms, is_ramp, normals) = fitted(sample, **{"model.interaction": 0}), stage_1_terms(sample)
    (stage,) = ours.solved.stages
    penalties = np.append(np.where(is_ramp, stage.penalties["ramps"], stage.penalties["linear"]), 0)
    objective, scores = constrained_optimum(terms, *costs(sample), penalties, normals)
    assert stage.objective == pytest.approx(objective, rel=1e-8) and stage.dual_objective <= objective * (1 + 1e-9)
    assert ours.solved.decision.scores(ours.x) == pytest.approx(scores, abs=1e-3)
    assert constrained_optimum(terms, *costs(sample), penalties, 0 * normals)[0] < objective * (1 - 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_stage_2(seed, path):
    sample = book(seed)
    ours = fitted(sample)
    stage, spreads = ours.solved.stages[1], np.sqrt(ours.x**2 @ sample.weights / sample.weights.sum())
    pairs = list(combinations(np.flatnonzero(spreads > 1e-9), 2))
    divisors = [np.sqrt(spreads[j] * spreads[k]) * spreads.max() for j, k in pairs]
    products = [ours.x[j] * ours.x[k] / divisor for (j, k), divisor in zip(pairs, divisors, strict=True)]
    terms = np.array([*products, ours.x.sum(axis=0), np.ones(len(sample))]).T
    normals = np.array(
        [  # the slope along each shape, at every corner of the box
            [
                *(
                    (corner[k] * (j == along) + corner[j] * (k == along)) / divisor
                    for (j, k), divisor in zip(pairs, divisors, strict=True)
                ),
                1,
                0,
            ]
            for along in range(5)
            for corner in product(*zip(*ours.encoder.spans, strict=True))
        ]
    )
    penalties = np.append(np.full(len(pairs), stage.penalties["products"]), [0, 0])
    objective, scores = constrained_optimum(terms, *costs(sample), penalties, normals)
    assert stage.objective == pytest.approx(objective, rel=1e-8) and stage.dual_objective <= objective * (1 + 1e-9)
    assert ours.solved.decision.scores(ours.x) == pytest.approx(scores, abs=1e-3)
    assert constrained_optimum(terms, *costs(sample), penalties, 0 * normals)[0] < objective * (1 - 1e-6)


def test_a_loose_gap_is_still_a_bound(path):
    sample = book(0)
    terms, is_ramp, normals = stage_1_terms(sample)
    (stage,) = fitted(sample, **{"model.interaction": 0, "model.tol": 0.1}).solved.stages
    penalties = np.append(np.where(is_ramp, stage.penalties["ramps"], stage.penalties["linear"]), 0)
    objective = constrained_optimum(terms, *costs(sample), penalties, normals)[0]
    assert stage.dual_objective * (1 - 1e-9) <= objective <= stage.objective * (1 + 1e-9)


def test_one_penalty_update_is_fellner_and_schalls(monkeypatch):
    monkeypatch.setattr(constrained, "PENALTY_UPDATES", 1)
    sample = book(1)
    ours = fitted(sample, **{"model.interaction": 0, "features.directions": {}, "features.other_directions": "free"})
    (terms, is_ramp, _), (sign, cost) = stage_1_terms(sample), costs(sample)
    inverse = np.linalg.inv(2 * terms.T * cost @ terms + np.diag([100.0] * len(is_ramp) + [0]))
    theta = inverse @ terms.T @ (2 * cost * sign)
    short = np.maximum(1 - sign * (terms @ theta), 0)
    dispersion = ((2 * cost * short) ** 2 / sample.weights).sum() / (2 * cost * (short > 0)).sum()
    freedom = 1 - 100 * inverse.diagonal()[:-1]
    expected = [
        dispersion * freedom[in_block].sum() / (theta[:-1][in_block] ** 2).sum() for in_block in (~is_ramp, is_ramp)
    ]
    assert list(ours.solved.stages[0].penalties.values()) == pytest.approx(expected, rel=1e-3)
