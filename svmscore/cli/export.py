from enum import StrEnum
from typing import Annotated

from typer import Option

from svmscore.cli import options as o


class Language(StrEnum):
    sql = "sql"


def export(
    to: Annotated[Language, Option(case_sensitive=False, help="What to write.")],
    model: o.ModelIn = o.DEFAULT_MODEL,
    dialect: Annotated[
        str, Option(metavar="NAME", help="postgres, duckdb, sqlite, or another that sqlglot writes.")
    ] = "postgres",
    table: Annotated[str, Option(metavar="NAME", help="The table of raw columns; may be schema.table.")] = "borrowers",
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Select this column too, as the id is. May be repeated.")
    ] = None,
    destination: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write it.")] = "-",
    output_format: o.OutputFormat = o.Format.table,
    quiet: o.Quiet = False,
    strict: o.Strict = False,
    allow: o.Allow = None,
) -> None:
    """Write the model as one SQL SELECT."""
    from svmscore.cli.output import Output
    from svmscore.export.sql import to_sql
    from svmscore.model.file import read_model
    from svmscore.tables.atomic import check_outputs, write_texts

    output, fitted = Output(output_format, quiet, strict, allow), read_model(model)
    check_outputs([destination], [model])
    sql = to_sql(fitted, dialect, table, keep or ())
    if destination != "-" or output_format == o.Format.table:
        write_texts({destination: sql})
    document = {"model_id": fitted.id, "dialect": dialect, "sql": sql}
    output.result([], lambda screen: None, document, [document])
    output.wrote(destination != "-" and destination)
