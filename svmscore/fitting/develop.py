"""From a dataset to a whole model: one fit, then what its task adds to it."""

from dataclasses import dataclass

from svmscore.config.schema import Settings
from svmscore.data.dataset import Dataset
from svmscore.fitting import diagnostics, regression_model, risk_model
from svmscore.fitting.draft import Draft, observe
from svmscore.fitting.fit import fit, prepare
from svmscore.fitting.results import Fit
from svmscore.model.fitted import Model
from svmscore.model.lending import saved_reasons
from svmscore.notices import Notice
from svmscore.progress import Progress, silent
from svmscore.risk.observed import Observed
from svmscore.svm.threads import one_thread

_ASSEMBLERS = {"classification": risk_model.assemble, "regression": regression_model.assemble}


@dataclass(frozen=True)
class Development:
    model: Model
    settings: Settings
    fit: Fit
    train: Observed
    test: Observed | None
    notices: list[Notice]


def develop(data: Dataset, settings: Settings, progress: Progress = silent) -> Development:
    settings = data.codebook.applied(settings)
    with one_thread():
        if not settings.features.max_columns:  # a fault here need not wait for the fit
            saved_reasons(settings.reasons, data.schema.names)
        progress("fitting", 0, 1)
        final = fit(prepare(data.train, settings), settings)
        draft = Draft(data, settings, final, *observe(final, data.test))
        model, notices = _ASSEMBLERS[settings.task](draft, progress)
        notices = [*data.notices, *diagnostics.of_draft(draft), *notices, *diagnostics.of_certificate(model.optimum)]
        return Development(model, settings, final, draft.train, draft.test, notices)
