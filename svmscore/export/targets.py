"""`export`: the scoring function in another language. Each target is one function, and walks the same program."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from svmscore.core.documents import Document
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.formulas import expressions as ex
from svmscore.model.fitted import Model, require_risk_model
from svmscore.model.policy_notes import segment_note
from svmscore.model.router import routed_program


@dataclass(frozen=True)
class Request:
    """What to export to, and the options that `svmscore export` was given."""

    target: str
    dialect: str | None
    table: str | None
    keep: list[str]
    reasons: int
    flags: bool
    test_cases: bool


@dataclass(frozen=True)
class Exported:
    """An export's text and the program that it runs, with facts and notices for the user."""

    text: str
    program: ex.Program
    facts: Document = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)


def export(models: list[Model], request: Request) -> tuple[Exported, str | None]:
    """Export the models, and return the result with the test cases as CSV text, if those were asked for.

    Each model must have come from `with_segment_columns`.
    """
    if request.target != "sql" and (request.dialect or request.table):
        raise InputError(f"--dialect and --table do not apply to --to {request.target}.\nRemove them.")
    if len(models) > 1 and request.target not in ("sql", "python"):
        raise InputError(f"--to {request.target} takes one model.\nExport them one at a time, or to SQL or Python.")
    ids = [name for model in models if (name := model.inputs.columns.id)]
    kept = list(dict.fromkeys([*ids[:1], *request.keep]))
    exported = _TARGETS[request.target](models[0], routed_program(models, request.reasons), kept, request)
    exported.notices.extend(notice for model in models for notice in segment_note(model))
    if not request.test_cases:
        return exported, None
    from svmscore.export.cases import made_up_cases

    return exported, made_up_cases(models, exported.program, kept, request.reasons, request.target == "python")


def _with_requested_outputs(model: Model, program: ex.Program, request: Request) -> ex.Program:
    """The program without the model's minor outputs, and without `flags` unless they were asked for."""
    left_out = list(model.minor_outputs)
    if not request.flags:
        left_out.append("flags")
    return program.with_outputs(name for name in program.outputs if name not in left_out)


def _require_distinct_names(program: ex.Program, kept: list[str]) -> None:
    """Refuse a kept column that has the name of an output. Case is ignored, as most engines ignore it."""
    for name in kept:
        if name.lower() in map(str.lower, program.outputs):
            cause = f"column {quoted(name)} can't be kept, as the export has its own {name.lower()}"
            raise InputError(f"{cause}.\nRename it.")


def _sql(model: Model, program: ex.Program, kept: list[str], request: Request) -> Exported:
    from svmscore.export.sql.dialects import TESTED, dialect_named
    from svmscore.export.sql.limits import PastLimit
    from svmscore.export.sql.query import to_sql

    program = _with_requested_outputs(model, program, request)
    dialect = dialect_named("postgres" if request.dialect is None else request.dialect)
    _require_distinct_names(program, kept)
    message = (
        f"svmscore's tests never run the {dialect.name} dialect. Prove it with --test-cases before you rely on it."
    )
    try:
        text = to_sql(program, dialect, "borrowers" if request.table is None else request.table, kept)
    except PastLimit as error:
        fewer = "Leave out --reasons" if request.reasons else "Lower features.max_columns"
        simpler = "leave out the policy's formulas" if model.card else "train with --method scorecard"
        remedy = f"{fewer}, {simpler}, or export to Python or PMML."
        raise InputError(f"{error}.\n{remedy}") from None
    notices = [] if dialect.name in TESTED else [Notice("untested-dialect", message)]
    return Exported(text, program, {"dialect": dialect.name}, notices)


def _python(model: Model, program: ex.Program, kept: list[str], request: Request) -> Exported:
    from svmscore.export.python.module import to_python

    _require_distinct_names(program, kept)
    return Exported(to_python(program, kept), program)


def _pmml(model: Model, program: ex.Program, kept: list[str], request: Request) -> Exported:
    from svmscore.export.pmml.document import output_names, to_pmml

    if request.keep:
        raise InputError("--keep does not apply to --to pmml, which scores one row at a time.\nRemove it.")
    requested = _with_requested_outputs(model, program, request)
    # A Scorecard reads values that the outputs may not need.
    program = replace(program, outputs=requested.outputs) if model.card else requested
    notices = [
        Notice("renamed-output", f"the model has a column {quoted(name)}, so the output of that name is {shown}.", name)
        for name, shown in output_names(program).items()
        if shown != name
    ]
    return Exported(to_pmml(program, model), program, notices=notices)


def _table(model: Model, program: ex.Program, kept: list[str], request: Request) -> Exported:
    from svmscore.export.table import to_table
    from svmscore.reports.model_view import policy_sentence

    if not model.card:
        raise InputError(
            f"--to table needs a scorecard, and this model's method is {model.traits.name}.\n"
            "Train with --method scorecard."
        )
    if request.keep or request.reasons or request.flags:
        raise InputError("--keep, --reasons and --flags do not apply to --to table.\nRemove them.")
    card_model = require_risk_model(model, "a card")
    beside = [f"{formula.name} = {formula.text}" for formula in model.inputs.formulas]
    if card_model.lending.policy:
        beside.append(policy_sentence(card_model))
    notices = [Notice("beside-table", f"a clerk also needs these: {'; '.join(beside)}")] if beside else []
    return Exported(to_table(card_model), _with_requested_outputs(model, program, request), notices=notices)


_TARGETS: dict[str, Callable[[Model, ex.Program, list[str], Request], Exported]] = {
    "sql": _sql,
    "python": _python,
    "pmml": _pmml,
    "table": _table,
}
