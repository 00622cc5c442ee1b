"""`tune` without a grid: a climb over the model's form, and then a choice of delta.

The form (loss, ramps, interaction, C) is judged by the AUC of the scores, because the groups depend on a
delta that is not settled yet. Delta is then judged by `tune.metric`.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.documents import Json
from svmscore.core.errors import InputError
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.classic import initial_costs
from svmscore.training.fitting.fit import searches_delta
from svmscore.training.tuning.candidates import Candidate, Params, dotted, eligible, with_params
from svmscore.training.tuning.grid import rounded

MAX_FORMS = 40
LEAST_GAIN = 2e-4  # relative; a step that gains less ends the climb
MOST_FORGONE = 0.002  # relative; on a small book one standard error alone would give away real accuracy

Runner = Callable[[list[Params], str], list[Candidate]]  # (candidates, what to call this stage)
Ladders = dict[str, list[Json]]  # each key's values, in an order in which neighbours are alike


def search(sample: Sample, settings: Settings, run: Runner) -> tuple[list[Candidate], Candidate | None]:
    """Searches for the best form and then delta. It gives every candidate tried, and the winner if any worked."""
    held_delta = {"delta": "balanced"} if searches_delta(settings) else {}
    metric = settings.task_traits.score_metric
    ladders = _free_ladders(sample, settings)
    given = settings.flat() | {"model.interaction": settings.interaction}
    plain = {key: given[dotted(key)] for key in ladders} | held_delta
    tried = _climb(plain, ladders, metric, run)
    form = _simplest(tried, metric, lambda candidate: _complexity(candidate.params, plain), any_order=True)
    if form is None or not held_delta:
        return tried, form
    walked = run([form.params | {"delta": "auto"}], "delta")
    if walked[0].delta:
        walked += run([form.params | {"delta": rounded(walked[0].delta * factor)} for factor in (0.85, 0.7)], "delta")
    winner = _simplest([*walked, form], settings.metric, lambda candidate: (candidate.params["delta"] != "auto",))
    return tried + walked, winner


def _free_ladders(sample: Sample, settings: Settings) -> Ladders:
    """The values to step through, for each key that applies to this model and that the user did not fix."""
    auto = initial_costs(sample, settings).C
    ladders: Ladders = {
        "loss": ["hinge", "squared_hinge"],
        "features.ramps": [0, 4, 8, 16],
        "interaction": [0.0, 0.1, 0.2, 0.35, 0.6, 1.0],
        "C": [
            "auto" if factor == 1 else rounded(auto * factor) for factor in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
        ],
    }
    fixed = {key for key, value in settings.flat(only_given=True).items() if value != "auto"}
    return {
        key: values for key, values in ladders.items() if dotted(key) not in fixed and _applies(settings, key, values)
    }


def _applies(settings: Settings, key: str, values: list[Json]) -> bool:
    """Whether the settings accept this key, as tried with its second value."""
    try:
        with_params(settings, {key: values[1]})
    except InputError:
        return False
    return True


def _climb(plain: Params, ladders: Ladders, metric: str, run: Runner) -> list[Candidate]:
    """Tries each option off and on, then steps from the best to its neighbours while that gains."""
    switched_on: Params = {"features.ramps": 8, "loss": "squared_hinge", "interaction": 0.35}
    switches = {key: (plain[key], value) for key, value in switched_on.items() if key in ladders}
    tried = run([plain | dict(zip(switches, values, strict=True)) for values in product(*switches.values())], "options")
    level = -np.inf
    while len(tried) < MAX_FORMS:
        working = [candidate for candidate in tried if candidate.status == "ok"]
        if not working:
            break
        best = max(working, key=lambda candidate: candidate.merits(metric).mean())
        merit = best.merits(metric).mean()
        if merit <= level + LEAST_GAIN * abs(merit):
            break
        level = merit
        known = [candidate.params for candidate in tried]
        fresh = [params for params in _neighbours(best.params, ladders) if params not in known]
        tried += run(fresh[: MAX_FORMS - len(tried)], "refining")
    return tried


def _neighbours(params: Params, ladders: Ladders) -> list[Params]:
    """The settings one step away on each ladder, and diagonally in C and interaction, without repeats."""

    def step(key: str, by: int) -> Params:
        position = ladders[key].index(params[key]) + by
        return {key: ladders[key][position]} if 0 <= position < len(ladders[key]) else {}

    moves = [step(key, by) for key in reversed(ladders) for by in (-1, 1)]
    if {"C", "interaction"} <= ladders.keys():  # the two trade off, so the ridge between them runs diagonally
        moves[:0] = [step("C", by) | step("interaction", -by) for by in (-1, 1)]
    return list({str(params | move): params | move for move in moves}.values())


def _complexity(params: Params, plain: Params) -> tuple[int, int]:
    """A key that sorts the simplest first: fewer ramps, and then fewer departures from the settings given."""
    return int(str(params.get("features.ramps", 0))), sum(params[key] != plain[key] for key in plain)


def _simplest(
    candidates: list[Candidate],
    metric: str,
    complexity: Callable[[Candidate], tuple[float, ...]],
    any_order: bool = False,
) -> Candidate | None:
    """The simplest candidate within one standard error of the best, taking the differences fold by fold."""
    if any_order:
        contenders = [candidate for candidate in candidates if candidate.status == "ok"]
    else:
        contenders = eligible(candidates)
    if not contenders:
        return None
    best = max(contenders, key=lambda candidate: candidate.merits(metric).mean())

    def within_noise(candidate: Candidate) -> bool:
        losses = best.merits(metric) - candidate.merits(metric)
        standard_error = losses.std() / np.sqrt(max(len(losses) - 1, 1))
        return losses.mean() <= min(standard_error, MOST_FORGONE * abs(best.merits(metric).mean()))

    return min(
        filter(within_noise, contenders),
        key=lambda candidate: (complexity(candidate), -candidate.merits(metric).mean()),
    )
