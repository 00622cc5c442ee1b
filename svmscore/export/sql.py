"""A model as one SELECT over a table of raw columns, in stages that mirror the scoring code."""

import logging
import math
from collections.abc import Sequence

from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.errors import ErrorLevel, SqlglotError

from svmscore.errors import InputError, quoted, suggestion
from svmscore.export.expressions import Sql, case, clamp, column, interpolated, number, plus, times, total
from svmscore.export.features import cleaned, features, folding_stages
from svmscore.model.decision import Polynomial
from svmscore.model.fitted import Model, RiskModel
from svmscore.risk.calibration import BASE_ODDS, BASE_POINTS, POINTS_TO_DOUBLE

MAX_COLUMNS = 1600  # PostgreSQL's limit, the lowest of the engines that are tested
_RAW = "raw_row"
_MATERIALISING = ("postgres", "sqlite")
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}

Stage = tuple[str, dict[str, Sql]]  # its name, and its columns


def to_sql(model: Model, dialect: str, table: str, keep: Sequence[str] = ()) -> str:
    polynomial = model.polynomial("export to SQL")
    dialect = _ALIASES.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECT_MODULE_NAMES:
        raise InputError(
            f"--dialect: {quoted(dialect)} is not known.\n{suggestion(dialect, sorted(DIALECT_MODULE_NAMES))}"
        )
    if polynomial.features + len(keep) + 2 > MAX_COLUMNS:
        raise InputError(
            f"the model has {polynomial.features:,} features, over the limit of {MAX_COLUMNS:,} columns in SQL."
        )
    stages = [
        ("cleaned", cleaned(model)),
        *folding_stages(model),
        *features(model),
        ("scored", {"score": _score(polynomial)}),
    ]
    stages += _probability_stages(model) if isinstance(model, RiskModel) else []
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    try:
        query = _query(model, stages, keep, _table(table), dialect in _MATERIALISING)
        text = query.sql(dialect, pretty=True, max_text_width=100, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise InputError(f"the query can't be written in the {dialect} dialect: {error}") from None
    return f"-- svmscore model {model.id}\n{text};\n"


def _table(name: str) -> exp.Table:
    parts = name.split(".")
    if len(parts) > 3 or not all(parts):
        raise InputError(f"--table {quoted(name)} is not a table's name.\nWrite it as table, or schema.table.")
    *_, catalog, schema, table = None, None, *parts
    return exp.table_(str(table), schema, catalog, quoted=True)


def _query(model: Model, stages: Sequence[Stage], keep: Sequence[str], source: exp.Table, materialised: bool) -> Sql:
    """Unless stages are materialised, some engines paste each feature's formula into every term that uses it."""
    outputs = _outputs(model)
    steps: list[tuple[Sql, Sql]] = []
    kept = dict.fromkeys(filter(None, [model.columns.id, *keep]))
    keys = {f"key{position}": name for position, name in enumerate(kept, 1)}
    for name in kept.keys() & outputs.keys():
        raise InputError(f"column {quoted(name)} can't be kept, as the query has its own {name}.\nRename it.")
    carried = {key: column(name) for key, name in keys.items()}
    for name, columns in stages:
        step = _select(carried | columns)
        if not steps:  # SQLite takes an unknown name in quotes for a string, unless it is qualified
            source.set("alias", exp.TableAlias(this=exp.to_identifier(_RAW, quoted=True)))
            for each in list(step.find_all(exp.Column)):
                each.set("table", exp.to_identifier(_RAW, quoted=True))
        step.from_(source, copy=False)
        source = exp.table_(f"svmscore_{name}", quoted=True)
        steps.append((source.this, step))
        carried = {each: column(each) for each in (*carried, *columns) if each in keys or each == "score"}
    query = _select({name: column(key) for key, name in keys.items()} | outputs).from_(source, copy=False)
    for name, step in steps:
        query.with_(exp.TableAlias(this=name.copy()), step, materialized=materialised or None, copy=False)
    return query


def _select(columns: dict[str, Sql]) -> exp.Select:
    return exp.Select(
        expressions=[
            value
            if isinstance(value, exp.Column) and value.name == name
            else exp.Alias(this=value, alias=exp.to_identifier(name, True))
            for name, value in columns.items()
        ]
    )


def _score(polynomial: Polynomial) -> Sql:
    """NULL for a row that `bucket` would reject as all blank."""
    terms = [number(polynomial.intercept)]
    for i, linear in enumerate(polynomial.linear):
        row = polynomial.quadratic[i] if i < len(polynomial.quadratic) else []
        slope = total(
            [number(linear), *(times(number(each), column(f"x{j + 1}")) for j, each in enumerate(row, i) if each)]
        )
        terms.append(times(column(f"x{i + 1}"), slope))
    return case([(column("filled").eq(1), total(terms))])


def _probability_stages(model: RiskModel) -> list[Stage]:
    calibration = model.calibration
    log_odds = interpolated(column("score"), calibration.knots, calibration.log_odds)
    against = exp.Exp(this=exp.Neg(this=exp.cast(column("log_odds"), "double")))
    pd = exp.Div(this=number(1), expression=exp.paren(plus(number(1), against)), typed=True)
    return [("odds", {"log_odds": log_odds}), ("rated", {"pd": clamp(pd, calibration.floor, 1 - calibration.floor)})]


def _outputs(model: Model) -> dict[str, Sql]:
    score = column("score")
    below = [(score < number(cut), exp.Literal.number(group)) for group, cut in enumerate(model.cuts, 1)]
    group = case([*below, (score.is_(exp.null()).not_(), exp.Literal.number(len(model.cuts) + 1))])
    if not isinstance(model, RiskModel):
        return {"score": score, "group": group, "prediction": score.copy()}
    odds = exp.Div(this=exp.paren(number(1) - column("pd")), expression=column("pd"), typed=True)
    slope = POINTS_TO_DOUBLE / math.log(2)
    points = plus(number(BASE_POINTS - slope * math.log(BASE_ODDS)), times(number(slope), exp.Ln(this=odds)))
    return {"score": score, "group": group, "pd": column("pd"), "points": points}
