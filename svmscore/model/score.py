"""From columns to the score g, and each column's part in it."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator

from svmscore.config.methods import MethodName, Traits, traits_of
from svmscore.core.arrays import Floats, Mask
from svmscore.core.errors import InputError
from svmscore.core.records import Record
from svmscore.features.encoder import Encoder
from svmscore.model.reasons import AS_GOOD, Effects, Explanation, citable, contributions
from svmscore.model.score_function import Expansion, Polynomial, ScoreFunction
from svmscore.reading.columns.values import Columns


class Score(Record):
    """The part of a model that scores: an encoder from columns to features, and a score function of those."""

    method: MethodName
    encoder: Encoder
    decision: ScoreFunction
    explanation: Explanation | None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.decision.features != len(self.encoder.owners):
            raise ValueError("its features and coefficients do not fit together")
        if self.traits.has_shapes and not self._rises_with_every_shape():
            raise ValueError("its coefficients do not prove its directions")
        return self

    def _rises_with_every_shape(self) -> bool:
        """Whether no shape can lower the score by rising, for any borrower. Each shape checks its own direction."""
        all_shapes = len(self.encoder.shapes) == len(self.encoder.columns) and min(self.encoder.scales) > 0
        return (
            all_shapes
            and isinstance(self.decision, Polynomial)
            and self.decision.least_slopes(*self.encoder.spans).min() >= 0
        )

    @property
    def traits(self) -> Traits:
        return traits_of(self.method, bool(self.encoder.shapes))

    @property
    def holds_rows(self) -> bool:
        """Whether the model holds rows of its training data, as a kernel expansion does."""
        return isinstance(self.decision, Expansion)

    def of(self, columns: Columns) -> Floats:
        """Each row's score. It is not finite for a value so large that the arithmetic overflows."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.decision.scores(self.encoder.transform(columns))

    def polynomial(self, wanted_for: str) -> Polynomial:
        """The score function, if it is a polynomial. Otherwise it is an error, which names `wanted_for`."""
        if not isinstance(self.decision, Polynomial):
            raise InputError(
                f"{wanted_for} needs a model that is one formula, and this one has the {self.decision.kernel.name} "
                "kernel.\nTrain with model.kernel: quadratic, linear, or poly of degree 2."
            )
        return self.decision

    def explained(self, wanted_for: str) -> Explanation:
        """The model's explanation. Only a polynomial has one, so otherwise it is an error that names `wanted_for`."""
        self.polynomial(wanted_for)
        assert self.explanation
        return self.explanation

    @property
    def effects(self) -> Effects:
        return Effects.of(self.encoder, self.decision, self.explanation)

    @property
    def reference_score(self) -> float:
        return float(self.decision.scores(np.array(self.explained("explain").reference)[:, None])[0])

    def contributions(self, columns: Columns) -> Floats:
        """Each column's share of each row's score, less the reference borrower's: columns x rows."""
        return self._contributions(self.encoder.transform(columns))

    def _contributions(self, x: Floats) -> Floats:
        reference = np.array(self.explained("giving reasons").reference)
        return contributions(self.encoder, self.polynomial("giving reasons"), reference, x)

    def reason_parts(self, columns: Columns, is_refused: Mask) -> Floats:
        """The contributions that can be reasons: columns x rows.

        A refused row that has none gets each column's shortfall from its best instead.
        """
        x = self.encoder.transform(columns)
        by_column = self._contributions(x)
        parts = citable(self.encoder, by_column, x, columns)
        unexplained = is_refused & (parts.max(axis=0) <= 0)
        if unexplained.any():
            shortfalls = citable(self.encoder, by_column + np.array(self.lifts)[:, None], x, columns)
            parts[:, unexplained] = shortfalls[:, unexplained]
        return parts

    @cached_property
    def lifts(self) -> list[float]:
        """What each column's best value takes off the reference borrower's score.

        A later column's is cut by a hair more, so that the first of equals is cited.
        """
        positions = range(len(self.encoder.columns))
        return [-self.effects.least(position) - AS_GOOD * (position + 1) for position in positions]
