"""Each way to score a frame with ./model.json, and the check that one agrees with `bucket`."""

import atexit
import json
import runpy
from contextlib import closing
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

import svmscore
from svmscore.model.file import read_model

TABLE, KEY = "my loans", "position"
_TYPES = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN"}


def input_names():
    """The columns that an export of the model needs."""
    return read_model("model.json").with_segment_columns().inputs.columns.input_names


def records(table):
    return table.astype(object).where(table.notna(), None).to_dict("records")


def in_sql(cli, dialect, connect, table, flags, types):
    table, quote = table.assign(**{KEY: range(len(table))}), "`" if dialect in ("mysql", "spark") else '"'
    query = cli("export", "--to", "sql", "--dialect", dialect, "--table", TABLE, "--keep", KEY, *flags).out
    kinds = {name: types.get(name) or _TYPES.get(dtype.kind, "TEXT") for name, dtype in table.dtypes.items()}
    if dialect == "spark":
        return _in_spark(connect(), table, kinds, query).sort_values(KEY).drop(columns=KEY)
    columns = ", ".join(f"{quote}{name.replace(quote, quote * 2)}{quote} {kind}" for name, kind in kinds.items())
    with closing(connect()) as connection:
        cursor = connection if dialect == "duckdb" else connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE {quote}{TABLE}{quote} ({columns})")
        if dialect == "duckdb":
            cursor.from_arrow(_as_arrow(table)).insert_into(f'"{TABLE}"')
        else:
            marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * table.shape[1])
            rows = [list(record.values()) for record in records(table)]
            cursor.executemany(f"INSERT INTO {quote}{TABLE}{quote} VALUES ({marks})", rows)
        cursor.execute(query)
        found = pd.DataFrame(list(cursor.fetchall()), columns=[column[0] for column in cursor.description])
    return found.sort_values(KEY).drop(columns=KEY)


def _as_arrow(table):
    return pa.Table.from_pandas(table.set_axis([f"c{place}" for place in range(table.shape[1])], axis=1), None, False)


def _in_spark(session, table, kinds, query):
    raw, kinds = (
        session.createDataFrame(_as_arrow(table)),
        {name: {"TEXT": "STRING", "DOUBLE PRECISION": "DOUBLE"}.get(kind, kind) for name, kind in kinds.items()},
    )
    typed = (raw[place].cast(kind).alias(name) for place, (name, kind) in enumerate(kinds.items()))
    raw.select(*typed).createOrReplaceTempView(f"`{TABLE}`")
    found = session.sql(query)
    return pd.DataFrame(found.collect(), columns=found.columns)


def in_python(cli, table, flags, types):
    cli("export", "--to", "python", "--output", "scorer.py", *flags)
    return pd.DataFrame(map(runpy.run_path("scorer.py")["score"], records(table)))


def in_pmml(cli, table, flags, types):

    from pypmml import Model

    model, names = (
        Model.fromString(cli("export", "--to", "pmml", *flags).out),
        input_names(),
    )
    found = json.loads(model.predict(json.dumps(records(table[names]))))
    return pd.DataFrame(found).rename(columns=lambda name: name.removeprefix("svmscore_"))


def jpmml_evaluator(text):
    """The reference engine, in a Java process of its own."""
    from jpmml_evaluator import make_evaluator

    return make_evaluator(text.encode(), backend=_java(), lax=False).verify()


@cache
def _java():
    from jpmml_evaluator import make_backend

    backend = make_backend("py4j")
    atexit.register(backend.gateway.shutdown)
    return backend


def in_jpmml(cli, table, flags, types):
    evaluator = jpmml_evaluator(cli("export", "--to", "pmml", *flags).out)
    inputs, outputs = (
        [field.getName() for field in fields] for fields in (evaluator.getInputFields(), evaluator.getOutputFields())
    )
    found = evaluator.evaluateAll(table[inputs].astype(object).where(table[inputs].notna(), None))
    assert "errors" not in found, found.errors.dropna().iloc[0]
    return found[outputs].rename(columns=lambda name: name.removeprefix("svmscore_"))


def in_estimator(cli, table, flags, types):
    reasons = int(flags[flags.index("--reasons") + 1]) if "--reasons" in flags else 0
    return svmscore.load("model.json").set_params(allow=FEED_CHECKS).score_frame(table, reasons=reasons)


FEED_CHECKS = ["feed-unseen", "feed-blank", "feed-constant", "special-codes", "out-of-range"]


def bucketed(cli, table, reasons):
    table.to_csv("rows.csv", index=False)
    lenient = [*(f"--allow={check}" for check in FEED_CHECKS), *["--reasons", reasons] * bool(reasons)]
    cli("bucket", "rows.csv", "--output", "expected.parquet", *lenient)
    return pd.read_parquet("expected.parquet")


def assert_agrees(found, expected):
    """Within 1e-9 of a cut, a row may fall either way."""
    model = read_model("model.json")
    clear = (np.abs(expected.score.to_numpy()[:, None] - model.thresholds_in_score) > 1e-9).all(axis=1)
    assert len(found) == len(expected) and clear.any()
    assert {name for name in expected if name.startswith(("reason", "grade", "decision", "score"))} <= set(found)
    for name in found:
        ours, theirs = found[name].to_numpy(), expected[name].to_numpy()
        if theirs.dtype.kind == "f":
            rows = clear | (name in ("score", "pd", "points"))
            np.testing.assert_allclose(ours.astype(float)[rows], theirs[rows], 1e-12, 1e-9, err_msg=name)
        elif name == "points":  # pypmml gives a card's as 606.0
            assert list(ours) == list(theirs)
        else:
            assert list(map(str, ours[clear])) == list(map(str, theirs[clear])), name
