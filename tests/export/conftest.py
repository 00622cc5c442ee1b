"""Fixtures that run an exported model in each target (SQL engines, Python, PMML) and compare it with `bucket`."""

import os
import shutil
import sqlite3
from functools import partial
from pathlib import Path

import duckdb
import pytest

from tests.export import servers, targets
from tests.support import sets

ENGINES = ["sqlite", "duckdb", "postgres", "mysql", *["spark"] * ("SVMSCORE_SPARK" in os.environ)]


@pytest.fixture(scope="session")
def postgres():
    """A function that connects to a temporary PostgreSQL server."""
    with servers.postgres() as connect:
        yield connect


@pytest.fixture(scope="session")
def mysql():
    """A function that connects to a temporary MariaDB server, which stands in for MySQL."""
    with servers.mariadb() as connect:
        yield connect


@pytest.fixture(scope="session")
def spark():
    """A function that returns a local Spark session."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False)
    builder = builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
    with builder.config("spark.driver.memory", "2g").getOrCreate() as session:
        yield lambda: session


@pytest.fixture(params=ENGINES)
def engine(request):
    """The name of each SQL engine in turn."""
    return request.param


@pytest.fixture(params=[*ENGINES, "python", "pmml", "jpmml", "estimator"])
def target(request):
    """The name of each way to run a model in turn: the SQL engines, the Python file, PMML and the estimator."""
    return request.param


@pytest.fixture
def run_in(request, cli):
    """Scores a frame with model.json in a target. `types` gives SQL types other than the frame's own."""

    def run(target, table, *flags, types=None):
        if target.endswith("pmml") and not shutil.which("java"):
            pytest.skip("Java is not installed (on Debian: apt-get install default-jre-headless)")
        if target not in ENGINES:
            return getattr(targets, f"in_{target}")(cli, table, flags, {})
        embedded = {"sqlite": partial(sqlite3.connect, ":memory:"), "duckdb": duckdb.connect}
        return targets.in_sql(
            cli, target, embedded.get(target) or request.getfixturevalue(target), table, flags, types or {}
        )

    return run


@pytest.fixture
def agrees(cli, run_in):
    """Checks a target against `bucket`. `stored` is the table as the target holds it, if that differs."""

    def check(target, table, reasons=0, stored=None, types=None):
        flags = ["--flags", "--reasons", reasons] if reasons else []
        expected = targets.bucketed(cli, table, reasons)
        targets.assert_agrees(run_in(target, table if stored is None else stored, *flags, types=types), expected)
        return expected

    return check


@pytest.fixture(scope="session")
def trained():
    """The text of each model file that `once` has trained, by its key."""
    return {}


@pytest.fixture
def once(trained, cli):
    """Trains to model.json, and only once for all the targets."""

    def train(key, *arguments):
        if key not in trained:
            folds = sets("probability.folds=0") * (key != "regression")
            cli("train", *arguments, *folds, "--allow", "reason-wording", "--allow", "blank-helps")
            trained[key] = Path("model.json").read_text()
        Path("model.json").write_text(trained[key])

    return train
