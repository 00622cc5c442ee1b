"""The shaped method through `train`, `tune`, `explain` and `screen`: directions, column choice and refusals."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.model.file import read_model
from svmscore.reports import output
from svmscore.training.fitting import limits
from tests.support import sets

SHAPED = "method=shaped"


def test_directions_are_printed_and_a_contradiction_is_noted(frame, train, cli):
    result = train(frame, "features.directions={Utilisation: down, debt ratio: free}", flags=["--method", "shaped"])
    found = {
        direction["column"]: (direction["direction"], direction["source"]) for direction in result.json["directions"]
    }
    assert [found[name] for name in ("utilisation", "debt_ratio", "late_payments")] == [
        ("down", "given"),
        ("free", "given"),
        ("up", "data"),
    ]
    assert [note["column"] for note in result.json["notes"] if note["code"] == "direction-contradicted"] == [
        "utilisation"
    ]
    assert (result.json["model"]["method"], result.json["model"]["C"]) == ("shaped", None)
    assert re.search(r"Risk down with .*utilisation \(given\)", cli("bucket").out)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ([SHAPED, "model.C=1"], "model.C does not apply to method: shaped"),
        ([SHAPED, "model.loss=hinge"], "model.loss does not apply"),
        ([SHAPED, "features.ramps=4"], "features.ramps does not apply"),
        ([SHAPED, "task=regression"], "task: regression"),
        (["features.numeric=rank", "features.directions={income: down}"], "features.directions does not apply"),
        ([SHAPED, "features.directions={incme: down}"], 'Did you mean "income"'),
        ([SHAPED, "features.directions={income: sideways}"], "'up', 'down', 'free'"),
        ([SHAPED, "features.directions={housing: up}"], "features.order"),
        ([SHAPED, "features.order={housing: [own, rent]}"], '"mortgage", "other", which features.order does not place'),
    ],
)
def test_refusals(settings, words, frame, train):
    assert words in train(frame, *settings, code=2).err


def test_a_direction_that_leaves_nothing_is_exit_3(frame, train):
    assert (
        "flat"
        in train(frame, SHAPED, "data.columns=[late_payments]", "features.directions={late_payments: down}", code=3).err
    )


def test_weight_2_is_the_row_written_twice(frame, train):
    weights, frame = np.random.default_rng(0).integers(0, 3, len(frame)), frame.drop(columns="id")
    settings = SHAPED, "split.test_size=0", "probability.folds=0", "model.tol=1e-11"
    weighted = train(frame.assign(w=weights), "data.weight=w", *settings).json
    repeated = train(frame.loc[frame.index.repeat(weights)], *settings).json
    assert weighted["directions"] == repeated["directions"]
    assert weighted["cuts"] == pytest.approx(repeated["cuts"], abs=1e-4)


def test_the_walk_down_delta_keeps_the_shapes(frame, train):
    even = pd.concat([frame[frame.default == "1"], frame[frame.default == "0"].head(90)])
    found = train(even, SHAPED, "split.test_size=0", flags=["--bad", "1"]).json
    first, second = (stage["delta"] for stage in found["solver"]["stages"])
    assert first == pytest.approx(np.sqrt(90 / (len(even) - 90))) and second < first and found["ordered"]


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_max_columns_passes_over_copies_and_noise(method, frame, train, score):
    random = np.random.default_rng(0)
    more = {"copy": frame.utilisation.astype(float) * 3, **{f"noise{i}": random.random(2000) for i in range(5)}}
    found = train(frame.assign(**more), f"method={method}", "features.max_columns=4", "split.test_size=0").json
    assert len(found["columns"]) == 4 and "late_payments" in found["columns"]
    assert len({"utilisation", "copy"} & set(found["columns"])) == 1 and not any(
        "noise" in column for column in found["columns"]
    )
    assert found["left_out"]["columns"]["noise0"] == "beyond features.max_columns"
    assert len(score(frame.assign(**more)[found["columns"]], using="model.json")) == 2000


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_folds_choose_their_columns_again(method, train):
    """Columns chosen once, on all the rows, would make noise look predictive out of fold."""
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.integers(0, 2, (300, 600))).add_prefix("x").assign(default=np.arange(300) % 3 // 2)
    found = train(noise, f"method={method}", "features.max_columns=10", "split.test_size=0", "probability.folds=5").json
    assert found["train"]["auc"] > 0.72 and read_model("model.json").history.baseline.auc < 0.6


def test_tuning(frame, cli):
    frame.to_csv("a.csv", index=False)
    command = "tune", "a.csv", "--target", "default", "--jobs", "1", "--format", "json"
    found = cli(
        *command, "--method", "shaped", "--model", "m.json", "--save-config", "c.yaml", "--report", "r.html"
    ).json
    assert len({candidate["cv_auc"] for candidate in found["candidates"]}) == 6
    assert cli("train", "--config", "c.yaml", "--format", "json").json["model_id"] == read_model("m.json").id
    both = cli(*command, "--grid", *sets("tune.grid={method: [classic, shaped], C: [0.003]}")).json["candidates"]
    assert [candidate["status"] for candidate in both] == ["ok", "invalid"]
    both = cli(*command, "--grid", *sets("tune.grid={method: [classic, shaped]}")).json["candidates"]
    assert [candidate["C"] is None for candidate in both] == [False, True]


def test_explain_gives_the_shapes_in_the_columns_own_units(frame, train, cli, score):
    train(frame, SHAPED, "model.interaction=0", "split.test_size=0", flags=["--report", "r.html"])
    found = cli("explain", "--format", "json").json
    (shape,) = (column_shape for column_shape in found["shapes"] if column_shape["column"] == "late_payments")
    scores = score(
        frame.iloc[[0] * len(shape["values"])].assign(late_payments=shape["values"]), using="model.json"
    ).score
    assert np.diff(scores) == pytest.approx(np.diff(shape["heights"])) and found["interaction_share"] == 0
    assert shape["bins"][0]["rate"] == pytest.approx((frame.default[frame.late_payments == "0"] == "1").mean())
    assert (
        "late_payments: risk rises with it" in cli("explain").out
        and "Interactions carry 0.0%" in Path("r.html").read_text()
    )


def test_screen(frame, cli):
    from sklearn.metrics import roc_auc_score

    bad, late = frame.default == "1", frame.opened >= "2024-07-01"
    table = frame.assign(
        twin=frame.utilisation.astype(float) * -2,
        clawed=bad * (frame.index % 2) * frame.index,
        drifted=late * 1 + frame.index % 2,
    )
    table.to_csv("a.csv", index=False)
    flags = sets("split.date=opened", "split.test_from=2024-07-01")
    found = cli("screen", "a.csv", "--target", "default", "--format", "json", "--report", "s.html", *flags).json[
        "columns"
    ]
    lines = {line["column"]: line for line in found}
    assert list(lines) == [name for name in table if name != "default"]
    assert {name: line["suspect"].split(":")[0] for name, line in lines.items() if line["suspect"]} == {
        "id": "id",
        "clawed": "leak",
    }
    counts = pd.crosstab(frame.purpose[~late], bad[~late], normalize="columns")
    assert lines["purpose"]["iv"] == pytest.approx(
        ((counts[True] - counts[False]) * np.log(counts[True] / counts[False])).sum()
    )
    assert lines["twin"]["auc"] == pytest.approx(roc_auc_score(bad[~late], -table.twin[~late]), abs=0.01)
    assert (lines["twin"]["trend"], lines["twin"]["closest"]) == ("down", "utilisation") and lines["twin"][
        "correlation"
    ] > 0.95
    assert (
        lines["income"]["missing"] == (frame.income[~late] == "").mean()
        and lines["income"]["psi"] < 0.1 < 1 < lines["drifted"]["psi"]
    )
    assert "clawed" in Path("s.html").read_text()


def test_a_slow_classic_fit_says_so_first(frame, train, monkeypatch):
    assert "slow-fit" not in train(frame).err
    monkeypatch.setattr(limits, "SLOW_UNKNOWNS", 10)
    monkeypatch.setattr(limits, "SLOW_CELLS", 10)
    said = train(frame, "features.numeric=rank", "model.margin=hard", code=3).err
    assert (
        said.startswith("note [slow-fit]")
        and "features.numeric: shape" in said
        and "slow-fit" not in train(frame, SHAPED).err
    )


def test_long_work_is_logged(frame, train, monkeypatch):
    monkeypatch.setattr(output, "LOG_SECONDS", 0.005)
    assert re.search(r"after \d+ s: (fitting|folds)", train(frame).err) and not train(
        frame, flags=["--quiet"]
    ).err.count("after")


def test_a_grid_of_methods_with_directions_set(frame, cli):
    frame.to_csv("a.csv", index=False)
    given = sets("features.directions={income: down}", "tune={grid: {method: [classic, shaped]}, folds: 2}")
    found = cli("tune", "a.csv", "--target", "default", "--grid", "--jobs", 1, "--format", "json", *given).json
    assert [candidate["status"] for candidate in found["candidates"]] == ["ok", "ok"]


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="names a pipe by its descriptor")
def test_a_piped_grid_of_methods_with_directions_set(frame, cli):
    frame.to_csv("a.csv", index=False)
    reading, writing = os.pipe()
    os.write(writing, b"method: [classic, shaped]\n")
    os.close(writing)
    given = [f"--grid=/dev/fd/{reading}", *sets("features.directions={income: down}", "tune.folds=2")]
    found = cli("tune", "a.csv", "--target", "default", "--jobs", 1, "--format", "json", *given).json
    os.close(reading)
    assert [candidate["status"] for candidate in found["candidates"]] == ["ok", "ok"]


def test_max_columns_prefers_a_weak_new_column_to_a_near_copy(train):
    random = np.random.default_rng(0)
    strong, weak, noise = random.standard_normal((3, 4000))
    book = pd.DataFrame({"strong": strong, "alike": strong + 0.3 * noise, "weak": weak})
    book["default"] = (1.5 * strong + 0.7 * weak + random.logistic(size=4000) > 2).astype(int)
    assert train(book, "features.max_columns=2").json["columns"] == ["strong", "weak"]
