"""From a dataset to a whole model.

The score is fitted to all the training rows. A classifier is fitted again in folds, to get out-of-fold scores. The task
then adds what follows the score, such as groups and PDs, and the diagnostics look the result over.
"""

from dataclasses import dataclass

from svmscore.config.schema import Settings
from svmscore.core.errors import NoModel
from svmscore.core.notices import Notice
from svmscore.core.progress import Progress, silent
from svmscore.core.threads import one_blas_thread, threads_for
from svmscore.model.fitted import Model
from svmscore.risk.observed import Observed
from svmscore.training.dataset.loading import Dataset
from svmscore.training.fitting import diagnostics, regression_model, risk_model
from svmscore.training.fitting.fit import finish, fit
from svmscore.training.fitting.folds import CrossValidation, HeldOut, held_out_scores
from svmscore.training.fitting.limits import is_large, make_room
from svmscore.training.fitting.results import Fit
from svmscore.training.fitting.unrated_fit import UnratedFit, observe

_ASSEMBLERS = {"classification": risk_model.assemble, "regression": regression_model.assemble}


@dataclass(frozen=True)
class Development:
    """A new model, with the fit and the scored rows that its report needs."""

    model: Model
    settings: Settings  # as the training file spells them
    fit: Fit
    train: Observed
    test: Observed | None
    notices: list[Notice]


def develop(data: Dataset, settings: Settings, progress: Progress = silent) -> Development:
    """Makes a model from a dataset: fits the score, adds the groups, PDs and policy, and looks the result over."""
    settings = data.resolved(settings)
    with one_blas_thread(), threads_for(len(data.train)):
        final, out_of_fold, fold_notices = _fit_with_folds(data, settings, progress)
        train, test = observe(final, data.test)
        unrated = UnratedFit(data, settings, final, out_of_fold, train, test)
        model, task_notices = _ASSEMBLERS[settings.task](unrated)
        notices = [
            *_still_relevant(data, model),
            *diagnostics.fit_notices(unrated, model),
            *fold_notices,
            *task_notices,
            *diagnostics.certificate_notices(model.history.optimum),
        ]
        return Development(model, settings, final, train, test, notices)


def _fit_with_folds(data: Dataset, settings: Settings, progress: Progress) -> tuple[Fit, HeldOut | None, list[Notice]]:
    """The fit to all the training rows, and their out-of-fold scores; or a notice of why there are none."""
    cross_validation = CrossValidation(data.train.with_sorted_columns() if settings.traits.has_shapes else data.train)
    progress("fitting", 0, 1)
    final = fit(cross_validation.prepared(settings), settings)

    # On a large book, the final fit gives up its features while the folds need the memory.
    if is_large(cross_validation.sample, settings):
        final = final.lightened()
    out_of_fold, notices = _out_of_fold(cross_validation, settings, final, progress)
    make_room(final.sample)

    final = finish(final.restored(), settings, out_of_fold.scores if out_of_fold else None)
    return final, out_of_fold, notices


def _out_of_fold(
    cross_validation: CrossValidation, settings: Settings, final: Fit, progress: Progress
) -> tuple[HeldOut | None, list[Notice]]:
    """The out-of-fold scores that the PDs are fitted to. If a classifier can't have them, a notice says why."""
    if not settings.task_traits.weighs_classes:  # regression has no PDs, so it needs no folds
        return None, []
    folds = settings.probability.folds
    consequence = "PDs come from the training scores, which flatter the model"
    if not folds:
        return None, [Notice("in-sample-pd", f"probability.folds is 0, so {consequence}.")]
    try:
        return held_out_scores(cross_validation, settings, final, folds, progress), []
    except NoModel as error:
        cause = str(error).splitlines()[0].rstrip(".")
        finding = f"a fold failed ({cause}), so {consequence}."
        return None, [Notice("folds-failed", finding, remedy="Train on more data.")]


def _still_relevant(data: Dataset, model: Model) -> list[Notice]:
    """What was noticed in reading the file, less the special codes of columns that the fit did not choose."""
    read = set(model.inputs.columns.input_names)
    return [notice for notice in data.notices if notice.code != "possible-special" or notice.column in read]
