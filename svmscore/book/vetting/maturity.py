"""Whether loans that are marked as repaid are only too young to have defaulted, where no file of outcomes says."""

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.notices import Notice
from svmscore.model.fitted import RiskModel
from svmscore.risk.observed import Observed
from svmscore.risk.timing import TOO_FEW_DEFAULTS

CHANCE = 0.05
FEWEST_EXPECTED = 10  # defaults
HARDLY_ANY = 1 / 4  # of the earlier loans' level; a better economy seldom does so much
LATEST_CHANCE = 1e-3  # small, as every month is tried as the start


def too_few_defaults(model: RiskModel, known: Observed, file: str) -> list[Notice]:
    """A notice if the whole file has clearly under half of the defaults that the PDs expect."""
    from svmscore.risk.binomial import jeffreys_p

    rate = known.mean(known.outcomes)
    expected = known.mean(model.rating.calibration.pd(known.scores))
    count = known.weights.sum() / known.design_effect(known.outcomes)
    if expected * count < FEWEST_EXPECTED or 1 - jeffreys_p(rate * count, count, TOO_FEW_DEFAULTS * expected) > CHANCE:
        return []
    finding = (
        f"{file}: {rate:.2%} of the loans defaulted, where the PDs expect {expected:.2%}. Either the loans are too "
        "young to have defaulted, or the training book was oversampled for defaults."
    )
    remedy = "Use loans that have been watched for as long as training's; or train again with data.weight."
    return [Notice("immature-outcomes", finding, remedy=remedy)]


def young_vintages(model: RiskModel, known: Observed, months: Floats, file: str) -> list[Notice]:
    """A notice if the latest loans have hardly any of the defaults that the earlier ones would lead one to expect.

    `months` gives the month of each of the `known` rows, or NaN.
    """
    from svmscore.risk.binomial import binomial_p

    known = known[~np.isnan(months)]
    distinct, places = np.unique(months[~np.isnan(months)], return_inverse=True)
    if len(distinct) < 2:
        return []
    effect = known.design_effect(known.outcomes)

    def from_each_month_on(values: Floats | float) -> Floats:
        return np.cumsum(np.bincount(places, known.weights * values)[::-1])[::-1]

    defaults = from_each_month_on(known.outcomes)
    pds = from_each_month_on(model.rating.calibration.pd(known.scores))
    earlier_defaults = defaults[0] - defaults[1:]
    earlier_pds = pds[0] - pds[1:]
    expected = pds[1:] * earlier_defaults / earlier_pds
    # If the latest defaulted at half the earlier level, each default would be an earlier one with this chance.
    chance = earlier_pds / (earlier_pds + TOO_FEW_DEFAULTS * pds[1:])
    p_values = binomial_p(earlier_defaults / effect, defaults[0] / effect, chance)
    p_values[(defaults[1:] >= HARDLY_ANY * expected) | (defaults[1:] >= TOO_FEW_DEFAULTS * pds[1:])] = 1
    start = int(p_values.argmin())
    if p_values[start] > LATEST_CHANCE:
        return []
    rows = from_each_month_on(1.0)
    finding = (
        f"{file}: the latest {rows[start + 1] / rows[0]:.0%} of the loans have {defaults[start + 1]:,.0f} defaults, "
        f"where the earlier loans' rate would give {expected[start]:,.0f}. They seem too young to have defaulted, so "
        "the default rate is too low."
    )
    remedy = "Leave the outcome blank for loans that have not been watched for the whole window, or leave them out."
    return [Notice("immature-outcomes", finding, remedy=remedy)]
