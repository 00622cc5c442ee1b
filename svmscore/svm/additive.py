"""Stage 1's `Design`: a sum of one shape for each column."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmscore.core.arrays import Floats, Indices, blocks
from svmscore.core.threads import on_threads
from svmscore.svm.designs import Precision, weighted_gram
from svmscore.svm.linear_systems import Inverse, invert_positive

BLOCK_CELLS = 400_000  # rows x columns
ROWS_A_DIRECTION = 0.6  # with more, an inverse in the rows is the dearer
SAMPLED_AT_A_NODE = 20  # rows
COLUMNS_AT_ONCE = 8  # a line of the processor's cache holds this many numbers


class _Block:
    """A block of rows, as sparse matrices over all the columns' nodes.

    A row's shape is its lower node's height, plus a share of the rise from there to the next node.
    """

    def __init__(self, nodes: Indices, onward: Floats, ones: Floats, size: int) -> None:
        """`nodes` (lower nodes) and `onward` (shares) are rows x columns. Both matrices use them in place."""
        self.nodes = nodes
        self.onward = onward
        starts = np.arange(0, nodes.size + 1, nodes.shape[1], dtype=nodes.dtype)
        self.at_nodes = sparse.csr_array((ones, nodes.ravel(), starts), shape=(len(nodes), size))
        self.along_rises = sparse.csr_array((onward.ravel(), nodes.ravel(), starts), shape=(len(nodes), size))
        self.from_nodes = self.at_nodes.T
        self.from_rises = self.along_rises.T


class Additive:
    """A `Design` that sums one piecewise-linear shape for each column.

    A row lies between two nodes of each shape, so a pass costs rows x columns.
    """

    def __init__(self, heights: list[Floats], nodes: list[Indices], onward: list[Floats]) -> None:
        """`heights` has a nodes x terms matrix for each column.

        `nodes` and `onward` have a rows x columns array for each block: each row's lower node, numbered among all the
        columns' nodes, and its share of the way to the next.
        """
        self._by_column = heights
        self._firsts = np.cumsum([0, *map(len, heights)])
        self._heights = sparse.csr_array(block_diagonal(heights))
        self._heights_t = sparse.csr_array(self._heights.T)
        ones = {block_nodes.size: np.ones(block_nodes.size) for block_nodes in (nodes[0], nodes[-1])}
        self._blocks = [
            _Block(block_nodes, shares, ones[block_nodes.size], self._firsts[-1])
            for block_nodes, shares in zip(nodes, onward, strict=True)
        ]
        self._starts = np.cumsum([0, *map(len, nodes)])
        self._is_stepped = not any(shares.any() for shares in onward)

    @classmethod
    def of(cls, rows: int, count: int, columns: Callable[[range], list[tuple[Floats, Floats]]]) -> "Additive":
        """Build the design for `count` columns, a few at a time.

        `columns` gives, for each column in a range, its heights (nodes x terms) and each row's place among its nodes,
        such as 2.25.
        """
        spans = list(blocks(rows, max(1, BLOCK_CELLS // count)))
        nodes = [np.empty((len(range(rows)[span]), count), np.int32) for span in spans]
        onward = [np.empty(block_nodes.shape) for block_nodes in nodes]
        heights: list[Floats] = []
        for group in blocks(count, COLUMNS_AT_ONCE):
            learned = columns(range(count)[group])
            heights += [column_heights for column_heights, _ in learned]
            firsts = np.cumsum([0, *map(len, heights)], dtype=np.int32)[:-1][group]
            on_threads(
                partial(_fill, [places for _, places in learned], firsts, group), zip(spans, nodes, onward, strict=True)
            )
            del learned
        return cls(heights, nodes, onward)

    def only(self, columns: list[int]) -> "Additive":
        """The design of these columns alone."""
        heights = [self._by_column[column] for column in columns]
        shifts = (np.cumsum([0, *map(len, heights)])[:-1] - self._firsts[columns]).astype(np.int32)
        nodes = [block.nodes.take(columns, axis=1) + shifts for block in self._blocks]
        return Additive(heights, nodes, [block.onward.take(columns, axis=1) for block in self._blocks])

    def scores(self, theta: Floats) -> Floats:
        heights = self._heights @ theta[:-1]
        rises = np.append(np.diff(heights), 0)

        scores = np.empty(self._starts[-1])

        def fill(position: int) -> None:
            block = self._blocks[position]
            block_scores = scores[self._starts[position] : self._starts[position + 1]]
            np.add(block.at_nodes @ heights, theta[-1], out=block_scores)
            if not self._is_stepped:
                block_scores += block.along_rises @ rises

        on_threads(fill, range(len(self._blocks)))
        return scores

    def combine(self, multipliers: Floats) -> Floats:
        def of_block(position: int) -> Floats:
            block = self._blocks[position]
            block_multipliers = multipliers[self._starts[position] : self._starts[position + 1]]
            on_nodes = block.from_nodes @ block_multipliers
            if not self._is_stepped:
                on_nodes -= np.diff(block.from_rises @ block_multipliers, prepend=0)
            return on_nodes

        on_nodes = np.sum(on_threads(of_block, range(len(self._blocks))), axis=0)
        return np.append(self._heights_t @ on_nodes, multipliers.sum())

    def free_columns(self) -> Floats:
        return np.ones((1, self._starts[-1]))

    def with_rare_rows(self, chances: Floats) -> Floats:
        """The sampling chances, raised for the rows at any node that would get too few.

        A sample that misses a rare code or level sees no curvature there, and every step then overshoots.
        """
        by_block = np.split(chances, self._starts[1:-1])
        expected = np.sum([block.from_nodes @ part for block, part in zip(self._blocks, by_block, strict=True)], axis=0)
        shortfalls = np.maximum(SAMPLED_AT_A_NODE / np.where(expected > 0, expected, np.inf) - 1, 0)
        if not shortfalls.any():
            return chances
        raised = np.concatenate([block.at_nodes @ shortfalls for block in self._blocks])
        raised += 1
        raised *= chances
        return raised

    def _places(self, rows: Indices) -> tuple[Indices, Floats]:
        """Each row's lower node among the column's own, and its share onward, both as columns x rows.

        `rows` must be in rising order.
        """
        by_block = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        parts = list(zip(self._blocks, by_block, self._starts, strict=False))
        nodes = np.concatenate([block.nodes.take(chosen - start, axis=0) for block, chosen, start in parts])
        onward = np.concatenate([block.onward.take(chosen - start, axis=0) for block, chosen, start in parts])
        nodes -= self._firsts[:-1].astype(np.int32)
        return nodes.T.astype(np.intp, order="C"), np.ascontiguousarray(onward.T)

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        """The Hessian's inverse, worked out in whichever are fewer: the rows, or the directions to be coupled."""
        if 0 < len(rows) < ROWS_A_DIRECTION * min(coupled, len(diagonal)):
            return self._inverse_in_rows(rows, weights, diagonal)
        return self._inverse_in_curves(rows, weights, diagonal, coupled, precision)

    def _inverse_in_rows(self, rows: Indices, weights: Floats, diagonal: Floats) -> Inverse:
        """The exact inverse, by Woodbury's identity: the penalties' own, less a part for the rows."""
        below, onward = self._places(rows)
        at_rows = []
        for heights, node, share in zip(self._by_column, below, onward, strict=True):
            rises = np.diff(heights, axis=0, append=heights[-1:])
            at_rows.append(heights[node] + share[:, None] * rises[node])
        terms = np.hstack(at_rows)  # rows x terms
        total = weights.sum() + diagonal[-1]
        means = weights @ terms / total
        scales = diagonal[:-1] ** -0.5
        # Each term is centred by the intercept, which is then a direction of its own.
        centred = sparse.csr_array(sparse.vstack([sparse.diags_array(scales), sparse.csr_array(-means * scales[None])]))
        intercept = sparse.csr_array(([total**-0.5], ([len(scales)], [0])), shape=(len(diagonal), 1))
        scaled = (terms - means) * scales * np.sqrt(weights)[:, None]
        core = invert_positive(scaled @ scaled.T + np.eye(len(rows)))
        return Inverse(centred @ scaled.T, -core, sparse.csr_array(sparse.hstack([centred, intercept])))

    def _inverse_in_curves(
        self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision
    ) -> Inverse:
        """An inverse that couples only the columns' smoothest curves, through which columns are correlated.

        Within each column, the curves are the eigenvectors of its own Gram matrix against its own Hessian. An
        eigenvalue is the share of the curve's curvature that comes from the data, and the largest are coupled.
        """
        below, onward = self._places(rows)
        total = weights.sum() + diagonal[-1]
        penalties = np.split(diagonal, np.cumsum([heights.shape[1] for heights in self._by_column]))
        spectra = [
            _spectrum(*column, weights, total)
            for column in zip(self._by_column, below, onward, penalties, strict=False)
        ]
        shares = np.concatenate([*(spectrum.data_shares for spectrum in spectra), [-1.0]])
        is_coarse = np.isin(np.arange(len(shares)), np.argsort(-shares[:-1], kind="stable")[:coupled])
        chosen = np.split(is_coarse, np.cumsum([len(spectrum.data_shares) for spectrum in spectra]))
        tables = [
            spectrum.at_nodes[:, kept].T.astype(precision) for spectrum, kept in zip(spectra, chosen, strict=False)
        ]
        rises = [np.diff(table, append=table[:, -1:]) for table in tables]
        fraction = onward.astype(precision)

        starts = np.cumsum([0, *map(len, tables)])

        def curves(block: slice) -> Floats:
            found = np.empty((starts[-1], len(weights[block])), precision)
            for table, rise, node, share, start in zip(
                tables, rises, below[:, block], fraction[:, block], starts, strict=False
            ):
                column_curves = found[start : start + len(table)]
                np.multiply(rise.take(node, axis=1), share, out=column_curves)
                column_curves += table.take(node, axis=1)
            return found

        core = weighted_gram(curves, weights) + np.diag(1 - shares[is_coarse])
        # Each curve is centred by the intercept, which is then a direction of its own.
        intercepts = np.concatenate([*(spectrum.intercepts for spectrum in spectra), [total**-0.5]])
        within = block_diagonal([*(spectrum.curves for spectrum in spectra), np.empty((0, 1))])
        directions = sparse.csc_array(sparse.vstack([within, sparse.csr_array(intercepts[None])]))
        coarse = sparse.csr_array(directions[:, np.flatnonzero(is_coarse)])
        fine = sparse.csr_array(directions[:, np.flatnonzero(~is_coarse)])
        return Inverse(coarse, invert_positive(core), fine)


def _fill(places: list[Floats], firsts: Indices, columns: slice, block: tuple[slice, Indices, Floats]) -> None:
    """Split some columns' places into lower nodes and shares onward, and write those into one block's arrays."""
    rows, nodes, onward = block
    shares = np.array([column_places[rows] for column_places in places])
    below = shares.astype(np.int32)
    shares -= below
    below += firsts[:, None]
    nodes[:, columns] = below.T
    onward[:, columns] = shares.T


class _Spectrum(NamedTuple):
    """One column's curves, and the share of each one's curvature that comes from the data."""

    data_shares: Floats
    curves: Floats  # terms x curves, each of unit curvature
    intercepts: Floats  # which centre them
    at_nodes: Floats  # nodes x curves, centred


def _spectrum(
    heights: Floats, below: Indices, onward: Floats, penalties: Floats, weights: Floats, total: float
) -> _Spectrum:
    moved = weights * onward
    # At each lower node, the weighted sums of 1, of the share onward, and of its square.
    whole = np.bincount(below, weights, len(heights))
    first = np.bincount(below, moved, len(heights))
    second = np.bincount(below, moved * onward, len(heights))
    means = (whole - first + np.append(0, first[:-1])) @ heights / total
    centred = heights - means
    shared = (first - second)[:-1]
    by_node = np.diag(whole - 2 * first + second + np.append(0, second[:-1])) + np.diag(shared, 1) + np.diag(shared, -1)
    scaled = centred / np.sqrt(penalties)
    ratios, vectors = np.linalg.eigh(scaled.T @ by_node @ scaled)
    ratios = np.maximum(ratios, 0)
    curves = vectors / np.sqrt(penalties)[:, None] / np.sqrt(1 + ratios)
    return _Spectrum(ratios / (1 + ratios), curves, -means @ curves, centred @ curves)


def block_diagonal(matrices: Sequence[Floats]) -> sparse.csr_array:
    """The matrices along the diagonal of one sparse matrix, which stores no zeros."""
    joined = sparse.csr_array(sparse.block_diag(matrices, format="csr"))
    joined.eliminate_zeros()
    return joined
