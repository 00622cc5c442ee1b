"""The exported SELECT, run on real engines against `bucket`'s scores."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pytest
import sqlglot

from tests.support import RECOVERIES, SAMPLE, TARGETS, real, sets


@pytest.fixture(scope="module")
def postgres():
    """A server of our own, on a socket in a temporary folder."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed (on Debian: apt-get install postgresql)")
    programs, user = Path(found[0]).parent, "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(program, *arguments):
            subprocess.run(
                [programs / program, "-D", f"{folder}/data", *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        control("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        control("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        yield lambda: psycopg.connect(host=folder, user="tester", dbname="postgres")
        control("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def agrees(request, cli):
    """Loads a table, typed as given, and checks the query of model.json on it."""
    dialect = request.param
    connect = {"sqlite": lambda: sqlite3.connect(":memory:"), "duckdb": duckdb.connect}.get(
        dialect
    ) or request.getfixturevalue("postgres")

    def check(table):
        table = table.assign(position=range(len(table)))
        table.to_csv("rows.csv", index=False)
        cli("bucket", "rows.csv", "--output", "o.parquet", "--allow", "feed-unseen")
        expected, connection = pd.read_parquet("o.parquet"), connect()
        types = {"i": "BIGINT", "f": "DOUBLE PRECISION"}
        columns = ", ".join(
            '"{}" {}'.format(name.replace('"', '""'), types.get(each.kind, "TEXT"))
            for name, each in table.dtypes.items()
        )
        connection.execute(f'CREATE TEMP TABLE "my loans" ({columns})')
        rows = table.astype(object).where(table.notna(), None).values.tolist()
        if dialect == "duckdb":
            connection.from_df(table).insert_into('"my loans"')
        else:
            marks = ", ".join(["%s" if dialect == "postgres" else "?"] * table.shape[1])
            connection.cursor().executemany(f'INSERT INTO "my loans" VALUES ({marks})', rows)
        cursor = connection.execute(
            cli("export", "--to", "sql", "--dialect", dialect, "--table", "my loans", "--keep", "position").out
        )
        found = pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])
        found = found.sort_values("position").drop(columns="position")
        connection.close()
        assert found.group.tolist() == expected.group.tolist() and {"score", "group"} < set(found)
        for name in found:
            assert found[name].tolist() == (
                expected[name].tolist() if name == "id" else pytest.approx(expected[name].tolist(), abs=1e-9)
            )

    return check


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["features.ramps=8", "features.categories=onehot", "groups.rule=monotone", "probability.long_run_rate=0.04"],
        ["model.kernel=poly", "features.numeric=standard"],
        ["model.kernel=linear", "features.numeric=none", "data.drop=[income, loan_amount]"],
    ],
)
def test_the_sample(settings, agrees, cli):
    cli("train", SAMPLE, "--target", "default", *sets("probability.folds=0", *settings))
    agrees(pd.read_csv(SAMPLE))


def test_awkward_names_levels_and_text_columns(agrees, frame, train):
    names = {"rent": "o'neil; --", "own": "Égalité Ж", "mortgage": "back\\slash", "other": "NA"}
    frame = frame.assign(housing=frame.housing.map(names), utilisation=frame.utilisation + "%")
    frame.loc[:99, "credit_lines"], frame.loc[100:199, "credit_lines"] = "-9", "-99.0"
    frame = frame.rename(columns={"housing": 'a"; DROP TABLE x; --', "income": "score", "purpose": "c1"})
    train(frame, "data.special=[-9]", "data.missing=[-99]", "data.categorical=[late_payments]")
    frame.iloc[::2, 9] = " " + frame.iloc[::2, 9].str.upper() + "\t"
    frame.loc[:4, "c1"], frame.loc[5:9, "debt_ratio"] = "boat", ["NA", "", "1e9", "-3", " 0.5 "]
    agrees(frame)


def test_regression(agrees, cli):
    cli("train", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    agrees(pd.read_csv(RECOVERIES))


@pytest.mark.parametrize(
    ("name", "settings"), [("hmeq", []), ("heloc", ["data.special=[-7,-8,-9]"]), ("polish_5year", [])]
)
def test_real_data(name, settings, agrees, cli):
    cli(
        "train",
        real(f"{name}.csv"),
        "--target",
        TARGETS[name],
        *sets("probability.folds=0", "model.delta=balanced", *settings),
    )
    agrees(pd.read_csv(real(f"{name}.csv"), na_values="?"))


@pytest.mark.parametrize("dialect", ["mysql", "tsql", "snowflake", "bigquery", "oracle", "spark"])
def test_other_dialects_are_one_statement(dialect, model, cli):
    (query,) = sqlglot.parse(cli("export", "--to", "sql", "--model", model, "--dialect", dialect).out, dialect)
    assert query.named_selects == ["id", "score", "group", "pd", "points"]


@pytest.mark.parametrize("absent", ["utilisation", "housing", "id"])
def test_sqlite_does_not_take_an_absent_column_for_a_string(absent, frame, model, cli):
    connection = sqlite3.connect(":memory:")
    frame.drop(columns=absent).to_sql("borrowers", connection)
    with pytest.raises(sqlite3.OperationalError, match=f"no such column.*{absent}"):
        connection.execute(cli("export", "--model", model, "--to", "sql", "--dialect", "sqlite").out)
    connection.close()
