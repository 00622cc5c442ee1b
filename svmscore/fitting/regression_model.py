"""A regression's bands and tables, and what to point out about it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmscore.errors import quoted
from svmscore.fitting import diagnostics
from svmscore.fitting.draft import Draft
from svmscore.fitting.folds import cuts_and_groups
from svmscore.model.fitted import Model, RegressionModel
from svmscore.notices import Notice
from svmscore.risk.screening import TOO_GOOD
from svmscore.risk.table import regression_table


def assemble(draft: Draft) -> tuple[Model, list[Notice]]:
    cuts = cuts_and_groups(draft.settings, draft.fit, None)[0]
    tables = {"train": regression_table(cuts, draft.train), "test": draft.test and regression_table(cuts, draft.test)}
    model = RegressionModel.model_validate(draft.parts() | tables | {"cuts": cuts})
    return model, list(_leaks(draft, model))


def _leaks(draft: Draft, model: Model) -> Iterator[Notice]:
    """An amount can be all but a formula of several columns, as a loss is, so a high R2 is only a warning."""
    final = draft.fit
    drop = draft.settings.data.drop
    for term, values in zip(final.encoder.terms, final.x, strict=True):
        is_varied = values.std() > 0 and final.sample.outcomes.std() > 0
        if is_varied and (correlation := abs(np.corrcoef(values, final.sample.outcomes)[0, 1])) > TOO_GOOD:
            finding = f"column {quoted(term.column)} alone has a correlation of {correlation:.3f} with the target."
            remedy = "Drop it if it is filled in after the loan is made."
            yield Notice("leak", finding, term.column, remedy, {"data.drop": [*drop, term.column]})
    if (r2 := (model.test or model.train).r2 or 0.0) > TOO_GOOD:
        yield replace(diagnostics.too_good_a_model(model, "R2", r2), mild=True)
