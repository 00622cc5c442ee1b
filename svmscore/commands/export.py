"""The `export` command: write a model in a form that runs without svmscore."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.documents import Document
from svmscore.core.errors import InputError
from svmscore.reports.blocks import View
from svmscore.reports.output import Format, Output
from svmscore.writing.atomic import Files, check_outputs, write_files


class Language(StrEnum):
    """The forms that --to can name."""

    sql = "sql"
    python = "python"
    pmml = "pmml"
    table = "table"


def export(
    output: Output,
    to: Annotated[Language, Option(case_sensitive=False, help="What to write.")],
    model_files: o.ModelsIn = None,
    reasons: o.Reasons = 0,
    flags: Annotated[bool, Option("--flags", help="Add each row's flags. Python always has them.")] = False,
    dialect: Annotated[
        str | None, Option(metavar="NAME", help="SQL: postgres (the default), duckdb, sqlite, mysql, spark or another.")
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="SQL: the table of raw columns, or schema.table. Default: borrowers.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy this column too, as the id is. May be repeated.")
    ] = None,
    test_cases: Annotated[
        Path | None, Option(metavar="FILE.csv", parser=o.file_path, help="Write made-up rows, with their outputs.")
    ] = None,
    destination: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write it.")] = "-",
) -> None:
    """Write the model as SQL, Python, PMML or a points table."""
    from svmscore.export import targets
    from svmscore.model.file import read_models

    model_files = model_files or [o.DEFAULT_MODEL]
    models = read_models(model_files)
    output.allow(entry for model in models for entry in model.lending.allow)
    if test_cases == Path("-"):
        raise InputError("the test cases can't go to standard output, which carries the result.\nName a file.")
    check_outputs([destination, test_cases], model_files)
    request = targets.Request(to.value, dialect, table, keep or [], reasons, flags, test_cases is not None)
    exported, cases = targets.export(models, request)
    notices = [*(notice for model in models for notice in model.history.provenance.reminders), *exported.notices]
    output.stop_on(notices)
    files: Files = {test_cases: cases} if test_cases and cases else {}
    if destination != "-" or output.format == Format.table:
        files[destination] = exported.text
    write_files(files)
    document: Document = {"model_id": exported.program.model_id, **exported.facts, to.value: exported.text}
    output.result(notices, View([], document, [document]))
    output.wrote(destination != "-" and destination, test_cases)
