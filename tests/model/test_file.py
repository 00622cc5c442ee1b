"""The model file: those of earlier releases still give the same scores, and a damaged one is refused."""

import json
from pathlib import Path

import pandas as pd
import pytest

from svmscore.model.file import model_text, read_model
from tests.support import ROOT

SAVED = sorted((ROOT / "tests" / "saved_models").glob("format_*/*.json"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_models_give_the_same_scores(path, cli):
    """These files are never regenerated: a new format gets a new folder."""
    expected = pd.read_csv(path.with_suffix(".csv"), dtype={"model_id": str})
    rows = path.parent / ("recoveries.tsv" if path.stem.startswith("regression") else "borrowers.tsv")
    reasons = ["--reasons", "2"] if "reason_1" in expected else []
    cli("bucket", rows, "--model", path, "--output", "o.csv", *reasons)
    found = pd.read_csv("o.csv", dtype={"model_id": str})[list(expected)]
    # An applicant with a value that training never met may now be referred, and told so.
    revised = [name for name in expected if name.startswith(("decision", "reason"))]
    is_plain = expected["flags"].isna() & pd.read_csv(rows, sep="\t").notna().all(axis=1)
    if "rule" in expected:  # and only what refused an applicant is now a reason
        is_plain &= expected.rule.isna()
    pd.testing.assert_frame_equal(found.drop(columns=revised), expected.drop(columns=revised), rtol=1e-10)
    pd.testing.assert_frame_equal(found[is_plain], expected[is_plain], rtol=1e-10, check_dtype=False)
    if "decision" in expected:
        assert set(zip(expected.decision, found.decision, strict=True)) <= {
            *((decision, decision) for decision in ("approve", "refer", "decline")),
            ("approve", "refer"),
        }
    assert "Train:" in cli("bucket", "--model", path).out


def test_there_are_released_models():
    assert len(SAVED) >= 10


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:-200], "not complete JSON"),
        (lambda text: "[]", "no format_version"),
        (lambda text: text.replace('"format_version": ', '"format_version": 9'), "Upgrade"),
        (lambda text: text.replace('"intercept": -', '"intercept": '), "checksum"),
    ],
)
def test_a_damaged_model_file(damage, words, model, cli):
    Path("model.json").write_text(damage(model.read_text()))
    assert words in cli("bucket", code=2).err


def test_reformatting_is_no_damage(model, cli):
    Path("model.json").write_text(
        json.dumps(json.loads(model.read_text()), indent=4, sort_keys=True).replace(".0,", ","), newline="\r\n"
    )
    assert cli("bucket").out == cli("bucket", "--model", model).out


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_models_keep_their_id_and_save_whole(path, tmp_path):
    opened = read_model(path)
    (tmp_path / "again.json").write_text(model_text(opened))
    assert read_model(tmp_path / "again.json").model_dump() == opened.model_dump()
    assert opened.model_dump(exclude_unset=True) == opened.model_dump(), "a default of today's has filled a field"
    assert opened.id == json.loads(path.read_text())["model_id"]


def test_the_settings_are_only_provenance(frame, model, cli, score):
    """As if a later release had added a key, and changed a default."""
    opened = read_model(model)
    settings = opened.history.settings | {"future": {"key": 1}, "data": {"missing": ["rent"], "new": True}, "model": {}}
    Path("later.json").write_text(model_text(opened.replaced(history=opened.history.replaced(settings=settings))))
    assert score(frame, using="later.json").equals(score(frame))
    cli("validate", "new.csv", "--model", "later.json")
    cli("bucket", "--model", "later.json")


def test_the_first_release_would_ask_for_an_upgrade(model):
    assert json.loads(model.read_text())["format_version"] > 1
