"""Notices of who would get a reason whose wording may not be true of them."""

import itertools
from collections.abc import Iterator

import numpy as np

from svmscore.core.errors import listed, quoted
from svmscore.core.notices import Notice
from svmscore.features.ranks import Ranks
from svmscore.features.summary import CategoryColumn, NumberColumn
from svmscore.model.fitted import RiskModel
from svmscore.model.reasons import Effects
from svmscore.model.wording import SavedReason
from svmscore.reading.columns.values import MISSING_LEVEL, column_of

MOST_CITED = 0.75  # of the training rows; "low" is hardly true of anyone past that
CHECK_WORDING = "Check that the wording is true of them all."


def wording_notes(model: RiskModel) -> Iterator[Notice]:
    """A notice for each column whose reason code would go to borrowers whom its wording may not fit."""
    if not model.score.explanation or not model.lending.reason_codes:
        return
    effects = model.score.effects
    # A policy that declines the reference borrower cites any value short of the best.
    is_strict = model.lending.policy and model.lending.policy.approve_to < model.score.reference_score
    features = model.score.encoder.columns
    for position, (feature, reason) in enumerate(zip(features, model.lending.reason_codes, strict=True)):
        if isinstance(feature, NumberColumn):
            lift = model.score.lifts[position] if is_strict else 0.0
            yield from _number_notes(feature, model.inputs.ranks[feature.column], reason, effects, position, lift)
        else:
            yield from _category_notes(feature, reason, effects, position)


def _wording(reason: SavedReason) -> str:
    return f"{reason.code} ({quoted(reason.text)})" if reason.text else reason.code


def _number_notes(
    feature: NumberColumn, ranks: Ranks, reason: SavedReason, effects: Effects, position: int, lift: float
) -> Iterator[Notice]:
    """Check the wording of a number that has one code for all its values, by finding which values would get it."""
    if reason.best is not None:
        return
    grid = effects.grid(position)
    best = effects.best_value(position)
    just_below = np.array(feature.bends) - 1e-3 * np.abs(feature.bends)
    values = np.setdiff1d(ranks.real(np.concatenate([grid, just_below])), feature.special)
    cited = effects.cited(position, values, lift)
    if not cited.any():
        return
    starts = np.flatnonzero(cited & ~np.append(False, cited[:-1]))
    ends = np.flatnonzero(cited & ~np.append(cited[1:], False))
    stretches = (f"{values[start]:,.6g} to {values[end]:,.6g}" for start, end in zip(starts, ends, strict=True))
    name = quoted(feature.column)
    opening = f"{_wording(reason)} would go to borrowers whose {name} is about {', or '.join(stretches)}"
    direction = getattr(feature, "direction", None)
    if direction in ("up", "down"):
        shares = ranks.at(values[cited])
        if (shares.max() if direction == "down" else 1 - shares.min()) > MOST_CITED:
            yield Notice("reason-side", f"{opening}, which takes in most borrowers.", feature.column, CHECK_WORDING)
    elif values[cited].min() < best < values[cited].max():
        remedy = "Word each side under `low` and `high`, or give it a direction in features.directions."
        message = f"{opening}: on both sides of its best value, {best:,.6g}, so it is false for some."
        yield Notice("reason-wording", message, feature.column, remedy)
    else:
        side = "above" if values[cited].min() > best else "below"
        message = f"{opening}. That column has no direction, and these values are {side} its best one, {best:,.6g}."
        yield Notice("reason-side", message, feature.column, CHECK_WORDING)


def _category_notes(feature: CategoryColumn, reason: SavedReason, effects: Effects, position: int) -> Iterator[Notice]:
    """Check the wording of a category that has one code for all its levels, by finding which levels would get it."""
    levels = [level for level in feature.known_levels if level != MISSING_LEVEL]
    if getattr(feature, "direction", None) == "up" or reason.levels or not levels:
        return
    cited = list(itertools.compress(levels, effects.cited(position, column_of(levels))))
    if cited:
        message = f"{_wording(reason)} would go to borrowers whose {quoted(feature.column)} is {listed(cited, 12)}."
        remedy = "If it is false for any, word each under `levels`, or give their order in features.order."
        yield Notice("reason-wording", message, feature.column, remedy, degree="slight")
