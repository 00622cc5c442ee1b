"""The Typer app: its commands, and the options that they share."""

import inspect
import json
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup

from svmscore import __version__
from svmscore.commands.bucket import bucket
from svmscore.commands.compare import compare
from svmscore.commands.cutoff import cutoff
from svmscore.commands.explain import explain
from svmscore.commands.export import export
from svmscore.commands.fairness import fairness
from svmscore.commands.init import init
from svmscore.commands.outcomes import outcomes
from svmscore.commands.recalibrate import recalibrate
from svmscore.commands.screen import screen
from svmscore.commands.train import train
from svmscore.commands.tune import tune
from svmscore.commands.validate import validate
from svmscore.core.errors import InputError
from svmscore.core.notices import Strictness
from svmscore.reports.output import Format, Output

STAGES: dict[str, list[Any]] = {  # mypy would give every command the last one's signature
    "Develop": [init, outcomes, screen, train, tune, explain],
    "Decide": [cutoff, compare, fairness, recalibrate],
    "Run": [bucket, export],
    "Monitor": [validate],
}


class _ByStage(TyperGroup):
    """The group of commands, which --help lists by the stage of a model's life."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in ("score", "predict"):
            ctx.fail(f"No such command '{args[0]}'. The one that scores borrowers is 'bucket'.")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for stage, commands in STAGES.items():
            with formatter.section(stage):
                formatter.write_dl([(command.__name__.ljust(11), command.__doc__) for command in commands])


def _common_options(
    context: typer.Context,
    output_format: Annotated[
        Format, Option("--format", case_sensitive=False, help="How to print the result.")
    ] = Format.table,
    quiet: Annotated[bool, Option("--quiet", "-q", help="No progress and no notes.")] = False,
    strict: Annotated[
        bool, Option("--strict", help="Any warning gives exit 4, and no model or scores are written.")
    ] = False,
    allow: Annotated[
        list[str] | None, Option(metavar="CODE[:COLUMN]", help="Accept this stop, warning or check. May be repeated.")
    ] = None,
    deny: Annotated[
        list[str] | None,
        Option(metavar="CODE[:COLUMN]", help="Stop on this note or warning, as --strict does. May be repeated."),
    ] = None,
) -> Output:
    """Declare the options that every command takes, and make the run's `Output` from them."""
    return Output(output_format, quiet, Strictness.of(str(context.info_name), strict, allow or (), deny or ()))


def _row_options(
    where: Annotated[
        str | None, Option(metavar="CONDITION", help="Use only the rows for which this is true, such as 'term = 36'.")
    ] = None,
) -> None:
    """Declare --where, for every command that reads DATA. It stands for --set data.where."""


def _outcome_options(
    outcomes: Annotated[
        str | None, Option(metavar="FILE", help="Join the outcomes from this file, by id, in place of DATA's own.")
    ] = None,
) -> None:
    """Declare --outcomes, for every command that uses outcomes. It stands for --set data.outcomes."""


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, but refuse two values for an option that takes one: either could be the one meant."""
        given = self.make_parser(ctx).parse_args(list(args))[2]
        single = Counter(option for option in given if not option.multiple and not getattr(option, "is_flag", True))
        for option, count in single.items():
            if count > 1:
                raise InputError(f"{option.opts[0]} is given {count} times, but takes one value.\nKeep one.")
        return super().parse_args(ctx, args)


def _with_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that it takes the shared options too.

    A command's first parameter is its `Output`. Typer is shown the common options in its place.
    """
    declared = inspect.signature(command).parameters
    common = inspect.signature(_common_options).parameters

    def invoke(**values: Any) -> None:
        output = _common_options(**{name: values.pop(name) for name in common})
        output.announce([])  # a misspelt --allow may explain an error
        if (where := values.pop("where", None)) is not None:
            if not where.strip():
                raise InputError("--where is empty.\nGive a condition, such as --where 'term = 36'.")
            values["assignments"] = [*(values["assignments"] or []), f"data.where={where}"]
        if (outcomes_file := values.pop("outcomes", None)) is not None:
            values["assignments"] = [
                *(values["assignments"] or []),
                f"data.outcomes={json.dumps(outcomes_file, ensure_ascii=False)}",
            ]
        command(output, **values)
        output.stop_on(output.reported)

    filtering = inspect.signature(_row_options).parameters if "data" in declared else {}
    joining = inspect.signature(_outcome_options).parameters if command not in (outcomes, explain, export) else {}
    shown = (*list(declared.values())[1:], *joining.values(), *filtering.values(), *common.values())
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shown]
    invoke.__doc__ = command.__doc__
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(invoke)["__signature__"] = inspect.Signature(parameters)
    return invoke


app = typer.Typer(
    cls=_ByStage,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,  # plain help starts several times faster
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"svmscore {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Credit-default scoring with an exact quadratic SVM.

    Start with: svmscore train loans.csv --target default
    """


for _command in chain.from_iterable(STAGES.values()):
    app.command(_command.__name__, cls=_Command)(_with_common_options(_command))
