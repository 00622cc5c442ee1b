"""Reading rows from JSON and JSON Lines: how keys match columns, and what is refused."""

import json
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def scores(cli, model):
    def of(text, code=0):
        Path("rows.json").write_text(text)
        result = cli("bucket", "rows.json", "--model", model, "--output", "o.csv", code=code)
        return result.err if code else pd.read_csv("o.csv").score.tolist()

    return of


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_keys_match_as_names_do(frame, scores):
    rows = frame[:3].to_dict("records")
    assert scores(lines([{key.upper(): value for key, value in rows[0].items()}, *rows[1:]])) == scores(lines(rows))
    assert scores(lines([rows[0] | {"INCOME": 1}, *rows[1:]])) == scores(lines(rows))


def test_text_above_the_json_is_named_as_the_cause(frame, scores):
    rows = frame[:3].to_dict("records")
    for text in (json.dumps(rows), lines(rows)):
        assert "not valid JSON" in scores(f"// exported\n{text}", code=2)


def test_one_indented_object(frame, scores):
    row = frame.iloc[0].to_dict()
    assert scores(json.dumps(row, indent=2)) == scores(lines([row]))


def test_what_is_no_row(frame, scores):
    row = frame.iloc[0].to_dict()
    assert "no rows" in scores("[]", code=2)
    assert "line 1" in scores('{"income": 1,\n', code=2)
    assert "line 2" in scores(lines([row, row | {"housing": "\ud83d"}]), code=2)
