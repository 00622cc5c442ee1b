"""The search that `tune` makes with no grid, on made-up results whose best settings are known."""

import numpy as np

from svmscore.config.loading import build_settings
from svmscore.training.dataset.sample import Sample
from svmscore.training.tuning.candidates import Candidate
from svmscore.training.tuning.search import search


def searched(merit):
    sample = Sample({}, np.arange(1000) % 10 // 9 * 1.0, np.ones(1000), np.arange(1000))

    def run(candidates, stage):
        folds = [[merit(params) + 1e-5 * fold for fold in range(5)] for params in candidates]
        return [
            Candidate(params, by_fold={"auc": aucs, "group_auc": aucs}, delta=9.0, ordered=True)
            for params, aucs in zip(candidates, folds, strict=True)
        ]

    return search(sample, build_settings({"features.numeric": "rank"}), run)[1].params


def test_the_search_climbs_to_the_peak():
    def merit(params):
        C = 5 / 900 if params["C"] == "auto" else params["C"]
        hills = abs(np.log10(C / 0.0556)) + abs(params["features.ramps"] - 16) / 8 + abs(params["interaction"] - 0.2)
        return 0.8 - 0.02 * hills + 0.01 * (params["delta"] == 6.3) + 0.01 * (params["loss"] == "squared_hinge")

    assert searched(merit) == {
        "C": 0.0556,
        "features.ramps": 16,
        "interaction": 0.2,
        "loss": "squared_hinge",
        "delta": 6.3,
    }


def test_with_nothing_to_gain_it_keeps_the_plain_model():
    assert searched(lambda params: 0.8) == {
        "C": "auto",
        "features.ramps": 0,
        "interaction": 1,
        "loss": "hinge",
        "delta": "auto",
    }
