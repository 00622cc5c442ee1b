"""`explain --target-pd`, against a search of every training value."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

from svmscore import load
from tests.support import SAMPLE

COLUMNS = ["utilisation", "late_payments", "credit_lines"]


def advice(cli, row, target, *columns):
    changes = [word for column in columns for word in ("--change", column)]
    return cli("explain", "train.csv", "--row", row + 1, "--target-pd", target, *changes, "--format", "json")


def smallest(scorer, book, row, target):
    """How many columns must change, and the least total move in rank."""
    scorer.set_params(allow=["feed-constant", "out-of-range"])
    for count in (1, 2):
        costs = []
        for names in combinations(COLUMNS, count):
            values = [np.unique(book[name].quantile(np.linspace(0, 1, 201), "nearest")) for name in names]
            moves = pd.DataFrame(product(*values), columns=names)
            reached = scorer.predict_pd(book.iloc[[row] * len(moves)].reset_index().assign(**moves)) <= target
            costs += sum(move(book[name], book[name][row], moves[name]) for name in names)[reached].tolist()
        if costs:
            return count, min(costs)
    return 3, np.inf


def move(column, start, end):
    def rank(values):
        return sum(np.searchsorted(np.sort(column), values, side) for side in ("left", "right")) / 2 / len(column)

    return np.abs(rank(end) - rank(start))


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_the_fewest_changes_and_then_the_smallest(method, train, cli):
    book, counts = pd.read_csv(SAMPLE, nrows=4000), set()
    train(book, f"method={method}", "split.test_size=0")
    scorer = load("model.json")
    for row in np.flatnonzero(scorer.predict_pd(book) > 0.2)[:10]:
        found = advice(cli, row, 0.04, *COLUMNS).json["counterfactual"]
        changed = {change["column"]: change["to"] for change in found["changes"]}
        assert found["pd"] == pytest.approx(scorer.predict_pd(book.iloc[[row]].assign(**changed))[0])
        assert found["reached"] == (found["pd"] <= 0.04) and set(changed) <= set(COLUMNS)
        for name, value in changed.items():
            assert book[name].min() <= value <= book[name].max() and (name == "utilisation" or value == int(value))
        count, cost = smallest(scorer, book, row, 0.04)
        if count < 3:
            assert found["reached"] and len(changed) == count
            assert sum(move(book[name], book[name][row], value) for name, value in changed.items()) < cost + 0.01
            counts.add(count)
    assert counts == {1, 2}


def test_a_blank_is_left_alone_and_a_miss_is_said(frame, train, cli):
    train(frame, "method=shaped")
    row = np.flatnonzero(frame.years_employed == "")[0]
    result = advice(cli, row, 0.0001, "years_employed", "utilisation").json
    found = result["counterfactual"]
    assert not found["reached"] and found["pd"] < result["pd"]
    assert [change["column"] for change in found["changes"]] == ["utilisation"]


def test_any_number_and_no_need(frame, train, cli):
    train(frame)
    result = advice(cli, 0, 0.99)
    assert result.json["counterfactual"]["reached"] and not result.json["counterfactual"]["changes"]
    assert "any-column" in advice(cli, 0, 0.01).notes
