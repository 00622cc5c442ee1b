"""The recipe of every method with shapes: select the columns, learn a basis, solve for the shapes, and combine them.

A subclass says only how to combine them: by the classic SVM, by products, or in steps.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from svmscore.config.schema import Settings
from svmscore.core.arrays import Indices
from svmscore.features.rules import ColumnRules
from svmscore.training.dataset.sample import Sample
from svmscore.training.fitting.additive import AdditiveProblem, WarmStart, first_start, in_margin_of
from svmscore.training.fitting.columns import with_chosen_columns
from svmscore.training.fitting.limits import is_long, make_room
from svmscore.training.fitting.results import Fit, Method, for_folds

BYTES_A_HELD_CELL = 24  # the design, and the shapes that were solved on it


@dataclass(frozen=True)
class ShapesFirst(Method):
    """A method that first solves for each column's shape (stage 1), and then combines the shapes."""

    sample: Sample  # with only the columns that are offered to the fit
    rules: Mapping[str, ColumnRules]
    _problems: list[AdditiveProblem] = field(default_factory=list, kw_only=True)  # the one, once it is built
    _solved: dict[float, Fit] = field(default_factory=dict, kw_only=True)  # the last shapes, for `tune`, by delta

    @classmethod
    def of(cls, sample: Sample, settings: Settings) -> Self:
        """Prepares the method: chooses the columns, and looks up the modeller's rules for each."""
        sample = with_chosen_columns(sample.with_sorted_columns(), settings)
        return cls(sample, {name: ColumnRules.of(name, settings) for name in sample.columns})

    @property
    def problem(self) -> AdditiveProblem:
        """Stage 1's problem. A large book's is built anew when it is needed, as the later stages need the room."""
        if self._problems:
            return self._problems[0]
        problem = AdditiveProblem.smooth(self.sample, self.rules.__getitem__)
        if not is_long(self.sample):
            self._problems.append(problem)
        return problem

    @abstractmethod
    def combined(self, shapes: Fit, settings: Settings, like: Fit | None) -> Fit:
        """The fit that combines these shapes into a score.

        For a fold, `like` is the final fit, which it follows in all that it does not learn again.
        """

    @property
    def nbytes(self) -> int:
        return BYTES_A_HELD_CELL * len(self.sample) * len(self.sample.columns)

    def first(self, settings: Settings) -> Fit:
        shapes = self._shapes(settings, self.start(settings))
        return self.combined(shapes, settings, None)

    def for_fold(self, settings: Settings, final: Fit, rows: Indices) -> Fit:
        settings = for_folds(settings)
        stage = final.solved.stages[0]
        assert final.shapes_margin is not None
        shapes = self._shapes(settings, WarmStart(stage.delta, final.shapes_margin[rows], stage.penalties))
        return self.combined(shapes, settings, final)

    def start(self, settings: Settings) -> WarmStart:
        """Where stage 1 of the first fit starts."""
        return first_start(self.sample, settings)

    def shapes(self, settings: Settings, start: WarmStart) -> Fit:
        """Solves stage 1, whose fit has each column's shape as a feature."""
        return self.problem.solved(settings, start)

    def _shapes(self, settings: Settings, start: WarmStart) -> Fit:
        """Stage 1's fit, with its rows in the margin. The last one is reused if the delta is the same."""
        if (shapes := self._solved.get(start.delta)) is None:
            shapes = self.shapes(settings, start)
            shapes = replace(shapes, shapes_margin=in_margin_of(shapes))
            make_room(self.sample)
            self._solved.clear()
            self._solved[start.delta] = shapes
        return shapes
