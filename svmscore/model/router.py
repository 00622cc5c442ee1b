"""Several whole models that run as one. Each row goes to the first whose segment it is in."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from svmscore.core.errors import InputError, quoted
from svmscore.formulas import expressions as ex
from svmscore.model.fitted import Model
from svmscore.model.flags import OUTSIDE
from svmscore.model.lending import DECISIONS, REFER
from svmscore.model.program import scoring_program
from svmscore.risk.points import PointScale

NO_MODEL = -1  # the route of a row that is in no segment
UNROUTED = {"decision": str(DECISIONS[REFER]), "flags": OUTSIDE}  # such a row's outputs; the others are blank


def routed_models(by_file: Mapping[str, Model]) -> list[Model]:
    """The models, each needing its segment's columns; or an error if they can't run as one."""
    files = list(by_file)
    first = by_file[files[0]]
    offers: dict[str, bool] = {}
    for file, model in by_file.items():
        if not model.segment and file != files[-1]:
            raise InputError(
                f"{file} has no segment, so it would take every row from the models after it.\n"
                "Name it last, or train it with --where."
            )
        if model.task != first.task:
            raise InputError(f"{files[0]} and {file} are for different tasks.\nRun them one at a time.")
        if not all(map(math.isclose, _scale(model), _scale(first))):
            raise InputError(
                f"{files[0]} and {file} give points on different scales, which could not be compared.\n"
                "Give them the same points.base, points.odds and points.pdo."
            )
        for offer in model.lending.offers:
            if offers.setdefault(offer.name, bool(offer.levels)) != bool(offer.levels):
                raise InputError(f"the offer {quoted(offer.name)} is text in only some of the models.\nRename one.")
    return [model.with_segment_columns() for model in by_file.values()]


def _scale(model: Model) -> list[float]:
    """The points at two PDs, which fix a scale however it was written."""
    points = getattr(model.rating, "points", None)
    return [float(points.of(pd)) for pd in (0.01, 0.5)] if isinstance(points, PointScale) else []


def union_of(outputs: Sequence[Sequence[str]]) -> list[str]:
    """The names of several models' outputs, each once.

    One that only a later model has goes after the one that it follows there.
    """
    names = list(outputs[0])
    for others in outputs[1:]:
        place = 0
        for name in others:
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
    return names


def routed_program(models: Sequence[Model], reasons: int) -> ex.Program:
    """The scoring program of several models: each one's, side by side, and then a choice among their outputs."""
    if len(models) == 1:
        return scoring_program(models[0], reasons)
    programs = [scoring_program(model, reasons).renamed(f"_m{place}") for place, model in enumerate(models, 1)]
    stages: list[ex.Stage] = []
    for depth in range(max(len(program.stages) for program in programs)):
        side_by_side = [program.stages[depth] for program in programs if depth < len(program.stages)]
        merged = {name: value for _, values in side_by_side for name, value in values.items()}
        stages.append((f"step_{depth + 1}", merged))

    route = ex.Ref("route")
    last_resort = NO_MODEL if models[-1].segment else len(models) - 1
    stages.append(("routed", {route.name: ex.Case(list(_routes(models)), last_resort)}))
    is_chosen = [ex.Among(route, [place]) for place in range(len(models))]
    outputs: dict[str, ex.Expression] = {}
    for name in union_of([list(program.outputs) for program in programs]):
        choices = [
            (chosen, program.outputs[name])
            for chosen, program in zip(is_chosen, programs, strict=True)
            if name in program.outputs
        ]
        outputs[name] = ex.Case(choices, UNROUTED.get(name, "" if ex.is_text(choices[0][1]) else ex.BLANK))
    all_blank = [ex.AllOf([chosen, program.all_blank]) for chosen, program in zip(is_chosen, programs, strict=True)]
    inputs = [replace(source, decisive=False) for program in programs for source in program.inputs]
    return ex.Program(", ".join(model.id for model in models), inputs, stages, outputs, ex.AnyOf(all_blank))


def _routes(models: Sequence[Model]) -> Iterator[tuple[ex.Condition, ex.Expression]]:
    """For each model that has a segment, the test that a row is in it, and the model's position."""
    for place, model in enumerate(models):
        if model.segment:
            yield ex.Among(ex.Ref(f"{OUTSIDE}_m{place + 1}"), [0]), place
