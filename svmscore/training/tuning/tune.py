"""`tune`: compare candidates by cross-validation, from a grid or by search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from svmscore.config.loading import GridFile
from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, NoModel, SvmscoreError
from svmscore.core.executors import executor
from svmscore.core.notices import Notice
from svmscore.core.progress import Progress, silent
from svmscore.training.dataset.loading import Dataset, load_dataset
from svmscore.training.fitting.develop import Development, develop
from svmscore.training.fitting.folds import CrossValidation
from svmscore.training.fitting.limits import slow_fit_note
from svmscore.training.tuning.candidates import Candidate, Params, TuningJob, dotted, eligible, evaluate, with_params
from svmscore.training.tuning.grid import default_grid, expand
from svmscore.training.tuning.search import search


@dataclass(frozen=True)
class Tuning:
    """What `tune` found: every candidate, the best of them, and the model that was developed from it."""

    data: Dataset
    metric: str
    searched: bool
    candidates: list[Candidate]
    best: Candidate | None
    settings: Settings  # with the winner's values
    winner: Development | None

    @property
    def notices(self) -> list[Notice]:
        return self.winner.notices if self.winner else self.data.notices

    @property
    def failure(self) -> SvmscoreError | None:
        """The error to raise if no candidate gave a usable model."""
        if self.best:
            return None
        kind = InputError if all(candidate.status == InputError.status for candidate in self.candidates) else NoModel
        return kind(f"no candidate gave a usable model.\nThe first: {self.candidates[0].message}")


def tune(
    settings: Settings,
    grid: GridFile | bool,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
    announce: Callable[[list[Notice]], list[Notice]] = list,
    allow: Sequence[str] = (),
) -> Tuning:
    """Reads the training file, compares candidates on it, and develops the best into a model.

    `grid` is a grid file; True for the config's grid or the default one; or False to search, though a method with
    shapes then takes the default grid. `announce` shows notices before the work starts.
    """
    listed = None
    if isinstance(grid, GridFile):
        listed = expand(grid.axes, grid.name)
    elif grid and settings.tune.grid is not None:
        listed = expand(settings.tune.grid, "tune.grid")
    progress("reading", 0, 1)
    data = load_dataset(settings, allow)
    data.notices.extend(announce(slow_fit_note(data.train, settings)))
    if not grid and settings.tune.grid is not None:
        data.notices.append(Notice("unused-input", "tune.grid is used only with --grid, so tune searched by itself."))
    if (grid or settings.traits.has_shapes) and listed is None:  # shapes leave too few settings to search
        listed = expand(default_grid(data.train, settings), "the default grid")
    return tune_dataset(data, settings, listed, jobs, scheduler, progress)


def tune_dataset(
    data: Dataset, settings: Settings, listed: list[Params] | None, jobs: int, scheduler: str | None, progress: Progress
) -> Tuning:
    """Compares the `listed` candidates, or searches if there are none, and develops the best into a model."""
    job = TuningJob(CrossValidation(data.train, caching=True), data.test, data.resolved(settings))
    with executor(job, min(jobs, len(listed)) if listed else jobs, scheduler) as mapper:

        def run(candidates: list[Params], stage: str) -> list[Candidate]:
            # Those with the same features run together, so that a worker reuses its matrices.
            order = sorted(range(len(candidates)), key=lambda position: _feature_key(candidates[position]))
            results: dict[int, Candidate] = {}
            progress(stage, 0, len(order))
            in_order = [candidates[position] for position in order]
            for position, result in zip(order, mapper(evaluate, in_order), strict=True):
                results[position] = result
                progress(stage, len(results), len(order))
            return [results[position] for position in sorted(results)]

        if listed:
            tried = run(listed, "candidates")
            best = max(eligible(tried), key=lambda candidate: candidate.merits(settings.metric).mean(), default=None)
        else:
            tried, best = search(data.train, settings, run)
    settings = with_params(settings, best.params) if best else settings
    winner = develop(data, settings, progress) if best else None
    return Tuning(data, settings.metric, not listed, tried, best, settings, winner)


def _feature_key(params: Params) -> str:
    """A key that is equal for candidates that differ only in `model.` keys, and so share their features."""
    return str([value for key, value in params.items() if not dotted(key).startswith("model.")])
