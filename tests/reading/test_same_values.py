"""A value means the same however a file stores it."""

import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from svmscore import load
from tests.support import loan_book, saved, sets

NUMBERS = ["age", "usage", "arrears", "income"]


def as_singles(table):
    return table.astype(dict.fromkeys(NUMBERS, "float32"))


WRITERS = {
    "rows.xlsx": lambda table, path: table.to_excel(path, index=False),
    "double.parquet": lambda table, path: table.to_parquet(path),
    "single.parquet": lambda table, path: as_singles(table).to_parquet(path),
    "double.dta": lambda table, path: table.to_stata(path, write_index=False),
    "single.dta": lambda table, path: as_singles(table).to_stata(path, write_index=False),
    "rows.sav": pyreadstat.write_sav,
    "rows.xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("seed", range(2))
def test_borrowers_on_the_edges_get_the_same_points_and_decisions_from_every_format(seed, train, cli):
    random = np.random.default_rng(seed)
    book = loan_book(2500, seed).round({"usage": 2})
    limit = random.choice([0.7, 0.35, 0.45])
    policy = f"policy={{max_pd: 0.15, rules: [{{when: usage >= {limit}, then: refer, code: K}}]}}"
    card = train(book, "method=scorecard", policy).json["scorecard"]
    rows = book[:400].drop(columns="default").astype(dict.fromkeys(NUMBERS, float))
    for name in NUMBERS:
        edges = [line["low"] for line in card if line["column"] == name and line["low"] is not None]
        on_edge = random.random(len(rows)) < 0.5
        rows.loc[on_edge, name] = random.choice([*edges, limit] if name == "usage" else edges, on_edge.sum())

    def scored(path):
        cli("bucket", path, "--output", "scored.csv", "--reasons", 2)
        return Path("scored.csv").read_text()

    expected = scored(saved(rows, "rows.csv"))
    assert (as_singles(rows).usage.astype(float) < rows.usage).any()
    for path, write in WRITERS.items():
        write(rows, path)
        assert scored(path) == expected, path
    scorer = load("model.json")
    assert scorer.score_frame(as_singles(rows)).equals(scorer.score_frame(rows))


def test_sparks_last_timestamp_does_not_overflow(cli, train):
    book = loan_book(600)
    train(book)
    closed = np.where(book.index % 2, np.datetime64("2400-12-31", "us"), np.datetime64("2019-06-01", "us"))
    table = pa.Table.from_pandas(book).append_column("closed", pa.array(closed))
    pq.write_table(table, "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    found = cli("bucket", "spark.parquet", "--where", "closed < DATE '2020-01-01'", "--format", "json")
    assert found.json["scored"] == 300


@pytest.mark.parametrize("display", ["DTIBAND.", "JULY.", "WEEKLY.", "NLDATEBAND."])
def test_a_lenders_own_sas_format_is_no_date(display, cli):
    pyreadstat.write_xport(loan_book(600), "loans.xpt", variable_format={"usage": display})
    found = cli("train", "loans.xpt", "--target", "default", "--format", "json", *sets("probability.folds=0"))
    assert "usage" in found.json["columns"]


@pytest.mark.parametrize("display", ["DATE11", "MOYR8", "QYR8", "WKYR10"])
def test_each_spss_date_format_is_a_date(display, cli):
    book = loan_book(600)
    days = (np.datetime64("2020-01-01") - np.datetime64("1582-10-14")).astype(int) + book.index
    pyreadstat.write_sav(book.assign(issued=days * 86_400.0), "loans.sav", variable_format={"issued": display})
    given = sets("probability.folds=0", "data.where=issued < DATE '2021-01-01'")
    found = cli("train", "loans.sav", "--target", "default", "--format", "json", *given).json
    assert "issued" not in found["columns"]
    assert found["target"]["rows"] == 366


@pytest.mark.parametrize("past_a_line", [0, 37])
def test_a_transport_file_that_is_cut_off_is_refused(past_a_line, cli):
    pyreadstat.write_xport(loan_book(600), "loans.xpt", file_format_version=5)
    Path("cut.xpt").write_bytes(Path("loans.xpt").read_bytes()[: 200 * 80 + past_a_line])
    assert "cut off" in cli("screen", "cut.xpt", "--target", "default", code=2).err


def test_a_database_is_refused_by_name(cli):
    with sqlite3.connect("loans.db") as database:
        pd.DataFrame({"default": [0, 1]}).to_sql("loans", database)
    assert "a SQLite database" in cli("train", "loans.db", "--target", "default", code=2).err
