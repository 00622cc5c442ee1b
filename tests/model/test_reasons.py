"""Each column's contribution to a score is its Shapley value, and `explain` gives the reasons that `bucket` does."""

from itertools import permutations

import numpy as np
import pytest

from svmscore.model.file import read_model
from svmscore.reading.columns.values import Levels


def test_contributions_are_shapley_values(frame, train):
    train(
        frame,
        "data.columns=[income, utilisation, debt_ratio, housing]",
        "features.ramps=4",
        "features.categories=onehot",
    )
    model = read_model("model.json")
    columns = {"income": np.array([np.nan]), "utilisation": np.array([0.9]), "debt_ratio": np.array([0.6])}
    columns["housing"] = Levels(np.array([0]), ["rent"])
    x, reference = model.score.encoder.transform(columns), np.array(model.score.explanation.reference)[:, None]

    def worth(present):
        return model.score.decision.scores(
            np.where(np.isin(model.score.encoder.owners, present)[:, None], x, reference)
        )[0]

    gains = np.zeros(4)
    for order in permutations(range(4)):
        for place, column in enumerate(order):
            gains[column] += (worth(order[: place + 1]) - worth(order[:place])) / 24
    assert model.score.contributions(columns)[:, 0] == pytest.approx(gains)


def test_explain_adds_up_and_matches_bucket(frame, model, cli, score):
    row = score(frame, "--reasons", "4").iloc[41]
    found = cli("explain", "new.csv", "--model", model, "--id", row.id, "--format", "json").json
    assert found["reference_score"] + sum(part["contribution"] for part in found["contributions"]) == pytest.approx(
        row.score
    )
    assert found["reasons"] == [part["column"] for part in found["contributions"] if part["contribution"] > 0][:4]
    assert found["reasons"] == [reason for reason in row.iloc[-4:] if reason]
    assert cli("explain", "new.csv", "--model", model, "--row", "42", "--format", "json").json == found
    assert "no id" in cli("explain", "new.csv", "--model", model, "--id", "X", code=2).err


def test_the_model_shows_the_interaction_that_the_generator_has(model, cli):
    found = cli("explain", "--model", model, "--format", "json").json
    assert found["importance"][0]["column"] in ("utilisation", "late_payments")
    assert ["utilisation", "debt_ratio"] in [interaction["columns"] for interaction in found["interactions"][:3]]
