"""The scoring function as one SELECT over a table of raw columns, with a common table expression for each stage."""

import logging
import re
from collections.abc import Sequence

from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from svmscore.core.errors import InputError, printable, quoted
from svmscore.export.spellings import meanings
from svmscore.export.sql.dialects import TESTED, Dialect
from svmscore.export.sql.expressions import Sql, case, column, value_of
from svmscore.export.sql.inputs import MISREAD, SqlStage, input_stages
from svmscore.export.sql.limits import require_few_stages, require_few_terms, require_short_names, require_short_query
from svmscore.formulas import expressions as ex

MAX_COLUMNS = 1600  # PostgreSQL's limit, the lowest of the engines that are tested
_RAW = "raw_row"


def to_sql(program: ex.Program, dialect: Dialect, table: str, kept: Sequence[str]) -> str:
    """The text of a query that runs the program on each row of `table`, and copies the `kept` columns through."""
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    dialect.ascii_only = all(level.isascii() for source in program.inputs for level in meanings(source))
    require_short_names([*kept, *program.outputs], dialect)
    try:
        stages = _carried(_stages(program, kept, dialect))
        require_few_terms(stages, dialect)
        require_few_stages(stages, dialect)
        query = _query(stages, _table(table), dialect)
        query = query.transform(dialect.rewritten, copy=False)
        text = query.sql(dialect.name, copy=False, pretty=True, max_text_width=160, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError as error:
        raise InputError(f"the query can't be written in the {dialect.name} dialect: {error}") from None
    if not any("THEN" in node.name for node in query.find_all(exp.Literal, exp.Identifier, exp.National)):
        text = re.sub(r"\n +THEN ", " THEN ", text)  # a line for each branch
    require_short_query(text, dialect)
    untested = "" if dialect.name in TESTED else f"; untested, as svmscore's tests never run the {dialect.name} dialect"
    return f"-- svmscore model {printable(program.model_id)}{untested}\n{text};\n"


def _table(name: str) -> exp.Table:
    parts = name.split(".")
    if len(parts) > 3 or not all(parts):
        raise InputError(f"--table {quoted(name)} is not a table's name.\nWrite it as table, or schema.table.")
    *_, catalog, schema, table = None, None, *parts
    return exp.table_(str(table), schema, catalog, quoted=True)


def _stages(program: ex.Program, kept: Sequence[str], dialect: Dialect) -> list[SqlStage]:
    """Every stage of the query, in order.

    The last is the outputs, which are NULL for a row that `bucket` would reject.
    """
    keys = {f"key{position}": name for position, name in enumerate(kept, 1)}
    (cleaned, raw), *reading = input_stages(program.inputs, dialect)
    computing = [(name, {key: _typed(key, value) for key, value in values.items()}) for name, values in program.stages]
    faults = [ex.holds(ex.Ref(MISREAD)), *program.unscorable]
    computing[0][1]["scorable"] = value_of(ex.Case([(fault, 0) for fault in faults], 1))
    if program.is_blank:
        computing.append(("checked", {"is_scored": value_of(ex.Case([(program.is_blank, 0)], ex.Ref("scorable")))}))
    is_scored = "is_scored" if program.is_blank else "scorable"
    outputs = {name: case([(column(is_scored).eq(1), value_of(value))]) for name, value in program.outputs.items()}
    return [
        (cleaned, {key: column(name) for key, name in keys.items()} | raw),
        *reading,
        *computing,
        ("", {name: column(key) for key, name in keys.items()} | outputs),
    ]


def _typed(name: str, value: ex.Expression) -> Sql:
    """A value in SQL, cast to a double where an engine might choose another type.

    PostgreSQL would take a CASE of constants, or a multiple of whole points, for a decimal.
    """
    last = value.otherwise if isinstance(value, ex.Case) else None
    is_constant_case = isinstance(last.otherwise if isinstance(last, ex.Lookup) else last, float | ex.Interpolate)
    if is_constant_case or ex.SCORE.fullmatch(name) or name.startswith("formula") or isinstance(value, ex.Product):
        return exp.cast(value_of(value), "double", copy=False)
    return value_of(value)


def _carried(stages: list[SqlStage]) -> list[SqlStage]:
    """Each stage with the earlier columns that later stages use."""
    whole = [stages[-1]]
    for name, columns in reversed(stages[:-1]):
        _, next_columns = whole[-1]
        used = dict.fromkeys(node.name for value in next_columns.values() for node in value.find_all(exp.Column))
        carried = {earlier: column(earlier) for earlier in used if earlier not in columns}
        widened = carried | columns
        whole.append((name, widened))
        width = len(widened)
        if width > MAX_COLUMNS:
            raise InputError(f"the query needs {width:,} columns, over the limit of {MAX_COLUMNS:,} in SQL.")
    return whole[::-1]


def _query(stages: list[SqlStage], source: exp.Table, dialect: Dialect) -> Sql:
    """The last stage's SELECT, with each earlier stage as a common table expression that the next one reads."""
    selects = [_select(columns) for _, columns in stages]
    source.set("alias", exp.TableAlias(this=exp.to_identifier(_RAW, quoted=True)))
    for reference in list(selects[0].find_all(exp.Column)):  # SQLite takes an unknown name in quotes for a string
        reference.set("table", exp.to_identifier(_RAW, quoted=True))
    for (name, _), select in zip(stages, selects, strict=True):
        select.from_(source, copy=False)
        if name:
            if dialect.stage_limit:
                select.limit(dialect.stage_limit, copy=False)
            source = exp.table_(f"svmscore_{name}", quoted=True)
            selects[-1].with_(
                exp.TableAlias(this=source.this.copy()), select, materialized=dialect.materialises or None, copy=False
            )
    return selects[-1]


def _select(columns: dict[str, Sql]) -> exp.Select:
    def named(name: str, value: Sql) -> Sql:
        unchanged = isinstance(value, exp.Column) and value.name == name
        return value if unchanged else exp.Alias(this=value, alias=exp.to_identifier(name, True))

    return exp.Select(expressions=[named(name, value) for name, value in columns.items()])
