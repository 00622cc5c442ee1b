"""Policy, grades, points and reason codes in the scored rows."""

import json

import numpy as np
import pandas as pd
import pytest

from svmscore import SVMScorer, load
from svmscore.model.file import read_model
from svmscore.reading.columns.values import column_of
from tests.support import sets

SCALE = "groups.scale={AA: 0.01, B: 0.03, C: 0.10, D: 1}"


@pytest.fixture
def with_settings(cli, model, frame, score):
    def scored(*settings, flags=()):
        cli("recalibrate", "--model", model, "--output", "model.json", *sets(*settings))
        return score(frame, *flags, using="model.json")

    return scored


def test_a_pd_limit_is_inclusive(with_settings, frame, score):
    limits = np.sort(score(frame).pd)[[900, 1500]].tolist()
    rows = with_settings(f"policy.max_pd={limits[0]!r}", f"policy.refer_pd={limits[1]!r}")
    expected = np.select([rows.pd <= limits[0], rows.pd <= limits[1]], ["approve", "refer"], "decline")
    assert rows.decision.tolist() == expected.tolist()


def test_a_required_column(with_settings, frame):
    frame.loc[:29, "income"], frame.loc[30:59, "income"], frame.loc[60:89, "housing"] = "", "1e12", "tent"
    rows = with_settings("policy={max_score: -0.5, required: [income, Housing]}")
    unsure = rows["flags"].str.contains("income|housing") | (frame.income == "") | (frame.housing == "")
    expected = np.select([rows.score > -0.5, unsure], ["decline", "refer"], "approve")
    assert rows.decision.tolist() == expected.tolist() and set(rows.decision[:90]) == {"refer", "decline"}


def test_points(with_settings):
    rows = with_settings("points={base: 500, odds: 20, pdo: 35}")
    assert rows.points.tolist() == pytest.approx(500 + 35 * np.log2((1 - rows.pd) / rows.pd / 20))


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_grades(method, frame, train, score, cli):
    found = train(frame, f"method={method}", "groups.rule=pd", SCALE).json
    rows = score(frame, using="model.json")
    assert rows.grade.tolist() == pd.cut(rows.pd, [0, 0.01, 0.03, 0.1, 1], labels=["AA", "B", "C", "D"]).tolist()
    assert [group["grade"] for group in found["test"]["groups"]] == ["AA", "B", "C", "D"]
    by_grade = rows.groupby("grade")
    assert by_grade.group_pd.first().tolist() == pytest.approx(by_grade.pd.mean().tolist(), rel=0.15)
    assert "AA" in cli("bucket").out and "AA" in cli("validate", "new.csv").out


def test_reason_codes_are_summed_then_ranked(with_settings, frame, cli):
    names = list(frame)[2:-1]
    codes = {name: {"code": f"R{place % 3}", "text": f"Text {place % 3}"} for place, name in enumerate(names)}
    codes["years_employed"]["blank"] = {"code": "B", "text": "Not stated"}
    rows = with_settings(f"reasons={json.dumps(codes)}", flags=["--reasons", 2])
    shapes = {shape.column: shape for shape in read_model("model.json").score.encoder.shapes}
    for row in [*range(8), *np.flatnonzero(frame.years_employed == "")[:8]]:
        sums = pd.Series(0.0, ["R0", "R1", "R2", "B"])
        for part in cli("explain", "new.csv", "--row", row + 1, "--format", "json").json["contributions"]:
            wording = codes[part["column"]]
            shape = shapes[part["column"]]
            value = part["value"] if hasattr(shape, "levels") else float(part["value"] or "nan")
            if shape.at(column_of([value]))[0] <= min(shape.ordinary_heights):  # a best value is passed over
                continue
            sums[(wording if part["value"] else wording.get("blank", wording))["code"]] += part["contribution"]
        if (sums > 0).any():
            expected = [*sums[sums > 0].nlargest(2).index, ""][:2]
            assert [rows.reason_code_1[row], rows.reason_code_2[row]] == expected
    assert set(rows.reason_text_2[rows.reason_code_2 == "B"]) == {"Not stated"}


def test_a_column_without_a_code(frame, train):
    assert "income" in train(frame, "reasons={utilisation: {code: R1}}", code=2).err


def test_even_the_best_applicants_get_a_reason_when_declined(with_settings):
    rows = with_settings("policy.max_score=-9", flags=["--reasons", 1])
    assert (rows.decision == "decline").mean() > 0.9 and (rows.reason_1 != "").all()


@pytest.mark.parametrize(
    "setting",
    [
        "policy={max_pd: 0.1, max_score: 0}",
        "policy={max_pd: 0.2, refer_pd: 0.1}",
        "policy={required: [income]}",
        "policy={max_pd: 0.1, required: [salary]}",
        "groups={rule: pd, scale: {A: 0.1, B: 0.05, C: 1}}",
        "groups={rule: pd, scale: {A: 0.1, B: 0.5}}",
        "points.pdo=0",
    ],
)
def test_a_setting_that_makes_no_sense(setting, frame, train):
    assert setting[:6] in train(frame, setting, code=2).err


def test_score_frame_is_the_scored_rows(frame, score):
    book = frame.set_axis(frame.id).drop(columns=["id", "opened"])
    scorer = SVMScorer(rule="pd", scale={1: 0.03, "B": 1}, max_pd=0.1, pdo=40, folds=2)
    scorer.fit(book.drop(columns="default"), book.default).save("model.json")
    expected = score(book, "--reasons", 2, using="model.json").drop(columns="row").set_axis(book.index)
    for estimator in (scorer, load("model.json")):
        pd.testing.assert_frame_equal(estimator.score_frame(book, reasons=2), expected, check_dtype=False)


def test_json_in_and_out(frame, score, cli, model):
    expected, typed = score(frame), pd.read_csv("new.csv")
    for name, lines in (("lines.jsonl", True), ("array.json", False)):
        typed.to_json(name, orient="records", lines=lines)
        cli("bucket", name, "--model", model, "--output", "scored.jsonl")
        found = pd.read_json("scored.jsonl", lines=True, dtype=False, precise_float=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_score_on_the_limit_is_approved(frame, model, cli, score):
    limit = float(np.sort(score(frame).score)[1000])
    cli("recalibrate", "--model", model, *sets(f"policy.max_score={limit!r}"), "-o", "limited.json")
    scored = score(frame, using="limited.json")
    assert list(scored.decision == "approve") == list(scored.score <= limit)
