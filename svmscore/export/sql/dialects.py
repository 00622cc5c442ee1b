"""The engines that can run the query, and what each needs that sqlglot does not give it."""

from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

from svmscore.core.errors import InputError, quoted, suggestion
from svmscore.export.spellings import CONTROL_SPACES, SPACES
from svmscore.export.sql.expressions import Sql, call, case

TESTED = ("postgres", "duckdb", "sqlite", "mysql", "spark")
_NUMBER = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_LARGEST_ORACLE_NUMBER = 1e125


class Dialect:
    """An SQL engine's limits, and how it reads text and numbers. Subclasses override where an engine differs."""

    # Unless a stage is fenced off, some engines paste each feature's formula into every term that uses it.
    materialises = False  # whether the fence is MATERIALIZED
    stage_limit: int | None = None  # the rows of a LIMIT that serves as the fence
    most_stages: int | None = None
    most_bytes: int | None = None  # in a query
    longest_name: int | None = None  # in bytes, where a longer one is cut without complaint
    most_terms: int | None = None  # in one output, once every stage is pasted into it

    def __init__(self, name: str) -> None:
        self.name = name
        self.ascii_only = False  # the model is, so the query can be, and then runs in a database of any encoding

    def text(self, value: Sql) -> Sql:
        """The value as text."""
        return exp.cast(value, "text")

    def iso_text(self, value: Sql) -> Sql:
        """The value as text, in which a DATE is year-month-day whatever the session's settings."""
        return self.text(value.copy())

    def is_single(self, value: Sql) -> Sql | None:
        """The condition that a value is stored in single precision; None unless the engine has that and can tell."""
        return None

    def double(self, value: Sql) -> Sql:
        """The value as a double. A single-precision one goes by way of its text, or 0.7 would be a little under 0.7."""
        plain = exp.cast(value.copy(), "double")
        is_single = self.is_single(value.copy())
        if is_single is None:
            return plain
        return case([(is_single, exp.cast(self.text(value.copy()), "double"))], plain)

    def trimmed(self, text: Sql) -> Sql:
        """The text without the spaces at either end."""
        return exp.Trim(this=text, expression=self.spaces())

    def spaces(self) -> Sql:
        """The characters to trim. Tabs and line ends go by code, as an editor would rewrite them inside a string."""
        spaces: Sql = exp.Literal.string(" " if self.ascii_only else SPACES)
        for control in CONTROL_SPACES:
            spaces = exp.DPipe(this=spaces, expression=character(control))
        return spaces

    def undotted(self, text: Sql) -> Sql:
        """The text with İ kept from matching an ASCII level, in an engine that lowers it to a plain i.

        Python does not.
        """
        return text

    def misread(self, value: Sql) -> Sql | None:
        """The condition that a cell is no number, in an engine that would cast it without complaint; else None."""
        return None

    def rewritten(self, node: Sql) -> Sql:
        """A node of the finished query, changed where the engine needs it written another way."""
        return node


class TrimsByPattern(Dialect):
    """An engine that trims with a regular expression.

    A pattern names any character in ASCII. And in some engines TRIM removes one whole string, not each character.
    """

    escape = "\\x{{{:x}}}"
    replaces_once = False

    def trimmed(self, text: Sql) -> Sql:
        wide = "".join(self.escape.format(ord(space)) for space in "\u00a0\u202f\u205f\u3000")
        spaces = f"[\\s{wide}{self.escape.format(0x2000)}-{self.escape.format(0x200A)}]+"
        return self._replaced(text, f"^{spaces}|{spaces}$", "")

    def undotted(self, text: Sql) -> Sql:
        return self._replaced(text, self.escape.format(ord("İ")), "?")

    def _replaced(self, text: Sql, pattern: str, replacement: str) -> Sql:
        words = [pattern, replacement, "g"] if self.replaces_once else [pattern, replacement]
        return call("REGEXP_REPLACE", text, *map(exp.Literal.string, words))


class Duckdb(TrimsByPattern):
    replaces_once = True

    def is_single(self, value: Sql) -> Sql:
        return call("TYPEOF", value).eq(exp.Literal.string("FLOAT"))


class Postgres(TrimsByPattern):
    longest_name = 63
    materialises = True
    escape = "\\u{:04x}"
    replaces_once = True

    def iso_text(self, value: Sql) -> Sql:
        return call("JSONB_EXTRACT_PATH_TEXT", call("JSONB_BUILD_ARRAY", value.copy()), exp.Literal.string("0"))

    def is_single(self, value: Sql) -> Sql:
        return self.text(call("PG_TYPEOF", value)).eq(exp.Literal.string("real"))


class Sqlite(Dialect):
    materialises = True

    def spaces(self) -> Sql:
        return call("CHAR", *(exp.Literal.number(ord(space)) for space in SPACES + CONTROL_SPACES))

    def misread(self, value: Sql) -> Sql:
        # The comparison turns the text into a number only if it is one.
        return exp.NEQ(this=exp.cast(value.copy(), "double"), expression=value)

    def rewritten(self, node: Sql) -> Sql:
        if isinstance(node, exp.Anonymous) and node.name == "GREATEST":
            node.set("this", "MAX")
        return node


class Spark(TrimsByPattern):
    """Spark, and the engines that read text and numbers as it does."""

    def misread(self, value: Sql) -> Sql:
        return exp.not_(exp.RegexpLike(this=self.text(value), expression=exp.Literal.string(_NUMBER + r"\s*$")))


class SparkItself(Spark):
    """Spark and Databricks, which can also tell a value's type."""

    def is_single(self, value: Sql) -> Sql:
        return call("TYPEOF", value).eq(exp.Literal.string("float"))


class Mysql(TrimsByPattern):
    stage_limit = 2**64 - 1
    most_stages = 60

    def text(self, value: Sql) -> Sql:
        """The value as text with a binary collation, as the default one would ignore accents."""
        text = exp.Cast(
            this=value, to=exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="CHAR CHARACTER SET utf8mb4")
        )
        return exp.Collate(this=text, expression=exp.var("utf8mb4_bin"))

    def misread(self, value: Sql) -> Sql:
        return call("REGEXP_INSTR", self.text(value), exp.Literal.string(_NUMBER + "[[:space:]]*$")).eq(0)

    def rewritten(self, node: Sql) -> Sql:
        """Mark non-ASCII text in a comparison as UTF-8, as a batch job's connection may well be Latin-1."""
        compared = (
            _is_foreign(node) and isinstance(node.parent, exp.In | exp.Anonymous) and node.parent.name != "CONCAT"
        )
        return exp.Introducer(this="_utf8mb4", expression=node.copy()) if compared else node


class TrimsEachEnd(Dialect):
    """An engine that trims with LTRIM and RTRIM, as its TRIM takes only one character."""

    def trimmed(self, text: Sql) -> Sql:
        return call("LTRIM", call("RTRIM", text, self.spaces()), self.spaces())


class Teradata(TrimsEachEnd):
    most_bytes = 1_048_500


class Oracle(TrimsEachEnd):
    def text(self, value: Sql) -> Sql:
        return call("TO_CHAR", value)

    def iso_text(self, value: Sql) -> Sql:
        return call("JSON_VALUE", call("JSON_ARRAY", value.copy()), exp.Literal.string("$[0]"))

    def rewritten(self, node: Sql) -> Sql:
        """Allow for Oracle's literals: an empty string is NULL, and a very large number must be read as a double."""
        if isinstance(node, exp.Literal) and not node.is_string and float(node.name) > _LARGEST_ORACLE_NUMBER:
            return call("TO_BINARY_DOUBLE", exp.Literal.string(node.name))
        if isinstance(node, exp.In) and any(map(_is_empty, node.expressions)):
            others = [choice for choice in node.expressions if not _is_empty(choice)]
            is_null = node.this.is_(exp.null())
            return exp.or_(is_null, node.this.isin(*others)) if others else is_null
        return exp.null() if _is_empty(node) else node


class Tsql(Dialect):
    most_terms = 65_535

    def text(self, value: Sql) -> Sql:
        text = exp.Cast(this=value, to=exp.DataType.build("NVARCHAR(MAX)", dialect="tsql"))
        return exp.Collate(this=text, expression=exp.var("Latin1_General_100_BIN2"))

    def iso_text(self, value: Sql) -> Sql:
        return call("CONVERT", exp.var("NVARCHAR(MAX)"), value.copy(), exp.Literal.number(126))

    def rewritten(self, node: Sql) -> Sql:
        return exp.National(this=node.name) if _is_foreign(node) else node


class Clickhouse(Dialect):
    most_bytes = 262_144  # max_query_size
    most_terms = 500_000  # max_expanded_ast_elements


class Athena(Dialect):
    most_bytes = 262_144


class MegabyteQueries(Dialect):
    most_bytes = 1_000_000


_PLAIN = "dremio drill druid dune exasol materialize redshift risingwave snowflake"
_ENGINES: dict[str, type[Dialect]] = {
    **dict.fromkeys(_PLAIN.split(), Dialect),
    **dict.fromkeys(["bigquery", "presto", "trino"], MegabyteQueries),
    **dict.fromkeys(["spark2", "hive", "doris", "starrocks", "singlestore"], Spark),
    **dict.fromkeys(["spark", "databricks"], SparkItself),
    "athena": Athena,
    "clickhouse": Clickhouse,
    "teradata": Teradata,
    "duckdb": Duckdb,
    "postgres": Postgres,
    "sqlite": Sqlite,
    "mysql": Mysql,
    "oracle": Oracle,
    "tsql": Tsql,
    "fabric": Tsql,
}
_ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql", "mariadb": "mysql"}


def dialect_named(given: str) -> Dialect:
    """The dialect that `--dialect` names. Raises InputError if it is unknown, or can't run the query."""
    name = _ALIASES.get(given.lower(), given.lower())
    known = [engine for engine in (*TESTED, *sorted(_ENGINES.keys() - TESTED)) if engine in DIALECT_MODULE_NAMES]
    if name not in known:
        cause = "is not an SQL engine that can run the query" if name in DIALECT_MODULE_NAMES else "is not known"
        raise InputError(f"--dialect: {quoted(name)} {cause}.\n{suggestion(name, known)}")
    return _ENGINES[name](name)


def character(letter: str) -> Sql:
    """One character, written by its code."""
    return exp.Chr(expressions=[exp.Literal.number(ord(letter))])


def _is_empty(node: Sql) -> bool:
    return isinstance(node, exp.Literal) and node.is_string and not node.name


def _is_foreign(node: Sql) -> bool:
    """Whether the node is a string that is not all ASCII."""
    return isinstance(node, exp.Literal) and node.is_string and not node.name.isascii()
