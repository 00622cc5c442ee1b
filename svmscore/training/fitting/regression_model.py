"""A regression's bands and tables, and what to point out about it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.model.fitted import Model
from svmscore.model.lending import Lending
from svmscore.model.rating import Bands
from svmscore.risk.mean_curve import MeanCurve
from svmscore.training.dataset.leaks import KNOWN_AT_DECISION, TOO_GOOD
from svmscore.training.fitting import diagnostics
from svmscore.training.fitting.folds import cuts_and_groups
from svmscore.training.fitting.unrated_fit import UnratedFit


def assemble(unrated: UnratedFit) -> tuple[Model, list[Notice]]:
    """Makes a regression's model from its fit, with notices of any leaks."""
    bands = Bands(
        cuts=cuts_and_groups(unrated.settings, unrated.fit, None)[0], expected=MeanCurve.fitted(unrated.train)
    )
    lending = Lending.of(unrated.settings, unrated.inputs, unrated.score, None)
    model = Model(
        inputs=unrated.inputs, score=unrated.score, rating=bands, lending=lending, history=unrated.history(bands)
    )
    return model, list(_leaks(unrated, model))


def _leaks(unrated: UnratedFit, model: Model) -> Iterator[Notice]:
    """Notices of each column, and of a model, that follows the target too closely.

    An amount can be all but a formula of several columns, as a loss is, so a high R2 is only a warning.
    """
    final = unrated.fit
    drop = unrated.settings.data.drop
    for term, values in zip(final.encoder.terms, final.x, strict=True):
        is_varied = values.std() > 0 and final.sample.outcomes.std() > 0
        if is_varied and (correlation := abs(np.corrcoef(values, final.sample.outcomes)[0, 1])) > TOO_GOOD:
            finding = f"column {quoted(term.column)} alone has a correlation of {correlation:.3f} with the target."
            mend = {"data.drop": [*drop, term.column]}
            yield Notice("leak", finding, term.column, mend=mend, question=KNOWN_AT_DECISION)
    r2 = (model.history.test or model.history.train).r2 or 0.0
    if r2 > TOO_GOOD:
        yield replace(diagnostics.too_good_a_model(model, "R2", r2), degree="slight")
