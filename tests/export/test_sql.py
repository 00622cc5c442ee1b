"""What is particular to SQL. The other files here run the query on real engines."""

import shutil
import sqlite3
from functools import partial

import psycopg
import pytest
import sqlglot
from sqlglot import exp

from tests.export import targets
from tests.support import SAMPLE


def query(cli, model, dialect, *flags, **options):
    return cli("export", "--to", "sql", "--model", model, "--dialect", dialect, *flags, **options)


@pytest.mark.parametrize("dialect", ["tsql", "snowflake", "bigquery", "oracle", "hive", "trino"])
def test_a_dialect_that_is_not_run_says_so(dialect, model, once, cli):
    if dialect == "tsql":  # which has room only for a card
        once("card", SAMPLE, "--target", "default", "--method", "scorecard")
        model = "model.json"
    result = query(cli, model, dialect, "--format", "json")
    (statement,) = sqlglot.parse(result.json["sql"], dialect)
    assert statement.named_selects == ["id", "score", "group", "pd", "points", "model_id"]
    assert "untested" in result.json["sql"].splitlines()[0] and "untested-dialect" in result.notes


def test_a_dialect_that_is_run_does_not(model, cli):
    result = query(cli, model, "mariadb")
    assert "untested" not in result.out + result.err


@pytest.mark.parametrize("dialect", ["prql", "dax", "tableau", "solr", "foo"])
def test_what_is_no_engine_is_refused(dialect, model, cli):
    offered = query(cli, model, dialect, code=2).err.split("\n", 1)[1]
    assert "prql" not in offered and "dax" not in offered


def test_oracle_has_no_clob_no_long_trim_and_no_empty_string(model, cli):
    text = query(cli, model, "oracle", "--flags", "--reasons", 2).out
    assert "CLOB" not in text and " TRIM(" not in text.replace("(TRIM(", " TRIM(").replace("TRIM(TRAILING", "")
    assert not [literal for literal in sqlglot.parse_one(text, "oracle").find_all(exp.Literal) if literal.this == ""]


def test_tsql_keeps_letters_outside_the_code_page(frame, train, cli):
    train(frame.assign(housing=frame.housing.replace("rent", "łódź")), "method=scorecard", "features.keep=[housing]")
    text = query(cli, "model.json", "tsql").out
    assert "N'łódź'" in text and "(VARCHAR" not in text.replace(" VARCHAR", "(VARCHAR")


def test_mysql_fences_each_stage(model, cli):
    assert all(cte.this.args["limit"] for cte in sqlglot.parse_one(query(cli, model, "mysql").out, "mysql").ctes)


@pytest.mark.parametrize("absent", ["utilisation", "housing", "id"])
def test_sqlite_does_not_take_an_absent_column_for_a_string(absent, frame, model, cli):
    connection = sqlite3.connect(":memory:")
    frame.drop(columns=absent).to_sql("borrowers", connection)
    with pytest.raises(sqlite3.OperationalError, match=f"no such column.*{absent}"):
        connection.execute(query(cli, model, "sqlite").out)
    connection.close()


@pytest.mark.parametrize("word", ["twelve", "12k", "1,5"])
def test_a_word_among_numbers_gets_no_score(word, engine, frame, model, run_in):
    shutil.copy(model, "model.json")
    frame.loc[0, "income"] = word
    try:
        found = run_in(engine, frame[:3])
    except Exception as error:  # each engine has its own
        assert engine in ("postgres", "duckdb", "spark") and word in str(error)
    else:
        assert found.score.isna().tolist() == [True, False, False]


def test_an_infinite_number_gets_no_score(target, frame, model, run_in):
    shutil.copy(model, "model.json")
    if target in ("python", "estimator"):
        with pytest.raises(ValueError, match="income"):
            run_in(target, frame[:2].assign(income=[float("inf"), 1.0]))
    else:
        found = run_in(target, frame[:3].assign(income=["Infinity", "-Infinity", "30000\r"]))
        assert found.score.isna().tolist() == [True, True, False]


def test_a_row_that_is_all_blank_gets_no_score(engine, frame, model, run_in):
    shutil.copy(model, "model.json")
    frame.iloc[0, 2:] = ""
    found = run_in(engine, frame[:2], "--flags", "--reasons", 1).drop(columns="id")
    assert found.iloc[0].isna().all() and found.iloc[1].notna().all()


@pytest.mark.parametrize("target", ["sql", "python", "pmml"])
def test_a_kernel_model_is_refused(target, frame, train, cli):
    train(frame[:400], "model.kernel=rbf", "probability.folds=0")
    assert "rbf" in cli("export", "--to", target, code=2).err


@pytest.mark.parametrize("dialect", ["postgres", "duckdb", "mysql", "sqlite", "oracle"])
def test_an_ascii_model_gives_an_ascii_query(dialect, model, cli):
    assert query(cli, model, dialect, "--reasons", 2).out.isascii()


def test_a_database_that_is_not_utf8(postgres, frame, model, cli):
    shutil.copy(model, "model.json")
    with postgres() as connection:
        connection.autocommit = True
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
        connect = partial(psycopg.connect, host=connection.info.host, user="tester", dbname="latin")
    found = targets.in_sql(cli, "postgres", connect, frame[:50], [], {})
    targets.assert_agrees(found, targets.bucketed(cli, frame[:50], 0))


def test_a_query_past_its_dialects_limit_is_refused(model, cli):
    refusal = query(cli, model, "tsql", "--reasons", 4, code=2).err
    assert "65,535" in refusal and "Leave out --reasons" in refusal


def test_the_reference_engine_reads_blanks_as_bucket_does(frame, model, run_in, cli):
    shutil.copy(model, "model.json")
    frame.loc[0, "income"] = ""
    targets.assert_agrees(run_in("jpmml", frame[:3]), targets.bucketed(cli, frame[:3], 0))
    evaluator = targets.jpmml_evaluator(cli("export", "--to", "pmml").out)
    assert set(evaluator.evaluate({field.getName(): None for field in evaluator.getInputFields()}).values()) == {None}


def test_a_table_named_like_a_keyword_is_quoted(model, cli):
    assert '"risk"."order"' in query(cli, model, "postgres", "--table", "risk.order").out
