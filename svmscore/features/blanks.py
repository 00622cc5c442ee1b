"""The rules for blanks, as part of the fit.

A shape is set by its heights at a few nodes. One is the blank's, which a category's rare and unseen levels share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.config.schema import BlankRule
from svmscore.core.arrays import Floats


@dataclass(frozen=True)
class Terms:
    """A column's part in the solver's problem."""

    heights: Floats  # nodes x terms
    rises: Floats  # constraints x terms; none may be negative


@dataclass(frozen=True)
class BlankNode:
    """The blank's node in a shape, and the rule that sets its height."""

    rule: BlankRule
    position: int
    rows: Floats  # on each node
    defaults: Floats

    def applied(self, terms: Terms, candidates: Sequence[int]) -> Terms:
        """Add the rule for blanks to `terms`, which give the blank no height.

        The worst of the other nodes must always be among the `candidates`.
        """
        heights = terms.heights.copy()
        if self.rule == "neutral":
            heights[self.position] = self.stated_shares @ heights
        if self.rule != "worst" or not self.rows[self.position]:
            return Terms(heights, terms.rises)
        heights = np.column_stack([heights, np.arange(len(heights)) == self.position])
        rises = np.column_stack([terms.rises, np.zeros(len(terms.rises))])
        return Terms(heights, np.vstack([rises, heights[self.position] - heights[list(candidates)]]))

    def height(self, at_nodes: Floats) -> float:
        """The blank's height, from the fitted ones. It follows the rule exactly, whatever the solver's rounding."""
        fitted = at_nodes[self.position]
        stated = np.delete(at_nodes, self.position)
        if self.rule == "learned" or not len(stated):
            return float(fitted)
        if self.rule == "neutral":
            return float(np.clip(self.stated_shares @ at_nodes, stated.min(), stated.max()))
        return float(at_nodes.max() if self.rows[self.position] else stated.max())

    @property
    def stated_shares(self) -> Floats:
        """Each node's share of the non-defaulters who gave a value or a special code."""
        stated = np.maximum(self.rows - self.defaults, 0)
        stated[self.position] = 0
        return stated / (stated.sum() or 1)


def worst_candidates(signs: Floats) -> list[int]:
    """The nodes that could be the highest, as no neighbour is sure to match them.

    `signs` are the directions of the steps from each node to the next.
    """
    below_next = np.append(signs > 0, False)
    below_last = np.append(False, signs < 0)
    return np.flatnonzero(~below_next & ~below_last).tolist()
