"""NCA and LMNN both weigh the squared distances from each sample to all others.

This works through them a block of rows at a time, so that no n × n matrix is ever held.
"""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from biobench import Array, Count
from biobench_plugins.learners.linear import LinearLearner, discriminant_basis, minimise
from biobench_plugins.learners.neighbours import nearest

_BLOCK_ROWS = 96


class Distances:
    """Squared distances between the rows of Z, and the gradient of a weighted sum of them."""

    def __init__(self, Z: Array) -> None:
        self._Z, self._squares = Z, np.einsum("ij,ij->i", Z, Z)
        self._with_ones = np.column_stack([Z, np.ones_like(self._squares)])
        self._others = np.column_stack([self._with_ones, self._squares]).T.copy()
        # For each sample: the weighted sum of its partners, then the sum of the weights.
        self._sums = np.zeros_like(self._with_ones)

    def between(self, pairs: Array) -> Array:
        return np.square(self._Z[pairs[:, 0]] - self._Z[pairs[:, 1]]).sum(axis=1)

    def below(self, rows: Array, limits: Array) -> Iterator[tuple[slice, Array]]:
        """Blocks of limits[r] − d(rows[r], j) for all j. Each block overwrites the one before."""
        own = np.column_stack(
            [2 * self._Z[rows], limits - self._squares[rows], -np.ones_like(limits)]
        )
        buffer = np.empty((_BLOCK_ROWS, len(self._Z)), np.float32)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            yield block, np.matmul(own[block], self._others, out=buffer[: len(own[block])])

    def weighted(self, weights: Array) -> Array:
        """For `add_block`. Its last column holds each row's total weight."""
        return weights @ self._with_ones

    def add_block(self, rows: Array, weights: Array, weighted: Array, scale: Array) -> None:
        """Add Σ scale[r] · weights[r, j] · d(rows[r], j)."""
        np.add.at(self._sums, rows, scale[:, None] * weighted)
        self._sums += weights.T @ (scale[:, None] * self._with_ones[rows])

    def add_pairs(self, pairs: Array, weights: Array) -> None:
        """Add Σ weights[r] · d(pairs[r])."""
        for one, other in (pairs.T, pairs.T[::-1]):
            np.add.at(self._sums, one, weights[:, None] * self._with_ones[other])

    def gradient(self) -> Array:
        return 2 * (self._sums[:, -1:] * self._Z - self._sums[:, :-1])


class TargetLearner(LinearLearner):
    """Minimises a loss of the distances, given each sample's k nearest of its own subject.

    It starts from LDA, as scikit-learn and metric-learn do, and it searches in LDA's whitened
    coordinates, where L-BFGS needs far fewer steps.
    """

    k: Count
    max_iter: Count
    tol: float

    def _learn(self, X: Array, subjects: Array, genuine: Array, count: int) -> Array:
        order = np.argsort(subjects, kind="stable")
        X, subjects = X[order], subjects[order]
        targets = nearest(X, subjects, self.k, same=True)
        basis = discriminant_basis(X, subjects)
        whitened = ((X - X.mean(axis=0)) @ basis.T).astype(np.float32)

        def loss(A: Array) -> tuple[float, Array]:
            distances = Distances(whitened @ A.T)
            value = self._loss(distances, targets, subjects)
            return value / len(X), distances.gradient().T @ whitened / len(X)

        start = self._start_scale(count) * np.eye(count, X.shape[1])
        A, self.n_iter_ = minimise(loss, start, self.max_iter, self._tolerance(count))
        return A @ basis

    def _start_scale(self, count: int) -> float:
        return 1

    def _tolerance(self, count: int) -> float:
        return self.tol

    @abstractmethod
    def _loss(self, distances: Distances, targets: Array, subjects: Array) -> float:
        """Return the loss, and add its derivatives to `distances`. `subjects` is sorted."""
