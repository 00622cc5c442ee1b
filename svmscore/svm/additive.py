"""Stage 1's `Design`: a sum of one shape for each column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmscore.arrays import Floats, Indices, blocks
from svmscore.svm.cholesky import invert_positive
from svmscore.svm.designs import Precision, weighted_gram
from svmscore.svm.inverse import Inverse

CACHED_CELLS = 80_000  # a block of this size stays in the processor's cache


class Additive:
    """A sum of piecewise-linear shapes. A row lies between two nodes of each, so a pass costs rows x columns."""

    def __init__(self, rows: int, columns: Sequence[tuple[Floats, Floats]]) -> None:
        """For each column: its nodes x terms matrix of heights, and each row's place among the nodes, such as 2.25."""
        width = 2 * len(columns) + 1
        index = np.int32 if rows * width < 2**31 else np.int64
        shares, nodes = np.empty((rows, width)), np.empty((rows, width), index)
        firsts = np.cumsum([0, *(len(heights) for heights, _ in columns)])
        for block in blocks(rows, max(1, CACHED_CELLS // len(columns))):
            places = np.stack([each[block] for _, each in columns], axis=1)
            below: Indices = places.astype(index)
            places -= below
            below += firsts[:-1].astype(index)
            shares[block, 0:-1:2], shares[block, 1:-1:2] = 1 - places, places
            nodes[block, 0:-1:2], nodes[block, 1:-1:2] = below, below + 1
        shares[:, -1], nodes[:, -1] = 1, firsts[-1]
        self._shares, self._nodes, self._firsts, self._by_column = (
            shares,
            nodes,
            firsts,
            [heights for heights, _ in columns],
        )
        starts = np.arange(0, rows * width + 1, width, dtype=index)
        self._hats = sparse.csr_array((shares.ravel(), nodes.ravel(), starts), shape=(rows, firsts[-1] + 1))
        self._heights = sparse.csr_array(sparse.block_diag([*(heights for heights, _ in columns), [[1.0]]]))
        self._heights.eliminate_zeros()
        self.nbytes = shares.nbytes + nodes.nbytes

    def scores(self, theta: Floats) -> Floats:
        return self._hats @ (self._heights @ theta)

    def combine(self, multipliers: Floats) -> Floats:
        return self._heights.T @ (self._hats.T @ multipliers)

    def inverse(self, rows: Indices, weights: Floats, diagonal: Floats, coupled: int, precision: Precision) -> Inverse:
        """Columns are correlated through their smoothest curves, so only those need be coupled.

        Within each column, the curves are the eigenvectors of its own Gram matrix against its own Hessian. An
        eigenvalue is the share of the curve's curvature that comes from the data, and the largest are coupled.
        """
        below = np.ascontiguousarray(self._nodes[rows, 0:-1:2].T - self._firsts[:-1, None])
        onward, total = np.ascontiguousarray(self._shares[rows, 1:-1:2].T), weights.sum() + diagonal[-1]
        penalties = np.split(diagonal, np.cumsum([each.shape[1] for each in self._by_column]))
        spectra = [
            _spectrum(*each, weights, total) for each in zip(self._by_column, below, onward, penalties, strict=False)
        ]
        shares = np.concatenate([*(each.data_shares for each in spectra), [-1.0]])
        is_coarse = np.isin(np.arange(len(shares)), np.argsort(-shares[:-1], kind="stable")[:coupled])
        chosen = np.split(is_coarse, np.cumsum([len(each.data_shares) for each in spectra]))
        tables = [each.at_nodes[:, own].T.astype(precision) for each, own in zip(spectra, chosen, strict=False)]
        rises, fraction = (
            [np.diff(each, append=each[:, -1:]) for each in tables],
            onward.astype(precision),
        )

        def curves(block: slice) -> Floats:
            parts = zip(tables, rises, below[:, block], fraction[:, block], strict=True)
            return np.vstack(
                [table.take(node, axis=1) + rise.take(node, axis=1) * on for table, rise, node, on in parts]
            )

        core = weighted_gram(curves, weights) + np.diag(1 - shares[is_coarse])
        # Each curve is centred by the intercept, which is then a direction of its own.
        intercepts = np.concatenate([*(each.intercepts for each in spectra), [total**-0.5]])
        within = sparse.block_diag([*(each.curves for each in spectra), np.empty((0, 1))])
        directions = sparse.csc_array(sparse.vstack([within, sparse.csr_array(intercepts[None])]))
        coarse, fine = (sparse.csr_array(directions[:, np.flatnonzero(each)]) for each in (is_coarse, ~is_coarse))
        return Inverse(coarse, invert_positive(core), fine)


class _Spectrum(NamedTuple):
    data_shares: Floats
    curves: Floats  # terms x curves, each of unit curvature
    intercepts: Floats  # which centre them
    at_nodes: Floats  # nodes x curves, centred


def _spectrum(
    heights: Floats, below: Indices, onward: Floats, penalties: Floats, weights: Floats, total: float
) -> _Spectrum:
    moved = weights * onward
    whole, first, second = (np.bincount(below, each, len(heights)) for each in (weights, moved, moved * onward))
    means = (whole - first + np.append(0, first[:-1])) @ heights / total
    centred, shared = heights - means, (first - second)[:-1]
    by_node = np.diag(whole - 2 * first + second + np.append(0, second[:-1])) + np.diag(shared, 1) + np.diag(shared, -1)
    scaled = centred / np.sqrt(penalties)
    ratios, vectors = np.linalg.eigh(scaled.T @ by_node @ scaled)
    ratios = np.maximum(ratios, 0)
    curves = vectors / np.sqrt(penalties)[:, None] / np.sqrt(1 + ratios)
    return _Spectrum(ratios / (1 + ratios), curves, -means @ curves, centred @ curves)
