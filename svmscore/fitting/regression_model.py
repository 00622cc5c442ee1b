"""A regression's bands and tables, and what to point out about it."""

from collections.abc import Iterator

import numpy as np

from svmscore.arrays import mean_and_sd
from svmscore.fitting import diagnostics
from svmscore.fitting.draft import Draft
from svmscore.fitting.folds import cuts_and_groups
from svmscore.model.fitted import Model, RegressionModel
from svmscore.notices import Notice
from svmscore.risk.observed import Observed
from svmscore.risk.table import regression_table

SHARE_LIKE = 0.05, 10  # the range of a target's standard deviation in which C = 1 works


def assemble(draft: Draft) -> tuple[Model, list[Notice]]:
    cuts = cuts_and_groups(draft.settings, draft.fit, None)[0]
    tables = {"train": regression_table(cuts, draft.train), "test": draft.test and regression_table(cuts, draft.test)}
    model = RegressionModel.model_validate(draft.parts() | tables | {"cuts": cuts})
    return model, [
        *_target_scale(draft),
        *diagnostics.column_leaks(diagnostics.power_alone(draft.fit, _correlation), "correlation"),
        *diagnostics.model_leak(model, "R2", (model.test or model.train).r2 or 0.0),
    ]


def _correlation(seen: Observed) -> float:
    varied = seen.scores.std() > 0 and seen.outcomes.std() > 0
    return abs(np.corrcoef(seen.scores, seen.outcomes)[0, 1]) if varied else 0.0


def _target_scale(draft: Draft) -> Iterator[Notice]:
    model = draft.settings.model
    spread = mean_and_sd(draft.train.outcomes, draft.train.weights)[1]
    if model.margin == "soft" and model.C == "auto" and not SHARE_LIKE[0] <= spread <= SHARE_LIKE[1]:
        yield Notice(
            "target-scale",
            f"the target's standard deviation is {spread:,.4g}, but C: auto suits a share such as a loss rate. Try "
            f"model.C: {3 * spread:.1g} and model.epsilon: {spread / 3:.1g}, or rescale the target.",
        )
