"""Each target reads a stored value as training did, or refuses it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmscore.model.file import read_model
from tests.export import targets
from tests.support import loan_book, saved, sets

AGE = "data.derive={gap: 'days_between(applied, last_late)'}", "method=scorecard"


@pytest.fixture
def dated(cli):
    book = loan_book(1200)
    applied = pd.Timestamp("2023-01-01") + pd.to_timedelta(book.index % 365, "D")
    gap = np.random.default_rng(0).integers(10, np.where(book.default, 2000, 3000))
    return book.assign(applied=applied, last_late=applied - pd.to_timedelta(gap, "D"))


def written(book, spelling):
    return book.assign(**{name: book[name].dt.strftime(spelling) for name in ("applied", "last_late")})


def test_placeholders_are_blanks(target, dated, once, agrees):
    book = written(dated, "%Y-%m-%d")
    book.loc[:299, "last_late"] = ["9999-12-31", "1900-01-01", "0000-00-00"] * 100
    once("placeholders", saved(book, "book.csv"), "--target", "default", *sets(*AGE))
    expected = agrees(target, book[250:400].drop(columns="default").reset_index(drop=True), reasons=1)
    assert "gap" in read_model("model.json").score.encoder.names
    assert len(expected) == 150


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%b-%y", "%Y%m%d"])
def test_the_python_file_reads_trainings_own_dates(spelling, dated, train, agrees):
    book = written(dated, spelling)
    assert "gap" in train(book, *AGE).json["columns"]
    agrees("python", book[:100])


def test_postgres_needs_no_date_style(dated, once, postgres, cli):
    book = written(dated, "%Y-%m-%d")
    once("dates", saved(book, "book.csv"), "--target", "default", *sets(*AGE))

    def connect():
        connection = postgres()
        connection.cursor().execute("SET datestyle = 'SQL, DMY'")
        return connection

    found = targets.in_sql(cli, "postgres", connect, book[:100], [], {"applied": "DATE", "last_late": "TIMESTAMP"})
    targets.assert_agrees(found, targets.bucketed(cli, book[:100], 0))


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_a_single_precision_value_on_an_edge(engine, once, agrees):
    book = loan_book(2000).round({"usage": 1})
    settings = sets("method=scorecard", "features.cuts={usage: [0.3, 0.7]}")
    once("edges", saved(book, "book.csv"), "--target", "default", *settings)
    assert (book.usage[:200] == 0.7).any()
    agrees(engine, book[:200], types={"usage": "REAL"})


def test_a_long_coalesce(target, once, agrees):
    book = loan_book(600)
    book.loc[::3, "usage"] = np.nan
    formula = f"data.derive={{x: 'COALESCE({'usage, ' * 199}arrears)'}}"
    once("coalesce", saved(book, "book.csv"), "--target", "default", *sets(formula))
    agrees(target, book[:50])


def test_every_output_counts_towards_an_engines_limit(shaped_model, cli):
    refused = cli("export", "--to", "sql", "--dialect", "tsql", "--model", shaped_model, code=2).err
    assert '"points" would have' in refused


def test_a_kept_column_cannot_take_an_outputs_name_in_another_case(model, cli):
    assert "its own score" in cli("export", "--to", "sql", "--model", model, "--keep", "Score", code=2).err


def test_a_cards_pmml_has_one_set_of_reasons(train, cli):
    train(loan_book(800), "method=scorecard")
    cli("export", "--to", "pmml", "--reasons", 2, "--output", "card.pmml")
    document = Path("card.pmml").read_text()
    assert 'useReasonCodes="false"' in document and "reasonCode=" not in document
    assert 'name="reason_2"' in document
