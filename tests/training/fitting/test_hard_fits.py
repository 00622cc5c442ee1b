"""Books that are hard to fit end in a certified model, or in a refusal that names the cause."""

from pathlib import Path

import numpy as np
import pytest

from svmscore.model.file import read_model
from tests.support import loan_book, process, sets

SHAPED = "method=shaped"


def with_noise(book, count):
    random = np.random.default_rng(5)
    return book.assign(**{f"v{place}": random.lognormal(size=len(book)).round(2) for place in range(count)})


def test_leaks_are_named(train):
    book = with_noise(loan_book(1500), 25)
    result = train(
        book.assign(repaid=1 - book.default, stage=book.default * 2 + (book.index % 20 == 0)), SHAPED, code=4
    )
    assert {"repaid", "stage"} <= {
        warning["column"] for warning in result.json["warnings"] if warning["code"] == "leak"
    }


@pytest.mark.parametrize("seed", range(3))
def test_skewed_weights_are_certified(seed, train):
    book = loan_book(1200, seed).assign(w=np.random.default_rng(seed).lognormal(0, 3, 1200))
    result = train(
        book, SHAPED, "data.weight=w", "data.bad=1", "probability.folds=5", "allow=[leak, possible-leak, weight-scale]"
    )
    assert result.json["solver"]["certified"] and "folds-failed" not in result.codes


def test_numbers_too_small_to_compute_with(train):
    book = loan_book(600)
    assert '"usage"' in train(book.assign(usage=book.usage * 1e-320), SHAPED, code=2).err


def test_a_wrong_direction_is_named(train):
    refusal = train(loan_book()[["usage", "default"]], SHAPED, "features.directions={usage: down}", code=3).err
    assert '"usage" is set to down' in refusal and not Path("model.json").exists()


def test_the_strongest_shapes_are_paired(train):
    book = with_noise(loan_book(), 24)
    train(book[book.columns[::-1]], SHAPED)
    model = read_model("model.json")
    paired = {model.score.encoder.names[feature] for factor in model.score.decision.factors for feature in factor}
    assert {"usage", "arrears", "income", "age"} <= paired and len(paired) <= 20


@pytest.mark.parametrize(("rows", "own_value"), [(1, False), (9, False), (10, True)])
def test_a_level_needs_ten_rows_for_a_value_of_its_own(rows, own_value, train):
    book = loan_book(800)
    train(book.assign(home=book.home.mask(book.index < rows, "boat")), SHAPED, "split.test_size=0")
    assert ("boat" in read_model("model.json").score.encoder.columns[-1].levels) == own_value


def test_race_indicators_are_left_out_and_lookalikes_are_not(train):
    book, names = loan_book(600), ["black", "hispanic", "is_white", "asian", "black_list", "white_goods"]
    book = book.assign(**{name: (book.index % (2 + place) == 0) * 1 for place, name in enumerate(names)})
    assert [column for column in train(book).json["columns"] if column in names] == names[4:]


def test_a_kept_column_that_adds_nothing_is_named(train):
    notes = train(with_noise(loan_book(6000), 3), "features.max_columns=6").json["notes"]
    assert [note["column"][0] for note in notes if note["code"] == "weak-column"] == ["v"]


def test_one_leak_does_not_hide_another(cli):
    book = loan_book()
    book["chased"] = np.where(book.default & (book.index % 4 > 0), book.age, np.nan)

    book.assign(closed=book.default).to_csv("loans.csv", index=False)
    columns = cli("screen", "loans.csv", "--target", "default", "--format", "json").json["columns"]
    assert [column["column"] for column in columns if column["suspect"]] == ["chased", "closed"]


def test_a_header_in_mid_file_is_skipped_and_counted(cli):
    Path("loans.csv").write_text(loan_book(400).to_csv(index=False) + loan_book(400, 1).to_csv(index=False))
    result = cli("train", "loans.csv", "--target", "default", "--format", "json")
    assert result.json["target"]["rows"] == 800 and "skipped 1 " in result.notes["skipped-lines"]["message"]


def test_a_json_layout_is_named(cli):
    book = loan_book(400)
    book.to_json("columns.json")
    assert 'orient="records"' in cli("train", "columns.json", "--target", "default", code=2).err
    book.assign(bureau=[{"late": row} for row in range(400)]).to_json("rows.jsonl", orient="records", lines=True)
    assert "nested-column" in cli("train", "rows.jsonl", "--target", "default", "--format", "json").codes


def test_a_panel_is_told_in_rows_and_loans(cli):
    book = loan_book(400).assign(loan_id=range(400))
    book.loc[book.index.repeat(3)].to_csv("loans.csv", index=False)
    assert "1,200 rows of 400 loans" in cli("train", "loans.csv", "--target", "default", *sets("split.test_size=0")).out


def test_csv_output_is_utf8_whatever_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    loan_book(400).rename(columns={"age": "łódź"}).to_csv(tmp_path / "loans.csv", index=False)
    assert (
        "łódź".encode()
        in process("screen", tmp_path / "loans.csv", "--target", "default", "--format", "csv", text=False).stdout
    )
